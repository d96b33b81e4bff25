//! `meguru test`: compiles each file once, and runs each of its tests in a child process.

use crate::pipeline::{Failure, Outcome};
use crate::{files, pipeline};
use meguru_abi::BuiltinId;
use meguru_base::Diagnostic;
use meguru_cir::ir::Op;
use meguru_cir::program::{DefId, DefKind, Program};
use meguru_driver::Options;
use meguru_runner::{Runner, sealed, test_child};
use meguru_sema::input::Input;
use meguru_syntax::ast::BoxKind;
use std::fs::File;
use std::path::Path;
use std::process::Stdio;
use std::{fs, io};
use tempfile::NamedTempFile;

#[derive(Default)]
struct Tally {
    passed: usize,
    failed: usize,
}

/// Gives the exit code.
pub fn test(path: &Path, filter: &str, options: Options) -> Outcome<i32> {
    let mut tally = Tally::default();
    let runner = Runner::small().map_or_else(Runner::this_executable, Ok).map_err(Failure::cannot("run tests"))?;
    for file in files::sources_under(path).collect::<Outcome<Vec<_>>>()? {
        test_file(&file, filter, options, &runner, &mut tally)?;
    }
    pipeline::print(&format!("{} passed, {} failed\n", tally.passed, tally.failed))?;
    if tally.passed + tally.failed == 0 {
        let matching = if filter.is_empty() { String::new() } else { format!(" matching `{filter}`") };
        return Err(Failure::Message(format!("no tests{matching} were found in {}", path.display())));
    }
    Ok((tally.failed > 0).into())
}

fn test_file(file: &Path, filter: &str, options: Options, runner: &Runner, tally: &mut Tally) -> Outcome<()> {
    let input = meguru_driver::load(file);
    let mut program = input.declare();
    program.tests = find_tests(&input, &program, filter);
    // A file that does not parse may have tests that cannot be seen.
    if program.tests.is_empty() && !input.loaded.diagnostics.iter().any(Diagnostic::is_error) {
        return Ok(());
    }
    let compiled = match compile(&input, &program, options) {
        Ok(compiled) => compiled,
        Err(failure) => {
            failure.report();
            tally.failed += program.tests.len().max(1);
            return pipeline::print(&format!("{} ... FAILED to compile\n", file.display()));
        }
    };
    for &test in &program.tests {
        let name = program.defs[test].name.as_str();
        // Printed first, so that a test that hangs can be named.
        pipeline::print(&format!("{}: {name} ... ", file.display()))?;
        let complaint = if is_generator(&program, test) {
            Some("a test cannot `yield`: its body would never run".into())
        } else {
            run_in_child(runner, compiled.path(), name).map_err(Failure::cannot("run the test"))?
        };
        match complaint {
            None => {
                tally.passed += 1;
                pipeline::print("ok\n")?;
            }
            Some(complaint) => {
                tally.failed += 1;
                let indented: String = complaint.lines().map(|line| format!("    {line}\n")).collect();
                pipeline::print_verbatim(&format!("FAILED\n{indented}"))?;
            }
        }
    }
    Ok(())
}

/// The file's own `test_*` functions that need no instance, in the order written.
fn find_tests(input: &Input, program: &Program, filter: &str) -> Vec<DefId> {
    let mut tests = Vec::new();
    for (id, def) in program.defs.iter().filter(|(_, def)| def.span.file == program.entry_file) {
        let function = match def.kind {
            DefKind::Function(function) => function,
            DefKind::Method(function)
                if def.owner.is_some_and(|owner| program.boxes[owner].kind == BoxKind::Static) =>
            {
                function
            }
            _ => continue,
        };
        if !function.name.text.starts_with("test_") || !def.name.as_str().contains(filter) {
            continue;
        }
        let name = function.name.text.as_str().into();
        let is_current = match def.owner {
            Some(owner) => program.method(owner, name, 0) == Some(id),
            None => {
                program.own_functions(program.entry_file, name).find(|&def| program.defs[def].arity() == 0) == Some(id)
            }
        };
        let reason = match (def.arity(), is_current) {
            (0, true) => {
                tests.push(id);
                continue;
            }
            (0, false) => "is declared again further down",
            _ => "takes parameters",
        };
        let warning = Diagnostic::warning(def.span, format!("`{}` {reason}, so it is not run as a test", def.name));
        pipeline::show(&input.loaded.sources, &[warning]);
    }
    tests.sort_by_key(|&id| program.defs[id].span);
    tests
}

fn is_generator(program: &Program, test: DefId) -> bool {
    program
        .body(test.into())
        .any(|node| matches!(node.op, Op::Intrinsic(builtin) if builtin == BuiltinId::GENERATOR_NEW))
}

fn compile<'p>(input: &Input, program: &'p Program<'p>, options: Options) -> Outcome<NamedTempFile> {
    let executable = pipeline::to_executable(input, program, options)?;
    let save = || {
        let file = NamedTempFile::new()?;
        fs::write(&file, sealed::to_bytes(&executable)?).map(|()| file)
    };
    save().map_err(Failure::cannot("save the compiled tests"))
}

/// Gives what a failed test wrote, and why it failed.
fn run_in_child(runner: &Runner, compiled: &Path, name: &str) -> io::Result<Option<String>> {
    let folder = tempfile::tempdir()?;
    let (log, receipt) = (folder.path().join("log"), folder.path().join("receipt"));
    // One file for both streams keeps their order, and unlike a pipe does not wait for what the test has started.
    let output = File::create(&log)?;
    let mut child = test_child::command(runner, compiled, name, &receipt);
    let status = child.stdin(Stdio::null()).stdout(output.try_clone()?).stderr(output).status()?;
    let ending = match (receipt.exists(), status.success()) {
        (true, true) => return Ok(None),
        (true, false) => String::new(),
        (false, _) => format!("the test ended its process before it returned ({status})"),
    };
    let written = String::from_utf8_lossy(&fs::read(log)?).into_owned();
    Ok(Some(written.lines().chain(ending.lines()).collect::<Vec<_>>().join("\n")))
}

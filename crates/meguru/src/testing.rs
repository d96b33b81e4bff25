//! `meguru test`: compiles each file once, and runs each of its tests in a child process.

use crate::arguments::CacheOption;
use crate::cached::{self, Purpose};
use crate::console::{self, Failure, Outcome};
use crate::files;
use crate::pipeline::{self, Warned};
use meguru_abi::{BuiltinId, Executable};
use meguru_base::Diagnostic;
use meguru_cir::ir::Op;
use meguru_cir::program::{DefId, DefKind, Program};
use meguru_driver::Options;
use meguru_runner::{Runner, sealed, test_child};
use meguru_sema::input::Input;
use meguru_syntax::ast::BoxKind;
use serde::{Deserialize, Serialize};
use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::process::Stdio;
use std::{fs, io};
use tempfile::NamedTempFile;

struct Session<'a> {
    filter: &'a str,
    options: Options,
    cache: CacheOption,
    runner: Runner,
    passed: usize,
    failed: usize,
}

/// The tests of one file.
#[derive(Serialize, Deserialize)]
struct Suite {
    tests: Vec<Test>,
    executable: Executable,
}

#[derive(Serialize, Deserialize)]
struct Test {
    name: String,
    is_generator: bool,
}

/// Gives the exit code.
pub fn test(path: &Path, filter: &str, options: Options, cache: CacheOption) -> Outcome<i32> {
    let runner = Runner::small().map_or_else(Runner::this_executable, Ok).map_err(Failure::cannot("run tests"))?;
    let mut session = Session { filter, options, cache, runner, passed: 0, failed: 0 };
    for file in files::sources_under(path).collect::<Outcome<Vec<_>>>()? {
        session.test_file(&file)?;
    }
    let Session { passed, failed, .. } = session;
    console::print(&format!("{passed} passed, {failed} failed\n"))?;
    if passed + failed == 0 {
        let matching = if filter.is_empty() { String::new() } else { format!(" matching `{filter}`") };
        return Err(Failure::Message(format!("no tests{matching} were found in {}", path.display())));
    }
    Ok((failed > 0).into())
}

impl Session<'_> {
    fn test_file(&mut self, file: &Path) -> Outcome<()> {
        let Session { filter, options, cache, .. } = *self;
        let mut tests_found = 0;
        let suite = cached::compile(file, Purpose::Test { filter }, options, cache, |input| {
            let mut program = input.declare();
            let (tests, passed_over) = find_tests(&program, filter);
            tests_found = tests.len();
            program.tests = tests;
            compile(input, &program, &passed_over, options)
        });
        match suite {
            Ok(Some(suite)) => self.run_suite(file, suite),
            Ok(None) => Ok(()),
            Err(failure) => {
                failure.report();
                self.failed += tests_found.max(1);
                console::print(&format!("{} ... FAILED to compile\n", file.display()))
            }
        }
    }

    fn run_suite(&mut self, file: &Path, Suite { tests, executable }: Suite) -> Outcome<()> {
        let compiled = save(&executable).map_err(Failure::cannot("save the compiled tests"))?;
        for Test { name, is_generator } in tests {
            // Printed first, so that a test that hangs can be named.
            console::print(&format!("{}: {name} ... ", file.display()))?;
            let complaint = if is_generator {
                Some("a test cannot `yield`: its body would never run".into())
            } else {
                run_in_child(&self.runner, compiled.path(), &name).map_err(Failure::cannot("run the test"))?
            };
            match complaint {
                None => {
                    self.passed += 1;
                    console::print("ok\n")?;
                }
                Some(complaint) => {
                    self.failed += 1;
                    let indented: String = complaint.lines().map(|line| format!("    {line}\n")).collect();
                    console::print_verbatim(&format!("FAILED\n{indented}"))?;
                }
            }
        }
        Ok(())
    }
}

/// The file's own `test_*` functions that need no instance, in the order written, and a warning for each that
/// is passed over.
fn find_tests(program: &Program, filter: &str) -> (Vec<DefId>, Vec<Diagnostic>) {
    let mut tests = Vec::new();
    let mut passed_over = Vec::new();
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
        passed_over.push(warning);
    }
    tests.sort_by_key(|&id| program.defs[id].span);
    (tests, passed_over)
}

fn is_generator(program: &Program, test: DefId) -> bool {
    program
        .body(test.into())
        .any(|node| matches!(node.op, Op::Intrinsic(builtin) if builtin == BuiltinId::GENERATOR_NEW))
}

/// Gives no suite for a file without tests.
fn compile<'p>(
    input: &Input,
    program: &'p Program<'p>,
    passed_over: &[Diagnostic],
    options: Options,
) -> Outcome<Warned<Option<Suite>>> {
    let of_tests = console::render(&input.loaded.sources, passed_over);
    console::show_rendered(&of_tests);
    // A file that does not parse may have tests that cannot be seen.
    if program.tests.is_empty() && !input.loaded.diagnostics.iter().any(Diagnostic::is_error) {
        return Ok(Warned { result: None, warnings: of_tests });
    }
    let Warned { result: executable, warnings } = pipeline::to_executable(input, program, options)?;
    let test = |&id: &DefId| Test { name: program.defs[id].name.to_string(), is_generator: is_generator(program, id) };
    let suite = Suite { tests: program.tests.iter().map(test).collect(), executable };
    Ok(Warned { result: Some(suite), warnings: of_tests + &warnings })
}

fn save(executable: &Executable) -> io::Result<NamedTempFile> {
    let mut file = NamedTempFile::new()?;
    file.write_all(&sealed::to_bytes(executable)?)?;
    Ok(file)
}

/// Gives what a failed test wrote, and why it failed.
fn run_in_child(runner: &Runner, compiled: &Path, name: &str) -> io::Result<Option<String>> {
    let folder = tempfile::tempdir()?;
    let log = folder.path().join("log");
    let receipt = folder.path().join("receipt");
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

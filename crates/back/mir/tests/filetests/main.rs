//! Runs the before-and-after cases in the `.mir` files of this folder. docs/testing.md describes their form.

mod case;
mod read;
mod write;

use case::{Case, CaseFile, Expected};
use libtest_mimic::{Arguments, Failed, Trial};
use meguru_base::InternalError;
use meguru_mir::Program;
use meguru_mir::ir::FuncRef;
use meguru_mir::legalize::{self, legalize};
use meguru_mir::optimize::{PASSES, optimize};
use meguru_mir::verify::{Signatures, blame, verify, verify_legalized};
use similar::TextDiff;
use std::collections::HashSet;
use std::path::{Path, PathBuf};

const UPDATE: &str = "UPDATE_MIR";

fn main() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/filetests");
    let mut paths: Vec<PathBuf> = folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "mir"));
    paths.sort();
    let mut trials = Vec::new();
    for path in paths.clone() {
        trials.push(Trial::test(path.file_name().unwrap().display().to_string(), move || check_file(&path)));
    }
    trials.push(Trial::test("each_pass_fires_and_holds_back", move || check_coverage(&paths)));
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}

fn check_file(path: &Path) -> Result<(), Failed> {
    let mut file = CaseFile::load(path)?;
    let (mut faults, mut is_rewritten) = (Vec::new(), false);
    for case in &mut file.cases {
        match check(case) {
            Ok(None) => {}
            Ok(Some(output)) => {
                case.expected = Expected::Output(output);
                is_rewritten = true;
            }
            Err(fault) => faults.push(format!("{}:{}: {}\n{fault}", path.display(), case.line, case.title)),
        }
    }
    if is_rewritten {
        file.save(path)?;
    }
    if faults.is_empty() { Ok(()) } else { Err(faults.join("\n\n").into()) }
}

/// Gives the text that is to replace the expectation, if any. An update never changes whether a case fires.
fn check(case: &Case) -> Result<Option<String>, String> {
    let Outcome { before, after, is_changed } = run(case)?;
    let difference = |old: &str| TextDiff::from_lines(old, after.as_str()).unified_diff().to_string();
    match &case.expected {
        Expected::Unchanged if !is_changed => Ok(None),
        Expected::Unchanged => Err(format!("it must stay unchanged:\n{}", difference(&before))),
        Expected::Output(_) if !is_changed => Err("nothing changed".into()),
        Expected::Output(expected) if *expected == after => Ok(None),
        Expected::Output(_) if std::env::var_os(UPDATE).is_some() => Ok(Some(after)),
        Expected::Output(expected) => Err(format!("{}If that is right, run with {UPDATE}=1.", difference(expected))),
    }
}

struct Outcome {
    before: String,
    after: String,
    /// In more than the numbers of its values.
    is_changed: bool,
}

fn run(case: &Case) -> Result<Outcome, String> {
    let (mut program, subject) = read::program(&case.input)?;
    let mut options = legalize::Options::default();
    for option in &case.options {
        match option.as_str() {
            "once" => program.functions[subject].is_hot = false,
            "resumes" => program.functions[subject].signature.resumes = true,
            "stats" => options.stats = true,
            "system-allocator" => options.system_allocator = true,
            _ => return Err(format!("there is no option `{option}`")),
        }
    }
    let function = &program.functions[subject];
    blame("the input", function, verify(function, &signatures(&program), program.catalog)).map_err(describe)?;
    let last_named = function.blocks.values().flat_map(|block| block.defs()).max();
    let before = write::text(&program, subject, last_named);
    let shape = write::text(&program, subject, None);
    for step in &case.steps {
        program = run_step(step, program, subject, options)?;
    }
    let is_changed = write::text(&program, subject, None) != shape;
    Ok(Outcome { before, after: write::text(&program, subject, last_named), is_changed })
}

fn run_step(step: &str, mut program: Program, subject: FuncRef, options: legalize::Options) -> Result<Program, String> {
    if step == "legalize" {
        let program = legalize(program, options).program;
        verify_legalized(&program).map_err(describe)?;
        return Ok(program);
    }
    let (signatures, catalog) = (signatures(&program), program.catalog);
    let check = |pass, function: &_| blame(pass, function, verify(function, &signatures, catalog));
    let function = &mut program.functions[subject];
    if step == "optimize" {
        optimize(function, &check).map_err(describe)?;
    } else {
        let pass = PASSES.iter().find(|pass| pass.name == step).ok_or(format!("there is no pass `{step}`"))?;
        (pass.run)(function);
        check(pass.name, function).map_err(describe)?;
    }
    Ok(program)
}

fn signatures(program: &Program) -> Signatures {
    program.functions.values().map(|function| function.signature.clone()).collect()
}

fn describe(error: InternalError) -> String {
    format!("{}: {}", error.pass, error.message)
}

/// A case counts for the pass that it runs first.
fn check_coverage(paths: &[PathBuf]) -> Result<(), Failed> {
    let (mut firing, mut holding_back) = (HashSet::new(), HashSet::new());
    for path in paths {
        for case in CaseFile::load(path)?.cases {
            match case.expected {
                Expected::Output(_) => firing.extend(case.steps.into_iter().next()),
                Expected::Unchanged => holding_back.extend(case.steps.into_iter().next()),
            }
        }
    }
    let is_covered = |name: &str| firing.contains(name) && holding_back.contains(name);
    match PASSES.iter().find(|pass| !is_covered(pass.name)) {
        Some(pass) => Err(format!("`{}` needs a case that it changes and one that it leaves", pass.name).into()),
        None => Ok(()),
    }
}

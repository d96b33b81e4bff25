//! The driver's steps as the command takes them, showing what each finds wrong.

use crate::arguments::ReleaseOptions;
use crate::console::{Failure, Outcome, refuse, render_briefly, show_rendered};
use meguru_abi::Executable;
use meguru_base::{Diagnostic, FileId, Sources};
use meguru_cir::program::Program;
use meguru_driver::Options;
use meguru_llvm::Clang;
use meguru_mir::legalize::Legal;
use meguru_sema::input::Input;
use std::path::Path;

/// Reads one file, without what it imports. Gives its text as it is on disk too.
pub fn read_alone(path: &Path, sources: &mut Sources) -> Outcome<(FileId, String)> {
    let text = meguru_project::read_text(path).map_err(|broken| {
        let error = broken.into_error(sources);
        refuse(sources, &[error])
    })?;
    Ok((sources.add(meguru_base::SourceFile::new(path.into(), text.clone())), text))
}

pub fn with_threads<T: Send>(work: impl FnOnce() -> Outcome<T> + Send) -> Outcome<T> {
    meguru_driver::with_threads(work).map_err(Failure::cannot("run the compiler"))?
}

/// Shows what is wrong with the program, and fails if that includes an error. Gives the warnings as they were shown.
pub fn accept(input: &Input, program: &Program) -> Outcome<String> {
    let diagnostics = meguru_driver::diagnose(input, program);
    let has_errors = diagnostics.iter().any(Diagnostic::is_error);
    let text = render_briefly(&input.loaded.sources, program.entry_file, diagnostics);
    show_rendered(&text);
    if has_errors { Err(Failure::Reported) } else { Ok(text) }
}

/// A result, with the warnings that were shown as it was made.
pub struct Warned<T> {
    pub result: T,
    pub warnings: String,
}

pub fn to_legal<'p>(input: &Input, program: &'p Program<'p>, options: Options) -> Outcome<Warned<Legal>> {
    let warnings = accept(input, program)?;
    let result = meguru_driver::to_legal(input, program, options).map_err(Failure::compiling(input))?;
    Ok(Warned { result, warnings })
}

pub fn to_executable<'p>(input: &Input, program: &'p Program<'p>, options: Options) -> Outcome<Warned<Executable>> {
    let Warned { result: legal, warnings } = to_legal(input, program, options)?;
    let result = meguru_driver::to_executable(legal, options).map_err(Failure::compiling(input))?;
    Ok(Warned { result, warnings })
}

pub fn to_release(input: &Input, clang: &Clang, options: Options) -> Outcome<Warned<Executable>> {
    let Warned { result: legal, warnings } = to_legal(input, &input.declare(), options)?;
    let result = meguru_driver::to_release(clang, legal, &input.loaded.sources, options);
    Ok(Warned { result: result.map_err(Failure::compiling(input))?, warnings })
}

/// Gives nothing without `--release`.
pub fn find_clang(input: &Input, given: ReleaseOptions, options: Options) -> Outcome<Option<Clang>> {
    let found = given.release.then(|| Clang::find(meguru_llvm::Options { cpu: given.cpu, verify: options.verify }));
    found.transpose().map_err(|error| Failure::compiling(input)(error.into()))
}

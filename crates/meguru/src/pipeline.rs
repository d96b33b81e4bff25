//! The driver's steps as the command takes them, and how each reports what stops it.

use crate::arguments::ReleaseOptions;
use meguru_abi::Executable;
use meguru_base::{Diagnostic, FileId, Sources};
use meguru_cir::program::Program;
use meguru_core::host::output::Standard;
use meguru_core::text::printable;
use meguru_driver::Options;
use meguru_llvm::Clang;
use meguru_mir::legalize::Legal;
use meguru_sema::input::Input;
use std::io::{ErrorKind, IsTerminal, Write};
use std::path::Path;

pub type Outcome<T> = Result<T, Failure>;

pub enum Failure {
    /// It has been shown already.
    Reported,
    Message(String),
    /// The command line is wrong.
    Usage(&'static str),
    Runner(meguru_runner::Error),
}

impl Failure {
    pub fn cannot<E: std::fmt::Display>(what: impl std::fmt::Display) -> impl FnOnce(E) -> Failure {
        move |error| Failure::Message(format!("cannot {what}: {error}"))
    }

    pub fn compiling(input: &Input) -> impl Fn(meguru_driver::Error) -> Failure {
        |error| match error {
            meguru_driver::Error::Limit(message) => Failure::Message(message),
            meguru_driver::Error::Internal(fault) => refuse(&input.loaded.sources, &[fault]),
        }
    }

    /// Gives the exit code.
    pub fn report(self) -> i32 {
        match self {
            Failure::Reported => {}
            Failure::Message(message) => tell(&format!("error: {message}")),
            Failure::Usage(message) => {
                tell(&format!("error: {message}"));
                return 2;
            }
            Failure::Runner(error) => return error.report(),
        }
        1
    }
}

impl From<meguru_runner::Error> for Failure {
    fn from(error: meguru_runner::Error) -> Failure {
        Failure::Runner(error)
    }
}

/// Writes a line to standard error.
pub fn tell(line: &str) {
    meguru_core::host::output::error_line(&printable(line));
}

/// Writes to standard output, with a mark for each control character that came from a source or a file's name.
pub fn print(text: &str) -> Outcome<()> {
    print_verbatim(&printable(text))
}

/// A reader that has gone away is no failure.
pub fn print_verbatim(text: &str) -> Outcome<()> {
    let mut stdout = Standard::OUTPUT;
    match stdout.write_all(text.as_bytes()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(Failure::cannot("write to standard output")(error)),
        _ => Ok(()),
    }
}

pub fn shows_colour() -> bool {
    std::io::stderr().is_terminal()
}

pub fn render(sources: &Sources, diagnostics: &[Diagnostic]) -> String {
    let colour = shows_colour();
    diagnostics.iter().map(|diagnostic| diagnostic.render(sources, colour) + "\n\n").collect()
}

/// The errors and the entry file's warnings. Those of other files are only counted: they are seldom the user's.
fn render_briefly(sources: &Sources, entry: FileId, diagnostics: Vec<Diagnostic>) -> String {
    let (shown, counted): (Vec<_>, Vec<_>) =
        diagnostics.into_iter().partition(|found| found.is_error() || found.span.file == entry);
    let mut text = render(sources, &shown);
    if let count @ 1.. = counted.len() {
        let plural = if count == 1 { "" } else { "s" };
        let entry = sources[entry].path.display();
        text +=
            &printable(&format!("note: `meguru check {entry}` shows {count} more warning{plural}, in other files\n"));
    }
    text
}

pub fn show_rendered(text: &str) {
    let mut stderr = Standard::ERROR;
    _ = stderr.write_all(text.as_bytes());
}

pub fn show(sources: &Sources, diagnostics: &[Diagnostic]) {
    show_rendered(&render(sources, diagnostics));
}

/// Reads one file, without what it imports. Gives its text as it is on disk too.
pub fn read_alone(path: &Path, sources: &mut Sources) -> Outcome<(FileId, String)> {
    let text = meguru_project::read_text(path).map_err(|broken| {
        let error = broken.into_error(sources);
        refuse(sources, &[error])
    })?;
    Ok((sources.add(meguru_base::SourceFile::new(path.into(), text.clone())), text))
}

pub fn refuse(sources: &Sources, errors: &[Diagnostic]) -> Failure {
    show(sources, errors);
    Failure::Reported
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

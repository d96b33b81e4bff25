//! What the command tells its user: its output, diagnostics, and the failure that ends it.

use meguru_base::{Diagnostic, FileId, Sources};
use meguru_core::host::output::Standard;
use meguru_core::text::printable;
use meguru_sema::input::Input;
use std::io::{ErrorKind, IsTerminal, Write};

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
pub fn render_briefly(sources: &Sources, entry: FileId, diagnostics: Vec<Diagnostic>) -> String {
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

pub fn refuse(sources: &Sources, errors: &[Diagnostic]) -> Failure {
    show(sources, errors);
    Failure::Reported
}

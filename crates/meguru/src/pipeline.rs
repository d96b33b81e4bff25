//! The steps from a file to an executable, and how each reports what stops it.

use crate::arguments::CompileOptions;
use meguru_base::{Diagnostic, FileId, InternalError, Sources, Span, guarded};
use meguru_cir::program::Program;
use meguru_cranelift::Executable;
use meguru_lower::Refusal;
use meguru_mir::legalize::{Legal, legalize};
use meguru_passes::Stage;
use meguru_passes::module::Module;
use meguru_runtime::output::Standard;
use meguru_runtime::text::printable;
use meguru_sema::input::Input;
use std::io::{ErrorKind, IsTerminal, Write};
use std::path::Path;

pub type Outcome<T> = Result<T, Failure>;

pub enum Failure {
    /// It has been shown already.
    Reported,
    Message(String),
    /// The command line is wrong.
    Usage(String),
}

impl Failure {
    pub fn cannot<E: std::fmt::Display>(what: impl std::fmt::Display) -> impl FnOnce(E) -> Failure {
        move |error| Failure::Message(format!("cannot {what}: {error}"))
    }

    pub fn internal(input: &Input) -> impl Fn(InternalError) -> Failure {
        |error| refuse(&input.loaded.sources, &[apology(error)])
    }

    /// Gives the exit code.
    pub fn report(self) -> i32 {
        let (message, code) = match self {
            Failure::Reported => return 1,
            Failure::Message(message) => (message, 1),
            Failure::Usage(message) => (message, 2),
        };
        tell(&format!("error: {message}"));
        code
    }
}

fn apology(InternalError { pass, span, message }: InternalError) -> Diagnostic {
    Diagnostic::error(span, format!("internal error in the pass `{pass}`: {message}"))
        .with_help("this is a fault of Meguru, not of your program; please report it")
}

/// Writes a line to standard error.
pub fn tell(line: &str) {
    meguru_runtime::output::error_line(&printable(line));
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

pub fn show(sources: &Sources, diagnostics: &[Diagnostic]) {
    let mut stderr = Standard::ERROR;
    for diagnostic in diagnostics {
        _ = writeln!(stderr, "{}\n", diagnostic.render(sources, std::io::stderr().is_terminal()));
    }
}

/// Shows the errors and the entry file's warnings. Those of other files are only counted: they are seldom the user's.
fn show_briefly(sources: &Sources, entry: FileId, diagnostics: Vec<Diagnostic>) {
    let (shown, counted): (Vec<_>, Vec<_>) =
        diagnostics.into_iter().partition(|found| found.is_error() || found.span.file == entry);
    show(sources, &shown);
    if !counted.is_empty() {
        let (count, plural) = (counted.len(), if counted.len() == 1 { "" } else { "s" });
        let entry = sources[entry].path.display();
        tell(&format!("note: `meguru check {entry}` shows {count} more warning{plural}, in other files"));
    }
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

pub fn load(file: &Path) -> Input {
    Input::new(meguru_project::load(file, &Default::default()), meguru_runtime::catalog())
}

pub fn diagnose(input: &Input, program: &Program) -> Vec<Diagnostic> {
    let start = Span::new(program.entry_file, 0..0);
    guarded("check", start, || meguru_sema::check::check(program).report(&input.loaded))
        .unwrap_or_else(|error| vec![apology(error)])
}

/// Checks the program, and takes it up to the stage.
pub fn to_cir<'p>(
    input: &Input,
    program: &'p Program<'p>,
    options: CompileOptions,
    last: Stage,
    observe: impl FnMut(Stage, &Module),
) -> Outcome<Module<'p>> {
    let diagnostics = diagnose(input, program);
    let has_errors = diagnostics.iter().any(Diagnostic::is_error);
    show_briefly(&input.loaded.sources, program.entry_file, diagnostics);
    if has_errors {
        return Err(Failure::Reported);
    }
    meguru_passes::run_passes(program, options.for_cir(), last, observe).map_err(Failure::internal(input))
}

pub fn module_to_mir(input: &Input, module: &Module) -> Outcome<meguru_mir::Program> {
    meguru_lower::lower(module, &input.loaded.sources).map_err(|refusal| match refusal {
        Refusal::Limit(message) => Failure::Message(message),
        Refusal::Internal(error) => Failure::internal(input)(error),
    })
}

pub fn to_mir(input: &Input, options: CompileOptions) -> Outcome<meguru_mir::Program> {
    let program = input.declare();
    module_to_mir(input, &to_cir(input, &program, options, Stage::JoinIr, |_, _| {})?)
}

pub fn to_legal(input: &Input, options: CompileOptions) -> Outcome<Legal> {
    Ok(legalize(to_mir(input, options)?, options.for_legalizer()))
}

pub fn to_executable(input: &Input, program: Legal, options: meguru_cranelift::Options) -> Outcome<Executable> {
    meguru_cranelift::compile(program, options).map_err(Failure::internal(input))
}

/// Gives the program's exit code.
pub fn execute(executable: Executable, arguments: Vec<String>) -> Outcome<i32> {
    let (loaded, image) = executable.load().map_err(Failure::cannot("load the compiled code"))?;
    Ok(loaded.run(image, arguments))
}

#[cfg(test)]
mod tests {
    use super::*;
    use meguru_base::SourceFile;

    #[test]
    fn a_panic_in_a_pass_is_shown_as_ours_with_the_pass_and_the_line() {
        let mut sources = Sources::default();
        let file = sources.add(SourceFile::new("app.hako".into(), "print(1)\nfunction f() { }\n".into()));
        let error = guarded::<()>("inline", Span::new(file, 18..19), || panic!("no body for {}", file.0)).unwrap_err();
        let text = apology(error).render(&sources, false);
        let pass = "internal error in the pass `inline`: no body for 0";
        for part in [pass, "app.hako:2:10", "function f() { }", "a fault of Meguru, not of your program"] {
            assert!(text.contains(part), "{part:?} is not in\n{text}");
        }
    }
}

//! The steps from a file to an executable, in order: load, check, passes, lower, legalize and the back end.

use meguru_abi::Executable;
use meguru_base::{Diagnostic, InternalError, Span, guarded};
use meguru_cir::program::Program;
use meguru_cranelift::Listing;
use meguru_lower::Refusal;
use meguru_mir::ir::FuncRef;
use meguru_mir::legalize::{Legal, legalize};
use meguru_mir::verify::verify_legalized;
use meguru_passes::Stage;
use meguru_passes::module::Module;
use meguru_sema::input::Input;
use serde::Serialize;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

/// None of them changes what a program means.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Options {
    pub optimize: bool,
    /// Without it, only the regions with handlers go through LoopForm.
    pub loop_signal_ir: bool,
    pub verify: bool,
    pub stats: bool,
    pub system_allocator: bool,
    pub perf_map: bool,
    /// Use only what every processor of the architecture has.
    pub portable: bool,
}

impl Options {
    fn for_cranelift(self) -> meguru_cranelift::Options {
        let Options { portable, verify, perf_map, .. } = self;
        meguru_cranelift::Options { portable, verify, perf_map }
    }
}

/// What stops a program that has passed its check.
#[derive(Debug)]
pub enum Error {
    /// The program is past a limit, or a tool that it needs is missing or failed.
    Limit(String),
    /// A fault of the compiler, as it is shown to the user.
    Internal(Diagnostic),
}

impl From<InternalError> for Error {
    fn from(error: InternalError) -> Error {
        Error::Internal(apology(error))
    }
}

fn apology(InternalError { pass, span, message }: InternalError) -> Diagnostic {
    Diagnostic::error(span, format!("internal error in the pass `{pass}`: {message}"))
        .with_help("this is a fault of Meguru, not of your program; please report it")
}

pub fn load(entry: &Path) -> Input {
    Input::new(meguru_project::load(entry, &HashMap::new()), meguru_library::catalog())
}

/// For an editor, whose `unsaved` texts stand in for those on disk.
pub fn load_from(working_directory: &Path, entry: &Path, unsaved: &HashMap<PathBuf, String>) -> Input {
    Input::new(meguru_project::load_from(working_directory, entry, unsaved), meguru_library::catalog())
}

/// For an editor, which also wants what is known of each name.
pub use meguru_sema::check::check;

/// Every error and warning. The steps below take only a program that has no error.
pub fn diagnose(input: &Input, program: &Program) -> Vec<Diagnostic> {
    let start = Span::new(program.entry_file, 0..0);
    guarded("check", start, || check(program).report(&input.loaded)).unwrap_or_else(|error| vec![apology(error)])
}

/// `observe` sees the module at each stage up to the `last`.
pub fn to_cir<'p>(
    program: &'p Program<'p>,
    Options { optimize, loop_signal_ir, verify, .. }: Options,
    last: Stage,
    observe: impl FnMut(Stage, &Module),
) -> Result<Module<'p>, Error> {
    let options = meguru_passes::module::Options { optimize, loop_signal_ir, verify };
    Ok(meguru_passes::run_passes(program, options, last, observe)?)
}

/// For a module in JoinIR.
pub fn lower(input: &Input, module: &Module) -> Result<meguru_mir::Program, Error> {
    meguru_lower::lower(module, &input.loaded.sources).map_err(|refusal| match refusal {
        Refusal::Limit(message) => Error::Limit(message),
        Refusal::Internal(error) => error.into(),
    })
}

pub fn to_mir<'p>(input: &Input, program: &'p Program<'p>, options: Options) -> Result<meguru_mir::Program, Error> {
    lower(input, &to_cir(program, options, Stage::JoinIr, |_, _| {})?)
}

pub fn to_legal<'p>(input: &Input, program: &'p Program<'p>, options: Options) -> Result<Legal, Error> {
    let Options { stats, system_allocator, .. } = options;
    let legal = legalize(to_mir(input, program, options)?, meguru_mir::legalize::Options { stats, system_allocator });
    if options.verify {
        verify_legalized(&legal.program)?;
    }
    Ok(legal)
}

pub fn to_executable(legal: Legal, options: Options) -> Result<Executable, Error> {
    Ok(meguru_cranelift::compile(legal, options.for_cranelift())?)
}

/// The back end's text for each function.
pub fn to_listing(legal: &Legal, options: Options, listing: Listing) -> Result<Vec<(FuncRef, String)>, Error> {
    Ok(meguru_cranelift::listing(legal, options.for_cranelift(), listing)?)
}

#[cfg(test)]
mod tests {
    use super::*;
    use meguru_base::{SourceFile, Sources};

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

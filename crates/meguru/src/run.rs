//! `meguru run`: compiles a program and runs it.

use crate::arguments::{Backend, RunArguments};
use crate::pipeline::{self, Outcome};

/// Gives the exit code.
pub fn run(RunArguments { backend, options, program }: RunArguments) -> Outcome<i32> {
    let (file, arguments) = program.split_first().expect("the file is required");
    let arguments = meguru_runner::as_text(arguments.strip_prefix(&["--".into()]).unwrap_or(arguments))?;
    let (file, options) = (file.as_ref(), options.into());
    match backend {
        Backend::Native => {
            let executable = pipeline::with_threads(|| {
                let input = meguru_driver::load(file);
                pipeline::to_executable(&input, &input.declare(), options)
            })?;
            Ok(meguru_runner::execute(executable, arguments)?)
        }
        Backend::Vm => pipeline::with_threads(|| {
            let input = meguru_driver::load(file);
            let legal = pipeline::to_legal(&input, &input.declare(), options)?;
            Ok(meguru_driver::interpret(&legal, arguments))
        }),
    }
}

//! `meguru run`: compiles a program and runs it.

use crate::arguments::{Backend, RunArguments};
use crate::cached::{self, Purpose};
use crate::console::Outcome;
use crate::pipeline;
use crate::project;
use meguru_sema::input::Input;
use std::ffi::OsString;
use std::path::PathBuf;

/// Gives the exit code.
pub fn run(RunArguments { backend, mut release, options, cache, program }: RunArguments) -> Outcome<i32> {
    let (file, arguments) = file_and_arguments(&program)?;
    let arguments = meguru_runner::as_text(arguments)?;
    let file = file.as_ref();
    let options = options.into();
    match backend {
        Backend::Native => {
            let cpu = release.cpu.get_or_insert(meguru_llvm::NATIVE_CPU.into()).clone();
            let purpose = match release.release {
                true => Purpose::Release { cpu: &cpu, features: &meguru_llvm::processor_features() },
                false => Purpose::Run,
            };
            let compile = |input: &Input| match pipeline::find_clang(input, release, options)? {
                Some(clang) => pipeline::to_release(input, &clang, options),
                None => pipeline::to_executable(input, &input.declare(), options),
            };
            let executable = cached::compile(file, purpose, options, cache, compile)?;
            Ok(meguru_runner::execute(executable, arguments)?)
        }
        Backend::Vm => pipeline::with_threads(|| {
            let input = project::load(file)?;
            let legal = pipeline::to_legal(&input, &input.declare(), options)?.result;
            Ok(meguru_driver::interpret(&legal, arguments))
        }),
    }
}

/// In `meguru run -- a b` there is no file, and the project's program gets both words.
fn file_and_arguments(words: &[OsString]) -> Outcome<(PathBuf, &[OsString])> {
    // The parser drops this `--` without a trace.
    let follow_dashes = std::env::args_os().nth_back(words.len()).is_some_and(|before| before == "--");
    match words.split_first() {
        Some((file, arguments)) if !follow_dashes || project::around()?.is_none() => {
            Ok((file.into(), arguments.strip_prefix(&["--".into()]).unwrap_or(arguments)))
        }
        _ => Ok((project::program_or(None)?, words)),
    }
}

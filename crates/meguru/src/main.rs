//! The `meguru` command.

mod arguments;
mod cached;
mod check;
mod console;
mod doc;
mod emit;
mod explain;
mod files;
mod format;
mod packages;
mod pipeline;
mod project;
mod run;
mod standalone;
mod testing;

use arguments::Command;
use console::{Failure, Outcome};
use meguru_runner::Allocator;

#[global_allocator]
static ALLOCATOR: Allocator = Allocator;

fn main() {
    std::process::exit(start().unwrap_or_else(Failure::report));
}

/// Gives the exit code.
fn start() -> Outcome<i32> {
    if let Some(code) = meguru_runner::start()? {
        return Ok(code);
    }
    match arguments::parse() {
        // These start the compiler's threads themselves.
        Command::Run(arguments) => run::run(arguments),
        Command::Test { path, filter, options, cache } => {
            testing::test(&project::tests_or(path)?, &filter.unwrap_or_default(), options.into(), cache)
        }
        Command::Lsp => meguru_lsp::serve().map(|()| 0).map_err(|error| Failure::Message(error.to_string())),
        command => pipeline::with_threads(|| execute(command)),
    }
}

fn execute(command: Command) -> Outcome<i32> {
    match command {
        Command::Build { file, output, release, options } => {
            standalone::build(file, output, release, options.into()).map(|()| 0)
        }
        Command::Check { paths, format, deny_warnings } => {
            check::check(&project::folder_or(paths)?, format, deny_warnings)
        }
        Command::Emit { stage, file, options } => emit::emit(stage, &file, options.into()).map(|()| 0),
        Command::Explain { file, html, release, options } => {
            explain::explain(&file, html.as_deref(), release, options.into()).map(|()| 0)
        }
        Command::Fmt { paths, check } => Ok(format::format(&project::folder_or(paths)?, check)),
        Command::Clean => meguru_driver::cache::clean().map(|()| 0).map_err(Failure::cannot("empty the cache")),
        Command::Doc { output, library } => doc::document(output, library).map(|()| 0),
        Command::Package(command) => packages::execute(command).map(|()| 0),
        Command::Run(_) | Command::Test { .. } | Command::Lsp => unreachable!("they were started without this"),
    }
}

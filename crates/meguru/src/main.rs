//! The `meguru` command.

mod allocator;
mod arguments;
mod check;
mod emit;
mod explain;
mod files;
mod format;
mod pipeline;
mod standalone;
mod testing;
mod threads;

use arguments::{Backend, Command, RunArguments};
use pipeline::{Failure, Outcome};

#[global_allocator]
static ALLOCATOR: allocator::Allocator = allocator::Allocator;

fn main() {
    std::process::exit(start().unwrap_or_else(Failure::report));
}

fn start() -> Outcome<i32> {
    meguru_runtime::signals::survive_file_size_limit().map_err(Failure::cannot("handle signals"))?;
    if standalone::is_standalone() {
        return standalone::run();
    }
    let command = arguments::parse();
    threads::on_deep_stack(|| execute(command))
}

fn execute(command: Command) -> Outcome<i32> {
    if let Command::Lsp = command {
        return meguru_lsp::serve().map(|()| 0).map_err(|error| Failure::Message(error.to_string()));
    }
    threads::start_pool()?;
    match command {
        Command::Run(arguments) => run(arguments),
        Command::Build { file, output, options } => standalone::build(&file, &output, options).map(|()| 0),
        Command::Check { paths, format, deny_warnings } => check::check(&paths, format, deny_warnings),
        Command::Emit { stage, file, options } => emit::emit(stage, &file, options).map(|()| 0),
        Command::Explain { file, html, options } => explain::explain(&file, html.as_deref(), options).map(|()| 0),
        Command::Test { path, filter, options } => testing::test(&path, &filter.unwrap_or_default(), options),
        Command::TestChild { compiled, name, receipt } => testing::run_as_child(&compiled, name, &receipt),
        Command::Fmt { paths, check } => Ok(format::format(&paths, check)),
        Command::Lsp => unreachable!("served above"),
    }
}

fn run(RunArguments { backend, options, program }: RunArguments) -> Outcome<i32> {
    let (file, arguments) = program.split_first().expect("the file is required");
    let arguments = arguments::as_text(arguments.strip_prefix(&["--".into()]).unwrap_or(arguments))?;
    let input = pipeline::load(file.as_ref());
    let program = pipeline::to_legal(&input, options)?;
    if backend == Backend::Vm {
        let (stats, system_allocator) = (options.stats, options.system_allocator);
        return Ok(meguru_vm::run(
            &program,
            meguru_runtime::Options { arguments, stats, system_allocator, ..Default::default() },
        ));
    }
    pipeline::execute(pipeline::to_executable(&input, program, options.for_codegen())?, arguments)
}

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

use arguments::{Backend, Command, RunArguments};
use pipeline::{Failure, Outcome};

#[global_allocator]
static ALLOCATOR: allocator::Allocator = allocator::Allocator;

/// The passes recurse as deep as a program nests. Only the part of a stack that is used takes memory.
const COMPILER_STACK: usize = 256 << 20;

fn main() {
    allocator::share_malloc_arena();
    let outcome = if standalone::is_standalone() {
        standalone::run()
    } else {
        let command = arguments::parse();
        let compiler = std::thread::Builder::new().stack_size(COMPILER_STACK).spawn(|| execute(command));
        compiler
            .map_err(Failure::cannot("start a thread"))
            .and_then(|thread| thread.join().unwrap_or(Err(Failure::Reported)))
    };
    std::process::exit(outcome.unwrap_or_else(Failure::report));
}

/// 0 leaves it to rayon.
fn compiler_threads() -> usize {
    /// Starting more would cost a small program more than they save a large one.
    const MOST: usize = 8;
    if meguru_runtime::address_space_limit().is_some_and(|limit| limit < 4 * MOST * COMPILER_STACK) {
        1
    } else if std::thread::available_parallelism().is_ok_and(|cores| cores.get() > MOST) {
        MOST
    } else {
        0
    }
}

fn execute(command: Command) -> Outcome<i32> {
    if let Command::Lsp = command {
        return meguru_lsp::serve().map(|()| 0).map_err(|error| Failure::Message(error.to_string()));
    }
    let pool =
        rayon::ThreadPoolBuilder::new().num_threads(compiler_threads()).stack_size(COMPILER_STACK).use_current_thread();
    pool.build_global().map_err(Failure::cannot("start threads"))?;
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
    let program = pipeline::to_mir(&input, options)?;
    if backend == Backend::Vm {
        let (stats, system_allocator) = (options.stats, options.system_allocator);
        return Ok(meguru_vm::run(
            &program,
            meguru_runtime::Options { arguments, stats, system_allocator, ..Default::default() },
        ));
    }
    pipeline::execute(pipeline::to_executable(&input, program, options.for_codegen())?, arguments)
}

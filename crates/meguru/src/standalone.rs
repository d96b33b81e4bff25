//! `meguru build`: makes an executable that runs without Meguru.

use crate::pipeline::{Failure, Outcome};
use crate::{files, pipeline};
use meguru_driver::Options;
use meguru_library::files::Kind;
use meguru_runner::Runner;
use std::io;
use std::path::Path;

pub fn build(file: &Path, output: &Path, options: Options) -> Outcome<()> {
    let input = meguru_driver::load(file);
    files::protect_sources(&input, output, "executable")?;
    let executable = pipeline::to_executable(&input, &input.declare(), Options { portable: true, ..options })?.result;
    let bytes = runner(options).and_then(|runner| runner.with_program(&executable));
    files::write(output, &[&bytes.map_err(Failure::cannot("make the executable"))?], Kind::Executable)
}

fn runner(options: Options) -> io::Result<Runner> {
    // perf and valgrind name the runtime's functions by their symbols, which the small runner lacks.
    if options.perf_map || options.system_allocator {
        return Runner::this_executable();
    }
    if let Some(small) = Runner::small() {
        return Ok(small);
    }
    let name = Runner::FILE_NAME;
    pipeline::tell(&format!("note: the executable is large, as no `{name}` of the same build lies beside `meguru`"));
    Runner::this_executable()
}

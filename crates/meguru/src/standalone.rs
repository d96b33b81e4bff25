//! `meguru build`: makes an executable that runs without Meguru.

use crate::arguments::ReleaseOptions;
use crate::console::{self, Failure, Outcome};
use crate::pipeline;
use crate::{files, project};
use meguru_driver::Options;
use meguru_library::files::Kind;
use meguru_runner::{Runner, sealed};
use std::io;
use std::path::{Path, PathBuf};

const MAKE: &str = "make the executable";

pub fn build(file: Option<PathBuf>, output: Option<PathBuf>, release: ReleaseOptions, options: Options) -> Outcome<()> {
    let file = project::program_or(file)?;
    if let Some(output) = output {
        return write_executable(&file, &output, release, options);
    }
    let output = project::executable()?;
    write_executable(&file, &output, release, options)?;
    console::tell(&format!("Wrote {}", output.display()));
    Ok(())
}

fn write_executable(file: &Path, output: &Path, release: ReleaseOptions, options: Options) -> Outcome<()> {
    let input = project::load(file)?;
    files::protect_sources(&input.loaded.sources, output, "executable")?;
    let clang = pipeline::find_clang(&input, release, options)?;
    let legal = pipeline::to_legal(&input, &input.declare(), options)?.result;
    let mut bytes = runner(options).and_then(|runner| runner.standalone()).map_err(Failure::cannot(MAKE))?;
    let executable = match clang {
        Some(clang) => meguru_driver::to_release_in(&mut bytes, &clang, legal, &input.loaded.sources, options),
        None => meguru_driver::to_executable(legal, Options { portable: true, ..options }),
    };
    let program = sealed::to_bytes(&executable.map_err(Failure::compiling(&input))?).map_err(Failure::cannot(MAKE))?;
    files::write(output, &[&bytes, &program], Kind::Executable)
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
    console::tell(&format!("note: the executable is large, as no `{name}` of the same build lies beside `meguru`"));
    Runner::this_executable()
}

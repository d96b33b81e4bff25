//! The last step of `--release`: from legal MIR to an executable, by LLVM.

use crate::{Error, Options};
use meguru_abi::{Code, Executable, NamedCode};
use meguru_base::Sources;
use meguru_llvm::{Clang, Linked};
use meguru_mir::legalize::Legal;

impl From<meguru_llvm::Error> for Error {
    fn from(error: meguru_llvm::Error) -> Error {
        match error {
            meguru_llvm::Error::Tool(message) => Error::Limit(message),
            meguru_llvm::Error::Internal(error) => error.into(),
        }
    }
}

/// For the loader of this process.
pub fn to_release(clang: &Clang, legal: Legal, sources: &Sources, options: Options) -> Result<Executable, Error> {
    let mut linked = meguru_llvm::compile(clang, &legal, sources, 0)?;
    let code = Code::Bytes(std::mem::take(&mut linked.code));
    Ok(executable(code, linked, legal, options))
}

/// Puts the code into the bytes of a runner, where debuggers and profilers find it. The executable refers to it there.
pub fn to_release_in(
    runner: &mut Vec<u8>,
    clang: &Clang,
    legal: Legal,
    sources: &Sources,
    options: Options,
) -> Result<Executable, Error> {
    let unfit = |error| Error::Limit(format!("cannot add the code to Meguru's runner: {error}"));
    let room = meguru_llvm::room_in(runner).map_err(unfit)?;
    let linked = meguru_llvm::compile(clang, &legal, sources, room.address)?;
    *runner = meguru_llvm::graft(runner, &linked).map_err(unfit)?;
    let code = Code::Segment { distance: room.distance, size: linked.code.len() };
    Ok(executable(code, linked, legal, options))
}

fn executable(code: Code, linked: Linked, legal: Legal, options: Options) -> Executable {
    let Linked { externs, starts, functions, .. } = linked;
    let perf_map: Vec<NamedCode> = if options.perf_map { functions } else { Vec::new() };
    let meguru_mir::legalize::Options { stats, system_allocator } = legal.options;
    Executable { code, externs, starts, image: legal.program.image, stats, system_allocator, perf_map }
}

//! Native code from MIR, by LLVM. The IR is written as text and handed to clang, so Meguru links none of LLVM.

#![forbid(unsafe_code)]

mod clang;
mod elf;
mod remarks;
mod text;

pub use clang::Clang;
pub use elf::graft::{Room, graft, room_in};
pub use elf::linked::Linked;
pub use remarks::{Remark, Verdict};

use meguru_base::{InternalError, Sources};
use meguru_mir::legalize::Legal;
use std::fs::File;
use std::io::{BufRead, BufReader};

/// Stands for the CPU of this machine.
pub const NATIVE_CPU: &str = "native";

/// What code for [`NATIVE_CPU`] may rely on, as the kernel lists it.
pub fn processor_features() -> String {
    let Ok(file) = File::open("/proc/cpuinfo") else { return String::new() };
    let mut lines = BufReader::new(file).lines().map_while(Result::ok);
    lines.find(|line| line.starts_with("flags") || line.starts_with("Features")).unwrap_or_default()
}

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// By clang's name for it. Without one, the code runs on all that the default back end supports.
    pub cpu: Option<String>,
    pub verify: bool,
}

pub enum Error {
    /// Clang is missing, or did not do its work.
    Tool(String),
    Internal(InternalError),
}

/// The module as clang gets it.
pub fn listing(legal: &Legal, sources: &Sources) -> Result<String, InternalError> {
    text::module(&legal.program, sources)
}

/// What the vectorizer makes of each innermost loop.
pub fn remarks(clang: &Clang, legal: &Legal, sources: &Sources) -> Result<Vec<Remark>, Error> {
    let messages = clang.remarks(&listing(legal, sources).map_err(Error::Internal)?)?;
    Ok(remarks::parse(&messages, sources))
}

/// Symbols and line tables describe the code as it would be at `address`.
pub fn compile(clang: &Clang, legal: &Legal, sources: &Sources, address: u64) -> Result<Linked, Error> {
    let file = clang.link(&listing(legal, sources).map_err(Error::Internal)?, address)?;
    elf::linked::read(&file, address, &legal.program).map_err(|error| {
        Error::Internal(InternalError { pass: "link", span: Default::default(), message: error.to_string() })
    })
}

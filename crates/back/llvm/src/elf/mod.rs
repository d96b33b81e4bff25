//! What the linker made: read into a block of code for the loader, and put into an executable for debuggers.

pub mod graft;
pub mod linked;

use object::LittleEndian;
use object::read::elf::ElfFile64;

type Elf<'e> = ElfFile64<'e, LittleEndian>;

/// A file that is not what was expected.
pub type Unreadable = Box<dyn std::error::Error>;

const DEBUG_SECTIONS: &str = ".debug_";

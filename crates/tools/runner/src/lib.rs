//! All that a compiled program needs to start: the runtime and a loader. This crate knows nothing of the compiler.
//!
//! Two executables hold it: `meguru-runner`, which holds nothing else, and `meguru`. Each begins with [`start`], so
//! either can run a built program or a test.

mod allocator;
mod error;
mod load;
pub mod sealed;
mod standalone;
pub mod test_child;

pub use allocator::Allocator;
pub use error::Error;
pub use load::execute;
pub use standalone::Runner;

use std::ffi::OsString;

/// Leads to the file that this process was started from, even after that has been replaced or removed.
pub const OWN_EXECUTABLE: &str = "/proc/self/exe";

/// Prepares the process. If it is a built program or a test, runs that and gives the exit code.
pub fn start() -> Result<Option<i32>, Error> {
    meguru_core::host::signals::survive_file_size_limit().map_err(Error::cannot("handle signals"))?;
    let arguments: Vec<OsString> = std::env::args_os().skip(1).collect();
    if standalone::is_standalone() {
        let executable = standalone::read().map_err(Error::cannot("read the program in this executable"))?;
        return execute(executable, as_text(&arguments)?).map(Some);
    }
    test_child::run_if_asked(&arguments)
}

/// A program's arguments as its strings. One that is not UTF-8 would become another, such as the name of another file.
pub fn as_text(arguments: &[OsString]) -> Result<Vec<String>, Error> {
    arguments.iter().map(|argument| argument.clone().into_string().map_err(Error::Argument)).collect()
}

//! Why a compiled program did not start.

use meguru_core::host::output::error_line;
use meguru_core::text::printable;
use std::ffi::OsString;
use std::io;

pub enum Error {
    /// It is not UTF-8.
    Argument(OsString),
    Cannot(&'static str, io::Error),
    /// The runner itself was started.
    NoProgram,
}

impl Error {
    pub(crate) fn cannot(what: &'static str) -> impl FnOnce(io::Error) -> Error {
        move |cause| Error::Cannot(what, cause)
    }

    /// Gives the exit code.
    pub fn report(self) -> i32 {
        let (message, code) = match self {
            Error::Argument(argument) => (format!("the argument {argument:?} is not UTF-8"), 2),
            Error::Cannot(what, cause) => (format!("cannot {what}: {cause}"), 1),
            Error::NoProgram => ("this is only what `meguru build` copies; run `meguru` instead".into(), 2),
        };
        error_line(&printable(&format!("error: {message}")));
        code
    }
}

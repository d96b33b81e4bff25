//! The process that runs one test.
//!
//! An exit code cannot tell a test that returned from one that called `exit(0)`, so a child whose test returns also
//! leaves a receipt.

use crate::{Error, Runner, execute, sealed};
use std::ffi::OsString;
use std::fs::File;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

const REQUEST: &str = "test-child";

/// `compiled` is a [`sealed`] executable that runs the test which its argument names.
pub fn command(runner: &Runner, compiled: &Path, test: &str, receipt: &Path) -> Command {
    let mut command = runner.command();
    command.arg0("meguru").arg(REQUEST).arg(compiled).arg(test).arg(receipt);
    command
}

/// Gives the exit code, if the arguments are those of [`command`].
pub(crate) fn run_if_asked(arguments: &[OsString]) -> Result<Option<i32>, Error> {
    let [request, compiled, test, receipt] = arguments else { return Ok(None) };
    if request != REQUEST {
        return Ok(None);
    }
    let executable = File::open(compiled).and_then(|file| sealed::read(&file));
    let executable = executable.map_err(Error::cannot("read the compiled tests"))?;
    let code = execute(executable, crate::as_text(std::slice::from_ref(test))?)?;
    File::create(receipt).map_err(Error::cannot("report the test's end"))?;
    Ok(Some(code))
}

//! Makes projects, edits their dependencies, fetches packages and writes the lock.
//!
//! `meguru-project` reads all of these. This crate has everything that changes a file or calls `git`.

#![forbid(unsafe_code)]

mod edit;
mod fetch;
mod git;
mod scaffold;
mod settle;
mod splice;

pub use edit::{Wanted, add, remove};
pub use scaffold::{Template, create};
pub use settle::{settle, update};

use meguru_project::Broken;
use std::fmt::Display;
use std::fs::{File, TryLockError};
use std::io;
use std::path::Path;

/// Where the results of a command go.
pub trait Host {
    /// Shows a line of progress.
    fn tell(&self, line: &str);
    /// Makes or replaces a file, whole or not at all.
    fn write(&self, path: &Path, text: &str) -> io::Result<()>;
}

pub type Outcome<T> = Result<T, Error>;

#[derive(Debug)]
pub enum Error {
    /// Each has its place in a manifest or the lock.
    Problems(Vec<Broken>),
    Message(String),
}

impl From<Broken> for Error {
    fn from(problem: Broken) -> Error {
        Error::Problems(vec![problem])
    }
}

impl From<String> for Error {
    fn from(message: String) -> Error {
        Error::Message(message)
    }
}

/// Words a failure to do something to a path.
fn cannot<E: Display>(verb: &str, path: &Path) -> impl FnOnce(E) -> String {
    move |error| format!("cannot {verb} {}: {error}", path.display())
}

/// Keeps other processes from changing a folder, until the result is dropped or this process ends in any way.
fn claim(directory: &Path, host: &dyn Host) -> Result<File, String> {
    let handle = File::open(directory).map_err(cannot("open", directory))?;
    // Any other failure says that this file system has no locks. Each write is still whole there.
    if let Err(TryLockError::WouldBlock) = handle.try_lock() {
        host.tell(&format!("Waiting for another meguru to finish with {}", directory.display()));
        handle.lock().map_err(cannot("lock", directory))?;
    }
    Ok(handle)
}

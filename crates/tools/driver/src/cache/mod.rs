//! Keeps what was compiled, so that an unchanged program is not compiled again.
//!
//! A result depends on the request and on the program's files. The request (the entry file, the options, this build of
//! Meguru and the processor) names the entry. The files are not known until they are loaded, so the entry holds the
//! loader's [`Probe`]s, and is used only while each has the same answer.
//!
//! The cache only ever saves time. Whatever goes wrong with it, the program is compiled as if there were none.

mod folder;

use crate::Options;
use folder::Folder;
use meguru_project::Probe;
use meguru_runner::{OWN_EXECUTABLE, sealed};
use meguru_sema::input::Input;
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::{env, fs, io};

type Key = [u8; blake3::OUT_LEN];

/// The place of one request's result.
pub struct Entry {
    folder: Folder,
    key: Key,
}

impl Entry {
    /// `purpose` is whatever else the result depends on. None if the user has no cache.
    pub fn of(entry_file: &Path, options: Options, purpose: impl Serialize) -> Option<Entry> {
        let folder = Folder::of_user()?;
        let working_directory = env::current_dir().ok()?;
        // The loader finds fetched packages beside the folder.
        let places = [entry_file, &working_directory, folder.path()].map(Path::as_os_str);
        let request = (places, options, purpose, this_build().ok()?, meguru_cranelift::processor_features());
        let key = blake3::hash(&sealed::to_bytes(&request).ok()?).into();
        Some(Entry { folder, key })
    }

    /// What was kept, if it is still what compiling would give.
    pub fn get<T: DeserializeOwned>(&self) -> Option<T> {
        let file = self.folder.open(&self.key).ok()?;
        let (key, probes, result): (Key, Vec<Probe>, T) = sealed::read(&file).ok()?;
        (key == self.key && probes.iter().all(Probe::holds)).then_some(result)
    }

    /// Keeps what was made of the input, if that is possible.
    pub fn put(&self, input: &Input, result: &impl Serialize) {
        let probes = &input.loaded.probes;
        if !probes.contains(&Probe::Unrepeatable) {
            _ = sealed::to_bytes(&(self.key, probes, result)).and_then(|bytes| self.folder.write(&self.key, &bytes));
        }
    }
}

/// Tells this executable from every other without reading it. Nothing can change a file and keep its `ctime`.
fn this_build() -> io::Result<impl Serialize> {
    let file = fs::metadata(OWN_EXECUTABLE)?;
    Ok((file.dev(), file.ino(), file.size(), file.ctime(), file.ctime_nsec()))
}

/// Removes every entry.
pub fn clean() -> io::Result<()> {
    Folder::of_user().map_or(Ok(()), Folder::remove)
}

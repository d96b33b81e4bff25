//! What the loader asked of the file system, and what it was told.
//!
//! Loading depends on nothing else. So while each of its probes has the same answer, it would find the same program.

use crate::files::{identity, read_text};
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Probe {
    IsFile(PathBuf, bool),
    IsDirectory(PathBuf, bool),
    IsLink(PathBuf, bool),
    Identity(PathBuf, PathBuf),
    /// The digest of a file's text.
    Text(PathBuf, [u8; 32]),
    /// The answer cannot be had again: it came from a pipe or an editor, or it was a failure.
    Unrepeatable,
}

pub fn digest(text: &str) -> [u8; 32] {
    blake3::hash(text.as_bytes()).into()
}

impl Probe {
    /// Asks again, and tells whether the answer is the same.
    pub fn holds(&self) -> bool {
        match self {
            Probe::IsFile(path, answer) => path.is_file() == *answer,
            Probe::IsDirectory(path, answer) => path.is_dir() == *answer,
            Probe::IsLink(path, answer) => path.is_symlink() == *answer,
            Probe::Identity(path, answer) => identity(path) == *answer,
            // Reading what has become a pipe would take its text from the loader.
            Probe::Text(path, answer) => path.is_file() && read_text(path).is_ok_and(|text| digest(&text) == *answer),
            Probe::Unrepeatable => false,
        }
    }
}

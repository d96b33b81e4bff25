//! Reads a program: its entry file and every file that `using` reaches from there.

use crate::ast::{self, Name};
use crate::{Diagnostic, FileId, Sources};

#[derive(Debug, Default)]
pub struct Loaded {
    pub sources: Sources,
    /// In load order: imports depth first, before their importer. The entry is last, even if it could not be read.
    pub files: Vec<LoadedFile>,
    pub diagnostics: Vec<Diagnostic>,
}

#[derive(Debug)]
pub struct LoadedFile {
    pub id: FileId,
    pub ast: ast::File,
    /// One for each `using` that resolved.
    pub imports: Vec<Import>,
}

#[derive(Debug)]
pub struct Import {
    pub file: FileId,
    /// The name after `as`, or else the last part of the target.
    pub alias: Name,
}

//! A program's files together with the library's.

use crate::program::Program;
use meguru_syntax::{Loaded, LoadedFile, SourceFile, parse};

pub struct Input {
    /// Its sources include the library's.
    pub loaded: Loaded,
    library: Vec<LoadedFile>,
}

impl Input {
    pub fn new(mut loaded: Loaded) -> Input {
        let mut parse_file = |&(name, text): &(&str, &str)| {
            let id = loaded.sources.add(SourceFile::new(format!("<library>/{name}").into(), text.into()));
            let parsed = parse(id, text);
            loaded.diagnostics.extend(parsed.diagnostics);
            LoadedFile { id, ast: parsed.file, imports: Vec::new() }
        };
        let library = meguru_runtime::LIBRARY.iter().map(&mut parse_file).collect();
        Input { loaded, library }
    }

    pub fn declare(&self) -> Program<'_> {
        crate::resolve::declare(&self.loaded, &self.library)
    }
}

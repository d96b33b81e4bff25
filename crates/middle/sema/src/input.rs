//! A program's files together with the library's.

use meguru_abi::Catalog;
use meguru_base::SourceFile;
use meguru_cir::program::Program;
use meguru_project::{Loaded, LoadedFile};
use meguru_syntax::parse;

pub struct Input {
    /// Its sources include the library's.
    pub loaded: Loaded,
    library: Vec<LoadedFile>,
    catalog: &'static Catalog,
}

impl Input {
    pub fn new(mut loaded: Loaded, catalog: &'static Catalog) -> Input {
        let mut parse_file = |&(name, text): &(&str, &str)| {
            let id = loaded.sources.add(SourceFile::new(format!("<library>/{name}").into(), text.into()));
            let parsed = parse(id, text);
            loaded.diagnostics.extend(parsed.diagnostics);
            LoadedFile { id, ast: parsed.file, imports: Vec::new() }
        };
        let library = catalog.sources.iter().map(&mut parse_file).collect();
        Input { loaded, library, catalog }
    }

    pub fn declare(&self) -> Program<'_> {
        crate::resolve::declare(&self.loaded, &self.library, self.catalog)
    }
}

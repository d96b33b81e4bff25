//! Definitions and references.

use crate::names::Names;
use crate::workspace::{Analysis, Cursor, Workspace};
use ls_types::{Location, ReferenceParams};
use meguru_base::Span;
use std::collections::HashSet;
use std::path::{Path, PathBuf};

pub fn definitions(analysis: &Analysis, cursor: Cursor) -> Vec<Location> {
    let names = Names::new(analysis, cursor.file);
    let spans = match imported_file(analysis, cursor) {
        Some(start) => vec![start],
        None => names.word_at(cursor).map(|word| names.declarations(word)).unwrap_or_default(),
    };
    spans.into_iter().filter_map(|span| analysis.location(span)).collect()
}

/// The start of the file that the `using` at the cursor loads.
fn imported_file(analysis: &Analysis, cursor: Cursor) -> Option<Span> {
    let file = analysis.loaded.files.iter().find(|file| file.id == cursor.file)?;
    let within = |span: Span, offset| (span.start..=span.end).contains(&offset);
    let using = file.ast.usings.iter().find(|using| within(using.span, cursor.offset))?;
    let import = file.imports.iter().find(|import| within(using.span, import.alias.span.start))?;
    Some(Span::new(import.file, 0..0))
}

/// A declaration, in terms that hold in every program that loads its file.
struct Target {
    path: PathBuf,
    span: Span,
}

#[derive(Default)]
struct Search {
    /// The word at the cursor, and the name in its declaration, which differ for an alias.
    spellings: HashSet<String>,
    targets: Vec<Target>,
    with_declarations: bool,
    searched: HashSet<PathBuf>,
    found: Vec<Location>,
}

/// Searches the program of the cursor, and then each other file of the workspace that has the name in it.
pub fn references(workspace: &Workspace, entry: &Path, params: &ReferenceParams) -> Option<Vec<Location>> {
    let mut search = Search { with_declarations: params.context.include_declaration, ..Search::default() };
    let is_local = workspace.analyse(entry, |analysis| {
        let cursor = analysis.cursor(&params.text_document_position)?;
        let names = Names::new(analysis, cursor.file);
        let word = names.word_at(cursor)?;
        let mut declarations = names.declarations(word);
        declarations.retain(|&span| !analysis.program.in_library(span));
        let spellings = declarations.iter().chain([&word]).map(|&span| analysis.loaded.sources.text(span).into());
        search.spellings = spellings.collect();
        let target = |&span: &Span| Target { path: analysis.paths[span.file.0 as usize].clone(), span };
        search.targets = declarations.iter().map(target).collect();
        search.in_program(analysis);
        let mut variables = names.defs.iter().flat_map(|(_, certain)| &certain.variables);
        Some(declarations.first().is_none_or(|declaration| variables.any(|(span, _)| span == declaration)))
    })?;
    if !is_local {
        search.in_workspace(workspace);
    }
    search.found.sort_by_key(|location| (location.uri.to_string(), location.range.start));
    search.found.dedup();
    Some(search.found)
}

impl Search {
    fn may_be_in(&self, text: &str) -> bool {
        self.spellings.iter().any(|spelling| text.contains(spelling))
    }

    fn in_workspace(&mut self, workspace: &Workspace) {
        for path in workspace.all_paths() {
            if !self.searched.contains(&path) && workspace.source(&path).is_some_and(|file| self.may_be_in(&file.text))
            {
                workspace.analyse(&path, |analysis| self.in_program(analysis));
            }
        }
    }

    fn in_program(&mut self, analysis: &Analysis) {
        let here = |target: &Target| Some(Span { file: analysis.file(&target.path)?, ..target.span });
        let targets: Vec<Span> = self.targets.iter().filter_map(here).collect();
        if targets.is_empty() {
            return;
        }
        let sources = &analysis.loaded.sources;
        for file in &analysis.loaded.files {
            // The statements of a file are only resolved where it is the entry.
            let is_whole = file.ast.stmts.is_empty() || file.id == analysis.program.entry_file;
            if is_whole && !self.searched.insert(analysis.paths[file.id.0 as usize].clone()) {
                continue;
            }
            let aliases = file.imports.iter().filter(|import| targets.iter().any(|target| target.file == import.file));
            let aliases: Vec<&str> = aliases.map(|import| import.alias.text.as_str()).collect();
            if aliases.is_empty() && !self.may_be_in(&sources[file.id].text) {
                continue;
            }
            let names = Names::new(analysis, file.id);
            let uses = names.words.iter().filter(|&&word| {
                (self.spellings.contains(sources.text(word)) || aliases.contains(&sources.text(word)))
                    && (self.with_declarations || !targets.contains(&word))
                    && names.declarations(word).iter().any(|declaration| targets.contains(declaration))
            });
            self.found.extend(uses.filter_map(|&word| analysis.location(word)));
        }
    }
}

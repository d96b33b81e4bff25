//! Reads a program: its entry file and every file that `using` reaches from there.
//!
//! Files are found breadth first. Each wave is parsed in parallel and then resolved in order, so file ids and
//! diagnostics do not depend on the number of threads.

mod files;
mod manifest;
pub mod packages;
mod probe;
mod project;
mod resolve;

pub use files::{Broken, has_source_extension, identity, read_text};
pub use manifest::{MANIFEST_NAME, is_manifest};
pub use probe::Probe;
pub use project::Project;

use files::Files;
use manifest::Manifests;
use meguru_base::{Diagnostic, FileId, SourceFile, Sources, Span};
use meguru_syntax::ast;
use meguru_syntax::ast::Name;
use meguru_syntax::parser::parse;
use packages::{Graph, Store, Visibility};
use rayon::prelude::*;
use resolve::Importer;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

#[derive(Debug, Default)]
pub struct Loaded {
    /// Also holds any manifest that a diagnostic points into.
    pub sources: Sources,
    /// In load order: imports depth first, before their importer. The entry is last, even if it could not be read.
    pub files: Vec<LoadedFile>,
    pub diagnostics: Vec<Diagnostic>,
    pub visibility: Visibility,
    /// The program's project, if it has packages to fetch, a lock to bring up to date, or an error in either.
    pub unsettled: Option<Project>,
    /// All that this result depends on.
    pub probes: BTreeSet<Probe>,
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

/// `overlay` holds text that stands in for what is on disk, such as an editor's unsaved files. Files are parsed on
/// the caller's thread and pool, whose stacks need 64 MiB for the deepest tree that the parser accepts.
pub fn load(entry: &Path, overlay: &HashMap<PathBuf, String>) -> Loaded {
    load_from(Path::new(""), entry, overlay)
}

/// Like [`load`], but the manifest of `working_directory` serves the files that have none above them.
pub fn load_from(working_directory: &Path, entry: &Path, overlay: &HashMap<PathBuf, String>) -> Loaded {
    let files = Files::new(overlay);
    let mut manifests = Manifests::new(&files, working_directory);
    let mut loaded = Loaded::default();
    let mut found = Found::default();
    found.id_of(&files, entry.to_path_buf());
    loaded.visibility.entry_is_fetched = Store::holds(&found.identities[0]);
    let mut graph = Graph::of_application_alone();

    while loaded.files.len() < found.paths.len() {
        let read = |index: usize| read_and_parse(&files, FileId(index as u32), &found.paths[index]);
        let wave = loaded.files.len()..found.paths.len();
        let parsed: Vec<_> = match wave.len() {
            1 => wave.map(read).collect(),
            _ => wave.into_par_iter().map(read).collect(),
        };
        for (source, ast, diagnostics) in parsed {
            loaded.diagnostics.extend(diagnostics);
            let is_entry = loaded.files.is_empty();
            if is_entry && let Some(project) = manifests.project_of(entry, !ast.usings.is_empty()) {
                graph = Graph::read(&files, &mut manifests, &project);
                let is_in_order = graph.survey.is_settled() && graph.survey.problems.is_empty();
                loaded.unsettled = (!is_in_order).then(|| Project::new(&project));
            }
            let package = graph.package_of(&found.identities[loaded.files.len()]);
            loaded.visibility.package_of_file.push(package);
            let importer = Importer { files: &files, graph: &graph, package, path: &source.path };
            let mut imports = Vec::new();
            for using in &ast.usings {
                match importer.resolve(&mut manifests, &using.target) {
                    Ok(path) => imports.push(Import { file: found.id_of(&files, path), alias: resolve::alias(using) }),
                    Err(error) => loaded.diagnostics.extend(error),
                }
            }
            loaded.files.push(LoadedFile { id: loaded.sources.add(source), ast, imports });
        }
    }

    loaded.visibility.dependencies =
        graph.packages.iter().map(|package| package.available_dependencies().collect()).collect();
    let mut seen = HashSet::new();
    let broken = manifests.broken().chain(graph.survey.obstacles());
    for broken in
        broken.filter(|broken| seen.insert((broken.source.path.clone(), broken.range.clone(), broken.message.clone())))
    {
        loaded.diagnostics.push(broken.into_error(&mut loaded.sources));
    }
    sort_into_load_order(&mut loaded.files);
    loaded.probes = files.take_probes();
    loaded
}

/// The files found so far, by id.
#[derive(Default)]
struct Found {
    paths: Vec<PathBuf>,
    identities: Vec<PathBuf>,
    ids: HashMap<PathBuf, FileId>,
}

impl Found {
    fn id_of(&mut self, files: &Files, path: PathBuf) -> FileId {
        *self.ids.entry(files.identity(&path)).or_insert_with_key(|identity| {
            self.identities.push(identity.clone());
            self.paths.push(path);
            FileId(self.paths.len() as u32 - 1)
        })
    }
}

fn read_and_parse(files: &Files, id: FileId, path: &Path) -> (SourceFile, ast::File, Vec<Diagnostic>) {
    match files.read(path) {
        Ok(source) => {
            let parsed = parse(id, &source.text);
            (source, parsed.file, parsed.diagnostics)
        }
        Err(broken) => {
            (*broken.source, ast::File::default(), vec![Diagnostic::error(Span::new(id, broken.range), broken.message)])
        }
    }
}

/// Takes the files in the order of their ids, the entry first.
fn sort_into_load_order(files: &mut [LoadedFile]) {
    let mut ranks = vec![0; files.len()];
    let mut seen = vec![false; files.len()];
    let mut finished = 0;
    let mut stack = vec![(0, files[0].imports.iter())];
    seen[0] = true;
    while let Some((index, imports)) = stack.last_mut() {
        match imports.next().map(|import| import.file.0 as usize) {
            Some(next) if seen[next] => {}
            Some(next) => {
                seen[next] = true;
                stack.push((next, files[next].imports.iter()));
            }
            None => {
                ranks[*index] = finished;
                finished += 1;
                stack.pop();
            }
        }
    }
    files.sort_by_key(|file| ranks[file.id.0 as usize]);
}

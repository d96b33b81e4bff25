//! `meguru check`: reports errors and warnings, and runs nothing.

use crate::arguments::Format;
use crate::console::{self, Outcome};
use crate::{files, project};
use meguru_project::identity;
use rustc_hash::FxHashSet;
use std::path::{Path, PathBuf};

/// Gives the exit code. A path that cannot be read does not stop the others.
pub fn check(paths: &[PathBuf], format: Format, deny_warnings: bool) -> Outcome<i32> {
    let mut failed = false;
    let mut entries = Vec::new();
    let mut in_folders = Vec::new();
    for path in paths {
        if !path.is_dir() {
            entries.push(path.clone());
            continue;
        }
        for found in files::sources_under(path) {
            match found {
                Ok(file) => in_folders.push(file),
                Err(failure) => failed |= failure.report() != 0,
            }
        }
    }
    entries.extend(entries_among(in_folders));
    let mut as_json = Vec::new();
    let mut seen = FxHashSet::default();
    let mut refused_projects = Vec::new();
    for entry in entries {
        if refused_projects.iter().any(|project| identity(&entry).starts_with(project)) {
            continue;
        }
        let loaded = project::load(&entry);
        let (sources, mut diagnostics) = match &loaded {
            Ok(input) => (&input.loaded.sources, meguru_driver::diagnose(input, &input.declare())),
            Err(refusal) => {
                refused_projects.push(refusal.project.clone());
                (&refusal.sources, refusal.errors.clone())
            }
        };
        // Several of the files may load one module, each by a path of its own.
        diagnostics.retain(|found| {
            seen.insert((identity(&sources[found.span.file].path), found.span.range(), found.message.clone()))
        });
        failed |= diagnostics.iter().any(|diagnostic| deny_warnings || diagnostic.is_error());
        match format {
            Format::Text => console::show(sources, &diagnostics),
            Format::Json => as_json.extend(diagnostics.iter().map(|diagnostic| diagnostic.to_json(sources))),
        }
    }
    if format == Format::Json {
        console::print(&format!("{}\n", serde_json::Value::Array(as_json)))?;
    }
    Ok(failed.into())
}

/// Leaves out each file that is checked as a module of another. Alone it would lack the rest of its program.
fn entries_among(mut files: Vec<PathBuf>) -> Vec<PathBuf> {
    let mut modules = FxHashSet::default();
    for file in &files {
        if !modules.contains(&identity(file)) {
            modules.extend(modules_of(file));
        }
    }
    files.retain(|file| !modules.contains(&identity(file)));
    files
}

/// Without the files that have top-level statements, which are checked only in an entry file.
fn modules_of(entry: &Path) -> Vec<PathBuf> {
    let loaded = meguru_project::load(entry, &Default::default());
    let imported = loaded.files.iter().rev().skip(1);
    imported.filter(|file| file.ast.stmts.is_empty()).map(|file| identity(&loaded.sources[file.id].path)).collect()
}

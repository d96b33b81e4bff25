//! Keeps the editor's diagnostics current, checking again only the programs that a change touches.
//!
//! All files of a program share one namespace, so a module is checked as part of an open program that loads it. Failing
//! that, it is the entry of a program of its own.

use crate::position::range;
use crate::workspace::{Analysis, Workspace};
use ls_types::{Diagnostic, DiagnosticRelatedInformation, DiagnosticSeverity, PublishDiagnosticsParams};
use meguru_base::{FileId, Note};
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};

type ByFile = BTreeMap<PathBuf, Vec<Diagnostic>>;

#[derive(Default)]
pub struct Diagnostics {
    /// By entry file.
    programs: BTreeMap<PathBuf, Findings>,
    published: ByFile,
}

struct Findings {
    /// Has each file of the program.
    by_file: ByFile,
    /// The files with top-level statements, which are checked only in an entry file.
    scripts: HashSet<PathBuf>,
}

/// What has happened since the last update.
#[derive(Default)]
pub struct Changes {
    pub documents: BTreeSet<PathBuf>,
    /// Any `using` may now find another file.
    pub on_disk: bool,
}

impl Diagnostics {
    /// The entry of the program that the file is checked in.
    pub fn entry_of<'a>(&'a self, path: &'a Path) -> &'a Path {
        self.owner(path).unwrap_or(path)
    }

    fn owner(&self, path: &Path) -> Option<&Path> {
        let loading = || self.programs.iter().find(|(_, findings)| findings.covers(path));
        self.programs.get_key_value(path).or_else(loading).map(|(entry, _)| entry.as_path())
    }

    /// Gives what the editor must be told.
    pub fn update(&mut self, workspace: &Workspace, changes: &Changes) -> Vec<PublishDiagnosticsParams> {
        // The largest programs go first, since they may load the other documents.
        let mut documents: Vec<&PathBuf> = workspace.open.keys().collect();
        documents.sort_by_key(|&path| Reverse(self.programs.get(path).map(|findings| findings.by_file.len())));
        let is_changed = |findings: &Findings| changes.documents.iter().any(|path| findings.by_file.contains_key(path));
        self.programs.retain(|_, findings| !changes.on_disk && !is_changed(findings));
        for path in documents {
            if self.owner(path).is_none() {
                let findings = workspace.analyse(path, Findings::new);
                self.programs.retain(|entry, _| !findings.covers(entry));
                self.programs.insert(path.clone(), findings);
            }
        }

        let current = self.by_file(changes);
        let before = std::mem::replace(&mut self.published, current);
        let mut news = Vec::new();
        for path in before.keys().chain(self.published.keys()).collect::<BTreeSet<_>>() {
            let [was, is] = [&before, &self.published].map(|by_file| by_file.get(path).map_or(&[][..], Vec::as_slice));
            if (is != was || changes.documents.contains(path))
                && let Some(uri) = workspace.uri(path)
            {
                let version = workspace.open.get(path).map(|open| open.version);
                news.push(PublishDiagnosticsParams::new(uri, is.to_vec(), version));
            }
        }
        news
    }

    /// What is wrong with each file, in the program that it is checked in.
    fn by_file(&self, changes: &Changes) -> ByFile {
        let mut by_file: ByFile = changes.documents.iter().map(|path| (path.clone(), Vec::new())).collect();
        for (entry, findings) in &self.programs {
            for (path, found) in &findings.by_file {
                if self.owner(path).is_none_or(|owner| owner == entry) {
                    by_file.insert(path.clone(), found.clone());
                }
            }
        }
        by_file
    }
}

impl Findings {
    fn new(analysis: &Analysis) -> Findings {
        let path = |file: FileId| analysis.paths.get(file.0 as usize);
        let mut by_file: ByFile = analysis.paths.iter().map(|path| (path.clone(), Vec::new())).collect();
        for found in analysis.checked.report(analysis.loaded) {
            if let Some(list) = path(found.span.file).and_then(|path| by_file.get_mut(path)) {
                list.push(convert(analysis, &found));
            }
        }
        let scripts = analysis.loaded.files.iter().filter(|file| !file.ast.stmts.is_empty());
        Findings { by_file, scripts: scripts.filter_map(|file| path(file.id).cloned()).collect() }
    }

    fn covers(&self, path: &Path) -> bool {
        self.by_file.contains_key(path) && !self.scripts.contains(path)
    }
}

fn convert(analysis: &Analysis, found: &meguru_base::Diagnostic) -> Diagnostic {
    let related = |Note { span, message }: &Note| {
        Some(DiagnosticRelatedInformation { location: analysis.location(*span)?, message: message.clone() })
    };
    Diagnostic {
        range: range(&analysis.loaded.sources[found.span.file], found.span),
        severity: Some(if found.is_error() { DiagnosticSeverity::ERROR } else { DiagnosticSeverity::WARNING }),
        source: Some("meguru".into()),
        message: found.help.iter().fold(found.message.clone(), |message, help| format!("{message}\nhelp: {help}")),
        related_information: Some(found.notes.iter().filter_map(related).collect()),
        ..Diagnostic::default()
    }
}

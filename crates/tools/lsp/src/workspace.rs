//! The editor's folders and open documents, and the programs that are loaded from them.

use crate::position::{offset, range};
use ls_types::{Location, TextDocumentPositionParams, Uri};
use meguru_base::{FileId, SourceFile, Span};
use meguru_cir::program::Program;
use meguru_project::{Loaded, has_source_extension, identity};
use meguru_sema::check::Checked;
use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

/// Every path here comes from [`Workspace::path_of`] or [`identity`].
#[derive(Default)]
pub struct Workspace {
    pub folders: Vec<PathBuf>,
    pub open: BTreeMap<PathBuf, Document>,
    /// The text of each open document.
    pub texts: HashMap<PathBuf, String>,
    /// How the editor spelled each document that it has closed, which must still be told that nothing is wrong with it.
    closed: HashMap<PathBuf, Uri>,
}

pub struct Document {
    /// As the editor spells it.
    pub uri: Uri,
    pub version: i32,
}

/// A loaded and checked program.
pub struct Analysis<'a> {
    pub workspace: &'a Workspace,
    pub loaded: &'a Loaded,
    pub program: Program<'a>,
    pub checked: Checked,
    /// By file id, without the library's files.
    pub paths: Vec<PathBuf>,
}

/// A place in a file.
#[derive(Clone, Copy)]
pub struct Cursor {
    pub file: FileId,
    pub offset: u32,
}

/// The file that the URI names, unless it is something else, such as a `git:` view of a file or an `untitled:` text.
pub fn file_of(uri: &Uri) -> Option<PathBuf> {
    let is_local = uri.authority().is_none_or(|authority| matches!(authority.as_str(), "" | "localhost"));
    let is_file =
        uri.scheme().as_str().eq_ignore_ascii_case("file") && is_local && !uri.has_query() && !uri.has_fragment();
    if is_file { uri.to_file_path().map(|path| identity(&path)) } else { None }
}

impl Workspace {
    /// The path by which the compiler knows the document.
    pub fn path_of(&self, uri: &Uri) -> PathBuf {
        let open = self.open.iter().find(|(_, document)| document.uri == *uri);
        open.map(|(path, _)| path.clone()).or_else(|| file_of(uri)).unwrap_or_else(|| self.stand_in(uri))
    }

    /// A path of its own for a document that is not the text of a file. It lies beside the file that it may be a view
    /// of, so that its `using` lines find the same modules.
    fn stand_in(&self, uri: &Uri) -> PathBuf {
        let viewed = uri.to_file_path().filter(|path| path.is_absolute());
        let folder = viewed.as_deref().and_then(Path::parent).or(self.folders.first().map(PathBuf::as_path));
        identity(&folder.unwrap_or(Path::new(".")).join(uri.as_str().replace('%', "%25").replace('/', "%2F")))
    }

    /// Gives the document's path.
    pub fn set_text(&mut self, document: Document, text: String) -> PathBuf {
        let mut path = self.path_of(&document.uri);
        // One file may be open under two names, each with a text of its own.
        if self.open.get(&path).is_some_and(|other| other.uri != document.uri) {
            path = self.stand_in(&document.uri);
        }
        self.texts.insert(path.clone(), text);
        self.open.insert(path.clone(), document);
        path
    }

    /// Gives the document's path.
    pub fn close(&mut self, uri: Uri) -> PathBuf {
        let path = self.path_of(&uri);
        self.texts.remove(&path);
        self.open.remove(&path);
        self.closed.insert(path.clone(), uri);
        path
    }

    pub fn source(&self, path: &Path) -> Option<SourceFile> {
        let text = self.texts.get(path).cloned().or_else(|| std::fs::read_to_string(path).ok())?;
        Some(SourceFile::new(path.into(), text))
    }

    pub fn uri(&self, path: &Path) -> Option<Uri> {
        let spelled = self.open.get(path).map(|document| &document.uri).or(self.closed.get(path));
        spelled.cloned().or_else(|| Uri::from_file_path(path))
    }

    /// The open documents and the Hako files of the folders that are not ignored, in order.
    pub fn all_paths(&self) -> Vec<PathBuf> {
        let walked = self.folders.iter().flat_map(|folder| ignore::Walk::new(folder).flatten());
        let found = walked.filter(|entry| has_source_extension(entry.path())).map(|entry| identity(entry.path()));
        let mut paths: Vec<PathBuf> = found.chain(self.open.keys().cloned()).collect();
        paths.sort();
        paths.dedup();
        paths
    }

    pub fn analyse<T>(&self, entry: &Path, read: impl FnOnce(&Analysis) -> T) -> T {
        self.analyse_texts(entry, &self.texts, read)
    }

    pub fn analyse_texts<T>(
        &self,
        entry: &Path,
        texts: &HashMap<PathBuf, String>,
        read: impl FnOnce(&Analysis) -> T,
    ) -> T {
        // The editor's folder stands for the directory from which the program is run.
        let is_fetched = meguru_project::packages::Store::holds(entry);
        let folder = self.folders.iter().map(PathBuf::as_path).find(|folder| is_fetched || entry.starts_with(folder));
        let input = meguru_driver::load_from(folder.or(entry.parent()).unwrap_or(entry), entry, texts);
        let program = input.declare();
        let own_files = input.loaded.sources.iter().take_while(|&(id, _)| id < program.first_library_file);
        let paths = own_files.map(|(_, file)| identity(&file.path)).collect();
        let checked = meguru_driver::check(&program);
        read(&Analysis { workspace: self, loaded: &input.loaded, checked, program, paths })
    }
}

impl Analysis<'_> {
    pub fn file(&self, path: &Path) -> Option<FileId> {
        self.paths.iter().position(|loaded| loaded == path).map(|index| FileId(index as u32))
    }

    pub fn cursor(&self, at: &TextDocumentPositionParams) -> Option<Cursor> {
        let file = self.file(&self.workspace.path_of(&at.text_document.uri))?;
        Some(Cursor { file, offset: offset(&self.loaded.sources[file], at.position) })
    }

    /// None in the library, which has no files for an editor to open.
    pub fn location(&self, span: Span) -> Option<Location> {
        let uri = self.workspace.uri(self.paths.get(span.file.0 as usize)?)?;
        Some(Location::new(uri, range(&self.loaded.sources[span.file], span)))
    }
}

//! The file system, seen through an overlay. The loader asks it everything through [`Files`], which records each
//! answer: one that went past it could change unseen, and the cache would then run a stale program.

use crate::probe::{Probe, digest};
use meguru_base::{Diagnostic, SourceFile, Sources, Span};
use std::collections::{BTreeSet, HashMap};
use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

/// Keeps every offset within 32 bits.
const MAX_FILE_BYTES: u64 = 1 << 30;

pub struct Files<'a> {
    overlay: HashMap<PathBuf, &'a str>,
    probes: Mutex<BTreeSet<Probe>>,
}

/// A file that cannot be used, with as much of its text as can be shown.
#[derive(Clone, Debug)]
pub struct Broken {
    pub source: Box<SourceFile>,
    pub range: Range<usize>,
    pub message: String,
    pub help: Option<String>,
}

impl Broken {
    pub fn new(source: SourceFile, range: Range<usize>, message: String) -> Broken {
        Broken { source: Box::new(source), range, message, help: None }
    }

    pub fn with_help(self, help: impl Into<String>) -> Broken {
        Broken { help: Some(help.into()), ..self }
    }

    /// Adds the file to `sources`, for the error to point into.
    pub fn into_error(self, sources: &mut Sources) -> Diagnostic {
        let span = Span::new(sources.add(*self.source), self.range);
        Diagnostic { help: self.help, ..Diagnostic::error(span, self.message) }
    }
}

impl<'a> Files<'a> {
    pub fn new(overlay: &'a HashMap<PathBuf, String>) -> Files<'a> {
        let overlay = overlay.iter().map(|(path, text)| (identity(path), text.as_str())).collect();
        Files { overlay, probes: Mutex::default() }
    }

    fn record(&self, probe: Probe) {
        self.probes.lock().expect("no thread panics with the lock").insert(probe);
    }

    pub fn take_probes(&self) -> BTreeSet<Probe> {
        std::mem::take(&mut self.probes.lock().expect("no thread panics with the lock"))
    }

    fn unsaved(&self, path: &Path) -> Option<&'a str> {
        if self.overlay.is_empty() {
            return None;
        }
        self.record(Probe::Unrepeatable);
        self.overlay.get(&identity(path)).copied()
    }

    pub fn exists(&self, path: &Path) -> bool {
        let is_file = path.is_file();
        self.record(Probe::IsFile(path.into(), is_file));
        is_file || self.unsaved(path).is_some()
    }

    pub fn is_directory(&self, path: &Path) -> bool {
        let is_directory = path.is_dir();
        self.record(Probe::IsDirectory(path.into(), is_directory));
        is_directory
    }

    pub fn is_link(&self, path: &Path) -> bool {
        let is_link = path.is_symlink();
        self.record(Probe::IsLink(path.into(), is_link));
        is_link
    }

    pub fn identity(&self, path: &Path) -> PathBuf {
        let identity = identity(path);
        self.record(Probe::Identity(path.into(), identity.clone()));
        identity
    }

    /// An identity, without the working directory if it is under that. Messages name files by such paths.
    pub fn shortened<'p>(&self, identity: &'p Path) -> &'p Path {
        identity.strip_prefix(self.identity(Path::new("."))).unwrap_or(identity)
    }

    pub fn read(&self, path: &Path) -> Result<SourceFile, Broken> {
        if let Some(text) = self.unsaved(path) {
            return Ok(SourceFile::new(path.into(), text.into()));
        }
        let text = read_text(path);
        self.record(match &text {
            Ok(text) if path.is_file() => Probe::Text(path.into(), digest(text)),
            _ => Probe::Unrepeatable,
        });
        Ok(SourceFile::new(path.into(), text?))
    }
}

/// The text as it is on disk.
pub fn read_text(path: &Path) -> Result<String, Broken> {
    let source = |text: String| SourceFile::new(path.into(), text);
    let bytes = read_bytes(path).map_err(|error| {
        Broken::new(source(String::new()), 0..0, format!("cannot read {}: {error}", path.display()))
    })?;
    if let Some(encoding) = wide_encoding(&bytes) {
        let message = format!("{} is saved as {encoding}; save it as UTF-8", path.display());
        return Err(Broken::new(source(String::new()), 0..0, message));
    }
    String::from_utf8(bytes).map_err(|error| {
        let (bytes, valid) = (error.as_bytes(), error.utf8_error().valid_up_to());
        let start = meguru_base::without_bom(&String::from_utf8_lossy(&bytes[..valid])).len();
        Broken::new(
            source(String::from_utf8_lossy(bytes).into_owned()),
            start..start + char::REPLACEMENT_CHARACTER.len_utf8(),
            format!("the file is not valid UTF-8: it has the byte 0x{:02X} here", bytes[valid]),
        )
    })
}

/// Known by the byte-order mark, or by the zero bytes of a first character that is ASCII.
fn wide_encoding(bytes: &[u8]) -> Option<&'static str> {
    match bytes {
        [0xFF, 0xFE, 0, 0, ..] | [0, 0, 0xFE, 0xFF, ..] => Some("UTF-32"),
        [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..] | [1..=0x7F, 0, 1..=0xFF, ..] | [0, 1..=0x7F, _, 1..=0xFF, ..] => {
            Some("UTF-16")
        }
        _ => None,
    }
}

fn read_bytes(path: &Path) -> io::Result<Vec<u8>> {
    if path.metadata()?.len() > MAX_FILE_BYTES {
        return Err(io::Error::other("it is larger than 1 GiB"));
    }
    std::fs::read(path)
}

/// The same for every spelling of one file's path, also when the file or its directory is not on disk yet.
pub fn identity(path: &Path) -> PathBuf {
    let path = std::path::absolute(path).unwrap_or_default();
    let real = |ancestor: &Path| Some(ancestor.canonicalize().ok()?.join(path.strip_prefix(ancestor).ok()?));
    tidy(&path.ancestors().find_map(real).unwrap_or_default())
}

pub fn has_source_extension(path: &Path) -> bool {
    [".hako", ".nyash"].iter().any(|ending| path.as_os_str().as_encoded_bytes().ends_with(ending.as_bytes()))
}

/// Drops `.` components and trailing separators.
pub fn tidy(path: &Path) -> PathBuf {
    path.components().filter(|component| *component != std::path::Component::CurDir).collect()
}

pub fn directory_of(file: &Path) -> &Path {
    file.parent().unwrap_or(Path::new(""))
}

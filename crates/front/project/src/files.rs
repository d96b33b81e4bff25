//! The file system, seen through an overlay.

use meguru_base::{Diagnostic, SourceFile, Sources, Span};
use std::collections::HashMap;
use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};

/// Keeps every offset within 32 bits.
const MAX_FILE_BYTES: u64 = 1 << 30;

pub struct Files<'a> {
    overlay: HashMap<PathBuf, &'a str>,
}

/// A file that cannot be used, with as much of its text as can be shown.
#[derive(Clone)]
pub struct Broken {
    pub source: SourceFile,
    pub range: Range<usize>,
    pub message: String,
}

impl Broken {
    /// Adds the file to `sources`, for the error to point into.
    pub fn into_error(self, sources: &mut Sources) -> Diagnostic {
        Diagnostic::error(Span::new(sources.add(self.source), self.range), self.message)
    }
}

impl<'a> Files<'a> {
    pub fn new(overlay: &'a HashMap<PathBuf, String>) -> Files<'a> {
        Files { overlay: overlay.iter().map(|(path, text)| (identity(path), text.as_str())).collect() }
    }

    fn unsaved(&self, path: &Path) -> Option<&'a str> {
        if self.overlay.is_empty() { None } else { self.overlay.get(&identity(path)).copied() }
    }

    pub fn exists(&self, path: &Path) -> bool {
        path.is_file() || self.unsaved(path).is_some()
    }

    pub fn read(&self, path: &Path) -> Result<SourceFile, Broken> {
        let text = self.unsaved(path).map_or_else(|| read_text(path), |text| Ok(text.into()))?;
        Ok(SourceFile::new(path.into(), text))
    }
}

/// The text as it is on disk.
pub fn read_text(path: &Path) -> Result<String, Broken> {
    let source = |text: String| SourceFile::new(path.into(), text);
    let bytes = read_bytes(path).map_err(|error| Broken {
        source: source(String::new()),
        range: 0..0,
        message: format!("cannot read {}: {error}", path.display()),
    })?;
    if let Some(encoding) = wide_encoding(&bytes) {
        let message = format!("{} is saved as {encoding}; save it as UTF-8", path.display());
        return Err(Broken { source: source(String::new()), range: 0..0, message });
    }
    String::from_utf8(bytes).map_err(|error| {
        let (bytes, valid) = (error.as_bytes(), error.utf8_error().valid_up_to());
        let start = meguru_base::without_bom(&String::from_utf8_lossy(&bytes[..valid])).len();
        Broken {
            source: source(String::from_utf8_lossy(bytes).into_owned()),
            range: start..start + char::REPLACEMENT_CHARACTER.len_utf8(),
            message: format!("the file is not valid UTF-8: it has the byte 0x{:02X} here", bytes[valid]),
        }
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

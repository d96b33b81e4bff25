//! The text of a program's files, and places in it.

use std::ops::{Index, Range};
use std::path::PathBuf;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FileId(pub u32);

/// A range of bytes in [`SourceFile::text`].
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Span {
    pub file: FileId,
    pub start: u32,
    pub end: u32,
}

impl Span {
    pub fn new(file: FileId, range: Range<usize>) -> Span {
        Span { file, start: range.start as u32, end: range.end as u32 }
    }

    /// The smallest span that covers both.
    pub fn to(self, other: Span) -> Span {
        Span { file: self.file, start: self.start.min(other.start), end: self.end.max(other.end) }
    }

    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

/// Both count from 1; columns count code points.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct LineColumn {
    pub line: u32,
    pub column: u32,
}

#[derive(Debug, Clone)]
pub struct SourceFile {
    pub path: PathBuf,
    /// Without a byte-order mark.
    pub text: String,
    line_starts: Vec<u32>,
}

impl SourceFile {
    pub fn new(path: PathBuf, mut text: String) -> SourceFile {
        text.drain(..text.len() - without_bom(&text).len());
        // A lone CR ends a line too, or the first comment would hide the rest of such a file.
        let returns: Vec<_> = text.match_indices('\r').map(|(offset, _)| offset).collect();
        for offset in returns {
            if !text[offset..].starts_with("\r\n") {
                text.replace_range(offset..=offset, "\n");
            }
        }
        let breaks = text.match_indices('\n').map(|(offset, _)| offset as u32 + 1);
        let line_starts = std::iter::once(0).chain(breaks).collect();
        SourceFile { path, text, line_starts }
    }

    /// The line, counted from 1, that holds a byte offset.
    pub fn line_of(&self, offset: u32) -> u32 {
        self.line_starts.partition_point(|&start| start <= offset) as u32
    }

    /// The part of its line that comes before a byte offset.
    pub fn line_before(&self, offset: u32) -> &str {
        &self.text[self.line_range(self.line_of(offset)).start..self.text.floor_char_boundary(offset as usize)]
    }

    pub fn line_column(&self, offset: u32) -> LineColumn {
        LineColumn { line: self.line_of(offset), column: self.line_before(offset).chars().count() as u32 + 1 }
    }

    pub fn line_count(&self) -> u32 {
        self.line_starts.len() as u32
    }

    /// The bytes of a line (counted from 1), with its line break. Empty past the last line.
    pub fn line_range(&self, line: u32) -> Range<usize> {
        let start = |index: u32| self.line_starts.get(index as usize).map_or(self.text.len(), |&start| start as usize);
        start(line.saturating_sub(1))..start(line)
    }

    /// A line (counted from 1) without its line break.
    pub fn line_text(&self, line: u32) -> &str {
        self.text[self.line_range(line)].trim_end_matches(['\n', '\r'])
    }
}

pub fn without_bom(text: &str) -> &str {
    text.strip_prefix('\u{feff}').unwrap_or(text)
}

#[derive(Debug, Clone, Default)]
pub struct Sources {
    files: Vec<SourceFile>,
}

impl Sources {
    pub fn add(&mut self, file: SourceFile) -> FileId {
        self.files.push(file);
        FileId(self.files.len() as u32 - 1)
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = (FileId, &SourceFile)> {
        self.files.iter().enumerate().map(|(index, file)| (FileId(index as u32), file))
    }

    pub fn text(&self, span: Span) -> &str {
        &self[span.file].text[span.range()]
    }
}

impl Index<FileId> for Sources {
    type Output = SourceFile;

    fn index(&self, id: FileId) -> &SourceFile {
        &self.files[id.0 as usize]
    }
}

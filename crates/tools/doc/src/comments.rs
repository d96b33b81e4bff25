//! Finds the `///` lines above a declaration, and the `//!` lines of a file.

use meguru_base::{FileId, SourceFile, Span};
use meguru_syntax::lexer::lex;
use std::collections::BTreeMap;

pub struct Comments<'a> {
    source: &'a SourceFile,
    /// The comments that have a line to themselves, by line.
    by_line: BTreeMap<u32, &'a str>,
}

impl<'a> Comments<'a> {
    pub fn new(source: &'a SourceFile) -> Comments<'a> {
        let comments = lex(FileId(0), &source.text).comments.into_iter();
        let alone = comments.filter(|range| source.line_before(range.start as u32).trim().is_empty());
        let by_line = alone.map(|range| (source.line_of(range.start as u32), source.text[range].trim_end())).collect();
        Comments { source, by_line }
    }

    pub fn of_file(&self) -> String {
        paragraphs(self.by_line.values().filter_map(|comment| comment.strip_prefix("//!")))
    }

    /// Nothing, unless the declaration starts its line: the comment above `enum E { A }` is not `A`'s.
    pub fn above(&self, declaration: Span) -> String {
        if !matches!(self.source.line_before(declaration.start).trim(), "" | "private") {
            return String::new();
        }
        let is_attribute = |line: &u32| self.source.line_text(*line).trim_start().starts_with('@');
        let text = |line| self.by_line.get(&line)?.strip_prefix("///").filter(|text| !text.starts_with('/'));
        let upwards = (1..self.source.line_of(declaration.start)).rev().skip_while(is_attribute);
        let lines: Vec<&str> = upwards.map_while(text).collect();
        paragraphs(lines.into_iter().rev())
    }
}

fn paragraphs<'a>(lines: impl Iterator<Item = &'a str>) -> String {
    lines.map(|line| line.strip_prefix(' ').unwrap_or(line)).collect::<Vec<_>>().join("\n")
}

//! Between the compiler's byte offsets and the protocol's lines and UTF-16 columns.

use ls_types::{Position, Range};
use meguru_base::{SourceFile, Span};

pub fn position(file: &SourceFile, offset: u32) -> Position {
    Position::new(file.line_of(offset) - 1, file.line_before(offset).encode_utf16().count() as u32)
}

pub fn range(file: &SourceFile, span: Span) -> Range {
    Range::new(position(file, span.start), position(file, span.end))
}

/// A column past the end of its line means that end.
pub fn offset(file: &SourceFile, position: Position) -> u32 {
    let line = position.line.saturating_add(1);
    let (start, text) = (file.line_range(line).start, file.line_text(line));
    let mut column = 0;
    for (at, character) in text.char_indices() {
        column += character.len_utf16();
        if column > position.character as usize {
            return (start + at) as u32;
        }
    }
    (start + text.len()) as u32
}

//! Splits text into tokens and comments, and pairs the brackets so that the parser can look past a group at once.

use crate::token::{Begins, Kind, Role, Token};
use logos::Logos;
use meguru_base::{Diagnostic, FileId, Span};
use std::ops::Range;

#[derive(Debug, Default)]
pub struct Lexed {
    /// The last is [`Kind::End`].
    pub tokens: Vec<Token>,
    pub comments: Vec<Range<usize>>,
    /// A string or comment that runs to the end of the text.
    pub unterminated: Option<Diagnostic>,
}

pub fn lex(file: FileId, text: &str) -> Lexed {
    let (open, holes, out) = Default::default();
    let mut lexer = Lexer { file, raw: Kind::lexer(text), open, holes, starts_line: true, out };
    lexer.out.tokens.reserve(text.len() / 5);
    lexer.raw.bump(text.len() - meguru_base::without_bom(text).len());
    while let Some(kind) = lexer.raw.next() {
        lexer.token(kind.unwrap_or(Kind::Unknown));
    }
    lexer.push(Kind::End, text.len()..text.len());
    lexer.out
}

struct Lexer<'a> {
    file: FileId,
    raw: logos::Lexer<'a, Kind>,
    /// Indexes of the brackets, `f"` and holes that are still open.
    open: Vec<usize>,
    /// One for each hole in `open`.
    holes: Vec<Hole>,
    starts_line: bool,
    out: Lexed,
}

/// What may claim a `:` that stands directly in a hole. Any other starts the format.
#[derive(Default)]
struct Hole {
    open_conditionals: usize,
    /// A `fn`, `reset` or `shift` has yet to reach its body, before which it may have a type or a tag.
    awaits_body: bool,
}

impl Lexer<'_> {
    fn token(&mut self, kind: Kind) {
        if self.innermost() == Some(Kind::HoleStart) && self.starts_spec(kind) && !self.is_in_spec() {
            self.push_opener(Kind::SpecStart, self.raw.span());
            return self.spec_text();
        }
        match kind {
            Kind::Newline => self.starts_line = true,
            Kind::LineComment => {
                let rest = self.raw.remainder();
                self.raw.bump(rest.find('\n').unwrap_or(rest.len()));
                self.out.comments.push(self.raw.span());
            }
            Kind::BlockComment => {
                self.finish(self.raw.remainder().find("*/").map(|end| end + 2), "comment");
                self.starts_line |= self.raw.slice().contains('\n');
                self.out.comments.push(self.raw.span());
            }
            Kind::String | Kind::Bytes => {
                let quote = self.raw.slice().as_bytes()[usize::from(kind == Kind::Bytes)];
                self.finish(text_length(self.raw.remainder(), quote, false).map(|end| end + 1), "string");
                self.push(kind, self.raw.span());
            }
            Kind::FormatStart => {
                self.push_opener(kind, self.raw.span());
                self.format_text();
            }
            Kind::LParen | Kind::LBracket | Kind::LBrace => self.push_opener(kind, self.raw.span()),
            Kind::RParen => self.close_list(Kind::LParen, kind),
            Kind::RBracket => self.close_list(Kind::LBracket, kind),
            Kind::RBrace => self.close_brace(),
            _ => self.push(kind, self.raw.span()),
        }
    }

    /// Extends the current token by `length`, or to the end of the text if its end was not found.
    fn finish(&mut self, length: Option<usize>, what: &str) {
        if length.is_none() {
            self.report_unterminated(self.raw.span(), what);
        }
        self.raw.bump(length.unwrap_or(self.raw.remainder().len()));
    }

    fn report_unterminated(&mut self, opening: Range<usize>, what: &str) {
        let message = format!("this {what} is never closed");
        self.out.unterminated = Some(Diagnostic::error(Span::new(self.file, opening), message));
    }

    /// Reads the innermost `f"` up to its next hole or its end.
    fn format_text(&mut self) {
        let opening = self.out.tokens[self.open[self.open.len() - 1]];
        let quote = self.raw.source().as_bytes()[opening.start as usize + 1];
        let (start, rest) = (self.raw.span().end, self.raw.remainder());
        let Some(length) = text_length(rest, quote, true) else {
            self.report_unterminated(opening.range(), "string");
            return self.raw.bump(rest.len());
        };
        let end = start + length;
        if length > 0 {
            self.push(Kind::FormatText, start..end);
        }
        self.raw.bump(length + 1);
        if rest.as_bytes()[length] == quote {
            self.push_closer(Kind::FormatEnd, end..end + 1);
        } else {
            self.open_hole(end);
        }
    }

    fn open_hole(&mut self, offset: usize) {
        self.holes.push(Hole::default());
        self.push_opener(Kind::HoleStart, offset..offset + 1);
    }

    /// Takes note of a token that stands directly in a hole.
    fn starts_spec(&mut self, kind: Kind) -> bool {
        let (Some(hole), Some(previous)) = (self.holes.last_mut(), self.out.tokens.last()) else { return false };
        let rest = self.raw.remainder();
        let is_remainder = kind == Kind::Percent && !rest.starts_with('{');
        if previous.kind == Kind::Question && kind.starts_expression() && !is_remainder {
            hole.open_conditionals += 1;
        }
        let names_a_tag = || rest.starts_with(|first: char| first.is_alphabetic() || first == '_' || first == ' ');
        match kind {
            Kind::Function => hole.awaits_body = true,
            Kind::Name => hole.awaits_body |= matches!(self.raw.slice(), "reset" | "resetn" | "shift"),
            Kind::LBrace => hole.awaits_body = false,
            Kind::Colon => {
                let next_brace = || rest.chars().find(|character| matches!(character, '{' | '}'));
                if hole.awaits_body && names_a_tag() && next_brace() == Some('{') {
                    return false;
                }
                if hole.open_conditionals == 0 {
                    return true;
                }
                hole.open_conditionals -= 1;
            }
            _ => {}
        }
        false
    }

    /// A hole in a format has no format of its own.
    fn is_in_spec(&self) -> bool {
        self.open.iter().nth_back(1).is_some_and(|&index| self.out.tokens[index].kind == Kind::SpecStart)
    }

    /// Reads the innermost format up to its next hole or its end.
    fn spec_text(&mut self) {
        let (start, rest) = (self.raw.span().end, self.raw.remainder());
        let length = rest.find(['{', '}', '"', '\'', '\n']).unwrap_or(rest.len());
        let end = start + length;
        if length > 0 {
            self.push(Kind::FormatText, start..end);
        }
        let brace = rest.as_bytes().get(length).copied().filter(|byte| matches!(byte, b'{' | b'}'));
        self.raw.bump(length + usize::from(brace.is_some()));
        if brace == Some(b'{') {
            return self.open_hole(end);
        }
        self.open.pop();
        if brace.is_some() {
            self.close_hole(end..end + 1);
        } else {
            // The parser reports the missing `}`. The string goes on, so that its quotes still pair up.
            self.open.pop();
            self.resume_after_hole();
        }
    }

    fn close_hole(&mut self, brace: Range<usize>) {
        self.push_closer(Kind::HoleEnd, brace);
        self.resume_after_hole();
    }

    fn resume_after_hole(&mut self) {
        self.holes.pop();
        if self.innermost() == Some(Kind::SpecStart) { self.spec_text() } else { self.format_text() }
    }

    fn close_list(&mut self, opener: Kind, closer: Kind) {
        if self.innermost() == Some(opener) {
            self.push_closer(closer, self.raw.span());
        } else {
            self.push(closer, self.raw.span());
        }
    }

    fn close_brace(&mut self) {
        // A missing `)` or `]` must not upset the pairing of braces.
        while matches!(self.innermost(), Some(Kind::LParen | Kind::LBracket)) {
            self.open.pop();
        }
        if self.innermost() == Some(Kind::HoleStart) {
            self.close_hole(self.raw.span());
        } else {
            self.push_closer(Kind::RBrace, self.raw.span());
        }
    }

    fn innermost(&self) -> Option<Kind> {
        self.open.last().map(|&index| self.out.tokens[index].kind)
    }

    fn push_opener(&mut self, kind: Kind, range: Range<usize>) {
        self.open.push(self.out.tokens.len());
        self.push(kind, range);
    }

    fn push_closer(&mut self, kind: Kind, range: Range<usize>) {
        if let Some(opener) = self.open.pop() {
            self.out.tokens[opener].closer = self.out.tokens.len() as u32;
        }
        self.push(kind, range);
    }

    fn push(&mut self, kind: Kind, range: Range<usize>) {
        self.out.tokens.push(Token {
            kind,
            start: range.start as u32,
            end: range.end as u32,
            starts_line: std::mem::take(&mut self.starts_line),
            closer: self.out.tokens.len() as u32,
            role: Role::Spaced,
            begins: Begins::Nothing,
        });
    }
}

/// The offset of the closing quote or, if the string has holes, of the `{` that opens the next one.
fn text_length(text: &str, quote: u8, has_holes: bool) -> Option<usize> {
    let bytes = text.as_bytes();
    let mut offset = 0;
    loop {
        offset += match (*bytes.get(offset)?, bytes.get(offset + 1)) {
            (b'\\', Some(b'\\' | b'"' | b'\'')) | (b'{', Some(b'{')) => 2,
            (b'{', _) if has_holes => return Some(offset),
            (byte, _) if byte == quote => return Some(offset),
            _ => 1,
        };
    }
}

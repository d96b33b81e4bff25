//! The formatter. It writes the tokens out again, laid out by the roles that the parser gave them.
//!
//! The style: two spaces for each level and for a continued line; one space around operators; `{`, `else`, `catch`
//! and `cleanup` on the line before them; at most one blank line in a row. Braces that span lines hold one statement
//! to a line without `;`, and braces on one line separate theirs with `;`. Other line breaks are the author's.

use crate::lexer::lex;
use crate::parser::{parse, parse_marking};
use crate::print_ast;
use crate::token::{Begins, Kind, Role, Token};
use meguru_base::{Diagnostic, FileId, Span, without_bom};
use std::ops::Range;

/// The spans of the errors are in file 0, and do not count a byte-order mark.
pub fn format(text: &str) -> Result<String, Vec<Diagnostic>> {
    let file = FileId::default();
    let text = without_bom(text);
    let mut lexed = lex(file, text);
    let before = parse_marking(file, text, &mut lexed);
    if !before.diagnostics.is_empty() {
        return Err(before.diagnostics);
    }
    let formatted = Writer::new(text, &lexed.tokens, &lexed.comments).write_all();

    // The result replaces the user's file, so it is not taken on trust.
    let after = parse(file, &formatted);
    if !after.diagnostics.is_empty() || print_ast(&after.file) != print_ast(&before.file) {
        return Err(vec![Diagnostic::error(Span::default(), "formatting this file would change its meaning")]);
    }
    Ok(formatted)
}

/// The file, or a bracket that is still open.
#[derive(Clone, Copy)]
struct Group {
    closer_indent: usize,
    content_indent: usize,
    /// The indent of the line on which the current statement or element began.
    item_indent: usize,
    /// Braces that span lines.
    is_tall: bool,
}

struct Writer<'a> {
    text: &'a str,
    tokens: &'a [Token],
    comments: &'a [Range<usize>],
    /// For each token, how many tokens up to it start a line.
    lines: Vec<u32>,
    out: String,
    group: Group,
    outer: Vec<Group>,
    line_indent: usize,
    /// Where the last token or comment that was written ends in `text`.
    written_to: usize,
    previous: Option<Token>,
}

impl<'a> Writer<'a> {
    fn new(text: &'a str, tokens: &'a [Token], comments: &'a [Range<usize>]) -> Writer<'a> {
        let count_lines = |line: &mut u32, token: &Token| {
            *line += u32::from(token.starts_line);
            Some(*line)
        };
        Writer {
            text,
            tokens,
            comments,
            lines: tokens.iter().scan(0, count_lines).collect(),
            out: String::with_capacity(text.len()),
            group: Group { closer_indent: 0, content_indent: 0, item_indent: 0, is_tall: true },
            outer: Vec::new(),
            line_indent: 0,
            written_to: 0,
            previous: None,
        }
    }

    fn write_all(mut self) -> String {
        let mut index = 0;
        let mut after_semicolon = false;
        while let Some(mut token) = self.tokens.get(index).copied() {
            if token.kind == Kind::FormatStart {
                index = token.closer as usize;
                token.end = self.tokens[index].end;
            }
            if token.kind != Kind::Semicolon {
                self.write_token(index, token, after_semicolon);
            }
            after_semicolon = token.kind == Kind::Semicolon;
            index += 1;
        }
        self.out
    }

    fn write_token(&mut self, index: usize, token: Token, after_semicolon: bool) {
        let needs_break = self.needs_break(token);
        if self.needs_semicolon(token, after_semicolon) {
            self.out.push(';');
        }
        let closes = token.kind.is_closer() || token.kind == Kind::End;
        let aligned = closes || token.begins != Begins::Nothing || token.role == Role::Clause;
        let indent = self.group.content_indent + usize::from(!aligned);

        let after_comment = self.write_comments_before(token, indent);
        let is_empty_group = closes && self.previous.is_some_and(|previous| previous.kind.is_opener());
        let joins = !after_comment && (token.role == Role::Clause || is_empty_group);
        let breaks = if joins { 0 } else { self.breaks_before(token.start as usize).max(needs_break.into()) };
        if closes && (breaks > 0 || token.kind == Kind::End) {
            self.new_line(1, self.group.closer_indent);
        } else if breaks > 0 {
            self.new_line(breaks, indent);
        } else if after_comment || self.previous.is_some_and(|previous| is_spaced(previous, token)) {
            self.out.push(' ');
        }
        self.out.push_str(&self.text[token.range()].replace("\r\n", "\n"));
        self.written_to = token.end as usize;
        self.previous = Some(token);
        self.track_groups(index, token);
    }

    fn needs_break(&self, token: Token) -> bool {
        let previous = self.previous.map_or(Kind::End, |previous| previous.kind);
        let starts_statement = token.begins == Begins::Statement && previous != Kind::Comma;
        self.group.is_tall && (starts_statement || previous == Kind::LBrace || token.kind == Kind::RBrace)
    }

    fn needs_semicolon(&self, token: Token, had_one: bool) -> bool {
        match self.previous.map(|previous| previous.kind) {
            _ if token.begins == Begins::Nothing => return false,
            None | Some(Kind::LBrace) => return false,
            // In `local a,; b` and `init { weak; b }`, it keeps the next name apart.
            Some(Kind::Comma | Kind::Weak) if had_one => return true,
            Some(Kind::Comma) => return false,
            _ => {}
        }
        if !self.group.is_tall {
            return had_one || token.begins == Begins::Statement;
        }
        // Without the `;`, these could continue what came before.
        let may_continue = !token.kind.is_word() || matches!(token.kind, Kind::Catch | Kind::And | Kind::Or);
        had_one && may_continue
    }

    /// Says whether there were any.
    fn write_comments_before(&mut self, token: Token, indent: usize) -> bool {
        let mut wrote = false;
        while let Some((comment, rest)) = self.comments.split_first()
            && comment.start < token.start as usize
        {
            self.comments = rest;
            // One inside an `f"..."` was copied with it.
            if comment.start < self.written_to {
                continue;
            }
            match self.breaks_before(comment.start) {
                0 if self.out.is_empty() => {}
                0 => self.out.push(' '),
                breaks => self.new_line(breaks, indent),
            }
            let lines: Vec<&str> = self.text[comment.clone()].lines().map(str::trim_end).collect();
            self.out.push_str(&lines.join("\n"));
            self.written_to = comment.end;
            wrote = true;
        }
        wrote
    }

    /// The line breaks to keep from the gap before `offset`: none, one, or two for a blank line.
    fn breaks_before(&self, offset: usize) -> usize {
        let opens_group =
            self.previous.is_some_and(|last| last.kind.is_opener() && last.end as usize == self.written_to);
        self.text[self.written_to..offset].matches('\n').count().min(if opens_group { 1 } else { 2 })
    }

    fn new_line(&mut self, breaks: usize, indent: usize) {
        if !self.out.is_empty() {
            self.out.extend(std::iter::repeat_n("\n", breaks).chain(std::iter::repeat_n("  ", indent)));
        }
        self.line_indent = indent;
    }

    fn track_groups(&mut self, index: usize, token: Token) {
        if token.begins != Begins::Nothing {
            self.group.item_indent = self.line_indent;
        }
        if token.kind.is_opener() {
            // A body lines up with its statement, however many lines the header took.
            let base = if token.role == Role::Clause { self.group.item_indent } else { self.line_indent };
            let is_tall = token.kind == Kind::LBrace && self.lines[index] != self.lines[token.closer as usize];
            let inner = Group { closer_indent: base, content_indent: base + 1, item_indent: base, is_tall };
            self.outer.push(std::mem::replace(&mut self.group, inner));
        } else if token.kind.is_closer()
            && let Some(outer) = self.outer.pop()
        {
            self.group = outer;
        }
    }
}

fn is_spaced(left: Token, right: Token) -> bool {
    match (left.kind, right.kind) {
        // These would fuse into another token.
        (Kind::Question, Kind::Dot | Kind::DotDot | Kind::Question | Kind::QuestionDot) => true,
        (Kind::LParen | Kind::LBracket, _) | (Kind::LBrace, Kind::RBrace) => false,
        _ => !matches!(left.role, Role::Prefix | Role::Tight) && !matches!(right.role, Role::Suffix | Role::Tight),
    }
}

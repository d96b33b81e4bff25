//! A recursive-descent parser that gives a tree and diagnostics for any text.
//!
//! It never backtracks. A rule that fails reports one error and unwinds to the nearest statement or member, which is
//! skipped. It also marks each token with its [`Role`], from which the formatter works.

mod bytes;
mod declaration;
mod expression;
pub mod foreign;
mod literal;
mod lookahead;
mod member;
mod pattern;
mod primary;
mod statement;

use crate::ast;
use crate::ast::Name;
use crate::lexer::{Lexed, lex};
use crate::token::{Begins, Kind, Role, Token};
use meguru_base::{Diagnostic, FileId, Span};
use std::cell::OnceCell;
use std::collections::HashSet;

/// How deep brackets, blocks and prefix operators may nest.
pub const MAX_NESTING: usize = 2_500;
/// How many terms one chain of operators, calls or selections may have.
pub const MAX_CHAIN: usize = 100_000;
/// Parsing stops after this many errors in one file.
const MAX_ERRORS: usize = 100;

#[derive(Debug)]
pub struct Parsed {
    pub file: ast::File,
    pub diagnostics: Vec<Diagnostic>,
}

/// Recurses as deep as the text nests, so it needs a thread with a large stack.
pub fn parse(file: FileId, text: &str) -> Parsed {
    parse_marking(file, text, &mut lex(file, text))
}

pub(crate) fn parse_marking(file: FileId, text: &str, lexed: &mut Lexed) -> Parsed {
    let mut parser = Parser {
        file_id: file,
        text,
        tokens: &mut lexed.tokens,
        position: 0,
        depth: 0,
        context: Context::BLOCK,
        file: ast::File::default(),
        diagnostics: Vec::new(),
        silent: false,
        suspect: None,
        own_names: OnceCell::new(),
    };
    if let Some(error) = lexed.unterminated.take() {
        // Quotes may be paired wrongly from much earlier on, so other errors would only mislead.
        parser.diagnostics.push(error);
        parser.silent = true;
    }
    parser.top_level();
    parser.diagnostics.sort();
    Parsed { file: parser.file, diagnostics: parser.diagnostics }
}

/// The error has been reported.
struct Failed;
type Parse<T> = Result<T, Failed>;

/// What ends an expression early, where it stands.
#[derive(Clone, Copy)]
struct Context {
    place: Place,
    /// Between `?` and `:`, where `a | b :` is no record update.
    awaits_colon: bool,
    /// Between `send` and `<-`.
    awaits_send_arrow: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Place {
    /// Directly in a block: a line that starts with `(`, `[` or `-` is a new statement.
    Block,
    /// Before the body of `if`, `loop`, `for` or `match`.
    Header,
    /// The result of a match arm, which the next pattern may follow without a comma.
    Arm,
    Enclosed,
}

impl Context {
    const BLOCK: Context = Context::of(Place::Block);
    const ENCLOSED: Context = Context::of(Place::Enclosed);

    const fn of(place: Place) -> Context {
        Context { place, awaits_colon: false, awaits_send_arrow: false }
    }
}

struct Parser<'a> {
    file_id: FileId,
    text: &'a str,
    tokens: &'a mut [Token],
    position: usize,
    depth: usize,
    context: Context,
    file: ast::File,
    diagnostics: Vec<Diagnostic>,
    /// Set once further errors could only be echoes.
    silent: bool,
    /// Is reported in place of the next error.
    suspect: Option<Diagnostic>,
    own_names: OnceCell<HashSet<&'a str>>,
}

impl<'a> Parser<'a> {
    /// The token `ahead` places on, or the end.
    fn token(&self, ahead: usize) -> Token {
        self.tokens[(self.position + ahead).min(self.tokens.len() - 1)]
    }

    fn kind(&self, ahead: usize) -> Kind {
        self.token(ahead).kind
    }

    fn spelling(&self, ahead: usize) -> &'a str {
        &self.text[self.token(ahead).range()]
    }

    fn at(&self, kind: Kind) -> bool {
        self.kind(0) == kind
    }

    fn at_word(&self, word: &str) -> bool {
        self.at(Kind::Name) && self.spelling(0) == word
    }

    fn span(&self) -> Span {
        Span::new(self.file_id, self.token(0).range())
    }

    /// From `start` to the end of the last token taken.
    fn since(&self, start: Span) -> Span {
        Span { end: self.tokens[self.position.saturating_sub(1)].end.max(start.start), ..start }
    }

    fn bump(&mut self) -> Span {
        let span = self.span();
        self.position = (self.position + 1).min(self.tokens.len() - 1);
        span
    }

    fn mark(&mut self, role: Role) {
        self.tokens[self.position].role = role;
    }

    fn mark_beginning(&mut self, begins: Begins) {
        self.tokens[self.position].begins = begins;
    }

    fn bump_as(&mut self, role: Role) -> Span {
        self.mark(role);
        self.bump()
    }

    fn eat(&mut self, kind: Kind) -> bool {
        self.eat_as(kind, Role::Spaced)
    }

    fn eat_as(&mut self, kind: Kind, role: Role) -> bool {
        let found = self.at(kind);
        if found {
            self.bump_as(role);
        }
        found
    }

    fn eat_word(&mut self, word: &str) -> bool {
        self.at_word(word) && self.eat(Kind::Name)
    }

    fn expect(&mut self, kind: Kind, wanted: &str) -> Parse<Span> {
        if self.at(kind) { Ok(self.bump()) } else { self.expected(wanted) }
    }

    fn expect_as(&mut self, kind: Kind, role: Role, wanted: &str) -> Parse<Span> {
        self.mark(role);
        self.expect(kind, wanted)
    }

    fn take_name(&mut self) -> Name {
        Name { text: self.spelling(0).into(), span: self.bump() }
    }

    fn name(&mut self, wanted: &str) -> Parse<Name> {
        if self.at(Kind::Name) {
            Ok(self.take_name())
        } else if self.kind(0).is_word() && !self.token(0).starts_line {
            let error = self.unexpected(wanted).with_help(format!("`{}` is a reserved word", self.spelling(0)));
            self.fail(error)
        } else {
            self.expected(wanted)
        }
    }

    /// A name where reserved words are allowed too.
    fn word(&mut self, wanted: &str) -> Parse<Name> {
        if self.kind(0).is_word() { Ok(self.take_name()) } else { self.expected(wanted) }
    }

    fn report(&mut self, error: Diagnostic) {
        let repeats = self.diagnostics.last().is_some_and(|last| last.span.start == error.span.start);
        if !self.silent && !repeats {
            self.diagnostics.push(self.suspect.take().unwrap_or(error));
            self.silent = self.at(Kind::End);
            if self.diagnostics.len() >= MAX_ERRORS {
                self.skip_to_end();
            }
        }
    }

    fn fail<T>(&mut self, error: Diagnostic) -> Parse<T> {
        self.report(error);
        Err(Failed)
    }

    /// Fails at the current token.
    fn reject<T>(&mut self, message: &str, help: &str) -> Parse<T> {
        self.fail(Diagnostic::error(self.span(), message).with_help(help))
    }

    #[cold]
    fn unexpected(&self, wanted: &str) -> Diagnostic {
        let found = match self.kind(0) {
            Kind::End => {
                let last = self.tokens[self.position.saturating_sub(1)];
                let message = format!("expected {wanted}, found the end of the file");
                return Diagnostic::error(Span::new(self.file_id, last.range()), message);
            }
            Kind::String | Kind::Bytes | Kind::FormatStart => "a string".to_string(),
            Kind::Unknown => format!("the character `{}`", self.spelling(0).escape_debug()),
            _ => format!("`{}`", self.spelling(0)),
        };
        self.explained(Diagnostic::error(self.span(), format!("expected {wanted}, found {found}")))
    }

    fn expected<T>(&mut self, wanted: &str) -> Parse<T> {
        self.fail(self.unexpected(wanted))
    }

    /// `help` gives way to advice about the very token that was found.
    fn expected_with<T>(&mut self, wanted: &str, help: &str) -> Parse<T> {
        let error = self.unexpected(wanted);
        self.fail(if error.help.is_some() { error } else { error.with_help(help) })
    }

    fn skip_to_end(&mut self) {
        self.silent = true;
        self.position = self.tokens.len() - 1;
    }

    #[cold]
    fn refuse<T>(&mut self, message: String) -> Parse<T> {
        let failure = self.reject(&message, "move some of it into variables or functions");
        self.skip_to_end();
        failure
    }

    fn count_term(&mut self, terms: &mut usize) -> Parse<()> {
        *terms += 1;
        if *terms > MAX_CHAIN {
            return self.refuse(format!("this expression has more than {MAX_CHAIN} terms"));
        }
        Ok(())
    }

    fn within<T>(&mut self, context: Context, rule: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.context, context);
        let result = rule(self);
        self.context = outer;
        result
    }

    /// Every cycle of rules passes through here, which bounds the recursion.
    fn nested<T>(&mut self, context: Context, rule: impl FnOnce(&mut Self) -> Parse<T>) -> Parse<T> {
        if self.depth >= MAX_NESTING {
            return self.refuse(format!("the code nests more than {MAX_NESTING} levels deep"));
        }
        self.depth += 1;
        let result = self.within(context, rule);
        self.depth -= 1;
        result
    }

    /// From the opening bracket, which is the current token, to `closer`.
    fn list<T>(&mut self, closer: Kind, element: impl FnMut(&mut Self) -> Parse<T>) -> Parse<Vec<T>> {
        self.elements(closer, true, element)
    }

    /// A list in braces whose commas are optional.
    fn loose_list<T>(&mut self, element: impl FnMut(&mut Self) -> Parse<T>) -> Parse<Vec<T>> {
        self.expect_body()?;
        self.elements(Kind::RBrace, false, element)
    }

    fn elements<T>(
        &mut self,
        closer: Kind,
        needs_commas: bool,
        mut element: impl FnMut(&mut Self) -> Parse<T>,
    ) -> Parse<Vec<T>> {
        self.nested(Context::ENCLOSED, |p| {
            let opener = p.bump();
            let mut elements = Vec::new();
            while !p.at(closer) {
                p.mark_beginning(Begins::Element);
                elements.push(element(p)?);
                let has_comma = p.eat_as(Kind::Comma, Role::Suffix);
                if !needs_commas {
                    while p.eat(Kind::Semicolon) {}
                } else if !has_comma && !p.at(closer) {
                    return p.unclosed_list(opener, closer);
                }
            }
            p.bump_as(if closer == Kind::RBrace { Role::Spaced } else { Role::Suffix });
            Ok(elements)
        })
    }

    #[cold]
    fn unclosed_list<T>(&mut self, opener: Span, closer: Kind) -> Parse<T> {
        let error = self.unexpected(match closer {
            Kind::RParen => "`,` or `)`",
            Kind::RBracket => "`,` or `]`",
            Kind::Gt => "`,` or `>`",
            _ => "`,` or `}`",
        });
        if closer == Kind::RParen && self.at(Kind::Assign) && error.help.is_none() {
            let help = "there are no default or named arguments; declare a function for each number of parameters";
            return self.fail(error.with_help(help));
        }
        if !self.token(0).starts_line {
            return self.fail(error);
        }
        // The mistake is most likely at the end of the line before.
        let last = Span::new(self.file_id, self.tokens[self.position - 1].range());
        self.fail(Diagnostic { span: last, ..error }.with_note(opener, "the list starts here"))
    }

    /// Checks that the current token is the `{` of a body.
    fn expect_body(&mut self) -> Parse<()> {
        self.mark(Role::Clause);
        match self.kind(0) {
            Kind::LBrace => Ok(()),
            Kind::Assign => self.expected_with("`{`", "compare with `==`"),
            Kind::Colon => self.expected_with("`{`", "a body goes in braces, with no `:`"),
            _ => self.expected("`{`"),
        }
    }

    /// Parses statements or members up to a `}` or the end, skipping those that fail.
    fn items(&mut self, mut item: impl FnMut(&mut Self) -> Parse<()>) {
        loop {
            while self.eat(Kind::Semicolon) {}
            if matches!(self.kind(0), Kind::RBrace | Kind::End) {
                return;
            }
            self.item(&mut item);
        }
    }

    fn item(&mut self, rule: impl FnOnce(&mut Self) -> Parse<()>) {
        let start = self.position;
        self.mark_beginning(Begins::Statement);
        if rule(self).is_err() {
            self.recover(start);
        }
    }

    fn close_brace(&mut self, opener: Span) -> Parse<Span> {
        if self.eat(Kind::RBrace) {
            Ok(self.since(opener))
        } else {
            self.fail(Diagnostic::error(opener, "this `{` is never closed"))
        }
    }

    /// Skips the rest of the item that began at `start`, with every group that it opened.
    fn recover(&mut self, start: usize) {
        if self.at(Kind::End) {
            return;
        }
        let failure = std::mem::replace(&mut self.position, start);
        while !self.at(Kind::End) {
            if self.at(Kind::LBrace) && self.past_group(0) == 1 {
                // Its `}` is missing, so the pairing of all that follows is unknown.
                return self.skip_to_end();
            }
            self.position += self.past_group(0);
            let Token { kind, starts_line, .. } = self.token(0);
            let continues = matches!(kind, Kind::Else | Kind::Catch | Kind::Cleanup | Kind::And | Kind::Or);
            let starts_item = starts_line && (kind.is_word() || kind == Kind::At) && !continues;
            if self.position >= failure && (starts_item || matches!(kind, Kind::Semicolon | Kind::RBrace)) {
                return;
            }
        }
    }
}

//! The words and operators of other languages, and what to write in their place.
//!
//! None is reserved, so they only explain text that has failed to parse or to resolve.

use super::{Parse, Parser};
use crate::token::Kind;
use meguru_base::{Diagnostic, Span};

/// Spellings, with the advice for any of them.
pub type Advice = [(&'static [&'static str], &'static str)];

pub(super) const LAMBDA: &str = "a function value is written `fn(x) { x + 1 }`";

const WORDS: &Advice = &[
    (&["let", "var", "val", "mut"], "write `local x = 1`"),
    (&["const"], "write `local x = 1`, or `global X = 1` for one that functions see"),
    (&["def", "func", "fun"], "write `function name(x) { }`; a method needs no word"),
    (&["class", "struct", "impl"], "write `box Name { field  birth(x) { }  method() { } }`"),
    (&["trait"], "write `interface box Name { method() }`"),
    (&["elif", "elsif", "elseif"], "write `else if`"),
    (&["switch", "peek"], "write `match value { pattern => result }`"),
    (&["import", "include", "require", "use"], "write `using \"path.hako\" as Name` on a line of its own"),
    (&["export", "pub"], "leave it out: a file that loads this one sees all its declarations"),
    (&["async"], "leave it out: any function may `await`, and `nowait f = e` starts a task"),
    (&["raise"], "write `throw value`"),
    (&["except"], "write `catch (e) { }`"),
    (&["finally"], "write `cleanup { }`"),
    (&["del", "delete"], "write `map.delete(key)` or `array.remove(index)`"),
    (&["typeof"], "write `x.type_name()`, or test with `isType(x, \"T\")`"),
    (&["lambda"], LAMBDA),
    (&["yield"], "`yield value` is a statement of its own, and gives nothing back"),
];

/// Each is several tokens here, or none.
const OPERATORS: &Advice = &[
    (&["&&=", "||=", "??="], "write it out: `x = x {operator} y`"),
    (&["**", "**="], "write `x.pow(y)`, which gives a float"),
    (&["..="], "a range leaves out its end: write `a..b + 1`"),
    (&["..."], "pass an array; `a.pushAll(b)` joins two, and `{ r | x: 1 }` copies a record"),
    (&["==="], "write `==`, which never converts"),
    (&["!==", "<>"], "write `!=`, which never converts"),
    (&[":="], "write `local x = 1`"),
    (&["->"], "a result type is written `f(): T { }`, and a function value `fn(x) { x + 1 }`"),
];

/// Tokens that are wrong only where they stand.
const AFTER_A_VALUE: &Advice = &[
    (&["=>"], LAMBDA),
    (&[".."], "`a..b` belongs in the header of a `for`; elsewhere use `range(a, b)`, `slice(a, b)` or a comparison"),
    (&["in"], "test with `array.contains(x)` or `map.has(key)`"),
    (&["is", "instanceof"], "compare with `==`, or test a type with `isType(x, \"T\")`"),
    (&["extends"], "write `box Child from Parent { }`"),
    (&["if"], "choose a value with `c ? a : b`"),
    (&["for"], "make an array with `xs.filter(test).map(transform)`"),
];
const BEFORE_A_VALUE: &Advice = &[(&["|", "||"], LAMBDA), (&["`"], "a string with values in it is `f\"{x} items\"`")];

pub fn advice(table: &Advice, spelling: &str) -> Option<&'static str> {
    table.iter().find(|(spellings, _)| spellings.contains(&spelling)).map(|&(_, advice)| advice)
}

/// Many of these words parse as names, so the resolver asks too.
pub fn advice_for_word(word: &str) -> Option<&'static str> {
    advice(WORDS, word)
}

impl Parser<'_> {
    /// The error for the token at `index`, which is one of [`WORDS`].
    fn word_error(&self, index: usize) -> Diagnostic {
        let range = self.tokens[index].range();
        let word = &self.text[range.clone()];
        let message = if word == "yield" { "`yield` gives no value".into() } else { format!("there is no `{word}`") };
        let help = advice_for_word(word).map(String::from);
        Diagnostic { help, ..Diagnostic::error(Span::new(self.file_id, range), message) }
    }

    pub(super) fn reject_foreign_word<T>(&mut self) -> Parse<T> {
        self.fail(self.word_error(self.position))
    }

    fn is_foreign_word(&self, index: usize) -> bool {
        let word = &self.text[self.tokens[index].range()];
        let is_member = index > 0 && matches!(self.tokens[index - 1].kind, Kind::Dot | Kind::QuestionDot);
        advice_for_word(word).is_some() && !is_member && !self.is_own_name(word)
    }

    /// `def f` and `elif (c) { }` are each valid as two statements, but are to blame if an error follows.
    pub(super) fn note_foreign_statement(&mut self) {
        let has_shape = match self.kind(1) {
            Kind::Name | Kind::Me | Kind::New | Kind::Not | Kind::Bang | Kind::Function | Kind::Box => true,
            Kind::LParen => [Kind::LBrace, Kind::Assign].iter().any(|&kind| self.on_line(self.past_group(1), kind)),
            Kind::LBrace => self.on_line(self.past_group(1), Kind::Assign),
            kind => kind.is_literal(),
        };
        if has_shape && !self.token(1).starts_line && self.is_foreign_word(self.position) {
            self.suspect = Some(self.word_error(self.position));
        }
    }

    /// Puts the likely cause in place of an error at the current token, or adds advice to it.
    pub(super) fn explained(&self, error: Diagnostic) -> Diagnostic {
        if let Some(operator) = self.foreign_operator() {
            return operator;
        }
        let before = if self.token(0).starts_line { None } else { self.position.checked_sub(1) };
        if let Some(word) = before.filter(|&index| self.kind(0).starts_expression() && self.is_foreign_word(index)) {
            return self.word_error(word);
        }
        let ends_value = |kind: Kind| kind == Kind::Name || kind.is_literal() || kind.is_closer();
        let follows_value = before.is_some_and(|index| ends_value(self.tokens[index].kind));
        let help = advice(if follows_value { AFTER_A_VALUE } else { BEFORE_A_VALUE }, self.spelling(0));
        Diagnostic { help: help.map(String::from).or(error.help), ..error }
    }

    /// The longest that covers the start of the current token.
    fn foreign_operator(&self) -> Option<Diagnostic> {
        let here = self.token(0).start as usize;
        let covering = |(spelling, help): (&'static str, &'static str)| {
            let mut starts = (here + 1).saturating_sub(spelling.len())..=here;
            Some((starts.find(|&at| self.text.as_bytes()[at..].starts_with(spelling.as_bytes()))?, spelling, help))
        };
        let all = OPERATORS.iter().flat_map(|&(spellings, help)| spellings.iter().map(move |&one| (one, help)));
        let (start, spelling, help) = all.filter_map(covering).max_by_key(|(_, spelling, _)| spelling.len())?;
        let span = Span::new(self.file_id, start..start + spelling.len());
        let help = help.replace("{operator}", spelling.trim_end_matches('='));
        Some(Diagnostic::error(span, format!("there is no `{spelling}` operator")).with_help(help))
    }
}

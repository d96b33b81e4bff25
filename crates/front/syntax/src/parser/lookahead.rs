//! The choices that one token cannot make. Each looks at a few tokens, and steps over brackets in constant time.

use super::{Parser, Place};
use crate::token::Kind;
use crate::token::Kind::*;
use std::collections::HashSet;

impl<'a> Parser<'a> {
    /// The place after the token `ahead`, or after the whole group if that token opens one.
    pub(super) fn past_group(&self, ahead: usize) -> usize {
        (self.token(ahead).closer as usize - self.position).max(ahead) + 1
    }

    pub(super) fn on_line(&self, ahead: usize, kind: Kind) -> bool {
        self.kind(ahead) == kind && !self.token(ahead).starts_line
    }

    pub(super) fn expression_on_line(&self, ahead: usize) -> bool {
        let is_remainder = self.kind(ahead) == Percent && self.kind(ahead + 1) != LBrace;
        self.kind(ahead).starts_expression() && !is_remainder && !self.token(ahead).starts_line
    }

    /// Whether no space comes before the token `ahead`.
    pub(super) fn is_attached(&self, ahead: usize) -> bool {
        self.tokens[(self.position + ahead - 1).min(self.tokens.len() - 1)].end == self.token(ahead).start
    }

    pub(super) fn at_pair(&self, ahead: usize, first: Kind, second: Kind) -> bool {
        self.kind(ahead) == first && self.kind(ahead + 1) == second && self.is_attached(ahead + 1)
    }

    /// Whether the file declares the current word itself. That settles `yield (x)` and the like in its favour.
    pub(super) fn at_own_name(&self) -> bool {
        self.is_own_name(self.spelling(0))
    }

    pub(super) fn is_own_name(&self, word: &str) -> bool {
        self.own_names.get_or_init(|| self.declared_names()).contains(word)
    }

    fn declared_names(&self) -> HashSet<&'a str> {
        let kind = |index: usize| self.tokens.get(index).map_or(End, |token| token.kind);
        let declares = |index: usize| match (kind(index.wrapping_sub(1)), kind(index + 1)) {
            (Dot | QuestionDot, _) => false,
            (Local | Global | Function | Box | Flow, _) | (_, Assign | In) => true,
            (LParen | Comma, RParen | Comma) => true,
            (_, LParen) => {
                let (name, list) = (self.tokens[index], self.tokens[index + 1]);
                name.end == list.start && matches!(kind(list.closer as usize + 1), LBrace | Colon)
            }
            _ => false,
        };
        (0..self.tokens.len())
            .filter(|&index| kind(index) == Name && declares(index))
            .map(|index| &self.text[self.tokens[index].range()])
            .collect()
    }

    /// `Module.Name`
    pub(super) fn at_qualified_name(&self) -> bool {
        self.at(Name) && self.kind(1) == Dot && self.kind(2) == Name
    }

    /// `name:`, as opposed to a word followed by a label or a tag.
    pub(super) fn at_record_field(&self, ahead: usize) -> bool {
        self.kind(ahead).is_word()
            && self.kind(ahead + 1) == Colon
            && !matches!(self.kind(ahead), Loop | For | Break | Continue)
            && self.delimited_body(ahead).is_none()
    }

    /// If `reset`, `resetn` or `shift` is at `ahead` with the right words after it, the place of its `{`.
    fn delimited_body(&self, ahead: usize) -> Option<usize> {
        let names = match self.spelling(ahead) {
            "reset" | "resetn" => 0,
            "shift" => 1,
            _ => return None,
        };
        let after_tag =
            if self.kind(ahead + 1) == Colon && self.kind(ahead + 2) == Name { ahead + 3 } else { ahead + 1 };
        let body = after_tag + names;
        ((names == 0 || self.on_line(after_tag, Name)) && self.kind(body) == LBrace).then_some(body)
    }

    pub(super) fn at_delimited(&self) -> bool {
        let Some(body) = self.delimited_body(0) else { return false };
        if self.context.place == Place::Header {
            // In `if reset { ... }` the braces are the body of the `if`, unless the header goes on after them.
            let after = self.past_group(body);
            let goes_on = matches!(self.kind(after), LBrace | Dot | DotDot) || self.infix(after).is_some();
            return goes_on && !self.token(after).starts_line && !self.at_own_name();
        }
        !self.token(body).starts_line || !self.at_own_name()
    }

    pub(super) fn at_task_scope(&self) -> bool {
        self.kind(1) == LBrace && (!self.token(1).starts_line || !self.at_own_name())
    }

    pub(super) fn at_yield(&self) -> bool {
        let could_continue_name = matches!(self.kind(1), LParen | LBracket | Minus | Percent);
        self.expression_on_line(1) && !(could_continue_name && self.at_own_name())
    }

    pub(super) fn at_send(&self) -> bool {
        if !matches!(self.kind(1), LParen | LBracket) {
            return self.expression_on_line(1) && !matches!(self.kind(1), Minus | Percent);
        }
        let mut ahead = 1;
        loop {
            ahead = match self.kind(ahead) {
                LParen | LBracket => self.past_group(ahead),
                Dot => ahead + 2,
                _ => return self.at_pair(ahead, Lt, Minus),
            };
        }
    }

    pub(super) fn at_if_let(&self) -> bool {
        self.at_word("let")
            && match self.kind(1) {
                LParen | LBracket | LBrace => matches!(self.kind(self.past_group(1)), Assign | Bar),
                Minus => self.kind(3) == Assign,
                kind => kind == Name || kind.is_literal(),
            }
    }

    /// Tells `for pattern in xs` from `for xs`.
    pub(super) fn at_for_pattern(&self) -> bool {
        let mut ahead = if self.at_qualified_name() { 3 } else { usize::from(self.kind(0).is_word()) };
        if self.kind(ahead) == ColonColon {
            ahead += 2;
        }
        if self.kind(ahead) == At {
            return true;
        }
        if self.kind(ahead).is_opener() {
            ahead = self.past_group(ahead);
        }
        self.kind(ahead) == In
    }

    /// Whether the current `(`, `[` or `-` begins the next statement or match arm.
    pub(super) fn begins_next_item(&self) -> bool {
        let starts_line = self.token(0).starts_line;
        match self.context.place {
            Place::Block => starts_line,
            Place::Arm => {
                let after = self.kind(if self.at(Minus) { 2 } else { self.past_group(0) });
                matches!(after, Arrow | If) || (starts_line && after == Bar)
            }
            Place::Header | Place::Enclosed => false,
        }
    }

    /// Whether the current `?` is the one of `c ? a : b`.
    pub(super) fn at_conditional(&self) -> bool {
        let opens_body = self.context.place == Place::Header && self.kind(1) == LBrace;
        self.at(Question) && self.expression_on_line(1) && (!opens_body || self.kind(self.past_group(1)) == Colon)
    }
}

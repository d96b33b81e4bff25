//! The patterns of a `match`, with their names resolved.

use super::{Literal, Var};
use crate::types::{Key, Test};
use meguru_base::{Span, Sym};

#[derive(Clone, Debug)]
pub struct Pattern {
    pub kind: PatternKind,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum PatternKind {
    Any,
    /// It has been reported.
    Invalid,
    Bind(Var, Box<Pattern>),
    Or(Vec<Pattern>),
    /// The value passes each check in turn, and then its parts match.
    Check(Vec<Check>, Vec<(Step, Pattern)>),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Check {
    Is(Test),
    Equals(Literal),
    /// Of a record.
    Has(Sym),
    /// Of an array: exactly, or at least.
    Length {
        count: u32,
        exact: bool,
    },
}

/// From a value to a part of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Step {
    Itself,
    Part(Key),
    Field(Sym),
    Element(u32),
    /// The elements from this one on.
    Rest(u32),
}

impl Pattern {
    pub fn any(&self, wanted: &impl Fn(&PatternKind) -> bool) -> bool {
        wanted(&self.kind)
            || match &self.kind {
                PatternKind::Any | PatternKind::Invalid => false,
                PatternKind::Bind(_, inner) => inner.any(wanted),
                PatternKind::Or(alternatives) => alternatives.iter().any(|pattern| pattern.any(wanted)),
                PatternKind::Check(_, parts) => parts.iter().any(|(_, pattern)| pattern.any(wanted)),
            }
    }

    /// It makes no check.
    pub fn is_catch_all(&self) -> bool {
        match &self.kind {
            PatternKind::Any | PatternKind::Invalid => true,
            PatternKind::Bind(_, inner) => inner.is_catch_all(),
            PatternKind::Or(alternatives) => alternatives.first().is_some_and(Pattern::is_catch_all),
            PatternKind::Check(..) => false,
        }
    }

    pub fn binds(&self) -> bool {
        self.any(&|kind| matches!(kind, PatternKind::Bind(..)))
    }
}

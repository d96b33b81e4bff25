//! What the certain types show to be wrong, and how it is worded.

use super::values::Values;
use crate::resolve::arguments;
use meguru_base::{Diagnostic, Span, Sym};
use meguru_cir::ir::{BinaryOp, UnaryOp};
use meguru_cir::types::{Annotation, Type};

pub enum Problem {
    // Errors.
    Mismatch {
        annotation: Annotation,
        found: Type,
    },
    NotWeak {
        field: Sym,
        declared: Span,
        found: Type,
    },
    AnswersDiffer {
        found: Type,
        other: Type,
        other_span: Span,
    },
    ResumedTwice {
        first: Span,
    },
    MultiShotCapture {
        what: &'static str,
        pending: Span,
    },
    Unsendable {
        what: &'static str,
        path: String,
        found: Type,
    },

    // Warnings: the code throws if it is reached.
    Unary(UnaryOp, Type),
    Binary(BinaryOp, Type, Type),
    ZeroDivisor,
    /// The rule that is broken, as in "a condition must be a boolean".
    WrongType(&'static str, Type),
    ArgumentCount {
        given: usize,
    },
    NoMethod {
        receiver: Type,
        name: Sym,
        likely: Option<&'static str>,
    },
    NoSuchArity {
        receiver: Type,
        name: Sym,
        given: usize,
    },
    NoField {
        receiver: Type,
        name: Sym,
        likely: Option<&'static str>,
    },
    ReadOnly {
        receiver: Type,
        name: Sym,
    },
    Private {
        field: Sym,
        declared: Span,
    },
    NoNext {
        found: Type,
        has_values: bool,
    },

    // Warnings: the code may run, but not as it was meant to.
    Uncalled(Sym),
    BooleanComparator,
}

impl Problem {
    pub fn word(self, span: Span, values: &Values) -> Diagnostic {
        let name_of = |ty| values.describe(ty);
        let error = |message: String| Diagnostic::error(span, message);
        let throws = |message: String| Diagnostic::warning(span, format!("this always throws: {message}"));
        match self {
            Problem::Mismatch { annotation: Annotation { name, place, span, .. }, found } => {
                error(format!("{place} must be {name}, but this is {}", name_of(found)))
                    .with_note(span, "the type is written here")
            }
            Problem::NotWeak { field, declared, found } => {
                error(format!("the field `{field}` takes a weak reference or null, but this is {}", name_of(found)))
                    .with_note(declared, "it is declared `weak` here")
                    .with_help("make a weak reference with `weak value`")
            }
            Problem::AnswersDiffer { found, other, other_span } => {
                let (found, other) = (name_of(found), name_of(other));
                error(format!("this `shift` answers {found}, but its delimiter's answer is {other}"))
                    .with_note(other_span, format!("this answers {other}"))
            }
            Problem::ResumedTwice { first } => error("this continuation has already been called".into())
                .with_note(first, "the first call")
                .with_help("use `resetn` in place of `reset` to call it more than once"),
            Problem::MultiShotCapture { what, pending } => {
                error(format!("a `shift` under `resetn` may not capture {what}"))
                    .with_note(pending, "this would end once for each call of the continuation")
                    .with_help("move it outside the `resetn`, or use `reset`")
            }
            Problem::Unsendable { what, path, found } => {
                let culprit = if path.is_empty() { "it".into() } else { format!("`{path}`") };
                error(format!("{what} cannot cross to another world: {culprit} is {}", name_of(found)))
                    .with_help("continuations, generators, futures, channels and weak references stay in their world")
            }
            Problem::Unary(op, operand) => throws(format!("`{}` does not take {}", op.symbol(), name_of(operand))),
            Problem::Binary(op, left, right) => {
                throws(format!("`{}` does not take {} and {}", op.symbol(), name_of(left), name_of(right)))
            }
            Problem::ZeroDivisor => throws("the divisor is zero".into()),
            Problem::WrongType(rule, found) => throws(format!("{rule}, not {}", name_of(found))),
            Problem::ArgumentCount { given } => throws(format!("the function does not take {}", arguments(given))),
            Problem::NoMethod { receiver, name, likely } => {
                throws(format!("{} has no method `{name}`", name_of(receiver))).suggesting(likely)
            }
            Problem::NoSuchArity { receiver, name, given } => {
                throws(format!("no method `{name}` of {} takes {}", name_of(receiver), arguments(given)))
            }
            Problem::NoField { receiver, name, likely } => {
                throws(format!("{} has no field `{name}`", name_of(receiver))).suggesting(likely)
            }
            Problem::ReadOnly { receiver, name } => {
                throws(format!("`{name}` of {} cannot be assigned", name_of(receiver)))
            }
            Problem::Private { field, declared } => {
                throws(format!("the field `{field}` is private to its box")).with_note(declared, "it is declared here")
            }
            Problem::NoNext { found, has_values } => {
                let help = if has_values {
                    "walk its `values()`"
                } else {
                    "give it a `next()` that returns `Some(value)` or `None`"
                };
                throws(format!("`for` cannot walk {}", name_of(found))).with_help(help)
            }
            Problem::Uncalled(name) => {
                Diagnostic::warning(span, format!("`{name}` is a method, and this does not call it"))
                    .with_help(format!("write `{name}()`"))
            }
            Problem::BooleanComparator => {
                Diagnostic::warning(span, "`sort` needs a number from this function, not a boolean").with_help(
                    "give a negative number if `a` comes first, as `fn(a, b) { a - b }` does, or use `sortBy(key)`",
                )
            }
        }
    }
}

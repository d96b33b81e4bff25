//! What the certain types show to be wrong, and how it is worded.

use super::values::Values;
use crate::resolve::arguments;
use meguru_abi::class;
use meguru_base::{Diagnostic, Span, Sym, did_you_mean};
use meguru_cir::ir::{BinaryOp, UnaryOp};
use meguru_cir::types::{Annotation, Shape, Type};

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
    Condition(Type),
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
    NeverSet {
        name: Sym,
        likely: Option<&'static str>,
    },
    NeverRead {
        name: Sym,
        likely: &'static str,
    },
    /// A comparison that always has this outcome.
    Decided {
        outcome: bool,
        why: String,
        help: &'static str,
    },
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
                let warning =
                    throws(format!("`{}` does not take {} and {}", op.symbol(), name_of(left), name_of(right)));
                Diagnostic { help: advice_for_operands(op, left, right, values).map(String::from), ..warning }
            }
            Problem::Condition(found) => {
                let help = match values.listed(found).map(|atoms| values.table.shape(atoms[0])) {
                    Some(Shape::Native(class::ARRAY | class::MAP)) if !found.may_be(Type::NULL) => {
                        "test `!x.isEmpty()`"
                    }
                    Some(Shape::Variant(_)) => "test it with a pattern, as in `if let Some(value) = x { }`",
                    _ => "test `x != null`",
                };
                throws(format!("a condition must be a boolean, a number or a string, not {}", name_of(found)))
                    .with_help(help)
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
            Problem::NeverSet { name, likely } => {
                let warning =
                    Diagnostic::warning(span, format!("nothing sets the field `{name}`, so this is always null"));
                warning.with_help(
                    likely.map_or_else(|| "assign it in `birth`, or give it an initial value".into(), did_you_mean),
                )
            }
            Problem::NeverRead { name, likely } => {
                Diagnostic::warning(span, format!("this makes a new field `{name}`, which nothing reads"))
                    .suggesting(Some(likely))
            }
            Problem::Decided { outcome, why, help } => {
                Diagnostic::warning(span, format!("this is always {outcome}: {why}")).with_help(help)
            }
            Problem::BooleanComparator => {
                Diagnostic::warning(span, "`sort` needs a number from this function, not a boolean").with_help(
                    "give a negative number if `a` comes first, as `fn(a, b) { a - b }` does, or use `sortBy(key)`",
                )
            }
        }
    }
}

/// What to write in place of an operator that other languages have for these operands.
fn advice_for_operands(op: BinaryOp, left: Type, right: Type, values: &Values) -> Option<&'static str> {
    let is_array =
        |ty| values.listed(ty).is_some_and(|atoms| *values.table.shape(atoms[0]) == Shape::Native(class::ARRAY));
    let has_string = left == Type::STRING || right == Type::STRING;
    Some(match op {
        BinaryOp::Add if is_array(left) && is_array(right) => {
            "`a.pushAll(b)` appends to an array, and `a.copy()` makes a new one"
        }
        BinaryOp::Mul if has_string => "write `text.repeat(count)`",
        BinaryOp::Mul if is_array(left) || is_array(right) => "write `new ArrayBox(count, value)`",
        BinaryOp::Rem if left == Type::STRING => "format with `f\"{x:.2f}\"`",
        BinaryOp::Lt | BinaryOp::Le | BinaryOp::Gt | BinaryOp::Ge if left.is(Type::BOOL) => {
            "comparisons do not chain: write `a < b && b < c`"
        }
        _ if has_string && left.with(right).may_be(Type::NUMBER) => {
            "turn the string into a number with `toInteger()` or `toFloat()`"
        }
        _ => return None,
    })
}

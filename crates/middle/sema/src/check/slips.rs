//! Valid code that is almost surely not what was meant. All of these are warnings.

use super::Known;
use super::flow::Walk;
use super::members::{MemberInfo, members};
use super::problem::Problem;
use crate::resolve::starts;
use meguru_base::{Diagnostic, Sym, suggest};
use meguru_cir::ir::{Member, Node, Op, Var};
use meguru_cir::program::{DefId, DefKind, Program};
use meguru_cir::types::{Shape, Type};

/// The names that other languages give to methods, with those that may stand for them here.
const OTHER_NAMES: &[(&[&str], &[&str])] = &[
    (&["append", "add", "push_back"], &["push", "pushBack"]),
    (&["push", "insert"], &["add", "pushBack", "set"]),
    (&["includes", "contains", "contains_key", "containsKey", "has"], &["contains", "has"]),
    (&["extend", "concat"], &["pushAll"]),
    (&["some"], &["any"]),
    (&["every"], &["all"]),
    (&["find"], &["first"]),
    (&["fold"], &["reduce"]),
    (&["index"], &["indexOf"]),
    (&["items"], &["entries"]),
    (&["clone"], &["copy"]),
    (&["strip"], &["trim"]),
    (&["upper", "to_uppercase"], &["toUpper"]),
    (&["lower", "to_lowercase"], &["toLower"]),
    (&["slice", "substr"], &["substring"]),
];

/// The member that a call of the missing method `name` was most likely meant for.
pub fn likeliest_method(name: &str, all: &[MemberInfo]) -> Option<&'static str> {
    let names = || all.iter().map(|member| member.name);
    let ours = OTHER_NAMES.iter().filter(|(theirs, _)| theirs.contains(&name)).flat_map(|(_, ours)| *ours);
    ours.copied().find(|&ours| names().any(|name| name == ours)).or_else(|| suggest(name, names()))
}

/// A file with both top-level statements and a `main` runs only one of them, unless that calls the other.
pub fn idle_start(program: &Program, known: &Known) -> Option<Diagnostic> {
    let top_level = program.top_level?;
    let DefKind::TopLevel(stmts) = program.defs[top_level].kind else { return None };
    let starts: Vec<DefId> = starts(program).into_iter().map(|(_, def)| def).collect();
    let main = &program.defs[*starts.iter().find(|&&def| def != top_level)?];
    if known.outlines.values().any(|outline| starts.iter().any(|def| outline.callees.contains(def))) {
        return None;
    }
    Some(if starts[0] == top_level {
        Diagnostic::warning(main.span, format!("`{}` never runs, because the file has top-level statements", main.name))
            .with_note(stmts[0].span, "the program starts here instead")
            .with_help("call it from them, or move them into it; a variable for all code is a `global`")
    } else {
        Diagnostic::warning(stmts[0].span, format!("top-level statements never run in a file with `{}`", main.name))
            .with_note(main.span, "the program starts here instead")
            .with_help("move them into it; a variable for all code is a `global`")
    })
}

impl Walk<'_, '_> {
    /// Warns of `a.length` in place of `a.length()`, for an operand that cannot usefully be a function.
    pub fn expect_called(&mut self, operand: Var) {
        let Some(read) = self.assignments.temporary(operand) else { return };
        let Op::Member(Member::Get { name, .. }) = read.op else { return };
        let receiver = self.types[read.subject()];
        let is_method = if receiver.may_be(Type::UNKNOWN) || self.may_have_undeclared(receiver, name) {
            !self.may_be_data(name) && self.is_method(name) && self.is_never_data(name)
        } else {
            let named = members(self.context.program, &self.context.values.table, receiver, Some(name));
            !named.is_empty() && named.iter().all(|member| member.arity.is_some())
        };
        if is_method {
            self.report(read.span, Problem::Uncalled(name));
        }
    }

    /// Warns of `xs.sort(fn(a, b) { a < b })`.
    pub fn expect_comparator(&mut self, call: &Node, name: Sym) {
        let ("sort", &[receiver, compare]) = (name.as_str(), &call.args[..]) else { return };
        if self.result_of_value(self.types[compare]).is_some_and(|ty| !ty.is_never() && ty.is(Type::BOOL)) {
            let program = self.context.program;
            let named = members(program, &self.context.values.table, self.types[receiver], Some(name));
            if !named.is_empty() && named.iter().all(|member| member.span.is_none_or(|span| program.in_library(span))) {
                self.report(self.span_of(compare, call), Problem::BooleanComparator);
            }
        }
    }

    /// Warns of a `for` over a box that has no `next()`.
    pub fn expect_next(&mut self, walk: &Node) {
        let (program, found) = (self.context.program, self.types[walk.subject()]);
        let problem = self.for_all(found, |values, atom| {
            let Shape::Instance(id) = *values.table.shape(atom) else { return None };
            let has = |name: &str| program.method(id, name.into(), 0).is_some();
            (!has("next") && program.walk_method(id).is_none())
                .then(|| Problem::NoNext { found, has_values: has("values") })
        });
        if let Some(problem) = problem {
            self.report(walk.span, problem);
        }
    }
}

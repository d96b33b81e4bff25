//! Replaces each `match` by its decision tree.
//!
//! The tree only chooses an arm. The arm then reads what it binds from the subject, from the outside in, and marks
//! each value that it has taken apart as spent, which is where its cell can be reused.
//!
//! In code, a shared tree is written out wherever it is used. If that would take far more than the patterns do, the
//! arms are split: all that the first half does not take goes on to one copy of the decisions of the second.

use super::tree;
use super::tree::{Path, Tree};
use meguru_abi::BuiltinId;
use meguru_cir::ir::pattern::{Check, Pattern, PatternKind, Step};
use meguru_cir::ir::{Arm, BinaryOp, Body, Builder, Emit, Error, ErrorKind, Label, Member, Op, Seq, Var};
use meguru_cir::types::Test;
use std::rc::Rc;

/// How many more checks than were written a whole `match` may take, so that it makes none twice.
const SPARE_CHECKS: usize = 64;

pub fn lower_matches(body: &mut Body) {
    body.rewrite(|builder, id| {
        let Op::Match(arms) = builder.body.nodes[id].op.clone() else { return builder.keep(id) };
        let mut regions = builder.take_regions(id).into_iter();
        let subject = builder.body.nodes[id].subject();
        let subject = builder.value(Op::Copy, &[subject]);
        builder.block(|builder, done| {
            // A guard that fails goes on with the arms after it, so each guard ends a tree.
            for arms in arms.split_inclusive(|arm| arm.guard.is_some()) {
                let rest =
                    arms.last().and_then(|arm| arm.guard.as_ref()).map_or_else(|| builder.label(), |guard| guard.1);
                let code = builder.region(|builder| choose(builder, subject, arms, &mut regions, rest, done));
                builder.push(Op::Block(rest), None, &[], vec![code]);
            }
            builder.fail(Error::new(ErrorKind::MatchError, "no pattern matches {value}"), &[subject]);
        });
    });
}

fn choose(
    builder: &mut Builder,
    subject: Var,
    arms: &[Arm],
    regions: &mut impl Iterator<Item = Seq>,
    rest: Label,
    done: Label,
) {
    let labels: Vec<Label> = arms.iter().map(|_| builder.label()).collect();
    let patterns: Vec<&Pattern> = arms.iter().map(|arm| &arm.pattern).collect();
    select(builder, subject, &patterns, &labels, rest, SPARE_CHECKS);
    for (arm, label) in arms.iter().zip(labels) {
        let earlier = std::mem::take(&mut builder.out);
        builder.push(Op::Block(label), None, &[], vec![earlier]);
        for (pattern, _) in arm.guard.iter() {
            bind(builder, pattern, subject, false);
        }
        builder.out.extend(regions.next().into_iter().flatten());
        bind(builder, &arm.pattern, subject, true);
        builder.out.extend(regions.next().into_iter().flatten());
        builder.act(Op::Exit(done), &[]);
    }
}

/// Leaves by the label of the first pattern that fits, or by `no_match`.
fn select(builder: &mut Builder, value: Var, patterns: &[&Pattern], labels: &[Label], no_match: Label, spare: usize) {
    let written: usize = patterns.iter().map(|pattern| tree::written_size(pattern)).sum();
    let largest = 2 * written + spare;
    let tree = tree::build(patterns.iter().copied().enumerate(), 8 * largest + patterns.len());
    match (tree.filter(|tree| tree.size() <= largest), patterns) {
        (Some(tree), _) => decide(builder, &tree, &mut vec![(Path::from([]), value)], labels, no_match),
        (None, [only]) => {
            test_in_turn(builder, only, value, no_match);
            builder.act(Op::Exit(labels[0]), &[]);
        }
        (None, _) => {
            let half = patterns.len() / 2;
            builder.block(|builder, later| select(builder, value, &patterns[..half], &labels[..half], later, 0));
            select(builder, value, &patterns[half..], &labels[half..], no_match, 0);
        }
    }
}

/// Makes the checks of one pattern as they are written. It goes on if the value fits.
fn test_in_turn(builder: &mut Builder, pattern: &Pattern, value: Var, no_match: Label) {
    match &pattern.kind {
        PatternKind::Any | PatternKind::Invalid => {}
        PatternKind::Bind(_, inner) => test_in_turn(builder, inner, value, no_match),
        PatternKind::Or(alternatives) => builder.block(|builder, fits| {
            for alternative in alternatives {
                builder.block(|builder, next| {
                    test_in_turn(builder, alternative, value, next);
                    builder.act(Op::Exit(fits), &[]);
                });
            }
            builder.act(Op::Exit(no_match), &[]);
        }),
        PatternKind::Check(checks, parts) => {
            for check in checks {
                let holds = holds(builder, check, value);
                builder.exit_if(holds, false, no_match);
            }
            for (step, inner) in parts.iter().filter(|(_, inner)| !inner.is_catch_all()) {
                let part = part(builder, value, *step);
                test_in_turn(builder, inner, part, no_match);
            }
        }
    }
}

/// `read` holds the parts that have been read on the way here.
fn decide(builder: &mut Builder, tree: &Tree, read: &mut Vec<(Path, Var)>, arms: &[Label], no_match: Label) {
    let (path, cases, otherwise) = match tree {
        Tree::Arm(arm) => return builder.act(Op::Exit(arms[*arm]), &[]),
        Tree::NoMatch => return builder.act(Op::Exit(no_match), &[]),
        Tree::Decide { path, cases, otherwise, .. } => (path, cases, otherwise),
    };
    let value = part_at(builder, path, read);
    let depth = read.len();
    let mut branch = |builder: &mut Builder, tree: &Tree| {
        let region = builder.region(|builder| decide(builder, tree, read, arms, no_match));
        read.truncate(depth);
        region
    };
    let test = |(check, _): &(Check, Rc<Tree>)| if let Check::Is(test) = check { Some(*test) } else { None };
    if let Some(tests) = cases.iter().map(test).collect() {
        let regions = cases.iter().map(|case| &case.1).chain([otherwise]).map(|tree| branch(builder, tree)).collect();
        builder.push(Op::Cases(tests), None, &[value], regions);
        return;
    }
    for (check, tree) in cases {
        let holds = holds(builder, check, value);
        let regions = vec![branch(builder, tree), Seq::new()];
        builder.push(Op::If, None, &[holds], regions);
    }
    let otherwise = branch(builder, otherwise);
    builder.out.extend(otherwise);
}

fn part_at(builder: &mut Builder, path: &[Step], read: &mut Vec<(Path, Var)>) -> Var {
    if let Some((_, var)) = read.iter().rev().find(|(known, _)| **known == *path) {
        return *var;
    }
    let (step, outer) = path.split_last().expect("the subject has been read");
    let whole = part_at(builder, outer, read);
    let var = part(builder, whole, *step);
    read.push((path.into(), var));
    var
}

fn part(builder: &mut Builder, whole: Var, step: Step) -> Var {
    match step {
        Step::Itself => whole,
        Step::Part(key) => builder.value(Op::Member(Member::Part(key)), &[whole]),
        Step::Field(name) => builder.value(Op::Member(Member::Get { name, inside: None }), &[whole]),
        Step::Element(index) => {
            let index = builder.int(index.into());
            builder.value(Op::Intrinsic(BuiltinId::ARRAY_GET), &[whole, index])
        }
        Step::Rest(start) => {
            let (start, end) = (builder.int(start.into()), builder.int(-1));
            builder.value(Op::Intrinsic(BuiltinId::ARRAY_SLICE), &[whole, start, end])
        }
    }
}

fn holds(builder: &mut Builder, check: &Check, value: Var) -> Var {
    match check {
        Check::Is(test) => builder.value(Op::Is(*test), &[value]),
        Check::Has(name) => builder.value(Op::Member(Member::Has(*name)), &[value]),
        Check::Equals(literal) => {
            let literal = builder.constant(literal.clone());
            builder.value(Op::Binary(BinaryOp::Eq), &[value, literal])
        }
        Check::Length { count, exact } => {
            let (length, count) =
                (builder.value(Op::Intrinsic(BuiltinId::ARRAY_LENGTH), &[value]), builder.int((*count).into()));
            builder.value(Op::Binary(if *exact { BinaryOp::Eq } else { BinaryOp::Ge }), &[length, count])
        }
    }
}

/// Assigns the variables of a pattern that is known to match.
fn bind(builder: &mut Builder, pattern: &Pattern, value: Var, spends: bool) {
    match &pattern.kind {
        _ if !pattern.binds() => {}
        PatternKind::Any | PatternKind::Invalid => {}
        PatternKind::Bind(var, inner) => {
            let value = assumed(builder, inner, value);
            builder.set(*var, Op::Copy, &[value]);
            bind(builder, inner, value, spends);
        }
        PatternKind::Or(only) if only.len() == 1 => bind(builder, &only[0], value, spends),
        PatternKind::Or(alternatives) => builder.block(|builder, done| {
            let (last, others) = alternatives.split_last().expect("a pattern has an alternative");
            for alternative in others {
                builder.block(|builder, next| {
                    builder.block(|builder, fits| select(builder, value, &[alternative], &[fits], next, 0));
                    bind(builder, alternative, value, false);
                    builder.act(Op::Exit(done), &[]);
                });
            }
            bind(builder, last, value, false);
        }),
        PatternKind::Check(checks, parts) => {
            let whole = assumed(builder, pattern, value);
            let parts: Vec<(Var, &Pattern)> = parts
                .iter()
                .filter(|(_, pattern)| pattern.binds())
                .map(|(step, pattern)| (part(builder, whole, *step), pattern))
                .collect();
            if spends && matches!(checks[0], Check::Is(Test::Variant(_) | Test::Tuple(_) | Test::Record)) {
                builder.act(Op::Spent, &[whole]);
            }
            for (value, pattern) in parts {
                bind(builder, pattern, value, spends);
            }
        }
    }
}

fn assumed(builder: &mut Builder, pattern: &Pattern, value: Var) -> Var {
    match &pattern.kind {
        PatternKind::Check(checks, _) if let Check::Is(test) = checks[0] => builder.value(Op::Assume(test), &[value]),
        PatternKind::Or(only) if only.len() == 1 => assumed(builder, &only[0], value),
        _ => value,
    }
}

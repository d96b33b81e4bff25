//! Builds decision trees, after Maranget, "Compiling pattern matching to good decision trees" (2008).
//!
//! Hako's checks may overlap (`1` and `IntegerBox(n)`, a box and its parent), so a decision only separates checks that
//! exclude each other, and a row whose check is undecided goes down every branch. For the arms `Node(Leaf, _)`,
//! `Leaf` and `_`, the tree is: is it a `Node` (then: is part 0 a `Leaf`? arm 0, else arm 2), or a `Leaf` (arm 1), else arm 2.

use meguru_cir::ir::Literal;
use meguru_cir::ir::pattern::{Check, Pattern, PatternKind, Step};
use meguru_cir::types::Test;
use rustc_hash::FxHashMap;
use std::collections::VecDeque;
use std::rc::Rc;

/// From the subject to the value that is checked.
pub type Path = Rc<[Step]>;

pub enum Tree {
    Arm(usize),
    NoMatch,
    /// At most one of the checks holds.
    Decide {
        path: Path,
        cases: Vec<(Check, Tree)>,
        otherwise: Box<Tree>,
    },
}

/// What an arm still asks: the pattern at the path, of which so many checks have passed.
type Goal<'p> = (Path, &'p Pattern, usize);

#[derive(Clone)]
struct Row<'p> {
    arm: usize,
    goals: VecDeque<Goal<'p>>,
}

pub fn build<'p>(arms: impl Iterator<Item = (usize, &'p Pattern)>) -> Tree {
    let mut rows = Vec::new();
    for (arm, pattern) in arms {
        normalize(Row { arm, goals: [(Path::from([]), pattern, 0)].into() }, &mut rows);
    }
    decide(rows)
}

/// Adds the row with a check to make at its front. Alternatives further in wait, so that they do not multiply.
fn normalize<'p>(mut row: Row<'p>, rows: &mut Vec<Row<'p>>) {
    while let Some((path, pattern, passed)) = row.goals.pop_front() {
        match &pattern.kind {
            PatternKind::Any | PatternKind::Invalid => {}
            PatternKind::Bind(_, inner) => row.goals.push_front((path, inner, 0)),
            PatternKind::Or(alternatives) => {
                for alternative in alternatives {
                    let mut row = row.clone();
                    row.goals.push_front((path.clone(), alternative, 0));
                    normalize(row, rows);
                }
                return;
            }
            PatternKind::Check(checks, _) if passed < checks.len() => {
                row.goals.push_front((path, pattern, passed));
                break;
            }
            PatternKind::Check(_, parts) => {
                for (step, part) in parts.iter().rev() {
                    let further = path.iter().chain((*step != Step::Itself).then_some(step));
                    row.goals.push_front((further.copied().collect(), part, 0));
                }
            }
        }
    }
    rows.push(row);
}

/// The next check of a row that has been focused on `path`.
fn pending<'p>(row: &Row<'p>, path: &Path) -> Option<&'p Check> {
    match row.goals.front()? {
        (at, Pattern { kind: PatternKind::Check(checks, _), .. }, passed) if at == path => checks.get(*passed),
        _ => None,
    }
}

/// Moves the row's goal at `path` to its front, so that alternatives there become rows.
fn focus<'p>(mut row: Row<'p>, path: &Path, rows: &mut Vec<Row<'p>>) {
    if let Some(goal) = row.goals.iter().position(|goal| goal.0 == *path).and_then(|at| row.goals.remove(at)) {
        row.goals.push_front(goal);
    }
    normalize(row, rows);
}

fn decide(unfocused: Vec<Row>) -> Tree {
    let Some(first) = unfocused.first() else { return Tree::NoMatch };
    let Some((path, ..)) = first.goals.front().cloned() else { return Tree::Arm(first.arm) };
    let mut rows = Vec::new();
    for row in unfocused {
        let settles = row.goals.is_empty();
        focus(row, &path, &mut rows);
        if settles {
            break;
        }
    }
    let mut checks: Vec<&Check> = Vec::new();
    let mut by_value: FxHashMap<Value, usize> = FxHashMap::default();
    for check in rows.iter().filter_map(|row| pending(row, &path)) {
        let is_new = match value_of(check) {
            _ if checks.first().is_some_and(|first| !same_kind(first, check)) => false,
            Some(value) if by_value.len() == checks.len() => !by_value.contains_key(&value),
            _ => checks.iter().all(|chosen| excludes(chosen, check)),
        };
        if is_new {
            by_value.extend(value_of(check).map(|value| (value, checks.len())));
            checks.push(check);
        }
    }
    let mut branches: Vec<Vec<Row>> = vec![Vec::new(); checks.len()];
    let mut others = Vec::new();
    for row in rows {
        let check = pending(&row, &path);
        let indexed = check.and_then(value_of).and_then(|value| by_value.get(&value).copied());
        if let Some(at) = indexed.or_else(|| checks.iter().position(|&chosen| Some(chosen) == check)) {
            let mut row = row;
            row.goals[0].2 += 1;
            normalize(row, &mut branches[at]);
            continue;
        }
        for (holds, branch) in checks.iter().zip(&mut branches) {
            branch.extend(check.is_none_or(|check| !excludes(holds, check)).then(|| row.clone()));
        }
        others.push(row);
    }
    let cases = checks.into_iter().cloned().zip(branches.into_iter().map(decide)).collect();
    Tree::Decide { path, cases, otherwise: Box::new(decide(others)) }
}

/// Tells apart checks that all exclude each other, so that thousands of arms need not be compared in pairs.
#[derive(PartialEq, Eq, Hash)]
enum Value<'p> {
    Exactly(Test),
    Int(i64),
    String(&'p str),
    Bool(bool),
    Null,
}

fn value_of(check: &Check) -> Option<Value<'_>> {
    match check {
        Check::Is(test) if is_exact(test) => Some(Value::Exactly(*test)),
        Check::Equals(Literal::Int(number)) => Some(Value::Int(*number)),
        Check::Equals(Literal::String(text)) => Some(Value::String(text)),
        Check::Equals(Literal::Bool(truth)) => Some(Value::Bool(*truth)),
        Check::Equals(Literal::Null) => Some(Value::Null),
        _ => None,
    }
}

fn is_exact(test: &Test) -> bool {
    matches!(test, Test::Variant(_) | Test::Tuple(_) | Test::Primitive(_) | Test::Native(_))
}

fn same_kind(a: &Check, b: &Check) -> bool {
    std::mem::discriminant(a) == std::mem::discriminant(b)
}

fn excludes(a: &Check, b: &Check) -> bool {
    match (a, b) {
        (Check::Is(a), Check::Is(b)) => a != b && is_exact(a) && is_exact(b),
        (Check::Equals(Literal::Int(_)), Check::Equals(Literal::Float(_))) => false,
        (Check::Equals(Literal::Float(_)), Check::Equals(Literal::Int(_))) => false,
        (Check::Equals(a), Check::Equals(b)) => a != b,
        (Check::Length { count: a, exact: true }, Check::Length { count: b, exact }) => a < b || *exact && a != b,
        _ => false,
    }
}

//! Builds decision trees, after Maranget, "Compiling pattern matching to good decision trees" (2008).
//!
//! Hako's checks may overlap (`1` and `IntegerBox(n)`, a box and its parent), so a decision only separates checks that
//! exclude each other, and a row whose check is undecided goes down every branch. For the arms `Node(Leaf, _)`,
//! `Leaf` and `_`, the tree is: is it a `Node` (then: is part 0 a `Leaf`? arm 0, else arm 2), or a `Leaf` (arm 1), else arm 2.
//!
//! Branches that are left with the same rows share one tree. Even so, some patterns need exponentially many
//! decisions, so building has a budget.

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
        cases: Vec<(Check, Rc<Tree>)>,
        otherwise: Rc<Tree>,
        /// How many checks it has, if each shared tree is counted wherever it is used.
        size: usize,
    },
}

impl Tree {
    pub fn size(&self) -> usize {
        if let Tree::Decide { size, .. } = self { *size } else { 0 }
    }
}

/// How many checks the pattern has as it is written.
pub fn written_size(pattern: &Pattern) -> usize {
    match &pattern.kind {
        PatternKind::Any | PatternKind::Invalid => 0,
        PatternKind::Bind(_, inner) => written_size(inner),
        PatternKind::Or(alternatives) => alternatives.iter().map(written_size).sum(),
        PatternKind::Check(checks, parts) => {
            checks.len() + parts.iter().map(|part| written_size(&part.1)).sum::<usize>()
        }
    }
}

/// What an arm still asks: the pattern at the path, of which so many checks have passed.
type Goal<'p> = (Path, &'p Pattern, usize);

#[derive(Clone)]
struct Row<'p> {
    arm: usize,
    goals: VecDeque<Goal<'p>>,
}

/// Tells rows apart: each with its arm, and its goals by their patterns, each of which has one path.
type Signature = Vec<(usize, Vec<(*const Pattern, usize)>)>;

struct Builder {
    built: FxHashMap<Signature, Rc<Tree>>,
    /// How many more rows may be handed to branches.
    budget: usize,
}

/// None if that would take more than `budget` steps, each of which hands one row to one branch.
pub fn build<'p>(arms: impl Iterator<Item = (usize, &'p Pattern)>, budget: usize) -> Option<Rc<Tree>> {
    let mut rows = Vec::new();
    for (arm, pattern) in arms {
        normalize(Row { arm, goals: [(Path::from([]), pattern, 0)].into() }, &mut rows);
    }
    Builder { built: FxHashMap::default(), budget }.shared(rows)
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
                for (step, part) in parts.iter().rev().filter(|(_, part)| !part.is_catch_all()) {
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

impl Builder {
    fn spend(&mut self, steps: usize) -> Option<()> {
        self.budget = self.budget.checked_sub(steps)?;
        Some(())
    }

    fn shared(&mut self, mut rows: Vec<Row>) -> Option<Rc<Tree>> {
        if let Some(settled) = rows.iter().position(|row| row.goals.is_empty()) {
            rows.truncate(settled + 1);
        }
        let Some(first) = rows.first() else { return Some(Rc::new(Tree::NoMatch)) };
        let Some((path, ..)) = first.goals.front().cloned() else { return Some(Rc::new(Tree::Arm(first.arm))) };
        let goals = |row: &Row| row.goals.iter().map(|&(_, pattern, passed)| (&raw const *pattern, passed)).collect();
        let signature: Signature = rows.iter().map(|row| (row.arm, goals(row))).collect();
        if let Some(tree) = self.built.get(&signature) {
            return Some(tree.clone());
        }
        let tree = Rc::new(self.decide(rows, path)?);
        self.built.insert(signature, tree.clone());
        Some(tree)
    }

    fn decide(&mut self, unfocused: Vec<Row>, path: Path) -> Option<Tree> {
        let mut rows = Vec::new();
        for row in unfocused {
            focus(row, &path, &mut rows);
        }
        self.spend(rows.len())?;
        let (checks, by_value) = exclusive_checks(&rows, &path);
        let mut branches: Vec<Vec<Row>> = vec![Vec::new(); checks.len()];
        let mut others = Vec::new();
        for mut row in rows {
            let check = pending(&row, &path);
            let indexed = check.and_then(value_of).and_then(|value| by_value.get(&value).copied());
            if let Some(at) = indexed.or_else(|| checks.iter().position(|&chosen| Some(chosen) == check)) {
                row.goals[0].2 += 1;
                normalize(row, &mut branches[at]);
                continue;
            }
            self.spend(checks.len())?;
            for (holds, branch) in checks.iter().zip(&mut branches) {
                branch.extend(check.is_none_or(|check| !excludes(holds, check)).then(|| row.clone()));
            }
            others.push(row);
        }
        let case = |(check, rows): (&Check, Vec<Row>)| Some((check.clone(), self.shared(rows)?));
        let cases: Vec<(Check, Rc<Tree>)> = checks.into_iter().zip(branches).map(case).collect::<Option<_>>()?;
        let otherwise = self.shared(others)?;
        let size =
            cases.iter().map(|case| case.1.size()).chain([otherwise.size()]).fold(cases.len(), usize::saturating_add);
        Some(Tree::Decide { path, cases, otherwise, size })
    }
}

/// The first row's check and those that can share its decision, with the places of those that test for a value.
fn exclusive_checks<'p>(rows: &[Row<'p>], path: &Path) -> (Vec<&'p Check>, FxHashMap<Value<'p>, usize>) {
    let mut checks: Vec<&Check> = Vec::new();
    let mut by_value: FxHashMap<Value, usize> = FxHashMap::default();
    for check in rows.iter().filter_map(|row| pending(row, path)) {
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
    (checks, by_value)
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

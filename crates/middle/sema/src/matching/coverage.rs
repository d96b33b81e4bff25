//! Finds the values that a `match` misses and the arms that it never takes.

use super::tree;
use super::tree::{Path, Tree};
use meguru_base::{Diagnostic, Span};
use meguru_cir::ir::pattern::{Check, Pattern, PatternKind, Step};
use meguru_cir::ir::{Arm, Literal};
use meguru_cir::program::{EnumId, Program, VariantId};
use meguru_cir::types::{Key, Test};
use rustc_hash::{FxHashMap, FxHashSet};

/// How many steps the tree may take beyond its share for each written check, if only unreached arms are looked for.
const BUDGET_FOR_WARNINGS: usize = 20_000;
const BUDGET_FOR_ERRORS: usize = 2_000_000;

pub fn check_coverage(program: &Program, arms: &[Arm], span: Span) -> Vec<Diagnostic> {
    if arms.iter().any(|arm| !arm.written || arm.pattern.any(&|kind| matches!(kind, PatternKind::Invalid))) {
        return Vec::new();
    }
    let unguarded = || arms.iter().enumerate().filter(|(_, arm)| arm.guard.is_none());
    let catch_all = unguarded().find(|(_, arm)| arm.pattern.is_catch_all());
    let must_cover = matched_enum(program, arms).filter(|_| catch_all.is_none());
    let written: usize = arms.iter().map(|arm| tree::written_size(&arm.pattern)).sum();
    let budget = 16 * written + if must_cover.is_some() { BUDGET_FOR_ERRORS } else { BUDGET_FOR_WARNINGS };
    let Some(tree) = tree::build(unguarded().map(|(index, arm)| (index, &arm.pattern)), budget) else {
        let refusal = Diagnostic::error(span, "this `match` has too many combinations to tell whether it misses one");
        return must_cover.map(|_| refusal.with_help("end it with `_ => ...`")).into_iter().collect();
    };
    let mut taken = vec![false; arms.len()];
    mark_taken(&tree, &mut taken, &mut FxHashSet::default());
    let is_reached =
        |index: usize| taken[index] || arms[index].guard.is_some() && catch_all.is_none_or(|(last, _)| index < last);
    let mut found: Vec<Diagnostic> = (0..arms.len())
        .filter(|&index| !is_reached(index))
        .map(|index| Diagnostic::warning(arms[index].pattern.span, "this arm is never taken: earlier arms cover it"))
        .collect();
    if let Some(subject) = must_cover {
        let mut search = Search { program, subject, known: Vec::new(), covered: FxHashMap::default() };
        if search.reaches_no_match(&tree) {
            let error = Diagnostic::error(span, format!("this `match` has no arm for `{}`", search.describe(&[])));
            found.push(error.with_help("add an arm for it, or end with `_ => ...`"));
        }
    }
    found
}

fn mark_taken(tree: &Tree, taken: &mut [bool], visited: &mut FxHashSet<*const Tree>) {
    match tree {
        _ if !visited.insert(tree) => {}
        Tree::Arm(arm) => taken[*arm] = true,
        Tree::NoMatch => {}
        Tree::Decide { cases, otherwise, .. } => {
            for tree in cases.iter().map(|case| &case.1).chain([otherwise]) {
                mark_taken(tree, taken, visited);
            }
        }
    }
}

/// The enum that every arm is about, if there is one.
fn matched_enum(program: &Program, arms: &[Arm]) -> Option<EnumId> {
    fn enums(program: &Program, pattern: &Pattern, found: &mut Vec<Option<EnumId>>) {
        match &pattern.kind {
            PatternKind::Bind(_, inner) => enums(program, inner, found),
            PatternKind::Or(alternatives) => {
                for pattern in alternatives.iter() {
                    enums(program, pattern, found);
                }
            }
            PatternKind::Check(checks, _) => found.push(variant(&checks[0]).map(|id| program.variants[id].owner)),
            _ => {}
        }
    }
    let named = |arm: &Arm| {
        let mut found = Vec::new();
        enums(program, &arm.pattern, &mut found);
        found
    };
    let by_arm: Vec<Vec<Option<EnumId>>> = arms.iter().map(named).filter(|found| !found.is_empty()).collect();
    let common =
        by_arm.first()?.iter().flatten().copied().filter(|&id| by_arm.iter().all(|found| found.contains(&Some(id))));
    common.min_by_key(|&id| program.enums[id].variants.len())
}

fn variant(check: &Check) -> Option<VariantId> {
    if let Check::Is(Test::Variant(id)) = check { Some(*id) } else { None }
}

struct Search<'p> {
    program: &'p Program<'p>,
    subject: EnumId,
    /// The checks on the way to the current decision, and whether each held.
    known: Vec<(Path, Check, bool)>,
    /// The decisions that miss nothing, each with the checks that had already failed at its path.
    covered: FxHashMap<*const Tree, Vec<Check>>,
}

impl Search<'_> {
    /// On success, `known` describes the value. A part is taken to have the form that the patterns give it.
    fn reaches_no_match(&mut self, tree: &Tree) -> bool {
        let Tree::Decide { path, cases, otherwise, .. } = tree else {
            return matches!(tree, Tree::NoMatch) && (!self.known.is_empty() || self.assume_first_variant());
        };
        let failed: Vec<Check> = self.failed_at(path).cloned().collect();
        if self.covered.get(&&raw const *tree) == Some(&failed) {
            return false;
        }
        let depth = self.known.len();
        for (check, tree) in cases {
            let foreign =
                path.is_empty() && variant(check).is_some_and(|id| self.program.variants[id].owner != self.subject);
            self.known.push((path.clone(), check.clone(), true));
            if !foreign && self.reaches_no_match(tree) {
                return true;
            }
            self.known.truncate(depth);
        }
        self.known.extend(cases.iter().map(|(check, _)| (path.clone(), check.clone(), false)));
        let found = self.another_value(path) && self.reaches_no_match(otherwise);
        if !found {
            self.known.truncate(depth);
            self.covered.insert(tree, failed);
        }
        found
    }

    fn failed_at(&self, path: &Path) -> impl Iterator<Item = &Check> {
        self.known.iter().filter(move |known| known.0 == *path && !known.2).map(|known| &known.1)
    }

    fn assume_first_variant(&mut self) -> bool {
        let first = self.program.enums[self.subject].variants[0];
        self.known.push((Path::from([]), Check::Is(Test::Variant(first)), true));
        true
    }

    /// Whether some value fails every check that has failed at `path`. If it is a variant, it becomes known.
    fn another_value(&mut self, path: &Path) -> bool {
        let program = self.program;
        let failed: Vec<&Check> = self.failed_at(path).collect();
        let enums = failed.iter().filter_map(|check| variant(check)).map(|id| program.variants[id].owner);
        let tried: FxHashSet<VariantId> = failed.iter().filter_map(|check| variant(check)).collect();
        let missing = |owner: EnumId| {
            program.enums[owner].variants.iter().find(|id| !tried.contains(id)).map(|&id| Check::Is(Test::Variant(id)))
        };
        let mut enums: Vec<EnumId> = enums.filter(|&owner| !path.is_empty() || owner == self.subject).collect();
        enums.dedup();
        let Some(missing) = enums.into_iter().map(missing).collect::<Option<Vec<Check>>>() else { return false };
        let has_length = |length| {
            failed.iter().any(|check| matches!(check, Check::Length { count, exact } if length == *count || !exact && length > *count))
        };
        let covered = failed
            .iter()
            .any(|check| matches!(check, Check::Has(_) | Check::Is(Test::Tuple(_) | Test::Record | Test::Native(_))))
            || [true, false].iter().all(|&value| failed.contains(&&Check::Equals(Literal::Bool(value))))
            || (0..=failed.len() as u32).all(has_length);
        self.known.extend(missing.into_iter().next().map(|check| (path.clone(), check, true)));
        !covered
    }

    fn describe(&self, path: &[Step]) -> String {
        let parts = |count: usize| {
            let part = |at| self.describe(&[path, &[Step::Part(Key::Index(at as u32))]].concat());
            (0..count).map(part).collect::<Vec<_>>().join(", ")
        };
        match self.known.iter().find(|known| *known.0 == *path && known.2).map(|known| &known.1) {
            Some(Check::Is(Test::Variant(id))) => match &self.program.variants[*id] {
                info if info.fields.is_empty() => info.name.to_string(),
                info => format!("{}({})", info.name, parts(info.fields.len())),
            },
            Some(Check::Is(Test::Tuple(length))) => format!("({})", parts(*length as usize)),
            Some(Check::Equals(literal)) => meguru_cir::print::literal(literal),
            _ => "_".into(),
        }
    }
}

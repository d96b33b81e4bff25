//! Finds where two values first differ, for `assert_eq`.

use super::structure::{Label, Parts, Structure};
use super::{REPORT_SIZE, inspect};
use crate::equality::equal;
use crate::record::is_instance;
use crate::text::EXCERPT_SIZE;
use crate::world::{Value, World};
use foldhash::{HashMap, HashSet};

/// How many steps of a path are shown, from its end.
const LONGEST_PATH: usize = 20;

/// What each side has at one place, if anything.
struct Pair {
    left: Option<Value>,
    right: Option<Value>,
}

/// The message of a failed `assert_eq`.
pub(crate) fn describe_difference(world: &World, left: &Value, right: &Value) -> String {
    let [left_text, right_text] = [left, right].map(|value| inspect(world, value, REPORT_SIZE));
    let mut message = format!("the values differ\n   left: {left_text}\n  right: {right_text}");
    let Some((path, Pair { left, right })) = first_difference(world, left, right) else { return message };
    if !path.is_empty() {
        let hidden = path.len().saturating_sub(LONGEST_PATH);
        let steps: String = path[hidden..].iter().map(Label::to_string).collect();
        let [left, right] = [&left, &right]
            .map(|side| side.as_ref().map_or_else(|| "nothing".into(), |value| inspect(world, value, EXCERPT_SIZE)));
        let start = if hidden > 0 { "..." } else { "" };
        message += &format!("\n  first at {start}{steps}: {left} on the left, {right} on the right");
    }
    let (Some(left), Some(right)) = (left, right) else { return message };
    if let (Some(left), Some(right)) = (left.as_str(), right.as_str()) {
        let common = left.chars().zip(right.chars()).take_while(|(left, right)| left == right).count();
        message += &format!("\n  the strings differ from position {common}");
    } else if is_instance(world, &left) && is_instance(world, &right) {
        message += "\n  a box is equal only to itself";
    }
    message
}

/// Searches in written order, and looks into no pair of objects twice.
fn first_difference(world: &World, left: &Value, right: &Value) -> Option<(Vec<Label>, Pair)> {
    let (mut path, mut visited) = (Vec::new(), HashSet::default());
    // Each pair waits with the length of its parent's path, and its own label.
    let mut pending = vec![(0, None, Pair { left: Some(left.clone()), right: Some(right.clone()) })];
    while let Some((depth, label, pair)) = pending.pop() {
        path.truncate(depth);
        path.extend(label);
        let (Some(left), Some(right)) = (&pair.left, &pair.right) else { return Some((path, pair)) };
        if let Some((a, b)) = left.as_object().zip(right.as_object())
            && !visited.insert((a.word(), b.word()))
        {
            continue;
        }
        let structure = |value| Structure::of(world, value).filter(|_| !is_instance(world, value));
        match (structure(left), structure(right)) {
            (Some(a), Some(b)) if a.opener == b.opener => {
                let parts = paired(a.parts, b.parts).into_iter().rev();
                pending.extend(parts.map(|(label, pair)| (path.len(), Some(label), pair)));
            }
            _ if equal(world, left, right) => {}
            _ => return Some((path, pair)),
        }
    }
    None
}

/// The parts of the left side, and then those that only the right has.
fn paired(left: Parts, right: Parts) -> Vec<(Label, Pair)> {
    let mut unpaired: HashMap<Label, Value> = right.iter().cloned().collect();
    let mut pairs = Vec::new();
    for (label, value) in left {
        let right = unpaired.remove(&label);
        pairs.push((label, Pair { left: Some(value), right }));
    }
    for (label, value) in right.into_iter().filter(|(label, _)| unpaired.contains_key(label)) {
        pairs.push((label, Pair { left: None, right: Some(value) }));
    }
    pairs
}

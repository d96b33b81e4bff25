//! `<`, and the order of sorting.

use crate::equality::compare_exactly;
use crate::record::fields_of;
use crate::world::{Outcome, Signal, Value, World};
use meguru_abi::image::ClassKind;
use std::cell::OnceCell;
use std::cmp::Ordering;

/// Only values of one kind have an order.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Number,
    String,
    Tuple,
    Unordered,
}

#[inline]
fn kind(world: &World, value: &Value) -> Kind {
    match world.program().class(value.class()) {
        Some(class) if matches!(class.kind, ClassKind::Tuple) => Kind::Tuple,
        _ if value.as_number().is_some() => Kind::Number,
        _ if value.as_str().is_some() => Kind::String,
        _ => Kind::Unordered,
    }
}

/// The order of two strings, or of two numbers that are not NaN.
#[inline]
fn plain_order(left: &Value, right: &Value) -> Option<Ordering> {
    match (left.as_str(), right.as_str()) {
        (Some(left), Some(right)) => Some(left.compare(right)),
        _ => compare_exactly(left, right),
    }
}

/// Compares tuples part by part, to any depth. The error is the first pair that has no order.
fn order(world: &World, left: &Value, right: &Value) -> Result<Ordering, (Value, Value)> {
    let are_tuples =
        |left: &Value, right: &Value| kind(world, left) == Kind::Tuple && kind(world, right) == Kind::Tuple;
    if !are_tuples(left, right) {
        return plain_order(left, right).ok_or_else(|| (left.clone(), right.clone()));
    }
    // The tuples that are being compared, each pair with the position to go on from.
    let mut open = smallvec::SmallVec::<[_; 2]>::new();
    open.push((left.clone(), right.clone(), 0));
    while let Some((left, right, start)) = open.pop() {
        let (mut lefts, mut rights) = (fields_of(world, &left).skip(start), fields_of(world, &right).skip(start));
        for position in start.. {
            let (a, b) = match (lefts.next(), rights.next()) {
                (Some((_, a)), Some((_, b))) => (a, b),
                (None, None) => break,
                (a, b) => return Ok(a.is_some().cmp(&b.is_some())),
            };
            match plain_order(&a, &b) {
                Some(Ordering::Equal) => {}
                Some(decided) => return Ok(decided),
                None if are_tuples(&a, &b) => {
                    open.extend([(left.clone(), right.clone(), position + 1), (a.owned(), b.owned(), 0)]);
                    break;
                }
                None => return Err((a.owned(), b.owned())),
            }
        }
    }
    Ok(Ordering::Equal)
}

fn are_numbers(left: &Value, right: &Value) -> bool {
    left.as_number().is_some() && right.as_number().is_some()
}

fn cannot_order(world: &World, left: &Value, right: &Value) -> Signal {
    world.type_error("cannot order {type} and {type}", [left, right])
}

/// How `<` sees two values. It gives no order for NaN.
pub fn ordering(world: &World, left: &Value, right: &Value) -> Outcome<Option<Ordering>> {
    match order(world, left, right) {
        Ok(ordering) => Ok(Some(ordering)),
        Err((left, right)) if are_numbers(&left, &right) => Ok(None),
        Err((left, right)) => Err(cannot_order(world, &left, &right)),
    }
}

/// `<` made total, as sorting needs: NaN comes last, and a pair that has no order is remembered.
pub struct SortOrder<'w> {
    world: &'w World,
    unordered: OnceCell<(Value, Value)>,
}

impl<'w> SortOrder<'w> {
    pub fn new(world: &'w World) -> Self {
        Self { world, unordered: OnceCell::new() }
    }

    #[inline]
    pub fn compare(&self, left: &Value, right: &Value) -> Ordering {
        plain_order(left, right).unwrap_or_else(|| self.compare_others(left, right))
    }

    fn compare_others(&self, left: &Value, right: &Value) -> Ordering {
        order(self.world, left, right).unwrap_or_else(|(left, right)| {
            let rank = |value: &Value| (kind(self.world, value), value.as_float().is_some_and(f64::is_nan));
            let ordering = rank(&left).cmp(&rank(&right));
            if !are_numbers(&left, &right) {
                self.unordered.get_or_init(|| (left, right));
            }
            ordering
        })
    }

    /// Throws if the sort met two values that have no order.
    pub fn finish(self) -> Outcome<()> {
        self.unordered.get().map_or(Ok(()), |(left, right)| Err(cannot_order(self.world, left, right)))
    }
}

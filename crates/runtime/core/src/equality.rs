//! `==`, on values of any depth.

use crate::array::Array;
use crate::map::Map;
use crate::record::{fields_of, record_fields};
use crate::world::{Counted, Value, World};
use foldhash::HashSet;
use meguru_abi::class;
use meguru_abi::image::ClassKind;
use std::cmp::Ordering;

/// After this many pairs of compound values, those already compared are remembered: sharing can make a small value
/// stand for an exponentially large one.
const STEPS_WITHOUT_MEMORY: usize = 1 << 16;

type Pending = Vec<(Value, Value)>;

/// Orders two numbers by their exact values.
#[inline]
pub fn compare_exactly(left: &Value, right: &Value) -> Option<Ordering> {
    let mixed =
        |int: i64, float: f64| Some((int as f64).partial_cmp(&float)?.then(i128::from(int).cmp(&(float as i128))));
    match (left.as_int(), right.as_int()) {
        (Some(left), Some(right)) => Some(left.cmp(&right)),
        (Some(left), None) => mixed(left, right.as_float()?),
        (None, Some(right)) => mixed(right, left.as_float()?).map(Ordering::reverse),
        (None, None) => left.as_float()?.partial_cmp(&right.as_float()?),
    }
}

/// What the class of `value` makes of `==`, if it has a say.
#[inline]
fn ask_class(world: &World, value: &Value, other: &Value) -> Option<bool> {
    let equals = world.program().native(value.class())?.equals?;
    // The class's code might release what the operands were borrowed from.
    let (value, other) = (value.clone(), other.clone());
    // SAFETY: this is the function for the object's class.
    Some(unsafe { equals(value.as_object()?, &other) })
}

/// Compares two values, unless that depends on their fields. It uses neither again once a class's code has run.
#[inline]
pub(crate) fn equal_outside(world: &World, left: &Value, right: &Value) -> Option<bool> {
    let program = world.program();
    Some(match (left.class(), right.class()) {
        (class::INT | class::FLOAT, class::INT | class::FLOAT) => compare_exactly(left, right) == Some(Ordering::Equal),
        (class::STRING, class::STRING) => left.as_str() == right.as_str(),
        (class::OPEN_RECORD, _) | (_, class::OPEN_RECORD) => return None,
        (left_class, right_class) => match (program.class(left_class), program.class(right_class)) {
            (Some(a), Some(b)) => match (&a.kind, &b.kind) {
                (ClassKind::Tuple, ClassKind::Tuple)
                | (ClassKind::Record, ClassKind::Record)
                | (ClassKind::Variant { .. }, ClassKind::Variant { .. }) => {
                    return (a.shape != b.shape).then_some(false);
                }
                _ => left == right,
            },
            _ => {
                ask_class(world, left, right).or_else(|| ask_class(world, right, left)).unwrap_or_else(|| left == right)
            }
        },
    })
}

/// Compares the fields of two compound values, leaving in `pending` the pairs that are compound themselves.
fn equal_inside(world: &World, left: &Value, right: &Value, pending: &mut Pending) -> bool {
    all_fields(world, left, right, |left, right| {
        equal_outside(world, left, right).unwrap_or_else(|| postpone(left, right, pending))
    })
}

fn postpone(left: &Value, right: &Value, pending: &mut Pending) -> bool {
    pending.push((left.clone(), right.clone()));
    true
}

/// Whether two compound values have the same fields, and each pair of those `may_be_equal`.
#[inline]
fn all_fields(
    world: &World,
    left: &Value,
    right: &Value,
    mut may_be_equal: impl FnMut(&Value, &Value) -> bool,
) -> bool {
    if left.class() == class::OPEN_RECORD || right.class() == class::OPEN_RECORD {
        let (Some(left), Some(right)) = (record_fields(world, left), record_fields(world, right)) else { return false };
        return left.len() == right.len()
            && left.iter().zip(&right).all(|((a_name, a), (b_name, b))| a_name == b_name && may_be_equal(a, b));
    }
    fields_of(world, left).zip(fields_of(world, right)).all(|((_, a), (_, b))| may_be_equal(&a, &b))
}

/// Applies `step` to the two values, and to each pair that it leaves pending.
fn equal_compounds(
    world: &World,
    left: &Value,
    right: &Value,
    step: impl Fn(&World, &Value, &Value, &mut Pending) -> bool,
) -> bool {
    let mut pending = Vec::new();
    let mut compared = None;
    let mut steps = 0;
    let mut is_equal = step(world, left, right, &mut pending);
    while is_equal && let Some((left, right)) = pending.pop() {
        steps += 1;
        // One reference is its holder's, and one the list's.
        let is_shared = |value: &Value| value.as_object().is_some_and(|object| object.count() > 2);
        let (a, b) = (left.raw(), right.raw());
        let is_repeat = steps > STEPS_WITHOUT_MEMORY
            && (is_shared(&left) || is_shared(&right))
            && !compared.get_or_insert_with(HashSet::default).insert([a.tag, a.bits, b.tag, b.bits]);
        is_equal = is_repeat || step(world, &left, &right, &mut pending);
    }
    is_equal
}

#[inline]
pub fn equal(world: &World, left: &Value, right: &Value) -> bool {
    equal_outside(world, left, right).unwrap_or_else(|| equal_compounds(world, left, right, equal_inside))
}

/// As [`equal`], except that arrays and maps are compared by what they hold.
pub fn equal_content(world: &World, left: &Value, right: &Value) -> bool {
    equal_compounds(world, left, right, |world, left, right, pending| {
        if let (Some(left), Some(right)) = (left.downcast::<Array>(), right.downcast::<Array>()) {
            pending.extend(left.iter().zip(right.iter()));
            left.len() == right.len()
        } else if let (Some(left), Some(right)) = (left.downcast::<Map>(), right.downcast::<Map>()) {
            left.paired_values(right).map(|pairs| pending.extend(pairs)).is_some()
        } else {
            equal_outside(world, left, right)
                .unwrap_or_else(|| all_fields(world, left, right, |a, b| postpone(a, b, pending)))
        }
    })
}

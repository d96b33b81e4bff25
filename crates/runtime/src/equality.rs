//! `==`, on values of any depth.

use crate::abi::{Value, class};
use crate::array::Array;
use crate::builtins;
use crate::image::ClassKind;
use crate::map::Map;
use crate::object::Native;
use crate::record::record_fields;
use crate::weak::Weak;
use crate::world::World;
use foldhash::HashSet;
use std::cmp::Ordering;

/// After this many pairs of compound values, those already compared are remembered: sharing can make a small value
/// stand for an exponentially large one.
const STEPS_WITHOUT_MEMORY: usize = 1 << 16;

type Pending = Vec<(Value, Value)>;

/// Orders two numbers by their exact values.
#[inline]
pub fn compare_exactly(left: Value, right: Value) -> Option<Ordering> {
    let mixed =
        |int: i64, float: f64| Some((int as f64).partial_cmp(&float)?.then(i128::from(int).cmp(&(float as i128))));
    match (left.as_int(), right.as_int()) {
        (Some(left), Some(right)) => Some(left.cmp(&right)),
        (Some(left), None) => mixed(left, right.as_float()?),
        (None, Some(right)) => mixed(right, left.as_float()?).map(Ordering::reverse),
        (None, None) => left.as_float()?.partial_cmp(&right.as_float()?),
    }
}

/// Compares two values, unless that depends on their fields.
#[inline]
fn equal_outside(world: &World, left: Value, right: Value) -> Option<bool> {
    let is_dropped = |value| Native::<Weak>::cast(value).is_some_and(|weak| weak.target().is_none());
    Some(match (left.class(), right.class()) {
        (class::INT | class::FLOAT, _) => compare_exactly(left, right) == Some(Ordering::Equal),
        (class::STRING, class::STRING) => left.as_str()?.equals(right.as_str()?),
        (class::WEAK, class::NULL) => is_dropped(left),
        (class::NULL, class::WEAK) => is_dropped(right),
        (class::OPEN_RECORD, _) | (_, class::OPEN_RECORD) => return None,
        (left_class, right_class) => match (world.program.class(left_class), world.program.class(right_class)) {
            (Some(a), Some(b)) => match (&a.kind, &b.kind) {
                (ClassKind::Tuple, ClassKind::Tuple)
                | (ClassKind::Record, ClassKind::Record)
                | (ClassKind::Variant { .. }, ClassKind::Variant { .. }) => {
                    return (a.shape != b.shape).then_some(false);
                }
                _ => left == right,
            },
            _ => left == right,
        },
    })
}

/// Compares the fields of two compound values, leaving in `pending` the pairs that are compound themselves.
fn equal_inside(world: &World, left: Value, right: Value, pending: &mut Pending) -> bool {
    all_fields(world, left, right, |left, right| {
        equal_outside(world, left, right).unwrap_or_else(|| {
            pending.push((left, right));
            true
        })
    })
}

/// Whether two compound values have the same fields, and each pair of those `may_be_equal`.
#[inline]
fn all_fields(world: &World, left: Value, right: Value, mut may_be_equal: impl FnMut(Value, Value) -> bool) -> bool {
    if left.class() == class::OPEN_RECORD || right.class() == class::OPEN_RECORD {
        let (Some(left), Some(right)) = (record_fields(world, left), record_fields(world, right)) else { return false };
        return left.len() == right.len() && left.iter().zip(&right).all(|(a, b)| a.0 == b.0 && may_be_equal(a.1, b.1));
    }
    let (Some(left), Some(right)) = (left.as_object(), right.as_object()) else { return true };
    let mut fields = world.class(left.class()).fields.iter().zip(&world.class(right.class()).fields);
    fields.all(|(a, b)| may_be_equal(left.field(a), right.field(b)))
}

/// Applies `step` to the two values, and to each pair that it leaves pending.
fn equal_compounds(
    world: &World,
    left: Value,
    right: Value,
    step: impl Fn(&World, Value, Value, &mut Pending) -> bool,
) -> bool {
    let mut pending = Vec::new();
    let mut compared = None;
    let mut steps = 0;
    let mut next = Some((left, right));
    while let Some((left, right)) = next {
        steps += 1;
        let is_shared = |value: Value| value.as_object().is_some_and(|object| object.count() > 1);
        let is_repeat = steps > STEPS_WITHOUT_MEMORY
            && (is_shared(left) || is_shared(right))
            && !compared.get_or_insert_with(HashSet::default).insert([left.tag, left.bits, right.tag, right.bits]);
        if !is_repeat && !step(world, left, right, &mut pending) {
            return false;
        }
        next = pending.pop();
    }
    true
}

builtins! {
    fn equal(world, left: Value, right: Value) -> bool {
        equal_outside(world, left, right).unwrap_or_else(|| equal_compounds(world, left, right, equal_inside))
    }

    /// As `equal`, except that arrays and maps are compared by what they hold.
    fn equal_content(world, left: Value, right: Value) -> bool {
        equal_compounds(world, left, right, |world, left, right, pending| {
            if let (Some(left), Some(right)) = (Native::<Array>::cast(left), Native::<Array>::cast(right)) {
                pending.extend(left.iter().zip(right.iter()));
                left.len() == right.len()
            } else if let (Some(left), Some(right)) = (Native::<Map>::cast(left), Native::<Map>::cast(right)) {
                left.len() == right.len()
                    && left.entries().all(|(key, a)| right.get(key).inspect(|&b| pending.push((a, b))).is_some())
            } else {
                equal_outside(world, left, right).unwrap_or_else(|| {
                    all_fields(world, left, right, |a, b| {
                        pending.push((a, b));
                        true
                    })
                })
            }
        })
    }
}

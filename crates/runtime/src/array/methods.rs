//! The methods of `ArrayBox`.

use super::{Array, ArrayOf, SMALLEST_CAPACITY};
use crate::abi::{TAG_FLOAT, TAG_INT, Value};
use crate::builtins::{Element, Own, Raw};
use crate::image::ErrorKind;
use crate::map::Map;
use crate::object::{Native, Object};
use crate::signature::Ty;
use crate::string::methods::clamp;
use crate::value::Outcome;
use crate::world::World;
use crate::{builtins, equality, operators};
use std::cmp::Ordering;

/// Checks that `index` is a place where `value` can go, or releases it.
#[inline]
fn place(world: &mut World, array: &Array, index: i64, value: Value) -> Outcome<usize> {
    if index as usize <= array.len() {
        return Ok(index as usize);
    }
    world.release(value);
    let message = format!("index {index} is out of range for an array of length {}", array.len());
    Err(world.throw(ErrorKind::IndexError, message))
}

/// Checks that `<` can order every two elements.
fn check_sortable(world: &mut World, array: &Array) -> Outcome<()> {
    let first = array.get(0).unwrap_or_default();
    array.iter().skip(1).try_for_each(|element| operators::ordering(world, first, element).map(drop))
}

/// `<` made total, as sorting needs: NaN comes last, and integers meet floats exactly.
#[inline]
fn total_order(left: Value, right: Value) -> Ordering {
    if let (Some(left), Some(right)) = (left.as_str(), right.as_str()) {
        return left.compare(right);
    }
    let is_nan = |value: Value| value.as_float().is_some_and(f64::is_nan);
    equality::compare_exactly(left, right).unwrap_or_else(|| is_nan(left).cmp(&is_nan(right)))
}

builtins! {
    /// Holds the long-lived values of a very large function.
    #[effects(EXTERNAL)]
    fn pool_new(world) -> Native<Array> {
        Array::create(world)
    }

    /// Gives the value back, borrowed from the pool.
    #[effects(EXTERNAL)]
    #[result(Ty::Element)]
    fn pool_add(world, pool: Object, value: Own<Value>) -> Value {
        Native::<Array>::of(pool).push(world, value.0);
        value.0
    }

    /// The array or map of a literal, or a copy if a continuation holds it too.
    #[result(Ty::Same)]
    fn unshared(world, collection: Own<Object>) -> Value {
        let Own(collection) = collection;
        if collection.count() == 1 {
            return collection.into();
        }
        collection.decrement();
        match Native::<Array>::cast(collection) {
            Some(array) => array.slice(world, 0..array.len()).into(),
            None => Native::<Map>::of(collection).copy(world).into(),
        }
    }

    /// An empty array, in which `count` elements are about to be stored.
    fn array_new(world, _count: i64) -> Native<Array> {
        Array::create(world)
    }

    /// The same where the compiler can tell the kind.
    fn array_of_kind(world, kind: Raw, count: i64) -> Native<Array> {
        Array::expecting(world, kind.0, if count == 0 { SMALLEST_CAPACITY } else { count as usize })
    }

    /// The first argument only gives the type of the result.
    #[result(Ty::Same)]
    fn array_filled(world, _like: Native<Array>, count: i64, value: Element) -> Outcome<Value> {
        // Each element is a reference, and a count has 32 bits.
        let possible = |&count: &usize| count < 1 << 31 && crate::memory::fallibly(|| Vec::<u64>::new().try_reserve_exact(count)).is_ok();
        match usize::try_from(count).ok().filter(possible) {
            Some(count) => Ok(Array::filled(world, count, value.0).into()),
            None => Err(world.throw(ErrorKind::ValueError, format!("cannot make an array of {count} elements"))),
        }
    }

    /// The number of elements.
    #[methods("length", "size", "len")]
    fn array_length(_world, array: Native<Array>) -> i64 {
        array.len() as i64
    }

    /// Whether there are no elements.
    #[methods("isEmpty", "is_empty")]
    fn array_is_empty(_world, array: Native<Array>) -> bool {
        array.is_empty()
    }

    /// The element at `index`, or null.
    #[methods("get")]
    fn array_get(_world, array: Native<Array>, index: i64) -> Option<Element> {
        array.get(index as usize).map(|element| Element(element.retain()))
    }

    /// Replaces the element at `index`, or appends if that is the length. Any other index throws `IndexError`.
    #[methods("set")]
    #[effects(MUTATES)]
    fn array_set(world, mut array: Native<Array>, index: i64, value: Own<Element>) -> Outcome<()> {
        let Own(Element(value)) = value;
        let index = place(world, &array, index, value)?;
        match array.replace(world, index, value) {
            Some(old) => world.release(old),
            None => array.push(world, value),
        }
        Ok(())
    }

    /// Appends `value`.
    #[methods("push")]
    #[effects(MUTATES)]
    fn array_push(world, mut array: Native<Array>, value: Own<Element>) {
        array.push(world, value.0.0);
    }

    /// Takes out the last element and gives it, or null.
    #[methods("pop")]
    #[effects(MUTATES)]
    fn array_pop(_world, mut array: Native<Array>) -> Option<Element> {
        array.pop().map(Element)
    }

    /// Takes out the element at `index` and gives it, or null. This takes constant time at either end.
    #[methods("remove")]
    #[effects(MUTATES)]
    fn array_remove(_world, mut array: Native<Array>, index: i64) -> Option<Element> {
        array.remove(index as usize).map(Element)
    }

    /// Puts `value` at `index`, from 0 to the length, or throws `IndexError`. This takes constant time at either end.
    #[methods("insert")]
    #[effects(MUTATES)]
    fn array_insert(world, mut array: Native<Array>, index: i64, value: Own<Element>) -> Outcome<()> {
        let index = place(world, &array, index, value.0.0)?;
        array.insert(world, index, value.0.0);
        Ok(())
    }

    /// Removes all elements.
    #[methods("clear")]
    #[effects(MUTATES)]
    fn array_clear(world, mut array: Native<Array>) {
        array.truncate(world, 0);
    }

    /// The position of the first element that is `==` to `value`, or -1.
    #[methods("indexOf")]
    fn array_index_of(world, array: Native<Array>, value: Value) -> i64 {
        let found = match (array.kind(), value.tag) {
            (TAG_INT, TAG_INT) => array.bits().iter().position(|&bits| bits == value.bits),
            _ => array.iter().position(|element| equality::equal(world, element, value)),
        };
        found.map_or(-1, |index| index as i64)
    }

    /// Whether an element is `==` to `value`.
    #[methods("contains")]
    fn array_contains(world, array: Native<Array>, value: Value) -> bool {
        array_index_of(world, array, value) >= 0
    }

    /// Sorts numbers or strings in place, ascending and stably.
    #[methods("sort")]
    #[effects(MUTATES)]
    fn array_sort(world, mut array: Native<Array>) -> Outcome<()> {
        match array.kind() {
            TAG_INT => array.parts_mut().0.sort_unstable_by_key(|&bits| bits as i64),
            TAG_FLOAT => array.parts_mut().0.sort_by(|&left, &right| {
                total_order(Value { tag: TAG_FLOAT, bits: left }, Value { tag: TAG_FLOAT, bits: right })
            }),
            _ => {
                check_sortable(world, &array)?;
                let mut sorted: Vec<Value> = array.iter().collect();
                sorted.sort_by(|&left, &right| total_order(left, right));
                sorted.into_iter().enumerate().for_each(|(index, element)| array.write(index, element));
            }
        }
        Ok(())
    }

    /// The positions of `keys` in the order that a stable sort would give them.
    fn array_sorted_positions(world, keys: Native<Array>) -> Outcome<ArrayOf<i64>> {
        check_sortable(world, &keys)?;
        let mut sorted: Vec<(Value, i64)> = keys.iter().zip(0..).collect();
        match keys.kind() {
            TAG_INT => sorted.sort_by_key(|(key, _)| key.bits as i64),
            _ => sorted.sort_by(|left, right| total_order(left.0, right.0)),
        }
        Ok(ArrayOf::collect(world, sorted, |_, (_, position)| position))
    }

    /// Reverses the elements in place.
    #[methods("reverse")]
    #[effects(MUTATES)]
    fn array_reverse(_world, mut array: Native<Array>) {
        let (bits, tags) = array.parts_mut();
        bits.reverse();
        tags.reverse();
    }

    /// A new array of the elements from `start` up to `end`, both clamped. A negative `end` means the length.
    #[methods("slice")]
    #[result(Ty::Same)]
    fn array_slice(world, array: Native<Array>, start: i64, end: i64) -> Value {
        let end = (end as usize).min(array.len());
        array.slice(world, clamp(start, end)..end).into()
    }
}

//! The methods of `ArrayBox`.

use super::strings::clamp;
use crate::array::{Array, ArrayOf};
use crate::declare::{Element, Raw};
use crate::host::memory;
use crate::ordering::{SortOrder, ordering};
use crate::world::{Borrowed, Counted, Handle, Outcome, Signal, Value, World};
use crate::{builtins, equality};
use meguru_abi::image::{ClassKind, ErrorKind};
use meguru_abi::signature::Ty;
use meguru_abi::{TAG_FLOAT, TAG_INT, class};

/// Checks that `index` is a place where an element can go.
#[inline]
fn place(world: &World, array: &Array, index: i64) -> Outcome<usize> {
    #[cold]
    fn refuse(world: &World, index: i64, length: usize) -> Signal {
        world.throw(ErrorKind::IndexError, format!("index {index} is out of range for an array of length {length}"))
    }
    if index as usize <= array.len() { Ok(index as usize) } else { Err(refuse(world, index, array.len())) }
}

/// # Safety
/// The array keeps each element for as long as that is used.
#[inline]
unsafe fn peek_all(array: &Array) -> impl Iterator<Item = Borrowed<'_, Value>> {
    // SAFETY: as the caller promises.
    (0..).map_while(|index| unsafe { array.peek(index) })
}

/// Whether only an element with the same bits can be `==` to the value, among those with its tag.
#[inline]
fn is_known_by_bits(world: &World, value: &Value) -> bool {
    let program = world.program();
    match value.class() {
        class::INT | class::FALSE | class::TRUE | class::ARRAY | class::MAP => true,
        class::FLOAT => value.as_float().is_some_and(|number| number != 0.0 && !number.is_nan()),
        class::STRING => value.as_object().is_none(),
        other => program.class(other).is_some_and(|class| match class.kind {
            ClassKind::Tuple | ClassKind::Record => false,
            ClassKind::Variant { .. } => class.fields.is_empty() && value.as_object().is_none(),
            _ => true,
        }),
    }
}

/// The position of the first element that is `==` to `value`.
#[inline]
fn position_of(world: &World, array: &Array, value: &Value) -> Option<usize> {
    if array.kind() == value.raw().tag && is_known_by_bits(world, value) {
        return array.position_of_bits(value.raw().bits);
    }
    // SAFETY: an element is counted before any code runs that could change the array.
    let mut elements = unsafe { peek_all(array) };
    match value.as_str() {
        Some(text) => elements.position(|element| element.as_str() == Some(text)),
        None => elements.position(|element| {
            equality::equal_outside(world, &element, value)
                .unwrap_or_else(|| equality::equal(world, &element.owned(), value))
        }),
    }
}

/// Checks that `<` can order each element with the first. Only tuples may then still fail among themselves.
fn check_sortable(world: &World, array: &Array) -> Outcome<()> {
    if matches!(array.kind(), TAG_INT | TAG_FLOAT) {
        return Ok(());
    }
    let first = array.get(0).unwrap_or_default();
    for element in array.iter().skip(1) {
        ordering(world, &first, &element)?;
    }
    Ok(())
}

impl Array {
    /// The elements as bytes, if each is an integer from 0 to 255.
    pub fn to_bytes(&self, world: &World) -> Outcome<Vec<u8>> {
        let byte = |value: Value| match value.as_int() {
            None => Err(world.type_error("a byte must be an integer, not {type}", [&value])),
            Some(number) => u8::try_from(number)
                .map_err(|_| world.throw(ErrorKind::ValueError, format!("a byte is from 0 to 255, not {number}"))),
        };
        self.iter().map(byte).collect()
    }
}

builtins! {
    /// An empty array, in which `count` elements are about to be stored.
    fn array_new(world, _count: i64) -> Handle<Array> {
        Array::create(world)
    }

    /// The same where the compiler can tell the kind.
    ///
    /// # Safety
    /// `kind` is a tag or `MIXED`, and `count` is not negative.
    unsafe fn array_of_kind(world, kind: Raw, count: i64) -> Handle<Array> {
        Array::expecting(world, kind.0, if count == 0 { meguru_abi::array::SMALLEST_CAPACITY } else { count as usize })
    }

    /// An array that holds `value`, `count` times.
fn array_filled(world, count: i64, value: &Element) -> Outcome<Handle<Array>> {
    const SURELY_POSSIBLE: usize = 1 << 16;
    let possible = |&count: &usize| count < SURELY_POSSIBLE || memory::fallibly(|| Vec::<u64>::new().try_reserve_exact(count)).is_ok();
        match usize::try_from(count).ok().filter(possible) {
            Some(count) => Ok(Array::filled(world, count, &value.0)),
            None => Err(world.throw(ErrorKind::ValueError, format!("cannot make an array of {count} elements"))),
        }
    }

    /// The number of elements.
    #[methods("length", "size", "len")]
    fn array_length(_world, array: &Array) -> i64 {
        array.len() as i64
    }

    /// Whether there are no elements.
    #[methods("isEmpty", "is_empty")]
    fn array_is_empty(_world, array: &Array) -> bool {
        array.is_empty()
    }

    /// The element at `index`, or null.
    #[methods("get")]
    fn array_get(_world, array: &Array, index: i64) -> Option<Element> {
        array.get(index as usize).map(Element)
    }

    /// Replaces the element at `index`, or appends if that is the length. Any other index throws `IndexError`.
    #[methods("set")]
    #[effects(MUTATES)]
    fn array_set(world, array: &Array, index: i64, value: Element) -> Outcome<()> {
        array.set(world, place(world, array, index)?, value.0);
        Ok(())
    }

    /// Appends `value`.
    #[methods("push")]
    #[effects(MUTATES)]
    fn array_push(world, array: &Array, value: Element) {
        array.push(world, value.0);
    }

    /// Takes out the last element and gives it, or null.
    #[methods("pop")]
    #[effects(MUTATES)]
    fn array_pop(_world, array: &Array) -> Option<Element> {
        array.pop().map(Element)
    }

    /// Takes out the element at `index` and gives it, or null. This takes constant time at either end.
    #[methods("remove")]
    #[effects(MUTATES)]
    fn array_remove(_world, array: &Array, index: i64) -> Option<Element> {
        array.remove(index as usize).map(Element)
    }

    /// Puts `value` at `index`, from 0 to the length, or throws `IndexError`. This takes constant time at either end.
    #[methods("insert")]
    #[effects(MUTATES)]
    fn array_insert(world, array: &Array, index: i64, value: Element) -> Outcome<()> {
        array.insert(world, place(world, array, index)?, value.0);
        Ok(())
    }

    /// Removes all elements.
    #[methods("clear")]
    #[effects(MUTATES)]
    fn array_clear(_world, array: &Array) {
        array.truncate(0);
    }

    /// The position of the first element that is `==` to `value`, or -1.
    #[methods("indexOf")]
    fn array_index_of(world, array: &Array, value: &Value) -> i64 {
        position_of(world, array, value).map_or(-1, |index| index as i64)
    }

    /// Whether an element is `==` to `value`.
    #[methods("contains")]
    fn array_contains(world, array: &Array, value: &Value) -> bool {
        array_index_of(world, array, value) >= 0
    }

    /// Sorts numbers, strings or tuples in place, ascending and stably.
    #[methods("sort")]
    #[effects(MUTATES)]
    fn array_sort(world, array: &Array) -> Outcome<()> {
        check_sortable(world, array)?;
        let order = SortOrder::new(world);
        // SAFETY: the order looks only at numbers, strings and tuples.
        unsafe { array.sort_by(|left, right| order.compare(left, right)) };
        order.finish()
    }

    /// The positions of `keys` in the order that a stable sort would give them.
    fn array_sorted_positions(world, keys: &Array) -> Outcome<ArrayOf<i64>> {
        check_sortable(world, keys)?;
        // SAFETY: nothing here changes the keys.
        let mut sorted: Vec<(_, i64)> = unsafe { peek_all(keys) }.zip(0..keys.len() as i64).collect();
        let order = SortOrder::new(world);
        match keys.kind() {
            TAG_INT => sorted.sort_by_key(|(key, _)| key.as_int().unwrap_or_default()),
            _ => sorted.sort_by(|(left, _), (right, _)| order.compare(left, right)),
        }
        order.finish()?;
        Ok(ArrayOf::collect(world, sorted.into_iter().map(|(_, position)| position)))
    }

    /// Reverses the elements in place.
    #[methods("reverse")]
    #[effects(MUTATES)]
    fn array_reverse(_world, array: &Array) {
        array.reverse();
    }

    /// A new array of the elements from `start` up to `end`, both clamped. A negative `end` means the length.
    #[methods("slice")]
    #[result(Ty::Same)]
    fn array_slice(world, array: &Array, start: i64, end: i64) -> Value {
        let end = (end as usize).min(array.len());
        array.slice(world, clamp(start, end)..end).into()
    }
}

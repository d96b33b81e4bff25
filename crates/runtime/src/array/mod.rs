//! Arrays, laid out as [`crate::abi::array`] says. Spare room at the front makes them queues as well as stacks.

pub mod methods;

use crate::abi::array::MIXED;
use crate::abi::{self, ClassId, TAG_FLOAT, TAG_INT, TAG_WORD, Value, class, header};
use crate::builtins::Returned;
use crate::heap::{Heap, out_of_memory};
use crate::image::ErrorKind;
use crate::object::{Native, Object, Payload};
use crate::signature::Ty;
use crate::value::Outcome;
use crate::world::World;
use std::marker::PhantomData;
use std::mem::offset_of;
use std::ops::Range;
use std::ptr::NonNull;

pub const SMALLEST_CAPACITY: usize = 4;

#[repr(C)]
pub struct Array {
    length: usize,
    number_length: usize,
    data: NonNull<u64>,
    /// Counted from `data`.
    capacity: usize,
    kind: u64,
    tags: NonNull<u8>,
    /// The spare elements before `data` and `tags`.
    front: usize,
}

const _: () = {
    let start = header::SIZE as usize;
    assert!(start + offset_of!(Array, length) == abi::array::LENGTH as usize);
    assert!(start + offset_of!(Array, number_length) == abi::array::NUMBER_LENGTH as usize);
    assert!(start + offset_of!(Array, data) == abi::array::DATA as usize);
    assert!(start + offset_of!(Array, capacity) == abi::array::CAPACITY as usize);
    assert!(start + offset_of!(Array, kind) == abi::array::KIND as usize);
    assert!(start + offset_of!(Array, tags) == abi::array::TAGS as usize);
};

impl Payload for Array {
    const CLASS: ClassId = class::ARRAY;
}

impl Array {
    const EMPTY: Self = Self {
        length: 0,
        number_length: 0,
        data: NonNull::dangling(),
        capacity: 0,
        kind: TAG_WORD,
        tags: NonNull::dangling(),
        front: 0,
    };

    #[inline]
    pub fn create(world: &mut World) -> Native<Self> {
        Native::new(world, Self::EMPTY)
    }

    /// An empty array with room for `capacity` elements, which is not 0. The first must have the tag `kind`, unless
    /// the code that stores it looks at the kind.
    #[inline(always)]
    pub fn expecting(world: &mut World, kind: u64, capacity: usize) -> Native<Self> {
        let array = Self::with_room(&mut world.heap, kind, 0, capacity);
        Native::new(world, array)
    }

    /// Storage for elements of a known kind.
    #[inline(always)]
    fn with_room(heap: &mut Heap, kind: u64, front: usize, capacity: usize) -> Self {
        let total = front + capacity;
        let mut array = Self { kind, capacity: total, ..Self::EMPTY };
        array.data = heap.take_block(data_size(total)).cast();
        if kind == MIXED {
            array.tags = heap.take_block(tags_size(total));
        }
        array.move_start(front as isize);
        array
    }

    /// `count` references to `value`.
    pub fn filled(world: &mut World, count: usize, value: Value) -> Native<Self> {
        if count == 0 {
            return Self::create(world);
        }
        let mut array = Self::with_room(&mut world.heap, value.tag, 0, count);
        // SAFETY: there is room for `count` elements.
        (0..count).for_each(|index| unsafe { array.data.add(index).write(value.bits) });
        array.set_length(count);
        value.as_object().inspect(|object| object.set_count(object.count() + count as u32));
        Native::new(world, array)
    }

    /// A new array with the elements in `range`, retained.
    pub fn slice(&self, world: &mut World, range: Range<usize>) -> Native<Self> {
        if range.is_empty() {
            return Self::create(world);
        }
        let copy = self.copy_storage(&mut world.heap, range.clone(), 0, range.len());
        copy.objects().for_each(|object| _ = object.retain());
        Native::new(world, copy)
    }

    #[inline(always)]
    fn copy_storage(&self, heap: &mut Heap, range: Range<usize>, front: usize, capacity: usize) -> Self {
        assert!(range.end <= self.length && range.len() <= capacity);
        let mut copy = Self::with_room(heap, self.kind, front, capacity);
        // SAFETY: both ranges were just checked, and the storage is new.
        unsafe {
            copy.data.copy_from_nonoverlapping(self.data.add(range.start), range.len());
            if self.kind == MIXED {
                copy.tags.copy_from_nonoverlapping(self.tags.add(range.start), range.len());
            }
        }
        copy.set_length(range.len());
        copy
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.length
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.length == 0
    }

    /// The tag that all elements share, or `MIXED`.
    pub fn kind(&self) -> u64 {
        self.kind
    }

    #[inline]
    fn set_length(&mut self, length: usize) {
        self.length = length;
        self.number_length = if matches!(self.kind, TAG_INT | TAG_FLOAT) { length } else { 0 };
    }

    #[inline]
    pub fn bits(&self) -> &[u64] {
        // SAFETY: that many elements are initialized.
        unsafe { std::slice::from_raw_parts(self.data.as_ptr(), self.length) }
    }

    /// The bits of the elements, and their tags if they are mixed.
    #[inline]
    fn parts_mut(&mut self) -> (&mut [u64], &mut [u8]) {
        let tag_count = if self.kind == MIXED { self.length } else { 0 };
        // SAFETY: that many elements are initialized, in separate blocks.
        unsafe {
            let bits = std::slice::from_raw_parts_mut(self.data.as_ptr(), self.length);
            (bits, std::slice::from_raw_parts_mut(self.tags.as_ptr(), tag_count))
        }
    }

    /// The element at `index`, borrowed.
    #[inline]
    pub fn get(&self, index: usize) -> Option<Value> {
        let bits = *self.bits().get(index)?;
        // SAFETY: a mixed array has a tag for each element.
        let tag = if self.kind == MIXED { unsafe { self.tags.add(index).read().into() } } else { self.kind };
        Some(Value { tag, bits })
    }

    #[inline]
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = Value> + ExactSizeIterator {
        (0..self.length).map(|index| self.get(index).unwrap_or_default())
    }

    /// How many elements must be looked at to find the objects.
    #[inline]
    pub(crate) fn traced_length(&self) -> usize {
        self.length - self.number_length
    }

    #[inline]
    pub fn objects(&self) -> impl DoubleEndedIterator<Item = Object> {
        (0..self.traced_length()).filter_map(|index| self.get(index)?.as_object())
    }

    /// Writes within the capacity a value whose tag the kind admits.
    #[inline]
    fn write(&mut self, index: usize, value: Value) {
        assert!(index < self.capacity);
        // SAFETY: the index is within the capacity, which the tags of a mixed array share.
        unsafe {
            self.data.add(index).write(value.bits);
            if self.kind == MIXED {
                self.tags.add(index).write(value.tag as u8);
            }
        }
    }

    #[inline]
    fn admit(&mut self, heap: &mut Heap, tag: u64) {
        if self.kind != tag && self.kind != MIXED {
            self.widen(heap, tag);
        }
    }

    fn widen(&mut self, heap: &mut Heap, tag: u64) {
        // An array that has held numbers stays mixed, or a stack would change its kind each time it was emptied.
        if self.length == 0 && (self.kind == TAG_WORD || self.capacity == 0) {
            self.kind = tag;
            return;
        }
        // SAFETY: the block has a byte for each element that the array has room for.
        unsafe {
            self.tags = heap.take_block(tags_size(self.front + self.capacity)).add(self.front);
            self.tags.write_bytes(self.kind as u8, self.length);
        }
        self.kind = MIXED;
        self.number_length = 0;
    }

    /// Appends an owned value.
    #[inline(always)]
    pub fn push(&mut self, world: &mut World, value: Value) {
        self.admit(&mut world.heap, value.tag);
        if self.length == self.capacity {
            self.grow(&mut world.heap);
        }
        self.write(self.length, value);
        self.set_length(self.length + 1);
    }

    fn grow(&mut self, heap: &mut Heap) {
        // While it is small, moving an array costs more than the room that it leaves unused.
        let capacity = (if self.length < 64 { 4 } else { 2 } * self.length).max(SMALLEST_CAPACITY);
        if self.front > 0 || self.capacity == 0 {
            return self.relocate(heap, self.front.min(self.length / 2), capacity);
        }
        self.data = heap.grow_block(self.data.cast(), data_size(self.capacity), data_size(capacity)).cast();
        if self.kind == MIXED {
            self.tags = heap.grow_block(self.tags, tags_size(self.capacity), tags_size(capacity));
        }
        self.capacity = capacity;
    }

    fn relocate(&mut self, heap: &mut Heap, front: usize, capacity: usize) {
        let moved = self.copy_storage(heap, 0..self.length, front, capacity);
        std::mem::replace(self, moved).free_storage(heap);
    }

    #[inline(always)]
    pub(crate) fn free_storage(mut self, heap: &mut Heap) {
        self.move_start(-(self.front as isize));
        if self.capacity > 0 {
            heap.return_block(self.data.cast(), data_size(self.capacity));
            if self.kind == MIXED {
                heap.return_block(self.tags, tags_size(self.capacity));
            }
        }
    }

    /// Moves the first element's place within the storage, leaving the length to the caller.
    #[inline]
    fn move_start(&mut self, by: isize) {
        // SAFETY: callers move back by at most `front`, and forward by at most `capacity`.
        unsafe {
            self.data = self.data.offset(by);
            if self.kind == MIXED {
                self.tags = self.tags.offset(by);
            }
        }
        self.front = self.front.wrapping_add_signed(by);
        self.capacity = self.capacity.wrapping_add_signed(-by);
    }

    /// Stores an owned value in place of an element, which it gives; or gives nothing if there is none.
    #[inline]
    pub fn replace(&mut self, world: &mut World, index: usize, value: Value) -> Option<Value> {
        let old = self.get(index)?;
        self.admit(&mut world.heap, value.tag);
        self.write(index, value);
        Some(old)
    }

    #[inline]
    pub fn pop(&mut self) -> Option<Value> {
        let last = self.get(self.length.wrapping_sub(1))?;
        self.set_length(self.length - 1);
        Some(last)
    }

    #[inline]
    fn copy_within(&mut self, source: Range<usize>, target: usize) {
        if source.is_empty() {
            return;
        }
        let (bits, tags) = self.parts_mut();
        bits.copy_within(source.clone(), target);
        if !tags.is_empty() {
            tags.copy_within(source, target);
        }
    }

    /// Takes an element out, moving those on its shorter side.
    #[inline]
    pub fn remove(&mut self, index: usize) -> Option<Value> {
        let removed = self.get(index)?;
        if index < self.length / 2 {
            self.copy_within(0..index, 1);
            self.move_start(1);
        } else {
            self.copy_within(index + 1..self.length, index);
        }
        self.set_length(self.length - 1);
        Some(removed)
    }

    /// Puts an owned value at `index`, which is at most the length, moving the elements on its shorter side.
    pub fn insert(&mut self, world: &mut World, index: usize, value: Value) {
        let length = self.length;
        if index >= length / 2 {
            self.push(world, value);
            self.copy_within(index..length, index + 1);
        } else {
            self.admit(&mut world.heap, value.tag);
            if self.front == 0 {
                self.relocate(&mut world.heap, length, self.capacity.min(length + length / 2));
            }
            self.move_start(-1);
            self.write(0, value);
            self.set_length(length + 1);
            self.copy_within(1..index + 1, 0);
        }
        self.write(index, value);
    }

    /// Releases the elements from `length` on, and keeps the storage.
    pub fn truncate(&mut self, world: &mut World, length: usize) {
        if self.number_length > length {
            self.set_length(length);
        }
        while self.length > length {
            let last = self.pop().unwrap_or_default();
            world.release(last);
        }
    }

    /// The elements as bytes, if each is an integer from 0 to 255.
    pub fn to_bytes(&self, world: &mut World) -> Outcome<Vec<u8>> {
        let byte = |value: Value| match value.as_int() {
            None => Err(world.type_error("a byte must be an integer, not {type}", &[value])),
            Some(number) => u8::try_from(number)
                .map_err(|_| world.throw(ErrorKind::ValueError, format!("a byte is from 0 to 255, not {number}"))),
        };
        self.iter().map(byte).collect()
    }
}

fn data_size(capacity: usize) -> usize {
    capacity.checked_mul(8).unwrap_or_else(|| out_of_memory(usize::MAX))
}

fn tags_size(capacity: usize) -> usize {
    capacity.next_multiple_of(8)
}

/// A new array whose elements the compiler is told to be `T`.
pub struct ArrayOf<T>(pub Native<Array>, PhantomData<T>);

impl<T: Returned> ArrayOf<T> {
    pub fn new(world: &mut World) -> Self {
        Self(Array::create(world), PhantomData)
    }

    #[inline]
    pub fn push(&mut self, world: &mut World, element: T) {
        self.0.push(world, element.into_value());
    }

    /// An array of the owned elements that `make` gives for each item.
    #[inline]
    pub fn collect<I: IntoIterator>(
        world: &mut World,
        items: I,
        mut make: impl FnMut(&mut World, I::Item) -> T,
    ) -> Self {
        let items = items.into_iter();
        let mut array = match items.size_hint().0 {
            0 => Self::new(world),
            fewest => Self(Array::expecting(world, TAG_WORD, fewest), PhantomData),
        };
        for item in items {
            let element = make(world, item);
            array.push(world, element);
        }
        array
    }
}

impl ArrayOf<i64> {
    pub fn from_bytes(world: &mut World, bytes: &[u8]) -> Self {
        Self::collect(world, bytes, |_, &byte| byte.into())
    }
}

impl<T: Returned> Returned for ArrayOf<T> {
    const TY: Ty = Ty::ArrayOf(&T::TY);

    #[inline]
    fn into_value(self) -> Value {
        self.0.into()
    }
}

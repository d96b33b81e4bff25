//! Where the elements of an array lie, as [`abi::array`] says. Spare room at the front makes it a queue as well as a
//! stack. To the storage an element is only bits: it counts no references.

use crate::heap::{Heap, Journey};
use crate::host::memory::out_of_memory;
use meguru_abi::array::MIXED;
use meguru_abi::{self as abi, TAG_FLOAT, TAG_INT, TAG_WORD, Value, header};
use std::cmp::Ordering;
use std::mem::offset_of;
use std::ops::Range;
use std::ptr::NonNull;

use abi::array::SMALLEST_CAPACITY;

#[repr(C)]
pub(super) struct Storage {
    length: usize,
    number_length: usize,
    data: NonNull<u64>,
    /// Counted from `data`.
    capacity: usize,
    kind: u64,
    tags: NonNull<u8>,
    /// The spare elements before `data` and `tags`.
    front: u32,
    /// The elements lie in the array's own cell.
    is_inline: bool,
}

const _: () = {
    let start = header::SIZE as usize;
    assert!(start + offset_of!(Storage, length) == abi::array::LENGTH as usize);
    assert!(start + offset_of!(Storage, number_length) == abi::array::NUMBER_LENGTH as usize);
    assert!(start + offset_of!(Storage, data) == abi::array::DATA as usize);
    assert!(start + offset_of!(Storage, capacity) == abi::array::CAPACITY as usize);
    assert!(start + offset_of!(Storage, kind) == abi::array::KIND as usize);
    assert!(start + offset_of!(Storage, front) == abi::array::PLACEMENT as usize);
    assert!(start + offset_of!(Storage, is_inline) == abi::array::IS_INLINE as usize);
    assert!(start + size_of::<Storage>() == abi::array::TAIL as usize);
    assert!(start + offset_of!(Storage, tags) == abi::array::TAGS as usize);
};

impl Storage {
    pub const EMPTY: Self = Self {
        length: 0,
        number_length: 0,
        data: NonNull::dangling(),
        capacity: 0,
        kind: TAG_WORD,
        tags: NonNull::dangling(),
        front: 0,
        is_inline: false,
    };

    /// # Safety
    /// `data` is room for `capacity` elements in the array's own cell, and the kind is not `MIXED`.
    #[inline(always)]
    pub unsafe fn inline(kind: u64, data: NonNull<u64>, capacity: usize) -> Self {
        Self { kind, data, capacity, is_inline: true, ..Self::EMPTY }
    }

    /// Room for elements of a known kind. `capacity` is not 0.
    #[inline(always)]
    pub fn with_room(heap: &Heap, kind: u64, front: usize, capacity: usize) -> Self {
        let total = front + capacity;
        let mut storage = Self { kind, capacity: total, ..Self::EMPTY };
        // SAFETY: the sizes are positive multiples of 8, and the start moves within the blocks.
        unsafe {
            storage.data = heap.take_block(data_size(total)).cast();
            if kind == MIXED {
                storage.tags = heap.take_block(tags_size(total));
            }
            storage.move_start(front as isize);
        }
        storage
    }

    /// It is empty, of the value's kind, and has room for `count` elements.
    #[inline(always)]
    pub fn fill(&mut self, count: usize, value: Value) {
        assert!(count <= self.capacity && self.kind == value.tag);
        // SAFETY: there is room for `count` elements.
        unsafe {
            for index in 0..count {
                self.data.add(index).write(value.bits);
            }
            self.set_length(count);
        }
    }

    /// It is empty, of the source's kind, and has room for the range.
    #[inline(always)]
    pub fn fill_from(&mut self, source: &Self, range: Range<usize>) {
        assert!(range.end <= source.length && range.len() <= self.capacity && self.kind == source.kind);
        // SAFETY: both ranges were just checked, and two storages do not overlap.
        unsafe {
            self.data.copy_from_nonoverlapping(source.data.add(range.start), range.len());
            if self.kind == MIXED {
                self.tags.copy_from_nonoverlapping(source.tags.add(range.start), range.len());
            }
            self.set_length(range.len());
        }
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.length
    }

    /// The tag that all elements share, or `MIXED`.
    pub fn kind(&self) -> u64 {
        self.kind
    }

    /// # Safety
    /// That many elements have been written.
    #[inline]
    unsafe fn set_length(&mut self, length: usize) {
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

    #[inline]
    pub fn get(&self, index: usize) -> Option<Value> {
        let bits = *self.bits().get(index)?;
        // SAFETY: a mixed array has a tag for each element.
        let tag = if self.kind == MIXED { unsafe { self.tags.add(index).read().into() } } else { self.kind };
        Some(Value { tag, bits })
    }

    /// The elements, unless all are numbers.
    #[inline]
    pub fn traced(&self) -> impl DoubleEndedIterator<Item = Value> + ExactSizeIterator {
        (0..self.length - self.number_length).map(|index| self.get(index).unwrap_or_default())
    }

    pub fn bits_mut(&mut self) -> &mut [u64] {
        self.parts_mut().0
    }

    pub fn reverse(&mut self) {
        let (bits, tags) = self.parts_mut();
        bits.reverse();
        tags.reverse();
    }

    #[inline]
    pub fn sort_by(&mut self, order: impl Fn(Value, Value) -> Ordering) {
        let mut sorted: Vec<_> = (0..self.length).map(|index| self.get(index).unwrap_or_default()).collect();
        sorted.sort_by(|&left, &right| order(left, right));
        for (index, element) in sorted.into_iter().enumerate() {
            self.write(index, element);
        }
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
    fn admit(&mut self, heap: &Heap, tag: u64) {
        if self.kind != tag && self.kind != MIXED {
            self.widen(heap, tag);
        }
    }

    fn widen(&mut self, heap: &Heap, tag: u64) {
        // An array that has held numbers stays mixed, or a stack would change its kind each time it was emptied.
        if self.length == 0 && (self.kind == TAG_WORD || self.capacity == 0) {
            self.kind = tag;
            return;
        }
        // SAFETY: the block has a byte for each element that the array has room for.
        unsafe {
            self.tags = heap.take_block(tags_size(self.front() + self.capacity)).add(self.front());
            self.tags.write_bytes(self.kind as u8, self.length);
        }
        self.kind = MIXED;
        self.number_length = 0;
    }

    #[inline(always)]
    pub fn push(&mut self, heap: &Heap, value: Value) {
        self.admit(heap, value.tag);
        if self.length == self.capacity {
            self.grow(heap);
        }
        self.write(self.length, value);
        // SAFETY: one more has just been written.
        unsafe { self.set_length(self.length + 1) };
    }

    fn grow(&mut self, heap: &Heap) {
        // While it is small, moving an array costs more than the room that it leaves unused.
        let capacity = (if self.length < 64 { 4 } else { 2 } * self.length).max(SMALLEST_CAPACITY);
        if self.front > 0 || self.capacity == 0 || self.is_inline {
            return self.relocate(heap, self.front().min(self.length / 2), capacity);
        }
        // SAFETY: the blocks have these sizes, and start at the first element.
        unsafe {
            self.data = heap.grow_block(self.data.cast(), data_size(self.capacity), data_size(capacity)).cast();
            if self.kind == MIXED {
                self.tags = heap.grow_block(self.tags, tags_size(self.capacity), tags_size(capacity));
            }
        }
        self.capacity = capacity;
    }

    fn relocate(&mut self, heap: &Heap, front: usize, capacity: usize) {
        let mut moved = Self::with_room(heap, self.kind, front, capacity);
        moved.fill_from(self, 0..self.length);
        std::mem::replace(self, moved).free(heap);
    }

    #[inline(always)]
    pub fn free(mut self, heap: &Heap) {
        // SAFETY: the blocks start `front` elements back and have these sizes, and the storage is gone after this.
        unsafe {
            self.move_start(-(self.front as isize));
            if self.capacity > 0 && !self.is_inline {
                heap.return_block(self.data.cast(), data_size(self.capacity));
            }
            if self.capacity > 0 && self.kind == MIXED {
                heap.return_block(self.tags, tags_size(self.capacity));
            }
        }
    }

    /// # Safety
    /// The journey is that of its array.
    pub unsafe fn travel(&mut self, journey: &Journey) {
        let front = self.front as isize;
        // SAFETY: the blocks start `front` elements back and have these sizes.
        unsafe {
            self.move_start(-front);
            if self.is_inline {
                self.data = journey.inner(self.data.cast()).cast();
            } else if self.capacity > 0 {
                self.data = journey.block(self.data.cast(), data_size(self.capacity)).cast();
            }
            if self.capacity > 0 && self.kind == MIXED {
                self.tags = journey.block(self.tags, tags_size(self.capacity));
            }
            self.move_start(front);
        }
    }

    fn front(&self) -> usize {
        self.front as usize
    }

    /// Moves the first element's place within the storage, leaving the length to the caller.
    ///
    /// # Safety
    /// It moves back by at most `front`, and forward by at most `capacity` and what `front` can count.
    #[inline]
    unsafe fn move_start(&mut self, by: isize) {
        // SAFETY: as the caller promises.
        unsafe {
            self.data = self.data.offset(by);
            if self.kind == MIXED {
                self.tags = self.tags.offset(by);
            }
        }
        self.front = self.front.wrapping_add(by as u32);
        self.capacity = self.capacity.wrapping_add_signed(-by);
    }

    /// Stores a value in place of an element, which it gives.
    #[inline]
    pub fn replace(&mut self, heap: &Heap, index: usize, value: Value) -> Value {
        let old = self.get(index).expect("the index is that of an element");
        self.admit(heap, value.tag);
        self.write(index, value);
        old
    }

    #[inline]
    pub fn pop(&mut self) -> Option<Value> {
        let last = self.get(self.length.wrapping_sub(1))?;
        // SAFETY: it gets shorter.
        unsafe { self.set_length(self.length - 1) };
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
        // SAFETY: it loses one element, at whichever end the gap has been moved to.
        unsafe {
            if index < self.length / 2 && self.front < u32::MAX {
                self.copy_within(0..index, 1);
                self.move_start(1);
            } else {
                self.copy_within(index + 1..self.length, index);
            }
            self.set_length(self.length - 1);
        }
        Some(removed)
    }

    /// Puts a value at `index`, which is at most the length, moving the elements on its shorter side.
    pub fn insert(&mut self, heap: &Heap, index: usize, value: Value) {
        let length = self.length;
        assert!(index <= length);
        if index >= length / 2 {
            self.push(heap, value);
            self.copy_within(index..length, index + 1);
        } else {
            self.admit(heap, value.tag);
            if self.front == 0 {
                self.relocate(heap, length.min(u32::MAX as usize), self.capacity.min(length + length / 2));
            }
            // SAFETY: there is room at the front, which is filled at once.
            unsafe {
                self.move_start(-1);
                self.write(0, value);
                self.set_length(length + 1);
            }
            self.copy_within(1..index + 1, 0);
        }
        self.write(index, value);
    }

    /// Drops the elements from `length` on, if all are numbers.
    pub fn truncate_numbers(&mut self, length: usize) {
        if self.number_length > length {
            // SAFETY: it gets shorter.
            unsafe { self.set_length(length) };
        }
    }
}

fn data_size(capacity: usize) -> usize {
    capacity.checked_mul(8).unwrap_or_else(|| out_of_memory(usize::MAX))
}

fn tags_size(capacity: usize) -> usize {
    capacity.next_multiple_of(8)
}

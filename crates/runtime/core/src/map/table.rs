//! The keys of a map together with its values, which lie in a block of their own at the same positions.

use super::key::Key;
use super::keys::Keys;
use crate::heap::{Heap, Journey, Object};
use crate::world::{Borrowed, Counted, Value, World, retain};
use meguru_abi as abi;
use std::mem::{ManuallyDrop, offset_of};
use std::ptr::NonNull;

const FIRST_CAPACITY: usize = 4;

/// The bits of the values lie from this address upward, and their tags below it, downward.
#[derive(Clone, Copy)]
#[repr(transparent)]
struct Values(NonNull<u64>);

impl Values {
    #[inline(always)]
    fn tags_size(capacity: usize) -> usize {
        capacity.next_multiple_of(8)
    }

    #[inline(always)]
    fn with_room(heap: &Heap, capacity: usize) -> Self {
        if capacity == 0 {
            return Self(NonNull::dangling());
        }
        // SAFETY: the size is a positive multiple of 8, and includes the tags.
        Self(unsafe { heap.take_block(Self::tags_size(capacity) + 8 * capacity).add(Self::tags_size(capacity)) }.cast())
    }

    /// # Safety
    /// The block has this capacity, and is not used again.
    #[inline(always)]
    unsafe fn free(self, heap: &Heap, capacity: usize) {
        let tags_size = Self::tags_size(capacity);
        if capacity > 0 {
            // SAFETY: as the caller promises.
            unsafe { heap.return_block(self.0.cast::<u8>().sub(tags_size), tags_size + 8 * capacity) }
        }
    }

    /// # Safety
    /// That position has been written.
    #[inline(always)]
    unsafe fn read(self, position: usize) -> abi::Value {
        // SAFETY: as the caller promises.
        unsafe {
            abi::Value { tag: self.0.cast::<u8>().sub(position + 1).read().into(), bits: self.0.add(position).read() }
        }
    }

    /// # Safety
    /// The position is below the capacity.
    #[inline(always)]
    unsafe fn write(self, position: usize, value: abi::Value) {
        // SAFETY: as the caller promises.
        unsafe {
            self.0.cast::<u8>().sub(position + 1).write(value.tag as u8);
            self.0.add(position).write(value.bits);
        }
    }
}

/// The values have the capacity of the keys. The table owns one for each used position: null where the key has gone.
#[repr(C)]
pub(super) struct Table {
    keys: Keys,
    values: Values,
}

const _: () = {
    assert!(abi::header::SIZE + offset_of!(Table, keys) as i32 == abi::map::KEYS);
    assert!(abi::header::SIZE + offset_of!(Table, values) as i32 == abi::map::VALUES);
};

impl Default for Table {
    #[inline(always)]
    fn default() -> Self {
        Self { keys: Keys::default(), values: Values(NonNull::dangling()) }
    }
}

impl Drop for Table {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: the table owns its values and their block.
        unsafe {
            for position in 0..self.keys.used() {
                drop(Value::from_raw(self.values.read(position)));
            }
            World::with_current(|world| self.values.free(&world.heap, self.keys.capacity()));
        }
    }
}

impl Table {
    #[inline(always)]
    pub fn with_room(heap: &Heap, capacity: usize) -> Self {
        Self { keys: Keys::with_room(heap, capacity), values: Values::with_room(heap, capacity) }
    }

    /// `values` are those of the used positions. Any that are missing are null.
    #[inline]
    pub fn with_keys(heap: &Heap, keys: Keys, mut values: impl Iterator<Item = Value>) -> Self {
        let block = Values::with_room(heap, keys.capacity());
        for position in 0..keys.used() {
            // SAFETY: the position is below the capacity.
            unsafe { block.write(position, values.next().unwrap_or_default().into_raw()) };
        }
        Self { keys, values: block }
    }

    #[inline(always)]
    pub fn keys(&self) -> &Keys {
        &self.keys
    }

    /// # Safety
    /// The position is below `used`.
    #[inline(always)]
    pub unsafe fn value(&self, position: usize) -> Value {
        // SAFETY: the table holds the value until it has been counted.
        unsafe { Borrowed::<Value>::new(self.values.read(position)) }.owned()
    }

    /// # Safety
    /// The position is below `used`.
    #[inline(always)]
    pub unsafe fn replace(&self, position: usize, value: Value) -> Value {
        // SAFETY: one reference moves out, and one in. No reference to the block exists.
        unsafe {
            let old = Value::from_raw(self.values.read(position));
            self.values.write(position, value.into_raw());
            old
        }
    }

    /// The objects among the values, and among the keys unless those are only strings.
    pub fn children(&self) -> impl Iterator<Item = Object<'_>> {
        let keys_to_see = if self.keys.has_objects() { self.keys.used() } else { 0 };
        // SAFETY: the positions are below `used`, and the table keeps each object alive.
        unsafe {
            let values = (0..self.keys.used()).filter_map(|position| Object::from_value(self.values.read(position)));
            values.chain((0..keys_to_see).filter_map(|position| self.keys.key(position).object()))
        }
    }

    /// The key is not there.
    #[inline(always)]
    pub fn add(&mut self, heap: &Heap, key: Key, value: Value) {
        if self.keys.used() == self.keys.capacity() || self.keys.is_shared() {
            self.make_room(heap);
        }
        // SAFETY: there is room, and the keys have one owner.
        unsafe {
            self.values.write(self.keys.used(), value.into_raw());
            self.keys.push(key);
        }
    }

    /// Leaves at least a third of the positions free.
    #[inline(never)]
    fn make_room(&mut self, heap: &Heap) {
        let length = self.keys.len();
        if self.keys.capacity() == 0 {
            // A table without capacity has nothing to drop.
            return std::mem::forget(std::mem::replace(self, Self::with_room(heap, FIRST_CAPACITY)));
        }
        self.pack(heap, (length + length / 2 + 1).next_power_of_two().max(FIRST_CAPACITY));
    }

    /// Takes out a key and its value. They are given back, so that they are dropped when the table is at rest.
    #[inline]
    pub fn remove(&mut self, heap: &Heap, key: Key) -> Option<[Value; 2]> {
        let position = self.keys.position(key)?;
        // Shared keys have no gaps, so their positions stay.
        self.stop_sharing(heap);
        // SAFETY: the keys have one owner, and one at that position.
        let removed = unsafe { [self.keys.vacate(position), self.replace(position, Value::NULL)] };
        // Listing takes time for each used position, so a table that has mostly been emptied gives them up.
        if self.keys.used() > 8 * self.keys.len() + 32 {
            self.make_room(heap);
        }
        Some(removed)
    }

    #[inline]
    pub fn stop_sharing(&mut self, heap: &Heap) {
        if self.keys.is_shared() {
            self.pack(heap, self.keys.capacity());
        }
    }

    /// # Safety
    /// The journey is that of the table's map, and the keys have one owner.
    pub unsafe fn travel(&mut self, journey: &Journey) {
        let capacity = self.keys.capacity();
        if capacity == 0 {
            return;
        }
        let tags_size = Values::tags_size(capacity);
        // SAFETY: the table owns both blocks, and forgets their old places.
        unsafe {
            let block = journey.block(self.values.0.cast::<u8>().sub(tags_size), tags_size + 8 * capacity);
            self.values = Values(block.add(tags_size).cast());
            self.keys.travel(journey);
        }
    }

    /// Moves to new blocks of its own, without gaps. `capacity` is no less than the number of keys.
    fn pack(&mut self, heap: &Heap, capacity: usize) {
        let old = ManuallyDrop::new(std::mem::take(self));
        let values = Values::with_room(heap, capacity.max(old.keys.len()));
        // SAFETY: each value moves to the new position of its key, and the old table is not used again.
        unsafe {
            for (place, position) in old.keys.positions_from(0).enumerate() {
                values.write(place, old.values.read(position));
            }
            old.values.free(heap, old.keys.capacity());
            let keys = std::ptr::read(&old.keys).into_packed(heap, capacity);
            std::ptr::write(self, Self { keys, values });
        }
    }

    /// A table with the same keys and values. It shares the keys if it can.
    pub fn copy(&self, heap: &Heap) -> Self {
        let keys = self.keys.share().unwrap_or_else(|| self.keys.packed(heap, 0));
        let values = Values::with_room(heap, keys.capacity());
        for (place, position) in self.keys.positions_from(0).enumerate() {
            // SAFETY: the position has been written, the place is below the capacity, and the copy is counted.
            unsafe {
                let value = self.values.read(position);
                retain(Object::from_value(value));
                values.write(place, value);
            }
        }
        Self { keys, values }
    }
}

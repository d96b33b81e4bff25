//! The keys of a map, in the order in which they were stored, and the buckets that find them: one block, laid out as
//! [`meguru_abi::map`] says. Maps with the same keys can share it, until one of them gains or loses a key.

use super::key::{Key, ObjectRules, stamp};
use super::order::Order;
use crate::heap::{Heap, Journey};
use crate::host::memory::out_of_memory;
use crate::world::{Counted, Value, World, release, retain};
use meguru_abi::map::{self as abi, FORM_MASK, form};
use std::cell::Cell;
use std::mem::offset_of;
use std::ptr::NonNull;

/// The first is the golden ratio, which spreads most runs of integers without any collision. Each multiplier has a few
/// strides that it spreads badly, so a table that finds itself crowded goes on to the next.
const MULTIPLIERS: [u64; 4] =
    [0x9E37_79B9_7F4A_7C15, 0x6A09_E667_F3BC_C909, 0xBB67_AE85_84CA_A73B, 0xD6E8_FEB8_6659_FD93];

#[repr(C)]
struct Entry {
    bits: Cell<u64>,
    /// The link of the next entry in its bucket.
    next: Cell<u32>,
    stamp: Cell<u32>,
}

#[repr(C)]
struct Header {
    multiplier: Cell<u64>,
    shift: u32,
    capacity: u32,
    /// The entries that have been written, of which some may have been vacated since.
    used: Cell<u32>,
    live: Cell<u32>,
    owners: Cell<u32>,
    /// The objects among the keys have moved, so their hashes are out of date.
    have_objects_moved: Cell<bool>,
    /// None until an object is stored as a key.
    rules: Cell<Option<&'static ObjectRules>>,
    order: Cell<Option<Box<Order>>>,
}

const _: () = {
    assert!(offset_of!(Header, multiplier) == abi::MULTIPLIER as usize);
    assert!(offset_of!(Header, shift) == abi::SHIFT as usize);
    assert!(offset_of!(Header, live) == abi::LENGTH as usize);
    assert!(size_of::<Header>() == abi::BUCKETS as usize);
    assert!(size_of::<Entry>() == 1 << abi::ENTRY_BITS);
    assert!(offset_of!(Entry, bits) == abi::KEY as usize);
    assert!(offset_of!(Entry, next) == abi::NEXT as usize);
    assert!(offset_of!(Entry, stamp) == abi::STAMP as usize);
};

impl Header {
    const fn new(capacity: u32, buckets: usize) -> Self {
        Self {
            multiplier: Cell::new(MULTIPLIERS[0]),
            shift: 64 - buckets.ilog2(),
            capacity,
            used: Cell::new(0),
            live: Cell::new(0),
            owners: Cell::new(1),
            have_objects_moved: Cell::new(false),
            rules: Cell::new(None),
            order: Cell::new(None),
        }
    }
}

#[repr(C)]
struct NoKeys(Header, [u32; 2]);

// SAFETY: a block without capacity is never written.
unsafe impl Sync for NoKeys {}

static NO_KEYS: NoKeys = NoKeys(Header::new(0, 2), [0; 2]);

/// One owner's share of a block, which holds a reference to each key.
#[repr(transparent)]
pub struct Keys(NonNull<Header>);

impl Default for Keys {
    #[inline(always)]
    fn default() -> Self {
        Self(NonNull::from(&NO_KEYS).cast())
    }
}

impl Drop for Keys {
    #[inline]
    fn drop(&mut self) {
        if self.capacity() == 0 {
            return;
        }
        if self.is_shared() {
            return self.header().owners.update(|owners| owners - 1);
        }
        self.forget_order();
        // SAFETY: the block owns its keys, and this was its last owner.
        unsafe {
            for position in 0..self.used() {
                release(self.key(position).object());
            }
            World::with_current(|world| world.heap.return_block(self.block(), block_size(self.capacity())));
        }
    }
}

#[inline(always)]
fn bucket_count(capacity: usize) -> usize {
    (2 * capacity).next_power_of_two()
}

#[inline(always)]
fn block_size(capacity: usize) -> usize {
    capacity * size_of::<Entry>() + size_of::<Header>() + bucket_count(capacity) * size_of::<u32>()
}

impl Keys {
    #[inline(always)]
    pub(super) fn with_room(heap: &Heap, capacity: usize) -> Self {
        if capacity == 0 {
            return Self::default();
        }
        let size = block_size(capacity);
        let narrow_capacity = u32::try_from(capacity).unwrap_or_else(|_| out_of_memory(size));
        // SAFETY: the size is a positive multiple of 8, with room for the entries, the header and the buckets.
        unsafe {
            let header = heap.take_block(size).cast::<Entry>().add(capacity).cast::<Header>();
            header.write(Header::new(narrow_capacity, bucket_count(capacity)));
            header.add(1).cast::<u32>().write_bytes(0, bucket_count(capacity));
            Self(header)
        }
    }

    /// The same keys for another map, unless there are gaps between them, or objects among them: the cycle collector
    /// has to find exactly one holder for each reference.
    #[inline]
    pub(super) fn share(&self) -> Option<Self> {
        if self.has_objects() || self.used() > self.len() || self.header().owners.get() == u32::MAX {
            return None;
        }
        if self.capacity() > 0 {
            self.header().owners.update(|owners| owners + 1);
        }
        Some(Self(self.0))
    }

    #[inline(always)]
    fn header(&self) -> &Header {
        // SAFETY: the block lives as long as any owner.
        unsafe { self.0.as_ref() }
    }

    fn block(&self) -> NonNull<u8> {
        // SAFETY: that many entries lie before the header.
        unsafe { self.0.cast::<Entry>().sub(self.capacity()).cast() }
    }

    /// # Safety
    /// The position is below `used`.
    #[inline(always)]
    unsafe fn entry(&self, position: usize) -> &Entry {
        // SAFETY: that entry has been written.
        unsafe { self.0.cast::<Entry>().sub(position + 1).as_ref() }
    }

    #[inline(always)]
    fn buckets(&self) -> NonNull<Cell<u32>> {
        // SAFETY: they follow the header.
        unsafe { self.0.add(1).cast() }
    }

    #[inline(always)]
    fn bucket(&self, key: Key) -> &Cell<u32> {
        let index = key.digest().wrapping_mul(self.header().multiplier.get()) >> self.header().shift;
        // SAFETY: the shift leaves as many bits as there are buckets for.
        unsafe { self.buckets().add(index as usize).as_ref() }
    }

    #[inline(always)]
    pub(super) fn len(&self) -> usize {
        self.header().live.get() as usize
    }

    #[inline(always)]
    pub(super) fn used(&self) -> usize {
        self.header().used.get() as usize
    }

    #[inline(always)]
    pub(super) fn capacity(&self) -> usize {
        self.header().capacity as usize
    }

    #[inline(always)]
    pub(super) fn is_shared(&self) -> bool {
        self.header().owners.get() > 1
    }

    #[inline(always)]
    pub(super) fn has_objects(&self) -> bool {
        self.header().rules.get().is_some()
    }

    /// # Safety
    /// The position is below `used`, and the result is not used once the keys have been searched or changed.
    #[inline(always)]
    pub(super) unsafe fn key(&self, position: usize) -> Key<'_> {
        // SAFETY: as the caller promises. The entry holds the key.
        unsafe {
            let entry = self.entry(position);
            Key::new(entry.bits.get(), entry.stamp.get(), self.header().rules.get())
        }
    }

    /// The positions from `start` on that have a key.
    #[inline]
    pub(super) fn positions_from(&self, start: usize) -> impl Iterator<Item = usize> {
        // SAFETY: the position is below `used`.
        (start..self.used()).filter(|&position| unsafe { self.entry(position) }.stamp.get() != form::VACANT)
    }

    #[inline(always)]
    fn search(&self, key: Key, is_it: impl Fn(&Entry) -> bool) -> Option<usize> {
        let mut link = self.bucket(key).get();
        loop {
            let position = (link as usize).checked_sub(1)?;
            // SAFETY: only entries that have been written are linked.
            let entry = unsafe { self.entry(position) };
            if is_it(entry) {
                return Some(position);
            }
            link = entry.next.get();
        }
    }

    #[inline(always)]
    pub(super) fn position(&self, key: Key) -> Option<usize> {
        if key.is_immediate() {
            return self.search(key, |entry| {
                entry.bits.get() == key.bits && (entry.stamp.get() ^ key.stamp) & form::TEXT == 0
            });
        }
        let Some(text) = key.text() else { return self.position_of_object(key) };
        self.search(key, |entry| {
            if entry.stamp.get() | FORM_MASK != key.stamp | FORM_MASK {
                return false;
            }
            // SAFETY: the entry holds its key, which is not used once it has been replaced.
            let stored = unsafe { Key::new(entry.bits.get(), entry.stamp.get(), None) };
            let is_it = stored.text().is_some_and(|stored| stored == text);
            // Generated code knows a constant key by its address.
            if is_it && stored.bits != key.bits && text.is_literal() {
                entry.bits.set(text.owned().into_raw());
                // SAFETY: the entry owned it.
                unsafe { release(stored.object()) };
            }
            is_it
        })
    }

    #[inline(never)]
    fn position_of_object(&self, key: Key) -> Option<usize> {
        let rules = self.header().rules.get()?;
        World::with_current(|world| {
            if self.header().have_objects_moved.get() {
                self.hash_objects_again(world, rules);
            }
            self.search(key, |entry| {
                // SAFETY: the entry holds its key, and comparing keys changes no map.
                let stored = unsafe { Key::new(entry.bits.get(), entry.stamp.get(), None) };
                stored.stamp == key.stamp
                    && (stored.bits == key.bits || (rules.equal)(world, &stored.word(), &key.word()))
            })
        })
    }

    #[cold]
    fn hash_objects_again(&self, world: &World, rules: &ObjectRules) {
        for position in 0..self.used() {
            // SAFETY: the position is below `used`, and hashing changes no map.
            let (key, entry) = unsafe { (self.key(position), self.entry(position)) };
            if key.form() == form::OBJECT {
                entry.stamp.set(stamp((rules.hash)(world, &key.word()).expect("it is a key"), form::OBJECT));
            }
        }
        self.header().have_objects_moved.set(false);
        self.link_all();
    }

    /// Adds a key at the position `used`.
    ///
    /// # Safety
    /// There is room, the block has one owner, and the key is not in it.
    #[inline(always)]
    pub(super) unsafe fn push(&self, key: Key) {
        let (header, position) = (self.header(), self.used());
        retain(key.object());
        if key.form() == form::OBJECT {
            header.rules.set(key.rules);
        }
        let next = self.bucket(key).replace(position as u32 + 1);
        let entry = Entry { bits: Cell::new(key.bits), next: Cell::new(next), stamp: Cell::new(key.stamp) };
        // SAFETY: there is room.
        unsafe { self.0.cast::<Entry>().sub(position + 1).write(entry) };
        header.used.update(|used| used + 1);
        header.live.update(|live| live + 1);
    }

    /// Takes out a key, and gives what the block held for it.
    ///
    /// # Safety
    /// The block has one owner, and a key at that position.
    #[inline]
    pub(super) unsafe fn vacate(&self, position: usize) -> Value {
        self.remove_from_order(position);
        // SAFETY: as the caller promises. The entry is in the chain of its bucket, and owned its key.
        unsafe {
            let (key, entry) = (self.key(position), self.entry(position));
            let mut link = self.bucket(key);
            while link.get() as usize != position + 1 {
                link = &self.entry(link.get() as usize - 1).next;
            }
            link.set(entry.next.get());
            entry.stamp.set(form::VACANT);
            self.header().live.update(|live| live - 1);
            Value::from_raw(key.word().raw())
        }
    }

    /// The keys without the gaps between them, in a block of their own with room for `capacity`, or for all of them.
    pub(super) fn packed(&self, heap: &Heap, capacity: usize) -> Self {
        let packed = Self::with_room(heap, capacity.max(self.len()));
        if self.len() > 0 {
            self.copy_into(&packed, true);
        }
        packed
    }

    /// The same for a block that is no longer needed, whose references can move.
    #[inline]
    pub(super) fn into_packed(self, heap: &Heap, capacity: usize) -> Self {
        if self.is_shared() || self.len() == 0 {
            return self.packed(heap, capacity);
        }
        let packed = Self::with_room(heap, capacity.max(self.len()));
        self.copy_into(&packed, false);
        self.header().used.set(0);
        packed
    }

    /// `target` is empty and has room. There is at least one key.
    fn copy_into(&self, target: &Self, counts_references: bool) {
        for (place, position) in self.positions_from(0).enumerate() {
            // SAFETY: the position is below `used`, and the target has room.
            unsafe {
                target.0.cast::<Entry>().sub(place + 1).copy_from_nonoverlapping(self.entry(position).into(), 1);
                if counts_references {
                    retain(self.key(position).object());
                }
            }
        }
        let (from, to) = (self.header(), target.header());
        to.used.set(from.live.get());
        to.live.set(from.live.get());
        to.rules.set(from.rules.get());
        to.have_objects_moved.set(from.have_objects_moved.get());
        to.multiplier.set(from.multiplier.get());
        if target.link_into_empty_buckets() > 8 + target.len() / 4 {
            target.choose_multiplier();
        }
    }

    /// Links the keys by the multiplier that gives the fewest collisions.
    pub(super) fn choose_multiplier(&self) {
        if self.len() == 0 {
            return;
        }
        let collisions_with = |multiplier| {
            self.header().multiplier.set(multiplier);
            self.link_all()
        };
        let best = MULTIPLIERS.into_iter().min_by_key(|&multiplier| collisions_with(multiplier));
        collisions_with(best.expect("there are multipliers"));
    }

    /// Gives the number of keys that are not the first of their bucket. There is capacity.
    fn link_all(&self) -> usize {
        // SAFETY: there are that many buckets.
        unsafe { self.buckets().write_bytes(0, bucket_count(self.capacity())) };
        self.link_into_empty_buckets()
    }

    fn link_into_empty_buckets(&self) -> usize {
        let mut collisions = 0;
        for position in self.positions_from(0) {
            // SAFETY: the position is below `used`.
            let (key, entry) = unsafe { (self.key(position), self.entry(position)) };
            entry.next.set(self.bucket(key).replace(position as u32 + 1));
            collisions += usize::from(entry.next.get() != 0);
        }
        collisions
    }

    /// # Safety
    /// The block has one owner, and `replace` gives an equal value of the same class.
    pub(super) unsafe fn replace_each(&self, replace: &mut dyn FnMut(Value) -> Value) {
        for position in 0..self.used() {
            // SAFETY: the key moves out, and an equal one takes its place.
            unsafe {
                let key = self.key(position);
                if key.object().is_some() {
                    self.entry(position).bits.set(replace(Value::from_word(key.bits)).into_raw().bits);
                }
            }
        }
        if self.has_objects() {
            self.header().have_objects_moved.set(true);
        }
        self.forget_order();
    }

    /// # Safety
    /// The block has capacity and one owner, and the journey is that of its map.
    pub(super) unsafe fn travel(&mut self, journey: &Journey) {
        let capacity = self.capacity();
        // SAFETY: as the caller promises. The header lies after the entries.
        self.0 = unsafe { journey.block(self.block(), block_size(capacity)).cast::<Entry>().add(capacity).cast() };
    }

    /// The order in which the keys were last listed, if that has been kept.
    #[inline(always)]
    pub(super) fn take_order(&self) -> Option<Box<Order>> {
        if self.capacity() == 0 { None } else { self.header().order.take() }
    }

    pub(super) fn keep_order(&self, order: Box<Order>) {
        if self.capacity() > 0 {
            self.header().order.set(Some(order));
        }
    }

    #[inline(always)]
    fn forget_order(&self) {
        drop(self.take_order());
    }
}

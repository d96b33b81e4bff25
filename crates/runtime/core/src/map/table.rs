//! Where the entries of a map lie. Most maps are records or scopes of a few keys, so up to eight entries are a plain
//! list in a small block, which is never rehashed.

use super::Entry;
use crate::heap::{Heap, Journey};
use crate::host::memory::out_of_memory;
use crate::string::bytes_equal_to;
use either::Either;
use hashbrown::HashTable;
use std::ptr::NonNull;

const FIRST_CAPACITY: usize = 2;
const MOST_LISTED: usize = 8;

pub(super) enum Table {
    Listed(List),
    Hashed(HashTable<Entry>),
}

pub(super) struct List {
    /// A byte for each entry: seven bits of its hash, and the top bit set. The rest are zero.
    marks: u64,
    entries: NonNull<Entry>,
    length: u32,
    capacity: u32,
}

#[inline(always)]
fn mark(hash: u32) -> u8 {
    (hash >> 25) as u8 | 0x80
}

/// `HashTable` picks a bucket by the low bits of a hash, and tells entries apart by the top seven.
#[inline(always)]
fn spread(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

impl List {
    const EMPTY: Self = Self { marks: 0, entries: NonNull::dangling(), length: 0, capacity: 0 };

    #[inline(always)]
    fn with_room(heap: &Heap, capacity: usize) -> Self {
        if capacity == 0 {
            return Self::EMPTY;
        }
        Self {
            // SAFETY: the size is a positive multiple of 8.
            entries: unsafe { heap.take_block(capacity * size_of::<Entry>()) }.cast(),
            capacity: capacity as u32,
            ..Self::EMPTY
        }
    }

    #[inline(always)]
    fn entries(&self) -> &[Entry] {
        // SAFETY: that many entries have been written.
        unsafe { std::slice::from_raw_parts(self.entries.as_ptr(), self.length as usize) }
    }

    #[inline(always)]
    fn entries_mut(&mut self) -> &mut [Entry] {
        // SAFETY: as above, and the list owns its block.
        unsafe { std::slice::from_raw_parts_mut(self.entries.as_ptr(), self.length as usize) }
    }

    fn block_size(&self) -> usize {
        self.capacity as usize * size_of::<Entry>()
    }

    /// Compares all marks at once, so that no branch depends on where the entry is.
    #[inline(always)]
    fn position(&self, hash: u32, is_it: impl Fn(&Entry) -> bool) -> Option<usize> {
        let mut candidates = bytes_equal_to(self.marks, mark(hash));
        while candidates != 0 {
            let index = candidates.trailing_zeros() as usize / 8;
            if is_it(self.entries().get(index)?) {
                return Some(index);
            }
            candidates &= candidates - 1;
        }
        None
    }

    /// There are fewer than `MOST_LISTED` entries.
    #[inline(always)]
    fn push(&mut self, heap: &Heap, entry: Entry) {
        if self.capacity == 0 {
            *self = Self::with_room(heap, FIRST_CAPACITY);
        } else if self.length == self.capacity {
            // SAFETY: the list owns a block of that size.
            self.entries =
                unsafe { heap.grow_block(self.entries.cast(), self.block_size(), MOST_LISTED * size_of::<Entry>()) }
                    .cast();
            self.capacity = MOST_LISTED as u32;
        }
        self.marks |= u64::from(mark(entry.hash)) << (8 * self.length);
        // SAFETY: the block has room for one more.
        unsafe { self.entries.add(self.length as usize).write(entry) };
        self.length += 1;
    }

    fn swap_remove(&mut self, index: usize) -> Entry {
        let last = self.length as usize - 1;
        self.entries_mut().swap(index, last);
        let (removed, mut marks) = (self.entries()[last].clone(), self.marks.to_le_bytes());
        marks[index] = marks[last];
        marks[last] = 0;
        (self.marks, self.length) = (u64::from_le_bytes(marks), last as u32);
        removed
    }
}

impl Default for Table {
    #[inline]
    fn default() -> Self {
        Self::Listed(List::EMPTY)
    }
}

impl Table {
    #[inline(always)]
    pub fn with_room(heap: &Heap, count: usize) -> Self {
        Self::Listed(List::with_room(heap, count.min(MOST_LISTED)))
    }

    #[inline]
    pub fn len(&self) -> usize {
        match self {
            Self::Listed(list) => list.length as usize,
            Self::Hashed(table) => table.len(),
        }
    }

    pub fn capacity(&self) -> usize {
        match self {
            Self::Listed(list) => list.capacity as usize,
            Self::Hashed(table) => table.capacity(),
        }
    }

    #[inline(always)]
    pub fn find(&self, hash: u32, is_it: impl Fn(&Entry) -> bool) -> Option<&Entry> {
        match self {
            Self::Listed(list) => list.entries().get(list.position(hash, is_it)?),
            Self::Hashed(table) => table.find(spread(hash), is_it),
        }
    }

    /// Adds an entry whose key is not there.
    #[inline(always)]
    pub fn add(&mut self, heap: &Heap, entry: Entry) {
        match self {
            Self::Listed(list) if (list.length as usize) < MOST_LISTED => list.push(heap, entry),
            Self::Hashed(table) if table.len() < table.capacity() => insert(table, entry),
            _ => insert(self.make_room(heap), entry),
        }
    }

    #[inline(never)]
    fn make_room(&mut self, heap: &Heap) -> &mut HashTable<Entry> {
        if let Self::Listed(list) = self {
            let mut table = HashTable::with_capacity(2 * MOST_LISTED);
            for entry in list.entries() {
                insert(&mut table, entry.clone());
            }
            heap.account(table.allocation_size() as isize);
            self.clear(heap);
            *self = Self::Hashed(table);
        }
        let Self::Hashed(table) = self else { unreachable!("a list was replaced above") };
        resize(heap, table, |table| {
            if table.try_reserve(1, |entry| spread(entry.hash)).is_err() {
                out_of_memory(2 * table.allocation_size());
            }
        });
        table
    }

    #[inline]
    pub fn remove(&mut self, heap: &Heap, hash: u32, is_it: impl Fn(&Entry) -> bool) -> Option<Entry> {
        let table = match self {
            Self::Listed(list) => return list.position(hash, is_it).map(|index| list.swap_remove(index)),
            Self::Hashed(table) => table,
        };
        let removed = table.find_entry(spread(hash), is_it).ok()?.remove().0;
        // Listing takes time for each bucket, so a table that has mostly been emptied gives them up.
        if table.allocation_size() > 32 * size_of::<Entry>() * (table.len() + 16) {
            resize(heap, table, |table| table.shrink_to(2 * table.len(), |entry| spread(entry.hash)));
        }
        Some(removed)
    }

    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = &Entry> {
        match self {
            Self::Listed(list) => Either::Left(list.entries().iter()),
            Self::Hashed(table) => Either::Right(table.iter()),
        }
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut Entry> {
        match self {
            Self::Listed(list) => Either::Left(list.entries_mut().iter_mut()),
            Self::Hashed(table) => Either::Right(table.iter_mut()),
        }
    }

    /// It does not count what the entries refer to.
    pub fn copy(&self, heap: &Heap) -> Self {
        if let Self::Hashed(table) = self {
            let copy = table.clone();
            heap.account(copy.allocation_size() as isize);
            return Self::Hashed(copy);
        }
        let mut copy = Self::with_room(heap, self.len());
        for entry in self.iter() {
            copy.add(heap, entry.clone());
        }
        copy
    }

    /// # Safety
    /// The journey is that of the table's map.
    pub unsafe fn travel(&mut self, journey: &Journey) {
        match self {
            Self::Listed(list) if list.capacity == 0 => {}
            // SAFETY: the list owns a block of that size.
            Self::Listed(list) => {
                list.entries = unsafe { journey.block(list.entries.cast(), list.block_size()) }.cast()
            }
            Self::Hashed(table) => journey.account(table.allocation_size()),
        }
    }

    /// Gives up the storage, but not what the entries refer to.
    #[inline(always)]
    pub fn clear(&mut self, heap: &Heap) {
        match self {
            Self::Listed(list) if list.capacity == 0 => {}
            // SAFETY: the list owns a block of that size, and is replaced below.
            Self::Listed(list) => unsafe { heap.return_block(list.entries.cast(), list.block_size()) },
            Self::Hashed(table) => heap.account(-(table.allocation_size() as isize)),
        }
        *self = Self::default();
    }
}

#[inline]
fn insert(table: &mut HashTable<Entry>, entry: Entry) {
    table.insert_unique(spread(entry.hash), entry, |entry| spread(entry.hash));
}

/// Runs `change` and tells the heap, which paces the cycle collector, what that did to the table's size.
#[inline(never)]
fn resize(heap: &Heap, table: &mut HashTable<Entry>, change: impl FnOnce(&mut HashTable<Entry>)) {
    heap.account(-(table.allocation_size() as isize));
    change(table);
    heap.account(table.allocation_size() as isize);
}

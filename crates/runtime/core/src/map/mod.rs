//! Maps. A key stands for its text, but the text of an integer is kept as the integer. Only listing sorts.

mod key;
mod table;

pub use key::Key;

use crate::heap::{Journey, Object, Visit};
use crate::string::Str;
use crate::world::{Borrowed, Carry, Counted, Handle, Native, Sending, Trace, Tracing, Value, World};
use meguru_abi::{self as abi, TAG_INT, TAG_WORD};
use smallvec::SmallVec;
use std::cell::{Cell, UnsafeCell};
use std::fmt::Write;
use table::Table;

/// The map owns a reference to its key and one to its value.
#[derive(Clone)]
struct Entry {
    key_bits: u64,
    value_bits: Cell<u64>,
    hash: u32,
    key_is_int: bool,
    value_tag: Cell<u8>,
}

impl Entry {
    #[inline(always)]
    fn key(&self) -> Key<'_> {
        if self.key_is_int {
            return Key::Int(self.key_bits as i64);
        }
        // SAFETY: the entry holds this string.
        Key::of_other_text(unsafe { Borrowed::new(self.key_bits) })
    }

    #[inline(always)]
    fn raw_key(&self) -> abi::Value {
        abi::Value { tag: if self.key_is_int { TAG_INT } else { TAG_WORD }, bits: self.key_bits }
    }

    #[inline(always)]
    fn raw_value(&self) -> abi::Value {
        abi::Value { tag: self.value_tag.get().into(), bits: self.value_bits.get() }
    }

    #[inline(always)]
    fn value(&self) -> Value {
        // SAFETY: the entry holds the value until it has been counted.
        unsafe { Borrowed::<Value>::new(self.raw_value()) }.owned()
    }

    #[inline(always)]
    fn replace(&self, value: Value) -> Value {
        let (old, new) = (self.raw_value(), value.into_raw());
        self.value_tag.set(new.tag as u8);
        self.value_bits.set(new.bits);
        // SAFETY: the entry owned it.
        unsafe { Value::from_raw(old) }
    }

    #[inline(always)]
    fn has_key(&self, key: Key, hash: u32) -> bool {
        match key {
            Key::Int(number) => self.key_bits == number as u64 && self.key_is_int,
            Key::Short(text) => self.key_bits == text.raw() && !self.key_is_int,
            Key::Long(text) => {
                // SAFETY: a key that is not an integer is a string, which the entry holds.
                self.hash == hash && !self.key_is_int && *text == *unsafe { Str::from_raw_ref(&self.key_bits) }
            }
        }
    }

    /// # Safety
    /// The entry has left its map, and is not used again.
    #[inline(always)]
    unsafe fn release(&self) {
        // SAFETY: it owned both.
        drop(unsafe { (Value::from_raw(self.raw_key()), Value::from_raw(self.raw_value())) });
    }
}

/// A key cannot be added or removed while a walk lasts.
#[derive(Debug, PartialEq, Eq)]
pub struct BeingWalked;

#[derive(Default)]
pub struct Map {
    table: UnsafeCell<Table>,
    walks: Cell<usize>,
}

impl Native for Map {
    const NAME: &'static str = "MapBox";
    const PUBLIC: bool = true;
    const SENDING: Option<Sending<Self>> = Sending::CARRY;
    const TRACING: Option<Tracing<Self>> = Tracing::TRACE;

    fn text(&self, out: &mut String, _: usize) -> Option<Value> {
        _ = write!(out, "MapBox(size={})", self.len());
        None
    }
}

// SAFETY: the map owns each value, and dropping it only releases them.
unsafe impl Trace for Map {
    unsafe fn trace(&self, visit: Visit) -> usize {
        // SAFETY: the map keeps its values alive, and `visit` does not change it.
        unsafe {
            for child in self.table().iter().filter_map(|entry| Object::from_value(entry.raw_value())) {
                visit(child);
            }
            self.table().capacity()
        }
    }
}

// SAFETY: it holds only its keys and values, and takes its table along. A walked map is shared, and so copied.
unsafe impl Carry for Map {
    fn copy(&self, world: &World) -> Self {
        // SAFETY: nothing changes this map meanwhile, so it keeps the keys and values alive.
        unsafe {
            let table = self.table().copy(&world.heap);
            let held = table.iter().flat_map(|entry| [entry.raw_key(), entry.raw_value()]);
            for child in held.filter_map(|value| Object::from_value(value)) {
                child.add_references(1);
            }
            Self { table: UnsafeCell::new(table), walks: Cell::new(0) }
        }
    }

    unsafe fn replace_children(&mut self, _: &World, replace: &mut dyn FnMut(Value) -> Value) {
        for entry in self.table.get_mut().iter_mut() {
            // SAFETY: the key moves out, and an equal one takes its place.
            entry.key_bits = replace(unsafe { Value::from_raw(entry.raw_key()) }).into_raw().bits;
            entry.replace(replace(entry.replace(Value::NULL)));
        }
    }

    unsafe fn travel(&mut self, journey: &Journey) {
        // SAFETY: as the caller promises.
        unsafe { self.table.get_mut().travel(journey) }
    }

    fn step_to(&self, child: &Value) -> Option<String> {
        self.walk(|mut entries| {
            entries.find(|(_, value)| value == child)?.0.with_text(|key| Some(format!("[{key:?}]")))
        })
    }
}

impl Drop for Map {
    #[inline]
    fn drop(&mut self) {
        let table = self.table.get_mut();
        for entry in table.iter() {
            // SAFETY: the table is cleared next.
            unsafe { entry.release() };
        }
        World::with_current(|world| table.clear(&world.heap));
    }
}

impl Map {
    pub fn create(world: &World) -> Handle<Self> {
        Handle::new(world, Self::default())
    }

    /// An empty map, in which `count` keys are about to be stored.
    #[inline(always)]
    pub fn with_room(world: &World, count: usize) -> Handle<Self> {
        Handle::new(world, Self { table: UnsafeCell::new(Table::with_room(&world.heap, count)), walks: Cell::new(0) })
    }

    /// # Safety
    /// No key is added or removed while the result is used.
    #[inline(always)]
    unsafe fn table(&self) -> &Table {
        // SAFETY: only that takes the table mutably.
        unsafe { &*self.table.get() }
    }

    /// Runs `change`, unless the map is being walked.
    ///
    /// # Safety
    /// `change` neither reaches a map nor drops a handle.
    #[inline(always)]
    unsafe fn change<R>(&self, change: impl FnOnce(&mut Table) -> R) -> Result<R, BeingWalked> {
        // SAFETY: only a walk keeps a reference to the table while other code runs.
        if self.walks.get() == 0 { Ok(change(unsafe { &mut *self.table.get() })) } else { Err(BeingWalked) }
    }

    #[inline]
    pub fn len(&self) -> usize {
        // SAFETY: it only reads.
        unsafe { self.table() }.len()
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Each form of key has a closure of its own, so that its search does not ask again which form it is.
    ///
    /// # Safety
    /// As for [`Self::table`].
    #[inline(always)]
    unsafe fn find(&self, key: Key) -> Option<&Entry> {
        // SAFETY: as the caller promises.
        let (table, hash) = (unsafe { self.table() }, key.hash());
        match key {
            Key::Int(number) => table.find(hash, move |entry| entry.has_key(Key::Int(number), hash)),
            Key::Short(text) => table.find(hash, move |entry| entry.has_key(Key::Short(text), hash)),
            Key::Long(text) => table.find(hash, move |entry| entry.has_key(Key::Long(text), hash)),
        }
    }

    #[inline(always)]
    pub fn get(&self, key: Key) -> Option<Value> {
        // SAFETY: the entry is read at once.
        unsafe { self.find(key) }.map(Entry::value)
    }

    #[inline(always)]
    pub fn contains(&self, key: Key) -> bool {
        // SAFETY: the entry is not used.
        unsafe { self.find(key) }.is_some()
    }

    #[inline(always)]
    pub fn insert(&self, world: &World, key: Key, value: Value) -> Result<(), BeingWalked> {
        // SAFETY: the old value is dropped only when the entry is no longer used. Adding drops nothing.
        unsafe {
            if let Some(entry) = self.find(key) {
                entry.replace(value);
                return Ok(());
            }
            self.change(|table| {
                let (hash, key_is_int) = (key.hash(), matches!(key, Key::Int(_)));
                let (key_bits, value) = (key.to_value().into_raw().bits, value.into_raw());
                let (value_bits, value_tag) = (Cell::new(value.bits), Cell::new(value.tag as u8));
                table.add(&world.heap, Entry { key_bits, value_bits, hash, key_is_int, value_tag });
            })
        }
    }

    /// Tells whether the key was there.
    #[inline]
    pub fn remove(&self, world: &World, key: Key) -> Result<bool, BeingWalked> {
        let hash = key.hash();
        // SAFETY: the entry is released only once it has left the table.
        unsafe {
            match self.change(|table| table.remove(&world.heap, hash, |entry| entry.has_key(key, hash))) {
                Ok(Some(entry)) => entry.release(),
                Err(refusal) if self.contains(key) => return Err(refusal),
                _ => return Ok(false),
            }
        }
        Ok(true)
    }

    pub fn clear(&self) -> Result<(), BeingWalked> {
        if !self.is_empty() {
            // SAFETY: the entries are released only once they have left this map.
            let table = unsafe { self.change(std::mem::take) }?;
            drop(Self { table: UnsafeCell::new(table), walks: Cell::new(0) });
        }
        Ok(())
    }

    /// Runs `action` on the entries, in the order of the keys' texts. Meanwhile the map keeps its keys.
    #[inline]
    pub fn walk<R>(&self, action: impl FnOnce(Entries) -> R) -> R {
        self.walks.update(|walks| walks + 1);
        // SAFETY: the map is being walked.
        let result = action(Entries(unsafe { self.sorted() }.into_iter()));
        self.walks.update(|walks| walks - 1);
        result
    }

    /// Whether `test` holds for every entry, in no order. Meanwhile the map keeps its keys.
    pub fn all(&self, mut test: impl FnMut(Key, Value) -> bool) -> bool {
        self.walks.update(|walks| walks + 1);
        // SAFETY: the map is being walked.
        let result = unsafe { self.table() }.iter().all(|entry| test(entry.key(), entry.value()));
        self.walks.update(|walks| walks - 1);
        result
    }

    /// # Safety
    /// As for [`Self::table`].
    #[inline]
    unsafe fn sorted(&self) -> Sorted<'_> {
        let mut sorted = Sorted::new();
        sorted.reserve_exact(self.len());
        // SAFETY: as the caller promises.
        for entry in unsafe { self.table() }.iter() {
            sorted.push((entry.key().prefix(), entry));
        }
        sorted.sort_unstable_by(|left, right| left.0.cmp(&right.0).then_with(|| left.1.key().compare(right.1.key())));
        sorted
    }
}

/// Each entry comes with the start of its key's text.
type Sorted<'a> = SmallVec<[(u64, &'a Entry); 8]>;

/// The keys and values of a map that is being walked.
pub struct Entries<'a>(<Sorted<'a> as IntoIterator>::IntoIter);

impl<'a> Entries<'a> {
    #[inline]
    pub fn keys(self) -> impl Iterator<Item = Key<'a>> {
        self.0.map(|(_, entry)| entry.key())
    }
}

impl<'a> Iterator for Entries<'a> {
    type Item = (Key<'a>, Value);

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        self.0.next().map(|(_, entry)| (entry.key(), entry.value()))
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        self.0.size_hint()
    }
}

/// A walk that lasts until it is dropped.
pub struct MapWalk {
    map: Handle<Map>,
    /// In order. They stay where they are, as the map can gain or lose none.
    entries: Vec<*const Entry>,
}

impl Native for MapWalk {
    const NAME: &'static str = "Internal";
    const OBSERVABLE: bool = true;
    const TRACING: Option<Tracing<Self>> = Tracing::TRACE;
}

// SAFETY: it owns the map. Dropping it also writes the count of walks, which a dead map of a cycle still has.
unsafe impl Trace for MapWalk {
    unsafe fn trace(&self, visit: Visit) -> usize {
        visit(self.map.object());
        0
    }
}

impl MapWalk {
    #[inline]
    pub fn new(map: Handle<Map>) -> Self {
        map.walks.update(|walks| walks + 1);
        // SAFETY: the map is being walked.
        let entries = unsafe { map.sorted() }.iter().map(|&(_, entry)| &raw const *entry).collect();
        Self { map, entries }
    }

    #[inline]
    fn entry(&self, index: usize) -> Option<&Entry> {
        // SAFETY: the walk keeps the map alive, and its entries in place.
        self.entries.get(index).map(|&entry| unsafe { &*entry })
    }

    #[inline]
    pub fn key(&self, index: usize) -> Option<Key<'_>> {
        self.entry(index).map(Entry::key)
    }

    #[inline]
    pub fn value(&self, index: usize) -> Option<Value> {
        self.entry(index).map(Entry::value)
    }
}

impl Drop for MapWalk {
    fn drop(&mut self) {
        self.map.walks.update(|walks| walks - 1);
    }
}

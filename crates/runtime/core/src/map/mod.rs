//! Maps. Entries lie in the order in which they were stored, and only listing sorts.

mod key;
mod keys;
mod order;
mod table;
mod walk;

pub use key::Key;
pub(crate) use key::ObjectRules;
pub use keys::Keys;
pub use walk::MapWalk;

use crate::heap::{Journey, Visit};
use crate::world::{Carry, Handle, Native, Sending, Trace, Tracing, Value, World};
use std::cell::{Cell, UnsafeCell};
use std::fmt::Write;
use table::Table;

/// A key cannot be added or removed while a walk lasts.
#[derive(Debug, PartialEq, Eq)]
pub struct BeingWalked;

/// It starts as [`meguru_abi::map`] says.
#[repr(C)]
#[derive(Default)]
pub struct Map {
    table: UnsafeCell<Table>,
    walks: Cell<u32>,
    /// It was parsed from a document, and is written back in the order of its members.
    is_document: bool,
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

// SAFETY: the map owns each value, and each key unless all are strings. Dropping it only releases them.
unsafe impl Trace for Map {
    unsafe fn trace(&self, visit: Visit) -> usize {
        // SAFETY: `visit` does not change the map.
        let table = unsafe { self.table() };
        for child in table.children() {
            visit(child);
        }
        table.keys().used()
    }
}

// SAFETY: it holds only its keys and values, and takes its own blocks along. A walked map is shared, and so copied.
unsafe impl Carry for Map {
    fn copy(&self, world: &World) -> Self {
        // SAFETY: nothing changes this map meanwhile.
        Self::of(unsafe { self.table() }.copy(&world.heap), self.is_document)
    }

    unsafe fn replace_children(&mut self, world: &World, replace: &mut dyn FnMut(Value) -> Value) {
        let table = self.table.get_mut();
        table.stop_sharing(&world.heap);
        // SAFETY: the keys have one owner, the positions are below `used`, and `replace` gives equal values.
        unsafe {
            table.keys().replace_each(replace);
            for position in 0..table.keys().used() {
                table.replace(position, replace(table.replace(position, Value::NULL)));
            }
        }
    }

    unsafe fn travel(&mut self, journey: &Journey) {
        // SAFETY: as the caller promises. Its children have been replaced, so the keys have one owner.
        unsafe { self.table.get_mut().travel(journey) }
    }

    fn step_to(&self, child: &Value) -> Option<String> {
        // SAFETY: nothing here changes a map, and each position is that of a key.
        let key = unsafe {
            let table = self.table();
            let holder = table.keys().positions_from(0).find(|&position| table.value(position) == *child);
            holder.map(|position| World::with_current(|world| table.keys().key(position).to_value(world)))
        };
        Some(match &key {
            Some(key) if let Some(text) = key.as_str() => format!("[{text:?}]"),
            Some(key) if let Some(number) = key.as_int() => format!("[{number}]"),
            Some(_) => ".values()[…]".into(),
            None => ".keys()[…]".into(),
        })
    }
}

impl Map {
    #[inline(always)]
    fn of(table: Table, is_document: bool) -> Self {
        Self { table: UnsafeCell::new(table), walks: Cell::new(0), is_document }
    }

    pub fn create(world: &World) -> Handle<Self> {
        Handle::new(world, Self::default())
    }

    /// An empty map, in which `count` keys are about to be stored.
    #[inline(always)]
    pub fn with_room(world: &World, count: usize) -> Handle<Self> {
        Handle::new(world, Self::of(Table::with_room(&world.heap, count), false))
    }

    /// The same for an object of a document.
    pub fn document_with_room(world: &World, count: usize) -> Handle<Self> {
        Handle::new(world, Self::of(Table::with_room(&world.heap, count), true))
    }

    /// An object of a document, with a value for each of the keys in the order in which those were stored. None if the
    /// keys can have no more owners, and then no value has been taken.
    #[inline]
    pub fn document_with(world: &World, keys: &Keys, values: impl Iterator<Item = Value>) -> Option<Handle<Self>> {
        Some(Handle::new(world, Self::of(Table::with_keys(&world.heap, keys.share()?, values), true)))
    }

    /// Its present keys, for [`Self::document_with`]. None if it has lost one, or has objects among them.
    pub fn share_keys(&self) -> Option<Keys> {
        // SAFETY: it adds and removes no key.
        let keys = unsafe { self.table() }.keys();
        keys.choose_multiplier();
        keys.share()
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
    /// `change` neither reaches a map nor drops the last reference to one.
    #[inline(always)]
    unsafe fn change<R>(&self, change: impl FnOnce(&mut Table) -> R) -> Result<R, BeingWalked> {
        // SAFETY: no reference to the table is kept while other code runs.
        if self.walks.get() == 0 { Ok(change(unsafe { &mut *self.table.get() })) } else { Err(BeingWalked) }
    }

    #[inline]
    pub fn len(&self) -> usize {
        // SAFETY: it only reads.
        unsafe { self.table() }.keys().len()
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    #[inline(always)]
    fn position(&self, key: Key) -> Option<usize> {
        // SAFETY: a search adds and removes no key.
        unsafe { self.table() }.keys().position(key)
    }

    #[inline(always)]
    pub fn get(&self, key: Key) -> Option<Value> {
        // SAFETY: the position is that of a key.
        self.position(key).map(|position| unsafe { self.table().value(position) })
    }

    #[inline(always)]
    pub fn contains(&self, key: Key) -> bool {
        self.position(key).is_some()
    }

    #[inline(always)]
    pub fn insert(&self, world: &World, key: Key, value: Value) -> Result<(), BeingWalked> {
        // SAFETY: the old value is dropped only when the table is no longer used. Adding drops at most strings.
        unsafe {
            let Some(position) = self.position(key) else {
                return self.change(|table| table.add(&world.heap, key, value));
            };
            drop(self.table().replace(position, value));
        }
        Ok(())
    }

    /// Tells whether the key was there.
    #[inline]
    pub fn remove(&self, world: &World, key: Key) -> Result<bool, BeingWalked> {
        // SAFETY: what is removed is dropped only once it has left the table.
        match unsafe { self.change(|table| table.remove(&world.heap, key)) } {
            Ok(removed) => Ok(removed.is_some()),
            Err(refusal) if self.contains(key) => Err(refusal),
            Err(BeingWalked) => Ok(false),
        }
    }

    pub fn clear(&self) -> Result<(), BeingWalked> {
        if !self.is_empty() {
            // SAFETY: the table is dropped only once it has left this map.
            drop(unsafe { self.change(std::mem::take) }?);
        }
        Ok(())
    }

    /// The values that two maps have for each key, in no order, if they have the same keys.
    pub(crate) fn paired_values(&self, other: &Self) -> Option<Vec<(Value, Value)>> {
        if self.len() != other.len() {
            return None;
        }
        // SAFETY: each position is that of a key. A search replaces only a key at another address than the one sought.
        unsafe {
            let table = self.table();
            let pair = |position| Some((table.value(position), other.get(table.keys().key(position))?));
            table.keys().positions_from(0).map(pair).collect()
        }
    }
}

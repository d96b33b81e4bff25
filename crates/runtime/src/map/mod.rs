//! Maps. A key stands for its text, but the text of an integer is kept as the integer. Only listing sorts.

mod key;
pub mod methods;
mod table;

pub use key::Key;

use crate::abi::{ClassId, Value, class};
use crate::object::{Native, Payload};
use crate::string::Str;
use crate::world::World;
use smallvec::SmallVec;
use std::cell::Cell;
use table::Table;

#[derive(Clone)]
struct Entry {
    key_bits: u64,
    value_bits: Cell<u64>,
    hash: u32,
    key_is_int: bool,
    value_tag: Cell<u8>,
}

impl Entry {
    #[inline]
    fn key(&self) -> Key {
        if self.key_is_int { Key::Int(self.key_bits as i64) } else { Key::of_other_text(Str::from_word(self.key_bits)) }
    }

    #[inline]
    fn value(&self) -> Value {
        Value { tag: self.value_tag.get().into(), bits: self.value_bits.get() }
    }

    #[inline]
    fn replace(&self, value: Value) -> Value {
        Value { tag: self.value_tag.replace(value.tag as u8).into(), bits: self.value_bits.replace(value.bits) }
    }

    #[inline(always)]
    fn has_key(&self, key: Key, hash: u32) -> bool {
        match key {
            Key::Int(number) => self.key_bits == number as u64 && self.key_is_int,
            Key::Short(text) => self.key_bits == text.word() && !self.key_is_int,
            Key::Long(text) => self.hash == hash && !self.key_is_int && text.equals(Str::from_word(self.key_bits)),
        }
    }

    #[inline(always)]
    fn release(&self, world: &mut World) {
        world.release(self.key());
        world.release(self.value());
    }
}

/// The table comes first, where a zombie keeps its size, since a walk may outlive its map within a cycle.
#[repr(C)]
#[derive(Default)]
pub struct Map {
    table: Table,
    walks: usize,
}

impl Payload for Map {
    const CLASS: ClassId = class::MAP;
}

impl Map {
    pub fn create(world: &mut World) -> Native<Self> {
        Native::new(world, Self::default())
    }

    /// A new map with the same keys and values, retained.
    pub fn copy(&self, world: &mut World) -> Native<Self> {
        let table = self.table.copy(&mut world.heap);
        for entry in table.iter() {
            Value::from(entry.key()).retain();
            entry.value().retain();
        }
        Native::new(world, Self { table, walks: 0 })
    }

    pub fn len(&self) -> usize {
        self.table.len()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub(crate) fn capacity(&self) -> usize {
        self.table.capacity()
    }

    /// Each form of key has a closure of its own, so that its search does not ask again which form it is.
    #[inline(always)]
    fn find(&self, key: Key) -> Option<&Entry> {
        let hash = key.hash();
        match key {
            Key::Int(number) => self.table.find(hash, move |entry| entry.has_key(Key::Int(number), hash)),
            Key::Short(text) => self.table.find(hash, move |entry| entry.has_key(Key::Short(text), hash)),
            Key::Long(text) => self.table.find(hash, move |entry| entry.has_key(Key::Long(text), hash)),
        }
    }

    /// The value of `key`, borrowed.
    #[inline(always)]
    pub fn get(&self, key: Key) -> Option<Value> {
        self.find(key).map(Entry::value)
    }

    /// Stores an owned value if the key is there, and gives the value that it replaces.
    #[inline(always)]
    fn replace(&mut self, key: Key, value: Value) -> Option<Value> {
        self.find(key).map(|entry| entry.replace(value))
    }

    /// Adds a key that is not there, retaining it, with an owned value.
    #[inline(always)]
    fn add(&mut self, world: &mut World, key: Key, value: Value) {
        let (hash, key_bits, key_is_int) = (key.hash(), Value::from(key).retain().bits, matches!(key, Key::Int(_)));
        let (value_bits, value_tag) = (Cell::new(value.bits), Cell::new(value.tag as u8));
        let entry = Entry { key_bits, value_bits, hash, key_is_int, value_tag };
        self.table.add(&mut world.heap, entry);
    }

    /// Stores an owned value under a borrowed key, whether or not the map is being walked.
    pub fn insert(&mut self, world: &mut World, key: Key, value: Value) {
        match self.replace(key, value) {
            Some(old) => world.release(old),
            None => self.add(world, key, value),
        }
    }

    fn remove(&mut self, world: &mut World, key: Key) -> bool {
        let hash = key.hash();
        let removed = self.table.remove(&mut world.heap, hash, |entry| entry.has_key(key, hash));
        removed.inspect(|entry| entry.release(world)).is_some()
    }

    /// The keys and values, borrowed, in no order.
    pub fn entries(&self) -> impl Iterator<Item = (Key, Value)> {
        self.table.iter().map(|entry| (entry.key(), entry.value()))
    }

    /// The keys and values, borrowed, in the order of the keys' texts.
    #[inline]
    pub fn sorted_entries(&self) -> impl DoubleEndedIterator<Item = (Key, Value)> {
        let mut sorted = SmallVec::<[(u64, &Entry); 8]>::new();
        sorted.reserve_exact(self.len());
        self.table.iter().for_each(|entry| sorted.push((entry.key().prefix(), entry)));
        sorted.sort_unstable_by(|left, right| left.0.cmp(&right.0).then_with(|| left.1.key().compare(right.1.key())));
        (0..sorted.len()).map(move |index| (sorted[index].1.key(), sorted[index].1.value()))
    }

    /// Replaces each key and value by an equal one, which is how they are copied to another world.
    pub fn replace_each(&mut self, mut replace: impl FnMut(Value) -> Value) {
        for entry in self.table.iter_mut() {
            entry.key_bits = replace(entry.key().into()).bits;
            entry.replace(replace(entry.value()));
        }
    }

    #[inline(always)]
    pub(crate) fn release(mut self, world: &mut World) {
        self.table.iter().for_each(|entry| entry.release(world));
        self.table.clear(&mut world.heap);
    }
}

/// The keys of a map in order. They are borrowed, as the map can lose none while this lives.
pub struct MapWalk {
    map: Native<Map>,
    keys: Vec<Key>,
}

impl Payload for MapWalk {
    const CLASS: ClassId = class::MAP_WALK;
}

impl MapWalk {
    pub(crate) fn map(&self) -> Native<Map> {
        self.map
    }

    pub(crate) fn release(mut self, world: &mut World) {
        self.map.walks -= 1;
        world.release(self.map);
    }
}

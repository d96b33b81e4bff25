//! Maps. A key stands for its text, but the text of an integer is kept as the integer. Only listing sorts.

mod key;
pub mod methods;

pub use key::Key;

use crate::abi::{ClassId, Value, class};
use crate::heap::out_of_memory;
use crate::object::{Native, Payload};
use crate::string::Str;
use crate::world::World;
use hashbrown::HashTable;

#[derive(Clone, Copy)]
struct Entry {
    key_bits: u64,
    value_bits: u64,
    hash: u32,
    key_is_int: bool,
    value_tag: u8,
}

impl Entry {
    #[inline]
    fn key(&self) -> Key {
        if self.key_is_int { Key::Int(self.key_bits as i64) } else { Key::Str(Str::from_word(self.key_bits)) }
    }

    #[inline]
    fn value(&self) -> Value {
        Value { tag: self.value_tag.into(), bits: self.value_bits }
    }

    #[inline]
    fn replace(&mut self, value: Value) -> Value {
        let old = self.value();
        (self.value_tag, self.value_bits) = (value.tag as u8, value.bits);
        old
    }

    #[inline]
    fn has_key(&self, key: Key, hash: u32) -> bool {
        match key {
            Key::Int(number) => self.key_bits == number as u64 && self.key_is_int,
            Key::Str(_) if self.key_is_int => false,
            Key::Str(text) => {
                self.key_bits == text.word() || self.hash == hash && text.equals(Str::from_word(self.key_bits))
            }
        }
    }

    fn release(&self, world: &mut World) {
        world.release(self.key());
        world.release(self.value());
    }
}

/// The table picks a bucket by the low bits of a hash, and tells entries apart by the top seven.
#[inline]
fn spread(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

/// The table comes first, where a zombie keeps its size, since a walk may outlive its map within a cycle.
#[repr(C)]
#[derive(Default)]
pub struct Map {
    table: HashTable<Entry>,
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
        let table = self.table.clone();
        world.heap.taken += table.allocation_size() as isize;
        for entry in &table {
            Value::from(entry.key()).retain();
            entry.value().retain();
        }
        Native::new(world, Self { table, walks: 0 })
    }

    pub fn len(&self) -> usize {
        self.table.len()
    }

    pub fn is_empty(&self) -> bool {
        self.table.is_empty()
    }

    pub(crate) fn capacity(&self) -> usize {
        self.table.capacity()
    }

    /// The value of `key`, borrowed.
    #[inline]
    pub fn get(&self, key: Key) -> Option<Value> {
        let hash = key.hash();
        self.table.find(spread(hash), |entry| entry.has_key(key, hash)).map(Entry::value)
    }

    /// Stores an owned value if the key is there, and gives the value that it replaces.
    #[inline]
    fn replace(&mut self, key: Key, value: Value) -> Option<Value> {
        let hash = key.hash();
        self.table.find_mut(spread(hash), |entry| entry.has_key(key, hash)).map(|entry| entry.replace(value))
    }

    /// Adds a key that is not there, retaining it, with an owned value.
    #[inline]
    fn add(&mut self, world: &mut World, key: Key, value: Value) {
        if self.table.len() == self.table.capacity() {
            self.resize(world, |table| {
                if table.try_reserve(1, |entry| spread(entry.hash)).is_err() {
                    out_of_memory(2 * table.allocation_size());
                }
            });
        }
        let (hash, key_bits, key_is_int) = (key.hash(), Value::from(key).retain().bits, matches!(key, Key::Int(_)));
        let entry = Entry { key_bits, value_bits: value.bits, hash, key_is_int, value_tag: value.tag as u8 };
        self.table.insert_unique(spread(hash), entry, |entry| spread(entry.hash));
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
        let Ok(found) = self.table.find_entry(spread(hash), |entry| entry.has_key(key, hash)) else { return false };
        found.remove().0.release(world);
        // Listing takes time for each bucket, so a map that has mostly been emptied gives them up.
        if self.table.allocation_size() > 32 * size_of::<Entry>() * (self.len() + 16) {
            self.resize(world, |table| table.shrink_to(2 * table.len(), |entry| spread(entry.hash)));
        }
        true
    }

    /// Runs `change` and tells the heap, which paces the cycle collector, what that did to the table's size.
    #[inline(never)]
    fn resize(&mut self, world: &mut World, change: impl FnOnce(&mut HashTable<Entry>)) {
        world.heap.taken -= self.table.allocation_size() as isize;
        change(&mut self.table);
        world.heap.taken += self.table.allocation_size() as isize;
    }

    /// The keys and values, borrowed, in no order.
    pub fn entries(&self) -> impl Iterator<Item = (Key, Value)> {
        self.table.iter().map(|entry| (entry.key(), entry.value()))
    }

    /// The keys and values, borrowed, in the order of the keys' texts.
    pub fn sorted_entries(&self) -> Vec<(Key, Value)> {
        let mut sorted: Vec<(u64, &Entry)> = self.table.iter().map(|entry| (entry.key().prefix(), entry)).collect();
        sorted.sort_unstable_by(|left, right| left.0.cmp(&right.0).then_with(|| left.1.key().compare(right.1.key())));
        sorted.into_iter().map(|(_, entry)| (entry.key(), entry.value())).collect()
    }

    /// Replaces each key and value by an equal one, which is how they are copied to another world.
    pub fn replace_each(&mut self, mut replace: impl FnMut(Value) -> Value) {
        for entry in &mut self.table {
            entry.key_bits = replace(entry.key().into()).bits;
            entry.replace(replace(entry.value()));
        }
    }

    pub(crate) fn release(self, world: &mut World) {
        world.heap.taken -= self.table.allocation_size() as isize;
        self.table.iter().for_each(|entry| entry.release(world));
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

//! Lists the entries of a map, which keeps its keys meanwhile.

use super::Map;
use super::order::Listing;
use crate::heap::Visit;
use crate::world::{Handle, Native, Trace, Tracing, Value, World};

/// A walk that lasts until it is dropped.
pub struct MapWalk {
    map: Handle<Map>,
    /// The positions stay good, as the map can gain or lose no key.
    listing: Listing,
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
    /// In the order of the keys.
    #[inline]
    pub fn new(map: Handle<Map>) -> Self {
        // SAFETY: sorting changes no map.
        let listing = unsafe { map.table() }.keys().in_order();
        Self::of(map, listing)
    }

    /// The members of a parsed document in the order in which they came, and any other map in the order of its keys.
    pub fn as_document(map: Handle<Map>) -> Self {
        if !map.is_document {
            return Self::new(map);
        }
        // SAFETY: it only reads.
        let listing = unsafe { map.table() }.keys().in_stored_order();
        Self::of(map, listing)
    }

    #[inline]
    fn of(map: Handle<Map>, listing: Listing) -> Self {
        map.walks.update(|walks| walks + 1);
        Self { map, listing }
    }

    #[inline]
    pub fn key(&self, world: &World, index: usize) -> Option<Value> {
        // SAFETY: the position is that of a key, which is used at once.
        self.listing.get(index).map(|position| unsafe { self.map.table().keys().key(position) }.to_value(world))
    }

    #[inline]
    pub fn value(&self, index: usize) -> Option<Value> {
        // SAFETY: the position is that of a key.
        self.listing.get(index).map(|position| unsafe { self.map.table().value(position) })
    }

    pub fn keys(&self, world: &World) -> impl Iterator<Item = Value> {
        (0..self.map.len()).map(|index| self.key(world, index).unwrap_or_default())
    }

    pub fn values(&self) -> impl Iterator<Item = Value> {
        (0..self.map.len()).map(|index| self.value(index).unwrap_or_default())
    }
}

impl Drop for MapWalk {
    fn drop(&mut self) {
        self.map.walks.update(|walks| walks - 1);
    }
}

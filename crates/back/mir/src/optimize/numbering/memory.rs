//! Remembers what was last loaded from or stored to each address.

use super::Numbering;
use crate::graph::LoopTree;
use crate::ir::{Block, Function, Location, Places, Value};
use cranelift_entity::SecondaryMap;

/// Remembering more loads costs compile time, and registers at run time.
const MOST_REMEMBERED: usize = 24;

#[derive(Clone, Copy, PartialEq)]
struct Content {
    location: Location,
    value: Value,
}

#[derive(Clone, Default)]
pub struct Memory {
    /// Oldest first.
    contents: Vec<Content>,
}

impl Memory {
    /// The value that the load is known to give. Otherwise its result is remembered.
    pub fn load(&mut self, function: &Function, location: Location, result: Value) -> Option<Value> {
        if location.access.places == Places::VOLATILE {
            return None;
        }
        let is_same = |known: &&Content| known.location == location && function.ty(known.value) == function.ty(result);
        if let Some(known) = self.contents.iter().find(is_same) {
            return Some(known.value);
        }
        self.note(location, result);
        None
    }

    pub fn store(&mut self, location: Location, value: Value) {
        let stored = location.access;
        self.contents.retain(|known| {
            let access = known.location.access;
            !access.places.overlaps(stored.places) || access.offset != stored.offset
        });
        if stored.bytes == 8 && stored.places != Places::VOLATILE {
            self.note(location, value);
        }
    }

    pub fn forget(&mut self, written: Places) {
        self.contents.retain(|known| !known.location.access.places.overlaps(written));
    }

    fn note(&mut self, location: Location, value: Value) {
        if self.contents.len() == MOST_REMEMBERED {
            self.contents.remove(0);
        }
        self.contents.push(Content { location, value });
    }
}

/// What the loop that starts at each header may write.
pub fn loop_writes(function: &Function, tree: &LoopTree) -> SecondaryMap<Block, Option<Places>> {
    let mut writes = SecondaryMap::<Block, Option<Places>>::new();
    for inner in &tree.loops {
        let own = inner.blocks.iter().map(|&block| function.blocks[block].writes());
        let nested = inner.children.iter().filter_map(|&child| writes[tree.loops[child].header]);
        writes[inner.header] = own.chain(nested).reduce(Places::and);
    }
    writes
}

impl Numbering<'_> {
    /// What every way into the block agrees on, less what a loop that starts there may write.
    pub(super) fn memory_before(&self, block: Block) -> Memory {
        let (back, forward): (Vec<Block>, Vec<Block>) =
            self.graph.predecessors(block).partition(|&from| self.dominators.dominates(block, from));
        let [first, ref others @ ..] = forward[..] else { return Memory::default() };
        let mut memory = self.memory_after[first].clone();
        for &other in others {
            memory.contents.retain(|known| self.memory_after[other].contents.contains(known));
        }
        if !back.is_empty() {
            memory.forget(self.loop_writes[block].unwrap_or(Places::ALL));
        }
        memory
    }
}

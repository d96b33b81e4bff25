//! Collects cycles by trial deletion (Bacon and Rajan, "Concurrent Cycle Collection in Reference Counted Systems").
//!
//! A cycle is closed by a store, so the roots here are the objects that were stored into, for as long as they live.
//! That keeps releases free of a barrier. Each trace is paid for by the suspects or bytes that are new since the last.

use crate::abi::class;
use crate::array::Array;
use crate::control;
use crate::map::Map;
use crate::object::{Native, Object, flag};
use crate::world::World;

const FEWEST_NEW_SUSPECTS: usize = 10_000;
const FEWEST_NEW_BYTES: isize = 8 << 20;
/// The growth, in bytes, that pays for tracing one living object or element again.
const BYTES_PER_STEP: isize = 32;

pub struct Collector {
    suspects: Vec<Object>,
    /// The lengths of the list at which to remove its zombies, and to trace if that leaves as many.
    purge_at: usize,
    trace_at: usize,
    /// The least that the heap has taken since the last trace, and by how much it may exceed that before the next.
    lowest_taken: isize,
    allowed_growth: isize,
}

impl Default for Collector {
    fn default() -> Self {
        Self {
            suspects: Vec::new(),
            purge_at: FEWEST_NEW_SUSPECTS,
            trace_at: FEWEST_NEW_SUSPECTS,
            lowest_taken: 0,
            allowed_growth: FEWEST_NEW_BYTES,
        }
    }
}

impl World {
    /// Notes that `object` may be on a cycle. This may collect, so every object must be consistent.
    #[inline]
    pub fn suspect(&mut self, object: Object) {
        self.add_suspect(object);
        let collector = &mut self.collector;
        collector.lowest_taken = collector.lowest_taken.min(self.heap.taken);
        let has_grown = self.heap.taken - collector.lowest_taken > collector.allowed_growth;
        if has_grown || collector.suspects.len() >= collector.purge_at {
            self.purge_zombies();
            if has_grown || self.collector.suspects.len() >= self.collector.trace_at {
                self.collect_cycles();
            }
        }
    }

    /// As [`Self::suspect`], but it never collects.
    #[inline]
    pub fn add_suspect(&mut self, object: Object) {
        if !object.has(flag::SUSPECTED) {
            object.set(flag::SUSPECTED);
            self.collector.suspects.push(object);
        }
    }

    /// Frees every unreachable cycle, except those with handlers to run, which are queued to be cancelled.
    pub fn collect_cycles(&mut self) {
        self.purge_zombies();
        let (mut garbage, mut living_steps) = self.find_garbage();
        let mut rescued = false;
        for &object in &garbage {
            rescued |= self.program.is_control(object.class()) && control::rescue(self, object);
        }
        if rescued {
            (garbage, living_steps) = self.find_garbage();
        }
        // The extra count keeps garbage from destroying other garbage, and as a suspect each keeps its header.
        for &object in &garbage {
            self.add_suspect(object.retain());
        }
        for object in garbage {
            self.destroy(object);
        }
        self.purge_zombies();
        let collector = &mut self.collector;
        collector.trace_at = collector.suspects.len() + living_steps.max(FEWEST_NEW_SUSPECTS);
        collector.lowest_taken = self.heap.taken;
        collector.allowed_growth = (living_steps as isize * BYTES_PER_STEP).max(FEWEST_NEW_BYTES);
    }

    #[inline(never)]
    pub(crate) fn purge_zombies(&mut self) {
        let collector = &mut self.collector;
        collector.suspects.retain(|&object| {
            let is_zombie = object.has(flag::ZOMBIE);
            if is_zombie {
                self.heap.free_zombie(object);
            }
            !is_zombie
        });
        collector.purge_at = collector.suspects.len() + collector.suspects.len().max(FEWEST_NEW_SUSPECTS);
    }

    /// The objects that only garbage refers to, and the work spent on the others. Counts end as they began.
    fn find_garbage(&self) -> (Vec<Object>, usize) {
        let mut reached = self.subtract_inner_references();
        let mut living_steps = 0;
        let mut living = Vec::new();
        let acquit = |object: Object, living: &mut Vec<Object>| {
            if object.has(flag::ON_TRIAL) {
                object.clear(flag::ON_TRIAL);
                living.push(object);
            }
        };
        for &object in &reached {
            if object.count() > 0 {
                acquit(object, &mut living);
            }
            while let Some(object) = living.pop() {
                living_steps += steps_to_trace(object);
                self.for_each_container(object, |child| acquit(child.retain(), &mut living));
            }
        }
        reached.retain(|object| object.has(flag::ON_TRIAL));
        for &object in &reached {
            object.clear(flag::ON_TRIAL);
            self.for_each_container(object, |child| _ = child.retain());
        }
        (reached, living_steps)
    }

    /// Puts all that the suspects reach on trial, each counting only its references from outside.
    fn subtract_inner_references(&self) -> Vec<Object> {
        let mut reached = self.collector.suspects.clone();
        reached.iter().for_each(|object| object.set(flag::ON_TRIAL));
        let mut next = 0;
        while let Some(&object) = reached.get(next) {
            next += 1;
            self.for_each_container(object, |child| {
                child.decrement();
                if !child.has(flag::ON_TRIAL) {
                    child.set(flag::ON_TRIAL);
                    reached.push(child);
                }
            });
        }
        reached
    }

    /// Visits the children that are not strings and have more than a header: the only ones that can be on a cycle.
    #[inline]
    fn for_each_container(&self, object: Object, mut visit: impl FnMut(Object)) {
        self.for_each_child(object, |child| {
            let is_leaf = match child.class() {
                class::STRING => true,
                class::FIRST_OF_PROGRAM.. => self.class(child.class()).size <= 8,
                _ => false,
            };
            if !is_leaf {
                visit(child);
            }
        });
    }
}

fn steps_to_trace(object: Object) -> usize {
    1 + match object.class() {
        class::ARRAY => Native::<Array>::of(object).traced_length(),
        class::MAP => Native::<Map>::of(object).capacity(),
        _ => 0,
    }
}

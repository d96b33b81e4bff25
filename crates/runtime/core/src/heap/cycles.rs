//! Collects cycles by trial deletion (Bacon and Rajan, "Concurrent Cycle Collection in Reference Counted Systems").
//!
//! A cycle is closed by a store, so the roots here are the objects that were stored into, for as long as they live.
//! That keeps releases free of a barrier. Each trace is paid for by the suspects or bytes that are new since the last.

use super::layout::Layout;
use super::object::flag;
use super::{Heap, Object};
use meguru_abi::header;

const FEWEST_NEW_SUSPECTS: usize = 10_000;
const FEWEST_NEW_BYTES: isize = 8 << 20;
/// The growth, in bytes, that pays for tracing one living object or element again.
const BYTES_PER_STEP: isize = 32;

pub(super) struct Collector {
    /// Each is alive or a zombie.
    suspects: Vec<Object<'static>>,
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

struct Verdict {
    /// The objects that only garbage refers to.
    garbage: Vec<Object<'static>>,
    /// The work that was spent on the others.
    living_steps: usize,
}

impl Heap {
    /// Notes that `object` may be on a cycle, and collects if that is due.
    ///
    /// # Safety
    /// As for [`Self::add_suspect`] and [`Self::collect_cycles`].
    #[inline]
    pub unsafe fn suspect(&self, object: Object) {
        // SAFETY: as the caller promises.
        unsafe {
            self.add_suspect(object);
            self.collect_if_due();
        }
    }

    /// Notes that `object` may be on a cycle.
    ///
    /// # Safety
    /// The object is on this heap, and is not a string.
    #[inline]
    pub unsafe fn add_suspect(&self, object: Object) {
        if !object.has(flag::SUSPECTED) {
            object.set(flag::SUSPECTED);
            // SAFETY: the cell of a suspect stays until it leaves the list.
            self.collector.borrow_mut().suspects.push(unsafe { object.unbound() });
        }
    }

    /// # Safety
    /// As for [`Self::collect_cycles`].
    #[inline]
    pub unsafe fn collect_if_due(&self) {
        let (mut collector, taken) = (self.collector.borrow_mut(), self.taken.get());
        collector.lowest_taken = collector.lowest_taken.min(taken);
        let has_grown = taken - collector.lowest_taken > collector.allowed_growth;
        if has_grown || collector.suspects.len() >= collector.purge_at {
            self.purge_zombies(&mut collector);
            if has_grown || collector.suspects.len() >= collector.trace_at {
                drop(collector);
                // SAFETY: as the caller promises.
                unsafe { self.collect_cycles() };
            }
        }
    }

    /// Frees every unreachable cycle, except those with handlers to run, which are queued to be cancelled.
    ///
    /// # Safety
    /// No object is being built, changed or destroyed.
    pub unsafe fn collect_cycles(&self) {
        self.purge_zombies(&mut self.collector.borrow_mut());
        let mut verdict = self.find_garbage();
        let mut rescued = false;
        for &object in &verdict.garbage {
            if let Layout::Native(reclaim) = self.layouts.of(object.class()) {
                // SAFETY: this is the function for the object's class.
                rescued |= unsafe { (reclaim.rescue)(object) };
            }
        }
        if rescued {
            verdict = self.find_garbage();
        }
        // SAFETY: nothing else reaches the garbage. The extra count keeps garbage from destroying other garbage, and
        // as a suspect each keeps its header.
        unsafe {
            for &object in &verdict.garbage {
                object.add_references(1);
                self.add_suspect(object);
            }
            for object in verdict.garbage {
                self.destroy(object);
            }
        }
        let collector = &mut self.collector.borrow_mut();
        self.purge_zombies(collector);
        collector.trace_at = collector.suspects.len() + verdict.living_steps.max(FEWEST_NEW_SUSPECTS);
        collector.lowest_taken = self.taken.get();
        collector.allowed_growth = (verdict.living_steps as isize * BYTES_PER_STEP).max(FEWEST_NEW_BYTES);
    }

    #[inline(never)]
    fn purge_zombies(&self, collector: &mut Collector) {
        collector.suspects.retain(|&object| {
            let is_zombie = object.has(flag::ZOMBIE);
            if is_zombie {
                // SAFETY: only this list points to a zombie, which keeps its size after its header.
                unsafe { self.return_block(object.cell(), object.read(header::SIZE as u32)) };
            }
            !is_zombie
        });
        collector.purge_at = collector.suspects.len() + collector.suspects.len().max(FEWEST_NEW_SUSPECTS);
    }

    /// Counts end as they began.
    fn find_garbage(&self) -> Verdict {
        let mut reached = self.subtract_inner_references();
        let mut living_steps = 0;
        let mut living = Vec::new();
        let acquit = |object: Object<'static>, living: &mut Vec<_>| {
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
                living_steps += 1 + self.for_each_container(object, |child| {
                    child.add_references(1);
                    acquit(child, &mut living);
                });
            }
        }
        reached.retain(|object| object.has(flag::ON_TRIAL));
        for &object in &reached {
            object.clear(flag::ON_TRIAL);
            self.for_each_container(object, |child| child.add_references(1));
        }
        Verdict { garbage: reached, living_steps }
    }

    /// Puts all that the suspects reach on trial, each counting only its references from outside.
    fn subtract_inner_references(&self) -> Vec<Object<'static>> {
        let mut reached = self.collector.borrow().suspects.clone();
        for object in &reached {
            object.set(flag::ON_TRIAL);
        }
        let mut next = 0;
        while let Some(&object) = reached.get(next) {
            next += 1;
            self.for_each_container(object, |child| {
                // SAFETY: `find_garbage` counts the reference again before anything else runs.
                unsafe { child.decrement() };
                if !child.has(flag::ON_TRIAL) {
                    child.set(flag::ON_TRIAL);
                    reached.push(child);
                }
            });
        }
        reached
    }

    /// Visits the children that have children: the only ones that can be on a cycle.
    #[inline]
    fn for_each_container(&self, object: Object, mut visit: impl FnMut(Object<'static>)) -> usize {
        // SAFETY: a trace changes only headers, frees nothing, and reaches no frame.
        unsafe {
            self.for_each_child(object, |child| {
                if self.layouts.has_children(child.class()) {
                    visit(child);
                }
            })
        }
    }
}

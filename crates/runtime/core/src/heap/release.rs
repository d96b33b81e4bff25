//! Freeing objects, without recursion: what dies while something else is being destroyed waits on a stack.

use super::layout::{Layout, for_each_element, is_plain_array};
use super::object::flag;
use super::{Heap, Object};
use meguru_abi::{array, class, header, string};

/// A string whose bytes are in its own cell holds nothing.
#[inline(always)]
fn is_plain_string(object: Object) -> bool {
    // SAFETY: every string has this word.
    object.class() == class::STRING
        && unsafe { object.read::<u64>(string::DATA as u32) } == object.word() + string::TAIL as u64
}

impl Heap {
    /// Gives up one reference. This never runs the program's code.
    ///
    /// # Safety
    /// The caller owns the reference, and does not use it again.
    #[inline(always)]
    pub unsafe fn release(&self, object: Object) {
        // SAFETY: as the caller promises; an object without references is dead.
        unsafe {
            if object.decrement() {
                self.destroy(object);
            }
        }
    }

    /// As [`Self::release`], for the function that releases the children of a dead object.
    ///
    /// # Safety
    /// As for `release`.
    #[inline(always)]
    pub(crate) unsafe fn release_child(&self, child: Object) {
        // SAFETY: as the caller promises; a dead object stays until it is taken from the stack.
        unsafe {
            if child.decrement() {
                self.defer(child.unbound());
            }
        }
    }

    /// Frees an object, and all that only it held.
    ///
    /// # Safety
    /// Nothing uses the object again.
    #[inline(always)]
    pub unsafe fn destroy(&self, object: Object) {
        // SAFETY: as the caller promises. A string is never weakly held.
        unsafe {
            if is_plain_string(object) {
                self.free_object(object);
            } else if self.destroying.get() {
                self.defer(object.unbound());
            } else {
                self.destroy_all(object.unbound());
            }
        }
    }

    #[inline(always)]
    fn defer(&self, dead: Object<'static>) {
        // SAFETY: no reference to the stack outlives a push or a pop.
        unsafe { (*self.dying.get()).push(dead) }
    }

    #[inline(always)]
    fn next_deferred(&self) -> Option<Object<'static>> {
        // SAFETY: as in `defer`.
        unsafe { (*self.dying.get()).pop() }
    }

    unsafe fn destroy_all(&self, mut object: Object<'static>) {
        let plans = &*self.layouts.plans;
        loop {
            let (plan, mut next) = (plans[object.class() as usize], None);
            // SAFETY: the object is dead, so its references are ours to give up, and the plan is that of its class.
            unsafe {
                let release = |child: Object<'static>| {
                    if child.decrement()
                        && let Some(earlier) = next.replace(child)
                    {
                        self.defer(earlier);
                    }
                };
                if plan.exists && !object.has(flag::WEAKLY_HELD) {
                    plan.for_each_child(object, release);
                    self.free_object(object);
                } else if is_plain_array(object) && !object.has(flag::WEAKLY_HELD) {
                    for_each_element(object, release);
                    self.free_object(object);
                } else if is_plain_string(object) {
                    self.free_object(object);
                } else {
                    self.destroy_unplanned(object);
                }
            }
            match next.or_else(|| self.next_deferred()) {
                Some(next) => object = next,
                None => return,
            }
        }
    }

    #[inline(always)]
    unsafe fn destroy_unplanned(&self, object: Object<'static>) {
        if object.has(flag::WEAKLY_HELD) {
            self.clear_weak_reference(object);
            return self.defer(object);
        }
        self.destroying.set(true);
        // SAFETY: the object is dead, and this is the layout of its class.
        unsafe {
            match self.layouts.of(object.class()) {
                Layout::Native(reclaim) => (reclaim.release)(self, object),
                Layout::Declared { counted } => {
                    for child in counted.iter().filter_map(|field| Object::from_value(object.field(field))) {
                        self.release_child(child);
                    }
                    self.free_object(object);
                }
            }
        }
        self.destroying.set(false);
    }

    /// Visits each counted reference of `object` that could lead back to it, and perhaps its strings. Gives the number
    /// of places that it looked at, beyond a small object's fields. A frame's parent is not among its children.
    ///
    /// # Safety
    /// `visit` changes nothing but headers, and uses a child only while something holds it. A frame must be at rest.
    #[inline(always)]
    pub unsafe fn for_each_child(&self, object: Object, mut visit: impl FnMut(Object<'static>)) -> usize {
        let plan = self.layouts.plans[object.class() as usize];
        // SAFETY: the plan and the layout are those of the object's class.
        unsafe {
            if plan.exists {
                plan.for_each_child(object, visit);
                return 0;
            }
            if object.class() == class::ARRAY {
                for_each_element(object, visit);
                return object.read::<usize>(array::LENGTH as u32) - object.read::<usize>(array::NUMBER_LENGTH as u32);
            }
            match self.layouts.of(object.class()) {
                Layout::Native(reclaim) => {
                    reclaim.trace.map_or(0, |trace| trace(object, &mut |child| visit(child.unbound())))
                }
                Layout::Declared { counted } => {
                    for child in counted.iter().filter_map(|field| Object::from_value(object.field(field))) {
                        visit(child);
                    }
                    counted.len()
                }
            }
        }
    }

    /// The one weak reference to `target`, if it has any.
    pub(crate) fn weak_reference(&self, target: Object) -> Option<Object<'static>> {
        self.weak_references.borrow().get(&target.word()).copied()
    }

    /// Has the word after the header of `weak` set to 0 when `target` dies.
    ///
    /// # Safety
    /// That word is a cell, and `weak` lives until the target dies or [`Self::forget_weak_reference`] is called.
    pub(crate) unsafe fn add_weak_reference(&self, target: Object, weak: Object) {
        target.set(flag::WEAKLY_HELD);
        // SAFETY: as the caller promises.
        self.weak_references.borrow_mut().insert(target.word(), unsafe { weak.unbound() });
    }

    pub(crate) fn forget_weak_reference(&self, target: Object) -> Option<Object<'static>> {
        target.clear(flag::WEAKLY_HELD);
        self.weak_references.borrow_mut().remove(&target.word())
    }

    #[inline(never)]
    pub(super) fn clear_weak_reference(&self, target: Object) {
        if let Some(weak) = self.forget_weak_reference(target) {
            // SAFETY: by the contract of `add_weak_reference`.
            unsafe { weak.write(header::SIZE as u32, 0u64) };
        }
    }
}

//! What a world holds from its start to its end: its own copy of the literals, and the static instances.

use crate::heap::Object;
use crate::string::Str;
use crate::world::{Counted, Value, World};
use std::cell::Cell;

/// A literal never looks unique, and is freed only with its world.
const LITERAL_REFERENCES: u64 = 1 << 30;

/// How many objects a world has allocated, freed and built in the cell of another.
#[derive(Clone, Copy, Debug)]
pub struct Counts {
    pub allocated: u64,
    pub freed: u64,
    pub reused: u64,
}

impl Str {
    /// Whether it is on the heap and written in the program.
    #[inline]
    pub(crate) fn is_literal(&self) -> bool {
        self.as_object().is_some_and(|object| object.count() >= LITERAL_REFERENCES)
    }
}

impl World {
    fn literals_and_statics(&self) -> (&[Cell<u64>], &[Cell<u64>]) {
        self.slots.split_at(self.program().image.literals.len())
    }

    /// Makes it the world of this thread, and fills its slots.
    ///
    /// # Safety
    /// It is entered once and does not move from here on, and the thread has no other world.
    pub unsafe fn enter(&self) {
        // SAFETY: as the caller promises.
        unsafe { self.bind() };
        let (image, (literals, statics)) = (&self.program().image, self.literals_and_statics());
        for (slot, text) in literals.iter().zip(&image.literals) {
            let literal = Str::new(self, text);
            // Generated code reads the hash of a constant key.
            literal.hash();
            let literal = Value::from(literal);
            if let Some(object) = literal.as_object() {
                object.add_references(LITERAL_REFERENCES);
            }
            slot.set(literal.into_raw().bits);
        }
        for (slot, &class) in statics.iter().zip(&image.statics) {
            // SAFETY: the image asks for a zeroed instance.
            slot.set(unsafe { self.instantiate(class) }.into_raw().bits);
        }
        self.uncounted.set(self.heap.allocated.take());
    }

    /// Releases the static instances, and collects cycles. Either may queue cancellations, whose handlers find new
    /// instances in their place.
    ///
    /// # Safety
    /// No code of the program or the runtime is under way in this world.
    pub unsafe fn release_statics(&self) {
        // SAFETY: a slot owns its reference, and nothing borrows from it or is changing an object.
        unsafe {
            for (slot, &class) in self.literals_and_statics().1.iter().zip(&self.program().image.statics).rev() {
                drop(Value::from_word(slot.replace(self.instantiate(class).into_raw().bits)));
                // It takes the place of one that the statistics leave out.
                self.heap.allocated.update(|count| count - 1);
                self.heap.freed.update(|count| count.wrapping_sub(1));
            }
            self.heap.collect_cycles();
        }
    }

    /// Frees all that the world holds. Its counts are then final.
    ///
    /// # Safety
    /// None of its code runs again, and none of its handles is used.
    pub unsafe fn finish(&self) {
        // SAFETY: as the caller promises.
        unsafe {
            self.release_statics();
            for object in self.slots.iter().filter_map(|slot| Object::from_word(slot.take())) {
                self.heap.destroy(object);
            }
        }
        self.heap.freed.update(|freed| freed.wrapping_sub(self.uncounted.take()));
    }

    pub fn counts(&self) -> Counts {
        Counts { allocated: self.heap.allocated.get(), freed: self.heap.freed.get(), reused: self.heap.reused.get() }
    }
}

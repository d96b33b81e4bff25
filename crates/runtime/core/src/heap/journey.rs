//! Takes an object out of a heap, or into one. On its way it is loose, since a page belongs to one thread.

use super::object::flag;
use super::{Heap, Mark, Object};
use std::ptr::NonNull;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Direction {
    Out,
    In,
}

/// An object has been copied to a new cell, and what it has from the heap must follow.
pub struct Journey<'h> {
    heap: &'h Heap,
    direction: Direction,
    from: NonNull<u8>,
    to: NonNull<u8>,
}

impl Journey<'_> {
    /// The new place of a block, with its content. A large one stays where it is.
    ///
    /// # Safety
    /// The object owns the block, which has this size, and forgets the old place.
    pub(crate) unsafe fn block(&self, block: NonNull<u8>, size: usize) -> NonNull<u8> {
        let heap = self.heap;
        if size > heap.listed {
            self.account(size);
            return block;
        }
        // SAFETY: a small block is in a page while in a heap, and loose on its way.
        unsafe {
            let moved = if self.direction == Direction::Out { heap.loose_block(size) } else { heap.take_block(size) };
            moved.copy_from_nonoverlapping(block, size);
            match self.direction {
                Direction::Out => heap.return_block(block, size),
                Direction::In => heap.free_loose_block(block, size),
            }
            moved
        }
    }

    /// For memory that the object has told [`Heap::account`] of.
    pub fn account(&self, bytes: usize) {
        self.heap.account(if self.direction == Direction::In { bytes as isize } else { -(bytes as isize) });
    }

    /// Where a place in the old cell is now, if that is what `address` is.
    pub(crate) fn inner(&self, address: NonNull<u8>) -> NonNull<u8> {
        self.to.map_addr(|to| to.saturating_add(address.addr().get() - self.from.addr().get()))
    }

    pub(crate) fn old_cell(&self) -> NonNull<u8> {
        self.from
    }
}

impl Heap {
    /// Gives the object at its new address.
    ///
    /// # Safety
    /// It is in this heap or on its way, as the direction says, and is not weakly held. The caller replaces every
    /// reference to it, and `follow` moves what the object has from the heap.
    pub(crate) unsafe fn carry(
        &self,
        object: Object<'static>,
        direction: Direction,
        follow: impl FnOnce(Object, &Journey),
    ) -> Object<'static> {
        let size = object.size();
        // SAFETY: the new cell has the size of the old, which is freed only once nothing needs it.
        unsafe {
            let moved = match direction {
                _ if size > self.listed => object,
                Direction::Out => object.copy_to(self.loose_cell(size), size, true),
                Direction::In => object.copy_to(self.take_cell(size, object.has(flag::TRACKED)), size, false),
            };
            moved.unmark(Mark::THROWN);
            follow(moved, &Journey { heap: self, direction, from: object.cell(), to: moved.cell() });
            match (direction, moved == object) {
                (Direction::Out, true) => self.dismiss(object),
                (Direction::In, true) => self.admit(object),
                (Direction::Out, false) => self.return_cell(object.cell()),
                (Direction::In, false) => self.free_loose_cell(object),
            }
            moved
        }
    }
}

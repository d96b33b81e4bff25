//! *Loose* memory is an allocation of its own: what is too large for a page, what is on its way to another world, and
//! with the system allocator, everything. A loose object has its size in the word before it.

use super::object::flag;
use super::{Heap, Object};
use crate::host::memory::out_of_memory;
use meguru_abi::page::CHUNK_SIZE;
use std::alloc::{self, GlobalAlloc, Layout, System};
use std::ptr::NonNull;

const PREFIX: usize = size_of::<usize>();

/// # Safety
/// The object is loose.
pub(super) unsafe fn size_of_object(object: Object) -> usize {
    // SAFETY: `Heap::loose_cell` wrote it.
    unsafe { object.cell().sub(PREFIX).cast().read() }
}

fn layout(size: usize) -> Layout {
    Layout::from_size_align(size, 8).unwrap_or_else(|_| out_of_memory(size))
}

impl Heap {
    /// Valgrind sees what comes from `malloc`, but not what comes from the executable's global allocator.
    fn uses_malloc(&self) -> bool {
        self.listed == 0
    }

    /// It is not accounted for.
    ///
    /// # Safety
    /// The size is not zero.
    #[inline(never)]
    pub(super) unsafe fn loose_block(&self, size: usize) -> NonNull<u8> {
        // SAFETY: as the caller promises.
        let block = unsafe { if self.uses_malloc() { System.alloc(layout(size)) } else { alloc::alloc(layout(size)) } };
        NonNull::new(block).unwrap_or_else(|| out_of_memory(size))
    }

    /// # Safety
    /// The block came from [`Self::loose_block`] with this size, in any world, and nothing points to it.
    #[inline(never)]
    pub(super) unsafe fn free_loose_block(&self, block: NonNull<u8>, size: usize) {
        let (block, layout) = (block.as_ptr(), layout(size));
        // SAFETY: all worlds of a program use the same allocator.
        unsafe { if self.uses_malloc() { System.dealloc(block, layout) } else { alloc::dealloc(block, layout) } }
    }

    /// # Safety
    /// As for [`Self::free_loose_block`].
    pub(super) unsafe fn grow_loose_block(&self, block: NonNull<u8>, size: usize, new_size: usize) -> NonNull<u8> {
        let (block, old, new) = (block.as_ptr(), layout(size), layout(new_size).size());
        // SAFETY: the block came from the same allocator with this layout, and the new one is valid too.
        let grown = unsafe {
            if self.uses_malloc() { System.realloc(block, old, new) } else { alloc::realloc(block, old, new) }
        };
        NonNull::new(grown).unwrap_or_else(|| out_of_memory(new_size))
    }

    /// It is not accounted for.
    pub(super) fn loose_cell(&self, size: usize) -> NonNull<u8> {
        // SAFETY: the block has room for the prefix.
        unsafe {
            let block = self.loose_block(PREFIX + size);
            block.cast().write(size);
            block.add(PREFIX)
        }
    }

    /// # Safety
    /// The object is loose, belongs to no heap, and is not used again.
    pub(super) unsafe fn free_loose_cell(&self, object: Object) {
        // SAFETY: `loose_cell` made the block.
        unsafe { self.free_loose_block(object.cell().sub(PREFIX), PREFIX + size_of_object(object)) }
    }

    /// Makes a loose object this heap's.
    pub(super) fn admit(&self, object: Object<'static>) {
        self.account(object.size() as isize);
        if object.has(flag::TRACKED) {
            self.loose_tracked.borrow_mut().insert(object);
        }
    }

    pub(super) fn dismiss(&self, object: Object<'static>) {
        self.account(-(object.size() as isize));
        self.loose_tracked.borrow_mut().remove(&object);
    }

    /// Notes loose memory that an object has taken or given back.
    #[inline]
    pub fn account(&self, bytes: isize) {
        if bytes < 0 {
            return self.shrink_by(bytes.unsigned_abs());
        }
        self.grow_by(bytes as usize);
        // Spare pages cannot serve it, and must not add to the most that the program has needed.
        let (chunks, unused) = (&mut self.pages.borrow_mut().chunks, self.peak.get() - self.taken.get());
        if chunks.spare_bytes() > unused + 2 * CHUNK_SIZE {
            chunks.trim_to(unused);
        }
    }
}

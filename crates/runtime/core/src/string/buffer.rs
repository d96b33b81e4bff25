//! The bytes of long strings.
//!
//! Strings share a buffer, each as a range of its used part, whose bytes never change. So a string at either edge of
//! that part can grow into the spare room, even while others refer to it.

use super::copy_bytes;
use crate::heap::{Heap, LARGEST_CELL};
use std::cell::Cell;
use std::ops::Range;
use std::ptr::NonNull;

struct Header {
    count: Cell<usize>,
    /// Of the whole block.
    size: usize,
    used_start: Cell<NonNull<u8>>,
    used_end: Cell<NonNull<u8>>,
}

/// One counted reference to a buffer.
pub(super) struct Buffer(NonNull<Header>);

impl Buffer {
    /// A buffer whose used part is empty.
    pub fn new(heap: &Heap, room_before: usize, capacity: usize) -> Self {
        let size = (size_of::<Header>() + room_before + capacity).next_multiple_of(8);
        // It has to be loose, since it stays where it is when its string goes to another world.
        let size = size.max(LARGEST_CELL + 8);
        // SAFETY: the block has room for the header and the spare bytes.
        unsafe {
            let block = heap.take_block(size);
            let start = Cell::new(block.add(size_of::<Header>() + room_before));
            block.cast().write(Header { count: Cell::new(1), size, used_start: start.clone(), used_end: start });
            Self(block.cast())
        }
    }

    #[inline]
    fn header(&self) -> &Header {
        // SAFETY: this reference keeps the buffer alive.
        unsafe { self.0.as_ref() }
    }

    pub fn size(&self) -> usize {
        self.header().size
    }

    pub fn share(&self) -> Self {
        self.header().count.update(|count| count + 1);
        Self(self.0)
    }

    pub fn release(self, heap: &Heap) {
        self.header().count.update(|count| count - 1);
        if self.header().count.get() == 0 {
            // SAFETY: that was the last reference to the block.
            unsafe { heap.return_block(self.0.cast(), self.header().size) };
        }
    }

    #[inline]
    pub fn is_unique(&self) -> bool {
        self.header().count.get() == 1
    }

    /// A substring shares the buffer only if that cannot keep much more memory alive than it needs.
    pub fn is_worth_keeping_for(&self, bytes: usize) -> bool {
        bytes >= self.header().size / 4
    }

    pub fn used_start(&self) -> NonNull<u8> {
        self.header().used_start.get()
    }

    pub fn address_of(&self, text: &str) -> NonNull<u8> {
        self.0.cast().with_addr(NonNull::from(text).addr())
    }

    /// The used part, which shrinks to `string` if no other is left.
    #[inline]
    fn used(&self, string: &Range<NonNull<u8>>) -> Range<NonNull<u8>> {
        let Header { used_start, used_end, .. } = self.header();
        if self.is_unique() {
            used_start.set(string.start);
            used_end.set(string.end);
        }
        used_start.get()..used_end.get()
    }

    /// The spare bytes after `string`, unless another string may go on from there.
    #[inline]
    pub fn room_after(&self, string: Range<NonNull<u8>>) -> Option<usize> {
        (self.used(&string).end == string.end).then(|| self.header().size - self.offset(string.end))
    }

    pub fn room_before(&self, string: Range<NonNull<u8>>) -> Option<usize> {
        (self.used(&string).start == string.start).then(|| self.offset(string.start) - size_of::<Header>())
    }

    #[inline]
    fn offset(&self, address: NonNull<u8>) -> usize {
        address.addr().get() - self.0.addr().get()
    }

    /// # Safety
    /// The bytes from the end of the used part up to `end` have been written.
    #[inline]
    pub unsafe fn use_up_to(&self, end: NonNull<u8>) {
        self.header().used_end.set(end);
    }

    /// Writes `text` before the used part, which then starts with it.
    ///
    /// # Safety
    /// There is room for it.
    pub unsafe fn prepend(&self, text: &str) {
        // SAFETY: there is room, which no string covers yet.
        unsafe {
            self.header().used_start.update(|start| start.sub(text.len()));
            copy_bytes(text.as_bytes(), self.used_start());
        }
    }
}

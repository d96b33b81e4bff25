//! The bytes of long strings.
//!
//! Strings share a buffer, each as a range of its used part, whose bytes never change. So a string at either edge of
//! that part can grow into the spare room, even while others refer to it.

use super::copy_bytes;
use crate::world::World;
use std::ops::Range;
use std::ptr::NonNull;

struct Header {
    count: usize,
    /// Of the whole block.
    size: usize,
    used: Range<NonNull<u8>>,
}

#[derive(Clone, Copy)]
pub(super) struct Buffer(NonNull<Header>);

impl Buffer {
    /// A buffer, and the address at which its empty used part starts.
    pub fn new(world: &mut World, room_before: usize, capacity: usize) -> (Self, NonNull<u8>) {
        let size = (size_of::<Header>() + room_before + capacity).next_multiple_of(8);
        let block = world.heap.take_block(size);
        // SAFETY: the block has room for the header and the spare bytes.
        unsafe {
            let start = block.add(size_of::<Header>() + room_before);
            block.cast().write(Header { count: 1, size, used: start..start });
            (Self(block.cast()), start)
        }
    }

    #[inline]
    fn header<'a>(mut self) -> &'a mut Header {
        // SAFETY: a string keeps the buffer alive, and each reference is dropped before the next is taken.
        unsafe { self.0.as_mut() }
    }

    pub fn retain(self) -> Self {
        self.header().count += 1;
        self
    }

    pub fn release(self, world: &mut World) {
        self.header().count -= 1;
        if self.header().count == 0 {
            world.heap.return_block(self.0.cast(), self.header().size);
        }
    }

    #[inline]
    pub fn is_unique(self) -> bool {
        self.header().count == 1
    }

    /// A substring shares the buffer only if that cannot keep much more memory alive than it needs.
    pub fn is_worth_keeping_for(self, bytes: usize) -> bool {
        bytes >= self.header().size / 4
    }

    pub fn address_of(self, text: &str) -> NonNull<u8> {
        self.0.cast().with_addr(NonNull::from(text).addr())
    }

    /// The used part, which shrinks to `string` if no other is left.
    #[inline]
    fn used(self, string: &Range<NonNull<u8>>) -> Range<NonNull<u8>> {
        if self.is_unique() {
            self.header().used = string.clone();
        }
        self.header().used.clone()
    }

    /// The spare bytes after `string`, unless another string may go on from there.
    #[inline]
    pub fn room_after(self, string: Range<NonNull<u8>>) -> Option<usize> {
        (self.used(&string).end == string.end).then(|| self.header().size - self.offset(string.end))
    }

    pub fn room_before(self, string: Range<NonNull<u8>>) -> Option<usize> {
        (self.used(&string).start == string.start).then(|| self.offset(string.start) - size_of::<Header>())
    }

    #[inline]
    fn offset(self, address: NonNull<u8>) -> usize {
        address.addr().get() - self.0.addr().get()
    }

    #[inline]
    pub fn use_up_to(self, end: NonNull<u8>) {
        self.header().used.end = end;
    }

    /// Writes `text`, for which there is room, before the used part, and gives its address.
    pub fn prepend(self, text: &str) -> NonNull<u8> {
        let start = &mut self.header().used.start;
        // SAFETY: the caller has seen that there is room, which no string covers yet.
        unsafe {
            *start = start.sub(text.len());
            copy_bytes(text.as_bytes(), *start);
        }
        *start
    }
}

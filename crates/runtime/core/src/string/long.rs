//! The object of a string that does not fit in a word.

use super::buffer::Buffer;
use super::decoded::Decoded;
use super::position::Position;
use super::{Str, copy_bytes};
use crate::heap::{Heap, Journey, LARGEST_CELL, Object};
use crate::world::Counted;
use meguru_abi::{self as abi, class, header};
use std::cell::{Cell, RefCell};
use std::mem::offset_of;
use std::ops::Range;
use std::ptr::NonNull;

/// What follows the header.
#[repr(C)]
pub(super) struct Fields {
    pub ascii_length: Cell<u32>,
    pub length: Cell<u32>,
    pub data: NonNull<u8>,
    pub bytes: Cell<u32>,
    /// 0 until it is needed.
    pub hash: Cell<u32>,
    /// The last position that was looked up.
    pub cursor: Cell<Position>,
}

/// What follows the fields of a string whose bytes do not.
#[repr(C)]
pub(super) struct Shared {
    pub decoded: Decoded,
    pub buffer: Buffer,
    /// The offsets of evenly spaced code points, as far as they have been needed.
    pub milestones: RefCell<Vec<u32>>,
}

const FIELDS: usize = header::SIZE as usize;
const TAIL: usize = FIELDS + size_of::<Fields>();
const SHARED_SIZE: usize = TAIL + size_of::<Shared>();
pub(super) const INLINE_CAPACITY: usize = LARGEST_CELL - TAIL;

const _: () = {
    assert!(FIELDS + offset_of!(Fields, hash) == abi::string::HASH as usize);
    assert!(TAIL + offset_of!(Shared, decoded) == abi::decoded::LENGTH as usize);
    assert!(FIELDS + offset_of!(Fields, ascii_length) == abi::string::ASCII_LENGTH as usize);
    assert!(FIELDS + offset_of!(Fields, length) == abi::string::LENGTH as usize);
    assert!(TAIL == abi::string::TAIL as usize);
    assert!(FIELDS + offset_of!(Fields, data) == abi::string::DATA as usize);
};

#[derive(Clone, Copy)]
pub(super) struct Long<'a>(Object<'a>);

impl Str {
    #[inline(always)]
    pub(super) fn long(&self) -> Option<Long<'_>> {
        self.as_object().map(Long)
    }
}

impl Long<'static> {
    /// An empty string with room for `capacity` bytes, after `room_before` spare ones if it needs a buffer.
    #[inline(always)]
    pub fn with_room(heap: &Heap, room_before: usize, capacity: usize) -> Self {
        // SAFETY: the bytes of a new string start after its fields, or in a buffer of its own.
        unsafe {
            if capacity <= INLINE_CAPACITY {
                let object = heap.new_object(class::STRING, TAIL + capacity.next_multiple_of(8));
                return Self::with_data(object, object.cell().add(TAIL));
            }
            let buffer = Buffer::new(heap, room_before, capacity);
            let data = buffer.used_start();
            Self::in_buffer(heap, buffer, data)
        }
    }

    /// An empty string at `data`.
    ///
    /// # Safety
    /// `data` lies in the used part of the buffer.
    pub unsafe fn in_buffer(heap: &Heap, buffer: Buffer, data: NonNull<u8>) -> Self {
        // SAFETY: the cell has room for the fields and this tail.
        unsafe {
            let object = heap.new_object(class::STRING, SHARED_SIZE);
            object.write(TAIL as u32, Shared { decoded: Decoded::default(), buffer, milestones: RefCell::default() });
            Self::with_data(object, data)
        }
    }

    #[inline]
    unsafe fn with_data(object: Object<'static>, data: NonNull<u8>) -> Self {
        let (ascii_length, length, bytes, hash, cursor) = Default::default();
        // SAFETY: the object is a new string.
        unsafe { object.write(FIELDS as u32, Fields { ascii_length, length, data, bytes, hash, cursor }) };
        Self(object)
    }

    /// # Safety
    /// It is new, has been filled with more than a word holds, and is not used again.
    #[inline(always)]
    pub unsafe fn finish(self) -> Str {
        // SAFETY: the handle takes over the one reference of a new object.
        unsafe { Str::from_raw(self.0.word()) }
    }
}

impl<'a> Long<'a> {
    #[inline(always)]
    pub fn fields(self) -> &'a Fields {
        // SAFETY: every string object has these fields.
        unsafe { self.0.cell().add(FIELDS).cast().as_ref() }
    }

    #[inline(always)]
    pub fn shared(self) -> Option<&'a Shared> {
        // SAFETY: a string whose bytes are elsewhere has this tail.
        unsafe {
            let tail = self.0.cell().add(TAIL);
            (self.fields().data != tail).then(|| tail.cast().as_ref())
        }
    }

    #[inline(always)]
    pub fn is_unique(self) -> bool {
        self.0.count() == 1
    }

    /// Whether it may grow by that many bytes where it is, if nothing else refers to it.
    #[inline(always)]
    pub fn has_room_for(self, bytes: usize) -> bool {
        match self.shared() {
            None => TAIL + self.fields().bytes.get() as usize + bytes <= self.0.size(),
            Some(shared) => shared.buffer.room_after(self.range()).is_some_and(|room| room >= bytes),
        }
    }

    /// Takes in the next `bytes` bytes.
    ///
    /// # Safety
    /// Those are UTF-8 of `length` code points, and nothing else refers to the string.
    #[inline]
    pub unsafe fn extend(self, bytes: usize, length: usize) -> Self {
        let fields = self.fields();
        let (bytes, length) = (fields.bytes.get() + bytes as u32, fields.length.get() + length as u32);
        fields.bytes.set(bytes);
        fields.length.set(length);
        fields.ascii_length.set(if bytes == length { length } else { 0 });
        fields.hash.set(0);
        self
    }

    /// Appends text.
    ///
    /// # Safety
    /// It has `length` code points, there is room for it, and nothing else refers to the string.
    #[inline(always)]
    pub unsafe fn write(self, text: &str, length: usize) -> Self {
        // SAFETY: there is room, which no string, `text` included, covers yet.
        unsafe {
            let target = self.range().end;
            copy_bytes(text.as_bytes(), target);
            if let Some(shared) = self.shared() {
                shared.buffer.use_up_to(target.add(text.len()));
            }
            self.extend(text.len(), length)
        }
    }

    #[inline]
    pub fn range(self) -> Range<NonNull<u8>> {
        let Fields { data, bytes, .. } = self.fields();
        // SAFETY: the string has that many bytes.
        *data..unsafe { data.add(bytes.get() as usize) }
    }
}

/// # Safety
/// The object is a dead string whose bytes are in a buffer. The heap frees the others by itself.
pub(super) unsafe fn free_shared(heap: &Heap, object: Object) {
    // SAFETY: as the caller promises.
    unsafe {
        object.read::<Shared>(TAIL as u32).buffer.release(heap);
        heap.free_object(object);
    }
}

/// # Safety
/// The object is a string, with a buffer of its own if it has one, and this is its journey.
pub(super) unsafe fn travel(object: Object, journey: &Journey) {
    // SAFETY: as the caller promises. The old cell is still there.
    unsafe {
        let data = Long(object).fields().data;
        if data == journey.old_cell().add(TAIL) {
            object.write(abi::string::DATA as u32, journey.inner(data));
        } else if let Some(shared) = Long(object).shared() {
            journey.account(shared.buffer.size());
        }
    }
}

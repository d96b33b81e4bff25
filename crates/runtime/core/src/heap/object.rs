//! An object of any class: its header, and raw access to what follows.

use super::loose;
use super::pages::Page;
use meguru_abi::image::{Field, Repr};
use meguru_abi::{self as abi, ClassId, TAG_FLOAT, TAG_INT, TAG_WORD, header};
use std::cell::Cell;
use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::ptr::NonNull;

type Header = Cell<u64>;

/// The flags that belong to the heap.
pub(super) mod flag {
    pub use meguru_abi::header::TRACKED;

    /// It is an allocation of its own, and not a cell of a page.
    pub const LOOSE: u64 = 4;
    /// It is garbage on a cycle, whatever its count, and the collector frees its cell.
    pub const DOOMED: u64 = 16;
    /// The table of weak references has an entry for it.
    pub const WEAKLY_HELD: u64 = 32;

    const _: () = assert!(LOOSE | DOOMED | WEAKLY_HELD == meguru_abi::header::NEEDS_RUNTIME);
}

/// A flag of the header on which no memory depends.
#[derive(Clone, Copy)]
pub struct Mark(u64);

impl Mark {
    /// Its `fini()` has run.
    pub const FINALISED: Self = Self(header::FINALISED);
    /// Its `fini()` has been called, and may still be running.
    pub const FINALISING: Self = Self(8);
    /// It is being written out, so meeting it again means a cycle.
    pub const PRINTING: Self = Self(64);
    /// It has been thrown and caught, and its world knows from where.
    pub(crate) const THROWN: Self = Self(128);
}

/// An object that something else keeps alive for `'a`.
#[repr(transparent)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Object<'a>(NonNull<Header>, PhantomData<&'a ()>);

impl<'a> Object<'a> {
    /// The object that a word points to, if the word is counted.
    ///
    /// # Safety
    /// A positive word must be the address of an object of this world, which lives while the result is used.
    #[inline(always)]
    pub unsafe fn from_word(word: u64) -> Option<Self> {
        if word as i64 > 0 { NonNull::new(word as *mut Header).map(|cell| Self(cell, PhantomData)) } else { None }
    }

    /// # Safety
    /// As for [`Self::from_word`], if the value is a word.
    #[inline(always)]
    pub unsafe fn from_value(value: abi::Value) -> Option<Self> {
        // SAFETY: as the caller promises.
        if value.tag == TAG_WORD { unsafe { Self::from_word(value.bits) } } else { None }
    }

    /// # Safety
    /// Only the flags are asked of it until the cell is known to hold an object.
    #[inline(always)]
    pub(super) unsafe fn at(cell: NonNull<u8>) -> Self {
        Self(cell.cast(), PhantomData)
    }

    /// # Safety
    /// `cell` is fresh, and is filled as its class lays it out before the object is used.
    #[inline(always)]
    pub(super) unsafe fn initialize(cell: NonNull<u8>, header: u64) -> Self {
        // SAFETY: every cell has room for a header.
        unsafe { cell.cast().write(header) };
        Self(cell.cast(), PhantomData)
    }

    /// # Safety
    /// The object must live for as long as the result is used.
    #[inline(always)]
    pub unsafe fn unbound(self) -> Object<'static> {
        Object(self.0, PhantomData)
    }

    #[inline(always)]
    fn header(self) -> &'a Header {
        // SAFETY: the object is alive.
        unsafe { self.0.as_ref() }
    }

    #[inline(always)]
    pub fn word(self) -> u64 {
        self.0.as_ptr() as u64
    }

    #[inline(always)]
    pub fn cell(self) -> NonNull<u8> {
        self.0.cast()
    }

    #[inline(always)]
    pub fn count(self) -> u64 {
        self.header().get() / header::ONE
    }

    #[inline(always)]
    pub fn class(self) -> ClassId {
        (self.header().get() >> (8 * header::CLASS)) as ClassId
    }

    /// Counts more references. Unless something takes them over, the object is never freed.
    #[inline(always)]
    pub fn add_references(self, more: u64) {
        self.header().update(|header| header + more * header::ONE);
    }

    /// Counts one reference less, and tells whether it was the last.
    ///
    /// # Safety
    /// The caller gives up a reference that it owns.
    #[inline(always)]
    pub(crate) unsafe fn decrement(self) -> bool {
        self.header().update(|header| header - header::ONE);
        self.header().get() < header::ONE
    }

    #[inline]
    pub fn is(self, mark: Mark) -> bool {
        self.has(mark.0)
    }

    #[inline]
    pub fn mark(self, mark: Mark) {
        self.set(mark.0);
    }

    #[inline]
    pub fn unmark(self, mark: Mark) {
        self.clear(mark.0);
    }

    /// Whether a table of its heap points to it, so that it cannot leave its world.
    #[inline]
    pub(crate) fn is_pinned(self) -> bool {
        self.has(flag::WEAKLY_HELD)
    }

    /// The size of its cell. It must not be in a stack frame.
    #[inline(always)]
    pub(crate) fn size(self) -> usize {
        // SAFETY: the flag tells where the object is.
        unsafe {
            if self.has(flag::LOOSE) {
                loose::size_of_object(self)
            } else {
                Page::of(self.cell()).list.get().cell_size()
            }
        }
    }

    /// # Safety
    /// Both cells have `size` bytes, and only one of the two objects is used afterwards.
    pub(super) unsafe fn copy_to(self, cell: NonNull<u8>, size: usize, is_loose: bool) -> Object<'static> {
        // SAFETY: as the caller promises.
        unsafe { cell.copy_from_nonoverlapping(self.cell(), size) };
        let copy = Object(cell.cast(), PhantomData);
        if is_loose {
            copy.set(flag::LOOSE)
        } else {
            copy.clear(flag::LOOSE)
        }
        copy
    }

    /// Whether any of `flags` is set.
    #[inline(always)]
    pub(super) fn has(self, flags: u64) -> bool {
        self.header().get() & flags != 0
    }

    #[inline(always)]
    pub(super) fn set(self, flags: u64) {
        self.header().update(|old| old | flags);
    }

    #[inline(always)]
    pub(super) fn clear(self, flags: u64) {
        self.header().update(|old| old & !flags);
    }

    /// # Safety
    /// The object's layout must put a `T` at `offset`. The result is a copy of its bits, and counts nothing.
    #[inline(always)]
    pub unsafe fn read<T>(self, offset: u32) -> T {
        // SAFETY: as the caller promises.
        unsafe { self.cell().add(offset as usize).cast().read() }
    }

    /// Overwrites without releasing.
    ///
    /// # Safety
    /// The object's layout must put a `T` at `offset`, of which nothing is borrowed.
    #[inline(always)]
    pub unsafe fn write<T>(self, offset: u32, content: T) {
        // SAFETY: as the caller promises.
        unsafe { self.cell().add(offset as usize).cast().write(content) }
    }

    /// Copies the words after the header, without counting the references among them.
    ///
    /// # Safety
    /// Both cells have `size` bytes, and this one holds nothing yet.
    #[inline(always)]
    pub(super) unsafe fn copy_words(self, original: Object, size: u32) {
        let mut offset = header::SIZE as u32;
        while offset < size {
            // SAFETY: the word lies within both cells.
            unsafe { self.write(offset, original.read::<MaybeUninit<u64>>(offset)) };
            offset += 8;
        }
    }

    /// The bits of a field's value.
    ///
    /// # Safety
    /// The field must be one of the object's class.
    #[inline]
    pub unsafe fn field(self, field: &Field) -> abi::Value {
        // SAFETY: the field has the words that its representation says.
        let word = |index: u32| unsafe { self.read::<u64>(field.offset + 8 * index) };
        let (tag, bits) = match field.repr {
            Repr::Int => (TAG_INT, word(0)),
            Repr::Float => (TAG_FLOAT, word(0)),
            Repr::Bool => (TAG_WORD, if word(0) != 0 { abi::TRUE } else { abi::FALSE }),
            Repr::Word => (TAG_WORD, word(0)),
            Repr::Pair => (word(0), word(1)),
            Repr::Number => (word(0), word(2)),
        };
        abi::Value { tag, bits }
    }

    /// Moves a reference into a field, and gives the one that the field held.
    ///
    /// # Safety
    /// The field must be one of the object's class, admit the value, and not be borrowed.
    pub unsafe fn replace_field(self, field: &Field, value: abi::Value) -> abi::Value {
        // SAFETY: as the caller promises.
        unsafe {
            let old = self.field(field);
            match field.repr {
                Repr::Int | Repr::Float | Repr::Word => self.write(field.offset, value.bits),
                Repr::Bool => self.write(field.offset, u64::from(value.tag == TAG_WORD && value.bits == abi::TRUE)),
                Repr::Pair => self.write(field.offset, value),
                Repr::Number => {
                    let float = if value.tag == TAG_INT { (value.bits as i64 as f64).to_bits() } else { value.bits };
                    self.write(field.offset, [value.tag, float, value.bits]);
                }
            }
            old
        }
    }
}

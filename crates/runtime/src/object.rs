//! Handles to counted objects.
//!
//! Handles are `Copy` and count nothing, like the words that generated code passes. The whole crate relies on one
//! rule: a handle, or a reference taken through one, is used only while some counted reference keeps its object alive,
//! and only by the world that holds that reference.

use crate::abi::{ClassId, Value, header};
use crate::image::{Field, Repr};
use crate::world::World;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::ptr::NonNull;

#[repr(C, align(8))]
pub struct Header {
    pub count: u32,
    pub class: ClassId,
    pub flags: u16,
}

/// The flags of a header. A string uses the high byte for the size of its cell.
pub mod flag {
    pub use crate::abi::header::{FINALISED, SUSPECTED};

    /// The world's table of weak references has an entry for it.
    pub const WEAKLY_HELD: u16 = 4;
    /// Its `fini()` has been called, and may still be running.
    pub const FINALISING: u16 = 8;
    /// It is dead, but its cell stays until the list of suspects is purged.
    pub const ZOMBIE: u16 = 16;
    /// The cycle collector has reached it, and has not found it to be alive.
    pub const ON_TRIAL: u16 = 32;
    /// It is being printed, so meeting it again means a cycle.
    pub const PRINTING: u16 = 64;
    /// It has been thrown and caught, and its world knows from where.
    pub const THROWN: u16 = 128;
}

#[repr(transparent)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Object(NonNull<Header>);

impl Object {
    /// The object that a word points to, if the word is counted.
    #[inline]
    pub fn from_word(word: u64) -> Option<Self> {
        if word as i64 > 0 { NonNull::new(word as *mut Header).map(Self) } else { None }
    }

    /// Writes a header, with a count of 1, at the start of a fresh cell.
    #[inline]
    pub fn initialize(cell: NonNull<u8>, class: ClassId) -> Self {
        let object = Self(cell.cast());
        object.write(header::COUNT as u32, Header { count: 1, class, flags: 0 });
        object
    }

    #[inline]
    pub fn word(self) -> u64 {
        self.0.as_ptr() as u64
    }

    #[inline]
    pub fn cell(self) -> NonNull<u8> {
        self.0.cast()
    }

    /// Reads the `T` that the object's layout puts at `offset`.
    #[inline]
    pub fn read<T>(self, offset: u32) -> T {
        // SAFETY: the object is alive, and offsets come from its layout.
        unsafe { self.cell().add(offset as usize).cast().read() }
    }

    /// Writes the `T` that the object's layout puts at `offset`, without releasing what was there.
    #[inline]
    pub fn write<T>(self, offset: u32, content: T) {
        // SAFETY: the object is alive, and offsets come from its layout.
        unsafe { self.cell().add(offset as usize).cast().write(content) }
    }

    #[inline]
    pub fn count(self) -> u32 {
        self.read(header::COUNT as u32)
    }

    #[inline]
    pub fn set_count(self, count: u32) {
        self.write(header::COUNT as u32, count);
    }

    #[inline]
    pub fn class(self) -> ClassId {
        self.read(header::CLASS as u32)
    }

    #[inline]
    pub fn flags(self) -> u16 {
        self.read(header::FLAGS as u32)
    }

    /// Whether any of `flags` is set.
    #[inline]
    pub fn has(self, flags: u16) -> bool {
        self.flags() & flags != 0
    }

    #[inline]
    pub fn set(self, flags: u16) {
        self.write(header::FLAGS as u32, self.flags() | flags);
    }

    #[inline]
    pub fn clear(self, flags: u16) {
        self.write(header::FLAGS as u32, self.flags() & !flags);
    }

    #[inline]
    pub fn retain(self) -> Self {
        self.set_count(self.count() + 1);
        self
    }

    /// Counts one reference less, and tells whether it was the last.
    #[inline]
    pub fn decrement(self) -> bool {
        let count = self.count() - 1;
        self.set_count(count);
        count == 0
    }

    /// The value of one of its class's fields, borrowed.
    #[inline]
    pub fn field(self, field: &Field) -> Value {
        match field.repr {
            Repr::Int => Value::int(self.read(field.offset)),
            Repr::Float => Value::float(self.read(field.offset)),
            Repr::Bool => Value::bool(self.read::<u64>(field.offset) != 0),
            Repr::Word => Value::word(self.read(field.offset)),
            Repr::Pair => self.read(field.offset),
            Repr::Number => Value { tag: self.read(field.offset), bits: self.read(field.offset + 16) },
        }
    }

    /// Stores a value that the field can represent, and gives the one that it held.
    pub fn replace_field(self, field: &Field, value: Value) -> Value {
        let old = self.field(field);
        match field.repr {
            Repr::Int | Repr::Float | Repr::Word => self.write(field.offset, value.bits),
            Repr::Bool => self.write(field.offset, u64::from(value == Value::bool(true))),
            Repr::Pair => self.write(field.offset, value),
            Repr::Number => {
                self.write(field.offset, [value.tag, value.as_number().map_or(0, f64::to_bits), value.bits])
            }
        }
        old
    }
}

impl From<Object> for Value {
    #[inline]
    fn from(object: Object) -> Self {
        Self::word(object.word())
    }
}

/// A Rust struct that follows the header in each object of one class.
pub trait Payload: Sized {
    const CLASS: ClassId;
}

/// An object that holds a `T`.
#[repr(transparent)]
pub struct Native<T>(Object, PhantomData<T>);

impl<T: Payload> Native<T> {
    const SIZE: usize = {
        assert!(align_of::<T>() <= 8 && size_of::<T>() > 0);
        header::SIZE as usize + size_of::<T>().next_multiple_of(8)
    };

    #[inline]
    pub fn new(world: &mut World, payload: T) -> Self {
        let object = Object::initialize(world.heap.allocate(Self::SIZE), T::CLASS);
        object.write(header::SIZE as u32, payload);
        Self::of(object)
    }

    /// A handle to an object that is known to be of `T`'s class.
    #[inline]
    pub fn of(object: Object) -> Self {
        debug_assert_eq!(object.class(), T::CLASS);
        Self(object, PhantomData)
    }

    /// A handle to `value`, if it is of `T`'s class.
    #[inline]
    pub fn cast(value: impl Into<Value>) -> Option<Self> {
        value.into().as_object().filter(|object| object.class() == T::CLASS).map(Self::of)
    }

    /// Frees the cell of a dead object, and gives its payload, whose references the caller must release.
    #[inline]
    pub fn free(self, world: &mut World) -> T {
        let payload = self.0.read(header::SIZE as u32);
        world.heap.free_object(self.0, Self::SIZE);
        payload
    }
}

impl<T> Native<T> {
    #[inline]
    pub fn object(self) -> Object {
        self.0
    }

    #[inline]
    pub fn retain(self) -> Self {
        self.0.retain();
        self
    }

    #[inline]
    fn payload(self) -> *mut T {
        self.0.cell().as_ptr().wrapping_add(header::SIZE as usize).cast()
    }
}

impl<T> Deref for Native<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        // SAFETY: the object is alive, and `new` put a `T` there.
        unsafe { &*self.payload() }
    }
}

impl<T> DerefMut for Native<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: as for `deref`; callers do not keep the reference while another handle reaches the payload.
        unsafe { &mut *self.payload() }
    }
}

impl<T> Clone for Native<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Native<T> {}

impl<T> PartialEq for Native<T> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl<T> Eq for Native<T> {}

impl<T> From<Native<T>> for Value {
    #[inline]
    fn from(native: Native<T>) -> Self {
        native.0.into()
    }
}

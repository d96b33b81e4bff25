//! What all handles have in common.
//!
//! [`Value`](super::Value), [`Handle`](super::Handle), `Str` and [`Signal`](super::Signal) each own one reference, as
//! an `Rc` does: `clone` counts another, and dropping releases it. A `&` to one is the borrowed form.

use super::World;
use crate::heap::Object;
use std::cell::Cell;
use std::marker::PhantomData;
use std::mem::{ManuallyDrop, transmute_copy};
use std::ops::Deref;

/// A handle, and the bits by which generated code knows it.
///
/// # Safety
/// The type is `repr(transparent)` over `Raw`.
pub unsafe trait Counted: Sized {
    type Raw: Copy;

    /// The bits, which count nothing.
    #[inline(always)]
    fn raw(&self) -> Self::Raw {
        // SAFETY: the two types have one layout.
        unsafe { transmute_copy(self) }
    }

    /// The bits, which now stand for the reference.
    #[inline(always)]
    fn into_raw(self) -> Self::Raw {
        Self::raw(&ManuallyDrop::new(self))
    }

    /// # Safety
    /// The bits are those of such a handle in this world, whose reference the caller gives up.
    #[inline(always)]
    unsafe fn from_raw(raw: Self::Raw) -> Self {
        // SAFETY: the two types have one layout.
        unsafe { transmute_copy(&raw) }
    }

    /// # Safety
    /// The bits are those of such a handle in this world, and something keeps its object alive while they are borrowed.
    #[inline(always)]
    unsafe fn from_raw_ref(raw: &Self::Raw) -> &Self {
        // SAFETY: the two types have one layout.
        unsafe { &*(&raw const *raw).cast() }
    }

    #[inline(always)]
    fn borrowed(&self) -> Borrowed<'_, Self> {
        Borrowed(self.raw(), PhantomData)
    }
}

/// Acts as a `&'a H` where no `H` lies in memory to point to, as for a field that is stored without its tag.
#[repr(transparent)]
pub struct Borrowed<'a, H: Counted>(H::Raw, PhantomData<&'a H>);

impl<H: Counted> Borrowed<'_, H> {
    /// # Safety
    /// The bits are those of an `H` in this world, whose object lives for as long as the result is used.
    #[inline(always)]
    pub unsafe fn new(raw: H::Raw) -> Self {
        Self(raw, PhantomData)
    }

    /// A reference of its own.
    #[inline(always)]
    pub fn owned(self) -> H
    where
        H: Clone,
    {
        H::clone(&self)
    }
}

impl<H: Counted> Deref for Borrowed<'_, H> {
    type Target = H;

    #[inline(always)]
    fn deref(&self) -> &H {
        // SAFETY: by the contract of `new`.
        unsafe { H::from_raw_ref(&self.0) }
    }
}

impl<H: Counted> Clone for Borrowed<'_, H> {
    #[inline(always)]
    fn clone(&self) -> Self {
        *self
    }
}

impl<H: Counted> Copy for Borrowed<'_, H> {}

impl<H: Counted + PartialEq> PartialEq for Borrowed<'_, H> {
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        **self == **other
    }
}

/// Reads a `Cell` that holds handles.
pub trait Peek<T> {
    /// # Safety
    /// Nothing changes the cell while the result is used.
    unsafe fn peek(&self) -> &T;

    fn cloned(&self) -> T
    where
        T: Clone + Default;
}

impl<T> Peek<T> for Cell<T> {
    #[inline(always)]
    unsafe fn peek(&self) -> &T {
        // SAFETY: as the caller promises.
        unsafe { &*self.as_ptr() }
    }

    #[inline(always)]
    fn cloned(&self) -> T
    where
        T: Clone + Default,
    {
        let content = self.take();
        let copy = content.clone();
        self.set(content);
        copy
    }
}

/// What cloning a handle does.
#[inline(always)]
pub(crate) fn retain(object: Option<Object>) {
    if let Some(object) = object {
        object.add_references(1);
    }
}

/// What dropping a handle does. Only an object's death needs the world.
///
/// # Safety
/// The caller owns the reference, and does not use it again.
#[inline(always)]
pub(crate) unsafe fn release(object: Option<Object>) {
    #[inline(never)]
    unsafe fn destroy(object: Object) {
        // SAFETY: the object has no reference left, and handles stay on the thread of their world.
        World::with_current(|world| unsafe { world.heap.destroy(object) });
    }
    // SAFETY: as the caller promises.
    unsafe {
        if let Some(object) = object
            && object.decrement()
        {
            destroy(object);
        }
    }
}

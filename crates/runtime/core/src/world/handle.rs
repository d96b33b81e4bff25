//! References to the objects of native classes.

use super::counted::{Counted, release, retain};
use super::{Class, Value, World};
use crate::heap::{Heap, Object};
use meguru_abi::header;
use std::marker::PhantomData;
use std::ops::Deref;
use std::ptr::NonNull;

/// An owned reference to an object that holds a `T`. Like an `Rc` it gives only `&T`, so what changes lies in a `Cell`
/// or a `RefCell`. `==` is identity.
#[repr(transparent)]
pub struct Handle<T>(Object<'static>, PhantomData<T>);

// SAFETY: it is transparent, and so is `Object`.
unsafe impl<T> Counted for Handle<T> {
    type Raw = NonNull<u8>;
}

impl<T: Class> Handle<T> {
    /// The size of the cell.
    pub const SIZE: usize = {
        assert!(align_of::<T>() <= 8, "a cell is aligned to 8 bytes: put this in a `Box`");
        assert!(size_of::<T>() > 0);
        header::SIZE as usize + size_of::<T>().next_multiple_of(8)
    };

    #[inline]
    pub fn new(world: &World, content: T) -> Self {
        if T::OBSERVABLE {
            world.has_made_observables.set(true);
        }
        // SAFETY: the cell has the size of the class, and is filled at once.
        unsafe {
            let object = world.heap.new_object(T::ID, Self::SIZE);
            object.write(header::SIZE as u32, content);
            Self(object, PhantomData)
        }
    }

    /// Frees the cell of an object, and gives its content.
    ///
    /// # Safety
    /// The object is of this class, is not weakly held, and is not used again.
    #[inline(always)]
    pub unsafe fn free(heap: &Heap, object: Object) -> T {
        // SAFETY: as the caller promises.
        unsafe {
            let content = object.read(header::SIZE as u32);
            heap.free_object(object);
            content
        }
    }
}

impl<T> Handle<T> {
    /// # Safety
    /// The content is in an object.
    pub(crate) unsafe fn object_of(content: &T) -> Object<'_> {
        // SAFETY: the header comes before the content.
        unsafe { Object::from_word((&raw const *content).addr() as u64 - header::SIZE as u64).unwrap_unchecked() }
    }

    /// # Safety
    /// The object holds a `T`, and the caller gives up a reference to it.
    #[inline(always)]
    pub(crate) unsafe fn from_object(object: Object<'static>) -> Self {
        Self(object, PhantomData)
    }

    #[inline(always)]
    pub fn object(&self) -> Object<'_> {
        self.0
    }

    #[inline(always)]
    pub(super) fn content(object: Object) -> *mut T {
        object.cell().as_ptr().wrapping_add(header::SIZE as usize).cast()
    }
}

impl<T> Deref for Handle<T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        // SAFETY: the handle keeps the object alive, and `new` put a `T` there.
        unsafe { &*Self::content(self.0) }
    }
}

impl<T> Clone for Handle<T> {
    #[inline(always)]
    fn clone(&self) -> Self {
        retain(Some(self.0));
        Self(self.0, PhantomData)
    }
}

impl<T> Drop for Handle<T> {
    #[inline(always)]
    fn drop(&mut self) {
        // SAFETY: the handle owns a reference.
        unsafe { release(Some(self.0)) }
    }
}

impl<T> PartialEq for Handle<T> {
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl<T> From<Handle<T>> for Value {
    #[inline(always)]
    fn from(handle: Handle<T>) -> Self {
        // SAFETY: the value takes over the handle's reference.
        unsafe { Value::from_word(handle.into_raw().as_ptr() as u64) }
    }
}

impl<'a> Object<'a> {
    /// The content, if the object is of `T`'s class.
    #[inline(always)]
    pub fn downcast<T: Class>(self) -> Option<&'a T> {
        // SAFETY: an object of this class holds a `T`, and lives for `'a`.
        (self.class() == T::ID).then(|| unsafe { &*Handle::<T>::content(self) })
    }
}

impl Value {
    /// The handle, if the value is of `T`'s class.
    #[inline(always)]
    pub fn downcast<T: Class>(&self) -> Option<&Handle<T>> {
        self.as_object().filter(|object| object.class() == T::ID)?;
        // SAFETY: the bits are the address of such an object, which the value keeps alive.
        Some(unsafe { &*(&raw const *self.bits()).cast() })
    }

    /// The handle if the value is of `T`'s class, and else the value.
    #[inline]
    pub fn into_handle<T: Class>(self) -> Result<Handle<T>, Self> {
        self.downcast().cloned().ok_or(self)
    }
}

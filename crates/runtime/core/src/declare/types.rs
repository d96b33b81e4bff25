//! The Rust types of the parameters and results of built-ins, each tied to its declared type and its words.
//!
//! A parameter that is a reference is borrowed from the caller, and one that is a handle is taken over.

use crate::heap::Object;
use crate::string::Str;
use crate::world::{Class, Counted, Handle, Outcome, Signal, Value, World};
use either::Either;
use meguru_abi::signature::{Effects, Ty};
use meguru_abi::{self as abi, TAG_SIGNAL, TAG_WORD};
use std::ops::Deref;
use std::ptr::NonNull;

/// # Safety
/// `Abi` is how generated code passes a `TY`.
pub unsafe trait Parameter {
    /// One word, or a value if the type takes two.
    type Abi;
    const TY: Ty;
    const OWNED: bool = false;
}

pub trait Argument<'a>: Parameter {
    /// # Safety
    /// Generated code has passed this for such a parameter, in a call that outlasts `'a`. It is converted once.
    unsafe fn from_abi(abi: &'a Self::Abi) -> Self;
}

/// A value whose type the compiler is told.
///
/// # Safety
/// Each converts to a value of type `TY`.
pub unsafe trait Typed: Into<Value> {
    const TY: Ty;
}

/// # Safety
/// Each converts to an owned value of type `TY`, or to a signal that `EFFECTS` admit.
pub unsafe trait Returned {
    const TY: Ty;
    const EFFECTS: Effects = Effects::PURE;

    fn into_abi(self, world: &World) -> abi::Value;
}

/// A word that only generated code passes, such as a size or a site.
#[derive(Clone, Copy)]
pub struct Raw(pub u64);
/// The text of any value.
#[derive(Clone, Copy)]
pub struct Text<'a>(pub &'a Str);
/// An element of the first argument.
#[repr(transparent)]
pub struct Element(pub Value);
/// A key of the first argument.
#[repr(transparent)]
pub struct StoredKey(pub Value);
/// A result that is `END` when there is none.
pub struct OrEnd<T>(pub Option<T>);
pub enum Never {}

// SAFETY: it is transparent, and so is `Value`.
unsafe impl Counted for Element {
    type Raw = abi::Value;
}

// SAFETY: it is transparent, and so is `Value`.
unsafe impl Counted for StoredKey {
    type Raw = abi::Value;
}

impl Deref for Text<'_> {
    type Target = str;

    #[inline]
    fn deref(&self) -> &str {
        self.0
    }
}

macro_rules! parameters {
    ($([$($generics:tt)*] $type:ty: $ty:expr, owned = $owned:literal, |$word:ident: $abi:ty| $convert:expr;)*) => {$(
        // SAFETY: each line below names the words of its type.
        unsafe impl<'a, $($generics)*> Parameter for $type {
            type Abi = $abi;
            const TY: Ty = $ty;
            const OWNED: bool = $owned;
        }

        impl<'a, $($generics)*> Argument<'a> for $type {
            #[inline(always)]
            #[allow(unused_unsafe, reason = "a number needs none")]
            unsafe fn from_abi($word: &'a $abi) -> Self {
                // SAFETY: the caller passes a value of this type, and holds it during the call unless it is owned.
                unsafe { $convert }
            }
        }
    )*};
}

parameters! {
    [] i64: Ty::Int, owned = false, |word: i64| *word;
    [] f64: Ty::Float, owned = false, |word: u64| f64::from_bits(*word);
    [] bool: Ty::Bool, owned = false, |word: u64| *word != 0;
    [] Raw: Ty::Raw, owned = false, |word: u64| Raw(*word);
    [] Object<'a>: Ty::Raw, owned = false, |word: u64| Object::from_word(*word).unwrap_unchecked();
    [] &'a Signal: Ty::Raw, owned = false, |word: u64| Signal::from_raw_ref(word);
    [] Signal: Ty::Raw, owned = true, |word: u64| Signal::from_raw(*word);
    [] Text<'a>: Ty::Text, owned = false, |word: u64| Text(Str::from_raw_ref(word));
    [] &'a Str: Ty::Str, owned = false, |word: u64| Str::from_raw_ref(word);
    [] Str: Ty::Str, owned = true, |word: u64| Str::from_raw(*word);
    [] &'a Value: Ty::Any, owned = false, |value: abi::Value| Value::from_raw_ref(value);
    [] Value: Ty::Any, owned = true, |value: abi::Value| Value::from_raw(*value);
    [] &'a Element: Ty::Element, owned = false, |value: abi::Value| Element::from_raw_ref(value);
    [] Element: Ty::Element, owned = true, |value: abi::Value| Element::from_raw(*value);
    [] StoredKey: Ty::Key, owned = true, |value: abi::Value| StoredKey::from_raw(*value);
    [T: Class] &'a T: Ty::Native(T::ID), owned = false, |cell: NonNull<u8>| &**Handle::<T>::from_raw_ref(cell);
    [T: Class] &'a Handle<T>: Ty::Native(T::ID), owned = false, |cell: NonNull<u8>| Handle::from_raw_ref(cell);
    [T: Class] Handle<T>: Ty::Native(T::ID), owned = true, |cell: NonNull<u8>| Handle::from_raw(*cell);
}

macro_rules! typed {
    ($([$($generics:tt)*] $type:ty: $ty:expr;)*) => {$(
        // SAFETY: each line below names the type that its conversion gives.
        unsafe impl<$($generics)*> Typed for $type {
            const TY: Ty = $ty;
        }
    )*};
}

typed! {
    [] (): Ty::Null;
    [] i64: Ty::Int;
    [] f64: Ty::Float;
    [] bool: Ty::Bool;
    [] Str: Ty::Str;
    [] Value: Ty::Any;
    [] Element: Ty::Element;
    [] StoredKey: Ty::Key;
    [] Never: Ty::Never;
    [T: Class] Handle<T>: Ty::Native(T::ID);
    [T: Typed] Option<T>: Ty::Or(&[T::TY, Ty::Null]);
    [T: Typed] OrEnd<T>: Ty::Or(&[T::TY, Ty::End]);
    [A: Typed, B: Typed] Either<A, B>: Ty::Or(&[A::TY, B::TY]);
}

impl From<Element> for Value {
    #[inline]
    fn from(element: Element) -> Self {
        element.0
    }
}

impl From<StoredKey> for Value {
    #[inline]
    fn from(key: StoredKey) -> Self {
        key.0
    }
}

impl From<Never> for Value {
    fn from(never: Never) -> Self {
        match never {}
    }
}

impl<T: Into<Value>> From<OrEnd<T>> for Value {
    #[inline]
    fn from(result: OrEnd<T>) -> Self {
        result.0.map_or(Value::END, T::into)
    }
}

impl<A: Into<Value>, B: Into<Value>> From<Either<A, B>> for Value {
    #[inline]
    fn from(either: Either<A, B>) -> Self {
        either.either(A::into, B::into)
    }
}

// SAFETY: by the contract of `Typed`.
unsafe impl<T: Typed> Returned for T {
    const TY: Ty = T::TY;

    #[inline(always)]
    fn into_abi(self, _: &World) -> abi::Value {
        self.into().into_raw()
    }
}

// SAFETY: the compiler assumes nothing of such a word.
unsafe impl Returned for Raw {
    const TY: Ty = Ty::Raw;

    #[inline(always)]
    fn into_abi(self, _: &World) -> abi::Value {
        abi::Value { tag: TAG_WORD, bits: self.0 }
    }
}

// SAFETY: generated code keeps a signal that it has caught where it would keep a failure.
unsafe impl Returned for Signal {
    const TY: Ty = Ty::Native(abi::class::FAILURE);

    #[inline(always)]
    fn into_abi(self, _: &World) -> abi::Value {
        abi::Value { tag: TAG_WORD, bits: self.into_raw() }
    }
}

// SAFETY: it is a `T` or a signal.
unsafe impl<T: Returned> Returned for Outcome<T> {
    const TY: Ty = T::TY;
    const EFFECTS: Effects = T::EFFECTS.and(Effects::THROWS);

    #[inline(always)]
    fn into_abi(self, world: &World) -> abi::Value {
        match self {
            Ok(result) => result.into_abi(world),
            Err(signal) => abi::Value { tag: TAG_SIGNAL, bits: signal.into_raw() },
        }
    }
}

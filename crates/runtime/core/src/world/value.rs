//! Values of any type.

use super::counted::{Counted, release, retain};
use crate::heap::Object;
use meguru_abi::{self as abi, ClassId, TAG_FLOAT, TAG_INT, TAG_WORD, class};
use std::marker::PhantomData;

/// An owned value. Rust's `==` asks whether two have the same bits, which is not the language's `==`.
#[repr(transparent)]
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Value(abi::Value, PhantomData<Object<'static>>);

// SAFETY: it is transparent.
unsafe impl Counted for Value {
    type Raw = abi::Value;
}

impl Value {
    pub const NULL: Self = Self::new(TAG_WORD, 0);
    /// What an exhausted generator, channel or walk gives.
    pub const END: Self = Self::new(TAG_WORD, abi::END);

    #[inline(always)]
    const fn new(tag: u64, bits: u64) -> Self {
        Self(abi::Value { tag, bits }, PhantomData)
    }

    /// # Safety
    /// The word is a value of this world, whose reference the caller gives up.
    #[inline(always)]
    pub unsafe fn from_word(word: u64) -> Self {
        Self::new(TAG_WORD, word)
    }

    #[inline(always)]
    pub(crate) fn bits(&self) -> &u64 {
        &self.0.bits
    }

    #[inline]
    pub fn is_null(&self) -> bool {
        self.0 == abi::Value::default()
    }

    #[inline]
    pub fn as_int(&self) -> Option<i64> {
        (self.0.tag == TAG_INT).then_some(self.0.bits as i64)
    }

    #[inline]
    pub fn as_float(&self) -> Option<f64> {
        (self.0.tag == TAG_FLOAT).then_some(f64::from_bits(self.0.bits))
    }

    /// A float, or an integer converted to one.
    #[inline]
    pub fn as_number(&self) -> Option<f64> {
        self.as_float().or(self.as_int().map(|number| number as f64))
    }

    #[inline]
    pub fn as_bool(&self) -> Option<bool> {
        match (self.0.tag, self.0.bits) {
            (TAG_WORD, abi::FALSE) => Some(false),
            (TAG_WORD, abi::TRUE) => Some(true),
            _ => None,
        }
    }

    #[inline(always)]
    pub fn as_object(&self) -> Option<Object<'_>> {
        // SAFETY: the value keeps its object alive.
        unsafe { Object::from_value(self.0) }
    }

    #[inline]
    pub fn class(&self) -> ClassId {
        match (self.0.tag, self.as_object()) {
            (TAG_INT, _) => class::INT,
            (TAG_FLOAT, _) => class::FLOAT,
            (_, Some(object)) => object.class(),
            _ if self.0.bits == 0 || self.0.bits >= abi::SINGLETON => self.0.bits as ClassId,
            _ => class::STRING,
        }
    }
}

impl Clone for Value {
    #[inline(always)]
    fn clone(&self) -> Self {
        retain(self.as_object());
        Self(self.0, PhantomData)
    }
}

impl Drop for Value {
    #[inline(always)]
    fn drop(&mut self) {
        // SAFETY: the value owns a reference.
        unsafe { release(self.as_object()) }
    }
}

impl From<()> for Value {
    #[inline]
    fn from((): ()) -> Self {
        Self::NULL
    }
}

impl From<i64> for Value {
    #[inline]
    fn from(number: i64) -> Self {
        Self::new(TAG_INT, number as u64)
    }
}

impl From<f64> for Value {
    #[inline]
    fn from(number: f64) -> Self {
        Self::new(TAG_FLOAT, number.to_bits())
    }
}

impl From<bool> for Value {
    #[inline]
    fn from(truth: bool) -> Self {
        Self::new(TAG_WORD, if truth { abi::TRUE } else { abi::FALSE })
    }
}

impl<T: Into<Value>> From<Option<T>> for Value {
    #[inline]
    fn from(option: Option<T>) -> Self {
        option.map_or(Self::NULL, T::into)
    }
}

/// Why a call gave no value: a failure, which it owns, a cancellation or a suspension.
#[repr(transparent)]
#[derive(Debug, PartialEq, Eq)]
pub struct Signal(u64, PhantomData<Object<'static>>);

pub type Outcome<T> = Result<T, Signal>;

// SAFETY: it is transparent.
unsafe impl Counted for Signal {
    type Raw = u64;
}

impl Signal {
    pub const CANCEL: Self = Self(abi::CANCEL, PhantomData);

    #[inline(always)]
    pub(crate) fn as_object(&self) -> Option<Object<'_>> {
        // SAFETY: the signal keeps its failure alive.
        unsafe { Object::from_word(self.0) }
    }

    #[inline(always)]
    pub(crate) fn word(&self) -> &u64 {
        &self.0
    }
}

impl Drop for Signal {
    #[inline(always)]
    fn drop(&mut self) {
        // SAFETY: the signal owns a reference.
        unsafe { release(self.as_object()) }
    }
}

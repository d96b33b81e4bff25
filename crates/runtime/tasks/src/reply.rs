//! What a frame is resumed with, and what it gives back.

use meguru_abi::{self as abi, TAG_SIGNAL, TAG_WORD, TAG_YIELDED};
use meguru_core::{Counted, Element, Failure, Handle, Object, Outcome, Signal, Value};
use std::marker::PhantomData;

/// A value, a value that is being yielded, or a signal. It owns its reference.
#[repr(transparent)]
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Reply(abi::Value, PhantomData<Value>);

// SAFETY: it is transparent.
unsafe impl Counted for Reply {
    type Raw = abi::Value;
}

impl Reply {
    pub const NULL: Self = Self::new(TAG_WORD, 0);
    pub const END: Self = Self::new(TAG_WORD, abi::END);
    pub const CANCEL: Self = Self::new(TAG_SIGNAL, abi::CANCEL);

    #[inline(always)]
    const fn new(tag: u64, bits: u64) -> Self {
        Self(abi::Value { tag, bits }, PhantomData)
    }

    #[inline(always)]
    pub fn is_signal(&self) -> bool {
        self.0.tag == TAG_SIGNAL
    }

    #[inline(always)]
    pub fn is_suspend(&self) -> bool {
        self.is_signal() && self.0.bits == abi::SUSPEND
    }

    /// It is a signal that only a delimiter or a task takes.
    #[inline(always)]
    pub fn is_for_delimiter(&self) -> bool {
        self.is_signal() && matches!(self.0.bits, abi::SUSPEND | abi::LEAVE)
    }

    #[inline(always)]
    pub fn has_yielded(&self) -> bool {
        self.0.tag >= TAG_YIELDED
    }

    #[inline(always)]
    pub fn yielding(element: Value) -> Self {
        let abi::Value { tag, bits } = element.into_raw();
        Self::new(tag + TAG_YIELDED, bits)
    }

    /// The element of a reply that has yielded.
    #[inline(always)]
    pub fn into_yielded(self) -> Self {
        let abi::Value { tag, bits } = self.into_raw();
        Self::new(tag - TAG_YIELDED, bits)
    }

    /// The object or failure that it holds.
    #[inline(always)]
    pub fn as_object(&self) -> Option<Object<'_>> {
        let is_word = matches!(self.0.tag % TAG_YIELDED, TAG_WORD | TAG_SIGNAL);
        // SAFETY: the reply keeps it alive.
        if is_word { unsafe { Object::from_word(self.0.bits) } } else { None }
    }

    #[inline(always)]
    pub fn as_value(&self) -> Option<&Value> {
        // SAFETY: any other tag is that of a value.
        (self.0.tag < TAG_SIGNAL).then(|| unsafe { Value::from_raw_ref(&self.0) })
    }

    pub fn failure(&self) -> Option<&Handle<Failure>> {
        // SAFETY: with this tag, the bits are a signal.
        self.is_signal().then(|| unsafe { Signal::from_raw_ref(&self.0.bits) })?.failure()
    }

    /// The value or signal of a reply that has not yielded.
    #[inline(always)]
    pub fn into_outcome(self) -> Outcome<Value> {
        debug_assert!(!self.has_yielded());
        let raw = self.into_raw();
        // SAFETY: the reference moves into the handle that its tag calls for.
        unsafe { if raw.tag == TAG_SIGNAL { Err(Signal::from_raw(raw.bits)) } else { Ok(Value::from_raw(raw)) } }
    }

    /// The same, as a built-in returns it.
    #[inline(always)]
    pub fn into_element(self) -> Outcome<Element> {
        self.into_outcome().map(Element)
    }
}

impl Clone for Reply {
    #[inline(always)]
    fn clone(&self) -> Self {
        if let Some(object) = self.as_object() {
            object.add_references(1);
        }
        Self(self.0, PhantomData)
    }
}

impl Drop for Reply {
    #[inline(always)]
    fn drop(&mut self) {
        if let Some(object) = self.as_object() {
            // SAFETY: the reply owns this reference.
            drop(unsafe { Value::from_word(object.word()) });
        }
    }
}

impl From<Value> for Reply {
    #[inline(always)]
    fn from(value: Value) -> Self {
        Self(value.into_raw(), PhantomData)
    }
}

impl From<Signal> for Reply {
    #[inline(always)]
    fn from(signal: Signal) -> Self {
        Self::new(TAG_SIGNAL, signal.into_raw())
    }
}

impl<T: Into<Value>> From<Outcome<T>> for Reply {
    #[inline(always)]
    fn from(outcome: Outcome<T>) -> Self {
        outcome.map_or_else(Self::from, |value| value.into().into())
    }
}

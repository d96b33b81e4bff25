//! Making values and taking them apart.

use crate::abi::{self, ClassId, TAG_FLOAT, TAG_INT, TAG_SIGNAL, TAG_WORD, Value, class};
use crate::object::Object;
use crate::string::Str;

impl Value {
    pub const NULL: Self = Self::word(0);
    pub const END: Self = Self::word(abi::END);

    #[inline]
    pub const fn word(bits: u64) -> Self {
        Self { tag: TAG_WORD, bits }
    }

    #[inline]
    pub const fn int(number: i64) -> Self {
        Self { tag: TAG_INT, bits: number as u64 }
    }

    #[inline]
    pub const fn float(number: f64) -> Self {
        Self { tag: TAG_FLOAT, bits: number.to_bits() }
    }

    #[inline]
    pub const fn bool(truth: bool) -> Self {
        Self::word(if truth { abi::TRUE } else { abi::FALSE })
    }

    #[inline]
    pub const fn signal(bits: u64) -> Self {
        Self { tag: TAG_SIGNAL, bits }
    }

    #[inline]
    pub fn is_null(self) -> bool {
        self == Self::NULL
    }

    #[inline]
    pub fn as_int(self) -> Option<i64> {
        (self.tag == TAG_INT).then_some(self.bits as i64)
    }

    #[inline]
    pub fn as_float(self) -> Option<f64> {
        (self.tag == TAG_FLOAT).then_some(f64::from_bits(self.bits))
    }

    /// A float, or an integer converted to one.
    #[inline]
    pub fn as_number(self) -> Option<f64> {
        self.as_float().or(self.as_int().map(|number| number as f64))
    }

    #[inline]
    pub fn as_bool(self) -> Option<bool> {
        [false, true].into_iter().find(|&truth| self == Self::bool(truth))
    }

    #[inline]
    pub fn as_str(self) -> Option<Str> {
        (self.class() == class::STRING).then(|| Str::from_word(self.bits))
    }

    #[inline]
    pub fn as_object(self) -> Option<Object> {
        if self.tag == TAG_WORD { Object::from_word(self.bits) } else { None }
    }

    #[inline]
    pub fn as_signal(self) -> Option<Signal> {
        (self.tag == TAG_SIGNAL).then_some(Signal(self.bits))
    }

    /// The class of a value that is not a signal.
    #[inline]
    pub fn class(self) -> ClassId {
        match (self.tag, Object::from_word(self.bits)) {
            (TAG_INT, _) => class::INT,
            (TAG_FLOAT, _) => class::FLOAT,
            (_, Some(object)) => object.class(),
            _ if self.bits == 0 || self.bits >= abi::SINGLETON => self.bits as ClassId,
            _ => class::STRING,
        }
    }

    /// Counts one more reference, and gives the value.
    #[inline]
    pub fn retain(self) -> Self {
        if let Some(object) = self.as_object() {
            object.retain();
        }
        self
    }
}

impl From<i64> for Value {
    #[inline]
    fn from(number: i64) -> Self {
        Self::int(number)
    }
}

impl From<f64> for Value {
    #[inline]
    fn from(number: f64) -> Self {
        Self::float(number)
    }
}

impl From<bool> for Value {
    #[inline]
    fn from(truth: bool) -> Self {
        Self::bool(truth)
    }
}

/// Why a call gave no value: an owned failure, a cancellation or a suspension.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Signal(pub u64);

impl Signal {
    pub const CANCEL: Self = Self(abi::CANCEL);
    pub const SUSPEND: Self = Self(abi::SUSPEND);
}

impl From<Signal> for Value {
    #[inline]
    fn from(signal: Signal) -> Self {
        Self::signal(signal.0)
    }
}

pub type Outcome<T> = Result<T, Signal>;

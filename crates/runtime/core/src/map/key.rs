//! The keys of maps. A number or a boolean is the same key as its text, so each is reduced to an integer or a string,
//! and its form tells what it was.

use crate::heap::Object;
use crate::string::Str;
use crate::world::{Borrowed, Counted, Value, World};
use meguru_abi::map::{DIGEST_FILL, FORM_MASK, form};
use std::cmp::Ordering;
use std::marker::PhantomData;

/// How keys that are neither strings, numbers nor booleans are treated. A map knows nothing of their insides.
pub(crate) struct ObjectRules {
    /// Equal keys have one hash. None if the value cannot be a key.
    pub hash: fn(&World, &Value) -> Option<u32>,
    pub equal: fn(&World, &Value, &Value) -> bool,
    /// Keys that it cannot tell apart are listed in the order in which they were stored.
    pub order: fn(&World, &Value, &Value) -> Ordering,
}

/// A borrowed key.
#[derive(Clone, Copy)]
pub struct Key<'a> {
    pub(super) bits: u64,
    /// The form, below the hash of a key that has one.
    pub(super) stamp: u32,
    pub(super) rules: Option<&'static ObjectRules>,
    owner: PhantomData<&'a Value>,
}

impl<'a> Key<'a> {
    /// # Safety
    /// The bits are of the form in the stamp, and live for `'a`.
    #[inline(always)]
    pub(super) unsafe fn new(bits: u64, stamp: u32, rules: Option<&'static ObjectRules>) -> Self {
        Self { bits, stamp, rules, owner: PhantomData }
    }

    #[inline(always)]
    pub fn of_int(number: i64) -> Self {
        Self { bits: number as u64, stamp: form::INT, rules: None, owner: PhantomData }
    }

    #[inline(always)]
    pub fn of_text(text: &'a Str) -> Self {
        Self::reduced(text, form::INT_FROM_TEXT, form::TEXT)
    }

    /// `text` is that of a float.
    pub(crate) fn of_float_text(text: &'a Str) -> Self {
        Self::reduced(text, form::INT_FROM_FLOAT, form::TEXT_FROM_FLOAT)
    }

    /// The key of a float whose text is that of an integer, if that is plain to see.
    #[inline]
    pub(crate) fn of_whole_float(number: f64) -> Option<Self> {
        let whole = number as i32;
        let is_whole = f64::from(whole).to_bits() == number.to_bits();
        is_whole.then_some(Self { stamp: form::INT_FROM_FLOAT, ..Self::of_int(whole.into()) })
    }

    pub(crate) fn of_bool(truth: bool) -> Self {
        let bits = meguru_abi::short_string(if truth { "true" } else { "false" }).expect("both are short");
        Self { bits, stamp: form::TEXT_FROM_BOOL, rules: None, owner: PhantomData }
    }

    /// The value is neither a number, a boolean nor a string.
    #[inline]
    pub(crate) fn of_object(world: &World, value: &'a Value, rules: &'static ObjectRules) -> Option<Self> {
        let stamp = stamp((rules.hash)(world, value)?, form::OBJECT);
        Some(Self { bits: *value.bits(), stamp, rules: Some(rules), owner: PhantomData })
    }

    #[inline(always)]
    fn reduced(text: &'a Str, int_form: u32, text_form: u32) -> Self {
        if may_be_integer(text)
            && let Some(number) = integer_of(text.borrowed())
        {
            return Self { stamp: int_form, ..Self::of_int(number) };
        }
        let stamp = if text.as_object().is_some() { stamp(text.hash(), text_form) } else { text_form };
        Self { bits: text.raw(), stamp, rules: None, owner: PhantomData }
    }

    #[inline(always)]
    pub(super) fn form(self) -> u32 {
        self.stamp & FORM_MASK
    }

    /// Whether only a key with the same bits can be the same.
    #[inline(always)]
    pub(super) fn is_immediate(self) -> bool {
        self.stamp <= FORM_MASK
    }

    #[inline(always)]
    pub(super) fn is_word(self) -> bool {
        self.stamp & form::TEXT != 0
    }

    /// What decides its bucket.
    #[inline(always)]
    pub(super) fn digest(self) -> u64 {
        if self.is_immediate() { self.bits } else { u64::from(self.stamp | DIGEST_FILL) }
    }

    /// The object that a map holds for it.
    #[inline(always)]
    pub(super) fn object(self) -> Option<Object<'a>> {
        // SAFETY: a key with a hash is a word, which lives for `'a`.
        if self.is_immediate() { None } else { unsafe { Object::from_word(self.bits) } }
    }

    /// The string that it has been reduced to.
    #[inline(always)]
    pub(super) fn text(self) -> Option<Borrowed<'a, Str>> {
        // SAFETY: the bits of these forms are a string, which lives for `'a`.
        (self.is_word() && self.form() != form::OBJECT).then(|| unsafe { Borrowed::new(self.bits) })
    }

    #[inline(always)]
    pub(super) fn word(self) -> Borrowed<'a, Value> {
        let tag = if self.is_word() { meguru_abi::TAG_WORD } else { meguru_abi::TAG_INT };
        // SAFETY: the bits are of that kind, and live for `'a`.
        unsafe { Borrowed::new(meguru_abi::Value { tag, bits: self.bits }) }
    }

    /// The number of a key that was given as one.
    #[inline]
    pub(super) fn number(self) -> f64 {
        self.text().map_or(self.bits as i64 as f64, |text| text.parse().expect("it is the text of a float"))
    }

    /// The key as it was given.
    #[inline]
    pub(super) fn to_value(self, world: &World) -> Value {
        match self.form() {
            form::INT_FROM_TEXT => Str::from_int(world, self.bits as i64).into(),
            form::INT_FROM_FLOAT | form::TEXT_FROM_FLOAT => self.number().into(),
            form::TEXT_FROM_BOOL => (self.bits == Self::of_bool(true).bits).into(),
            _ => self.word().owned(),
        }
    }
}

/// A stamp with a hash is never a bare form.
#[inline(always)]
pub(super) fn stamp(hash: u32, form: u32) -> u32 {
    (hash | DIGEST_FILL) & !FORM_MASK | form
}

/// Looks at the first eight bytes at once: a sign or a digit, then only digits or the end.
#[inline(always)]
fn may_be_integer(text: &Str) -> bool {
    let bytes = text.first_bytes();
    // Of the characters from the space up, only those from `0` to `?` have these two bits equal and the next clear.
    (b'-'..=b'9').contains(&(bytes as u8))
        && ((bytes ^ bytes >> 1) & 0x1010_1010_1010_1000 | bytes & 0x4040_4040_4040_4000) == 0
}

/// The integer whose text this is.
#[inline(never)]
fn integer_of(text: Borrowed<Str>) -> Option<i64> {
    match text.as_bytes() {
        [b'0'] => Some(0),
        [b'1'..=b'9', ..] | [b'-', b'1'..=b'9', ..] => text.parse().ok(),
        _ => None,
    }
}

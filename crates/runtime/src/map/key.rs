//! The keys of maps.

use crate::abi::Value;
use crate::string::methods::int_text;
use crate::string::{Str, hash_word};
use crate::world::World;
use std::cmp::Ordering;

/// A borrowed key. Each text has one form: `Str` is never the text of an integer.
#[derive(Clone, Copy, Debug)]
pub enum Key {
    Int(i64),
    Str(Str),
}

impl Key {
    #[inline(always)]
    pub fn of_text(text: Str) -> Self {
        if text.as_bytes().first().is_some_and(|&first| first > b'9') {
            Self::Str(text)
        } else {
            Self::of_any_text(text)
        }
    }

    #[inline(never)]
    fn of_any_text(text: Str) -> Self {
        match text.as_bytes() {
            [b'0'] => Self::Int(0),
            [b'1'..=b'9', ..] | [b'-', b'1'..=b'9', ..] if text.ends_with(|last: char| last.is_ascii_digit()) => {
                text.parse().map_or(Self::Str(text), Self::Int)
            }
            _ => Self::Str(text),
        }
    }

    #[inline]
    pub(super) fn hash(self) -> u32 {
        match self {
            Self::Int(number) => hash_word(number as u64),
            Self::Str(text) => text.hash(),
        }
    }

    /// Its text, owned.
    pub fn text(self, world: &mut World) -> Str {
        match self {
            Self::Int(number) => int_text(world, number),
            Self::Str(text) => text.retain(),
        }
    }

    pub fn with_text<R>(self, read: impl FnOnce(&str) -> R) -> R {
        match self {
            Self::Int(number) => read(itoa::Buffer::new().format(number)),
            Self::Str(text) => read(&text),
        }
    }

    /// The start of its text, as a number that decides most comparisons.
    pub(super) fn prefix(self) -> u64 {
        let mut prefix = [0; 8];
        self.with_text(|text| prefix.iter_mut().zip(text.bytes()).for_each(|(slot, byte)| *slot = byte));
        u64::from_be_bytes(prefix)
    }

    pub(super) fn compare(self, other: Self) -> Ordering {
        self.with_text(|left| other.with_text(|right| left.cmp(right)))
    }
}

impl From<Key> for Value {
    #[inline]
    fn from(key: Key) -> Self {
        match key {
            Key::Int(number) => number.into(),
            Key::Str(text) => text.into(),
        }
    }
}

//! The keys of maps.

use crate::string::{Str, first_bytes_of, hash_word};
use crate::world::{Borrowed, Counted, Value, World};
use std::cmp::Ordering;

/// A borrowed key. Each text has one form: a string is never the text of an integer.
#[derive(Clone, Copy)]
pub enum Key<'a> {
    Int(i64),
    #[non_exhaustive]
    Short(Borrowed<'a, Str>),
    /// A string on the heap.
    #[non_exhaustive]
    Long(Borrowed<'a, Str>),
}

impl<'a> Key<'a> {
    #[inline(always)]
    pub fn of_text(text: &'a Str) -> Self {
        let text = text.borrowed();
        if may_be_integer(&text) { Self::of_any_text(text) } else { Self::of_other_text(text) }
    }

    /// The text is not that of an integer.
    #[inline(always)]
    pub(super) fn of_other_text(text: Borrowed<'a, Str>) -> Self {
        if text.as_object().is_some() { Self::Long(text) } else { Self::Short(text) }
    }

    #[inline(never)]
    fn of_any_text(text: Borrowed<'a, Str>) -> Self {
        match text.as_bytes() {
            [b'0'] => Self::Int(0),
            [b'1'..=b'9', ..] | [b'-', b'1'..=b'9', ..] if let Ok(number) = text.parse() => Self::Int(number),
            _ => Self::of_other_text(text),
        }
    }

    /// Runs `action` on the key for `text`. Each form gets code of its own, and that of a short string calls nothing.
    #[inline(always)]
    pub(crate) fn with_form<R>(text: &'a Str, action: impl FnOnce(Self) -> R) -> R {
        #[inline(never)]
        fn apart<R>(action: impl FnOnce() -> R) -> R {
            action()
        }
        let text = text.borrowed();
        match Self::of_other_text(text) {
            _ if may_be_integer(&text) => apart(move || action(Self::of_any_text(text))),
            Self::Short(text) => action(Self::Short(text)),
            _ => apart(move || action(Self::Long(text))),
        }
    }

    #[inline(always)]
    pub(super) fn hash(self) -> u32 {
        match self {
            Self::Int(number) => hash_word(number as u64),
            Self::Short(text) => hash_word(text.raw()),
            Self::Long(text) => text.hash(),
        }
    }

    #[inline]
    pub fn text(self, world: &World) -> Str {
        match self {
            Self::Int(number) => Str::from_int(world, number),
            Self::Short(text) | Self::Long(text) => text.owned(),
        }
    }

    #[inline(always)]
    pub(super) fn to_value(self) -> Value {
        match self {
            Self::Int(number) => number.into(),
            Self::Short(text) | Self::Long(text) => text.owned().into(),
        }
    }

    pub fn with_text<R>(self, read: impl FnOnce(&str) -> R) -> R {
        match self {
            Self::Int(number) => read(itoa::Buffer::new().format(number)),
            Self::Short(text) | Self::Long(text) => read(&text),
        }
    }

    /// The start of its text, as a number that decides most comparisons.
    #[inline]
    pub(super) fn prefix(self) -> u64 {
        let first_bytes = match self {
            Self::Int(_) => self.with_text(first_bytes_of),
            Self::Short(text) | Self::Long(text) => text.first_bytes(),
        };
        first_bytes.swap_bytes()
    }

    pub(super) fn compare(self, other: Self) -> Ordering {
        self.with_text(|left| other.with_text(|right| left.cmp(right)))
    }
}

/// Looks at the first eight bytes at once: a sign or a digit, then only digits or the end.
#[inline(always)]
fn may_be_integer(text: &Str) -> bool {
    let bytes = text.first_bytes();
    // Of the characters from the space up, only those from `0` to `?` have these two bits equal and the next clear.
    (b'-'..=b'9').contains(&(bytes as u8))
        && ((bytes ^ bytes >> 1) & 0x1010_1010_1010_1000 | bytes & 0x4040_4040_4040_4000) == 0
}

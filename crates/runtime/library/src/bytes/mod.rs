//! Sequences of bytes, which take one byte of memory for each.

#![forbid(unsafe_code)]

mod numbers;

use meguru_core::host::memory;
use meguru_core::{Array, ArrayOf, ErrorKind, Handle, Native, Outcome, Sending, Signal, Str, Value, World, builtins};
use std::cell::{Ref, RefCell};
use std::fmt::Write;
use std::ops::{Deref, Range};

crate::subject! {
    classes: [Bytes],
    builtins: [BUILTINS, numbers::BUILTINS],
    hako: ["bytes.hako"],
}

#[derive(Clone, PartialEq)]
pub struct Bytes(RefCell<Vec<u8>>);

impl Native for Bytes {
    const NAME: &'static str = "BytesBox";
    const PUBLIC: bool = true;
    const SENDING: Option<Sending<Self>> = Sending::CLONE;
    const EQUALS: Option<fn(&Self, &Value) -> bool> =
        Some(|bytes, other| other.downcast::<Self>().is_some_and(|other| *bytes == **other));

    fn text(&self, out: &mut String, _piece: usize) -> Option<Value> {
        // Writing to memory cannot fail.
        _ = write!(out, "{:?}", self.0.borrow());
        None
    }
}

impl Bytes {
    pub fn create(world: &World, bytes: Vec<u8>) -> Handle<Self> {
        Handle::new(world, Self(bytes.into()))
    }

    pub fn content(&self) -> Ref<'_, [u8]> {
        Ref::map(self.0.borrow(), Vec::as_slice)
    }
}

/// The bytes of an argument, which is a `BytesBox`, a string (as UTF-8) or an array of integers.
pub enum Data<'a> {
    Bytes(Ref<'a, [u8]>),
    Text(&'a str),
    Copied(Vec<u8>),
}

impl<'a> Data<'a> {
    pub fn of(world: &World, value: &'a Value) -> Outcome<Self> {
        if let Some(bytes) = value.downcast::<Bytes>() {
            Ok(Self::Bytes(bytes.content()))
        } else if let Some(text) = value.as_str() {
            Ok(Self::Text(text))
        } else if let Some(array) = value.downcast::<Array>() {
            array.to_bytes(world).map(Self::Copied)
        } else {
            Err(world.type_error("expected bytes, a string or an array of integers, not {type}", [value]))
        }
    }
}

impl Deref for Data<'_> {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match self {
            Self::Bytes(bytes) => bytes,
            Self::Text(text) => text.as_bytes(),
            Self::Copied(bytes) => bytes,
        }
    }
}

pub fn zeros(world: &World, count: i64) -> Outcome<Vec<u8>> {
    let mut bytes = Vec::new();
    let is_possible = |&count: &usize| memory::fallibly(|| bytes.try_reserve_exact(count)).is_ok();
    let Some(count) = usize::try_from(count).ok().filter(is_possible) else {
        return Err(world.throw(ErrorKind::ValueError, format!("cannot make {count} bytes")));
    };
    bytes.resize(count, 0);
    Ok(bytes)
}

/// How many bytes a program asks to read.
pub fn count_to_read(world: &World, count: i64) -> Outcome<usize> {
    let positive = usize::try_from(count).ok();
    positive.ok_or_else(|| world.throw(ErrorKind::ValueError, format!("cannot read {count} bytes")))
}

/// What a read of `count` bytes gives: null at the end.
pub fn unless_ended(world: &World, bytes: Vec<u8>, count: usize) -> Option<Handle<Bytes>> {
    (count == 0 || !bytes.is_empty()).then(|| Bytes::create(world, bytes))
}

#[inline]
fn byte(world: &World, number: i64) -> Outcome<u8> {
    u8::try_from(number)
        .map_err(|_| world.throw(ErrorKind::ValueError, format!("a byte is from 0 to 255, not {number}")))
}

#[cold]
fn out_of_range(world: &World, index: i64, length: usize) -> Signal {
    world.throw(ErrorKind::IndexError, format!("index {index} is out of range for {length} bytes"))
}

/// A negative `end` means the length.
fn clamped(start: i64, end: i64, length: usize) -> Range<usize> {
    let end = (end as usize).min(length);
    (start.max(0) as usize).min(end)..end
}

builtins! {
    #[effects(EXTERNAL)]
    fn bytes_new(world, source: &Value) -> Outcome<Handle<Bytes>> {
        let bytes = match source.as_int() {
            Some(count) => zeros(world, count)?,
            None => Data::of(world, source)?.to_vec(),
        };
        Ok(Bytes::create(world, bytes))
    }

    /// Each code point of `text` stands for a byte.
    #[effects(EXTERNAL)]
    fn bytes_of_literal(world, text: &Str) -> Handle<Bytes> {
        Bytes::create(world, text.chars().map(|character| character as u8).collect())
    }

    /// The number of bytes.
    #[methods("length", "size", "len")]
    fn bytes_length(_world, bytes: &Bytes) -> i64 {
        bytes.content().len() as i64
    }

    /// Whether there are no bytes.
    #[methods("isEmpty", "is_empty")]
    fn bytes_is_empty(_world, bytes: &Bytes) -> bool {
        bytes.content().is_empty()
    }

    /// The byte at `index`, or null.
    #[methods("get")]
    fn bytes_get(_world, bytes: &Bytes, index: i64) -> Option<i64> {
        bytes.content().get(index as usize).map(|&byte| byte.into())
    }

    /// Replaces the byte at `index`, or appends if that is the length. Any other index throws `IndexError`.
    #[methods("set")]
    #[effects(MUTATES)]
    fn bytes_set(world, bytes: &Bytes, index: i64, value: i64) -> Outcome<()> {
        let value = byte(world, value)?;
        if let Some(place) = bytes.0.borrow_mut().get_mut(index as usize) {
            *place = value;
            return Ok(());
        }
        bytes_insert(world, bytes, index, value.into())
    }

    /// Puts a byte at `index`, from 0 to the length, or throws `IndexError`.
    #[methods("insert")]
    #[effects(MUTATES)]
    fn bytes_insert(world, bytes: &Bytes, index: i64, value: i64) -> Outcome<()> {
        let mut bytes = bytes.0.borrow_mut();
        if index as usize > bytes.len() {
            return Err(out_of_range(world, index, bytes.len()));
        }
        bytes.insert(index as usize, byte(world, value)?);
        Ok(())
    }

    /// Appends a byte.
    #[methods("push")]
    #[effects(MUTATES)]
    fn bytes_push(world, bytes: &Bytes, value: i64) -> Outcome<()> {
        bytes.0.borrow_mut().push(byte(world, value)?);
        Ok(())
    }

    /// `more` is not `bytes` itself.
    #[effects(MUTATES)]
    fn bytes_append(world, bytes: &Bytes, more: &Value) -> Outcome<()> {
        let more = Data::of(world, more)?;
        bytes.0.borrow_mut().extend_from_slice(&more);
        Ok(())
    }

    /// Takes out the byte at `index` and gives it, or null.
    #[methods("remove")]
    #[effects(MUTATES)]
    fn bytes_remove(_world, bytes: &Bytes, index: i64) -> Option<i64> {
        let mut bytes = bytes.0.borrow_mut();
        ((index as usize) < bytes.len()).then(|| bytes.remove(index as usize).into())
    }

    /// Removes all bytes.
    #[methods("clear")]
    #[effects(MUTATES)]
    fn bytes_clear(_world, bytes: &Bytes) {
        bytes.0.borrow_mut().clear();
    }

    /// Replaces the bytes from `start` up to `end` by `value`. They are clamped as in `slice`.
    #[methods("fill")]
    #[effects(MUTATES)]
    fn bytes_fill(world, bytes: &Bytes, value: i64, start: i64, end: i64) -> Outcome<()> {
        let range = clamped(start, end, bytes.content().len());
        bytes.0.borrow_mut()[range].fill(byte(world, value)?);
        Ok(())
    }

    /// A copy of the bytes from `start` up to `end`, both clamped. A negative `end` means the length.
    #[methods("slice")]
    #[effects(EXTERNAL)]
    fn bytes_slice(world, bytes: &Bytes, start: i64, end: i64) -> Handle<Bytes> {
        let bytes = bytes.content();
        Bytes::create(world, bytes[clamped(start, end, bytes.len())].to_vec())
    }

    /// The first position at or after `start` of a byte, or of a run of them, or -1.
    #[methods("indexOf")]
    fn bytes_index_of(world, bytes: &Bytes, wanted: &Value, start: i64) -> Outcome<i64> {
        let (bytes, start) = (bytes.content(), start.max(0));
        let Some(rest) = bytes.get(start as usize..) else { return Ok(-1) };
        let found = match wanted.as_int() {
            Some(number) => u8::try_from(number).ok().and_then(|byte| memchr::memchr(byte, rest)),
            None => memchr::memmem::find(rest, &Data::of(world, wanted)?),
        };
        Ok(found.map_or(-1, |offset| start + offset as i64))
    }

    /// Whether the bytes start with `prefix`.
    #[methods("startsWith")]
    fn bytes_starts_with(world, bytes: &Bytes, prefix: &Value) -> Outcome<bool> {
        Ok(bytes.content().starts_with(&Data::of(world, prefix)?))
    }

    /// Whether the bytes end with `suffix`.
    #[methods("endsWith")]
    fn bytes_ends_with(world, bytes: &Bytes, suffix: &Value) -> Outcome<bool> {
        Ok(bytes.content().ends_with(&Data::of(world, suffix)?))
    }

    /// A new array of the bytes, as integers.
    #[methods("toArray")]
    fn bytes_to_array(world, bytes: &Bytes) -> ArrayOf<i64> {
        ArrayOf::from_bytes(world, &bytes.content())
    }
}

//! Strings. Up to seven bytes are a word; a few hundred lie in their object; longer ones are a range of a buffer.

mod buffer;
mod concat;
mod decoded;
mod long;
mod position;

use crate::heap::{Object, Reclaim};
use crate::host::output::fatal;
use crate::world::{Borrowed, Counted, Crossing, Descriptor, Value, World, release, retain};
use long::{INLINE_CAPACITY, Long};
use meguru_abi::{SHORT_ASCII, SHORT_STRING_CAPACITY, SHORT_UNICODE, class};
use std::cmp::Ordering;
use std::fmt;
use std::hash::{BuildHasher, Hasher};
use std::marker::PhantomData;
use std::ops::{Deref, Range};
use std::ptr::NonNull;

const SHORT_BYTES: u64 = u64::MAX >> 8;
/// The most bytes that a string can have.
pub const LONGEST: usize = u32::MAX as usize;

/// An owned string of the program.
#[repr(transparent)]
pub struct Str(u64, PhantomData<Value>);

// SAFETY: it is transparent.
unsafe impl Counted for Str {
    type Raw = u64;
}

pub(crate) const DESCRIPTOR: Descriptor = {
    /// # Safety
    /// The object is a string.
    unsafe fn text(object: Object<'_>) -> Borrowed<'_, Str> {
        // SAFETY: as the caller promises.
        unsafe { Borrowed::new(object.word()) }
    }
    Descriptor {
        reclaim: Reclaim::of_leaf(long::free_shared),
        crossing: Some(Crossing {
            moves: |object| {
                // SAFETY: a descriptor is given only objects of its class.
                let text = unsafe { text(object) };
                text.long().and_then(Long::shared).is_none_or(|shared| shared.buffer.is_unique())
            },
            // SAFETY: as above.
            copy: |world, object| Str::new(world, &unsafe { text(object) }).into(),
            replace_children: None,
            travel: long::travel,
            step_to: |_, _| None,
            arrival: None,
        }),
        ..Descriptor::immediate("StringBox")
    }
};

/// # Safety
/// `target` must have room for `source`, and not overlap it.
#[inline(always)]
unsafe fn copy_bytes(source: &[u8], target: NonNull<u8>) {
    /// Copies the first `N` bytes and the last `N`, which is all if there are at most twice as many.
    #[inline(always)]
    unsafe fn copy_ends<const N: usize>(source: &[u8], target: NonNull<u8>) {
        if let (Some(&first), Some(&last)) = (source.first_chunk::<N>(), source.last_chunk::<N>()) {
            // SAFETY: both pieces lie within the room for `source`.
            unsafe {
                target.cast().write(first);
                target.add(source.len() - N).cast().write(last);
            }
        }
    }
    // SAFETY: as the caller promises. A few words are not worth a call.
    unsafe {
        match source.len() {
            33.. => target.as_ptr().copy_from_nonoverlapping(source.as_ptr(), source.len()),
            17.. => copy_ends::<16>(source, target),
            8.. => copy_ends::<8>(source, target),
            4.. => copy_ends::<4>(source, target),
            2.. => copy_ends::<2>(source, target),
            _ => copy_ends::<1>(source, target),
        }
    }
}

impl Str {
    pub const EMPTY: Self = Self(SHORT_ASCII, PhantomData);

    #[inline]
    pub fn new(world: &World, text: &str) -> Self {
        // SAFETY: that is its length.
        unsafe { Self::counted(world, text, if text.is_ascii() { text.len() } else { text.chars().count() }) }
    }

    /// # Safety
    /// `text` has `length` code points.
    #[inline(always)]
    pub(crate) unsafe fn counted(world: &World, text: &str, length: usize) -> Self {
        if text.len() <= SHORT_STRING_CAPACITY {
            return Self::short(first_bytes_of(text), text.len());
        }
        // SAFETY: the string is new, and has room for the text.
        unsafe { Long::with_room(&world.heap, 0, checked_size(text.len())).write(text, length).finish() }
    }

    #[inline]
    pub fn from_int(world: &World, number: i64) -> Self {
        let mut digits = itoa::Buffer::new();
        let digits = digits.format(number);
        // SAFETY: digits are ASCII.
        unsafe { Self::counted(world, digits, digits.len()) }
    }

    #[inline]
    pub fn from_char(character: char) -> Self {
        let mut bytes = [0; 8];
        let size = character.encode_utf8(&mut bytes).len();
        Self::short(u64::from_le_bytes(bytes), size)
    }

    #[inline]
    fn short(bytes: u64, size: usize) -> Self {
        let marker = if bytes & 0x0080_8080_8080_8080 == 0 { SHORT_ASCII } else { SHORT_UNICODE };
        Self(bytes | marker | (size as u64) << 56, PhantomData)
    }

    #[inline(always)]
    pub(crate) fn as_object(&self) -> Option<Object<'_>> {
        // SAFETY: the string keeps its object alive.
        unsafe { Object::from_word(self.0) }
    }

    /// The number of code points.
    #[inline]
    pub fn length(&self) -> usize {
        match self.long() {
            Some(long) => long.fields().length.get() as usize,
            // Each code point has one byte that is not of the form `10xxxxxx`.
            None => self.len() - (self.0 & !(self.0 << 1) & 0x0080_8080_8080_8080).count_ones() as usize,
        }
    }

    #[inline]
    pub fn is_ascii(&self) -> bool {
        match self.long() {
            Some(long) => long.fields().ascii_length.get() != 0,
            None => self.0 < SHORT_UNICODE,
        }
    }

    /// Up to eight bytes, the first of them lowest.
    #[inline(always)]
    pub(crate) fn first_bytes(&self) -> u64 {
        match self.long() {
            // SAFETY: a string on the heap has eight bytes at the least.
            Some(long) => unsafe { long.fields().data.cast().read_unaligned() },
            None => self.0 & SHORT_BYTES,
        }
    }

    /// By code point.
    #[inline]
    pub fn compare(&self, other: &Self) -> Ordering {
        // With the first byte on top, words order as the starts of their texts do.
        let (left, right) = (self.first_bytes().swap_bytes(), other.first_bytes().swap_bytes());
        left.cmp(&right).then_with(|| match self.len().min(other.len()) {
            ..=8 => self.len().cmp(&other.len()),
            _ => self.as_bytes()[8..].cmp(&other.as_bytes()[8..]),
        })
    }

    /// The same in every world of the process.
    #[inline]
    pub fn hash(&self) -> u32 {
        let Some(long) = self.long() else { return hash_word(self.0) };
        if long.fields().hash.get() == 0 {
            let mut hasher = foldhash::fast::FixedState::default().build_hasher();
            hasher.write(self.as_bytes());
            long.fields().hash.set(hash_word(hasher.finish()).max(1));
        }
        long.fields().hash.get()
    }

    /// The bytes in `range`.
    ///
    /// # Safety
    /// They hold `length` code points.
    #[inline(always)]
    unsafe fn part(&self, world: &World, range: Range<usize>, length: usize) -> Self {
        let text = &self[range];
        if text.len() == self.len() {
            return self.clone();
        }
        // SAFETY: the text has that length, and lies in the used part of this string's buffer if it has one.
        unsafe {
            if text.len() > INLINE_CAPACITY
                && let Some(shared) = self.long().and_then(Long::shared)
                && shared.buffer.is_worth_keeping_for(text.len())
            {
                let data = shared.buffer.address_of(text);
                return Long::in_buffer(&world.heap, shared.buffer.share(), data).extend(text.len(), length).finish();
            }
            Self::counted(world, text, length)
        }
    }

    /// The string `count` times over. A long result is written where it stays, a run of repetitions at a time.
    pub fn repeated(&self, world: &World, count: usize) -> Self {
        const RUN_SIZE: usize = 4096;
        let size = checked_size(self.len().saturating_mul(count));
        // SAFETY: each repetition has the length of the string, and the new one has room for all of them.
        unsafe {
            if size <= RUN_SIZE {
                return Self::counted(world, &self.repeat(count), self.length() * count);
            }
            let per_run = RUN_SIZE.div_ceil(self.len());
            let (run, result) = (self.repeat(per_run), Long::with_room(&world.heap, 0, size));
            for done in (0..count).step_by(per_run) {
                let times = per_run.min(count - done);
                result.write(&run[..times * self.len()], times * self.length());
            }
            result.finish()
        }
    }

    /// The string of `piece`, which is a slice of this very handle's text.
    #[inline]
    pub fn piece(&self, world: &World, piece: &str) -> Self {
        let start = piece.as_ptr().addr() - self.as_ptr().addr();
        let length = if self.is_ascii() { piece.len() } else { piece.chars().count() };
        // SAFETY: if the range lies within this string, it is `piece`.
        unsafe { self.part(world, start..start + piece.len(), length) }
    }

    /// The code points from `start` up to `end`, which are in order and within the string.
    #[inline(always)]
    pub fn substring(&self, world: &World, start: usize, end: usize) -> Self {
        let length = end - start;
        if length <= SHORT_STRING_CAPACITY && self.long().is_some() && self.is_ascii() {
            // A string on the heap has eight bytes at the least, so the last eight serve for a piece near its end.
            let from = start.min(self.len() - 8);
            let bytes = self.as_bytes()[from..].first_chunk().map_or(0, |&bytes| u64::from_le_bytes(bytes));
            return Self(
                bytes.unbounded_shr(8 * (start - from) as u32) & ((1 << (8 * length)) - 1)
                    | SHORT_ASCII
                    | (length as u64) << 56,
                PhantomData,
            );
        }
        Self::any_substring(self.borrowed(), world, start, end)
    }

    #[inline(never)]
    fn any_substring(text: Borrowed<Self>, world: &World, start: usize, end: usize) -> Self {
        if end == start + 1 {
            return text.char_at(start as i64).map_or(Self::EMPTY, Self::from_char);
        }
        // SAFETY: those are the offsets of code points that are this far apart.
        unsafe { text.part(world, text.offset_of(start)..text.offset_of(end), end - start) }
    }
}

impl PartialEq for Str {
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        if self.0 == other.0 || self.long().is_none() || other.long().is_none() {
            return self.0 == other.0;
        }
        let (left, right) = (self.as_bytes(), other.as_bytes());
        let ends = |bytes: &[u8]| (bytes.first_chunk::<8>().copied(), bytes.last_chunk::<8>().copied());
        left.len() == right.len() && if left.len() <= 16 { ends(left) == ends(right) } else { left == right }
    }
}

impl Eq for Str {}

impl Default for Str {
    fn default() -> Self {
        Self::EMPTY
    }
}

impl Clone for Str {
    #[inline(always)]
    fn clone(&self) -> Self {
        retain(self.as_object());
        Self(self.0, PhantomData)
    }
}

impl Drop for Str {
    #[inline(always)]
    fn drop(&mut self) {
        // SAFETY: the string owns a reference.
        unsafe { release(self.as_object()) }
    }
}

impl fmt::Display for Str {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(&**self, formatter)
    }
}

impl fmt::Debug for Str {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        fmt::Debug::fmt(&**self, formatter)
    }
}

impl Deref for Str {
    type Target = str;

    #[inline]
    fn deref(&self) -> &str {
        let (data, size) = match self.long() {
            Some(long) => (long.fields().data.as_ptr().cast_const(), long.fields().bytes.get() as usize),
            None => ((&raw const self.0).cast(), (self.0 >> 56 & 7) as usize),
        };
        // SAFETY: a string is made only from UTF-8. Words are little-endian, so a short one starts with its bytes.
        unsafe { str::from_utf8_unchecked(std::slice::from_raw_parts(data, size)) }
    }
}

impl From<Str> for Value {
    #[inline(always)]
    fn from(text: Str) -> Self {
        // SAFETY: the value takes over the string's reference.
        unsafe { Self::from_word(text.into_raw()) }
    }
}

impl Value {
    #[inline(always)]
    pub fn as_str(&self) -> Option<&Str> {
        // SAFETY: the bits are a string, which the value keeps alive.
        (self.class() == class::STRING).then(|| unsafe { Str::from_raw_ref(self.bits()) })
    }
}

/// Up to eight bytes as a number, read in pieces that may overlap.
#[inline]
pub(crate) fn first_bytes_of(text: &str) -> u64 {
    let size = text.len().min(8);
    let bytes = &text.as_bytes()[..size];
    if let (Some(&first), Some(&last)) = (bytes.first_chunk(), bytes.last_chunk()) {
        return u64::from(u32::from_le_bytes(first)) | u64::from(u32::from_le_bytes(last)) << (8 * (size - 4));
    }
    let byte = |index: usize| u64::from(bytes[index]) << (8 * index);
    if size == 0 { 0 } else { byte(0) | byte(size / 2) | byte(size - 1) }
}

/// Sets the top bit of each byte of `word` that is `byte`, without a branch. Above the lowest, others may be set too.
#[inline(always)]
pub(crate) fn bytes_equal_to(word: u64, byte: u8) -> u64 {
    let differences = word ^ u64::from_le_bytes([byte; 8]);
    differences.wrapping_sub(u64::from_le_bytes([1; 8])) & !differences & u64::from_le_bytes([0x80; 8])
}

#[inline]
pub(crate) fn hash_word(word: u64) -> u32 {
    let product = u128::from(word) * 0x9E37_79B9_7F4A_7C15;
    let folded = product as u64 ^ (product >> 64) as u64;
    (folded ^ folded >> 32) as u32
}

#[inline]
fn checked_size(size: usize) -> usize {
    if size > LONGEST {
        fatal(format_args!("a string cannot be longer than {LONGEST} bytes"));
    }
    size
}

//! Strings. Up to seven bytes are a word; a few hundred lie in their object; longer ones are a range of a [`Buffer`].

mod buffer;
mod concat;
pub mod methods;
mod position;

use crate::abi::{self, SHORT_ASCII, SHORT_STRING_CAPACITY, SHORT_UNICODE, Value, class, header};
use crate::heap::LARGEST_CELL;
use crate::object::Object;
use crate::output::fatal;
use crate::world::World;
use buffer::Buffer;
use position::Position;
use std::cmp::Ordering;
use std::hash::{BuildHasher, Hasher};
use std::mem::offset_of;
use std::ops::{Deref, Range};
use std::ptr::NonNull;

/// What follows the header.
#[repr(C)]
struct Fields {
    ascii_length: u32,
    length: u32,
    data: NonNull<u8>,
    bytes: u32,
    /// 0 until it is needed.
    hash: u32,
    /// The last position that was looked up.
    cursor: Position,
}

/// What follows the fields of a string whose bytes do not.
#[repr(C)]
struct Shared {
    buffer: Buffer,
    /// The offsets of evenly spaced code points, as far as they have been needed.
    milestones: Vec<u32>,
}

const FIELDS: usize = header::SIZE as usize;
const TAIL: usize = FIELDS + size_of::<Fields>();
const SHARED_SIZE: usize = TAIL + size_of::<Shared>();
const INLINE_CAPACITY: usize = LARGEST_CELL - TAIL;
const SHORT_BYTES: u64 = u64::MAX >> 8;
pub const LONGEST: usize = u32::MAX as usize;

const _: () = {
    assert!(FIELDS + offset_of!(Fields, ascii_length) == abi::string::ASCII_LENGTH as usize);
    assert!(FIELDS + offset_of!(Fields, length) == abi::string::LENGTH as usize);
    assert!(FIELDS + offset_of!(Fields, data) == abi::string::DATA as usize);
};

/// The word of a string. `==` compares words; [`Str::equals`] compares texts.
#[repr(transparent)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Str(u64);

/// A string that has an object.
#[derive(Clone, Copy)]
struct Long(Object);

impl Long {
    #[inline]
    fn fields<'a>(self) -> &'a mut Fields {
        // SAFETY: every string object has these fields, and each reference is dropped before the next is taken.
        unsafe { self.0.cell().add(FIELDS).cast().as_mut() }
    }

    /// The size of the cell if the bytes are in it, else 0. It is kept, in words, in the high byte of the flags.
    #[inline]
    fn inline_size(self) -> usize {
        (self.0.flags() >> 8) as usize * 8
    }

    #[inline]
    fn shared<'a>(self) -> Option<&'a mut Shared> {
        // SAFETY: a string whose bytes are elsewhere has this tail.
        (self.inline_size() == 0).then(|| unsafe { self.0.cell().add(TAIL).cast().as_mut() })
    }

    /// An empty string with room for `capacity` bytes in its cell.
    #[inline(always)]
    fn inline(world: &mut World, capacity: usize) -> Self {
        let size = TAIL + capacity.next_multiple_of(8);
        let object = Object::initialize(world.heap.allocate(size), class::STRING);
        object.set((size as u16 / 8) << 8);
        // SAFETY: the cell is longer than its fields.
        Self::with_data(object, unsafe { object.cell().add(TAIL) })
    }

    /// An empty string at `data`, which takes over a reference to the buffer that holds it.
    fn in_buffer(world: &mut World, buffer: Buffer, data: NonNull<u8>) -> Self {
        let object = Object::initialize(world.heap.allocate(SHARED_SIZE), class::STRING);
        object.write(TAIL as u32, Shared { buffer, milestones: Vec::new() });
        Self::with_data(object, data)
    }

    #[inline]
    fn with_data(object: Object, data: NonNull<u8>) -> Self {
        let cursor = Position::default();
        object.write(FIELDS as u32, Fields { ascii_length: 0, length: 0, data, bytes: 0, hash: 0, cursor });
        Self(object)
    }

    /// An empty string with room for `capacity` bytes, after `room_before` spare ones if it needs a buffer.
    #[inline(always)]
    fn with_room(world: &mut World, room_before: usize, capacity: usize) -> Self {
        if capacity <= INLINE_CAPACITY {
            return Self::inline(world, capacity);
        }
        let (buffer, data) = Buffer::new(world, room_before, capacity);
        Self::in_buffer(world, buffer, data)
    }

    /// Takes in the next `bytes` bytes, which hold `length` code points.
    #[inline]
    fn extend(self, bytes: usize, length: usize) -> Self {
        let fields = self.fields();
        fields.bytes += bytes as u32;
        fields.length += length as u32;
        fields.ascii_length = if fields.bytes == fields.length { fields.length } else { 0 };
        fields.hash = 0;
        self
    }

    /// Appends text for which there is room.
    #[inline(always)]
    fn write(self, text: &str, length: usize) -> Self {
        let Fields { data, bytes, .. } = *self.fields();
        // SAFETY: the caller has made room, which no string, `text` included, covers yet.
        let end = unsafe {
            let target = data.add(bytes as usize);
            copy_bytes(text.as_bytes(), target);
            target.add(text.len())
        };
        if let Some(shared) = self.shared() {
            shared.buffer.use_up_to(end);
        }
        self.extend(text.len(), length)
    }

    #[inline]
    fn range(self) -> Range<NonNull<u8>> {
        let Fields { data, bytes, .. } = *self.fields();
        // SAFETY: the string has that many bytes.
        data..unsafe { data.add(bytes as usize) }
    }
}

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
    pub const EMPTY: Self = Self(SHORT_ASCII);

    #[inline]
    pub const fn from_word(word: u64) -> Self {
        Self(word)
    }

    #[inline]
    pub const fn word(self) -> u64 {
        self.0
    }

    #[inline]
    pub fn new(world: &mut World, text: &str) -> Self {
        Self::counted(world, text, if text.is_ascii() { text.len() } else { text.chars().count() })
    }

    /// A string whose length in code points is known.
    #[inline(always)]
    fn counted(world: &mut World, text: &str, length: usize) -> Self {
        if text.len() <= SHORT_STRING_CAPACITY {
            return Self::short(first_bytes_of(text), text.len());
        }
        Long::with_room(world, 0, checked_size(text.len())).write(text, length).into()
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
        Self(bytes | marker | (size as u64) << 56)
    }

    #[inline]
    fn long(self) -> Option<Long> {
        Object::from_word(self.0).map(Long)
    }

    #[inline]
    pub fn retain(self) -> Self {
        Value::from(self).retain();
        self
    }

    /// The number of code points.
    #[inline]
    pub fn length(self) -> usize {
        match self.long() {
            Some(long) => long.fields().length as usize,
            // Each code point has one byte that is not of the form `10xxxxxx`.
            None => self.len() - (self.0 & !(self.0 << 1) & 0x0080_8080_8080_8080).count_ones() as usize,
        }
    }

    #[inline]
    pub fn is_ascii(self) -> bool {
        match self.long() {
            Some(long) => long.fields().ascii_length != 0,
            None => self.0 < SHORT_UNICODE,
        }
    }

    #[inline(always)]
    pub fn equals(self, other: Self) -> bool {
        if self == other || self.long().is_none() || other.long().is_none() {
            return self == other;
        }
        let (left, right) = (self.as_bytes(), other.as_bytes());
        let ends = |bytes: &[u8]| (bytes.first_chunk::<8>().copied(), bytes.last_chunk::<8>().copied());
        left.len() == right.len() && if left.len() <= 16 { ends(left) == ends(right) } else { left == right }
    }

    /// Up to eight bytes, the first of them lowest.
    #[inline(always)]
    pub fn first_bytes(self) -> u64 {
        match self.long() {
            // SAFETY: a string on the heap has eight bytes at the least.
            Some(long) => unsafe { long.fields().data.cast().read_unaligned() },
            None => self.0 & SHORT_BYTES,
        }
    }

    /// By code point.
    #[inline]
    pub fn compare(self, other: Self) -> Ordering {
        // With the first byte on top, words order as the starts of their texts do.
        let (left, right) = (self.first_bytes().swap_bytes(), other.first_bytes().swap_bytes());
        left.cmp(&right).then_with(|| match self.len().min(other.len()) {
            ..=8 => self.len().cmp(&other.len()),
            _ => self.as_bytes()[8..].cmp(&other.as_bytes()[8..]),
        })
    }

    /// The same in every world of the process.
    #[inline]
    pub fn hash(self) -> u32 {
        let Some(long) = self.long() else { return hash_word(self.0) };
        if long.fields().hash == 0 {
            let mut hasher = foldhash::fast::FixedState::default().build_hasher();
            hasher.write(self.as_bytes());
            long.fields().hash = hash_word(hasher.finish()).max(1);
        }
        long.fields().hash
    }

    /// Whether its bytes are its own, so that it can move to another world if it is unique.
    pub fn owns_its_bytes(self) -> bool {
        self.long().and_then(Long::shared).is_none_or(|shared| shared.buffer.is_unique())
    }

    /// A new reference to the bytes in `range`, which hold `length` code points.
    #[inline(always)]
    fn part(self, world: &mut World, range: Range<usize>, length: usize) -> Self {
        let text = &self[range];
        if text.len() == self.len() {
            return self.retain();
        }
        if text.len() > INLINE_CAPACITY
            && let Some(shared) = self.long().and_then(Long::shared)
            && shared.buffer.is_worth_keeping_for(text.len())
        {
            let data = shared.buffer.address_of(text);
            return Long::in_buffer(world, shared.buffer.retain(), data).extend(text.len(), length).into();
        }
        Self::counted(world, text, length)
    }

    /// A new reference to `piece`, which is a slice of this very handle's text.
    #[inline]
    pub fn piece(&self, world: &mut World, piece: &str) -> Self {
        let start = piece.as_ptr().addr() - self.as_ptr().addr();
        let length = if self.is_ascii() { piece.len() } else { piece.chars().count() };
        self.part(world, start..start + piece.len(), length)
    }

    /// The code points from `start` up to `end`, which are in order and within the string.
    #[inline(always)]
    pub fn substring(self, world: &mut World, start: usize, end: usize) -> Self {
        let length = end - start;
        if length <= SHORT_STRING_CAPACITY && self.long().is_some() && self.is_ascii() {
            // A string on the heap has eight bytes at the least, so the last eight serve for a piece near its end.
            let from = start.min(self.len() - 8);
            let bytes = self.as_bytes()[from..].first_chunk().map_or(0, |&bytes| u64::from_le_bytes(bytes));
            return Self(
                bytes.unbounded_shr(8 * (start - from) as u32) & ((1 << (8 * length)) - 1)
                    | SHORT_ASCII
                    | (length as u64) << 56,
            );
        }
        self.any_substring(world, start, end)
    }

    #[inline(never)]
    fn any_substring(self, world: &mut World, start: usize, end: usize) -> Self {
        self.part(world, self.offset_of(start)..self.offset_of(end), end - start)
    }

    #[inline]
    pub(crate) fn free(world: &mut World, object: Object) {
        let mut size = Long(object).inline_size();
        if size == 0 {
            object.read::<Shared>(TAIL as u32).buffer.release(world);
            size = SHARED_SIZE;
        }
        world.heap.free_cell(object.cell(), size);
    }
}

impl Deref for Str {
    type Target = str;

    #[inline]
    fn deref(&self) -> &str {
        let (data, size) = match self.long() {
            Some(long) => (long.fields().data.as_ptr().cast_const(), long.fields().bytes as usize),
            None => ((&raw const self.0).cast(), (self.0 >> 56 & 7) as usize),
        };
        // SAFETY: a string is made only from UTF-8. Words are little-endian, so a short one starts with its bytes.
        unsafe { str::from_utf8_unchecked(std::slice::from_raw_parts(data, size)) }
    }
}

impl From<Long> for Str {
    #[inline]
    fn from(long: Long) -> Self {
        Self(long.0.word())
    }
}

impl From<Str> for Value {
    #[inline]
    fn from(text: Str) -> Self {
        Self::word(text.0)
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

//! Strings. Up to seven bytes are a word; a few hundred lie in their object; longer ones are a range of a [`Buffer`].

mod buffer;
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
    #[inline]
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
    #[inline]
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
    #[inline]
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

    /// Appends a short ASCII string by one store, if this string is unique and has eight bytes to spare.
    #[inline(always)]
    fn append_word(self, word: u64) -> bool {
        let (size, end) = ((word >> 56 & 7) as usize, self.range().end);
        let has_room = self.0.count() == 1
            && match self.shared() {
                None => TAIL + self.fields().bytes as usize + 8 <= self.inline_size(),
                Some(shared) => {
                    shared.buffer.room_after(self.range()).is_some_and(|room| room >= 8)
                        && (self.fields().bytes as usize) < LONGEST - 8
                }
            };
        if has_room {
            // SAFETY: there is room for the whole word, which no string covers yet.
            unsafe {
                end.cast().write_unaligned(word);
                self.shared().into_iter().for_each(|shared| shared.buffer.use_up_to(end.add(size)));
            }
            self.extend(size, size);
        }
        has_room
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
#[inline]
unsafe fn copy_bytes(source: &[u8], target: NonNull<u8>) {
    // SAFETY: as the caller promises. A character or a word is not worth a call.
    unsafe {
        match *source {
            [byte] => target.write(byte),
            _ if let (Some(&first), Some(&last), ..=16) =
                (source.first_chunk::<8>(), source.last_chunk::<8>(), source.len()) =>
            {
                target.cast().write_unaligned(first);
                target.add(source.len() - 8).cast().write_unaligned(last);
            }
            _ => target.as_ptr().copy_from_nonoverlapping(source.as_ptr(), source.len()),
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
    #[inline]
    fn counted(world: &mut World, text: &str, length: usize) -> Self {
        if text.len() <= SHORT_STRING_CAPACITY {
            return Self::short(pack(text.as_bytes()), text.len());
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

    #[inline]
    pub fn equals(self, other: Self) -> bool {
        if self == other || self.long().is_none() || other.long().is_none() {
            return self == other;
        }
        let (left, right) = (self.as_bytes(), other.as_bytes());
        let ends = |bytes: &[u8]| (bytes.first_chunk::<8>().copied(), bytes.last_chunk::<8>().copied());
        left.len() == right.len() && if left.len() <= 16 { ends(left) == ends(right) } else { left == right }
    }

    /// By code point.
    #[inline]
    pub fn compare(self, other: Self) -> Ordering {
        if self.long().is_none() && other.long().is_none() {
            // With the first byte on top and the size at the bottom, words order as their texts do.
            let key = |text: Self| text.0.swap_bytes() & !0xF8;
            return key(self).cmp(&key(other));
        }
        (*self).cmp(&*other)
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
    #[inline]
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
    #[inline]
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
        self.part(world, self.offset_of(start)..self.offset_of(end), end - start)
    }

    /// Joins two strings, taking over the reference to the first.
    #[inline(always)]
    pub fn concat(self, world: &mut World, right: Self) -> Self {
        let is_short_ascii = (right.0 as i64) < SHORT_UNICODE as i64;
        if is_short_ascii && self.long().is_some_and(|long| long.append_word(right.0)) {
            self
        } else {
            self.concat_slowly(world, right)
        }
    }

    #[inline(never)]
    fn concat_slowly(self, world: &mut World, right: Self) -> Self {
        let (left_size, right_size) = (self.len(), right.len());
        if left_size + right_size <= SHORT_STRING_CAPACITY {
            const BYTES: u64 = u64::MAX >> 8;
            return Self::short(self.0 & BYTES | (right.0 & BYTES) << (8 * left_size), left_size + right_size);
        }
        if left_size == 0 {
            return right.retain();
        }
        if right_size > left_size.max(INLINE_CAPACITY) {
            return right.prepend(world, self);
        }
        self.append(world, &right, right.length())
    }

    /// Appends `length` code points, taking over the reference. The sum must be too long for a word.
    #[inline]
    fn append(self, world: &mut World, text: &str, length: usize) -> Self {
        let size = checked_size(self.len() + text.len());
        if let Some(long) = self.long()
            && long.0.count() == 1
            && match long.shared() {
                None => TAIL + size <= long.inline_size(),
                Some(shared) => shared.buffer.room_after(long.range()).is_some_and(|room| room >= text.len()),
            }
        {
            return long.write(text, length).into();
        }
        self.append_to_copy(world, text, length)
    }

    fn append_to_copy(self, world: &mut World, text: &str, length: usize) -> Self {
        if text.is_empty() {
            return self;
        }
        let size = self.len() + text.len();
        let (mut room_before, mut capacity) = (0, size);
        let mut copy = None;
        if let Some(long) = self.long() {
            match long.shared() {
                None if long.0.count() == 1 => capacity = size.max((2 * size).min(INLINE_CAPACITY)),
                None => {}
                Some(Shared { buffer, .. }) => match buffer.room_after(long.range()) {
                    Some(room) if room >= text.len() => {
                        let view = Long::in_buffer(world, buffer.retain(), long.range().start);
                        copy = Some(view.extend(self.len(), self.length()));
                    }
                    // Only a string at the end of its buffer is likely to be growing.
                    Some(_) => {
                        room_before = buffer.room_before(long.range()).unwrap_or(0).min(size);
                        capacity = 2 * size;
                    }
                    None => {}
                },
            }
        }
        let copy = copy.unwrap_or_else(|| Long::with_room(world, room_before, capacity).write(&self, self.length()));
        copy.write(text, length);
        world.release(self);
        copy.into()
    }

    /// A new string of `left`, whose reference it takes over, followed by this longer one.
    fn prepend(self, world: &mut World, left: Self) -> Self {
        let size = checked_size(left.len() + self.len());
        let (mut room_before, mut capacity) = (0, size);
        if let Some(long) = self.long()
            && let Some(Shared { buffer, .. }) = long.shared()
            && let Some(room) = buffer.room_before(long.range())
        {
            if room >= left.len() {
                let data = buffer.prepend(&left);
                let joined = Long::in_buffer(world, buffer.retain(), data).extend(size, left.length() + self.length());
                world.release(left);
                return joined.into();
            }
            room_before = size;
            capacity += buffer.room_after(long.range()).unwrap_or(0).min(size);
        }
        let joined = Long::with_room(world, room_before, capacity).write(&left, left.length());
        world.release(left);
        joined.write(&self, self.length()).into()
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

/// Up to seven bytes as a number, read in pieces that may overlap.
#[inline]
fn pack(bytes: &[u8]) -> u64 {
    let size = bytes.len();
    if let (Some(&first), Some(&last)) = (bytes.first_chunk(), bytes.last_chunk()) {
        return u64::from(u32::from_le_bytes(first)) | u64::from(u32::from_le_bytes(last)) << (8 * (size - 4));
    }
    let byte = |index: usize| u64::from(bytes[index]) << (8 * index);
    if size == 0 { 0 } else { byte(0) | byte(size / 2) | byte(size - 1) }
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

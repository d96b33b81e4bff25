//! Joining strings. The left one grows in place if it is unique, and a long one can grow at either end even if not.

use super::long::{INLINE_CAPACITY, Long, Shared};
use super::{LONGEST, SHORT_BYTES, Str, checked_size};
use crate::world::{Borrowed, Counted, World};
use meguru_abi::{SHORT_STRING_CAPACITY, SHORT_UNICODE};

/// The spare bytes of a string that has just been joined, to which more is usually added at once.
const SLACK: usize = 16;

impl Str {
    #[inline(always)]
    pub fn concat(mut self, world: &World, right: &Self) -> Self {
        let is_short_ascii = (right.0 as i64) < SHORT_UNICODE as i64;
        if is_short_ascii && self.append_word(right.0) {
            return self;
        }
        if self.long().is_none() && right.long().is_none() && self.len() + right.len() <= SHORT_STRING_CAPACITY {
            let bytes = self.0 & SHORT_BYTES | (right.0 & SHORT_BYTES) << (8 * self.len());
            return Self::short(bytes, self.len() + right.len());
        }
        self.concat_on_heap(world, right.borrowed())
    }

    #[inline(always)]
    pub fn concat_int(self, world: &World, number: i64) -> Self {
        let mut digits = itoa::Buffer::new();
        let digits = digits.format(number);
        // SAFETY: digits are ASCII, and these are too many for a word.
        unsafe {
            if digits.len() > SHORT_STRING_CAPACITY {
                return self.append(world, digits, digits.len());
            }
            self.concat(world, &Self::counted(world, digits, digits.len()))
        }
    }

    /// Appends a short ASCII string by one store, if this string is unique and has eight bytes to spare.
    #[inline(always)]
    fn append_word(&mut self, word: u64) -> bool {
        let Some(long) = self.long() else { return false };
        let (size, end) = ((word >> 56 & 7) as usize, long.range().end);
        let has_room =
            long.is_unique() && long.has_room_for(8) && (long.shared().is_none() || self.len() < LONGEST - 8);
        if has_room {
            // SAFETY: there is room for the whole word, which no string covers yet.
            unsafe {
                end.cast().write_unaligned(word);
                if let Some(shared) = long.shared() {
                    shared.buffer.use_up_to(end.add(size));
                }
                long.extend(size, size);
            }
        }
        has_room
    }

    /// The sum is too long for a word.
    #[inline(never)]
    fn concat_on_heap(self, world: &World, right: Borrowed<Self>) -> Self {
        if self.is_empty() {
            return right.owned();
        }
        if right.len() > self.len().max(INLINE_CAPACITY) {
            return right.prepend(world, &self);
        }
        // SAFETY: that is its length.
        unsafe { self.append(world, &right, right.length()) }
    }

    /// # Safety
    /// `text` has `length` code points, and the sum is too long for a word.
    #[inline(always)]
    unsafe fn append(self, world: &World, text: &str, length: usize) -> Self {
        checked_size(self.len() + text.len());
        // SAFETY: as the caller promises. A unique string may grow where it has room.
        unsafe {
            if let Some(long) = self.long()
                && long.is_unique()
                && long.has_room_for(text.len())
            {
                long.write(text, length);
                return self;
            }
            self.append_to_copy(world, text, length)
        }
    }

    unsafe fn append_to_copy(self, world: &World, text: &str, length: usize) -> Self {
        if text.is_empty() {
            return self;
        }
        // SAFETY: the copy is new, and has room for `text`.
        unsafe { self.copy_with_room(world, text.len()).write(text, length).finish() }
    }

    /// A new string with the same text, which can take `more` bytes.
    #[inline(always)]
    fn copy_with_room(&self, world: &World, more: usize) -> Long<'static> {
        let size = self.len() + more;
        let (mut room_before, mut capacity) = (0, size.max((size + SLACK).min(INLINE_CAPACITY)));
        if let Some(long) = self.long() {
            match long.shared() {
                None if long.is_unique() => capacity = capacity.max((2 * size).min(INLINE_CAPACITY)),
                None => {}
                Some(Shared { buffer, .. }) => match buffer.room_after(long.range()) {
                    // SAFETY: the new string covers the bytes of this one.
                    Some(room) if room >= more => unsafe {
                        let view = Long::in_buffer(&world.heap, buffer.share(), long.range().start);
                        return view.extend(self.len(), self.length());
                    },
                    // Only a string at the end of its buffer is likely to be growing.
                    Some(_) => {
                        room_before = buffer.room_before(long.range()).unwrap_or(0).min(size);
                        capacity = 2 * size;
                    }
                    None => {}
                },
            }
        }
        // SAFETY: the string is new, and has the room.
        unsafe { Long::with_room(&world.heap, room_before, capacity).write(self, self.length()) }
    }

    /// A new string of `left` followed by this one, which is too long for a word.
    fn prepend(&self, world: &World, left: &Self) -> Self {
        let (size, length) = (checked_size(left.len() + self.len()), left.length() + self.length());
        let (mut room_before, mut capacity) = (0, size);
        if let Some(long) = self.long()
            && let Some(Shared { buffer, .. }) = long.shared()
            && let Some(room) = buffer.room_before(long.range())
        {
            if room >= left.len() {
                // SAFETY: there is room just before this string, and the new one covers both.
                return unsafe {
                    buffer.prepend(left);
                    Long::in_buffer(&world.heap, buffer.share(), buffer.used_start()).extend(size, length).finish()
                };
            }
            room_before = size;
            capacity += buffer.room_after(long.range()).unwrap_or(0).min(size);
        }
        let joined = Long::with_room(&world.heap, room_before, capacity);
        // SAFETY: the string is new, and has room for both.
        unsafe { joined.write(left, left.length()).write(self, self.length()).finish() }
    }
}

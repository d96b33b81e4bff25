//! Joining strings. The left one grows in place if it is unique, and a long one can grow at either end even if not.

use super::{INLINE_CAPACITY, LONGEST, Long, SHORT_BYTES, Shared, Str, TAIL, checked_size};
use crate::abi::{SHORT_STRING_CAPACITY, SHORT_UNICODE};
use crate::world::World;

/// The spare bytes of a string that has just been joined, to which more is usually added at once.
const SLACK: usize = 16;

impl Long {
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
}

impl Str {
    /// Joins two strings, taking over the reference to the first.
    #[inline(always)]
    pub fn concat(self, world: &mut World, right: Self) -> Self {
        let is_short_ascii = (right.0 as i64) < SHORT_UNICODE as i64;
        match (self.long(), right.long()) {
            (Some(long), _) if is_short_ascii && long.append_word(right.0) => self,
            (None, None) if self.len() + right.len() <= SHORT_STRING_CAPACITY => Self::short(
                self.0 & SHORT_BYTES | (right.0 & SHORT_BYTES) << (8 * self.len()),
                self.len() + right.len(),
            ),
            _ => self.concat_on_heap(world, right),
        }
    }

    #[inline(never)]
    fn concat_on_heap(self, world: &mut World, right: Self) -> Self {
        let (left_size, right_size) = (self.len(), right.len());
        if left_size == 0 {
            return right.retain();
        }
        if right_size > left_size.max(INLINE_CAPACITY) {
            return right.prepend(world, self);
        }
        self.append(world, &right, right.length())
    }

    /// Appends `length` code points, taking over the reference. The sum must be too long for a word.
    #[inline(always)]
    pub(super) fn append(self, world: &mut World, text: &str, length: usize) -> Self {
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
        let (mut room_before, mut capacity) = (0, size.max((size + SLACK).min(INLINE_CAPACITY)));
        let mut copy = None;
        if let Some(long) = self.long() {
            match long.shared() {
                None if long.0.count() == 1 => capacity = capacity.max((2 * size).min(INLINE_CAPACITY)),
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
}

//! Converts between indexes of code points and offsets of bytes.
//!
//! In text beyond ASCII, a look-up walks from the previous one if that is near, and otherwise from a milestone.

use super::Str;
use super::long::Long;
use crate::world::{Borrowed, Counted};

/// Code points between milestones.
const STRIDE: usize = 32;

#[derive(Clone, Copy, Default)]
pub(super) struct Position {
    index: u32,
    offset: u32,
}

impl Position {
    fn new(index: usize, offset: usize) -> Self {
        Self { index: index as u32, offset: offset as u32 }
    }

    fn distance(self, index: usize) -> usize {
        index.abs_diff(self.index as usize)
    }

    /// The offset of the code point at `index`.
    #[inline]
    fn walk(self, text: &str, index: usize) -> usize {
        let (offset, start) = (self.offset as usize, self.index as usize);
        if index >= start { forward(text, offset, index - start) } else { backward(text, offset, start - index) }
    }
}

/// How many code points start in these bytes: those that are not of the form `10xxxxxx`.
#[inline(always)]
fn starts_in(bytes: [u8; 8]) -> usize {
    const ONES: u64 = u64::from_le_bytes([1; 8]);
    let word = u64::from_le_bytes(bytes);
    (((!word >> 7 | word >> 6) & ONES).wrapping_mul(ONES) >> 56) as usize
}

/// The offset `count` code points after `offset`.
#[inline]
fn forward(text: &str, mut offset: usize, mut count: usize) -> usize {
    while count >= 8
        && let Some(&bytes) = text.as_bytes()[offset..].first_chunk()
    {
        count -= starts_in(bytes);
        offset += 8;
    }
    offset = text.ceil_char_boundary(offset);
    for _ in 0..count {
        offset += (text.as_bytes()[offset].leading_ones() as usize).max(1);
    }
    offset
}

/// The offset `count` code points before `offset`.
#[inline]
fn backward(text: &str, mut offset: usize, mut count: usize) -> usize {
    while count > 8
        && let Some(&bytes) = text.as_bytes()[..offset].last_chunk()
    {
        count -= starts_in(bytes);
        offset -= 8;
    }
    for _ in 0..count {
        offset = text.floor_char_boundary(offset - 1);
    }
    offset
}

impl Long<'_> {
    /// A known position that is not far from `index`.
    #[inline]
    fn position_near(self, text: &str, index: usize) -> Position {
        let (cursor, end) =
            (self.fields().cursor.get(), Position::new(self.fields().length.get() as usize, text.len()));
        if cursor.distance(index) <= 2 {
            return cursor;
        }
        let nearest = [Position::default(), end]
            .into_iter()
            .fold(cursor, |a, b| if b.distance(index) < a.distance(index) { b } else { a });
        let Some(shared) = self.shared().filter(|_| nearest.distance(index) > STRIDE) else { return nearest };
        let milestones = &mut shared.milestones.borrow_mut();
        while milestones.len() <= index / STRIDE {
            let next = milestones.len() * STRIDE;
            let offset =
                milestones.last().map_or(0, |&last| Position::new(next - STRIDE, last as usize).walk(text, next));
            milestones.push(offset as u32);
        }
        Position::new(index / STRIDE * STRIDE, milestones[index / STRIDE] as usize)
    }
}

impl Str {
    /// The offset of the code point at `index`, which is at most the length.
    #[inline]
    pub fn offset_of(&self, index: usize) -> usize {
        if self.is_ascii() { index } else { Self::find_offset(self.borrowed(), index) }
    }

    fn find_offset(text: Borrowed<Self>, index: usize) -> usize {
        let Some(long) = text.long() else { return Position::default().walk(&text, index) };
        let offset = long.position_near(&text, index).walk(&text, index);
        long.fields().cursor.set(Position::new(index, offset));
        offset
    }

    /// The index of the code point at `offset`.
    #[inline]
    pub fn index_at(&self, offset: usize) -> usize {
        self.index_near(offset, 0)
    }

    /// The same, counted from the code point at `known_index`, which is quick if that has just been looked up.
    #[inline]
    pub fn index_near(&self, offset: usize, known_index: usize) -> usize {
        if self.is_ascii() {
            return offset;
        }
        let known_offset = self.offset_of(known_index);
        let index = if offset >= known_offset {
            known_index + self[known_offset..offset].chars().count()
        } else {
            known_index - self[offset..known_offset].chars().count()
        };
        if let Some(long) = self.long() {
            long.fields().cursor.set(Position::new(index, offset));
        }
        index
    }

    #[inline]
    pub fn char_at(&self, index: i64) -> Option<char> {
        if self.is_ascii() {
            return self.as_bytes().get(index as usize).map(|&byte| char::from(byte));
        }
        let (index, length) = (index as usize, self.length());
        if index >= length {
            return None;
        }
        let decoded = self.long().and_then(Long::shared).and_then(|shared| shared.decoded.get(self, length, index));
        decoded.or_else(|| self[Self::find_offset(self.borrowed(), index)..].chars().next())
    }
}

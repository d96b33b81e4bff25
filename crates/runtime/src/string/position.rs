//! Converts between indexes of code points and offsets of bytes.
//!
//! In text beyond ASCII, a look-up walks from the previous one if that is near, and otherwise from a milestone.

use super::{Long, Str};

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
        let mut offset = self.offset as usize;
        for _ in self.index as usize..index {
            offset += (text.as_bytes()[offset].leading_ones() as usize).max(1);
        }
        for _ in index..self.index as usize {
            offset = text.floor_char_boundary(offset - 1);
        }
        offset
    }
}

impl Long {
    /// A known position that is not far from `index`.
    #[inline]
    fn position_near(self, text: &str, index: usize) -> Position {
        let (cursor, end) = (self.fields().cursor, Position::new(self.fields().length as usize, text.len()));
        if cursor.distance(index) <= 2 {
            return cursor;
        }
        let nearest = [Position::default(), end]
            .into_iter()
            .fold(cursor, |a, b| if b.distance(index) < a.distance(index) { b } else { a });
        let Some(shared) = self.shared().filter(|_| nearest.distance(index) > STRIDE) else { return nearest };
        let milestones = &mut shared.milestones;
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
    pub fn offset_of(self, index: usize) -> usize {
        if self.is_ascii() { index } else { self.find_offset(index) }
    }

    fn find_offset(self, index: usize) -> usize {
        let Some(long) = self.long() else { return Position::default().walk(&self, index) };
        let offset = long.position_near(&self, index).walk(&self, index);
        long.fields().cursor = Position::new(index, offset);
        offset
    }

    /// The index of the code point at `offset`, counted from the one at `known_index` and `known_offset`.
    #[inline]
    pub fn index_at(self, offset: usize, known_index: usize, known_offset: usize) -> usize {
        if self.is_ascii() {
            return offset;
        }
        let index = match offset >= known_offset {
            true => known_index + self[known_offset..offset].chars().count(),
            false => known_index - self[offset..known_offset].chars().count(),
        };
        if let Some(long) = self.long() {
            long.fields().cursor = Position::new(index, offset);
        }
        index
    }

    #[inline]
    pub fn char_at(self, index: i64) -> Option<char> {
        if self.is_ascii() {
            return self.as_bytes().get(index as usize).map(|&byte| char::from(byte));
        }
        if index as usize >= self.length() { None } else { self[self.find_offset(index as usize)..].chars().next() }
    }
}

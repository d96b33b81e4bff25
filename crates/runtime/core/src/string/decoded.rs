//! The code points of a long string beyond ASCII, in a table that generated code indexes. Making it takes time for the
//! whole text, so that waits until the string has been indexed often enough to pay for it.

use meguru_abi::decoded::TOO_WIDE;
use std::cell::Cell;
use std::ptr::{NonNull, slice_from_raw_parts_mut};

/// Decoding this many code points takes about as long as finding one without the table.
const CODE_POINTS_PER_MISS: usize = 16;
const FEWEST_MISSES: usize = 8;

/// It may cover only the start of a string that has grown since.
#[repr(C)]
pub(super) struct Decoded {
    length: Cell<u32>,
    misses: Cell<u32>,
    /// A boxed slice of that length.
    units: Cell<NonNull<u16>>,
}

impl Default for Decoded {
    #[inline]
    fn default() -> Self {
        Self { length: Cell::new(0), misses: Cell::new(0), units: Cell::new(NonNull::dangling()) }
    }
}

impl Drop for Decoded {
    #[inline]
    fn drop(&mut self) {
        self.replace(Box::default());
    }
}

impl Decoded {
    /// The code point at `index` of `text`, which has `length` of them, if the table has it.
    #[inline]
    pub fn get(&self, text: &str, length: usize, index: usize) -> Option<char> {
        if index >= self.length.get() as usize {
            self.note_miss(text, length);
            return None;
        }
        // SAFETY: the index is within the table.
        let unit = unsafe { self.units.get().add(index).read() };
        char::from_u32(unit.into()).filter(|_| unit != TOO_WIDE)
    }

    fn note_miss(&self, text: &str, length: usize) {
        self.misses.update(|misses| misses + 1);
        if self.misses.get() as usize > FEWEST_MISSES + length / CODE_POINTS_PER_MISS {
            let mut units = Vec::with_capacity(length);
            units.extend(text.chars().map(|character| u16::try_from(character).unwrap_or(TOO_WIDE)));
            self.replace(units.into());
            self.misses.set(0);
        }
    }

    #[inline]
    fn replace(&self, units: Box<[u16]>) {
        let old_length = self.length.replace(units.len() as u32) as usize;
        let old = self.units.replace(NonNull::from(Box::leak(units)).cast());
        // SAFETY: those were the parts of a boxed slice, to which nothing else refers.
        drop(unsafe { Box::from_raw(slice_from_raw_parts_mut(old.as_ptr(), old_length)) });
    }
}

//! Which memory an access touches, and so which accesses may alias.

use super::Value;

/// A set of kinds of memory. Accesses to disjoint places do not alias.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Places(pub u64);

impl Places {
    /// Never written once its object can be seen.
    pub const IMMUTABLE: Places = Places(0);
    /// Changed by barriers and the runtime, so each access stays as it is.
    pub const VOLATILE: Places = Places(1);
    /// The data, capacity and kind of any array, which only the runtime changes.
    pub const ARRAY_STORAGE: Places = Places(1 << 1);
    /// The keys and values of any map.
    pub const MAPS: Places = Places(1 << 2);
    pub const ARRAYS: Places = Places(0xFFFF << 3).and(Places::ARRAY_STORAGE);
    pub const ALL: Places = Places(u64::MAX);

    pub fn elements(group: u32) -> Places {
        Places(1 << (3 + group % 8))
    }

    pub fn lengths(group: u32) -> Places {
        Places(1 << (11 + group % 8))
    }

    /// The lengths of the arrays whose elements it has, which decide whether an element is there at all.
    pub fn bounds(self) -> Places {
        Places((self.0 >> 3 & 0xFF) << 11)
    }

    /// Fields at different offsets never alias.
    pub fn field(offset: i32, group: u32) -> Places {
        Places(1 << (19 + (offset as u32 / 8 + group.wrapping_mul(7)) % 45))
    }

    pub const fn and(self, other: Places) -> Places {
        Places(self.0 | other.0)
    }

    pub fn overlaps(self, other: Places) -> bool {
        self.0 & other.0 != 0
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    pub offset: i32,
    /// 1, 2, 4 or 8. A narrow load extends with zeros.
    pub bytes: u8,
    pub places: Places,
    /// It holds a length, which is small and never negative.
    pub is_length: bool,
}

impl Access {
    pub const fn word(offset: i32, places: Places) -> Access {
        Access { offset, bytes: 8, places, is_length: false }
    }
}

/// What a load or a store touches.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Location {
    pub address: Value,
    pub access: Access,
}

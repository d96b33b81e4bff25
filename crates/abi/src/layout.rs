//! How values lie in registers and memory: the contract between generated code and the runtime.
//!
//! A value of unknown type is a tag and 64 bits, in two registers. Integers and floats need all 64 bits, so each has a
//! tag of its own. Everything else is one *word*, told apart by its sign:
//!
//! | Word | Meaning |
//! | --- | --- |
//! | 0 | null |
//! | positive | the address of a counted object |
//! | top byte `0x80 + n` | an ASCII string of `n <= 7` bytes, held in the low bytes; the rest are zero |
//! | top byte `0x90 + n` | the same, with a character beyond ASCII |
//! | top byte `0xC0` | the only value of the class in the low 16 bits: `true`, `None`, a declared function |
//!
//! So one signed comparison decides whether a word is counted, and a nullable reference is a plain pointer. A string
//! of up to seven bytes is never on the heap, which makes comparing with one a single instruction.

pub const TAG_WORD: u64 = 0;
pub const TAG_INT: u64 = 1;
pub const TAG_FLOAT: u64 = 2;
/// No value: the bits are a signal, which is an owned failure, [`CANCEL`] or [`SUSPEND`].
pub const TAG_SIGNAL: u64 = 3;
/// Added to the tag of a value that a resumed frame yields.
pub const TAG_YIELDED: u64 = 4;

/// A value of any type, or a signal, as generated code passes it. Copying one does not count a reference.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Value {
    pub tag: u64,
    pub bits: u64,
}

pub type ClassId = u16;

/// The native classes that the compiler understands. The others of the [`Catalog`](crate::Catalog) follow, and then
/// the program's own.
pub mod class {
    use super::ClassId;

    pub const NULL: ClassId = 0;
    /// What an exhausted generator, channel or walk gives. Programs never see it.
    pub const END: ClassId = 1;
    pub const FALSE: ClassId = 2;
    pub const TRUE: ClassId = 3;
    pub const INT: ClassId = 4;
    pub const FLOAT: ClassId = 5;
    pub const STRING: ClassId = 6;
    pub const ARRAY: ClassId = 7;
    pub const MAP: ClassId = 8;
    pub const WEAK: ClassId = 9;
    pub const ERROR: ClassId = 10;
    /// A thrown value with its call chain.
    pub const FAILURE: ClassId = 11;
    /// A record whose field names were not known when compiling.
    pub const OPEN_RECORD: ClassId = 12;
    /// The keys of a map that a `for` is walking. The map refuses new and removed keys until this is released.
    pub const MAP_WALK: ClassId = 13;
    pub const GENERATOR: ClassId = 14;
    pub const CONTINUATION: ClassId = 15;
    pub const FUTURE: ClassId = 16;
    pub const CHANNEL: ClassId = 17;
    pub const WORLD: ClassId = 18;
    pub const TASK_SCOPE: ClassId = 19;
    /// The compiler knows the classes from here on only by what the catalog says.
    pub const FIRST_OTHER: ClassId = 20;
}

pub const SHORT_STRING_CAPACITY: usize = 7;
pub const SHORT_ASCII: u64 = 0x80 << 56;
pub const SHORT_UNICODE: u64 = 0x90 << 56;
pub const SINGLETON: u64 = 0xC0 << 56;

pub const fn singleton(class: ClassId) -> u64 {
    SINGLETON | class as u64
}

pub const FALSE: u64 = singleton(class::FALSE);
pub const TRUE: u64 = singleton(class::TRUE);
pub const END: u64 = singleton(class::END);
/// Travels along error edges as a failure does, but no `catch` takes it.
pub const CANCEL: u64 = -2i64 as u64;
/// Travels as [`CANCEL`] does, to the nearest delimiter, where the runtime has left what is to happen next.
pub const LEAVE: u64 = -3i64 as u64;
/// Asks each caller to save its frame, link it at [`world::CAPTURE_TAIL`] and pass the signal on.
pub const SUSPEND: u64 = -1i64 as u64;

/// The word for `text`, if it is short enough to have one.
#[inline]
pub fn short_string(text: &str) -> Option<u64> {
    let mut bytes = [0; 8];
    bytes[..SHORT_STRING_CAPACITY].get_mut(..text.len())?.copy_from_slice(text.as_bytes());
    let marker = if text.is_ascii() { SHORT_ASCII } else { SHORT_UNICODE };
    Some(u64::from_le_bytes(bytes) | marker | (text.len() as u64) << 56)
}

/// Every object starts with a word that has a byte of flags, 16 bits of class and 40 of count. Each reference takes
/// eight bytes, so the count cannot wrap in less than 8 TiB of memory.
pub mod header {
    /// In bytes.
    pub const CLASS: i32 = 1;
    pub const SIZE: i32 = 8;
    /// One reference. A header below it has none.
    pub const ONE: u64 = 1 << 24;

    /// It may be on a cycle, and lies in a page of such objects. No address has this bit, so no free cell has.
    pub const TRACKED: u64 = 1;
    /// Its `fini()` has run. The runtime keeps the remaining flags for itself.
    pub const FINALISED: u64 = 2;

    /// Those of its flags with which only the runtime can free it.
    pub const NEEDS_RUNTIME: u64 = 4 | 16 | 32;

    /// The first word of a new object.
    #[inline(always)]
    pub const fn of(class: super::ClassId, is_tracked: bool) -> u64 {
        ONE | (class as u64) << (8 * CLASS) | if is_tracked { TRACKED } else { 0 }
    }
}

/// Small cells lie in pages, and pages in aligned chunks. A chunk starts with a description of each of its pages.
pub mod page {
    pub const SIZE: usize = 16 << 10;
    pub const CHUNK_SIZE: usize = 2 << 20;
    pub const DESCRIPTION_SIZE: usize = 32;
    /// Its freed cells, linked through their first words.
    pub const FREE: i32 = 0;
    /// `u32`: how many more cells may be freed before the runtime is told.
    pub const COUNTDOWN: i32 = 8;
}

/// A string on the heap.
pub mod string {
    /// `u32`: the length if the string is ASCII, else 0, so that one comparison guards an access by index.
    pub const ASCII_LENGTH: i32 = 8;
    /// `u32`: its hash, which only a literal is sure to have.
    pub const HASH: i32 = 28;
    /// `u32`: the length in code points.
    pub const LENGTH: i32 = 12;
    /// The address of the bytes.
    pub const DATA: i32 = 16;
    /// Where the bytes are if they lie in the string's own cell.
    pub const TAIL: i32 = 40;
}

/// An array keeps the 64 bits of each element at `DATA`, whatever its tag. `KIND` is the tag that they all share. Once
/// two tags have met it is `MIXED`, and `TAGS` has a byte for each element. An array has no capacity until its kind is
/// set, by the code that makes it or else by the first element stored.
pub mod array {
    pub const LENGTH: i32 = 8;
    /// The length if the kind is integer or float, else 0, so that one comparison checks both bounds and kind.
    pub const NUMBER_LENGTH: i32 = 16;
    pub const DATA: i32 = 24;
    pub const CAPACITY: i32 = 32;
    /// `u64`.
    pub const KIND: i32 = 40;
    pub const TAGS: i32 = 48;
    /// [`INLINE`] for a new array whose elements lie in its own cell, from [`TAIL`] on.
    pub const PLACEMENT: i32 = 56;
    pub const TAIL: i32 = 64;

    pub const MIXED: u64 = 3;
    /// The byte of `PLACEMENT` that tells whether they still do.
    pub const IS_INLINE: i32 = 60;
    pub const INLINE: u64 = 1 << (8 * (IS_INLINE - PLACEMENT));
    pub const MOST_INLINE: usize = 24;
    pub const SMALLEST_CAPACITY: usize = 4;
}

/// A string whose bytes are in a buffer. If it is beyond ASCII and often indexed, it keeps its code points in a table.
pub mod decoded {
    /// `u32`: how many are in the table.
    pub const LENGTH: i32 = super::string::TAIL;
    /// The address of a `u16` for each.
    pub const UNITS: i32 = LENGTH + 8;
    /// Stands for itself and every greater code point.
    pub const TOO_WIDE: u16 = u16::MAX;
}

/// A map has a block of keys and one of values. A *link* is the position of an entry, counted from 1, or 0 for none.
///
/// The *digest* of an integer or a short string is its bits, and that of a longer string is its hash with `DIGEST_FILL`.
/// Its bucket, `digest * MULTIPLIER >> SHIFT`, has the first link of a chain.
pub mod map {
    /// The address of the keys' header. An entry lies at `-(link << ENTRY_BITS)` from it.
    pub const KEYS: i32 = 8;
    /// From this address, the bits of a value are at `8 * (link - 1)`, and the byte of its tag is at `-link`.
    pub const VALUES: i32 = 16;

    // The keys' header. All but the first are `u32`.
    pub const MULTIPLIER: i32 = 0;
    pub const SHIFT: i32 = 8;
    pub const LENGTH: i32 = 20;
    pub const BUCKETS: i32 = 48;

    // An entry. All but the first are `u32`.
    pub const KEY: i32 = 0;
    pub const NEXT: i32 = 8;
    /// The key's form, under `FORM_MASK`. Unless the bits of the key are its digest, its hash is above that.
    pub const STAMP: i32 = 12;
    pub const ENTRY_BITS: u64 = 4;

    pub const FORM_MASK: u32 = 7;
    pub const DIGEST_FILL: u32 = 15;

    /// What the bits of a key are, and what was given as the key. The forms with the bit of `TEXT` are words.
    pub mod form {
        pub const INT: u32 = 0;
        pub const INT_FROM_TEXT: u32 = 1;
        pub const INT_FROM_FLOAT: u32 = 2;
        /// The key has been removed, and no link leads here.
        pub const VACANT: u32 = 3;
        /// Never the text of an integer.
        pub const TEXT: u32 = 4;
        pub const TEXT_FROM_FLOAT: u32 = 5;
        pub const TEXT_FROM_BOOL: u32 = 6;
        pub const OBJECT: u32 = 7;
    }
}

/// A suspended call: its class tells the state, and its fields hold the live variables.
pub mod frame {
    /// The frame of the caller, or 0.
    pub const PARENT: i32 = 8;
    pub const FIELDS: i32 = 16;
    /// Added to the address of a frame that a multi-shot continuation keeps. Resuming it then retains the fields rather
    /// than moving them, and leaves it as it is.
    pub const SHARED: u64 = 1;
}

/// The start of a world, which generated code reads and writes directly. Each entry has 64 bits.
pub mod world {
    /// The lowest stack address at which a call may begin.
    pub const STACK_LIMIT: i32 = 0;
    /// The address of the string literals, followed by the static instances.
    pub const SLOTS: i32 = 8;
    /// Where the next suspended frame is linked.
    pub const CAPTURE_TAIL: i32 = 16;
    /// Not 0 while a released generator or continuation waits for its handlers to be run.
    pub const CANCELLATIONS: i32 = 24;
    /// The words through which a rare call passes its arguments and gets its result.
    pub const SCRATCH: i32 = 32;
    pub const SCRATCH_WORDS: usize = 5;
    /// Generated code puts a short string here to read a byte of it.
    pub const SHORT_STRING: i32 = 72;
    /// For each top byte of a short string, from `0x80` to `0x9F`, 16 bytes that stand in for the two lengths and the
    /// data of a string on the heap. The data is [`SHORT_STRING`]. Beyond ASCII, both lengths are 0.
    pub const SHORT_FIELDS: i32 = 80;
    pub const ALLOCATED: i32 = 592;
    pub const FREED: i32 = 600;
    pub const REUSED: i32 = 608;
    /// Not 0 if the heap has grown enough for the cycle collector to run.
    pub const COLLECTION_IS_DUE: i32 = 616;
    /// The cells of `size` bytes to use next are a list at `FREE_LISTS + size`, linked through their first words.
    pub const FREE_LISTS: i32 = 624;
    /// The same for tracked objects.
    pub const TRACKED_LISTS: i32 = FREE_LISTS + LARGEST_LISTED as i32 + 8;
    /// Sizes are multiples of 8. Larger cells than this are not in pages.
    pub const LARGEST_LISTED: u32 = 512;
}

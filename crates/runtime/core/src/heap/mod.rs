//! A world's memory: pages of small cells, and the global allocator for the rest.
//!
//! This is the raw layer. It knows a class only by its [`Layouts`], and nothing of handles or of the built-in types.

mod chunks;
mod cycles;
mod journey;
mod layout;
mod loose;
mod object;
mod pacing;
mod pages;
mod release;

pub(crate) use journey::Direction;
pub use journey::Journey;
pub use layout::Visit;
pub(crate) use layout::{Layouts, Reclaim, for_each_element};
pub use object::{Mark, Object};

use foldhash::{HashMap, HashSet};
use meguru_abi::{ClassId, header, world::LARGEST_LISTED};
use object::flag;
use pacing::Pacing;
use pages::{FreeCell, LISTS, List, Pages};
use std::cell::{Cell, RefCell, UnsafeCell};
use std::ptr::NonNull;
use std::sync::Arc;

pub(crate) const LARGEST_CELL: usize = LARGEST_LISTED as usize;
/// The executable's allocator asks the kernel for huge pages in blocks of this size and up.
pub const HUGE_PAGE: usize = meguru_abi::page::CHUNK_SIZE;

/// It starts with the last entries of [`meguru_abi::world`].
#[repr(C)]
pub struct Heap {
    pub(crate) allocated: Cell<u64>,
    pub(crate) freed: Cell<u64>,
    pub(crate) reused: Cell<u64>,
    pub(crate) is_due: Cell<u64>,
    pub(crate) free_lists: [Cell<FreeCell>; LISTS],
    /// Blocks up to this size come from pages. It is 0 with the system allocator.
    listed: usize,
    /// The bytes of the pages in use and of loose memory: now, at most, and at least since the last collection.
    taken: Cell<usize>,
    peak: Cell<usize>,
    lowest: Cell<usize>,
    /// The growth that makes a collection due. None does in a program without cycles.
    gap: Cell<usize>,
    pub(crate) layouts: Arc<Layouts>,
    /// An object is being destroyed, so any other that dies waits in `dying`.
    destroying: Cell<bool>,
    dying: UnsafeCell<Vec<Object<'static>>>,
    pages: RefCell<Pages>,
    pacing: RefCell<Pacing>,
    loose_tracked: RefCell<HashSet<Object<'static>>>,
    /// The one weak reference to each object that has any, by the object's address.
    weak_references: RefCell<HashMap<u64, Object<'static>>>,
}

impl Heap {
    pub(crate) fn new(layouts: Arc<Layouts>, system_allocator: bool) -> Self {
        Self {
            allocated: Cell::new(0),
            freed: Cell::new(0),
            reused: Cell::new(0),
            is_due: Cell::new(0),
            free_lists: [const { Cell::new(None) }; LISTS],
            listed: if system_allocator { 0 } else { LARGEST_CELL },
            taken: Cell::new(0),
            peak: Cell::new(0),
            lowest: Cell::new(0),
            gap: Cell::new(if layouts.has_tracked() { Pacing::FIRST_GAP } else { usize::MAX }),
            layouts,
            destroying: Cell::new(false),
            dying: UnsafeCell::default(),
            pages: RefCell::default(),
            pacing: RefCell::default(),
            loose_tracked: RefCell::default(),
            weak_references: RefCell::default(),
        }
    }

    /// The bytes that are in use, in whole pages.
    pub fn taken(&self) -> usize {
        self.taken.get()
    }

    /// An object with one reference, which is tracked if its class is.
    ///
    /// # Safety
    /// `size` is that of the class, and the caller fills the object before anything looks at it.
    #[inline(always)]
    pub(crate) unsafe fn new_object(&self, class: ClassId, size: usize) -> Object<'static> {
        // SAFETY: as the caller promises.
        unsafe { self.allocate(header::of(class, self.layouts.is_tracked(class)), size) }
    }

    /// # Safety
    /// As for [`Self::new_object`], and the header is that of a new object.
    #[inline(always)]
    pub(crate) unsafe fn allocate(&self, header: u64, size: usize) -> Object<'static> {
        self.allocated.update(|count| count + 1);
        // SAFETY: as the caller promises.
        unsafe {
            if size > self.listed {
                return self.allocate_loose(header, size);
            }
            Object::initialize(self.take_cell(size, header & flag::TRACKED != 0), header)
        }
    }

    #[cold]
    unsafe fn allocate_loose(&self, header: u64, size: usize) -> Object<'static> {
        // SAFETY: the cell is fresh, and the caller fills it.
        let object = unsafe { Object::initialize(self.loose_cell(size), header | flag::LOOSE) };
        self.admit(object);
        object
    }

    /// A new object with the same class and words.
    ///
    /// # Safety
    /// `size` is that of the class, and the caller counts the references among the words.
    #[inline(always)]
    pub unsafe fn copy_cell(&self, original: Object, size: u32) -> Object<'static> {
        // SAFETY: as the caller promises.
        unsafe {
            let copy = self.new_object(original.class(), size as usize);
            copy.copy_words(original, size);
            copy
        }
    }

    /// Frees the cell of an object. That of a doomed one is left to the cycle collector.
    ///
    /// # Safety
    /// The object is not weakly held, and is not used again. Its content is forgotten.
    #[inline(always)]
    pub unsafe fn free_object(&self, object: Object) {
        // SAFETY: as the caller promises.
        unsafe {
            if object.has(flag::LOOSE | flag::DOOMED) {
                return self.free_unusual(object.unbound());
            }
            self.freed.update(|count| count + 1);
            self.return_cell(object.cell());
        }
    }

    #[cold]
    unsafe fn free_unusual(&self, object: Object<'static>) {
        if !object.has(flag::DOOMED) {
            self.freed.update(|count| count + 1);
            self.dismiss(object);
            // SAFETY: it is loose, and the caller gives it up.
            unsafe { self.free_loose_cell(object) };
        }
    }

    /// # Safety
    /// `size` is a positive multiple of 8, and at most `listed`.
    #[inline(always)]
    unsafe fn take_cell(&self, size: usize, is_tracked: bool) -> NonNull<u8> {
        let list = List::new(size, is_tracked);
        // SAFETY: there is a list for each such size, and a free cell starts with the address of the next.
        unsafe {
            let cells = self.free_lists.get_unchecked(list.index());
            let first = cells.get().unwrap_or_else(|| self.refill(list));
            cells.set(first.cast().read());
            first
        }
    }

    /// Uninitialized memory that is not counted as an object.
    ///
    /// # Safety
    /// `size` is a positive multiple of 8.
    #[inline]
    pub(crate) unsafe fn take_block(&self, size: usize) -> NonNull<u8> {
        // SAFETY: as the caller promises.
        unsafe { if size > self.listed { self.take_large_block(size) } else { self.take_cell(size, false) } }
    }

    #[inline(never)]
    unsafe fn take_large_block(&self, size: usize) -> NonNull<u8> {
        // SAFETY: the size is not zero.
        let block = unsafe { self.loose_block(size) };
        self.account(size as isize);
        block
    }

    /// # Safety
    /// The block is this heap's, has this size, and nothing points to it.
    #[inline]
    pub(crate) unsafe fn return_block(&self, block: NonNull<u8>, size: usize) {
        // SAFETY: as the caller promises.
        unsafe {
            if size > self.listed {
                self.shrink_by(size);
                return self.free_loose_block(block, size);
            }
            self.return_cell(block);
        }
    }

    /// Makes a block larger, keeping its content.
    ///
    /// # Safety
    /// As for returning the block and taking one of `new_size`, which is no less than `size`.
    #[inline]
    pub(crate) unsafe fn grow_block(&self, block: NonNull<u8>, size: usize, new_size: usize) -> NonNull<u8> {
        // SAFETY: the blocks are distinct, and both have `size` bytes.
        unsafe {
            if size > self.listed {
                let grown = self.grow_loose_block(block, size, new_size);
                self.account((new_size - size) as isize);
                return grown;
            }
            let grown = self.take_block(new_size);
            grown.copy_from_nonoverlapping(block, size);
            self.return_block(block, size);
            grown
        }
    }
}

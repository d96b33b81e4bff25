//! A world's memory: a free list for each small size, and the global allocator for the rest.
//!
//! Small cells are cut from pages that the process never gives back, so a cell may be freed into the lists of any
//! world. A world that ends leaves its lists in a pool for the others.

mod cycles;
mod pages;
mod release;

pub(crate) use cycles::Collector;
pub use pages::HUGE_PAGE;
pub(crate) use release::{BUILTINS, ReleasePlan};

use crate::abi::{header, world::LARGEST_LISTED};
use crate::object::{Object, flag};
use crate::output::fatal;
use pages::PAGE_SIZE;
use std::alloc::{self, GlobalAlloc, Layout, System};
use std::ptr::NonNull;
use std::sync::{Mutex, PoisonError};

pub const LARGEST_CELL: usize = LARGEST_LISTED as usize;
const LISTS: usize = LARGEST_CELL / 8 + 1;

/// The first cell of a free list.
#[derive(Clone, Copy)]
struct FreeList(NonNull<u8>);

// SAFETY: nothing else points to the cells of a list that is handed over.
unsafe impl Send for FreeList {}

impl FreeList {
    #[inline]
    fn link(cell: NonNull<u8>, rest: Option<NonNull<u8>>) -> NonNull<u8> {
        // SAFETY: the cell is free, and has room for a word.
        unsafe { cell.cast().write(rest) };
        cell
    }

    #[inline]
    fn rest(self) -> Option<NonNull<u8>> {
        // SAFETY: `link`, or generated code, wrote the word.
        unsafe { self.0.cast().read() }
    }
}

static POOL: Mutex<[Vec<FreeList>; LISTS]> = Mutex::new([const { Vec::new() }; LISTS]);

/// It starts with the last four entries of [`crate::abi::world`].
#[repr(C)]
pub struct Heap {
    pub allocated: u64,
    pub freed: u64,
    pub reused: u64,
    pub(crate) free_lists: [Option<NonNull<u8>>; LISTS],
    /// Blocks up to this size come from the lists. It is 0 with the system allocator.
    listed: usize,
    /// Bytes taken from the process, less those given back. Negative after freeing what other worlds made.
    pub(crate) taken: isize,
}

impl Heap {
    pub(crate) fn new(system_allocator: bool) -> Self {
        let listed = if system_allocator { 0 } else { LARGEST_CELL };
        Self { allocated: 0, freed: 0, reused: 0, free_lists: [None; LISTS], listed, taken: 0 }
    }

    /// Valgrind sees what comes from `malloc`, but not what comes from the executable's global allocator.
    fn uses_malloc(&self) -> bool {
        self.listed == 0
    }

    /// A cell for an object, whose header is still to be written.
    #[inline]
    pub fn allocate(&mut self, size: usize) -> NonNull<u8> {
        self.allocated += 1;
        self.take_block(size)
    }

    #[inline]
    pub fn free_cell(&mut self, cell: NonNull<u8>, size: usize) {
        self.freed += 1;
        self.return_block(cell, size);
    }

    /// Frees the cell of a dead object, or leaves it as a zombie if the list of suspects still points to it.
    #[inline]
    pub fn free_object(&mut self, object: Object, size: usize) {
        if object.has(flag::SUSPECTED) {
            self.freed += 1;
            object.set(flag::ZOMBIE);
            object.write(header::SIZE as u32, size);
        } else {
            self.free_cell(object.cell(), size);
        }
    }

    fn free_zombie(&mut self, zombie: Object) {
        self.return_block(zombie.cell(), zombie.read(header::SIZE as u32));
    }

    /// Uninitialized memory that is not counted as an object. `size` is a positive multiple of 8.
    #[inline]
    pub(crate) fn take_block(&mut self, size: usize) -> NonNull<u8> {
        if size > self.listed {
            return self.take_from_system(size);
        }
        let first = self.list(size).unwrap_or_else(|| self.refill(size));
        *self.list(size) = FreeList(first).rest();
        first
    }

    #[inline]
    pub(crate) fn return_block(&mut self, block: NonNull<u8>, size: usize) {
        if size > self.listed {
            return self.return_to_system(block, size);
        }
        let list = self.list(size);
        *list = Some(FreeList::link(block, *list));
    }

    /// Makes a block larger, keeping its content.
    #[inline]
    pub(crate) fn grow_block(&mut self, block: NonNull<u8>, size: usize, new_size: usize) -> NonNull<u8> {
        if size > self.listed {
            self.taken += (new_size - size) as isize;
            let (block, old, new) = (block.as_ptr(), layout(size), layout(new_size).size());
            // SAFETY: the block came from the same allocator with this layout, and the new one is valid too.
            let grown = unsafe {
                if self.uses_malloc() { System.realloc(block, old, new) } else { alloc::realloc(block, old, new) }
            };
            return NonNull::new(grown).unwrap_or_else(|| out_of_memory(new_size));
        }
        let grown = self.take_block(new_size);
        // SAFETY: the blocks are distinct, and both have `size` bytes.
        unsafe { grown.copy_from_nonoverlapping(block, size) };
        self.return_block(block, size);
        grown
    }

    #[inline]
    fn list(&mut self, size: usize) -> &mut Option<NonNull<u8>> {
        debug_assert!(size > 0 && size <= LARGEST_CELL && size.is_multiple_of(8));
        // SAFETY: only sizes up to `LARGEST_CELL` are listed.
        unsafe { self.free_lists.get_unchecked_mut(size / 8) }
    }

    /// Makes sure that the list for `size` has a cell, and gives its first.
    #[cold]
    pub(crate) fn refill(&mut self, size: usize) -> NonNull<u8> {
        if let Some(first) = *self.list(size) {
            return first;
        }
        let pooled = POOL.lock().unwrap_or_else(PoisonError::into_inner)[size / 8].pop();
        let first = pooled.map_or_else(|| self.cut_page(size), |list| list.0);
        *self.list(size).insert(first)
    }

    fn cut_page(&mut self, size: usize) -> NonNull<u8> {
        let page = pages::take_page();
        self.taken += PAGE_SIZE as isize;
        let mut rest = None;
        for index in (0..PAGE_SIZE / size).rev() {
            // SAFETY: the cell lies within the page.
            rest = Some(FreeList::link(unsafe { page.add(index * size) }, rest));
        }
        page
    }

    /// Hands all free cells to the process. A world that frees what others allocate must do so now and then.
    pub fn share_free_cells(&mut self) {
        let mut pool = POOL.lock().unwrap_or_else(PoisonError::into_inner);
        for (list, pooled) in self.free_lists.iter_mut().zip(pool.iter_mut()) {
            pooled.extend(list.take().map(FreeList));
        }
    }

    #[inline(never)]
    fn take_from_system(&mut self, size: usize) -> NonNull<u8> {
        // SAFETY: the size is not zero.
        let block = unsafe { if self.uses_malloc() { System.alloc(layout(size)) } else { alloc::alloc(layout(size)) } };
        let block = NonNull::new(block).unwrap_or_else(|| out_of_memory(size));
        self.taken += size as isize;
        block
    }

    #[inline(never)]
    fn return_to_system(&mut self, block: NonNull<u8>, size: usize) {
        self.taken -= size as isize;
        let (block, layout) = (block.as_ptr(), layout(size));
        // SAFETY: the block came from the same allocator, which all worlds of a program use, with this layout.
        unsafe { if self.uses_malloc() { System.dealloc(block, layout) } else { alloc::dealloc(block, layout) } }
    }
}

impl Drop for Heap {
    fn drop(&mut self) {
        self.share_free_cells();
    }
}

fn layout(size: usize) -> Layout {
    Layout::from_size_align(size, 8).unwrap_or_else(|_| out_of_memory(size))
}

#[cold]
pub(crate) fn out_of_memory(size: usize) -> ! {
    fatal(format_args!("out of memory: could not allocate {size} bytes"))
}

//! A world's memory: a free list for each small size, and the global allocator for the rest.
//!
//! Small cells are cut from pages that the process never gives back, so a cell may be freed into the lists of any
//! world. A world that ends leaves its lists in a pool for the others.
//!
//! This is the raw layer. It knows a class only by its [`Layouts`], and nothing of handles or of the built-in types.

mod cycles;
mod layout;
mod object;
mod pages;
mod release;

pub use layout::Visit;
pub(crate) use layout::{Layouts, Reclaim};
pub use object::{Mark, Object};
pub use pages::HUGE_PAGE;

use crate::host::memory::out_of_memory;
use cycles::Collector;
use foldhash::HashMap;
use meguru_abi::{ClassId, header, world::LARGEST_LISTED};
use object::flag;
use pages::PAGE_SIZE;
use std::alloc::{self, GlobalAlloc, Layout, System};
use std::cell::{Cell, RefCell, UnsafeCell};
use std::ptr::NonNull;
use std::sync::{Arc, Mutex, PoisonError};

pub(crate) const LARGEST_CELL: usize = LARGEST_LISTED as usize;
const LISTS: usize = LARGEST_CELL / 8 + 1;
/// A world frees what it receives into its own lists. After this many objects it lets the senders have those cells.
const OBJECTS_PER_SHARING: usize = 1 << 16;

/// The first cell of a free list. Each cell starts with the address of the next.
struct FreeList(NonNull<u8>);

// SAFETY: nothing else points to the cells of a list that is handed over.
unsafe impl Send for FreeList {}

static POOL: Mutex<[Vec<FreeList>; LISTS]> = Mutex::new([const { Vec::new() }; LISTS]);

/// It starts with the last four entries of [`meguru_abi::world`].
#[repr(C)]
pub struct Heap {
    pub(crate) allocated: Cell<u64>,
    pub(crate) freed: Cell<u64>,
    pub(crate) reused: Cell<u64>,
    pub(crate) free_lists: [Cell<Option<NonNull<u8>>>; LISTS],
    /// Blocks up to this size come from the lists. It is 0 with the system allocator.
    listed: usize,
    /// Bytes taken from the process, less those given back. Negative after freeing what other worlds made.
    taken: Cell<isize>,
    /// The objects received from other worlds since free cells were last shared.
    adopted: Cell<usize>,
    pub(crate) layouts: Arc<Layouts>,
    /// An object is being destroyed, so any other that dies waits in `dying`.
    destroying: Cell<bool>,
    dying: UnsafeCell<Vec<Object<'static>>>,
    collector: RefCell<Collector>,
    /// The one weak reference to each object that has any, by the object's address.
    weak_references: RefCell<HashMap<u64, Object<'static>>>,
}

impl Heap {
    pub(crate) fn new(layouts: Arc<Layouts>, system_allocator: bool) -> Self {
        Self {
            allocated: Cell::new(0),
            freed: Cell::new(0),
            reused: Cell::new(0),
            free_lists: [const { Cell::new(None) }; LISTS],
            listed: if system_allocator { 0 } else { LARGEST_CELL },
            taken: Cell::new(0),
            adopted: Cell::new(0),
            layouts,
            destroying: Cell::new(false),
            dying: UnsafeCell::default(),
            collector: RefCell::default(),
            weak_references: RefCell::default(),
        }
    }

    /// Valgrind sees what comes from `malloc`, but not what comes from the executable's global allocator.
    fn uses_malloc(&self) -> bool {
        self.listed == 0
    }

    /// The bytes that it has taken from the process.
    pub fn taken(&self) -> isize {
        self.taken.get()
    }

    /// Notes memory that an object has taken from elsewhere, or given back, by which the collector paces itself.
    #[inline]
    pub fn account(&self, bytes: isize) {
        self.taken.update(|taken| taken + bytes);
    }

    /// A cell for an object, whose header is still to be written.
    ///
    /// # Safety
    /// `size` is a positive multiple of 8.
    #[inline]
    pub(crate) unsafe fn allocate(&self, size: usize) -> NonNull<u8> {
        self.allocated.update(|count| count + 1);
        // SAFETY: as the caller promises.
        unsafe { self.take_block(size) }
    }

    /// An object with one reference.
    ///
    /// # Safety
    /// `size` is that of the class, and the caller fills the object before anything looks at it.
    #[inline(always)]
    pub(crate) unsafe fn new_object(&self, class: ClassId, size: usize) -> Object<'static> {
        // SAFETY: as the caller promises.
        unsafe { Object::initialize(self.allocate(size), class) }
    }

    /// An object that records its own size, and is freed with no more ado.
    ///
    /// # Safety
    /// As for [`Self::new_object`]. It is at most [`LARGEST_CELL`] bytes, and holds nothing that needs releasing.
    #[inline(always)]
    pub(crate) unsafe fn new_plain(&self, class: ClassId, size: usize) -> Object<'static> {
        // SAFETY: as the caller promises.
        let object = unsafe { self.new_object(class, size) };
        object.set((size as u16 / 8) << 8);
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

    /// # Safety
    /// The cell came from [`Self::allocate`] with this size, and nothing points to it.
    #[inline]
    pub(crate) unsafe fn free_cell(&self, cell: NonNull<u8>, size: usize) {
        self.freed.update(|count| count + 1);
        // SAFETY: as the caller promises.
        unsafe { self.return_block(cell, size) };
    }

    /// Frees the cell of an object, or leaves it as a zombie if the list of suspects still points to it.
    ///
    /// # Safety
    /// The object has this size, is not weakly held, and is not used again. Its content is forgotten.
    #[inline]
    pub unsafe fn free_object(&self, object: Object, size: usize) {
        // SAFETY: as the caller promises. A suspect has a word after its header.
        unsafe {
            if object.has(flag::SUSPECTED) {
                self.freed.update(|count| count + 1);
                object.set(flag::ZOMBIE);
                object.write(header::SIZE as u32, size);
            } else {
                self.free_cell(object.cell(), size);
            }
        }
    }

    /// Uninitialized memory that is not counted as an object.
    ///
    /// # Safety
    /// `size` is a positive multiple of 8.
    #[inline]
    pub(crate) unsafe fn take_block(&self, size: usize) -> NonNull<u8> {
        // SAFETY: the size is listed or not zero, and a free cell starts with the address of the next.
        unsafe {
            if size > self.listed {
                return self.take_from_system(size);
            }
            let list = self.list(size);
            let first = list.get().unwrap_or_else(|| self.refill(size));
            list.set(first.cast().read());
            first
        }
    }

    /// # Safety
    /// The block was taken with this size, in any world of the program, and nothing points to it.
    #[inline]
    pub(crate) unsafe fn return_block(&self, block: NonNull<u8>, size: usize) {
        // SAFETY: as the caller promises. Every block has room for a word.
        unsafe {
            if size > self.listed {
                return self.return_to_system(block, size);
            }
            let list = self.list(size);
            block.cast().write(list.replace(Some(block)));
        }
    }

    /// Makes a block larger, keeping its content.
    ///
    /// # Safety
    /// As for returning the block and taking one of `new_size`, which is no less than `size`.
    #[inline]
    pub(crate) unsafe fn grow_block(&self, block: NonNull<u8>, size: usize, new_size: usize) -> NonNull<u8> {
        if size > self.listed {
            self.account((new_size - size) as isize);
            let (block, old, new) = (block.as_ptr(), layout(size), layout(new_size).size());
            // SAFETY: the block came from the same allocator with this layout, and the new one is valid too.
            let grown = unsafe {
                if self.uses_malloc() { System.realloc(block, old, new) } else { alloc::realloc(block, old, new) }
            };
            return NonNull::new(grown).unwrap_or_else(|| out_of_memory(new_size));
        }
        // SAFETY: the blocks are distinct, and both have `size` bytes.
        unsafe {
            let grown = self.take_block(new_size);
            grown.copy_from_nonoverlapping(block, size);
            self.return_block(block, size);
            grown
        }
    }

    /// # Safety
    /// `size` is at most [`LARGEST_CELL`].
    #[inline]
    unsafe fn list(&self, size: usize) -> &Cell<Option<NonNull<u8>>> {
        debug_assert!(size > 0 && size <= LARGEST_CELL && size.is_multiple_of(8));
        // SAFETY: there is a list for each such size.
        unsafe { self.free_lists.get_unchecked(size / 8) }
    }

    /// A new free list for `size`.
    #[cold]
    fn refill(&self, size: usize) -> NonNull<u8> {
        let pooled = POOL.lock().unwrap_or_else(PoisonError::into_inner)[size / 8].pop();
        pooled.map_or_else(|| self.cut_page(size), |list| list.0)
    }

    fn cut_page(&self, size: usize) -> NonNull<u8> {
        let page = pages::take_page();
        self.account(PAGE_SIZE as isize);
        let mut rest = None;
        for index in (0..PAGE_SIZE / size).rev() {
            // SAFETY: the cell lies within the page, and has room for a word.
            unsafe {
                let cell = page.add(index * size);
                cell.cast().write(rest.replace(cell));
            }
        }
        page
    }

    /// Notes that objects from another world are now this heap's to free.
    #[inline]
    pub(crate) fn adopt(&self, objects: usize) {
        self.adopted.update(|adopted| adopted + objects);
        if self.adopted.get() >= OBJECTS_PER_SHARING {
            self.adopted.set(0);
            self.share_free_cells();
        }
    }

    /// Hands all free cells to the process.
    fn share_free_cells(&self) {
        let mut pool = POOL.lock().unwrap_or_else(PoisonError::into_inner);
        for (list, pooled) in self.free_lists.iter().zip(pool.iter_mut()) {
            pooled.extend(list.take().map(FreeList));
        }
    }

    #[inline(never)]
    unsafe fn take_from_system(&self, size: usize) -> NonNull<u8> {
        // SAFETY: the size is not zero.
        let block = unsafe { if self.uses_malloc() { System.alloc(layout(size)) } else { alloc::alloc(layout(size)) } };
        let block = NonNull::new(block).unwrap_or_else(|| out_of_memory(size));
        self.account(size as isize);
        block
    }

    #[inline(never)]
    unsafe fn return_to_system(&self, block: NonNull<u8>, size: usize) {
        self.account(-(size as isize));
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

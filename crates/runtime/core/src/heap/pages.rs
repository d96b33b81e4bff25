//! Pages of cells of one size, as [`meguru_abi::page`] says.
//!
//! A freed cell goes back to its own page. When a list runs out it takes all the free cells of one page, so however old
//! the heap is, objects that are made together lie together. A page that empties can serve any size.

use super::Heap;
use super::chunks::Chunks;
use meguru_abi::page::{self, CHUNK_SIZE, SIZE};
use meguru_abi::world::LARGEST_LISTED;
use std::cell::Cell;
use std::mem::offset_of;
use std::ptr::NonNull;

const SIZES: usize = LARGEST_LISTED as usize / 8 + 1;
pub(super) const LISTS: usize = 2 * SIZES;
/// A page is used again once this part of it is free.
const WORTH_REFILLING: u32 = 4;
/// Spare pages are kept up to this, and as much again as is in use, since getting them back means clearing them.
const MOST_SPARE_BYTES: usize = 64 << 20;

/// A free cell starts with the address of the next.
pub(super) type FreeCell = Option<NonNull<u8>>;

/// The cells of one size, for tracked objects or for all else.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct List(u8);

impl List {
    #[inline(always)]
    pub fn new(size: usize, is_tracked: bool) -> Self {
        debug_assert!(size > 0 && size <= LARGEST_LISTED as usize && size.is_multiple_of(8));
        Self((size / 8 + if is_tracked { SIZES } else { 0 }) as u8)
    }

    pub fn all_tracked() -> impl Iterator<Item = Self> {
        (SIZES..LISTS).map(|index| Self(index as u8))
    }

    #[inline(always)]
    pub fn index(self) -> usize {
        self.0.into()
    }

    #[inline(always)]
    pub fn is_tracked(self) -> bool {
        self.index() >= SIZES
    }

    #[inline(always)]
    pub fn cell_size(self) -> usize {
        8 * if self.is_tracked() { self.index() - SIZES } else { self.index() }
    }
}

/// The cells that are not in `free` number `countdown + beyond`. It waits in a queue if and only if `beyond` is 0.
#[repr(C)]
pub(super) struct Page {
    free: Cell<FreeCell>,
    countdown: Cell<u32>,
    beyond: Cell<u16>,
    /// That of no size while the page is empty.
    pub list: Cell<List>,
    /// The cycle collector is examining its objects.
    pub is_on_trial: Cell<bool>,
    previous: Cell<Option<&'static Page>>,
    next: Cell<Option<&'static Page>>,
}

const _: () = {
    assert!(size_of::<Page>() == page::DESCRIPTION_SIZE);
    assert!(offset_of!(Page, free) == page::FREE as usize);
    assert!(offset_of!(Page, countdown) == page::COUNTDOWN as usize);
};

impl Page {
    /// # Safety
    /// The address is in a page, and the result is used only while its heap lasts.
    #[inline(always)]
    pub unsafe fn of(cell: NonNull<u8>) -> &'static Self {
        let offset = cell.addr().get() % CHUNK_SIZE;
        // SAFETY: a chunk starts with the descriptions of its pages, for which zeroes are valid.
        unsafe { cell.sub(offset).cast::<Self>().add(offset / SIZE).as_ref() }
    }

    pub fn start(&self) -> NonNull<u8> {
        let description = NonNull::from(self).cast::<u8>();
        let offset = description.addr().get() % CHUNK_SIZE;
        // SAFETY: the page is in the chunk that its description is in.
        unsafe { description.sub(offset).add(offset / size_of::<Self>() * SIZE) }
    }

    #[inline(always)]
    pub fn cells(&self) -> impl DoubleEndedIterator<Item = NonNull<u8>> + use<> {
        let (start, size) = (self.start(), self.list.get().cell_size());
        // SAFETY: each cell lies within the page.
        (0..SIZE / size).map(move |index| unsafe { start.add(index * size) })
    }

    /// The heap has to be told, by [`Heap::note_freed`].
    ///
    /// # Safety
    /// The cell is of this page, and nothing points to it.
    #[inline(always)]
    pub unsafe fn link(&self, cell: NonNull<u8>) {
        // SAFETY: every cell has room for a word.
        unsafe { cell.cast().write(self.free.replace(Some(cell))) };
    }

    pub fn free_bytes(&self) -> usize {
        SIZE - (self.countdown.get() as usize + usize::from(self.beyond.get())) * self.list.get().cell_size()
    }

    /// Gives all its free cells.
    fn hand_out(&self) -> FreeCell {
        let capacity = (SIZE / self.list.get().cell_size()) as u32;
        self.countdown.set(capacity / WORTH_REFILLING);
        self.beyond.set((capacity - self.countdown.get()) as u16);
        self.free.take()
    }
}

pub(super) struct Pages {
    pub chunks: Chunks,
    /// For each list, the pages that are worth refilling it from, the latest first.
    queues: [Option<&'static Page>; LISTS],
    /// The free cells that each list had, while it is made to look empty.
    pub withheld: [FreeCell; LISTS],
}

impl Default for Pages {
    fn default() -> Self {
        Self { chunks: Chunks::default(), queues: [None; LISTS], withheld: [None; LISTS] }
    }
}

impl Pages {
    fn enqueue(&mut self, page: &'static Page) {
        let next = self.queues[page.list.get().index()].replace(page);
        page.previous.set(None);
        page.next.set(next);
        if let Some(next) = next {
            next.previous.set(Some(page));
        }
    }

    fn dequeue(&mut self, page: &Page) {
        match page.previous.get() {
            Some(previous) => previous.next.set(page.next.get()),
            None => self.queues[page.list.get().index()] = page.next.get(),
        }
        if let Some(next) = page.next.get() {
            next.previous.set(page.previous.get());
        }
    }
}

impl Heap {
    /// New cells for a list that is empty.
    #[cold]
    pub(super) fn refill(&self, list: List) -> NonNull<u8> {
        if let Some(first) = self.pages.borrow_mut().withheld[list.index()].take() {
            return first;
        }
        let waiting = self.pages.borrow().queues[list.index()];
        let page = match waiting {
            Some(page) => {
                self.pages.borrow_mut().dequeue(page);
                page
            }
            None => self.cut_page(list),
        };
        if list.is_tracked() {
            self.pacing.borrow_mut().note_filling(page);
        }
        page.hand_out().expect("the page has free cells")
    }

    fn cut_page(&self, list: List) -> &'static Page {
        let page = self.pages.borrow_mut().chunks.take_page();
        page.list.set(list);
        let mut rest = None;
        for cell in page.cells().rev() {
            // SAFETY: the page is empty, and every cell has room for a word.
            unsafe { cell.cast().write(rest.replace(cell)) };
        }
        page.free.set(rest);
        self.grow_by(SIZE);
        page
    }

    /// # Safety
    /// The cell is in a page of this heap, and nothing points to it.
    #[inline(always)]
    pub(super) unsafe fn return_cell(&self, cell: NonNull<u8>) {
        // SAFETY: as the caller promises.
        let page = unsafe { Page::of(cell) };
        // SAFETY: as above.
        unsafe { page.link(cell) };
        page.countdown.update(|countdown| countdown - 1);
        if page.countdown.get() == 0 {
            self.note_freed(page, 0);
        }
    }

    /// For generated code, when it has freed a cell and ended the countdown of its page.
    ///
    /// # Safety
    /// That is so.
    pub unsafe fn settle_page(&self, cell: NonNull<u8>) {
        // SAFETY: the cell is in a page.
        self.note_freed(unsafe { Page::of(cell) }, 0);
    }

    /// Counts cells that have been linked, and acts on a countdown that has ended.
    #[inline(never)]
    pub(super) fn note_freed(&self, page: &'static Page, cells: u32) {
        if cells < page.countdown.get() {
            return page.countdown.update(|countdown| countdown - cells);
        }
        let mut pages = self.pages.borrow_mut();
        let beyond = u32::from(page.beyond.replace(0));
        let in_use = page.countdown.get() + beyond - cells;
        if in_use > 0 {
            page.countdown.set(in_use);
            return pages.enqueue(page);
        }
        if beyond == 0 {
            pages.dequeue(page);
        }
        page.list.set(List(0));
        page.is_on_trial.set(false);
        pages.chunks.return_page(page);
        self.shrink_by(SIZE);
        if pages.chunks.spare_bytes() > self.taken.get() + MOST_SPARE_BYTES {
            pages.chunks.trim_to(self.taken.get() + MOST_SPARE_BYTES - CHUNK_SIZE);
        }
    }
}

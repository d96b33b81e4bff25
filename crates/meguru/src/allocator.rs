//! The allocator of the process: mimalloc, with huge pages for large blocks only.
//!
//! Zeroing a huge page takes longer than most programs do. But a program that fills hundreds of megabytes would spend
//! most of its time on the faults of small pages.

use meguru_runtime::HUGE_PAGE;
use mimalloc::MiMalloc;
use rustix::mm::{Advice, madvise};
use std::alloc::{GlobalAlloc, Layout};

pub struct Allocator;

/// Starting a thread calls `malloc`, for which glibc would reserve 64 MiB of address space in each.
pub fn share_malloc_arena() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it only sets a parameter, and no other thread has started.
    unsafe {
        libc::mallopt(libc::M_ARENA_MAX, 1);
    }
}

#[inline]
fn advised(block: *mut u8, size: usize) -> *mut u8 {
    if size >= HUGE_PAGE && !block.is_null() {
        let skipped = block.addr().next_multiple_of(HUGE_PAGE) - block.addr();
        let whole_pages = (size - skipped) / HUGE_PAGE * HUGE_PAGE;
        // SAFETY: the range lies within the block, and this advice changes no content. A kernel may refuse it.
        _ = unsafe { madvise(block.add(skipped).cast(), whole_pages, Advice::LinuxHugepage) };
    }
    block
}

// SAFETY: every block comes from mimalloc and goes back to it, under the caller's own promises.
unsafe impl GlobalAlloc for Allocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as the caller promises.
        advised(unsafe { MiMalloc.alloc(layout) }, layout.size())
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as the caller promises.
        advised(unsafe { MiMalloc.alloc_zeroed(layout) }, layout.size())
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: as the caller promises.
        unsafe { MiMalloc.dealloc(block, layout) }
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: the caller promises that the block has this layout and that the new one is valid. A large block is
        // moved here, so that the advice comes before the copy touches it.
        unsafe {
            if size < HUGE_PAGE || size <= layout.size() {
                return MiMalloc.realloc(block, layout, size);
            }
            let moved = self.alloc(Layout::from_size_align_unchecked(size, layout.align()));
            if !moved.is_null() {
                moved.copy_from_nonoverlapping(block, layout.size());
                self.dealloc(block, layout);
            }
            moved
        }
    }
}

//! The allocator of the process: mimalloc, with huge pages for large blocks only.
//!
//! Zeroing a huge page takes longer than most programs do. But a program that fills hundreds of megabytes would spend
//! most of its time on the faults of small pages.

use meguru_core::{HUGE_PAGE, host::memory};
use mimalloc::MiMalloc;
use rustix::mm::{Advice, madvise};
use std::alloc::{GlobalAlloc, Layout};
use std::ffi::{c_int, c_long};

pub struct Allocator;

/// `mi_option_arena_reserve` in `mimalloc.h`: how many KiB of address space mimalloc takes at a time.
const ARENA_RESERVE: c_int = 23;
const USUAL_ARENA: usize = 1 << 30;
/// Under a cap on memory, an arena takes this part of it, so that there is room for stacks.
const ARENAS_IN_CAP: usize = 16;

unsafe extern "C" {
    fn mi_option_set(option: c_int, value: c_long);
}

/// Rust allocates before `main`, which is too late to size the first arena.
#[used]
// SAFETY: the section lists functions of this type, and this one needs nothing of Rust's own start-up.
#[unsafe(link_section = ".init_array.00100")]
static CONFIGURE: extern "C" fn() = configure;

/// Keeps the allocators from reserving address space that would be missed under a cap.
extern "C" fn configure() {
    if let Some(cap) = memory::cap() {
        let arena = (cap / ARENAS_IN_CAP).min(USUAL_ARENA);
        // SAFETY: it only sets a parameter, and no other thread has started.
        unsafe { mi_option_set(ARENA_RESERVE, (arena >> 10) as c_long) };
    }
    // Starting a thread calls `malloc`, for which glibc would reserve 64 MiB in each.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: as above.
    unsafe {
        libc::mallopt(libc::M_ARENA_MAX, 1);
    }
}

/// Rust would answer a null block by aborting, which loses what the program has printed.
#[inline]
fn checked(block: *mut u8, size: usize) -> *mut u8 {
    if block.is_null() {
        memory::refuse(size);
    }
    block
}

#[inline]
fn advised(block: *mut u8, size: usize) -> *mut u8 {
    if !checked(block, size).is_null() && size >= HUGE_PAGE {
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
                return checked(MiMalloc.realloc(block, layout, size), size);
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

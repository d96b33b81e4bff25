//! The pages from which small cells are cut. The process never gives one back.

use super::layout;
use crate::host::memory::out_of_memory;
use std::alloc;
use std::ptr::NonNull;
use std::sync::{Mutex, PoisonError};

pub const PAGE_SIZE: usize = 16 << 10;
/// The executable's allocator asks the kernel for huge pages in blocks of this size and up.
pub const HUGE_PAGE: usize = 2 << 20;

struct Supply {
    next: NonNull<u8>,
    left: usize,
    given: usize,
}

// SAFETY: nothing else points to the part of a chunk that is left.
unsafe impl Send for Supply {}

static SUPPLY: Mutex<Supply> = Mutex::new(Supply { next: NonNull::dangling(), left: 0, given: 0 });

pub fn take_page() -> NonNull<u8> {
    let mut supply = SUPPLY.lock().unwrap_or_else(PoisonError::into_inner);
    if supply.left == 0 {
        // A program that has needed one huge page's worth is likely to need the next.
        let size = if supply.given < HUGE_PAGE { PAGE_SIZE } else { 16 * HUGE_PAGE };
        // SAFETY: the size is not zero.
        let chunk = unsafe { alloc::alloc(layout(size)) };
        (supply.next, supply.left) = (NonNull::new(chunk).unwrap_or_else(|| out_of_memory(size)), size);
    }
    let page = supply.next;
    // SAFETY: a page at least is left of the chunk.
    supply.next = unsafe { page.add(PAGE_SIZE) };
    supply.left -= PAGE_SIZE;
    supply.given += PAGE_SIZE;
    page
}

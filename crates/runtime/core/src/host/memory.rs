//! How much memory the process may have, and what happens when there is no more.

use super::output::fatal;
use rustix::process::{Resource, getrlimit};
use std::cell::Cell;

thread_local! {
    static EXPECTS_REFUSAL: Cell<bool> = const { Cell::new(false) };
}

/// The lower of `ulimit -v` and `ulimit -d`. A stack counts against both in full, however little of it is used.
pub fn cap() -> Option<usize> {
    let limits = [Resource::As, Resource::Data].into_iter().filter_map(|resource| getrlimit(resource).current);
    limits.min().map(|bytes| bytes as usize)
}

/// Runs a `try_reserve` or the like. Anywhere else, an allocation that is refused ends the program.
#[inline]
pub fn fallibly<T>(reserve: impl FnOnce() -> T) -> T {
    let outer = EXPECTS_REFUSAL.replace(true);
    let result = reserve();
    EXPECTS_REFUSAL.set(outer);
    result
}

/// For the global allocator to call when it has no block of `size` bytes. It returns only within [`fallibly`].
#[cold]
pub fn refuse(size: usize) {
    if !EXPECTS_REFUSAL.get() {
        out_of_memory(size);
    }
}

#[cold]
pub(crate) fn out_of_memory(size: usize) -> ! {
    fatal(format_args!("out of memory: could not allocate {size} bytes"))
}

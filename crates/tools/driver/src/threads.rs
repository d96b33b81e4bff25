//! The compiler's threads and their stacks, which must fit under a cap on memory.

use meguru_core::host::memory;
use std::{io, thread};

/// The passes recurse as deep as a program nests. Only the part of a stack that is used takes memory.
const LARGEST_STACK: usize = 256 << 20;
/// Under a cap, the stacks together take at most this part of it.
const SHARE_OF_CAP: usize = 4;
/// Starting more would cost a small program more than they save a large one.
const MOST_THREADS: usize = 8;

fn room_for_stacks() -> usize {
    memory::cap().map_or(usize::MAX, |cap| cap / SHARE_OF_CAP)
}

fn stack_size() -> usize {
    room_for_stacks().min(LARGEST_STACK)
}

/// 0 leaves it to rayon.
fn thread_count() -> usize {
    if room_for_stacks() < MOST_THREADS * LARGEST_STACK {
        1
    } else if thread::available_parallelism().is_ok_and(|cores| cores.get() > MOST_THREADS) {
        MOST_THREADS
    } else {
        0
    }
}

/// Every step of the compiler must be called within this. It runs `work` on a deep stack, as a part of the pool that
/// the loader and the passes share, and ends those threads afterwards.
pub fn with_threads<T: Send>(work: impl FnOnce() -> T + Send) -> io::Result<T> {
    let in_pool = || {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(thread_count()).stack_size(stack_size());
        Ok(pool.use_current_thread().build().map_err(io::Error::other)?.install(work))
    };
    thread::scope(|scope| {
        let thread = thread::Builder::new().stack_size(stack_size()).spawn_scoped(scope, in_pool)?;
        thread.join().map_err(|_| io::Error::other("it panicked, which is a fault of Meguru; please report it"))?
    })
}

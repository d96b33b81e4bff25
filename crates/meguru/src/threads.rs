//! The compiler's threads and their stacks, which must fit under a cap on memory.

use crate::pipeline::{Failure, Outcome};
use meguru_runtime::memory;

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
    } else if std::thread::available_parallelism().is_ok_and(|cores| cores.get() > MOST_THREADS) {
        MOST_THREADS
    } else {
        0
    }
}

pub fn on_deep_stack(work: impl FnOnce() -> Outcome<i32> + Send + 'static) -> Outcome<i32> {
    let thread = std::thread::Builder::new().stack_size(stack_size()).spawn(work);
    thread.map_err(Failure::cannot("start a thread"))?.join().unwrap_or(Err(Failure::Reported))
}

/// Starts the pool that the loader and the passes share. The current thread is a part of it.
pub fn start_pool() -> Outcome<()> {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(thread_count()).stack_size(stack_size());
    pool.use_current_thread().build_global().map_err(Failure::cannot("start threads"))
}

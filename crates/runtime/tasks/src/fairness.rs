//! Keeps a task whose streams are always ready from holding up the timers and the other tasks.

use crate::control::Scheduled;
use crate::wait::Waiting;
use meguru_core::host::signals;
use meguru_core::{World, builtins};
use rustix::time::{ClockId, clock_gettime};
use std::time::Duration;

const TIME_SLICE: Duration = Duration::from_millis(5);

/// It moves every few milliseconds, and is cheap enough to read for each line.
fn coarse_clock() -> Duration {
    Duration::try_from(clock_gettime(ClockId::MonotonicCoarse)).unwrap_or_default()
}

#[inline]
pub fn is_pause_due(world: &World) -> bool {
    if signals::is_interrupted() {
        return true;
    }
    if world.control().unfinished.get() == 1 {
        return false;
    }
    let now = coarse_clock();
    let since = world.control().busy_since.get().unwrap_or(now);
    world.control().busy_since.set(Some(since));
    now - since >= TIME_SLICE
}

builtins! {
    fn pause_if_due(world) -> Waiting {
        if is_pause_due(world) { Waiting::PAUSE } else { Waiting::NOT }
    }
}

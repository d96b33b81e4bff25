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

/// Whether the current task is the only one of its world, so that blocking holds up no other.
#[inline]
pub fn is_alone(world: &World) -> bool {
    world.control().unfinished.get() == 1
}

#[inline]
pub fn is_pause_due(world: &World) -> bool {
    if signals::is_interrupted() {
        return true;
    }
    if is_alone(world) {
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

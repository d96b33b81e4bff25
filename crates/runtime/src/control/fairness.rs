//! Keeps a task whose streams are always ready from holding up the timers and the other tasks.

use super::wait::{self, Wait};
use crate::value::{Outcome, Signal};
use crate::world::World;
use crate::{builtins, signals};
use rustix::time::{ClockId, clock_gettime};
use std::time::Duration;

const TIME_SLICE: Duration = Duration::from_millis(5);

/// It moves every few milliseconds, and is cheap enough to read for each line.
fn coarse_clock() -> Duration {
    Duration::try_from(clock_gettime(ClockId::MonotonicCoarse)).unwrap_or_default()
}

#[inline]
pub fn is_pause_due(world: &mut World) -> bool {
    if signals::is_interrupted() {
        return true;
    }
    if world.control.unfinished == 1 {
        return false;
    }
    let now = coarse_clock();
    now - *world.control.busy_since.get_or_insert(now) >= TIME_SLICE
}

pub fn pause(world: &mut World) -> Signal {
    world.control.busy_since = None;
    wait::until(world, Wait::Pause)
}

builtins! {
    #[effects(WAITS, EXTERNAL, REENTERS)]
    fn pause_if_due(world) -> Outcome<()> {
        if is_pause_due(world) { Err(pause(world)) } else { Ok(()) }
    }
}

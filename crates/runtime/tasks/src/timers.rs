//! Sleeping tasks, by deadline.

use crate::control::{Link, Scheduled};
use crate::reply::Reply;
use crate::task::Task;
use crate::wait::{self, Wait};
use meguru_core::{ErrorKind, Outcome, World, builtins};
use std::collections::BTreeMap;
use std::time::{Duration, Instant};

/// About 146 years, in nanoseconds. It leaves room to add the clock and to break ties.
const LONGEST_SLEEP: u64 = 1 << 62;

/// Times are nanoseconds since the world started.
pub struct Timers {
    start: Instant,
    sleepers: BTreeMap<u64, Link<Task>>,
    /// The time at which the last sleep began.
    latest: u64,
}

impl Default for Timers {
    fn default() -> Self {
        Self { start: Instant::now(), sleepers: BTreeMap::new(), latest: 0 }
    }
}

impl Timers {
    fn now(&self) -> u64 {
        self.start.elapsed().as_nanos() as u64
    }

    /// Gives the deadline under which the task is filed, which is the first free one.
    pub fn add(&mut self, mut deadline: u64, task: Link<Task>) -> u64 {
        while self.sleepers.contains_key(&deadline) {
            deadline += 1;
        }
        self.sleepers.insert(deadline, task);
        deadline
    }

    pub fn add_now(&mut self, task: Link<Task>) -> u64 {
        self.add(self.now(), task)
    }

    pub fn remove(&mut self, deadline: u64) {
        self.sleepers.remove(&deadline);
    }

    pub fn time_to_next(&self) -> Option<Duration> {
        self.sleepers.keys().next().map(|deadline| Duration::from_nanos(deadline.saturating_sub(self.now())))
    }
}

#[inline]
pub fn fire(world: &World) {
    let mut timers = world.control().timers.borrow_mut();
    if timers.sleepers.is_empty() {
        return;
    }
    let now = timers.now();
    while let Some(due) = timers.sleepers.first_entry().filter(|first| *first.key() <= now) {
        wait::wake(world, due.remove(), Reply::NULL);
    }
}

builtins! {
    /// Waits for that many milliseconds while other tasks run. `sleep(0)` lets the tasks that are ready take a turn.
    #[functions("sleep")]
    #[effects(WAITS, EXTERNAL, REENTERS)]
    fn sleep(world, milliseconds: f64) -> Outcome<()> {
        if milliseconds == 0.0 {
            return Err(wait::until(world, Wait::Turn));
        }
        if milliseconds < 0.0 || milliseconds.is_nan() {
            return Err(world.throw(ErrorKind::ValueError, format!("cannot sleep for {milliseconds} milliseconds")));
        }
        // No two sleeps begin at the same time, so equal ones end in order even on a coarse clock.
        let timers = &mut world.control().timers.borrow_mut();
        timers.latest = timers.now().max(timers.latest + 1);
        let deadline = timers.latest + ((milliseconds * 1e6) as u64).min(LONGEST_SLEEP);
        Err(wait::until(world, Wait::Timer(deadline)))
    }
}

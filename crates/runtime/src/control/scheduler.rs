//! Gives the ready tasks of a world their turns, and sleeps when there are none.

use super::task::{self, State};
use super::{cancellation, interruption, peer, poller, scope, timers, wait};
use crate::image::ErrorKind;
use crate::output;
use crate::world::World;
use std::mem::take;
use std::time::Duration;

/// Timers and the mailbox are looked at after this many turns, so that busy tasks starve neither.
const TURNS_PER_ROUND: usize = 16;
/// The same for sockets, which take a system call.
const ROUNDS_PER_POLL: usize = 4;
/// How often a world offers its core to others before it sleeps. An answer that comes this soon needs no wake-up.
const YIELDS_BEFORE_SLEEP: usize = 50;

/// Runs until every task has ended, or until those that are left can never wake.
pub fn run_tasks(world: &mut World) {
    let mut round = 0;
    loop {
        world.control.busy_since = None;
        take_turns(world);
        interruption::heed(world);
        cancellation::run_pending(world);
        if world.control.unfinished == 0 {
            return;
        }
        round += 1;
        if world.control.ready.is_empty() {
            sleep(world);
        } else if round % ROUNDS_PER_POLL == 0 && waits_for_streams(world) {
            poller::poll(world, Some(Duration::ZERO));
        }
        timers::fire(world);
        if world.control.neighbours.mailbox.take_signal() {
            // First, so that no task sees what the interruption has done to another world.
            interruption::heed(world);
            peer::serve_waiters(world);
            if world.control.neighbours.mailbox.take_stuck() && !end_deadlock(world) {
                return;
            }
        }
    }
}

#[inline(always)]
fn take_turns(world: &mut World) {
    for _ in 0..TURNS_PER_ROUND {
        let Some(mut task) = world.control.ready.pop() else { return };
        take(&mut task.wait).release(world);
        task::run(world, task, task.value);
        cancellation::run_pending(world);
    }
}

fn waits_for_streams(world: &World) -> bool {
    world.control.poller.as_ref().is_some_and(poller::Poller::has_waiters)
}

#[inline(never)]
fn sleep(world: &mut World) {
    output::flush();
    let timeout = world.control.timers.time_to_next();
    let neighbours = &world.control.neighbours;
    if waits_for_streams(world) {
        return poller::poll(world, if neighbours.mailbox.is_signalled() { Some(Duration::ZERO) } else { timeout });
    }
    if neighbours.is_awaiting_mail() {
        (0..YIELDS_BEFORE_SLEEP)
            .take_while(|_| !neighbours.mailbox.is_signalled())
            .for_each(|_| std::thread::yield_now());
    }
    if timeout.is_none() && !neighbours.mailbox.is_signalled() {
        neighbours.shared.post.go_idle(&neighbours.mailbox);
    }
    neighbours.mailbox.park(timeout);
}

/// Throws `Deadlock` in the main task, or after its end cancels the others. Tells whether that changed anything.
#[cold]
fn end_deadlock(world: &mut World) -> bool {
    if let Some(main) = world.control.main.filter(|main| main.state != State::Done) {
        let deadlock = world.throw(ErrorKind::Deadlock, "every task is waiting, and nothing can wake one");
        wait::interrupt(world, main, deadlock);
        return true;
    }
    // Any others belong to scopes inside stored continuations, and are cancelled when those are released.
    if world.control.tasks_of_program.is_empty() {
        return false;
    }
    let message = match world.control.unfinished {
        1 => "a task was still waiting at the end, and nothing could wake it".to_owned(),
        count => format!("{count} tasks were still waiting at the end, and nothing could wake them"),
    };
    let error = world.error(ErrorKind::Deadlock, &message);
    let failure = world.failure(error.into());
    cancellation::report_later(world, failure);
    scope::cancel_members(world, None);
    true
}

//! Gives the ready tasks of a world their turns, and sleeps when there are none.

use crate::control::Scheduled;
use crate::task::{self, State};
use crate::{cancellation, interruption, peer, poller, scope, timers, wait};
use meguru_core::host::output;
use meguru_core::{ErrorKind, Failure, World};
use std::time::Duration;

/// Timers and the mailbox are looked at after this many turns, so that busy tasks starve neither.
const TURNS_PER_ROUND: usize = 16;
/// The same for sockets, which take a system call.
const ROUNDS_PER_POLL: usize = 4;
/// How often a world offers its core to others before it sleeps. An answer that comes this soon needs no wake-up.
const YIELDS_BEFORE_SLEEP: usize = 50;

/// Runs until every task has ended, or until those that are left can never wake.
pub fn run_tasks(world: &World) {
    let mut round = 0;
    loop {
        world.control().busy_since.set(None);
        take_turns(world);
        interruption::heed(world);
        cancellation::run_pending(world);
        if world.control().unfinished.get() == 0 {
            return;
        }
        round += 1;
        if world.control().ready.is_empty() {
            sleep(world);
        } else if round % ROUNDS_PER_POLL == 0 && poller::has_waiters(world) {
            poller::poll(world, Some(Duration::ZERO));
        }
        timers::fire(world);
        if world.control().neighbours.mailbox.take_signal() {
            // First, so that no task sees what the interruption has done to another world.
            interruption::heed(world);
            peer::serve_waiters(world);
            if world.control().neighbours.mailbox.take_stuck() && !end_deadlock(world) {
                return;
            }
        }
    }
}

#[inline(always)]
fn take_turns(world: &World) {
    for _ in 0..TURNS_PER_ROUND {
        let Some(task) = world.control().ready.pop() else { return };
        drop(task.wait.take());
        task::run(world, task, task.value.take());
        cancellation::run_pending(world);
    }
}

#[inline(never)]
fn sleep(world: &World) {
    output::flush();
    let timeout = world.control().timers.borrow().time_to_next();
    let neighbours = &world.control().neighbours;
    if poller::has_waiters(world) {
        return poller::poll(world, if neighbours.mailbox.is_signalled() { Some(Duration::ZERO) } else { timeout });
    }
    if neighbours.is_awaiting_mail() {
        for _ in (0..YIELDS_BEFORE_SLEEP).take_while(|_| !neighbours.mailbox.is_signalled()) {
            std::thread::yield_now();
        }
    }
    if timeout.is_none() && !neighbours.mailbox.is_signalled() {
        neighbours.shared.post.go_idle(&neighbours.mailbox);
    }
    neighbours.mailbox.park(timeout);
}

/// Throws `Deadlock` in the main task, or after its end cancels the others. Tells whether that changed anything.
#[cold]
fn end_deadlock(world: &World) -> bool {
    if let Some(main) = world.control().main.get().filter(|main| main.state.get() != State::Done) {
        let deadlock = world.throw(ErrorKind::Deadlock, "every task is waiting, and nothing can wake one");
        wait::interrupt(world, main, deadlock);
        return true;
    }
    // Any others belong to scopes inside stored continuations, and are cancelled when those are released.
    if world.control().tasks_of_program.is_empty() {
        return false;
    }
    let message = match world.control().unfinished.get() {
        1 => "a task was still waiting at the end, and nothing could wake it".to_owned(),
        count => format!("{count} tasks were still waiting at the end, and nothing could wake them"),
    };
    let error = world.error(ErrorKind::Deadlock, &message);
    cancellation::report_later(world, &Failure::new(world, error.into()));
    scope::cancel_members(world, None);
    true
}

//! What a task can wait for, and how it starts and stops waiting.

use crate::chain;
use crate::channel::Channel;
use crate::control::{Link, Request, Scheduled, fill};
use crate::peer::{self, Peer};
use crate::poller::{self, Direction, Readiness};
use crate::queue::Queue;
use crate::reply::Reply;
use crate::scope::Scope;
use crate::task::{State, Task};
use meguru_abi as abi;
use meguru_abi::signature::{Effects, Ty};
use meguru_core::{Counted, Handle, Returned, Signal, Value, World};
use std::collections::VecDeque;
use std::os::fd::BorrowedFd;

#[derive(Default)]
pub enum Wait {
    #[default]
    Nothing,
    /// Its next turn.
    Turn,
    /// Its turn after the timers and streams that are ready. A handler, which cannot wait, goes on instead.
    Pause,
    /// A deadline of the world's timers.
    Timer(u64),
    Readiness(Readiness),
    Receive(Handle<Channel>),
    Send(Handle<Channel>),
    Task(Handle<Task>),
    Scope(Handle<Scope>),
    /// Room in a world's inbox.
    Post(Handle<Peer>),
    World(Handle<Peer>),
}

impl Wait {
    /// Gives up a wait together with the value that it offered, if it is one that sends.
    pub fn abandon(self, world: &World, offered: Reply) {
        if let Self::Post(peer) = &self {
            peer.take_back(world, &offered);
        }
    }

    /// Changes the queue of the tasks that wait for the same thing.
    #[inline(always)]
    fn with_queue(&self, world: &World, change: impl FnOnce(&Queue)) {
        match self {
            Self::Nothing | Self::Turn | Self::Pause | Self::Timer(_) => {
                unreachable!("no queue holds a task that sleeps")
            }
            Self::Readiness(readiness) => poller::with_queue(world, *readiness, change),
            Self::Receive(channel) => change(&channel.receivers),
            Self::Send(channel) => change(&channel.senders),
            Self::Task(task) => change(&task.awaiters),
            Self::Scope(scope) => change(&scope.waiters),
            Self::Post(peer) => change(&peer.senders),
            Self::World(peer) => change(&peer.awaiters),
        }
    }
}

/// The result of a built-in that suspends its task. The call gives null when the task goes on.
pub struct Waiting(Wait);

impl Waiting {
    /// The task goes on at once.
    pub const NOT: Self = Self(Wait::Nothing);
    /// The task goes on after the timers and streams that are ready have had their turn.
    pub const PAUSE: Self = Self(Wait::Pause);

    /// The task goes on when a descriptor that has been [registered](crate::register) changes.
    pub fn until_ready(descriptor: BorrowedFd, direction: Direction) -> Self {
        Self(Wait::Readiness(Readiness::of(descriptor, direction)))
    }
}

// SAFETY: it gives null, or begins a suspension just as the built-in returns.
unsafe impl Returned for Waiting {
    const TY: Ty = Ty::Null;
    const EFFECTS: Effects = Effects::THROWS.and(Effects::WAITS).and(Effects::EXTERNAL).and(Effects::REENTERS);

    #[inline]
    fn into_abi(self, world: &World) -> abi::Value {
        match self.0 {
            Wait::Nothing => return Value::NULL.into_raw(),
            Wait::Pause => world.control().busy_since.set(None),
            _ => {}
        }
        Reply::from(until(world, self.0)).into_raw()
    }
}

/// Starts a suspension that becomes a wait if it reaches the root of its task.
#[inline(always)]
pub fn until(world: &World, wait: Wait) -> Signal {
    chain::suspend(world, Request::Wait(wait))
}

#[inline(always)]
pub fn park(world: &World, task: Link<Task>, mut wait: Wait) {
    let control = world.control();
    task.state.set(State::Waiting);
    match wait {
        Wait::Turn => wake(world, task, Reply::NULL),
        Wait::Pause => wait = Wait::Timer(control.timers.borrow_mut().add_now(task)),
        Wait::Timer(deadline) => wait = Wait::Timer(control.timers.borrow_mut().add(deadline, task)),
        _ => {
            fill(&task.value, control.offered.take().into());
            wait.with_queue(world, |queue| queue.push(task));
            if let Wait::Post(peer) | Wait::World(peer) = &wait {
                peer::watch(world, peer);
            }
        }
    }
    fill(&task.wait, wait);
}

/// Makes a task that is in no queue, and offers no object, ready to be resumed with `reply`.
#[inline(always)]
pub fn wake(world: &World, task: Link<Task>, reply: Reply) {
    task.state.set(State::Ready);
    fill(&task.value, reply);
    world.control().ready.push(task);
}

/// Takes a waiting or ready task out of its queue, as if it had never waited.
pub fn withdraw(world: &World, task: Link<Task>) {
    let (wait, value) = (task.wait.take(), task.value.take());
    if task.state.get() == State::Waiting {
        match wait {
            Wait::Timer(deadline) => world.control().timers.borrow_mut().remove(deadline),
            _ => wait.with_queue(world, |queue| queue.remove(task)),
        }
        return wait.abandon(world, value);
    }
    world.control().ready.remove(task);
    // A receiver that is cancelled before it has run gives its value back.
    if let (Wait::Receive(channel), Ok(received)) = (&wait, value.into_outcome())
        && received != Value::END
    {
        channel.deliver(world, received, VecDeque::push_front);
    }
}

/// Ends the wait of a task with a signal.
pub fn interrupt(world: &World, task: Link<Task>, signal: Signal) {
    withdraw(world, task);
    wake(world, task, signal.into());
}

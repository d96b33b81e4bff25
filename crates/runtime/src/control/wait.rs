//! What a task can wait for, and how it starts and stops waiting.

use super::channel::{self, Channel};
use super::peer::{self, Peer};
use super::queue::Queue;
use super::scope::Scope;
use super::task::{State, Task};
use super::{Request, chain};
use crate::abi::Value;
use crate::object::Native;
use crate::value::Signal;
use crate::world::World;
use std::mem::take;

/// Each counts a reference to the object that it names.
#[derive(Clone, Copy, Default)]
pub enum Wait {
    #[default]
    Nothing,
    /// Its next turn.
    Turn,
    /// Its turn after the timers and streams that are ready. A handler, which cannot wait, goes on instead.
    Pause,
    /// A deadline of the world's timers.
    Timer(u64),
    /// A key of the world's poller.
    Readiness(usize),
    Receive(Native<Channel>),
    Send(Native<Channel>),
    Task(Native<Task>),
    Scope(Native<Scope>),
    /// Room in a world's inbox.
    Post(Native<Peer>),
    World(Native<Peer>),
}

impl Wait {
    pub fn is_sleep(self) -> bool {
        matches!(self, Self::Turn | Self::Timer(_))
    }

    #[inline(always)]
    pub fn release(self, world: &mut World) {
        match self {
            Self::Nothing | Self::Turn | Self::Pause | Self::Timer(_) | Self::Readiness(_) => {}
            Self::Receive(channel) | Self::Send(channel) => world.release(channel),
            Self::Task(task) => world.release(task),
            Self::Scope(scope) => world.release(scope),
            Self::Post(peer) | Self::World(peer) => world.release(peer),
        }
    }

    /// Gives up a wait together with the value that it offered, if it is one that sends.
    pub fn abandon(self, world: &mut World, offered: Value) {
        match self {
            Self::Send(_) => world.release(offered),
            Self::Post(peer) => peer::take_back(world, peer, offered),
            _ => {}
        }
        self.release(world);
    }

    /// Changes the queue of the tasks that wait for the same thing.
    #[inline(always)]
    fn with_queue(self, world: &mut World, change: impl FnOnce(&mut Queue)) {
        match self {
            Self::Nothing | Self::Turn | Self::Pause | Self::Timer(_) => {
                unreachable!("no queue holds a task that sleeps")
            }
            Self::Readiness(key) => world.control.poller().with_queue(key, change),
            Self::Receive(mut channel) => change(&mut channel.receivers),
            Self::Send(mut channel) => change(&mut channel.senders),
            Self::Task(mut task) => change(&mut task.awaiters),
            Self::Scope(mut scope) => change(&mut scope.waiters),
            Self::Post(mut peer) => change(&mut peer.senders),
            Self::World(mut peer) => change(&mut peer.awaiters),
        }
    }
}

/// Starts a suspension that becomes a wait if it reaches the root of its task.
#[inline(always)]
pub fn until(world: &mut World, wait: Wait) -> Signal {
    chain::suspend(world, Request::Wait(wait))
}

#[inline(always)]
pub fn park(world: &mut World, mut task: Native<Task>, wait: Wait) {
    (task.state, task.wait) = (State::Waiting, wait);
    match wait {
        Wait::Turn => wake(world, task, Value::NULL),
        Wait::Pause => task.wait = Wait::Timer(world.control.timers.add(world.control.timers.now(), task)),
        Wait::Timer(deadline) => task.wait = Wait::Timer(world.control.timers.add(deadline, task)),
        _ => {
            task.value = world.control.offered;
            wait.with_queue(world, |queue| queue.push(task));
            if let Wait::Post(peer) | Wait::World(peer) = wait {
                peer::watch(world, peer);
            }
        }
    }
}

/// Makes a task that is in no queue ready to be resumed with `value`.
#[inline(always)]
pub fn wake(world: &mut World, mut task: Native<Task>, value: Value) {
    (task.state, task.value) = (State::Ready, value);
    world.control.ready.push(task);
}

/// Takes a waiting or ready task out of its queue, as if it had never waited.
pub fn withdraw(world: &mut World, mut task: Native<Task>) {
    let (wait, value) = (take(&mut task.wait), take(&mut task.value));
    if task.state == State::Waiting {
        match wait {
            Wait::Timer(deadline) => world.control.timers.remove(deadline),
            _ => wait.with_queue(world, |queue| queue.remove(task)),
        }
        return wait.abandon(world, value);
    }
    world.control.ready.remove(task);
    match wait {
        Wait::Receive(channel) if value != Value::END => channel::give_back(world, channel, value),
        _ => chain::release_result(world, value),
    }
    wait.release(world);
}

/// Ends the wait of a task with a signal.
pub fn interrupt(world: &mut World, task: Native<Task>, signal: Signal) {
    withdraw(world, task);
    wake(world, task, signal.into());
}

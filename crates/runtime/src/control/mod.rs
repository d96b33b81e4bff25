//! Generators, continuations, tasks and worlds.
//!
//! All rest on one mechanism. A built-in that has to suspend records a [`Request`] and returns `SUSPEND`; each compiled
//! caller saves its frame and returns `SUSPEND` in turn. The first driver that the signal reaches takes the frames as a
//! chain, and either grants the request or passes it on behind one frame of its own. So nothing records which
//! delimiters are open, and a wait begins only when it reaches the root of its task.

mod cancellation;
mod chain;
mod channel;
mod continuation;
mod fairness;
mod generator;
mod interruption;
mod lifecycle;
mod mailbox;
mod parcel;
mod peer;
mod poller;
mod process;
mod queue;
mod scheduler;
mod scope;
mod stream;
mod task;
mod tcp;
#[cfg(test)]
mod tests;
mod timers;
mod wait;

pub use chain::Resume;
pub(crate) use interruption::{cancel_if_interrupted, end_for_closed_output};
pub use lifecycle::run;

use crate::abi::{Value, class, header};
use crate::builtins::Argument;
use crate::object::{Native, Object, flag};
use crate::signature::{Builtin, Ty};
use crate::world::World;
use cancellation::Suspended;
use chain::FrameClass;
use channel::Channel;
use continuation::{Continuation, DelimiterFrame};
use foldhash::HashMap;
use generator::Generator;
use peer::{Neighbours, Peer};
use queue::{Members, Queue};
use scope::Scope;
use std::mem::take;
use std::sync::Arc;
use std::time::Duration;
use task::{State, Task};
use wait::Wait;

pub const BUILTINS: &[&[Builtin]] = &[
    cancellation::BUILTINS,
    generator::BUILTINS,
    continuation::BUILTINS,
    task::BUILTINS,
    scope::BUILTINS,
    timers::BUILTINS,
    fairness::BUILTINS,
    channel::BUILTINS,
    peer::BUILTINS,
    lifecycle::BUILTINS,
    stream::BUILTINS,
    tcp::BUILTINS,
    process::BUILTINS,
];

/// A world's share of this module's state.
#[derive(Default)]
pub struct Control {
    /// By class, from 0.
    classes: Arc<[FrameClass]>,
    /// The innermost frame of the suspension in progress, why it began, and the value that it wants to send.
    captured: Option<Object>,
    request: Request,
    offered: Value,
    /// Between turns, and after the last, this is the main task.
    current: Option<Native<Task>>,
    ready: Queue,
    main: Option<Native<Task>>,
    tasks_of_program: Members,
    unfinished: usize,
    /// The failed tasks that nobody has awaited, counted, each with its place in the order of failing.
    unobserved: HashMap<Object, u64>,
    serial: u64,
    /// Released frames whose handlers have yet to run.
    abandoned: Vec<Suspended>,
    /// What to write to standard error when the world ends.
    reports: Vec<String>,
    timers: timers::Timers,
    /// When the tasks began to use streams, since the scheduler last looked at its timers.
    busy_since: Option<Duration>,
    poller: Option<poller::Poller>,
    neighbours: Neighbours,
}

impl Control {
    #[inline(always)]
    fn task(&self) -> Native<Task> {
        self.current.expect("the program's code runs in a task")
    }

    fn poller(&mut self) -> &mut poller::Poller {
        self.poller.as_mut().expect("waiting for a stream makes the poller")
    }

    fn next_serial(&mut self) -> u64 {
        self.serial += 1;
        self.serial
    }
}

/// What a suspension asks for. It owns what it names.
#[derive(Clone, Copy)]
enum Request {
    Wait(Wait),
    Shift {
        body: Object,
        tag: i64,
    },
    /// The nearest delimiter is to drop the frames and give this result.
    Answer(Value),
    Delegate(Native<Generator>),
}

impl Default for Request {
    fn default() -> Self {
        Self::Wait(Wait::Nothing)
    }
}

impl Request {
    fn abandon(self, world: &mut World) {
        match self {
            Self::Wait(wait) => wait.abandon(world, world.control.offered),
            Self::Shift { body, .. } => world.destroy(body),
            Self::Answer(result) => chain::release_result(world, result),
            Self::Delegate(generator) => world.release(generator),
        }
    }
}

/// A frame that has not started, which the built-in takes over.
#[derive(Clone, Copy)]
struct Frame(Object);

impl Argument for Frame {
    type Abi = Object;
    const TY: Ty = Ty::Frame;
    const OWNED: bool = true;

    #[inline]
    fn from_abi(frame: Object) -> Self {
        Self(frame)
    }
}

/// Frees a dead object of a class that this module manages. For a frame, that leaves its parent alone.
pub fn destroy(world: &mut World, object: Object) {
    match object.class() {
        class::GENERATOR => Suspended::from(Native::<Generator>::of(object).free(world).chain).abandon(world),
        class::CONTINUATION => Native::<Continuation>::of(object).free(world).rest.abandon(world),
        class::FUTURE => {
            let result = Native::<Task>::of(object).free(world).value;
            chain::release_result(world, result);
        }
        class::CHANNEL => {
            Native::<Channel>::of(object).free(world).buffer.into_iter().for_each(|value| world.release(value));
        }
        class::WORLD => peer::destroy(world, Native::of(object)),
        class::TASK_SCOPE => Native::<Scope>::of(object).free(world).release(world),
        chain::native_class::DELIMITER => Native::<DelimiterFrame>::of(object).free(world).inner.chain.discard(world),
        _ => {
            let class = FrameClass::of(world, object);
            generator::held_by(object).inspect(|&generator| world.release(generator));
            class.counted.iter().for_each(|field| world.release(object.field(field)));
            world.heap.free_object(object, class.size as usize);
        }
    }
}

/// Visits what an object of this module holds. Frames count as part of their generator or continuation. Those of a
/// running generator may be stale and those of a task are alive, so neither are visited.
pub fn children(world: &World, object: Object, visit: &mut dyn FnMut(Object)) {
    let mut visit_result = |result: Value| {
        result.as_signal().map_or(result.as_object(), |signal| Object::from_word(signal.0)).map(&mut *visit);
    };
    match object.class() {
        class::GENERATOR => match Native::<Generator>::of(object) {
            generator if generator.running => {}
            generator => generator.chain.for_each_child(world, visit),
        },
        class::CONTINUATION => Native::<Continuation>::of(object).rest.chain.for_each_child(world, visit),
        class::FUTURE => match Native::<Task>::of(object) {
            task if task.state == State::Done => visit_result(task.value),
            _ => {}
        },
        class::CHANNEL => Native::<Channel>::of(object).buffer.iter().copied().for_each(visit_result),
        class::WORLD => Native::<Peer>::of(object).outcome.into_iter().for_each(visit_result),
        _ => {}
    }
}

/// Queues the handlers of an object that the cycle collector found to be garbage, and tells whether it had any.
pub fn rescue(world: &mut World, object: Object) -> bool {
    let suspended = if let Some(mut generator) = Native::<Generator>::cast(object)
        && !generator.running
        && generator.chain.has_handlers(world)
    {
        take(&mut generator.chain).into()
    } else if let Some(mut continuation) = Native::<Continuation>::cast(object)
        && continuation.rest.chain.has_handlers(world)
    {
        continuation.spent = true;
        take(&mut continuation.rest)
    } else {
        return false;
    };
    Suspended::abandon(suspended, world);
    true
}

#[inline(always)]
fn suspect_once(world: &mut World, object: Object) {
    #[cold]
    fn suspect(world: &mut World, object: Object) {
        world.suspect(object);
    }
    if !object.has(flag::SUSPECTED) {
        suspect(world, object);
    }
}

/// For an object that has just taken in new references, one of which may be its own.
#[inline(always)]
fn suspect_if_shared(world: &mut World, object: Object) {
    if object.count() > 1 {
        suspect_once(world, object);
    }
}

/// A new object with the same class and words. It has not counted the references among them.
#[inline(always)]
fn copy_cell(world: &mut World, original: Object, size: u32) -> Object {
    let copy = Object::initialize(world.heap.allocate(size as usize), original.class());
    let mut offset = header::SIZE as u32;
    while offset < size {
        copy.write(offset, original.read::<std::mem::MaybeUninit<u64>>(offset));
        offset += 8;
    }
    copy
}

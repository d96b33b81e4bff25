//! A task's life: starting, running until it waits, finishing and being cancelled. A task is its own future.

use super::cancellation::{self, outcome};
use super::chain::{self, CANCEL, Chain, SUSPEND};
use super::queue::{Links, Queue};
use super::scope::{self, Scope};
use super::wait::{self, Wait};
use super::{Frame, Request};
use crate::abi::{ClassId, Value, class};
use crate::builtins::Element;
use crate::failure::Failure;
use crate::image::ErrorKind;
use crate::object::{Native, Payload};
use crate::value::{Outcome, Signal};
use crate::world::World;
use crate::{builtins, signals};
use std::mem::take;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum State {
    Running,
    Ready,
    Waiting,
    Done,
}

/// The scheduler counts one reference to a task until it is done.
pub struct Task {
    chain: Chain,
    /// What it offers while it waits to send, what it will be resumed with once ready, and its result once done.
    pub value: Value,
    /// What it last waited for, until it runs again.
    pub wait: Wait,
    pub links: [Links; 2],
    pub state: State,
    /// It is among the members of its owner.
    pub is_member: bool,
    /// Its reasons to be cancelled where it next waits: failed scopes that it is the body of, and cancellations.
    pub interruptions: u32,
    /// The owner of the tasks that it starts. None stands for the program.
    pub scope: Option<Native<Scope>>,
    /// Counted.
    pub owner: Option<Native<Scope>>,
    pub awaiters: Queue,
}

impl Payload for Task {
    const CLASS: ClassId = class::FUTURE;
}

impl Task {
    pub fn failure(&self) -> Option<Native<Failure>> {
        self.value.as_signal()?.failure()
    }
}

/// A task that has not run yet, with a reference for the caller.
#[inline]
pub fn create(world: &mut World, frame: Frame, owner: Option<Native<Scope>>) -> Native<Task> {
    let task = Task {
        chain: Chain::of(frame.0),
        value: Value::NULL,
        wait: Wait::Nothing,
        links: Default::default(),
        state: State::Running,
        is_member: false,
        interruptions: 0,
        scope: owner,
        owner: owner.map(Native::retain),
        awaiters: Queue::default(),
    };
    let task = Native::new(world, task).retain();
    world.control.unfinished += 1;
    scope::enlist(world, task);
    task
}

/// Runs a task that is in no queue, until it waits or ends.
#[inline(always)]
pub fn run(world: &mut World, mut task: Native<Task>, mut value: Value) {
    let starter = world.control.current.replace(task);
    task.state = State::Running;
    let mut chain = task.chain;
    loop {
        let result = chain.drive(world, value);
        if result != SUSPEND {
            world.control.current = starter;
            return finish(world, task, result);
        }
        if let (Request::Wait(wait), 0) = (world.control.request, task.interruptions) {
            world.control.current = starter;
            task.chain = chain;
            return wait::park(world, task, wait);
        }
        value = turn_back(world);
    }
}

/// The answer to a suspension that has reached the root of its task and cannot be granted.
#[cold]
fn turn_back(world: &mut World) -> Value {
    if let Request::Shift { .. } = world.control.request {
        return chain::refuse(world, ErrorKind::StateError, "`shift` has no matching `reset` in its task");
    }
    take(&mut world.control.request).abandon(world);
    CANCEL
}

#[inline(never)]
fn finish(world: &mut World, mut task: Native<Task>, result: Value) {
    (task.state, task.value) = (State::Done, result);
    world.control.unfinished -= 1;
    let has_failed = cancellation::leave_cancelled_chain(result).is_some();
    if has_failed {
        let order = world.control.next_serial();
        world.control.unobserved.insert(task.retain().object(), order);
    }
    while let Some(awaiter) = task.awaiters.pop() {
        let result = observe(world, task);
        wait::wake(world, awaiter, result);
    }
    scope::discharge(world, task, has_failed);
    if result.as_object().is_some_and(|object| object.class() != class::STRING) {
        super::suspect_if_shared(world, task.object());
    }
    world.release(task);
}

/// What awaiting a finished task gives or throws.
#[inline]
pub fn observe(world: &mut World, task: Native<Task>) -> Value {
    if task.value.as_signal().is_none() {
        return task.value.retain();
    }
    if world.control.unobserved.remove(&task.object()).is_some() {
        world.release(task);
    }
    match task.failure() {
        Some(failure) => rethrow(world, failure).into(),
        None => world.throw(ErrorKind::Cancelled, "the task was cancelled").into(),
    }
}

/// A copy of a stored failure, so that each throw extends a call chain of its own.
pub fn rethrow(world: &mut World, failure: Native<Failure>) -> Signal {
    let mut copy = world.failure(failure.value.retain());
    copy.trace = failure.trace.clone();
    copy.replaced = failure.replaced.map(Native::retain);
    copy.into()
}

/// Cancels an unfinished task: at once if it can be run here, else where it next waits.
pub fn cancel(world: &mut World, mut task: Native<Task>) {
    task.interruptions += 1;
    if task.state == State::Running {
        return;
    }
    wait::withdraw(world, task);
    if chain::stack_is_full(world) {
        wait::wake(world, task, CANCEL);
    } else {
        run(world, task, CANCEL);
    }
}

builtins! {
    /// No other unfinished task has the same number.
    #[effects(EXTERNAL)]
    fn task_number(world) -> i64 {
        world.control.task().object().word() as i64
    }

    #[effects(EXTERNAL, REENTERS)]
    fn task_spawn(world, frame: Frame) -> Outcome<Native<Task>> {
        if chain::stack_is_full(world) {
            world.destroy(frame.0);
            return Err(chain::stack_overflow(world));
        }
        let owner = world.control.task().scope;
        let task = create(world, frame, owner);
        run(world, task, Value::NULL);
        cancellation::run_pending(world);
        Ok(task)
    }

    #[effects(WAITS, EXTERNAL, REENTERS)]
    fn future_await(world, future: Native<Task>) -> Outcome<Element> {
        match future.state {
            // The same interruption is about to cancel this task too.
            State::Done if future.value == CANCEL && signals::is_interrupted() => Err(wait::until(world, Wait::Task(future.retain()))),
            State::Done => outcome(observe(world, future)),
            _ => Err(wait::until(world, Wait::Task(future.retain()))),
        }
    }

    /// Cancels the task, whose handlers have run when this returns. It does nothing to a finished task, and throws
    /// `StateError` for a running one.
    #[methods("cancel")]
    #[effects(EXTERNAL, REENTERS)]
    fn future_cancel(world, future: Native<Task>) -> Outcome<()> {
        match future.state {
            State::Done => {}
            State::Running => return Err(world.throw(ErrorKind::StateError, "a running task cannot be cancelled")),
            _ if chain::stack_is_full(world) => return Err(chain::stack_overflow(world)),
            _ => cancel(world, future),
        }
        cancellation::run_pending(world);
        Ok(())
    }
}

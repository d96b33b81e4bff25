//! The owners of tasks: each `task_scope`, and the program around them.

use super::Request;
use super::cancellation;
use super::queue::{Members, Queue};
use super::task::{self, State, Task};
use super::wait::{self, Wait};
use crate::abi::{ClassId, Value, class};
use crate::builtins;
use crate::builtins::Raw;
use crate::object::{Native, Payload};
use crate::signature::Ty;
use crate::value::{Outcome, Signal};
use crate::world::World;
use std::mem::take;

#[derive(Default)]
pub struct Scope {
    members: Members,
    /// The body, while it waits at its end.
    pub waiters: Queue,
    outer: Option<Native<Scope>>,
    /// The task that runs the body, counted. None while a continuation holds the body, and once it has left.
    body: Option<Native<Task>>,
    /// The first task that failed, counted, until its failure is thrown.
    culprit: Option<Native<Task>>,
    has_failed: bool,
    /// It has failed or is being left, so its tasks may not wait any more.
    is_closed: bool,
}

impl Payload for Scope {
    const CLASS: ClassId = class::TASK_SCOPE;
}

impl Scope {
    pub fn release(self, world: &mut World) {
        self.body.into_iter().chain(self.culprit).for_each(|task| world.release(task));
    }
}

/// A failed scope is one of the interruptions of whichever task runs its body.
fn set_body(world: &mut World, mut scope: Native<Scope>, body: Option<Native<Task>>) {
    let interruptions = u32::from(scope.has_failed);
    if let Some(mut task) = body {
        task.interruptions += interruptions;
    }
    if let Some(mut task) = std::mem::replace(&mut scope.body, body.map(Native::retain)) {
        task.interruptions -= interruptions;
        world.release(task);
    }
}

/// The innermost of the scopes that are open inside a delimiter, while its frames are suspended. They may go on in
/// another task, or inside other scopes.
#[derive(Clone, Copy, Default)]
pub struct Detached(Option<Native<Scope>>);

impl Detached {
    /// Takes the scopes inside `outer` from the current task, for the suspension in progress.
    #[inline(always)]
    pub fn down_to(world: &mut World, outer: Option<Native<Scope>>) -> Self {
        let mut task = world.control.task();
        if task.scope == outer {
            return Self(None);
        }
        let detached = Self(std::mem::replace(&mut task.scope, outer));
        detached.cut(world, outer);
        detached
    }

    #[cold]
    fn cut(self, world: &mut World, outer: Option<Native<Scope>>) {
        let leaves_task = matches!(world.control.request, Request::Shift { .. });
        for mut scope in self.scopes() {
            if leaves_task {
                set_body(world, scope, None);
            }
            if scope.outer == outer {
                scope.outer = None;
                return;
            }
        }
    }

    /// Opens the scopes again, in the current task.
    #[inline(always)]
    pub fn attach(self, world: &mut World) {
        if self.0.is_some() {
            self.graft(world);
        }
    }

    #[cold]
    fn graft(self, world: &mut World) {
        let mut task = world.control.task();
        self.scopes().for_each(|scope| set_body(world, scope, Some(task)));
        if let Some(mut outermost) = self.scopes().last() {
            outermost.outer = std::mem::replace(&mut task.scope, self.0);
        }
    }

    fn scopes(self) -> impl Iterator<Item = Native<Scope>> {
        std::iter::successors(self.0, |scope| scope.outer)
    }
}

#[inline]
fn with_members<T>(world: &mut World, owner: Option<Native<Scope>>, access: impl FnOnce(&mut Members) -> T) -> T {
    match owner {
        Some(mut scope) => access(&mut scope.members),
        None => access(&mut world.control.tasks_of_program),
    }
}

/// Adds a new task to its owner.
#[inline]
pub fn enlist(world: &mut World, mut task: Native<Task>) {
    if task.owner.is_some_and(|scope| scope.is_closed) {
        task.interruptions += 1;
    } else {
        task.is_member = true;
        with_members(world, task.owner, |members| members.push(task));
    }
}

#[inline]
fn unlist(world: &mut World, mut task: Native<Task>) {
    if take(&mut task.is_member) {
        with_members(world, task.owner, |members| members.remove(task));
    }
}

/// Tells its owner that a task has ended.
#[inline]
pub fn discharge(world: &mut World, mut task: Native<Task>, has_failed: bool) {
    unlist(world, task);
    let Some(mut scope) = task.owner.take() else {
        if has_failed && world.control.main == Some(task) {
            cancel_members(world, None);
        }
        return;
    };
    if has_failed && !scope.is_closed {
        fail(world, scope, task);
    } else if scope.members.is_empty()
        && !scope.is_closed
        && let Some(body) = scope.waiters.pop()
    {
        wait::wake(world, body, Value::NULL);
    }
    world.release(scope);
}

#[cold]
fn fail(world: &mut World, mut scope: Native<Scope>, culprit: Native<Task>) {
    (scope.has_failed, scope.is_closed, scope.culprit) = (true, true, Some(culprit.retain()));
    if let Some(mut body) = scope.body {
        body.interruptions += 1;
    }
    // A body that has been given what it waited for goes on until it next waits.
    let waits = scope.body.is_some_and(|body| body.state == State::Waiting || body.wait.is_sleep());
    cancel_members(world, Some(scope));
    if let Some(body) = scope.body.filter(|body| waits && matches!(body.state, State::Waiting | State::Ready)) {
        wait::interrupt(world, body, Signal::CANCEL);
    }
}

/// Cancels the tasks of an owner, newest first.
pub fn cancel_members(world: &mut World, owner: Option<Native<Scope>>) {
    while let Some(task) = with_members(world, owner, |members| members.last()) {
        unlist(world, task);
        task::cancel(world, task);
    }
}

fn take_failure(world: &mut World, mut scope: Native<Scope>) -> Option<Signal> {
    let culprit = scope.culprit.take()?;
    let failure = task::observe(world, culprit);
    world.release(culprit);
    failure.as_signal()
}

builtins! {
    #[effects(EXTERNAL)]
    fn scope_enter(world) -> Native<Scope> {
        let mut task = world.control.task();
        let scope = Native::new(world, Scope { outer: task.scope, body: Some(task.retain()), ..Scope::default() });
        task.scope = Some(scope);
        scope
    }

    #[effects(WAITS, EXTERNAL, REENTERS)]
    fn scope_wait(world, scope: Native<Scope>) -> Outcome<()> {
        match take_failure(world, scope) {
            Some(failure) => Err(failure),
            None if scope.members.is_empty() => Ok(()),
            None => Err(wait::until(world, Wait::Scope(scope.retain()))),
        }
    }

    #[effects(EXTERNAL, REENTERS)]
    fn scope_leave(world, mut scope: Native<Scope>) {
        scope.is_closed = true;
        cancel_members(world, Some(scope));
        world.control.task().scope = scope.outer;
        set_body(world, scope, None);
        cancellation::run_pending(world);
    }

    #[effects(EXTERNAL, REENTERS)]
    #[result(Ty::Native(class::FAILURE))]
    fn scope_failure(world, scope: Native<Scope>, signal: Raw) -> Value {
        let thrown = Signal(signal.0).failure();
        let is_cancellation = thrown.is_none_or(|failure| failure.cancelling);
        if is_cancellation && world.control.task().interruptions > 0 {
            return Value::word(signal.0);
        }
        let Some(first) = take_failure(world, scope) else { return Value::word(signal.0) };
        match thrown {
            Some(failure) if is_cancellation => cancellation::report_later(world, failure),
            _ => world.release(Value::word(signal.0)),
        }
        Value::word(first.0)
    }
}

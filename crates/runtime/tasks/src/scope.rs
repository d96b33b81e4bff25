//! The owners of tasks: each `task_scope`, and the program around them.

use crate::cancellation;
use crate::control::{Link, Scheduled, link};
use crate::queue::{Members, Queue};
use crate::reply::Reply;
use crate::task::{self, State, Task};
use crate::wait::{self, Wait};
use meguru_core::{Handle, Native, Outcome, Peek, Signal, World, builtins};
use std::cell::Cell;

/// Its body's frame holds it until it has been left, and each of its tasks until that is done.
#[derive(Default)]
pub struct Scope {
    members: Members,
    /// The body, while it waits at its end.
    pub waiters: Queue,
    outer: Cell<Option<Link<Scope>>>,
    /// The task that runs the body. None while a continuation holds the body, and once it has left.
    body: Cell<Option<Handle<Task>>>,
    /// The first task that failed, until its failure is thrown.
    culprit: Cell<Option<Handle<Task>>>,
    has_failed: Cell<bool>,
    /// It has failed or is being left, so its tasks may not wait any more.
    is_closed: Cell<bool>,
}

impl Native for Scope {
    const NAME: &'static str = "Internal";
}

impl Scope {
    /// A failed scope is one of the interruptions of whichever task runs its body.
    fn set_body(&self, body: Option<Link<Task>>) {
        let interruptions = u32::from(self.has_failed.get());
        if let Some(task) = body {
            task.interruptions.update(|count| count + interruptions);
        }
        if let Some(task) = self.body.replace(body.map(Link::owned)) {
            task.interruptions.update(|count| count - interruptions);
        }
    }

    #[cold]
    fn fail(&self, world: &World, culprit: Link<Task>) {
        self.has_failed.set(true);
        self.is_closed.set(true);
        self.culprit.set(Some(culprit.owned()));
        let mut waits = false;
        if let Some(body) = self.body.cloned() {
            body.interruptions.update(|count| count + 1);
            // A body that has been given what it waited for goes on until it next waits.
            waits = body.state.get() == State::Waiting || body.is_sleeping();
        }
        cancel_members(world, Some(self));
        if let Some(body) = self.body.cloned().and_then(|body| task::if_unfinished(&body))
            && waits
            && body.state.get() != State::Running
        {
            wait::interrupt(world, body, Signal::CANCEL);
        }
    }

    fn take_failure(&self, world: &World) -> Option<Signal> {
        task::observe(world, &self.culprit.take()?).into_outcome().err()
    }
}

/// The innermost of the scopes that are open inside a delimiter, while its frames are suspended. They may go on in
/// another task, or inside other scopes.
#[derive(Clone, Copy, Default)]
pub struct Detached(Option<Link<Scope>>);

impl Detached {
    /// Takes the scopes inside `outer` from the current task, for a suspension. A `shift` leaves its task.
    #[inline(always)]
    pub fn down_to(world: &World, outer: Option<Link<Scope>>, leaves_task: bool) -> Self {
        let task = world.control().task();
        if task.scope.get() == outer {
            return Self(None);
        }
        let detached = Self(task.scope.replace(outer));
        detached.cut(outer, leaves_task);
        detached
    }

    #[cold]
    fn cut(self, outer: Option<Link<Scope>>, leaves_task: bool) {
        for scope in self.scopes() {
            if leaves_task {
                scope.set_body(None);
            }
            if scope.outer.get() == outer {
                return scope.outer.set(None);
            }
        }
    }

    /// Opens the scopes again, in the current task.
    #[inline(always)]
    pub fn attach(self, world: &World) {
        if self.0.is_some() {
            self.graft(world);
        }
    }

    #[cold]
    fn graft(self, world: &World) {
        let task = world.control().task();
        for scope in self.scopes() {
            scope.set_body(Some(task));
        }
        if let Some(outermost) = self.scopes().last() {
            outermost.outer.set(task.scope.replace(self.0));
        }
    }

    fn scopes(self) -> impl Iterator<Item = Link<Scope>> {
        std::iter::successors(self.0, |scope| scope.outer.get())
    }
}

#[inline]
fn members<'a>(world: &'a World, owner: Option<&'a Scope>) -> &'a Members {
    owner.map_or(&world.control().tasks_of_program, |scope| &scope.members)
}

/// Adds a new task to its owner.
#[inline]
pub fn enlist(world: &World, task: Link<Task>, owner: Option<&Scope>) {
    if owner.is_some_and(|scope| scope.is_closed.get()) {
        task.interruptions.update(|count| count + 1);
    } else {
        task.is_member.set(true);
        members(world, owner).push(task);
    }
}

#[inline]
fn unlist(world: &World, task: Link<Task>, owner: Option<&Scope>) {
    if task.is_member.take() {
        members(world, owner).remove(task);
    }
}

/// Tells its owner that a task has ended.
#[inline]
pub fn discharge(world: &World, task: Link<Task>, has_failed: bool) {
    let owner = task.owner.take();
    unlist(world, task, owner.as_deref());
    match owner {
        None if has_failed && world.control().main.get() == Some(task) => cancel_members(world, None),
        Some(scope) if !scope.is_closed.get() => {
            if has_failed {
                scope.fail(world, task);
            } else if scope.members.is_empty()
                && let Some(body) = scope.waiters.pop()
            {
                wait::wake(world, body, Reply::NULL);
            }
        }
        _ => {}
    }
}

/// Cancels the tasks of an owner, newest first.
pub fn cancel_members(world: &World, owner: Option<&Scope>) {
    while let Some(task) = members(world, owner).last() {
        unlist(world, task, owner);
        task::cancel(world, task);
    }
}

builtins! {
    #[effects(EXTERNAL)]
    fn scope_enter(world) -> Handle<Scope> {
        let task = world.control().task();
        let (outer, body) = (task.scope.clone(), Cell::new(Some(task.owned())));
        let scope = Handle::new(world, Scope { outer, body, ..Scope::default() });
        // SAFETY: generated code holds a scope until it has left it, which unlinks it.
        task.scope.set(Some(unsafe { link(&scope) }));
        scope
    }

    #[effects(WAITS, EXTERNAL, REENTERS)]
    fn scope_wait(world, scope: &Handle<Scope>) -> Outcome<()> {
        match scope.take_failure(world) {
            Some(failure) => Err(failure),
            None if scope.members.is_empty() => Ok(()),
            None => Err(wait::until(world, Wait::Scope(scope.clone()))),
        }
    }

    #[effects(EXTERNAL, REENTERS)]
    fn scope_leave(world, scope: &Scope) {
        scope.is_closed.set(true);
        cancel_members(world, Some(scope));
        world.control().task().scope.set(scope.outer.get());
        scope.set_body(None);
        cancellation::run_pending(world);
    }

    #[effects(EXTERNAL, REENTERS)]
    fn scope_failure(world, scope: &Scope, signal: Signal) -> Signal {
        let is_cancellation = signal.failure().is_none_or(|failure| failure.cancelling.get());
        if is_cancellation && world.control().task().interruptions.get() > 0 {
            return signal;
        }
        let Some(first) = scope.take_failure(world) else { return signal };
        if let Some(failure) = signal.failure().filter(|_| is_cancellation) {
            cancellation::report_later(world, failure);
        }
        first
    }
}

//! A task's life: starting, running until it waits, finishing and being cancelled. A task is its own future.

use crate::cancellation;
use crate::chain::{self, Chain};
use crate::control::{Link, Request, Scheduled, fill, link};
use crate::frame::Frame;
use crate::queue::{Links, Queue};
use crate::reply::Reply;
use crate::scope::{self, Scope};
use crate::wait::{self, Wait};
use meguru_core::host::signals;
use meguru_core::{
    Counted, Element, ErrorKind, Failure, Handle, Native, Outcome, Peek, Signal, Trace, Tracing, Visit, World, builtins,
};
use std::cell::Cell;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum State {
    #[default]
    Running,
    Ready,
    Waiting,
    Done,
}

/// The scheduler counts one reference to a task until it is done, and that keeps its links good.
#[derive(Default)]
pub struct Task {
    chain: Cell<Chain>,
    /// What it offers while it waits to send, what it will be resumed with once ready, and its result once done.
    pub value: Cell<Reply>,
    /// What it last waited for, until it runs again.
    pub wait: Cell<Wait>,
    pub links: [Links; 2],
    pub state: Cell<State>,
    /// It is among the members of its owner.
    pub is_member: Cell<bool>,
    /// Its reasons to be cancelled where it next waits: failed scopes that it is the body of, and cancellations.
    pub interruptions: Cell<u32>,
    /// The owner of the tasks that it starts. None stands for the program.
    pub scope: Cell<Option<Link<Scope>>>,
    pub owner: Cell<Option<Handle<Scope>>>,
    pub awaiters: Queue,
}

impl Native for Task {
    const NAME: &'static str = "FutureBox";
    const PUBLIC: bool = true;
    const TRACING: Option<Tracing<Self>> = Tracing::TRACE;
}

// SAFETY: it owns its result, and only drops that. An unfinished task is alive, and so is all that it holds.
unsafe impl Trace for Task {
    unsafe fn trace(&self, visit: Visit) -> usize {
        // SAFETY: `visit` does not change it.
        if let (State::Done, Some(result)) = (self.state.get(), unsafe { self.value.peek() }.as_object()) {
            visit(result);
        }
        0
    }
}

impl Task {
    pub fn failure(&self) -> Option<Handle<Failure>> {
        self.value.cloned().failure().cloned()
    }

    pub fn was_cancelled(&self) -> bool {
        self.value.cloned() == Reply::CANCEL
    }

    pub fn is_sleeping(&self) -> bool {
        // SAFETY: it only reads.
        matches!(unsafe { self.wait.peek() }, Wait::Turn | Wait::Timer(_))
    }
}

/// A failed task that nobody has awaited.
pub struct Unobserved {
    pub task: Handle<Task>,
    /// Its place in the order of failing.
    pub order: u64,
}

/// A link to the task, which is good until the task is done.
#[inline(always)]
pub fn if_unfinished(task: &Handle<Task>) -> Option<Link<Task>> {
    // SAFETY: the scheduler holds it until then, and by then it has left every list.
    (task.state.get() != State::Done).then(|| unsafe { link(task) })
}

/// A task that has not run yet, and the scheduler's link to it.
#[inline]
pub fn create(world: &World, frame: Frame, owner: Option<Link<Scope>>) -> (Handle<Task>, Link<Task>) {
    let (chain, scope) = (Cell::new(Chain::of(frame)), Cell::new(owner));
    let task = Handle::new(world, Task { chain, scope, owner: Cell::new(owner.map(Link::owned)), ..Task::default() });
    // SAFETY: this is the scheduler's reference, which `finish` gives up.
    let scheduled = unsafe { Link::new(task.clone().into_raw()) };
    world.control().unfinished.update(|count| count + 1);
    scope::enlist(world, scheduled, owner.as_ref().map(|scope: &Link<Scope>| &***scope));
    (task, scheduled)
}

/// Runs an unfinished task that is in no queue, until it waits or ends.
#[inline(always)]
pub fn run(world: &World, task: Link<Task>, mut reply: Reply) {
    let control = world.control();
    let starter = control.current.replace(Some(task));
    task.state.set(State::Running);
    let mut chain = task.chain.take();
    loop {
        let result = chain.drive(world, reply);
        if !result.is_suspend() {
            control.current.set(starter);
            return finish(world, task, result);
        }
        reply = match control.request.take() {
            Request::Wait(wait) if task.interruptions.get() == 0 => {
                control.current.set(starter);
                task.chain.set(chain);
                return wait::park(world, task, wait);
            }
            request => turn_back(world, request),
        };
    }
}

/// The answer to a suspension that has reached the root of its task and cannot be granted.
#[cold]
fn turn_back(world: &World, request: Request) -> Reply {
    let is_shift = matches!(request, Request::Shift { .. });
    request.abandon(world);
    if is_shift {
        return world.throw(ErrorKind::StateError, "`shift` has no matching `reset` in its task").into();
    }
    Reply::CANCEL
}

#[inline(never)]
fn finish(world: &World, task: Link<Task>, result: Reply) {
    let control = world.control();
    let has_failed = cancellation::leave_cancelled_chain(&result).is_some();
    task.state.set(State::Done);
    fill(&task.value, result);
    control.unfinished.update(|count| count - 1);
    if has_failed {
        let unobserved = Unobserved { task: task.owned(), order: control.next_serial() };
        control.unobserved.borrow_mut().insert(task.object().word(), unobserved);
    }
    while let Some(awaiter) = task.awaiters.pop() {
        wait::wake(world, awaiter, observe(world, &task));
    }
    scope::discharge(world, task, has_failed);
    // SAFETY: the task is done and in no list, so the scheduler gives up its reference.
    drop(unsafe { Handle::<Task>::from_raw(task.raw()) });
}

/// What awaiting a finished task gives or throws.
#[inline]
pub fn observe(world: &World, task: &Handle<Task>) -> Reply {
    let result = task.value.cloned();
    if !result.is_signal() {
        return result;
    }
    world.control().unobserved.borrow_mut().remove(&task.object().word());
    match result.failure() {
        Some(failure) => failure.rethrow(world).into(),
        None => world.throw(ErrorKind::Cancelled, "the task was cancelled").into(),
    }
}

/// Cancels an unfinished task: at once if it can be run here, else where it next waits.
pub fn cancel(world: &World, task: Link<Task>) {
    task.interruptions.update(|count| count + 1);
    if task.state.get() == State::Running {
        return;
    }
    wait::withdraw(world, task);
    if chain::stack_is_full(world) {
        wait::wake(world, task, Reply::CANCEL);
    } else {
        run(world, task, Reply::CANCEL);
    }
}

builtins! {
    /// No other unfinished task has the same number.
    #[effects(EXTERNAL)]
    fn task_number(world) -> i64 {
        world.control().task().object().word() as i64
    }

    #[effects(EXTERNAL, REENTERS)]
    fn task_spawn(world, frame: Frame) -> Outcome<Handle<Task>> {
        if chain::stack_is_full(world) {
            return Err(chain::stack_overflow(world));
        }
        let (future, task) = create(world, frame, world.control().task().scope.get());
        run(world, task, Reply::NULL);
        cancellation::run_pending(world);
        Ok(future)
    }

    #[effects(WAITS, EXTERNAL, REENTERS)]
    fn future_await(world, future: &Handle<Task>) -> Outcome<Element> {
        // An interruption that has cancelled that task is about to cancel this one too.
        if future.state.get() != State::Done || future.was_cancelled() && signals::is_interrupted() {
            return Err(wait::until(world, Wait::Task(future.clone())));
        }
        observe(world, future).into_element()
    }

    /// Cancels the task, whose handlers have run when this returns. It does nothing to a finished task, and throws
    /// `StateError` for a running one.
    #[methods("cancel")]
    #[effects(EXTERNAL, REENTERS)]
    fn future_cancel(world, future: &Handle<Task>) -> Outcome<()> {
        if let Some(task) = if_unfinished(future) {
            check_cancellable(world, &task)?;
            cancel(world, task);
        }
        cancellation::run_pending(world);
        Ok(())
    }
}

fn check_cancellable(world: &World, task: &Task) -> Result<(), Signal> {
    if task.state.get() == State::Running {
        return Err(world.throw(ErrorKind::StateError, "a running task cannot be cancelled"));
    }
    if chain::stack_is_full(world) { Err(chain::stack_overflow(world)) } else { Ok(()) }
}

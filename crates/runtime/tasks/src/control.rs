//! A world's share of this crate's state, which lies right after the world.

use crate::cancellation::Suspended;
use crate::continuation::Departure;
use crate::frame::{Frame, FrameClass};
use crate::generator::Generator;
use crate::peer::Neighbours;
use crate::poller::Poller;
use crate::queue::{Members, Queue};
use crate::reply::Reply;
use crate::task::{Task, Unobserved};
use crate::timers::Timers;
use crate::wait::Wait;
use foldhash::HashMap;
use meguru_core::{Borrowed, Counted, Handle, Object, Program, Registers, Value, World};
use std::cell::{Cell, OnceCell, RefCell};
use std::mem::{ManuallyDrop, offset_of};
use std::sync::Arc;
use std::time::Duration;

/// A reference that counts nothing, for the scheduler's lists. Whoever makes one says what keeps its object alive.
pub type Link<T> = Borrowed<'static, Handle<T>>;

/// # Safety
/// The object outlives every use of the link.
#[inline(always)]
pub unsafe fn link<T>(handle: &Handle<T>) -> Link<T> {
    // SAFETY: as the caller promises.
    unsafe { Borrowed::new(handle.raw()) }
}

/// Fills a cell that is known to hold nothing that needs releasing.
#[inline(always)]
pub fn fill<T>(cell: &Cell<T>, content: T) {
    std::mem::forget(cell.replace(content));
}

#[derive(Default)]
pub struct Control {
    /// By class, from 0.
    pub classes: Arc<[FrameClass]>,
    /// The innermost frame of the suspension in progress, why it began, and the value that it wants to send.
    pub captured: Cell<Option<Object<'static>>>,
    pub request: Cell<Request>,
    pub offered: Cell<Value>,
    /// One for each `LEAVE` that is on its way. A handler that runs on the way may start another.
    pub departures: RefCell<Vec<Departure>>,
    /// Between turns, and after the last, this is the main task.
    pub current: Cell<Option<Link<Task>>>,
    pub ready: Queue,
    pub main: Cell<Option<Link<Task>>>,
    pub tasks_of_program: Members,
    pub unfinished: Cell<usize>,
    /// The failed tasks that nobody has awaited, by address.
    pub unobserved: RefCell<HashMap<u64, Unobserved>>,
    serial: Cell<u64>,
    /// Released frames whose handlers have yet to run.
    pub abandoned: RefCell<Vec<Suspended>>,
    /// What to write to standard error when the world ends.
    pub reports: RefCell<Vec<String>>,
    pub timers: RefCell<Timers>,
    /// When the tasks began to use streams, since the scheduler last looked at its timers.
    pub busy_since: Cell<Option<Duration>>,
    pub poller: OnceCell<Poller>,
    pub neighbours: Neighbours,
}

impl Control {
    #[inline(always)]
    pub fn task(&self) -> Link<Task> {
        self.current.get().expect("the program's code runs in a task")
    }

    pub fn next_serial(&self) -> u64 {
        self.serial.update(|serial| serial + 1);
        self.serial.get()
    }
}

#[repr(C)]
pub struct ScheduledWorld {
    pub world: World,
    control: ManuallyDrop<Control>,
}

impl ScheduledWorld {
    /// Makes the world of this thread.
    ///
    /// # Safety
    /// As for [`World::new`]. The thread has no other world, and `stack_limit` lies within its stack.
    pub unsafe fn enter(
        program: Arc<Program>,
        classes: Arc<[FrameClass]>,
        neighbours: Neighbours,
        stack_limit: u64,
    ) -> Box<Self> {
        let control = ManuallyDrop::new(Control { classes, neighbours, ..Control::default() });
        // SAFETY: as the caller promises, and the box keeps the world in its place.
        unsafe {
            let whole = Box::new(Self { world: World::new(program), control });
            (&raw const *whole).expose_provenance();
            whole.world.enter();
            whole.world.registers().stack_limit.set(stack_limit);
            whole
        }
    }
}

impl Drop for ScheduledWorld {
    fn drop(&mut self) {
        // SAFETY: it is not used again. It goes first, since releasing what it holds needs the world.
        unsafe { ManuallyDrop::drop(&mut self.control) };
    }
}

pub trait Scheduled {
    fn control(&self) -> &Control;

    /// Only for the protocol of suspension, which this crate keeps.
    fn shared_words(&self) -> &Registers;
}

impl Scheduled for World {
    #[inline(always)]
    fn control(&self) -> &Control {
        let address = (&raw const *self).addr() + offset_of!(ScheduledWorld, control);
        // SAFETY: by the contract of `World::new`, a world that reaches this crate is part of a `ScheduledWorld`.
        unsafe { &*std::ptr::with_exposed_provenance(address) }
    }

    #[inline(always)]
    fn shared_words(&self) -> &Registers {
        // SAFETY: this crate writes them only as the protocol says.
        unsafe { self.registers() }
    }
}

/// What a suspension asks for.
pub enum Request {
    Wait(Wait),
    Shift {
        body: Frame,
        tag: i64,
    },
    /// The nearest delimiter is to drop the frames and give this result.
    Answer(Reply),
    Delegate(Handle<Generator>),
}

impl Default for Request {
    #[inline(always)]
    fn default() -> Self {
        Self::Wait(Wait::Nothing)
    }
}

impl Request {
    pub fn abandon(self, world: &World) {
        if let Self::Wait(wait) = self {
            wait.abandon(world, world.control().offered.take().into());
        }
    }
}

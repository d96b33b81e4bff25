//! Tasks that wait for sockets and pipes.

use crate::control::Scheduled;
use crate::queue::Queue;
use crate::reply::Reply;
use crate::wait;
use foldhash::HashMap;
use meguru_core::World;
use mio::unix::SourceFd;
use mio::{Events, Interest, Poll, Token, Waker};
use std::cell::RefCell;
use std::io;
use std::os::fd::{AsRawFd, BorrowedFd, RawFd};
use std::time::Duration;

const WAKER: Token = Token(usize::MAX);
const EVENTS_PER_POLL: usize = 1024;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Direction {
    Read,
    Write,
}

/// That a descriptor can be read, or written.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Readiness(RawFd, Direction);

impl Readiness {
    pub fn of(descriptor: BorrowedFd, direction: Direction) -> Self {
        Self(descriptor.as_raw_fd(), direction)
    }
}

pub struct Poller {
    poll: RefCell<Poll>,
    events: RefCell<Events>,
    /// No queue is empty.
    waiters: RefCell<HashMap<Readiness, Queue>>,
}

fn poller(world: &World) -> &Poller {
    world.control().poller.get().expect("a descriptor is registered before it is waited for")
}

pub fn has_waiters(world: &World) -> bool {
    world.control().poller.get().is_some_and(|poller| !poller.waiters.borrow().is_empty())
}

pub fn with_queue(world: &World, readiness: Readiness, change: impl FnOnce(&Queue)) {
    let mut waiters = poller(world).waiters.borrow_mut();
    let queue = waiters.entry(readiness).or_default();
    change(queue);
    if queue.is_empty() {
        waiters.remove(&readiness);
    }
}

/// Watches a descriptor until it is closed. Only changes are reported, so a task must try before it waits.
pub fn register(world: &World, descriptor: BorrowedFd) -> io::Result<()> {
    let control = world.control();
    if control.poller.get().is_none() {
        let poll = Poll::new()?;
        let waker = Waker::new(poll.registry(), WAKER)?;
        control.neighbours.mailbox.waker.get_or_init(|| waker);
        let events = Events::with_capacity(EVENTS_PER_POLL).into();
        control.poller.get_or_init(|| Poller { poll: poll.into(), events, waiters: RefCell::default() });
    }
    let (descriptor, interest) = (descriptor.as_raw_fd(), Interest::READABLE | Interest::WRITABLE);
    poller(world).poll.borrow().registry().register(&mut SourceFd(&descriptor), Token(descriptor as usize), interest)
}

/// Lets the tasks that wait for a descriptor try again.
pub fn wake_waiters(world: &World, descriptor: BorrowedFd, direction: Direction) {
    if has_waiters(world) {
        wake(world, Readiness::of(descriptor, direction));
    }
}

fn wake(world: &World, readiness: Readiness) {
    let queue = poller(world).waiters.borrow_mut().remove(&readiness).unwrap_or_default();
    while let Some(task) = queue.pop() {
        wait::wake(world, task, Reply::NULL);
    }
}

/// Sleeps until a descriptor changes, another world signals or the timeout passes.
pub fn poll(world: &World, timeout: Option<Duration>) {
    let mut events = poller(world).events.borrow_mut();
    match poller(world).poll.borrow_mut().poll(&mut events, timeout) {
        Err(error) if error.kind() == io::ErrorKind::Interrupted => return,
        result => result.expect("the poller is open"),
    }
    for event in events.iter().filter(|event| event.token() != WAKER) {
        let descriptor = event.token().0 as RawFd;
        if event.is_readable() || event.is_read_closed() || event.is_error() {
            wake(world, Readiness(descriptor, Direction::Read));
        }
        if event.is_writable() || event.is_write_closed() || event.is_error() {
            wake(world, Readiness(descriptor, Direction::Write));
        }
    }
}

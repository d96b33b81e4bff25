//! Tasks that wait for sockets and pipes.

use super::queue::Queue;
use super::wait;
use crate::abi::Value;
use crate::world::World;
use foldhash::HashMap;
use mio::unix::SourceFd;
use mio::{Events, Interest, Poll, Token, Waker};
use std::io;
use std::os::fd::RawFd;
use std::time::Duration;

const WAKER: Token = Token(usize::MAX);
const EVENTS_PER_POLL: usize = 1024;

pub struct Poller {
    poll: Poll,
    events: Events,
    /// By [`key`]. No queue is empty.
    waiters: HashMap<usize, Queue>,
}

pub fn key(descriptor: RawFd, for_writing: bool) -> usize {
    descriptor as usize * 2 + usize::from(for_writing)
}

impl Poller {
    pub fn has_waiters(&self) -> bool {
        !self.waiters.is_empty()
    }

    pub fn with_queue(&mut self, key: usize, change: impl FnOnce(&mut Queue)) {
        let queue = self.waiters.entry(key).or_default();
        change(queue);
        if queue.is_empty() {
            self.waiters.remove(&key);
        }
    }
}

/// Watches a descriptor until it is closed. Only changes are reported, so a task must try before it waits.
pub fn register(world: &mut World, descriptor: RawFd) -> io::Result<()> {
    let control = &mut world.control;
    if control.poller.is_none() {
        let poll = Poll::new()?;
        let waker = Waker::new(poll.registry(), WAKER)?;
        control.neighbours.mailbox.waker.get_or_init(|| waker);
        let events = Events::with_capacity(EVENTS_PER_POLL);
        control.poller = Some(Poller { poll, events, waiters: HashMap::default() });
    }
    let interest = Interest::READABLE | Interest::WRITABLE;
    control.poller().poll.registry().register(&mut SourceFd(&descriptor), Token(descriptor as usize), interest)
}

pub fn wake_waiters(world: &mut World, key: usize) {
    let mut queue = world.control.poller().waiters.remove(&key).unwrap_or_default();
    while let Some(task) = queue.pop() {
        wait::wake(world, task, Value::NULL);
    }
}

/// Sleeps until a descriptor changes, another world signals or the timeout passes.
pub fn poll(world: &mut World, timeout: Option<Duration>) {
    let Poller { poll, events, .. } = world.control.poller();
    match poll.poll(events, timeout) {
        Err(error) if error.kind() == io::ErrorKind::Interrupted => return,
        result => result.expect("the poller is open"),
    }
    let mut keys = Vec::new();
    for event in events.iter().filter(|event| event.token() != WAKER) {
        let descriptor = event.token().0 as RawFd;
        let can_read = event.is_readable() || event.is_read_closed() || event.is_error();
        let can_write = event.is_writable() || event.is_write_closed() || event.is_error();
        keys.extend(can_read.then(|| key(descriptor, false)));
        keys.extend(can_write.then(|| key(descriptor, true)));
    }
    keys.into_iter().for_each(|key| wake_waiters(world, key));
}

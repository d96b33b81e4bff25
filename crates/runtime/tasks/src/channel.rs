//! Channels between the tasks of one world. A world's inbox is one too, whose buffer is filled from its mailbox.

use crate::control::{Scheduled, fill};
use crate::queue::Queue;
use crate::reply::Reply;
use crate::wait::{self, Wait};
use crate::{cancellation, peer};
use meguru_core::{
    Element, ErrorKind, Handle, Native, OrEnd, Outcome, Signal, Trace, Tracing, Value, Visit, World, builtins,
};
use std::cell::{Cell, RefCell};
use std::collections::VecDeque;

#[derive(Default)]
pub struct Channel {
    /// It exceeds the capacity only by what cancelled receivers gave back.
    buffer: RefCell<VecDeque<Value>>,
    capacity: usize,
    /// Tasks wait here only while the buffer is empty.
    pub receivers: Queue,
    /// Tasks wait here, each with its value, only while the buffer is full.
    pub senders: Queue,
    closed: Cell<bool>,
    is_inbox: bool,
}

impl Native for Channel {
    const NAME: &'static str = "ChannelBox";
    const PUBLIC: bool = true;
    const TRACING: Option<Tracing<Self>> = Tracing::TRACE;
}

// SAFETY: it owns what is in its buffer, and only drops that.
unsafe impl Trace for Channel {
    unsafe fn trace(&self, visit: Visit) -> usize {
        let buffer = self.buffer.borrow();
        for child in buffer.iter().filter_map(Value::as_object) {
            visit(child);
        }
        buffer.len()
    }
}

impl Channel {
    pub fn inbox() -> Self {
        Self { is_inbox: true, ..Self::default() }
    }

    #[inline(always)]
    fn has_room(&self) -> bool {
        self.buffer.borrow().len() < self.capacity
    }

    /// Hands a value to the receiver that has waited longest, or else puts it in the buffer with `store`.
    #[inline(always)]
    pub fn deliver(&self, world: &World, value: Value, store: fn(&mut VecDeque<Value>, Value)) {
        match self.receivers.pop() {
            Some(receiver) => wait::wake(world, receiver, value.into()),
            None => store(&mut self.buffer.borrow_mut(), value),
        }
    }

    /// Refuses further values, and ends every wait in the order in which they began.
    pub fn shut(&self, world: &World) {
        self.closed.set(true);
        while let Some(receiver) = self.receivers.pop() {
            wait::wake(world, receiver, Reply::END);
        }
        while let Some(sender) = self.senders.pop() {
            drop(sender.value.take());
            wait::wake(world, sender, refusal(world).into());
        }
    }

    /// Takes the value of the sender that has waited longest, which may go on.
    #[inline(always)]
    fn accept(&self, world: &World) -> Option<Value> {
        let sender = self.senders.pop()?;
        let offered = sender.value.take();
        wait::wake(world, sender, Reply::NULL);
        offered.into_outcome().ok()
    }
}

#[cold]
fn refusal(world: &World) -> Signal {
    world.throw(ErrorKind::StateError, "the channel is closed")
}

builtins! {
    fn channel_new(world, capacity: i64) -> Outcome<Handle<Channel>> {
        match usize::try_from(capacity) {
            Ok(capacity) => Ok(Handle::new(world, Channel { capacity, ..Channel::default() })),
            Err(_) => Err(world.throw(ErrorKind::ValueError, format!("a channel cannot have capacity {capacity}"))),
        }
    }

    #[effects(WAITS, MUTATES, EXTERNAL, REENTERS)]
    fn channel_send(world, channel: &Handle<Channel>, value: Element) -> Outcome<()> {
        if channel.is_inbox {
            return peer::send_to_self(world, value);
        }
        if channel.closed.get() {
            return Err(refusal(world));
        }
        let Element(value) = value;
        if channel.has_room() || !channel.receivers.is_empty() {
            channel.deliver(world, value, VecDeque::push_back);
            return Ok(());
        }
        fill(&world.control().offered, value);
        Err(wait::until(world, Wait::Send(channel.clone())))
    }

    #[effects(WAITS, MUTATES, EXTERNAL, REENTERS)]
    fn channel_receive(world, channel: &Handle<Channel>) -> Outcome<OrEnd<Element>> {
        if channel.is_inbox && channel.buffer.borrow().is_empty() {
            peer::collect_messages(world);
        }
        let buffered = channel.buffer.borrow_mut().pop_front();
        if let Some(value) = buffered {
            if channel.has_room()
                && let Some(next) = channel.accept(world)
            {
                channel.buffer.borrow_mut().push_back(next);
            }
            return Ok(OrEnd(Some(Element(value))));
        }
        match channel.accept(world) {
            None if !channel.closed.get() => Err(wait::until(world, Wait::Receive(channel.clone()))),
            offered => Ok(OrEnd(offered.map(Element))),
        }
    }

    /// Undoes a receive, so that the value is the next to come out.
    #[effects(MUTATES, EXTERNAL, REENTERS)]
    fn channel_give_back(world, channel: &Channel, value: Element) {
        channel.deliver(world, value.0, VecDeque::push_front);
    }

    /// Closes the channel. Receivers still get what it holds, and then `None`; senders get a `StateError`.
    #[methods("close")]
    #[effects(MUTATES, EXTERNAL, REENTERS)]
    fn channel_close(world, channel: &Channel) {
        if channel.is_inbox {
            peer::close_own_inbox(world);
        } else {
            channel.shut(world);
            cancellation::run_pending(world);
        }
    }
}

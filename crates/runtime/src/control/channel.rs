//! Channels between the tasks of one world. A world's inbox is one too, whose buffer is filled from its mailbox.

use super::queue::Queue;
use super::wait::{self, Wait};
use super::{cancellation, peer};
use crate::abi::{ClassId, Value, class};
use crate::builtins;
use crate::builtins::{Element, OrEnd, Own};
use crate::image::ErrorKind;
use crate::object::{Native, Payload};
use crate::value::{Outcome, Signal};
use crate::world::World;
use std::collections::VecDeque;

#[derive(Default)]
pub struct Channel {
    /// It exceeds the capacity only by what cancelled receivers gave back.
    pub buffer: VecDeque<Value>,
    capacity: usize,
    /// Tasks wait here only while the buffer is empty.
    pub receivers: Queue,
    /// Tasks wait here, each with its value, only while the buffer is full.
    pub senders: Queue,
    closed: bool,
    is_inbox: bool,
}

impl Payload for Channel {
    const CLASS: ClassId = class::CHANNEL;
}

impl Channel {
    pub fn inbox() -> Self {
        Self { is_inbox: true, ..Self::default() }
    }
}

/// Hands a value to the receiver that has waited longest, or else puts it in the buffer with `store`.
#[inline(always)]
pub fn deliver(world: &mut World, mut channel: Native<Channel>, value: Value, store: fn(&mut VecDeque<Value>, Value)) {
    match channel.receivers.pop() {
        Some(receiver) => wait::wake(world, receiver, value),
        None => store(&mut channel.buffer, value),
    }
}

/// Returns a value whose receiver was cancelled before it ran.
pub fn give_back(world: &mut World, channel: Native<Channel>, value: Value) {
    match value.as_signal() {
        Some(signal) => world.release(Value::word(signal.0)),
        None => deliver(world, channel, value, VecDeque::push_front),
    }
}

/// Refuses further values, and ends every wait in the order in which they began.
pub fn shut(world: &mut World, mut channel: Native<Channel>) {
    channel.closed = true;
    while let Some(receiver) = channel.receivers.pop() {
        wait::wake(world, receiver, Value::END);
    }
    while let Some(sender) = channel.senders.pop() {
        let refusal = refuse(world, sender.value);
        wait::wake(world, sender, refusal.into());
    }
}

#[cold]
fn refuse(world: &mut World, value: Value) -> Signal {
    world.release(value);
    world.throw(ErrorKind::StateError, "the channel is closed")
}

/// Takes the value of the sender that has waited longest, which may go on.
#[inline(always)]
fn accept(world: &mut World, mut channel: Native<Channel>) -> Option<Value> {
    let sender = channel.senders.pop()?;
    let value = sender.value;
    wait::wake(world, sender, Value::NULL);
    Some(value)
}

builtins! {
    fn channel_new(world, capacity: i64) -> Outcome<Native<Channel>> {
        match usize::try_from(capacity) {
            Ok(capacity) => Ok(Native::new(world, Channel { capacity, ..Channel::default() })),
            Err(_) => Err(world.throw(ErrorKind::ValueError, format!("a channel cannot have capacity {capacity}"))),
        }
    }

    #[effects(WAITS, MUTATES, EXTERNAL, REENTERS)]
    fn channel_send(world, channel: Native<Channel>, value: Own<Element>) -> Outcome<()> {
        if channel.is_inbox {
            return peer::send_to_self(world, value);
        }
        let Own(Element(value)) = value;
        if channel.closed {
            return Err(refuse(world, value));
        }
        if value.as_object().is_some() {
            // A buffer can close a cycle. Collecting is safe here, since the value is still the caller's.
            super::suspect_once(world, channel.object());
        }
        if channel.buffer.len() < channel.capacity || !channel.receivers.is_empty() {
            deliver(world, channel, value, VecDeque::push_back);
            return Ok(());
        }
        world.control.offered = value;
        Err(wait::until(world, Wait::Send(channel.retain())))
    }

    #[effects(WAITS, MUTATES, EXTERNAL, REENTERS)]
    fn channel_receive(world, mut channel: Native<Channel>) -> Outcome<OrEnd<Element>> {
        if channel.is_inbox && channel.buffer.is_empty() {
            peer::collect_messages(world);
        }
        if let Some(value) = channel.buffer.pop_front() {
            if channel.buffer.len() < channel.capacity
                && let Some(next) = accept(world, channel)
            {
                channel.buffer.push_back(next);
            }
            return Ok(OrEnd(Some(Element(value))));
        }
        match accept(world, channel) {
            None if !channel.closed => Err(wait::until(world, Wait::Receive(channel.retain()))),
            offered => Ok(OrEnd(offered.map(Element))),
        }
    }

    /// Closes the channel. Receivers still get what it holds, and then `None`; senders get a `StateError`.
    #[methods("close")]
    #[effects(MUTATES, EXTERNAL, REENTERS)]
    fn channel_close(world, channel: Native<Channel>) {
        if channel.is_inbox {
            peer::close_own_inbox(world);
        } else {
            shut(world, channel);
            cancellation::run_pending(world);
        }
    }
}

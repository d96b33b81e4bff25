//! Handles to worlds: sending to them, awaiting them, and receiving from the own inbox.

use super::cancellation::{self, outcome};
use super::channel::{self, Channel};
use super::lifecycle::{self, Shared};
use super::mailbox::{Mailbox, Refusal};
use super::parcel::Parcel;
use super::queue::Queue;
use super::wait::{self, Wait};
use super::{Frame, chain, task};
use crate::abi::{ClassId, Value, class};
use crate::builtins::{Element, OrEnd, Own};
use crate::failure::Failure;
use crate::image::ErrorKind;
use crate::object::{Native, Payload};
use crate::value::{Outcome, Signal};
use crate::world::World;
use crate::{builtins, signals};
use foldhash::HashMap;
use std::collections::VecDeque;
use std::mem::take;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

/// A `WorldBox`. A world has one for each world that it knows, so they compare by identity.
pub struct Peer {
    mailbox: Arc<Mailbox>,
    /// Each has the number of its message in `held` as its value.
    pub senders: Queue,
    held: HashMap<u64, Parcel>,
    pub awaiters: Queue,
    /// This world's copy of the result or failure.
    pub outcome: Option<Value>,
    /// As the only handle, it took the mailbox's outcome without copying it, and puts a copy back if it is sent on.
    has_sole_outcome: bool,
    is_watched: bool,
}

impl Payload for Peer {
    const CLASS: ClassId = class::WORLD;
}

/// What a world knows of the others.
#[derive(Default)]
pub struct Neighbours {
    pub shared: Arc<Shared>,
    pub mailbox: Arc<Mailbox>,
    /// Every handle of this world, not counted.
    known: HashMap<u64, Native<Peer>>,
    /// The handles that tasks may be waiting on, counted.
    watched: Vec<Native<Peer>>,
    own_handle: Option<Native<Peer>>,
    inbox: Option<Native<Channel>>,
    /// Empty, and kept for its capacity.
    batch: Vec<Parcel>,
    /// The objects received since free cells were last shared.
    pub adopted: usize,
    /// A message may have brought cycles.
    pub has_new_suspects: bool,
}

impl Neighbours {
    pub fn new(shared: Arc<Shared>, mailbox: Arc<Mailbox>) -> Self {
        Self { shared, mailbox, ..Self::default() }
    }

    pub fn is_awaiting_mail(&self) -> bool {
        !self.watched.is_empty() || self.inbox.is_some_and(|inbox| !inbox.receivers.is_empty())
    }
}

/// A handle that belongs to no world yet.
fn loose_handle(world: &mut World, mailbox: Arc<Mailbox>) -> Native<Peer> {
    mailbox.handles.fetch_add(1, SeqCst);
    let (senders, held, awaiters) = Default::default();
    Native::new(
        world,
        Peer { mailbox, senders, held, awaiters, outcome: None, has_sole_outcome: false, is_watched: false },
    )
}

pub fn copy_for_message(world: &mut World, mut peer: Native<Peer>) -> Native<Peer> {
    if let Some(outcome) = peer.outcome
        && take(&mut peer.has_sole_outcome)
    {
        let copy = Parcel::pack_checked(world, outcome.retain());
        *peer.mailbox.outcome() = Some(copy);
    }
    loose_handle(world, peer.mailbox.clone())
}

/// Exchanges a reference to a loose handle for one to this world's handle for the same world.
pub fn adopt(world: &mut World, loose: Native<Peer>) -> Native<Peer> {
    let known = *world.control.neighbours.known.entry(loose.mailbox.id).or_insert(loose);
    known.retain();
    world.release(loose);
    known
}

fn handle(world: &mut World, mailbox: Arc<Mailbox>) -> Native<Peer> {
    let loose = loose_handle(world, mailbox);
    adopt(world, loose)
}

pub fn destroy(world: &mut World, peer: Native<Peer>) {
    let known = &mut world.control.neighbours.known;
    if known.get(&peer.mailbox.id) == Some(&peer) {
        known.remove(&peer.mailbox.id);
    }
    let Peer { mailbox, outcome, .. } = peer.free(world);
    outcome.inspect(|&outcome| chain::release_result(world, outcome));
    mailbox.handles.fetch_sub(1, SeqCst);
    discard_unwanted_outcome(world, &mailbox);
}

/// Frees a finished world's outcome if no handle is left to ask for it.
pub fn discard_unwanted_outcome(world: &mut World, mailbox: &Mailbox) {
    if mailbox.handles.load(SeqCst) > 0 {
        return;
    }
    // Asked again under the lock, since the world can give out a new handle until it finishes.
    let unwanted = mailbox.outcome().take_if(|_| mailbox.handles.load(SeqCst) == 0);
    unwanted.into_iter().for_each(|parcel| parcel.discard(world));
    let is_settled = mailbox.outcome().is_none();
    let state = mailbox.state();
    if is_settled && state.finished && state.report.is_none() {
        drop(state);
        world.control.neighbours.shared.post.forget(mailbox);
    }
}

/// The result or failure of a finished world. If it still runs, this one is signalled at its end.
fn observe(world: &mut World, mut peer: Native<Peer>) -> Option<Value> {
    let outcome = match peer.outcome {
        Some(outcome) => outcome,
        None => {
            let outcome = fetch_outcome(world, peer)?;
            world.add_suspect(peer.object());
            *peer.outcome.insert(outcome)
        }
    };
    Some(match Native::<Failure>::cast(outcome) {
        Some(failure) => task::rethrow(world, failure).into(),
        None => outcome.retain(),
    })
}

fn fetch_outcome(world: &mut World, mut peer: Native<Peer>) -> Option<Value> {
    let mailbox = peer.mailbox.clone();
    let mut state = mailbox.state();
    if !state.finished {
        state.awaiters.add(&world.control.neighbours.mailbox);
        return None;
    }
    state.report = None;
    drop(state);
    let mut stored = mailbox.outcome();
    peer.has_sole_outcome = mailbox.handles.load(SeqCst) == 1;
    let outcome = stored.take().map_or(Value::NULL, |parcel| parcel.open(world));
    if !peer.has_sole_outcome {
        *stored = Some(Parcel::pack_checked(world, outcome.retain()));
    }
    Some(outcome)
}

/// Notes that a task has begun to wait on a handle.
pub fn watch(world: &mut World, mut peer: Native<Peer>) {
    if !std::mem::replace(&mut peer.is_watched, true) {
        world.control.neighbours.watched.push(peer.retain());
    }
}

/// Drops the message of a task that no longer waits to send it.
pub fn take_back(world: &mut World, mut peer: Native<Peer>, ticket: Value) {
    peer.held.remove(&ticket.bits).into_iter().for_each(|parcel| parcel.discard(world));
}

/// Gives the message back if the inbox is full.
#[inline]
fn post(world: &mut World, peer: Native<Peer>, parcel: Parcel) -> Outcome<Option<Parcel>> {
    let neighbours = &world.control.neighbours;
    match neighbours.shared.post.post(&neighbours.mailbox, &peer.mailbox, parcel) {
        Ok(()) => Ok(None),
        Err((Refusal::Full, parcel)) => Ok(Some(parcel)),
        Err((Refusal::Closed, parcel)) => {
            parcel.discard(world);
            Err(world.throw(ErrorKind::StateError, "the world has finished, or its inbox is closed"))
        }
    }
}

/// After a signal from another world, wakes the tasks that can go on.
pub fn serve_waiters(world: &mut World) {
    if world.control.neighbours.inbox.is_some_and(|inbox| !inbox.receivers.is_empty()) {
        collect_messages(world);
    }
    for mut peer in take(&mut world.control.neighbours.watched) {
        serve_senders(world, peer);
        while let Some(awaiter) = peer.awaiters.first()
            && let Some(result) = observe(world, peer)
        {
            peer.awaiters.remove(awaiter);
            wait::wake(world, awaiter, result);
        }
        peer.is_watched = false;
        if !peer.senders.is_empty() || !peer.awaiters.is_empty() {
            watch(world, peer);
        }
        world.release(peer);
    }
}

fn serve_senders(world: &mut World, mut peer: Native<Peer>) {
    while let Some(sender) = peer.senders.first() {
        let parcel = peer.held.remove(&sender.value.bits).expect("a waiting sender has a message");
        let result = match post(world, peer, parcel) {
            Ok(Some(parcel)) => return drop(peer.held.insert(sender.value.bits, parcel)),
            Ok(None) => Value::NULL,
            Err(refusal) => refusal.into(),
        };
        peer.senders.remove(sender);
        wait::wake(world, sender, result);
    }
}

fn inbox(world: &mut World) -> Native<Channel> {
    let inbox = world.control.neighbours.inbox.unwrap_or_else(|| Native::new(world, Channel::inbox()));
    *world.control.neighbours.inbox.insert(inbox)
}

fn own_handle(world: &mut World) -> Native<Peer> {
    let neighbours = &world.control.neighbours;
    let own = neighbours.own_handle.unwrap_or_else(|| handle(world, world.control.neighbours.mailbox.clone()));
    *world.control.neighbours.own_handle.insert(own)
}

/// Moves the waiting messages into the inbox. If a receiver is left without one, the next signals this world.
pub fn collect_messages(world: &mut World) {
    let inbox = inbox(world);
    if take(&mut world.control.neighbours.has_new_suspects) {
        world.suspect(inbox.object());
    }
    let mut batch = take(&mut world.control.neighbours.batch);
    loop {
        let neighbours = &world.control.neighbours;
        let is_closed = neighbours.shared.post.collect(&neighbours.mailbox, &mut batch);
        let had_none = batch.is_empty();
        for parcel in batch.drain(..) {
            let message = parcel.open(world);
            channel::deliver(world, inbox, message, VecDeque::push_back);
        }
        if is_closed {
            channel::shut(world, inbox);
        }
        if had_none || inbox.receivers.is_empty() {
            break;
        }
    }
    world.control.neighbours.batch = batch;
}

pub fn send_to_self(world: &mut World, value: Own<Element>) -> Outcome<()> {
    let own = own_handle(world);
    world_send(world, own, value)
}

pub fn close_own_inbox(world: &mut World) {
    let neighbours = &world.control.neighbours;
    neighbours.shared.post.close(&neighbours.mailbox);
    collect_messages(world);
}

/// Releases the inbox and the handles that the world holds for itself.
pub fn release_all(world: &mut World) {
    let neighbours = &mut world.control.neighbours;
    let (inbox, own, watched) = (neighbours.inbox.take(), neighbours.own_handle.take(), take(&mut neighbours.watched));
    inbox.inspect(|&inbox| world.release(inbox));
    own.into_iter().chain(watched).for_each(|peer| world.release(peer));
}

/// Packs a value that is about to cross.
#[inline]
fn pack(world: &mut World, value: Value, root: &str) -> Result<Parcel, Signal> {
    let parcel = Parcel::pack(world, value, root);
    cancellation::run_pending(world);
    parcel
}

builtins! {
    #[effects(EXTERNAL, REENTERS)]
    fn world_spawn(world, frame: Frame) -> Outcome<Native<Peer>> {
        let body = pack(world, frame.0.into(), "function")?;
        let mailbox = world.control.neighbours.shared.post.open();
        // The handle exists first, so that a world which ends at once keeps its outcome.
        let peer = handle(world, mailbox.clone());
        lifecycle::start_world(world, mailbox, body).inspect_err(|_| world.release(peer))?;
        Ok(peer)
    }

    #[effects(EXTERNAL)]
    fn world_current(world) -> Native<Peer> {
        own_handle(world).retain()
    }

    #[effects(EXTERNAL)]
    fn world_inbox(world) -> Native<Channel> {
        inbox(world).retain()
    }

    #[effects(WAITS, EXTERNAL, REENTERS)]
    fn world_receive(world, peer: Native<Peer>) -> Outcome<OrEnd<Element>> {
        if peer.mailbox.id != world.control.neighbours.mailbox.id {
            return Err(world.throw(ErrorKind::StateError, "a world can receive only from its own inbox"));
        }
        let inbox = inbox(world);
        channel::channel_receive(world, inbox)
    }

    #[effects(WAITS, MUTATES, EXTERNAL, REENTERS)]
    fn world_send(world, mut peer: Native<Peer>, value: Own<Element>) -> Outcome<()> {
        let Own(Element(value)) = value;
        let parcel = pack(world, value, "message")?;
        let unsent = if peer.senders.is_empty() { post(world, peer, parcel)? } else { Some(parcel) };
        let Some(parcel) = unsent else { return Ok(()) };
        let ticket = world.control.next_serial();
        peer.held.insert(ticket, parcel);
        world.control.offered = Value::int(ticket as i64);
        Err(wait::until(world, Wait::Post(peer.retain())))
    }

    #[effects(WAITS, EXTERNAL, REENTERS)]
    fn world_await(world, peer: Native<Peer>) -> Outcome<Element> {
        // An interruption that has cancelled that world is about to cancel this task too.
        let result = if signals::is_interrupted() { None } else { observe(world, peer) };
        outcome(result.unwrap_or_else(|| wait::until(world, Wait::World(peer.retain())).into()))
    }

    /// Closes the world's inbox. It still receives what has been sent, and then `None`.
    #[methods("close")]
    #[effects(EXTERNAL)]
    fn world_close(world, peer: Native<Peer>) {
        world.control.neighbours.shared.post.close(&peer.mailbox);
    }
}

//! Handles to worlds: sending to them, awaiting them, and receiving from the own inbox.

use crate::cancellation;
use crate::channel::{self, Channel};
use crate::control::{Link, Scheduled, fill, link};
use crate::frame::Frame;
use crate::lifecycle::{self, Shared};
use crate::mailbox::{Mailbox, Refusal};
use crate::queue::Queue;
use crate::reply::Reply;
use crate::wait::{self, Wait};
use foldhash::HashMap;
use meguru_core::host::signals;
use meguru_core::{
    Arrival, Carry, Element, ErrorKind, Failure, Handle, Native, OrEnd, Outcome, Parcel, Peek, Sending, Trace, Tracing,
    Value, Visit, World, builtins,
};
use std::cell::{Cell, OnceCell, RefCell};
use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

/// A `WorldBox`. A world has one for each world that it knows, so they compare by identity.
pub struct Peer {
    mailbox: Arc<Mailbox>,
    /// Each has the number of its message in `held` as its value.
    pub senders: Queue,
    held: RefCell<HashMap<i64, Parcel>>,
    pub awaiters: Queue,
    /// This world's copy of the result or failure.
    outcome: OnceCell<Value>,
    /// As the only handle, it took the mailbox's outcome without copying it, and puts a copy back if it is sent on.
    has_sole_outcome: Cell<bool>,
    /// It is in its world's table of handles.
    is_known: Cell<bool>,
    is_watched: Cell<bool>,
}

impl Native for Peer {
    const NAME: &'static str = "WorldBox";
    const PUBLIC: bool = true;
    const SENDING: Option<Sending<Self>> = Sending::CARRY;
    const TRACING: Option<Tracing<Self>> = Tracing::TRACE;
}

// SAFETY: it owns the outcome, and only drops that.
unsafe impl Trace for Peer {
    unsafe fn trace(&self, visit: Visit) -> usize {
        if let Some(outcome) = self.outcome.get().and_then(Value::as_object) {
            visit(outcome);
        }
        0
    }
}

// SAFETY: only a loose handle crosses, which holds nothing but the mailbox.
unsafe impl Carry for Peer {
    const MOVES: bool = false;
    const ARRIVAL: Option<Arrival<Self>> = Some(adopt);

    fn copy(&self, world: &World) -> Self {
        if let Some(outcome) = self.outcome.get()
            && self.has_sole_outcome.take()
        {
            let copy = pack_outcome(world, outcome.clone()).parcel;
            *self.mailbox.outcome() = Some(copy);
        }
        Self::loose(self.mailbox.clone())
    }

    unsafe fn replace_children(&mut self, _: &World, _: &mut dyn FnMut(Value) -> Value) {}
}

impl Drop for Peer {
    fn drop(&mut self) {
        World::with_current(|world| {
            if self.is_known.get() {
                world.control().neighbours.known.borrow_mut().remove(&self.mailbox.id);
            }
            self.mailbox.handles.fetch_sub(1, SeqCst);
            discard_unwanted_outcome(world, &self.mailbox);
        });
    }
}

impl Peer {
    /// A handle that belongs to no world yet.
    fn loose(mailbox: Arc<Mailbox>) -> Self {
        mailbox.handles.fetch_add(1, SeqCst);
        let (senders, held, awaiters, outcome, has_sole_outcome, is_known, is_watched) = Default::default();
        Self { mailbox, senders, held, awaiters, outcome, has_sole_outcome, is_known, is_watched }
    }

    fn take_held(&self, ticket: &Reply) -> Option<Parcel> {
        self.held.borrow_mut().remove(&ticket.as_value()?.as_int()?)
    }

    /// Keeps a message until there is room for it, and gives its ticket.
    fn hold(&self, world: &World, parcel: Parcel) -> Value {
        let ticket = world.control().next_serial() as i64;
        self.held.borrow_mut().insert(ticket, parcel);
        ticket.into()
    }

    /// Drops the message of a task that no longer waits to send it.
    pub fn take_back(&self, world: &World, ticket: &Reply) {
        if let Some(parcel) = self.take_held(ticket) {
            discard(world, parcel);
        }
    }

    fn fetch_outcome(&self, world: &World) -> Option<Value> {
        let mut state = self.mailbox.state();
        if !state.finished {
            state.awaiters.add(&world.control().neighbours.mailbox);
            return None;
        }
        state.report = None;
        drop(state);
        let mut stored = self.mailbox.outcome();
        self.has_sole_outcome.set(self.mailbox.handles.load(SeqCst) == 1);
        let outcome = stored.take().map_or(Value::NULL, |parcel| parcel.open(world));
        if !self.has_sole_outcome.get() {
            *stored = Some(pack_outcome(world, outcome.clone()).parcel);
        }
        Some(outcome)
    }

    /// Gives the message back if the inbox is full.
    #[inline]
    fn post(&self, world: &World, parcel: Parcel) -> Outcome<Option<Parcel>> {
        let neighbours = &world.control().neighbours;
        match neighbours.shared.post.post(&neighbours.mailbox, &self.mailbox, parcel) {
            Ok(()) => Ok(None),
            Err((Refusal::Full, parcel)) => Ok(Some(parcel)),
            Err((Refusal::Closed, parcel)) => {
                discard(world, parcel);
                Err(world.throw(ErrorKind::StateError, "the world has finished, or its inbox is closed"))
            }
        }
    }

    fn serve_senders(&self, world: &World) {
        while let Some(sender) = self.senders.first() {
            let parcel = self.take_held(&sender.value.take()).expect("a waiting sender has a message");
            let result = match self.post(world, parcel) {
                Ok(Some(parcel)) => return sender.value.set(self.hold(world, parcel).into()),
                Ok(None) => Reply::NULL,
                Err(refusal) => refusal.into(),
            };
            self.senders.remove(sender);
            wait::wake(world, sender, result);
        }
    }
}

/// What a world knows of the others.
#[derive(Default)]
pub struct Neighbours {
    pub shared: Arc<Shared>,
    pub mailbox: Arc<Mailbox>,
    /// Every handle of this world.
    known: RefCell<HashMap<u64, Link<Peer>>>,
    /// The handles that tasks may be waiting on.
    watched: RefCell<Vec<Handle<Peer>>>,
    own_handle: Cell<Option<Handle<Peer>>>,
    inbox: Cell<Option<Handle<Channel>>>,
    /// Empty, and kept for its capacity.
    batch: Cell<Vec<Parcel>>,
}

impl Neighbours {
    pub fn new(shared: Arc<Shared>, mailbox: Arc<Mailbox>) -> Self {
        Self { shared, mailbox, ..Self::default() }
    }

    fn has_receivers(&self) -> bool {
        self.inbox.cloned().is_some_and(|inbox| !inbox.receivers.is_empty())
    }

    pub fn is_awaiting_mail(&self) -> bool {
        !self.watched.borrow().is_empty() || self.has_receivers()
    }

    /// Releases the inbox and the handles that the world holds for itself.
    pub fn release_all(&self) {
        drop((self.inbox.take(), self.own_handle.take(), self.watched.take()));
    }
}

pub fn discard(world: &World, parcel: Parcel) {
    parcel.open(world);
}

pub struct PackedOutcome {
    pub parcel: Parcel,
    /// The text of a failure.
    pub report: Option<String>,
}

/// Packs a world's result or failure, or else the error that says why it cannot cross.
pub fn pack_outcome(world: &World, mut outcome: Value) -> PackedOutcome {
    loop {
        let report = outcome.downcast::<Failure>().map(|failure| failure.report(world));
        match Parcel::pack(world, outcome, "result") {
            Ok(parcel) => return PackedOutcome { parcel, report },
            Err(refusal) => outcome = refusal.failure().cloned().into(),
        }
    }
}

/// Exchanges a loose handle for this world's handle for the same world.
fn adopt(loose: Handle<Peer>, world: &World) -> Handle<Peer> {
    let mut known = world.control().neighbours.known.borrow_mut();
    match known.get(&loose.mailbox.id) {
        Some(&own) if own.object().count() > 0 => return own.owned(),
        // It is waiting for its turn to be destroyed.
        Some(dying) => dying.is_known.set(false),
        None => {}
    }
    loose.is_known.set(true);
    // SAFETY: dropping a handle takes it out of the table.
    known.insert(loose.mailbox.id, unsafe { link(&loose) });
    loose
}

fn handle(world: &World, mailbox: Arc<Mailbox>) -> Handle<Peer> {
    adopt(Handle::new(world, Peer::loose(mailbox)), world)
}

/// Frees a finished world's outcome if no handle is left to ask for it.
pub fn discard_unwanted_outcome(world: &World, mailbox: &Mailbox) {
    if mailbox.handles.load(SeqCst) > 0 {
        return;
    }
    // Asked again under the lock, since the world can give out a new handle until it finishes.
    let unwanted = mailbox.outcome().take_if(|_| mailbox.handles.load(SeqCst) == 0);
    if let Some(parcel) = unwanted {
        discard(world, parcel);
    }
    let is_settled = mailbox.outcome().is_none();
    let state = mailbox.state();
    if is_settled && state.finished && state.report.is_none() {
        drop(state);
        world.control().neighbours.shared.post.forget(mailbox);
    }
}

/// The result or failure of a finished world. If it still runs, this one is signalled at its end.
fn observe(world: &World, peer: &Handle<Peer>) -> Option<Outcome<Value>> {
    if peer.outcome.get().is_none() {
        let outcome = peer.fetch_outcome(world)?;
        peer.outcome.get_or_init(|| outcome);
    }
    let outcome = peer.outcome.get()?;
    Some(match outcome.downcast::<Failure>() {
        Some(failure) => Err(failure.rethrow(world)),
        None => Ok(outcome.clone()),
    })
}

/// Notes that a task has begun to wait on a handle.
pub fn watch(world: &World, peer: &Handle<Peer>) {
    if !peer.is_watched.replace(true) {
        world.control().neighbours.watched.borrow_mut().push(peer.clone());
    }
}

/// After a signal from another world, wakes the tasks that can go on.
pub fn serve_waiters(world: &World) {
    let neighbours = &world.control().neighbours;
    if neighbours.has_receivers() {
        collect_messages(world);
    }
    for peer in neighbours.watched.take() {
        peer.serve_senders(world);
        while let Some(awaiter) = peer.awaiters.first()
            && let Some(result) = observe(world, &peer)
        {
            peer.awaiters.remove(awaiter);
            wait::wake(world, awaiter, result.into());
        }
        peer.is_watched.set(false);
        if !peer.senders.is_empty() || !peer.awaiters.is_empty() {
            watch(world, &peer);
        }
    }
}

fn cached<T>(cache: &Cell<Option<Handle<T>>>, make: impl FnOnce() -> Handle<T>) -> Handle<T> {
    let handle = cache.take().unwrap_or_else(make);
    cache.set(Some(handle.clone()));
    handle
}

/// Moves the waiting messages into the inbox. If a receiver is left without one, the next signals this world.
pub fn collect_messages(world: &World) {
    let (inbox, neighbours) = (world_inbox(world), &world.control().neighbours);
    // SAFETY: no object is being changed. Messages bring cycles, and the receiver may make no object of its own.
    unsafe { world.heap.collect_if_due() };
    let mut batch = neighbours.batch.take();
    loop {
        let is_closed = neighbours.shared.post.collect(&neighbours.mailbox, &mut batch);
        let had_none = batch.is_empty();
        for parcel in batch.drain(..) {
            inbox.deliver(world, parcel.open(world), VecDeque::push_back);
        }
        if is_closed {
            inbox.shut(world);
        }
        if had_none || inbox.receivers.is_empty() {
            break;
        }
    }
    neighbours.batch.set(batch);
}

pub fn send_to_self(world: &World, value: Element) -> Outcome<()> {
    world_send(world, &world_current(world), value)
}

pub fn close_own_inbox(world: &World) {
    let neighbours = &world.control().neighbours;
    neighbours.shared.post.close(&neighbours.mailbox);
    collect_messages(world);
}

/// Packs a value that is about to cross.
#[inline]
fn pack(world: &World, value: Value, root: &str) -> Outcome<Parcel> {
    let parcel = Parcel::pack(world, value, root);
    cancellation::run_pending(world);
    parcel
}

builtins! {
    #[effects(EXTERNAL, REENTERS)]
    fn world_spawn(world, frame: Frame) -> Outcome<Handle<Peer>> {
        let body = pack(world, frame.into_value(), "function")?;
        let mailbox = world.control().neighbours.shared.post.open();
        // The handle exists first, so that a world which ends at once keeps its outcome.
        let peer = handle(world, mailbox.clone());
        // SAFETY: the parcel holds a frame that has not started.
        unsafe { lifecycle::start_world(world, mailbox, body) }?;
        Ok(peer)
    }

    #[effects(EXTERNAL)]
    fn world_current(world) -> Handle<Peer> {
        let neighbours = &world.control().neighbours;
        cached(&neighbours.own_handle, || handle(world, neighbours.mailbox.clone()))
    }

    #[effects(EXTERNAL)]
    fn world_inbox(world) -> Handle<Channel> {
        cached(&world.control().neighbours.inbox, || Handle::new(world, Channel::inbox()))
    }

    #[effects(WAITS, EXTERNAL, REENTERS)]
    fn world_receive(world, peer: &Peer) -> Outcome<OrEnd<Element>> {
        if peer.mailbox.id != world.control().neighbours.mailbox.id {
            return Err(world.throw(ErrorKind::StateError, "a world can receive only from its own inbox"));
        }
        channel::channel_receive(world, &world_inbox(world))
    }

    #[effects(WAITS, MUTATES, EXTERNAL, REENTERS)]
    fn world_send(world, peer: &Handle<Peer>, value: Element) -> Outcome<()> {
        let parcel = pack(world, value.0, "message")?;
        let unsent = if peer.senders.is_empty() { peer.post(world, parcel)? } else { Some(parcel) };
        let Some(parcel) = unsent else { return Ok(()) };
        fill(&world.control().offered, peer.hold(world, parcel));
        Err(wait::until(world, Wait::Post(peer.clone())))
    }

    #[effects(WAITS, EXTERNAL, REENTERS)]
    fn world_await(world, peer: &Handle<Peer>) -> Outcome<Element> {
        // An interruption that has cancelled that world is about to cancel this task too.
        let result = if signals::is_interrupted() { None } else { observe(world, peer) };
        result.unwrap_or_else(|| Err(wait::until(world, Wait::World(peer.clone())))).map(Element)
    }

    /// Closes the world's inbox. It still receives what has been sent, and then `None`.
    #[methods("close")]
    #[effects(EXTERNAL)]
    fn world_close(world, peer: &Peer) {
        world.control().neighbours.shared.post.close(&peer.mailbox);
    }
}

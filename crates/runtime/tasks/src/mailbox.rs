//! What the threads of a program share: each world's inbox and outcome, and the count of worlds that can still act.
//!
//! A world that needs something from a mailbox leaves its own address there, under the lock, and is signalled once
//! when that changes. So a steady stream of messages costs one lock each and no system call.

use meguru_core::Parcel;
use std::collections::BTreeMap;
use std::mem::take;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};
use std::thread::Thread;
use std::time::{Duration, Instant};

/// How many messages may wait in a mailbox. The receiver holds one more batch of at most this size.
pub const INBOX_CAPACITY: usize = 1024;

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().expect("a panic in the runtime ends the process")
}

#[derive(Default)]
pub struct Mailbox {
    pub id: u64,
    state: Mutex<State>,
    /// The world's result or failure, while a handle could still ask for it.
    outcome: Mutex<Option<Parcel>>,
    /// How many handle objects exist, in any world or message.
    pub handles: AtomicUsize,
    signalled: AtomicBool,
    /// Counted out of `Census::active`. Changes only under the census's lock.
    idle: AtomicBool,
    /// Chosen to end a deadlock.
    stuck: AtomicBool,
    pub thread: OnceLock<Thread>,
    /// Set once the world has a poller, in which it may sleep instead of parking.
    pub waker: OnceLock<mio::Waker>,
}

#[derive(Default)]
pub struct State {
    pub messages: Vec<Parcel>,
    pub closed: bool,
    pub finished: bool,
    /// The text of a failure that nobody has awaited.
    pub report: Option<String>,
    pub receiver_waits: bool,
    pub senders: Watchers,
    pub awaiters: Watchers,
}

#[derive(Default)]
pub struct Watchers(Vec<Arc<Mailbox>>);

impl Watchers {
    pub fn add(&mut self, watcher: &Arc<Mailbox>) {
        if !self.0.iter().any(|known| known.id == watcher.id) {
            self.0.push(watcher.clone());
        }
    }
}

pub enum Refusal {
    Full,
    Closed,
}

impl Mailbox {
    pub fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }

    pub fn outcome(&self) -> MutexGuard<'_, Option<Parcel>> {
        lock(&self.outcome)
    }

    /// Sleeps until a signal or the timeout, or for no reason.
    pub fn park(&self, timeout: Option<Duration>) {
        match timeout {
            _ if self.is_signalled() => {}
            Some(timeout) => std::thread::park_timeout(timeout),
            None => std::thread::park(),
        }
    }

    pub fn is_signalled(&self) -> bool {
        self.signalled.load(SeqCst)
    }

    pub fn take_signal(&self) -> bool {
        self.is_signalled() && self.signalled.swap(false, SeqCst)
    }

    pub fn take_stuck(&self) -> bool {
        self.stuck.swap(false, SeqCst)
    }

    fn rouse(&self, census: &mut Census) {
        self.signalled.store(true, SeqCst);
        if self.idle.swap(false, SeqCst) {
            census.active += 1;
        }
        if let Some(thread) = self.thread.get() {
            thread.unpark();
        }
        if let Some(waker) = self.waker.get() {
            waker.wake().expect("a poller's waker can be written");
        }
    }
}

#[derive(Default)]
pub struct PostOffice(Mutex<Census>);

#[derive(Default)]
struct Census {
    next_id: u64,
    /// Worlds that run, or that a timer or a socket may wake.
    active: usize,
    unfinished: BTreeMap<u64, Arc<Mailbox>>,
    /// Finished worlds whose outcome or report is still held.
    finished: BTreeMap<u64, Arc<Mailbox>>,
    /// The main world has no tasks left and waits for the others.
    joining: Option<Arc<Mailbox>>,
}

impl Census {
    /// With nobody left to act, wakes the main world if it is joining, else the oldest, to end the deadlock.
    fn deactivate(&mut self) {
        self.active -= 1;
        if self.active == 0
            && let Some(chosen) = self.joining.as_ref().or(self.unfinished.values().next()).cloned()
        {
            chosen.stuck.store(true, SeqCst);
            chosen.rouse(self);
        }
    }
}

impl PostOffice {
    /// The mailbox of a new world, which counts as active from now on.
    pub fn open(&self) -> Arc<Mailbox> {
        let mut census = lock(&self.0);
        let mailbox = Arc::new(Mailbox { id: census.next_id, ..Mailbox::default() });
        census.next_id += 1;
        census.active += 1;
        census.unfinished.insert(mailbox.id, mailbox.clone());
        mailbox
    }

    pub fn signal(&self, mailbox: &Mailbox) {
        mailbox.rouse(&mut lock(&self.0));
    }

    pub fn signal_every_world(&self) {
        let worlds = lock(&self.0).unfinished.values().cloned().collect();
        self.signal_all(Watchers(worlds));
    }

    fn signal_all(&self, watchers: Watchers) {
        for watcher in &watchers.0 {
            self.signal(watcher);
        }
    }

    /// Declares that only another world can wake this one.
    pub fn go_idle(&self, mailbox: &Mailbox) {
        let mut census = lock(&self.0);
        if !mailbox.is_signalled() && !mailbox.idle.swap(true, SeqCst) {
            census.deactivate();
        }
    }

    /// If the inbox is full, `sender` is signalled when it has room.
    pub fn post(&self, sender: &Arc<Mailbox>, to: &Mailbox, parcel: Parcel) -> Result<(), (Refusal, Parcel)> {
        let mut state = to.state();
        if state.closed {
            return Err((Refusal::Closed, parcel));
        }
        if state.messages.len() >= INBOX_CAPACITY {
            state.senders.add(sender);
            return Err((Refusal::Full, parcel));
        }
        state.messages.push(parcel);
        if take(&mut state.receiver_waits) {
            drop(state);
            self.signal(to);
        }
        Ok(())
    }

    /// Swaps the empty `batch` for the waiting messages, and tells whether the inbox is closed. If there are none, the
    /// owner is signalled by the next.
    pub fn collect(&self, mailbox: &Mailbox, batch: &mut Vec<Parcel>) -> bool {
        let mut state = mailbox.state();
        std::mem::swap(&mut state.messages, batch);
        state.receiver_waits = batch.is_empty();
        let (senders, closed) = (take(&mut state.senders), state.closed);
        drop(state);
        self.signal_all(senders);
        closed
    }

    /// Tells whether the inbox was open.
    pub fn close(&self, mailbox: &Mailbox) -> bool {
        let mut state = mailbox.state();
        if std::mem::replace(&mut state.closed, true) {
            return false;
        }
        let senders = take(&mut state.senders);
        drop(state);
        self.signal_all(senders);
        self.signal(mailbox);
        true
    }

    /// Publishes a world's outcome. It stays active until it retires.
    pub fn publish(&self, mailbox: &Arc<Mailbox>, outcome: Parcel, report: Option<String>) {
        lock(&self.0).finished.insert(mailbox.id, mailbox.clone());
        *mailbox.outcome() = Some(outcome);
        let mut state = mailbox.state();
        (state.finished, state.report) = (true, report);
        let awaiters = take(&mut state.awaiters);
        drop(state);
        self.signal_all(awaiters);
    }

    pub fn retire(&self, mailbox: &Mailbox) {
        let mut census = lock(&self.0);
        census.unfinished.remove(&mailbox.id);
        census.deactivate();
    }

    pub fn forget(&self, mailbox: &Mailbox) {
        lock(&self.0).finished.remove(&mailbox.id);
    }

    pub fn take_finished(&self) -> impl Iterator<Item = Arc<Mailbox>> + use<> {
        take(&mut lock(&self.0).finished).into_values()
    }

    /// Closes every inbox and waits for the other worlds, ending their deadlocks oldest first. Tells whether they
    /// ended before the deadline.
    pub fn join(&self, main: &Arc<Mailbox>, deadline: Option<Instant>) -> bool {
        let mut census = lock(&self.0);
        census.unfinished.remove(&main.id);
        census.joining = Some(main.clone());
        drop(census);
        let mut all_idle = false;
        loop {
            let others: Vec<_> = lock(&self.0).unfinished.values().cloned().collect();
            let Some(oldest) = others.first() else { return true };
            let newly_closed = others.iter().filter(|mailbox| self.close(mailbox)).count();
            if all_idle && newly_closed == 0 {
                oldest.stuck.store(true, SeqCst);
                self.signal(oldest);
            }
            while !main.take_stuck() {
                let time_left = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
                if time_left == Some(Duration::ZERO) {
                    return false;
                }
                main.take_signal();
                self.go_idle(main);
                main.park(time_left);
            }
            all_idle = true;
        }
    }
}

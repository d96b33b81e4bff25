//! Signals, and how they end the process.
//!
//! A signal only records an *interruption* and rings a bell. Each world cancels its tasks when it next looks, and a
//! watcher on a thread of its own ends the process if that takes too long. A [`Subscription`] comes before that: it
//! takes a signal for the program, or puts the interruption off.

use super::{children, output};
use rustix::time::{ClockId, clock_gettime};
use signal_hook::SigId;
use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGPIPE, SIGTERM, SIGXFSZ};
use signal_hook::low_level::{emulate_default_handler, register, unregister};
use std::ffi::c_int;
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::sync::atomic::{AtomicI32, AtomicU64, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, OnceLock};
use std::time::Duration;
use std::{mem, ptr, thread};

/// As in a shell, a process that a signal ended has this code plus the signal's number.
pub const SIGNALLED: i32 = 128;
const INTERRUPTING: [c_int; 3] = [SIGINT, SIGTERM, SIGHUP];
/// How long the worlds have to end. Nothing can cancel a task that computes.
pub const GRACE: Duration = Duration::from_secs(2);
/// Not even a second signal cuts this short, because `timeout` and a closing terminal send theirs twice.
const LEAST_GRACE: Duration = Duration::from_millis(100);
/// How long a reader that is behind may hold up a forced end.
const LAST_FLUSH: Duration = Duration::from_millis(500);
const HELPER_STACK: usize = 64 << 10;

/// The first signal, or 0.
static INTERRUPTION: AtomicI32 = AtomicI32::new(0);
/// Each signal sends a byte to the watcher, which answers the first with one that is never read.
static BELL: OnceLock<UnixStream> = OnceLock::new();
/// How many subscriptions have taken each signal for the program, by its number.
static CLAIMS: [AtomicUsize; 32] = [const { AtomicUsize::new(0) }; 32];
/// How many subscriptions put an interruption off.
static POSTPONERS: AtomicUsize = AtomicUsize::new(0);
/// The signal that has been put off, or 0, and the millisecond at which it came.
static POSTPONED: AtomicI32 = AtomicI32::new(0);
static POSTPONED_AT: AtomicU64 = AtomicU64::new(0);

#[inline]
pub fn is_interrupted() -> bool {
    INTERRUPTION.load(SeqCst) != 0
}

/// A descriptor that is readable from the interruption on, for a world that blocks outside its scheduler.
pub fn interruption_notice() -> Option<BorrowedFd<'static>> {
    BELL.get().map(AsFd::as_fd)
}

/// Interrupts the program because nobody reads what it prints.
pub fn interrupt_for_closed_output() {
    if !is_interrupted() {
        interrupt(SIGPIPE);
    }
}

/// The handler of the interrupting signals. Neither it nor what it calls may lock or allocate.
fn receive(signal: c_int) {
    if !is_claimed(signal) && !postpone(signal) {
        interrupt(signal);
    }
}

fn is_claimed(signal: c_int) -> bool {
    CLAIMS[signal as usize].load(SeqCst) > 0
}

/// Tells whether the signal can wait. A second one cannot, unless it only echoes the first.
fn postpone(signal: c_int) -> bool {
    let now = Duration::try_from(clock_gettime(ClockId::Monotonic)).unwrap_or_default().as_millis() as u64;
    _ = POSTPONED.compare_exchange(0, signal, SeqCst, SeqCst);
    let first = POSTPONED_AT.compare_exchange(0, now, SeqCst, SeqCst).err().unwrap_or(now);
    POSTPONERS.load(SeqCst) > 0 && Duration::from_millis(now.saturating_sub(first)) < LEAST_GRACE
}

/// A descriptor that does not block, from which each signal can be read as one byte, its number.
pub struct Subscription {
    reader: UnixStream,
    writer: Arc<UnixStream>,
    handlers: Vec<SigId>,
    claimed: Vec<c_int>,
    postpones: bool,
}

impl Subscription {
    /// Takes signals for the program, so that they no longer interrupt it. Each must be one that can be caught.
    pub fn claim(signals: &[c_int]) -> io::Result<Self> {
        let mut subscription = Self::new()?;
        for &signal in signals {
            subscription.forward(signal, |_| true)?;
            CLAIMS[signal as usize].fetch_add(1, SeqCst);
            subscription.claimed.push(signal);
            unblock(signal);
        }
        Ok(subscription)
    }

    /// Reports a signal that would interrupt the program, which it does once every such subscription has been dropped.
    pub fn postpone() -> io::Result<Self> {
        let mut subscription = Self::new()?;
        subscription.postpones = true;
        POSTPONERS.fetch_add(1, SeqCst);
        for signal in INTERRUPTING.into_iter().filter(|&signal| !is_ignored(signal)) {
            subscription.forward(signal, |signal| !is_claimed(signal))?;
        }
        if let signal @ 1.. = POSTPONED.load(SeqCst) {
            rustix::io::write(&subscription.writer, &[signal as u8])?;
        }
        Ok(subscription)
    }

    fn new() -> io::Result<Self> {
        let (reader, writer) = UnixStream::pair()?;
        reader.set_nonblocking(true)?;
        writer.set_nonblocking(true)?;
        Ok(Self { reader, writer: writer.into(), handlers: Vec::new(), claimed: Vec::new(), postpones: false })
    }

    fn forward(&mut self, signal: c_int, is_wanted: fn(c_int) -> bool) -> io::Result<()> {
        let writer = self.writer.clone();
        let handler = move || {
            if is_wanted(signal) {
                _ = rustix::io::write(&writer, &[signal as u8]);
            }
        };
        // SAFETY: the handler only uses atomics and `write`.
        self.handlers.push(unsafe { register(signal, handler) }?);
        Ok(())
    }
}

impl AsFd for Subscription {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.reader.as_fd()
    }
}

impl Drop for Subscription {
    fn drop(&mut self) {
        for &handler in &self.handlers {
            unregister(handler);
        }
        for &signal in &self.claimed {
            CLAIMS[signal as usize].fetch_sub(1, SeqCst);
        }
        let was_last = self.postpones && POSTPONERS.fetch_sub(1, SeqCst) == 1;
        if was_last && let signal @ 1.. = POSTPONED.load(SeqCst) {
            interrupt(signal);
        }
    }
}

fn interrupt(signal: c_int) {
    _ = INTERRUPTION.compare_exchange(0, signal, SeqCst, SeqCst);
    if let Some(bell) = BELL.get() {
        _ = rustix::io::write(bell, &[0]);
    }
}

/// Makes a write past `ulimit -f` an error. Unlike ignoring the signal, a handler is not passed on to children.
pub fn survive_file_size_limit() -> io::Result<()> {
    // SAFETY: the handler does nothing.
    unsafe { register(SIGXFSZ, || {}) }.map(drop)
}

/// Makes signals interrupt the program. It is called once, by the thread that then starts the first world.
pub fn watch(has_handlers: bool, wake_worlds: impl FnOnce() + Send + 'static) -> io::Result<()> {
    let (bell, mut rings) = UnixStream::pair()?;
    bell.set_nonblocking(true)?;
    BELL.get_or_init(|| bell);
    for signal in INTERRUPTING.into_iter().filter(|&signal| !is_ignored(signal)) {
        // SAFETY: the handler only uses atomics, the clock and `write`.
        unsafe { register(signal, move || receive(signal)) }?;
    }
    for signal in INTERRUPTING.into_iter().chain([SIGCHLD]) {
        unblock(signal);
    }
    let watcher = move || {
        rings.read_exact(&mut [0]).expect("the bell stays open");
        _ = rings.write_all(&[0]);
        wake_worlds();
        thread::sleep(LEAST_GRACE);
        if has_handlers && rings.set_read_timeout(Some(GRACE - LEAST_GRACE)).is_ok() {
            // A second signal and the timeout mean the same.
            _ = rings.read_exact(&mut [0]);
        }
        force_end()
    };
    thread::Builder::new().stack_size(HELPER_STACK).spawn(watcher).map(drop)
}

fn is_ignored(signal: c_int) -> bool {
    // SAFETY: zeros are a valid `sigaction`, and without a new action the call only reads the current one.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        libc::sigaction(signal, ptr::null(), &mut action) == 0 && action.sa_sigaction == libc::SIG_IGN
    }
}

/// Threads and children that are started later inherit this.
fn unblock(signal: c_int) {
    // SAFETY: the set is initialized before it is read, and only this thread's mask changes.
    unsafe {
        let mut set: libc::sigset_t = mem::zeroed();
        libc::sigemptyset(&mut set);
        libc::sigaddset(&mut set, signal);
        libc::pthread_sigmask(libc::SIG_UNBLOCK, &set, ptr::null_mut());
    }
}

fn force_end() -> ! {
    if thread::Builder::new().stack_size(HELPER_STACK).spawn(|| exit(0)).is_ok() {
        thread::sleep(LAST_FLUSH);
    }
    leave(0)
}

/// Flushes the output and ends the process: with `code`, unless an interruption decides otherwise.
pub fn exit(code: i32) -> ! {
    output::flush_for_good();
    leave(code)
}

fn leave(code: i32) -> ! {
    let signal = INTERRUPTION.load(SeqCst);
    if signal == 0 {
        std::process::exit(code);
    }
    children::kill_all();
    if signal != SIGPIPE {
        // A shell stops its script only if the signal itself ended the command.
        _ = emulate_default_handler(signal);
    }
    std::process::exit(if code == 0 { SIGNALLED + signal } else { code })
}

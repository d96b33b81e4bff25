//! Signals, and how they end the process.
//!
//! A signal only records an *interruption* and rings a bell. Each world cancels its tasks when it next looks, and a
//! watcher on a thread of its own ends the process if that takes too long.

use super::{children, output};
use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGPIPE, SIGTERM, SIGXFSZ};
use signal_hook::low_level::{emulate_default_handler, register};
use std::ffi::c_int;
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicI32, Ordering::SeqCst};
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

/// This runs in signal handlers, so it must not lock or allocate.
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
        // SAFETY: the handler only uses atomics and `write`.
        unsafe { register(signal, move || interrupt(signal)) }?;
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

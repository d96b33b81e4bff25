//! Standard output and standard error.
//!
//! One buffer serves the whole process, so lines keep their order and never mix, and an interrupt can flush it.

use super::signals;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::{Errno, retry_on_intr};
use rustix::stdio::{stderr, stdout};
use std::fmt::Arguments;
use std::io::{self, ErrorKind, IsTerminal, Write};
use std::os::fd::BorrowedFd;
use std::sync::{Mutex, MutexGuard, PoisonError};

const BUFFER_SIZE: usize = 64 << 10;

/// A standard stream, unbuffered. Writing waits for room even if the parent left the stream non-blocking.
pub struct Standard(BorrowedFd<'static>);

impl Standard {
    pub const OUTPUT: Self = Self(stdout());
    pub const ERROR: Self = Self(stderr());
}

impl Write for Standard {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        loop {
            match rustix::io::write(self.0, bytes) {
                Err(Errno::AGAIN) => retry_on_intr(|| poll(&mut [PollFd::new(&self.0, PollFlags::OUT)], None))?,
                result => return Ok(result?),
            };
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Printing allocates nothing while it holds this, so that running out of memory can flush it.
struct Output {
    buffer: [u8; BUFFER_SIZE],
    used: usize,
    has_printed: bool,
    is_terminal: bool,
    /// The reader has gone away, so what is printed is dropped.
    is_closed: bool,
}

static OUTPUT: Mutex<Output> =
    Mutex::new(Output { buffer: [0; BUFFER_SIZE], used: 0, has_printed: false, is_terminal: false, is_closed: false });

fn lock() -> MutexGuard<'static, Output> {
    OUTPUT.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Output {
    #[inline]
    fn write(&mut self, text: &[u8], end: &[u8]) {
        if !self.has_printed {
            (self.has_printed, self.is_terminal) = (true, stdout().is_terminal());
        }
        if text.len() + end.len() > BUFFER_SIZE - self.used {
            self.flush();
        }
        if text.len() >= BUFFER_SIZE {
            self.is_closed = self.is_closed || !deliver(text);
        } else {
            self.append(text);
        }
        self.append(end);
        if self.is_terminal {
            self.flush();
        }
    }

    #[inline]
    fn append(&mut self, text: &[u8]) {
        self.buffer[self.used..][..text.len()].copy_from_slice(text);
        self.used += text.len();
    }

    fn flush(&mut self) {
        let used = std::mem::take(&mut self.used);
        self.is_closed = self.is_closed || !deliver(&self.buffer[..used]);
    }
}

/// Writes to standard output, and tells whether it is still open.
fn deliver(bytes: &[u8]) -> bool {
    let (mut output, mut errors) = (Standard::OUTPUT, Standard::ERROR);
    let Err(error) = output.write_all(bytes) else { return true };
    // A terminal that hangs up fails every write, and the handlers must still run.
    if matches!(error.kind(), ErrorKind::BrokenPipe | ErrorKind::ConnectionReset) || signals::is_interrupted() {
        return false;
    }
    _ = writeln!(errors, "error: cannot write to standard output: {error}");
    std::process::exit(1)
}

/// Prints `text` and then `end`, and tells whether anybody still reads standard output.
#[inline]
pub fn print(text: &str, end: &str) -> bool {
    print_bytes(text.as_bytes(), end.as_bytes())
}

#[inline]
pub fn print_bytes(text: &[u8], end: &[u8]) -> bool {
    let mut output = lock();
    output.write(text, end);
    !output.is_closed
}

pub fn flush() {
    lock().flush();
}

/// For the end of the process: no world can print after this, so no line is cut.
pub(crate) fn flush_for_good() {
    let mut output = lock();
    output.flush();
    std::mem::forget(output);
}

/// Writes a line to standard error, after all that was printed before it.
pub fn error_line(line: &str) {
    error_bytes([line, "\n"].concat().as_bytes());
}

pub fn error_bytes(bytes: &[u8]) {
    let (mut output, mut errors) = (lock(), Standard::ERROR);
    output.flush();
    _ = errors.write_all(bytes);
}

/// Ends the process because of something that no program can handle. This allocates nothing.
#[cold]
pub fn fatal(message: Arguments) -> ! {
    flush_for_good();
    let mut errors = Standard::ERROR;
    _ = writeln!(errors, "error: {message}");
    std::process::exit(1)
}

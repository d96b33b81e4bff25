//! Standard output and standard error.
//!
//! One buffer serves the whole process, so lines keep their order and never mix, and an interrupt can flush it.

use crate::builtins;
use crate::builtins::Text;
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::iterator::Signals;
use std::fmt::Arguments;
use std::io::{self, IsTerminal, Write};
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

const BUFFER_SIZE: usize = 64 << 10;

struct Output {
    /// It has no capacity until the first write.
    buffer: Vec<u8>,
    is_terminal: bool,
}

static OUTPUT: Mutex<Output> = Mutex::new(Output { buffer: Vec::new(), is_terminal: false });

fn lock() -> MutexGuard<'static, Output> {
    OUTPUT.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Output {
    #[inline]
    fn write(&mut self, text: &str, end: &str) {
        if text.len() + end.len() > self.buffer.capacity() - self.buffer.len() {
            self.make_room();
        }
        if text.len() >= BUFFER_SIZE {
            write_through(text.as_bytes());
        } else {
            self.buffer.extend_from_slice(text.as_bytes());
        }
        self.buffer.extend_from_slice(end.as_bytes());
        if self.is_terminal {
            self.flush();
        }
    }

    #[cold]
    fn make_room(&mut self) {
        if self.buffer.capacity() == 0 {
            self.buffer.reserve_exact(BUFFER_SIZE);
            self.is_terminal = io::stdout().is_terminal();
            if !self.is_terminal {
                // Without the watcher a program still runs; only an interrupt would lose its last lines.
                _ = flush_when_interrupted();
            }
        }
        self.flush();
    }

    fn flush(&mut self) {
        if !self.buffer.is_empty() {
            write_through(&self.buffer);
            self.buffer.clear();
        }
    }
}

fn write_through(bytes: &[u8]) {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(bytes).and_then(|()| stdout.flush()) {
        Ok(()) => {}
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => std::process::exit(0),
        Err(error) => {
            _ = writeln!(io::stderr(), "error: cannot write to standard output: {error}");
            std::process::exit(1)
        }
    }
}

fn flush_when_interrupted() -> io::Result<()> {
    let mut signals = Signals::new([SIGINT, SIGTERM])?;
    // A second signal ends the program even if a full pipe blocks the flush.
    let was_signalled = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register_conditional_default(signal, was_signalled.clone())?;
        signal_hook::flag::register(signal, was_signalled.clone())?;
    }
    let watch = move || {
        if let Some(signal) = signals.forever().next() {
            let mut output = lock();
            output.flush();
            _ = signal_hook::low_level::emulate_default_handler(signal);
        }
    };
    std::thread::Builder::new().stack_size(64 << 10).spawn(watch).map(drop)
}

pub fn flush() {
    lock().flush();
}

/// Writes a line to standard error, after all that was printed before it.
pub fn error_line(line: &str) {
    let mut output = lock();
    output.flush();
    _ = io::stderr().write_all([line, "\n"].concat().as_bytes());
}

/// Ends the process because of something that no program can handle.
#[cold]
pub fn fatal(message: Arguments) -> ! {
    error_line(&format!("error: {message}"));
    std::process::exit(1)
}

builtins! {
    /// Writes the text of `value` and a newline to standard output.
    #[functions("print", "println")]
    #[effects(EXTERNAL)]
    fn print(_world, value: Text) {
        lock().write(&value.0, "\n");
    }

    #[effects(EXTERNAL)]
    fn print_unended(_world, value: Text) {
        lock().write(&value.0, "");
    }

    #[effects(EXTERNAL)]
    fn print_error(_world, value: Text) {
        error_line(&value.0);
    }

    /// Writes `Error: ` and the text of `value` to standard error, and goes on.
    #[functions("error")]
    #[effects(EXTERNAL)]
    fn error(_world, value: Text) {
        error_line(&format!("Error: {}", &*value.0));
    }

    #[effects(EXTERNAL)]
    fn flush_output(_world) {
        flush();
    }
}

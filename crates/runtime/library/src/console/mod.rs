//! The standard streams.

#![forbid(unsafe_code)]

use crate::bytes::{Bytes, Data, count_to_read, unless_ended};
use crate::io::LineReader;
use meguru_core::host::output::{self, error_line, flush};
use meguru_core::host::signals;
use meguru_core::{Handle, Outcome, Str, Text, Value, World, builtins};
use meguru_tasks::{cancel_if_interrupted, end_for_closed_output};
use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::{Errno, retry_on_intr};
use rustix::stdio::stdin;
use std::io::{self, Read};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

crate::subject! {
    classes: [],
    builtins: [BUILTINS],
    hako: ["console.hako"],
}

/// Shows what has been printed before it waits, so a filter flushes once for each buffer rather than each line.
struct StandardInput;

impl Read for StandardInput {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        flush();
        // An interruption must end the wait, and the parent may have left the stream non-blocking.
        let notice = signals::interruption_notice().unwrap_or(stdin());
        loop {
            let mut sources = [stdin(), notice].map(|source| PollFd::from_borrowed_fd(source, PollFlags::IN));
            retry_on_intr(|| poll(&mut sources, None))?;
            if signals::is_interrupted() {
                return Err(io::Error::other("the program was interrupted"));
            }
            match rustix::io::read(stdin(), &mut *buffer) {
                Err(Errno::AGAIN) => {}
                result => return Ok(result?),
            }
        }
    }
}

/// Like the descriptor that it reads, this belongs to the process.
fn standard_input() -> MutexGuard<'static, LineReader<StandardInput>> {
    static READER: LazyLock<Mutex<LineReader<StandardInput>>> =
        LazyLock::new(|| Mutex::new(LineReader::new(StandardInput, "standard input")));
    READER.lock().unwrap_or_else(PoisonError::into_inner)
}

#[inline]
fn print_text(world: &World, text: &str, end: &str) {
    if !output::print(text, end) {
        end_for_closed_output(world);
    }
}

builtins! {
    #[effects(EXTERNAL)]
    fn read_line(world) -> Outcome<Option<Str>> {
        standard_input().next_line(world).map_err(|failure| cancel_if_interrupted(world, failure))
    }

    #[effects(EXTERNAL)]
    fn read_input(world) -> Outcome<Str> {
        standard_input().rest(world).map_err(|failure| cancel_if_interrupted(world, failure))
    }

    #[effects(EXTERNAL)]
    fn read_input_bytes(world, count: i64) -> Outcome<Option<Handle<Bytes>>> {
        let count = count_to_read(world, count)?;
        let bytes = standard_input().bytes(world, count).map_err(|failure| cancel_if_interrupted(world, failure))?;
        Ok(unless_ended(world, bytes, count))
    }

    #[effects(EXTERNAL)]
    fn print_bytes(world, bytes: &Value) -> Outcome<()> {
        let is_open = output::print_bytes(&Data::of(world, bytes)?, b"");
        if !is_open {
            end_for_closed_output(world);
        }
        Ok(())
    }

    #[effects(EXTERNAL)]
    fn print_error_bytes(world, bytes: &Value) -> Outcome<()> {
        output::error_bytes(&Data::of(world, bytes)?);
        Ok(())
    }

    /// Writes the text of `value` and a newline to standard output.
    #[functions("print", "println")]
    #[effects(EXTERNAL)]
    fn print(world, value: Text) {
        print_text(world, &value, "\n");
    }

    #[effects(EXTERNAL)]
    fn print_unended(world, value: Text) {
        print_text(world, &value, "");
    }

    #[effects(EXTERNAL)]
    fn print_error(_world, value: Text) {
        error_line(&value);
    }

    /// Writes `Error: ` and the text of `value` to standard error, and goes on.
    #[functions("error")]
    #[effects(EXTERNAL)]
    fn error(_world, value: Text) {
        error_line(&format!("Error: {}", value.0));
    }

    #[effects(EXTERNAL)]
    fn flush_output(_world) {
        flush();
    }
}

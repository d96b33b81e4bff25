//! Standard input. Reading it blocks, so a task that has others beside it first gathers what it is about to read.

use crate::bytes::{Bytes, count_to_read, unless_ended};
use crate::io::{LineReader, io_error};
use meguru_core::host::output::flush;
use meguru_core::host::signals;
use meguru_core::{Handle, LONGEST, Outcome, Str, builtins};
use meguru_tasks::{Direction, Waiting, cancel_if_interrupted, is_alone, is_pause_due};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::{Errno, retry_on_intr};
use rustix::stdio::stdin;
use std::collections::VecDeque;
use std::io::{self, Read};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

#[derive(Default)]
struct StandardInput {
    gathered: VecDeque<u8>,
    /// How many of those bytes are known to hold no line end.
    searched: usize,
    /// The end or the error that follows them. A terminal reports its end only once.
    stop: Option<io::Result<usize>>,
}

impl StandardInput {
    fn has_line(&mut self) -> bool {
        self.searched += self.gathered.range(self.searched..).take_while(|&&byte| byte != b'\n').count();
        self.searched < self.gathered.len()
    }

    fn gather(&mut self) {
        let mut buffer = [0; 16 << 10];
        match rustix::io::read(stdin(), &mut buffer) {
            Ok(size @ 1..) => self.gathered.extend(&buffer[..size]),
            Err(Errno::AGAIN | Errno::INTR) => {}
            stop => self.stop = Some(stop.map_err(Into::into)),
        }
    }
}

impl Read for StandardInput {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if !self.gathered.is_empty() {
            self.searched = 0;
            return self.gathered.read(buffer);
        }
        if let Some(stop) = self.stop.take() {
            return stop;
        }
        // Showing what has been printed here means that a filter flushes once for each buffer rather than each line.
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
        LazyLock::new(|| Mutex::new(LineReader::new(StandardInput::default(), "standard input")));
    READER.lock().unwrap_or_else(PoisonError::into_inner)
}

fn is_readable() -> bool {
    poll(&mut [PollFd::from_borrowed_fd(stdin(), PollFlags::IN)], Some(&Timespec::default())) != Ok(0)
}

builtins! {
    /// Tells whether a line, or else `count` bytes, can be read without holding up another task.
    #[effects(EXTERNAL)]
    fn input_gather(world, wants_line: bool, count: i64) -> bool {
        if is_alone(world) {
            return true;
        }
        let mut reader = standard_input();
        let missing = usize::try_from(count).unwrap_or(0).saturating_sub(reader.buffered().len());
        if wants_line && reader.buffered().contains(&b'\n') {
            return true;
        }
        let input = reader.source();
        while input.stop.is_none() && input.gathered.len() < missing {
            if wants_line && (input.has_line() || input.gathered.len() > LONGEST) {
                break;
            }
            if is_pause_due(world) || !is_readable() {
                return false;
            }
            input.gather();
            meguru_tasks::wake_waiters(world, stdin(), Direction::Read);
        }
        true
    }

    fn input_wait(world) -> Outcome<Waiting> {
        if is_readable() {
            return Ok(Waiting::PAUSE);
        }
        match meguru_tasks::register(world, stdin()) {
            Err(error) if error.kind() != io::ErrorKind::AlreadyExists => {
                Err(io_error(world, "wait for", "standard input", &error))
            }
            _ => Ok(Waiting::until_ready(stdin(), Direction::Read)),
        }
    }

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
}

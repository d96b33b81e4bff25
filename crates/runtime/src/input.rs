//! Reads text by lines, the same with or without a byte-order mark, CRLF or a last newline.

use crate::handle::Handle;
use crate::image::ErrorKind;
use crate::object::Native;
use crate::string::{LONGEST, Str};
use crate::value::{Outcome, Signal};
use crate::world::World;
use crate::{builtins, control, output, signals};
use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::{Errno, retry_on_intr};
use rustix::stdio::stdin;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

const BUFFER_SIZE: usize = 64 << 10;

pub fn without_mark(text: &str) -> &str {
    text.strip_prefix('\u{FEFF}').unwrap_or(text)
}

/// An `IoError` that says what could not be done to which path.
#[cold]
pub fn io_error(world: &mut World, action: &str, path: &str, error: &io::Error) -> Signal {
    let reason = error.to_string();
    let reason = reason.split(" (os error").next().unwrap_or_default();
    world.throw(ErrorKind::IoError, format!("cannot {action} {path}: {reason}"))
}

/// The text of `bytes`, which start on line `first_line` of `source`.
#[inline]
pub fn decode<'a>(world: &mut World, bytes: &'a [u8], source: &str, first_line: usize) -> Outcome<&'a str> {
    if bytes.len() > LONGEST {
        return Err(io_error(world, "read", source, &io::ErrorKind::FileTooLarge.into()));
    }
    str::from_utf8(bytes).map_err(|error| {
        let valid = String::from_utf8_lossy(&bytes[..error.valid_up_to()]);
        let line = first_line + valid.matches('\n').count();
        let column = 1 + without_mark(&valid).chars().rev().take_while(|&character| character != '\n').count();
        world.throw(ErrorKind::IoError, format!("invalid UTF-8 at {source}:{line}:{column}"))
    })
}

pub struct LineReader<R> {
    reader: BufReader<R>,
    source: String,
    lines_read: usize,
    /// A line that does not lie within one fill of the reader's buffer.
    partial: Vec<u8>,
}

impl<R: Read> LineReader<R> {
    pub fn new(reader: R, source: &str) -> Self {
        let reader = BufReader::with_capacity(BUFFER_SIZE, reader);
        Self { reader, source: source.into(), lines_read: 0, partial: Vec::new() }
    }

    pub fn next_line(&mut self, world: &mut World) -> Outcome<Option<Str>> {
        self.lines_read += 1;
        if let Some(end) = memchr::memchr(b'\n', self.reader.buffer()) {
            let line = self.make_line(world, &self.reader.buffer()[..=end]);
            self.reader.consume(end + 1);
            return line;
        }
        self.partial.clear();
        match (&mut self.reader).take(LONGEST as u64 + 1).read_until(b'\n', &mut self.partial) {
            Ok(_) => self.make_line(world, &self.partial),
            Err(error) => Err(io_error(world, "read", &self.source, &error)),
        }
    }

    #[inline]
    fn make_line(&self, world: &mut World, bytes: &[u8]) -> Outcome<Option<Str>> {
        let text = decode(world, bytes, &self.source, self.lines_read)?;
        let text = if self.lines_read == 1 { without_mark(text) } else { text };
        let line = text.strip_suffix('\n').map_or(text, |line| line.strip_suffix('\r').unwrap_or(line));
        Ok((!text.is_empty()).then(|| Str::new(world, line)))
    }

    fn rest(&mut self, world: &mut World) -> Outcome<Str> {
        let mut bytes = Vec::new();
        self.reader.read_to_end(&mut bytes).map_err(|error| io_error(world, "read", &self.source, &error))?;
        let text = decode(world, &bytes, &self.source, self.lines_read + 1)?;
        Ok(Str::new(world, if self.lines_read == 0 { without_mark(text) } else { text }))
    }
}

/// Shows what has been printed before it waits, so a filter flushes once for each buffer rather than each line.
struct StandardInput;

impl Read for StandardInput {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        output::flush();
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

builtins! {
    #[effects(EXTERNAL)]
    fn read_line(world) -> Outcome<Option<Str>> {
        standard_input().next_line(world).map_err(|failure| control::cancel_if_interrupted(world, failure))
    }

    #[effects(EXTERNAL)]
    fn read_input(world) -> Outcome<Str> {
        standard_input().rest(world).map_err(|failure| control::cancel_if_interrupted(world, failure))
    }

    #[effects(EXTERNAL)]
    fn lines_open(world, path: Str) -> Outcome<Native<Handle>> {
        let file = File::open(&*path).map_err(|error| io_error(world, "open", &path, &error))?;
        Ok(Handle::create(world, LineReader::new(file, &path)))
    }

    #[effects(EXTERNAL)]
    fn lines_next(world, mut lines: Native<Handle>) -> Outcome<Option<Str>> {
        lines.open::<LineReader<File>>(world)?.next_line(world)
    }
}

//! What the subjects that read and write share. Lines are the same with or without a byte-order mark, CRLF or a last
//! newline.

#![forbid(unsafe_code)]

use meguru_core::text::without_mark;
use meguru_core::{ErrorKind, LONGEST, Outcome, Signal, Str, World};
use std::ffi::OsStr;
use std::io::{self, BufRead, BufReader, Read};

const BUFFER_SIZE: usize = 64 << 10;

/// Text from the system, such as a file's name, which is the `what` of the error if it is not UTF-8.
pub fn system_text(world: &World, what: &str, text: &OsStr) -> Outcome<Str> {
    match text.to_str() {
        Some(text) => Ok(Str::new(world, text)),
        None => Err(world.throw(ErrorKind::IoError, format!("invalid UTF-8 in {what}: {text:?}"))),
    }
}

/// An `IoError` that says what could not be done to which path.
#[cold]
pub fn io_error(world: &World, action: &str, path: &str, error: &io::Error) -> Signal {
    let reason = error.to_string();
    let reason = reason.split(" (os error").next().unwrap_or_default();
    world.throw(ErrorKind::IoError, format!("cannot {action} {path}: {reason}"))
}

/// The text of `bytes`, which start on line `first_line` of `source`.
#[inline]
pub fn decode<'a>(world: &World, bytes: &'a [u8], source: &str, first_line: usize) -> Outcome<&'a str> {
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

/// `count` bytes, or fewer at the end.
pub fn read_up_to(source: impl Read, count: usize) -> io::Result<Vec<u8>> {
    // A count from a damaged file may be far more than there is.
    let mut bytes = Vec::with_capacity(count.min(16 * BUFFER_SIZE));
    source.take(count as u64).read_to_end(&mut bytes)?;
    Ok(bytes)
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

    /// What has been taken from the source but not handed out.
    pub fn buffered(&self) -> &[u8] {
        self.reader.buffer()
    }

    pub fn source(&mut self) -> &mut R {
        self.reader.get_mut()
    }

    pub fn next_line(&mut self, world: &World) -> Outcome<Option<Str>> {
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
    fn make_line(&self, world: &World, bytes: &[u8]) -> Outcome<Option<Str>> {
        let text = decode(world, bytes, &self.source, self.lines_read)?;
        let text = if self.lines_read == 1 { without_mark(text) } else { text };
        let line = text.strip_suffix('\n').map_or(text, |line| line.strip_suffix('\r').unwrap_or(line));
        Ok((!text.is_empty()).then(|| Str::new(world, line)))
    }

    pub fn bytes(&mut self, world: &World, count: usize) -> Outcome<Vec<u8>> {
        read_up_to(&mut self.reader, count).map_err(|error| io_error(world, "read", &self.source, &error))
    }

    pub fn rest(&mut self, world: &World) -> Outcome<Str> {
        let bytes = self.bytes(world, usize::MAX)?;
        let text = decode(world, &bytes, &self.source, self.lines_read + 1)?;
        Ok(Str::new(world, if self.lines_read == 0 { without_mark(text) } else { text }))
    }
}

//! Gathers whole messages from the bytes of a connection, however those are cut up.

use super::head::{self, Fault, Framing, HEAD_TOO_LARGE, Terms};
use super::message::{MOST_HEADERS, Message};
use httparse::Status;
use meguru_core::World;
use std::mem::take;

const BODY_TOO_LARGE: Fault = Fault(413, "the body is too large");
const BAD_CHUNK: Fault = Fault(400, "a chunk of the body is malformed");

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Server,
    Client,
}

/// In bytes.
#[derive(Clone, Copy)]
pub struct Limits {
    pub head: usize,
    pub body: usize,
}

/// What comes next. A count is of the bytes that are still to come.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Part {
    Head,
    Body(usize),
    BodyUntilClose,
    ChunkSize,
    Chunk(usize),
    ChunkEnd,
    Trailers,
    Done,
}

pub struct Reader {
    role: Role,
    limits: Limits,
    next: Part,
    message: Message,
    /// Some of a message has arrived, but not all.
    pub has_begun: bool,
    /// The client waits to be told to send its body.
    pub owes_continue: bool,
}

impl Reader {
    pub fn new(role: Role, limits: Limits) -> Self {
        Self { role, limits, next: Part::Head, message: Message::default(), has_begun: false, owes_continue: false }
    }

    /// Takes what it can from the front of `input`, up to the end of one message, whose head sets `terms`.
    pub fn feed(&mut self, world: &World, input: &mut &[u8], terms: &mut Terms) -> Result<Option<Message>, Fault> {
        while !input.is_empty() {
            self.has_begun = true;
            let Some(next) = self.step(world, input, terms)? else { break };
            self.next = next;
            if next == Part::Done {
                return Ok(Some(self.finish()));
            }
        }
        Ok(None)
    }

    /// The message that the end of the connection completes, if any.
    pub fn end(&mut self) -> Result<Option<Message>, Fault> {
        match self.next {
            Part::BodyUntilClose => Ok(Some(self.finish())),
            _ if self.has_begun => Err(Fault(400, "the connection ended in the middle of it")),
            _ => Ok(None),
        }
    }

    fn finish(&mut self) -> Message {
        take(&mut std::mem::replace(self, Self::new(self.role, self.limits)).message)
    }

    /// None if more has to arrive first.
    fn step(&mut self, world: &World, input: &mut &[u8], terms: &mut Terms) -> Result<Option<Part>, Fault> {
        // Lines are looked for only this far, so that one without an end is refused.
        let lines = &input[..input.len().min(self.limits.head)];
        let progress = match self.next {
            Part::Head => self.head(world, lines, terms)?,
            Part::Body(count) => Some(self.content(input, count, Part::Body, Part::Done)),
            Part::BodyUntilClose => {
                let count = self.room_for(input.len() as u64)?;
                Some(self.content(input, count, Part::Body, Part::BodyUntilClose))
            }
            Part::ChunkSize => self.chunk_size(lines)?,
            Part::Chunk(count) => Some(self.content(input, count, Part::Chunk, Part::ChunkEnd)),
            Part::ChunkEnd => match input {
                [b'\r'] => None,
                [b'\r', b'\n', ..] => Some((2, Part::ChunkSize)),
                _ => return Err(BAD_CHUNK),
            },
            Part::Trailers => match httparse::parse_headers(lines, &mut [httparse::EMPTY_HEADER; MOST_HEADERS])? {
                Status::Complete((size, _)) => Some((size, Part::Done)),
                Status::Partial => None,
            },
            Part::Done => unreachable!("a message is handed out as soon as it is whole"),
        };
        match progress {
            Some((size, next)) => {
                *input = &input[size..];
                Ok(Some(next))
            }
            None if lines.len() == self.limits.head => Err(HEAD_TOO_LARGE),
            None => Ok(None),
        }
    }

    // Each of the following gives how many bytes it has used, and what comes after them.

    fn head(&mut self, world: &World, lines: &[u8], terms: &mut Terms) -> Result<Option<(usize, Part)>, Fault> {
        let head = match self.role {
            Role::Server => head::parse_request(world, lines)?,
            Role::Client => head::parse_response(lines, *terms)?,
        };
        let Some(head) = head else { return Ok(None) };
        let is_interim = (100..200).contains(&head.message.status);
        if is_interim {
            return Ok(Some((head.size, Part::Head)));
        }
        (self.message, self.owes_continue, *terms) = (head.message, head.expects_continue, head.terms);
        let next = match head.framing {
            Framing::Length(0) => Part::Done,
            Framing::Length(length) => Part::Body(self.room_for(length)?),
            Framing::Chunks => Part::ChunkSize,
            Framing::UntilClose => Part::BodyUntilClose,
        };
        Ok(Some((head.size, next)))
    }

    fn content(&mut self, input: &[u8], count: usize, unfinished: fn(usize) -> Part, after: Part) -> (usize, Part) {
        let size = count.min(input.len());
        self.message.body.extend_from_slice(&input[..size]);
        (size, if size == count { after } else { unfinished(count - size) })
    }

    fn chunk_size(&self, lines: &[u8]) -> Result<Option<(usize, Part)>, Fault> {
        let Some(end) = memchr::memchr(b'\n', lines) else { return Ok(None) };
        // The parser would take an empty size for 0, and read on past a line feed without its carriage return.
        match httparse::parse_chunk_size(&lines[..=end]) {
            Ok(Status::Complete((size, count))) if lines[0].is_ascii_hexdigit() => {
                Ok(Some((size, if count == 0 { Part::Trailers } else { Part::Chunk(self.room_for(count)?) })))
            }
            _ => Err(BAD_CHUNK),
        }
    }

    fn room_for(&self, count: u64) -> Result<usize, Fault> {
        let room = self.limits.body - self.message.body.len();
        usize::try_from(count).ok().filter(|&count| count <= room).ok_or(BODY_TOO_LARGE)
    }
}

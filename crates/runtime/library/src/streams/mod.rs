//! Sockets and pipes. No operation blocks: one that cannot go on says so, and the library waits and tries again.

#![forbid(unsafe_code)]

mod job;

pub use job::Job;

use crate::bytes::{Bytes, Data, count_to_read, unless_ended};
use crate::io::io_error;
use meguru_core::host::children;
use meguru_core::{Either, Handle, Native, Outcome, Signal, Str, Text, Value, World, builtins};
use meguru_tasks::{Direction, Waiting, is_pause_due};
use std::any::Any;
use std::cell::RefCell;
use std::collections::VecDeque;
use std::io::{self, ErrorKind};
use std::os::fd::{AsFd, AsRawFd};

crate::subject! {
    classes: [Stream],
    builtins: [BUILTINS],
    hako: ["streams.hako"],
}

const READ_SIZE: usize = 16 << 10;
/// An empty buffer with more room than this gives it back, so that idle streams are small.
const KEPT_ROOM: usize = 4 << 10;

/// Text, or null at the end of the stream, or false if the task has to wait.
type Reading = Either<Option<Str>, bool>;

const NOT_YET: Reading = Either::Right(false);

/// What a stream reads, writes or waits for. Its descriptor does not block.
pub trait Endpoint: AsFd + Any {
    /// Appends what has arrived to `input`, and gives how much that was: 0 at the end.
    fn read(&mut self, input: &mut Vec<u8>) -> io::Result<usize> {
        let mut buffer = [std::mem::MaybeUninit::uninit(); READ_SIZE];
        let (arrived, _) = rustix::io::read(self.as_fd(), &mut buffer)?;
        input.extend_from_slice(arrived);
        Ok(arrived.len())
    }

    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        Ok(rustix::io::write(self.as_fd(), bytes)?)
    }

    /// Sends on what `write` has taken but kept.
    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }

    fn close_write(&mut self) -> io::Result<()> {
        Ok(rustix::net::shutdown(self.as_fd(), rustix::net::Shutdown::Write)?)
    }

    /// What to wait for after it could not go on in that direction.
    fn awaited(&self, direction: Direction) -> Direction {
        direction
    }
}

/// What came of looking for something in a stream's input.
pub enum Scanned<T> {
    Found(T),
    /// The task has to wait.
    NotYet,
    Ended,
}

pub struct Stream {
    /// What error messages call it.
    pub name: String,
    state: RefCell<State>,
}

impl Native for Stream {
    const NAME: &'static str = "socket or process";
    const OBSERVABLE: bool = true;
}

#[derive(Default)]
struct State {
    /// None once it is closed.
    endpoint: Option<Box<dyn Endpoint>>,
    is_registered: bool,
    input: Vec<u8>,
    /// How much of the input has been handed out, and how much of the rest is known to hold no line end.
    consumed: usize,
    searched: usize,
    /// How many bytes have been handed out since the start.
    position: usize,
    /// The last read stopped for the sake of other tasks, so the poller may have nothing to report.
    owes_pause: bool,
    output: VecDeque<u8>,
}

impl Stream {
    pub fn create(world: &World, endpoint: impl Endpoint, name: String) -> Handle<Self> {
        children::make_room_after(endpoint.as_fd().as_raw_fd());
        Handle::new(
            world,
            Self { name, state: State { endpoint: Some(Box::new(endpoint)), ..State::default() }.into() },
        )
    }

    /// Applies `operation` to the endpoint, which must be an open `E`. A failure says "cannot `action` ...".
    pub fn with_endpoint<E: Endpoint, T>(
        &self,
        world: &World,
        action: &str,
        operation: impl FnOnce(&E) -> io::Result<T>,
    ) -> Outcome<T> {
        let state = self.state.borrow();
        let endpoint = state.endpoint.as_deref().and_then(|endpoint| (endpoint as &dyn Any).downcast_ref());
        let result = endpoint.map_or_else(|| Err(io::Error::other("it is not an open socket")), operation);
        result.map_err(|error| self.fail(world, action, &error))
    }

    /// Puts a layer around the endpoint, which keeps its descriptor.
    pub fn wrap<E: Endpoint>(&self, layer: impl FnOnce(Box<dyn Endpoint>) -> E) {
        let state = &mut *self.state.borrow_mut();
        state.endpoint = state.endpoint.take().map(|inner| Box::new(layer(inner)) as Box<dyn Endpoint>);
    }

    /// Adds to what the next flush writes.
    pub fn queue(&self, bytes: &[u8]) {
        self.state.borrow_mut().output.extend(bytes);
    }

    /// Tells whether all that was queued has been written. A failure says "cannot `action` ...".
    pub fn flush(&self, world: &World, action: &str) -> Outcome<bool> {
        let mut state = self.state.borrow_mut();
        match state.flush() {
            Ok(()) => {
                state.wake_waiters(world, Direction::Write);
                Ok(true)
            }
            Err(error) if error.kind() == ErrorKind::WouldBlock => Ok(false),
            Err(error) => {
                // What cannot be written is kept only while another task waits to learn of the error too.
                state.output.truncate(1);
                Err(self.fail(world, action, &error))
            }
        }
    }

    /// Reads until `take` gives something. It is shown the unread input, and cuts off the front what it has used.
    pub fn scan<T>(&self, world: &World, mut take: impl FnMut(&mut &[u8]) -> Option<T>) -> Outcome<Scanned<T>> {
        self.read_until(world, |state| {
            let mut rest = state.unread();
            let found = take(&mut rest);
            state.consume(state.unread().len() - rest.len());
            found
        })
    }

    #[inline]
    fn read_until<T>(&self, world: &World, mut find: impl FnMut(&mut State) -> Option<T>) -> Outcome<Scanned<T>> {
        let state = &mut *self.state.borrow_mut();
        let mut has_filled = false;
        loop {
            if let Some(found) = find(state) {
                return Ok(Scanned::Found(found));
            }
            if std::mem::replace(&mut has_filled, true) && is_pause_due(world) {
                state.owes_pause = true;
                return Ok(Scanned::NotYet);
            }
            match state.fill() {
                Ok(0) => return Ok(Scanned::Ended),
                Ok(_) => state.wake_waiters(world, Direction::Read),
                Err(error) if error.kind() == ErrorKind::WouldBlock => {
                    if state.input.is_empty() && state.input.capacity() > KEPT_ROOM {
                        state.input = Vec::new();
                    }
                    return Ok(Scanned::NotYet);
                }
                Err(error) => return Err(self.fail(world, "read from", &error)),
            }
        }
    }

    fn fail(&self, world: &World, action: &str, error: &io::Error) -> Signal {
        io_error(world, action, &self.name, error)
    }

    /// For a change that the poller will not report, because another task has already taken it in.
    pub fn wake_waiters(&self, world: &World, direction: Direction) {
        self.state.borrow().wake_waiters(world, direction);
    }

    /// Reads until `find` gives how many bytes to hand out.
    fn read(&self, world: &World, find: fn(&mut State) -> Option<usize>, is_line: bool) -> Outcome<Reading> {
        let scanned = self.read_until(world, find)?;
        let state = &mut *self.state.borrow_mut();
        let size = match scanned {
            Scanned::Found(size) => size,
            Scanned::NotYet => return Ok(NOT_YET),
            Scanned::Ended if state.unread().is_empty() => return Ok(Either::Left(None)),
            Scanned::Ended => state.unread().len(),
        };
        let text = match str::from_utf8(&state.unread()[..size]) {
            Ok(text) => Ok(Str::new(world, if is_line { text.lines().next().unwrap_or_default() } else { text })),
            Err(error) => {
                let place = state.position + error.valid_up_to() + 1;
                Err(world
                    .throw(meguru_core::ErrorKind::IoError, format!("invalid UTF-8 at byte {place} of {}", self.name)))
            }
        };
        state.consume(size);
        Ok(Either::Left(Some(text?)))
    }
}

impl State {
    fn wake_waiters(&self, world: &World, direction: Direction) {
        if let (true, Some(endpoint)) = (self.is_registered, &self.endpoint) {
            meguru_tasks::wake_waiters(world, endpoint.as_fd(), direction);
        }
    }

    fn unread(&self) -> &[u8] {
        &self.input[self.consumed..]
    }

    fn consume(&mut self, size: usize) {
        (self.consumed, self.position, self.searched) = (self.consumed + size, self.position + size, 0);
    }

    /// Appends what has arrived to the input. A stream that was closed here has ended.
    fn fill(&mut self) -> io::Result<usize> {
        self.input.drain(..std::mem::take(&mut self.consumed));
        self.endpoint.as_mut().map_or(Ok(0), |endpoint| endpoint.read(&mut self.input))
    }

    fn find_line(&mut self) -> Option<usize> {
        let end = memchr::memchr(b'\n', &self.unread()[self.searched..]).map(|index| self.searched + index + 1);
        self.searched = self.unread().len();
        end
    }

    /// The text at the start of the input, or else the bytes there that can never become a character.
    fn find_text(&mut self) -> Option<usize> {
        match str::from_utf8(self.unread()) {
            Ok("") => None,
            Ok(text) => Some(text.len()),
            Err(error) if error.valid_up_to() > 0 => Some(error.valid_up_to()),
            Err(error) => error.error_len(),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        let endpoint = self.endpoint.as_mut().ok_or_else(closed)?;
        while !self.output.is_empty() {
            let written = endpoint.write(self.output.as_slices().0)?;
            self.output.drain(..written);
        }
        // This also moves its start back, so that the next message lies in one piece.
        self.output.clear();
        if self.output.capacity() > KEPT_ROOM {
            self.output = VecDeque::new();
        }
        endpoint.flush()
    }
}

fn closed() -> io::Error {
    io::Error::other("it has been closed")
}

builtins! {
    #[effects(EXTERNAL)]
    fn stream_read_line(world, stream: &Stream) -> Outcome<Reading> {
        stream.read(world, State::find_line, true)
    }

    #[effects(EXTERNAL)]
    fn stream_read(world, stream: &Stream) -> Outcome<Reading> {
        stream.read(world, State::find_text, false)
    }

    /// False if the task has to wait. Until all have arrived the bytes stay in the stream, so a cancellation loses none.
    #[effects(EXTERNAL)]
    fn stream_read_bytes(world, stream: &Stream, count: i64) -> Outcome<Either<Option<Handle<Bytes>>, bool>> {
        let count = count_to_read(world, count)?;
        if let Scanned::NotYet = stream.read_until(world, |state| (state.unread().len() >= count).then_some(()))? {
            return Ok(Either::Right(false));
        }
        let state = &mut *stream.state.borrow_mut();
        let bytes = state.unread()[..count.min(state.unread().len())].to_vec();
        state.consume(bytes.len());
        Ok(Either::Left(unless_ended(world, bytes, count)))
    }

    #[effects(EXTERNAL)]
    fn stream_queue_bytes(world, stream: &Stream, bytes: &Value) -> Outcome<()> {
        Data::of(world, bytes).map(|bytes| stream.queue(&bytes))
    }

    #[effects(EXTERNAL)]
    fn stream_queue(_world, stream: &Stream, text: Text) {
        stream.queue(text.as_bytes());
    }

    #[effects(EXTERNAL)]
    fn stream_flush(world, stream: &Stream) -> Outcome<bool> {
        stream.flush(world, "write to")
    }

    fn stream_wait(world, stream: &Stream, for_writing: bool) -> Outcome<Waiting> {
        let state = &mut *stream.state.borrow_mut();
        if std::mem::take(&mut state.owes_pause) {
            return Ok(Waiting::PAUSE);
        }
        let Some(endpoint) = &state.endpoint else { return Ok(Waiting::NOT) };
        if !state.is_registered {
            meguru_tasks::register(world, endpoint.as_fd()).map_err(|error| stream.fail(world, "wait for", &error))?;
            state.is_registered = true;
        }
        let direction = if for_writing { Direction::Write } else { Direction::Read };
        Ok(Waiting::until_ready(endpoint.as_fd(), endpoint.awaited(direction)))
    }

    /// False if the task has to wait.
    #[effects(EXTERNAL)]
    fn stream_close_write(world, stream: &Stream) -> Outcome<bool> {
        let result = stream.state.borrow_mut().endpoint.as_mut().map_or_else(|| Err(closed()), |end| end.close_write());
        match result {
            Ok(()) => Ok(true),
            Err(error) if error.kind() == ErrorKind::WouldBlock => Ok(false),
            Err(error) => Err(stream.fail(world, "stop writing to", &error)),
        }
    }

    #[effects(EXTERNAL)]
    fn stream_is_closed(_world, stream: &Stream) -> bool {
        stream.state.borrow().endpoint.is_none()
    }

    #[effects(EXTERNAL)]
    fn stream_close(world, stream: &Stream) {
        let state = stream.state.take();
        state.wake_waiters(world, Direction::Read);
        state.wake_waiters(world, Direction::Write);
    }
}

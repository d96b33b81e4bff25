//! Sockets and pipes. No operation blocks: one that cannot go on says so, and the library waits and tries again.

#![forbid(unsafe_code)]

use crate::bytes::{Bytes, Data, count_to_read, unless_ended};
use crate::io::io_error;
use meguru_core::host::children;
use meguru_core::{Either, Handle, Native, Outcome, Signal, Str, Text, World, builtins};
use meguru_tasks::{Direction, Waiting, is_pause_due};
use std::any::Any;
use std::cell::RefCell;
use std::collections::VecDeque;
use std::io::{self, ErrorKind};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};

crate::subject! {
    classes: [Stream],
    builtins: [BUILTINS],
    hako: ["streams.hako"],
}

const READ_SIZE: usize = 16 << 10;

/// Text, or null at the end of the stream, or false if the task has to wait.
type Reading = Either<Option<Str>, bool>;

const NOT_YET: Reading = Either::Right(false);

/// What a stream reads, writes or waits for. Its descriptor does not block.
pub trait Endpoint: AsFd + Any {}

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

    fn fail(&self, world: &World, action: &str, error: &io::Error) -> Signal {
        io_error(world, action, &self.name, error)
    }

    /// For a change that the poller will not report, because another task has already taken it in.
    pub fn wake_waiters(&self, world: &World, direction: Direction) {
        self.state.borrow().wake_waiters(world, direction);
    }

    /// Reads until `find` gives how many bytes to hand out.
    fn read(&self, world: &World, find: fn(&mut State) -> Option<usize>, is_line: bool) -> Outcome<Reading> {
        let state = &mut *self.state.borrow_mut();
        let mut has_filled = false;
        let size = loop {
            if let Some(size) = find(state) {
                break size;
            }
            if std::mem::replace(&mut has_filled, true) && is_pause_due(world) {
                state.owes_pause = true;
                return Ok(NOT_YET);
            }
            match state.fill() {
                Ok(0) if state.unread().is_empty() => return Ok(Either::Left(None)),
                Ok(0) => break state.unread().len(),
                Ok(_) => state.wake_waiters(world, Direction::Read),
                Err(error) if error.kind() == ErrorKind::WouldBlock => return Ok(NOT_YET),
                Err(error) => return Err(self.fail(world, "read from", &error)),
            }
        };
        let text = match str::from_utf8(&state.unread()[..size]) {
            Ok(text) => Ok(Str::new(world, if is_line { text.lines().next().unwrap_or_default() } else { text })),
            Err(error) => {
                let place = state.position + error.valid_up_to() + 1;
                Err(world
                    .throw(meguru_core::ErrorKind::IoError, format!("invalid UTF-8 at byte {place} of {}", self.name)))
            }
        };
        (state.consumed, state.position, state.searched) = (state.consumed + size, state.position + size, 0);
        Ok(Either::Left(Some(text?)))
    }
}

impl State {
    fn descriptor(&self) -> io::Result<BorrowedFd<'_>> {
        self.endpoint.as_deref().map(AsFd::as_fd).ok_or_else(|| io::Error::other("it has been closed"))
    }

    fn wake_waiters(&self, world: &World, direction: Direction) {
        if let (true, Ok(descriptor)) = (self.is_registered, self.descriptor()) {
            meguru_tasks::wake_waiters(world, descriptor, direction);
        }
    }

    fn unread(&self) -> &[u8] {
        &self.input[self.consumed..]
    }

    /// Appends what has arrived to the input. A stream that was closed here has ended.
    fn fill(&mut self) -> io::Result<usize> {
        self.input.drain(..std::mem::take(&mut self.consumed));
        let Ok(descriptor) = self.descriptor() else { return Ok(0) };
        let mut buffer = [std::mem::MaybeUninit::uninit(); READ_SIZE];
        let (arrived, _) = rustix::io::read(descriptor, &mut buffer)?;
        self.input.extend_from_slice(arrived);
        Ok(arrived.len())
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
        self.descriptor()?;
        while !self.output.is_empty() {
            let written = rustix::io::write(self.descriptor()?, self.output.as_slices().0)?;
            self.output.drain(..written);
        }
        Ok(())
    }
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

    #[effects(EXTERNAL)]
    fn stream_queue(_world, stream: &Stream, text: Text) {
        stream.state.borrow_mut().output.extend(text.as_bytes());
    }

    #[effects(EXTERNAL)]
    fn stream_flush(world, stream: &Stream) -> Outcome<bool> {
        let mut state = stream.state.borrow_mut();
        match state.flush() {
            Ok(()) => {
                state.wake_waiters(world, Direction::Write);
                Ok(true)
            }
            Err(error) if error.kind() == ErrorKind::WouldBlock => Ok(false),
            Err(error) => {
                // What cannot be written is kept only while another task waits to learn of the error too.
                state.output.truncate(1);
                Err(stream.fail(world, "write to", &error))
            }
        }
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
        Ok(Waiting::until_ready(endpoint.as_fd(), if for_writing { Direction::Write } else { Direction::Read }))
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

    /// False if the task has to wait. Until all have arrived the bytes stay in the stream, so a cancellation loses none.
    #[effects(EXTERNAL)]
    fn stream_read_bytes(world, stream: &Stream, count: i64) -> Outcome<Either<Option<Handle<Bytes>>, bool>> {
        let (count, state) = (count_to_read(world, count)?, &mut *stream.state.borrow_mut());
        while state.unread().len() < count {
            match state.fill() {
                Ok(0) => break,
                Ok(_) => state.wake_waiters(world, Direction::Read),
                Err(error) if error.kind() == ErrorKind::WouldBlock => return Ok(Either::Right(false)),
                Err(error) => return Err(stream.fail(world, "read from", &error)),
            }
            if state.unread().len() < count && is_pause_due(world) {
                state.owes_pause = true;
                return Ok(Either::Right(false));
            }
        }
        let size = count.min(state.unread().len());
        let bytes = state.unread()[..size].to_vec();
        (state.consumed, state.position, state.searched) = (state.consumed + size, state.position + size, 0);
        Ok(Either::Left(unless_ended(world, bytes, count)))
    }

    #[effects(EXTERNAL)]
    fn stream_queue_bytes(world, stream: &Stream, bytes: &meguru_core::Value) -> Outcome<()> {
        stream.state.borrow_mut().output.extend(Data::of(world, bytes)?.iter());
        Ok(())
    }
}

//! Sockets and pipes. No operation blocks: one that cannot go on says so, and the library waits and tries again.

use super::process::Process;
use super::wait::{self, Wait};
use super::{fairness, poller};
use crate::abi::Value;
use crate::builtins::Text;
use crate::handle::Handle;
use crate::input::io_error;
use crate::object::Native;
use crate::signature::Ty;
use crate::string::Str;
use crate::value::{Outcome, Signal};
use crate::world::World;
use crate::{builtins, children, image};
use mio::net::{TcpListener, TcpStream};
use std::collections::VecDeque;
use std::io::{self, ErrorKind};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::rc::Rc;

const READ_SIZE: usize = 16 << 10;
const NOT_YET: Value = Value::bool(false);

pub enum Endpoint {
    Listener(TcpListener),
    Connection(TcpStream),
    /// It keeps the process at its other end from being killed.
    Pipe {
        descriptor: OwnedFd,
        _process: Rc<Process>,
    },
    /// Readable when the process may have ended.
    Process(Rc<Process>),
    Closed,
}

pub struct Stream {
    pub endpoint: Endpoint,
    /// What error messages call it.
    pub name: String,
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
    pub fn create(world: &mut World, endpoint: Endpoint, name: String) -> Native<Handle> {
        let (input, output) = Default::default();
        let stream = Self {
            endpoint,
            name,
            is_registered: false,
            input,
            consumed: 0,
            searched: 0,
            position: 0,
            owes_pause: false,
            output,
        };
        if let Ok(descriptor) = stream.descriptor() {
            children::make_room_after(descriptor.as_raw_fd());
        }
        Handle::create(world, stream)
    }

    fn descriptor(&self) -> io::Result<BorrowedFd<'_>> {
        match &self.endpoint {
            Endpoint::Listener(listener) => Ok(listener.as_fd()),
            Endpoint::Connection(connection) => Ok(connection.as_fd()),
            Endpoint::Pipe { descriptor, .. } => Ok(descriptor.as_fd()),
            Endpoint::Process(process) => Ok(process.notices.as_fd()),
            Endpoint::Closed => Err(io::Error::other("it has been closed")),
        }
    }

    pub fn fail(&self, world: &mut World, action: &str, error: &io::Error) -> Signal {
        io_error(world, action, &self.name, error)
    }

    /// For a change that the poller will not report, because another task has already taken it in.
    pub fn wake_waiters(&self, world: &mut World, for_writing: bool) {
        if let (true, Ok(descriptor)) = (self.is_registered, self.descriptor()) {
            poller::wake_waiters(world, poller::key(descriptor.as_raw_fd(), for_writing));
        }
    }

    fn unread(&self) -> &[u8] {
        &self.input[self.consumed..]
    }

    /// Reads until `find` gives how many bytes to hand out. Null stands for the end.
    fn read(&mut self, world: &mut World, find: fn(&mut Self) -> Option<usize>, is_line: bool) -> Outcome<Value> {
        let mut has_filled = false;
        let size = loop {
            if let Some(size) = find(self) {
                break size;
            }
            if std::mem::replace(&mut has_filled, true) && fairness::is_pause_due(world) {
                self.owes_pause = true;
                return Ok(NOT_YET);
            }
            match self.fill() {
                Ok(0) if self.unread().is_empty() => return Ok(Value::NULL),
                Ok(0) => break self.unread().len(),
                Ok(_) => self.wake_waiters(world, false),
                Err(error) if error.kind() == ErrorKind::WouldBlock => return Ok(NOT_YET),
                Err(error) => return Err(self.fail(world, "read from", &error)),
            }
        };
        let text = match str::from_utf8(&self.unread()[..size]) {
            Ok(text) => {
                Ok(Str::new(world, if is_line { text.lines().next().unwrap_or_default() } else { text }).into())
            }
            Err(error) => {
                let message =
                    format!("invalid UTF-8 at byte {} of {}", self.position + error.valid_up_to() + 1, self.name);
                Err(world.throw(image::ErrorKind::IoError, message))
            }
        };
        (self.consumed, self.position, self.searched) = (self.consumed + size, self.position + size, 0);
        text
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
    #[result(Ty::Or(&[Ty::Str, Ty::Null, Ty::Bool]))]
    fn stream_read_line(world, mut stream: Native<Handle>) -> Outcome<Value> {
        stream.open::<Stream>(world)?.read(world, Stream::find_line, true)
    }

    #[effects(EXTERNAL)]
    #[result(Ty::Or(&[Ty::Str, Ty::Null, Ty::Bool]))]
    fn stream_read(world, mut stream: Native<Handle>) -> Outcome<Value> {
        stream.open::<Stream>(world)?.read(world, Stream::find_text, false)
    }

    #[effects(EXTERNAL)]
    fn stream_queue(world, mut stream: Native<Handle>, text: Text) -> Outcome<()> {
        stream.open::<Stream>(world)?.output.extend(text.0.as_bytes());
        Ok(())
    }

    #[effects(EXTERNAL)]
    fn stream_flush(world, mut stream: Native<Handle>) -> Outcome<bool> {
        let stream = stream.open::<Stream>(world)?;
        match stream.flush() {
            Ok(()) => {
                stream.wake_waiters(world, true);
                Ok(true)
            }
            Err(error) if error.kind() == ErrorKind::WouldBlock => Ok(false),
            Err(error) => {
                // What cannot be written is kept only while another task waits to learn of the error too.
                stream.output.truncate(1);
                Err(stream.fail(world, "write to", &error))
            }
        }
    }

    #[effects(WAITS, EXTERNAL, REENTERS)]
    fn stream_wait(world, mut stream: Native<Handle>, for_writing: bool) -> Outcome<()> {
        let stream = stream.open::<Stream>(world)?;
        if std::mem::take(&mut stream.owes_pause) {
            return Err(fairness::pause(world));
        }
        let Ok(descriptor) = stream.descriptor().map(|descriptor| descriptor.as_raw_fd()) else { return Ok(()) };
        if !stream.is_registered {
            poller::register(world, descriptor).map_err(|error| stream.fail(world, "wait for", &error))?;
            stream.is_registered = true;
        }
        Err(wait::until(world, Wait::Readiness(poller::key(descriptor, for_writing))))
    }

    #[effects(EXTERNAL)]
    fn stream_is_closed(world, mut stream: Native<Handle>) -> Outcome<bool> {
        Ok(matches!(stream.open::<Stream>(world)?.endpoint, Endpoint::Closed))
    }

    #[effects(EXTERNAL)]
    fn stream_close(world, mut stream: Native<Handle>) -> Outcome<()> {
        let stream = stream.open::<Stream>(world)?;
        stream.wake_waiters(world, false);
        stream.wake_waiters(world, true);
        stream.endpoint = Endpoint::Closed;
        (stream.input, stream.consumed, stream.searched, stream.output) = Default::default();
        Ok(())
    }
}

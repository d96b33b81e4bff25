//! Child processes, started from a list of arguments and never through a shell.

#![forbid(unsafe_code)]

use crate::io::io_error;
use crate::streams::{Endpoint, Stream};
use meguru_core::host::children::{self, Child};
use meguru_core::host::output;
use meguru_core::host::signals::SIGNALLED;
use meguru_core::{Array, ErrorKind, Handle, Outcome, Str, World, builtins};
use meguru_tasks::Direction;
use signal_hook::SigId;
use signal_hook::consts::SIGCHLD;
use signal_hook::low_level::{pipe, unregister};
use std::cell::RefCell;
use std::io::{self, Read};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Stdio};
use std::rc::Rc;
use std::sync::PoisonError;

crate::subject! {
    classes: [],
    builtins: [BUILTINS],
    hako: ["process.hako"],
}

/// Dropping it kills the child if that still runs.
struct Process {
    child: RefCell<Child>,
    /// Receives a byte whenever any child ends.
    notices: UnixStream,
    subscription: SigId,
}

impl Process {
    fn start(command: &mut Command) -> io::Result<Self> {
        let (notices, notifier) = UnixStream::pair()?;
        children::make_room_after(notices.as_raw_fd());
        notices.set_nonblocking(true)?;
        let subscription = pipe::register(SIGCHLD, notifier)?;
        let child = Child::start(command).inspect_err(|_| {
            unregister(subscription);
        })?;
        Ok(Self { child: RefCell::new(child), notices, subscription })
    }

    fn exit_code(&self) -> io::Result<Option<i32>> {
        while (&self.notices).read(&mut [0; 256]).is_ok_and(|size| size > 0) {}
        let status = self.child.borrow_mut().status()?;
        Ok(status.and_then(|status| status.code().or(status.signal().map(|signal| SIGNALLED + signal))))
    }

    fn take_pipe(&self, number: i64) -> io::Result<(OwnedFd, &'static str)> {
        let Child(child) = &mut *self.child.borrow_mut();
        let (pipe, name) = match number {
            0 => (child.stdin.take().map(OwnedFd::from), "input"),
            1 => (child.stdout.take().map(OwnedFd::from), "output"),
            _ => (child.stderr.take().map(OwnedFd::from), "error output"),
        };
        let pipe = pipe.ok_or(io::ErrorKind::NotFound)?;
        rustix::io::ioctl_fionbio(&pipe, true)?;
        Ok((pipe, name))
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        unregister(self.subscription);
    }
}

/// It is readable when the process may have ended.
impl AsFd for Process {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.notices.as_fd()
    }
}

impl Endpoint for Rc<Process> {}

struct Pipe {
    descriptor: OwnedFd,
    /// Keeps the process at the other end from being killed.
    _process: Rc<Process>,
}

impl AsFd for Pipe {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.descriptor.as_fd()
    }
}

impl Endpoint for Pipe {}

fn command_from(world: &World, words: &Array) -> Outcome<Command> {
    let words = words.iter().map(|word| {
        word.as_str()
            .cloned()
            .ok_or_else(|| world.type_error("a command is an array of strings, but one is {type}", [&word]))
    });
    let words: Vec<Str> = words.collect::<Outcome<_>>()?;
    let Some((program, arguments)) = words.split_first() else {
        return Err(world.throw(ErrorKind::ValueError, "a command needs at least the name of a program"));
    };
    let mut command = Command::new(&**program);
    command.args(arguments.iter().map(|argument| &**argument));
    command.envs(world.program().environment.read().unwrap_or_else(PoisonError::into_inner).iter());
    Ok(command)
}

builtins! {
    #[effects(EXTERNAL)]
    fn process_start(world, words: &Array, directory: &Str, has_pipes: bool) -> Outcome<Handle<Stream>> {
        let mut command = command_from(world, words)?;
        let mut name = command.get_program().to_string_lossy().into_owned();
        if &**directory != "." {
            command.current_dir(&**directory);
            name = format!("{name} in {directory}");
        }
        if has_pipes {
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        }
        output::flush();
        match Process::start(&mut command) {
            Ok(process) => Ok(Stream::create(world, Rc::new(process), name)),
            Err(error) => Err(io_error(world, "start", &name, &error)),
        }
    }

    #[effects(EXTERNAL)]
    fn process_pipe(world, process: &Stream, number: i64) -> Outcome<Handle<Stream>> {
        process.with_endpoint(world, "open a pipe to", |owner: &Rc<Process>| {
            let (descriptor, name) = owner.take_pipe(number)?;
            let pipe = Pipe { descriptor, _process: owner.clone() };
            Ok(Stream::create(world, pipe, format!("the {name} of {}", process.name)))
        })
    }

    #[effects(EXTERNAL)]
    fn process_exit_code(world, process: &Stream) -> Outcome<Option<i64>> {
        let code = process.with_endpoint(world, "wait for", |process: &Rc<Process>| process.exit_code())?;
        if code.is_some() {
            process.wake_waiters(world, Direction::Read);
        }
        Ok(code.map(i64::from))
    }

    #[effects(EXTERNAL)]
    fn process_kill(world, process: &Stream) -> Outcome<()> {
        process.with_endpoint(world, "kill", |process: &Rc<Process>| process.child.borrow_mut().0.kill())
    }
}

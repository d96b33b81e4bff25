//! Child processes, started from a list of arguments and never through a shell.

use super::stream::{Endpoint, Stream};
use crate::array::Array;
use crate::children::{self, Child};
use crate::handle::Handle;
use crate::image::ErrorKind;
use crate::input::io_error;
use crate::object::Native;
use crate::signals::SIGNALLED;
use crate::string::Str;
use crate::value::Outcome;
use crate::world::World;
use crate::{builtins, output};
use signal_hook::SigId;
use signal_hook::consts::SIGCHLD;
use signal_hook::low_level::{pipe, unregister};
use std::cell::RefCell;
use std::io::{self, Read};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Stdio};
use std::rc::Rc;
use std::sync::PoisonError;

/// Dropping it kills the child if that still runs.
pub struct Process {
    child: RefCell<Child>,
    /// Receives a byte whenever any child ends.
    pub notices: UnixStream,
    subscription: SigId,
}

impl Process {
    fn start(command: &mut Command) -> io::Result<Self> {
        let (notices, notifier) = UnixStream::pair()?;
        children::make_room_after(notices.as_raw_fd());
        notices.set_nonblocking(true)?;
        let subscription = pipe::register(SIGCHLD, notifier)?;
        let child = Child::start(command).inspect_err(|_| _ = unregister(subscription))?;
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

fn command_from(world: &mut World, words: Native<Array>) -> Outcome<Command> {
    let words = words.iter().map(|word| {
        word.as_str().ok_or_else(|| world.type_error("a command is an array of strings, but one is {type}", &[word]))
    });
    let words: Vec<Str> = words.collect::<Outcome<_>>()?;
    let Some((program, arguments)) = words.split_first() else {
        return Err(world.throw(ErrorKind::ValueError, "a command needs at least the name of a program"));
    };
    let mut command = Command::new(&**program);
    command.args(arguments.iter().map(|argument| &**argument));
    command.envs(world.program.environment.read().unwrap_or_else(PoisonError::into_inner).iter());
    Ok(command)
}

fn with_process<T>(
    world: &mut World,
    mut handle: Native<Handle>,
    action: &str,
    operation: impl FnOnce(&mut World, &Stream, &Rc<Process>) -> io::Result<T>,
) -> Outcome<T> {
    let stream = handle.open::<Stream>(world)?;
    let result = match &stream.endpoint {
        Endpoint::Process(process) => operation(world, stream, process),
        _ => Err(io::Error::other("it is not a process")),
    };
    result.map_err(|error| stream.fail(world, action, &error))
}

builtins! {
    #[effects(EXTERNAL)]
    fn process_start(world, words: Native<Array>, directory: Str, has_pipes: bool) -> Outcome<Native<Handle>> {
        let mut command = command_from(world, words)?;
        let mut name = command.get_program().to_string_lossy().into_owned();
        if &*directory != "." {
            command.current_dir(&*directory);
            name = format!("{name} in {}", &*directory);
        }
        if has_pipes {
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        }
        output::flush();
        match Process::start(&mut command) {
            Ok(process) => Ok(Stream::create(world, Endpoint::Process(Rc::new(process)), name)),
            Err(error) => Err(io_error(world, "start", &name, &error)),
        }
    }

    #[effects(EXTERNAL)]
    fn process_pipe(world, process: Native<Handle>, number: i64) -> Outcome<Native<Handle>> {
        with_process(world, process, "open a pipe to", |world, stream, process| {
            let (descriptor, name) = process.take_pipe(number)?;
            let pipe = Endpoint::Pipe { descriptor, _process: process.clone() };
            Ok(Stream::create(world, pipe, format!("the {name} of {}", stream.name)))
        })
    }

    #[effects(EXTERNAL)]
    fn process_exit_code(world, process: Native<Handle>) -> Outcome<Option<i64>> {
        with_process(world, process, "wait for", |world, stream, process| {
            Ok(process.exit_code()?.inspect(|_| stream.wake_waiters(world, false)).map(i64::from))
        })
    }

    #[effects(EXTERNAL)]
    fn process_kill(world, process: Native<Handle>) -> Outcome<()> {
        with_process(world, process, "kill", |_, _, process| process.child.borrow_mut().0.kill())
    }
}

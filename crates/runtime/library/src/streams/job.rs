//! Work that can only be done by blocking. It gets a thread, and its task waits for it as for a stream.

use super::{Endpoint, Stream};
use crate::io::io_error;
use meguru_core::{Handle, Outcome, World};
use std::io::{self, PipeReader};
use std::os::fd::{AsFd, BorrowedFd};
use std::sync::mpsc::{self, Receiver};

const STACK_SIZE: usize = 512 << 10;

/// Releasing it does not stop the work, whose result is then dropped.
pub struct Job<T> {
    /// Its other end is closed once the result has been sent.
    bell: PipeReader,
    result: Receiver<io::Result<T>>,
}

impl<T: Send + 'static> Job<T> {
    /// A failure says "cannot `action` `name`".
    pub fn start(
        world: &World,
        action: &str,
        name: &str,
        work: impl FnOnce() -> io::Result<T> + Send + 'static,
    ) -> Outcome<Handle<Stream>> {
        let job = Self::spawn(work).map_err(|error| io_error(world, action, name, &error))?;
        Ok(Stream::create(world, job, name.into()))
    }

    fn spawn(work: impl FnOnce() -> io::Result<T> + Send + 'static) -> io::Result<Self> {
        let (bell, clapper) = io::pipe()?;
        let (sender, result) = mpsc::sync_channel(1);
        std::thread::Builder::new().stack_size(STACK_SIZE).spawn(move || {
            _ = sender.send(work());
            drop(clapper);
        })?;
        Ok(Self { bell, result })
    }

    /// Blocks until the work is done.
    pub fn join(&self) -> io::Result<T> {
        self.result.recv().map_err(io::Error::other)?
    }

    /// None until the work is done.
    pub fn result(&self) -> io::Result<Option<T>> {
        self.result.try_recv().ok().transpose()
    }
}

impl<T> AsFd for Job<T> {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.bell.as_fd()
    }
}

impl<T: 'static> Endpoint for Job<T> {}

//! Standalone executables: a copy of a runner with a compiled program after its end, so that no linker is needed.
//!
//! The copy has one byte changed, which tells it to run that program. Stripping or cutting the file leaves the byte, so
//! a damaged copy says so rather than acting as what it was copied from.

use crate::{OWN_EXECUTABLE, sealed};
use meguru_abi::Executable;
use std::fs::File;
use std::io::{self, Read, Seek};
use std::os::fd::AsRawFd;
use std::process::Command;

const AS_INSTALLED: u8 = b'i';
const STANDALONE: u8 = b's';

/// The executable's role, and then a number that is drawn whenever this crate is compiled. Cargo does that after any
/// change to the runtime or the ABI, so two executables with one mark have the same of both.
static MARK: [u8; 32] = {
    let mut mark = const_random::const_random!([u8; 32]);
    mark[0] = AS_INSTALLED;
    mark
};

fn mark() -> [u8; 32] {
    // The compiler must not assume that the bytes are those written above, nor make a second copy of them.
    *std::hint::black_box(&MARK)
}

pub fn is_standalone() -> bool {
    let [role, ..] = mark();
    role == STANDALONE
}

pub fn read() -> io::Result<Executable> {
    sealed::read(&File::open(OWN_EXECUTABLE)?)
}

/// An executable of this very build. It is held open, so an upgrade cannot put another in its place.
pub struct Runner(File);

impl Runner {
    pub const FILE_NAME: &str = "meguru-runner";

    /// The one with no compiler in it, if it lies beside this executable and is of the same build.
    pub fn small() -> Option<Runner> {
        let path = std::fs::read_link(OWN_EXECUTABLE).ok()?.with_file_name(Runner::FILE_NAME);
        let runner = Runner(File::open(path).ok()?);
        runner.content().is_ok().then_some(runner)
    }

    pub fn this_executable() -> io::Result<Runner> {
        File::open(OWN_EXECUTABLE).map(Runner)
    }

    /// Its bytes, and the place of the mark among them.
    fn content(&self) -> io::Result<(Vec<u8>, usize)> {
        let (mut file, mut bytes) = (&self.0, Vec::new());
        file.rewind()?;
        file.read_to_end(&mut bytes)?;
        let at = memchr::memmem::find(&bytes, &mark()).ok_or_else(|| io::Error::other("the runner is damaged"))?;
        Ok((bytes, at))
    }

    /// The bytes of an executable that runs the program which is then put, sealed, after them.
    pub fn standalone(&self) -> io::Result<Vec<u8>> {
        let (mut bytes, role) = self.content()?;
        bytes[role] = STANDALONE;
        Ok(bytes)
    }

    pub(crate) fn command(&self) -> Command {
        Command::new(format!("/proc/self/fd/{}", self.0.as_raw_fd()))
    }
}

//! The children of the process, in whichever world they were started, and the limit on descriptors that they get.

use rustix::process::{Pid, Resource, Rlimit, Signal, getrlimit, kill_process, setrlimit};
use std::collections::BTreeSet;
use std::io;
use std::os::fd::RawFd;
use std::os::unix::process::CommandExt;
use std::process::{self, Command, ExitStatus};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

/// More descriptors than any one operation opens.
const SPARE_DESCRIPTORS: u64 = 64;

static GIVEN_LIMIT: LazyLock<Rlimit> = LazyLock::new(|| getrlimit(Resource::Nofile));

struct Children {
    /// Those that have not been waited for, so that no other process can have their ids.
    ids: BTreeSet<u32>,
    has_raised_limit: bool,
}

fn lock() -> MutexGuard<'static, Children> {
    static CHILDREN: Mutex<Children> = Mutex::new(Children { ids: BTreeSet::new(), has_raised_limit: false });
    CHILDREN.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Dropping it kills the child if that still runs.
pub struct Child(pub process::Child);

impl Child {
    pub fn start(command: &mut Command) -> io::Result<Self> {
        let mut children = lock();
        if children.has_raised_limit {
            let given = *GIVEN_LIMIT;
            // SAFETY: between `fork` and `exec` this makes one system call, and neither locks nor allocates.
            unsafe { command.pre_exec(move || Ok(setrlimit(Resource::Nofile, given)?)) };
        }
        let child = command.spawn()?;
        children.ids.insert(child.id());
        Ok(Self(child))
    }

    pub fn status(&mut self) -> io::Result<Option<ExitStatus>> {
        let mut children = lock();
        let status = self.0.try_wait()?;
        if status.is_some() {
            children.ids.remove(&self.0.id());
        }
        Ok(status)
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        // Only a child that was killed is sure to end, and there is nobody left to tell of an error.
        let killed = self.0.kill();
        lock().ids.remove(&self.0.id());
        _ = killed.and_then(|()| self.0.wait());
    }
}

/// For the end of the process: no child can be started after this.
pub fn kill_all() {
    let children = lock();
    for id in children.ids.iter().filter_map(|&id| Pid::from_raw(id as i32)) {
        _ = kill_process(id, Signal::KILL);
    }
    std::mem::forget(children);
}

/// Raises the soft limit on descriptors, usually 1,024, once `newest` is halfway there. It is left alone until then,
/// because giving a child the old limit back takes a `fork`, whose cost grows with the heap.
pub fn make_room_after(newest: RawFd) {
    let given = *GIVEN_LIMIT;
    let is_near = given.current.is_some_and(|limit| newest as u64 + SPARE_DESCRIPTORS >= limit / 2);
    if is_near && given.current != given.maximum && !std::mem::replace(&mut lock().has_raised_limit, true) {
        // If this is refused, the limit shows as an `IoError` once it is reached.
        _ = setrlimit(Resource::Nofile, Rlimit { current: given.maximum, ..given });
    }
}

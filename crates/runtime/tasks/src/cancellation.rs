//! Runs the handlers of generators and continuations that will never be resumed.

use crate::chain::{self, Chain};
use crate::control::Scheduled;
use crate::reply::Reply;
use crate::scope::Detached;
use meguru_core::{Element, Failure, Handle, Outcome, World, builtins};

/// Frames that are not running, with the task scopes that they have open.
#[derive(Default)]
pub struct Suspended {
    pub chain: Chain,
    pub scopes: Detached,
}

impl From<Chain> for Suspended {
    #[inline]
    fn from(chain: Chain) -> Self {
        Self { chain, scopes: Detached::default() }
    }
}

impl Suspended {
    /// Frees the frames, or queues them if they have handlers. This never runs the program's code.
    #[inline(always)]
    pub fn abandon(self, world: &World) {
        if self.chain.has_handlers(world) {
            world.control().abandoned.borrow_mut().push(self);
            world.shared_words().cancellations.set(1);
        } else {
            self.chain.discard(world);
        }
    }

    /// The same, for a `drop`.
    #[inline(always)]
    pub fn abandon_here(self) {
        if !self.chain.is_empty() {
            World::with_current(|world| self.abandon(world));
        }
    }

    /// Runs the handlers, and gives the failure of the last that threw.
    pub fn cancel(self, world: &World) -> Option<Handle<Failure>> {
        // The count keeps a failed scope among these frames from taking the cancellation for its own.
        let task = world.control().task();
        task.interruptions.update(|count| count + 1);
        self.scopes.attach(world);
        let result = self.chain.drive_without_suspending(world, Reply::CANCEL);
        task.interruptions.update(|count| count - 1);
        leave_cancelled_chain(&result).cloned()
    }
}

/// The failure that `result` is, if any, which a `catch` may take from here on.
pub fn leave_cancelled_chain(result: &Reply) -> Option<&Handle<Failure>> {
    let failure = result.failure()?;
    failure.cancelling.set(false);
    Some(failure)
}

/// Keeps the text of a failure that has nowhere to go, for the end of the world.
pub fn report_later(world: &World, failure: &Failure) {
    let report = failure.report(world);
    world.control().reports.borrow_mut().push(report);
}

#[inline]
pub fn are_pending(world: &World) -> bool {
    world.shared_words().cancellations.get() != 0
}

#[inline]
pub fn run_pending(world: &World) {
    #[inline(never)]
    fn run(world: &World) {
        run_cancellations(world);
    }
    if are_pending(world) {
        run(world);
    }
}

builtins! {
    #[effects(EXTERNAL, REENTERS)]
    fn run_cancellations(world) {
        // On a full stack they stay queued for a caller further up.
        while !chain::stack_is_full(world) && world.shared_words().cancellations.take() != 0 {
            // What a handler releases is cancelled within that handler, before the rest of this batch.
            for suspended in world.control().abandoned.take() {
                if let Some(failure) = suspended.cancel(world) {
                    report_later(world, &failure);
                }
            }
        }
    }

    #[effects(EXTERNAL, REENTERS)]
    fn refuse_suspension(world) -> Outcome<Element> {
        let captured = Chain::captured(world);
        captured.drive_without_suspending(world, chain::refuse_in_handler(world)).into_element()
    }
}

//! Runs the handlers of generators and continuations that will never be resumed.

use super::chain::{self, CANCEL, Chain};
use super::scope::Detached;
use crate::abi::Value;
use crate::builtins;
use crate::builtins::Element;
use crate::failure::Failure;
use crate::object::Native;
use crate::value::{Outcome, Signal};
use crate::world::World;

/// Frames that are not running, with the task scopes that they have open.
#[derive(Clone, Copy, Default)]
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
    pub fn abandon(self, world: &mut World) {
        if self.chain.has_handlers(world) {
            world.control.abandoned.push(self);
            world.cancellations = 1;
        } else {
            self.chain.discard(world);
        }
    }

    /// Runs the handlers, and gives the failure of the last that threw.
    pub fn cancel(self, world: &mut World) -> Option<Native<Failure>> {
        // The count keeps a failed scope among these frames from taking the cancellation for its own.
        let mut task = world.control.task();
        task.interruptions += 1;
        self.scopes.attach(world);
        let result = self.chain.drive_without_suspending(world, CANCEL);
        task.interruptions -= 1;
        let failure = leave_cancelled_chain(result);
        if failure.is_none() {
            chain::release_result(world, result);
        }
        failure
    }
}

/// The failure that `result` is, if any, which a `catch` may take from here on.
pub fn leave_cancelled_chain(result: Value) -> Option<Native<Failure>> {
    let mut failure = result.as_signal()?.failure()?;
    failure.cancelling = false;
    Some(failure)
}

/// Keeps the text of a failure that has nowhere to go, for the end of the world.
pub fn report_later(world: &mut World, failure: Native<Failure>) {
    let report = crate::failure::report(world, failure);
    world.control.reports.push(report);
    world.release(failure);
}

#[inline]
pub fn run_pending(world: &mut World) {
    if world.cancellations != 0 {
        run_cancellations(world);
    }
}

builtins! {
    #[effects(EXTERNAL, REENTERS)]
    fn run_cancellations(world) {
        // On a full stack they stay queued for a caller further up.
        while !chain::stack_is_full(world) && std::mem::take(&mut world.cancellations) != 0 {
            // What a handler releases is cancelled within that handler, before the rest of this batch.
            for suspended in std::mem::take(&mut world.control.abandoned) {
                if let Some(failure) = suspended.cancel(world) {
                    report_later(world, failure);
                }
            }
        }
    }

    #[effects(EXTERNAL, REENTERS)]
    fn refuse_suspension(world) -> Outcome<Element> {
        let captured = Chain::captured(world);
        let refusal = chain::refuse_in_handler(world);
        outcome(captured.drive_without_suspending(world, refusal))
    }
}

/// The result of a drive, as a built-in returns it.
#[inline(always)]
pub fn outcome(result: Value) -> Result<Element, Signal> {
    result.as_signal().map_or(Ok(Element(result)), Err)
}

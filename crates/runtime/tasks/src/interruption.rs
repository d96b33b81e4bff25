//! What a world does once a signal has interrupted the program.

use crate::control::Scheduled;
use crate::{lifecycle, scope};
use meguru_core::host::signals;
use meguru_core::{Signal, World};

/// Cancels the tasks of an interrupted world, and with them those of their scopes.
#[inline]
pub fn heed(world: &World) {
    if signals::is_interrupted() {
        scope::cancel_members(world, None);
    }
}

/// For the failure of a built-in that blocks its world: if an interruption cut it short, its task is cancelled instead.
#[cold]
pub fn cancel_if_interrupted(world: &World, failure: Signal) -> Signal {
    if !signals::is_interrupted() {
        return failure;
    }
    world.control().task().interruptions.update(|count| count + 1);
    Signal::CANCEL
}

/// For a print that nobody will read. It cannot cancel its task on the spot, since it may be part of a handler.
#[cold]
pub fn end_for_closed_output(world: &World) {
    signals::interrupt_for_closed_output();
    if !world.program().image.has_handlers {
        lifecycle::end_at_once(world);
    }
}

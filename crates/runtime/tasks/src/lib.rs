//! Generators, continuations, tasks and worlds.
//!
//! All rest on one mechanism. A built-in that has to suspend records a request and returns `SUSPEND`; each compiled
//! caller saves its frame and returns `SUSPEND` in turn. The first driver that the signal reaches takes the frames as a
//! chain, and either grants the request or passes it on behind one frame of its own. So nothing records which
//! delimiters are open, and a wait begins only when it reaches the root of its task.

mod cancellation;
mod chain;
mod channel;
mod continuation;
mod control;
mod fairness;
mod frame;
mod generator;
mod interruption;
mod lifecycle;
mod mailbox;
mod peer;
mod poller;
mod queue;
mod reply;
mod scheduler;
mod scope;
mod sharing;
mod task;
#[cfg(test)]
mod tests;
mod timers;
mod wait;

pub use fairness::{is_alone, is_pause_due};
pub use frame::Resume;
pub use interruption::{cancel_if_interrupted, end_for_closed_output};
pub use lifecycle::run;
pub use poller::{Direction, register, wake_waiters};
pub use wait::Waiting;

use meguru_abi::class;
use meguru_abi::signature::Builtin;

pub const BUILTINS: &[&[Builtin]] = &[
    cancellation::BUILTINS,
    generator::BUILTINS,
    continuation::BUILTINS,
    task::BUILTINS,
    scope::BUILTINS,
    timers::BUILTINS,
    fairness::BUILTINS,
    channel::BUILTINS,
    peer::BUILTINS,
    lifecycle::BUILTINS,
];

meguru_core::numbered_classes! {
    generator::Generator = class::GENERATOR,
    continuation::Continuation = class::CONTINUATION,
    task::Task = class::FUTURE,
    channel::Channel = class::CHANNEL,
    peer::Peer = class::WORLD,
    scope::Scope = class::TASK_SCOPE,
    continuation::DelimiterFrame = class::FIRST_OTHER,
    generator::GeneratorFrame = class::FIRST_OTHER + 1,
    generator::SpliceFrame = class::FIRST_OTHER + 2,
    generator::WalkFrame = class::FIRST_OTHER + 3,
    sharing::SharedRest = class::FIRST_OTHER + 4,
}

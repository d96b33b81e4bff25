//! Random Hako programs, run through every mode of a `meguru` binary and shrunk when they fail.

mod campaign;
mod control;
mod mixed;
mod program;
mod runner;
mod shrink;
mod tree;

pub use campaign::{Campaign, Failure, Report};
pub use program::{Outcome, Program};

//! Faults of the compiler itself.

use crate::Span;
use std::panic::{AssertUnwindSafe, catch_unwind};

/// A fault of the compiler, never of the program.
#[derive(Debug)]
pub struct InternalError {
    pub pass: &'static str,
    pub span: Span,
    pub message: String,
}

/// Runs `work`, and turns a panic into an error that names the pass and the place.
pub fn guarded<T>(pass: &'static str, span: Span, work: impl FnOnce() -> T) -> Result<T, InternalError> {
    catch_unwind(AssertUnwindSafe(work)).map_err(|panic| {
        let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        InternalError { pass, span, message: message.unwrap_or("it panicked").into() }
    })
}

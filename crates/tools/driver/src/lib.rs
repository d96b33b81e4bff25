//! The compiler as a library, for the command and the editor. It prints nothing.

pub mod cache;
mod interpret;
mod pipeline;
mod release;
mod threads;

pub use interpret::interpret;
pub use pipeline::*;
pub use release::{to_release, to_release_in};
pub use threads::with_threads;

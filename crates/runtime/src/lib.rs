//! What a compiled Hako program needs while it runs. This crate knows nothing of the compiler.

pub mod abi;
pub mod array;
pub mod builtins;
mod children;
pub mod control;
pub mod equality;
pub mod failure;
pub mod files;
pub mod handle;
pub mod heap;
pub mod input;
pub mod json;
pub mod map;
pub mod memory;
pub mod number;
pub mod object;
pub mod operators;
pub mod output;
pub mod program;
pub mod record;
pub mod regex;
pub mod signals;
pub mod string;
pub mod system;
#[cfg(test)]
mod tests;
pub mod text;
pub mod value;
pub mod weak;
pub mod world;

pub use builtins::catalog;
pub use control::{Resume, run};
pub use heap::HUGE_PAGE;
pub use meguru_abi::{image, signature};
pub use program::Options;
pub use world::World;

/// The part of the standard library that is written in Hako: each file's name and text.
const LIBRARY: &[(&str, &str)] = &[
    ("language.hako", include_str!("../library/language.hako")),
    ("core.hako", include_str!("../library/core.hako")),
    ("collections.hako", include_str!("../library/collections.hako")),
    ("text.hako", include_str!("../library/text.hako")),
    ("files.hako", include_str!("../library/files.hako")),
    ("assert.hako", include_str!("../library/assert.hako")),
    ("system.hako", include_str!("../library/system.hako")),
];

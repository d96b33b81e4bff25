//! What a compiled Hako program needs while it runs. This crate knows nothing of the compiler.

pub mod abi;
pub mod image;
pub mod signature;

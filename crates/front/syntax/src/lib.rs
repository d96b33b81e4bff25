//! Hako source text: its tokens, syntax tree and layout. This crate knows nothing of names or types.

pub mod ast;
mod format;
pub mod lexer;
pub mod parser;
mod print;
pub mod token;

pub use format::format;
pub use parser::{Parsed, foreign, parse};
pub use print::print_ast;

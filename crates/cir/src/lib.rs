//! The semantic layer: from the syntax tree to JoinIR. This crate knows nothing of MIR or machine code.

#![forbid(unsafe_code)]

pub mod check;
pub mod driver;
mod heap_graph;
pub mod input;
pub mod ir;
pub mod layout;
pub mod matching;
pub mod module;
pub mod passes;
pub mod program;
pub mod resolve;
pub mod rules;
pub mod specialize;
pub mod types;

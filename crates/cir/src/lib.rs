//! The semantic layer: from the syntax tree to JoinIR. This crate knows nothing of MIR or machine code.

#![forbid(unsafe_code)]

pub mod check;
pub mod input;
pub mod ir;
pub mod matching;
pub mod program;
pub mod resolve;
pub mod rules;
pub mod types;

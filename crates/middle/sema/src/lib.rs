//! What a program means, and what is wrong with it: from the syntax tree to CIR, and every diagnostic.

#![forbid(unsafe_code)]

pub mod check;
pub mod input;
pub mod matching;
pub mod resolve;

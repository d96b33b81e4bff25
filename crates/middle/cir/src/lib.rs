//! CIR, the structured IR of the middle: its nodes, its types, the declarations that it refers to, its verifier and
//! its printer. This crate has no pass.

#![forbid(unsafe_code)]

mod ids;
pub mod ir;
pub mod print;
pub mod program;
pub mod rules;
pub mod types;

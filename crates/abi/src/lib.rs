//! The contract between the compiler, generated code and the runtime: how values lie in memory, what a program tells
//! the runtime, and what the runtime offers. This crate has no code of the runtime.

mod builtin_id;
mod catalog;
mod executable;
pub mod format;
pub mod image;
mod layout;
pub mod signature;

pub use builtin_id::BuiltinId;
pub use catalog::{Catalog, NativeClass};
pub use executable::{Code, Executable, NamedCode};
pub use layout::*;

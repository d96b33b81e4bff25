//! Hako source text and its syntax tree. This crate knows nothing of names or types.

pub mod ast;
pub mod diagnostic;
pub mod load;
pub mod source;

pub use diagnostic::{Diagnostic, Note, Severity, suggest};
pub use load::{Import, Loaded, LoadedFile};
pub use source::{FileId, LineColumn, SourceFile, Sources, Span};

//! Hako source text: its tokens, syntax tree, modules and layout. This crate knows nothing of names or types.

pub mod ast;
pub mod diagnostic;
mod format;
pub mod lexer;
pub mod load;
pub mod parser;
mod print;
pub mod source;
pub mod token;

pub use diagnostic::{Diagnostic, Note, Severity, did_you_mean, suggest};
pub use format::format;
pub use load::{Import, Loaded, LoadedFile, load, load_from};
pub use parser::{Parsed, foreign, parse};
pub use print::print_ast;
pub use source::{FileId, LineColumn, SourceFile, Sources, Span};

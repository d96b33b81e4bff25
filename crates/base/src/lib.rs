//! What every stage shares: places in the source, symbols, ids and diagnostics.

#![forbid(unsafe_code)]

mod diagnostic;
mod fault;
mod source;

pub use diagnostic::*;
pub use fault::{InternalError, guarded};
pub use source::*;

/// An interned name.
pub type Sym = symbol_table::GlobalSymbol;

/// A line of a listing, with the source that it comes from.
pub struct Line {
    pub text: String,
    pub span: Span,
}

/// Declares typed indexes into arenas, each with the prefix that it is printed with.
#[macro_export]
macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident $prefix:literal),* $(,)?) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $name(u32);
        cranelift_entity::entity_impl!($name, $prefix);
    )*};
}

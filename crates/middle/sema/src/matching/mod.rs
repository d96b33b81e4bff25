//! Pattern matching. The same decision trees serve both the exhaustiveness check and the generated code.

mod coverage;
mod lower;
mod tree;

pub use coverage::check_coverage;
pub use lower::lower_matches;

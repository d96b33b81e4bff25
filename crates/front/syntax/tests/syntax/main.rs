//! One test binary for the crate, because linking each costs more than running it.

mod format;
mod limits;
mod mutation;
mod parse;

use meguru_base::FileId;
use meguru_syntax::print_ast;

/// Every construct of the language, laid out as the formatter would.
const TOUR: &str = include_str!("tour.hako");

/// The tree of a text that must parse, on one line.
#[track_caller]
fn tree(text: &str) -> String {
    let parsed = meguru_syntax::parse(FileId(0), text);
    assert_eq!(parsed.diagnostics, [], "in {text}");
    print_ast(&parsed.file).lines().map(str::trim).collect::<Vec<_>>().join(" ")
}

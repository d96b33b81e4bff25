//! What `meguru build` copies. It is in this package so that installing the command installs it too.

use meguru_runner::{Allocator, Error};

#[global_allocator]
static ALLOCATOR: Allocator = Allocator;

fn main() {
    let outcome = meguru_runner::start().and_then(|code| code.ok_or(Error::NoProgram));
    std::process::exit(outcome.unwrap_or_else(Error::report));
}

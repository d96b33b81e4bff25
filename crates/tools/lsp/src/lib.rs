//! The language server. It has no parser or analysis of its own: it asks the compiler's.
//!
//! Each answer loads the program afresh, which is fast enough that no syntax tree has to be kept up to date.

#![forbid(unsafe_code)]

mod completion;
mod diagnostics;
mod hover;
mod names;
mod navigation;
mod position;
mod server;
mod symbols;
mod workspace;

use lsp_server::Connection;
use std::error::Error;

pub type Outcome = Result<(), Box<dyn Error + Send + Sync>>;

/// Serves one editor on standard input and output, until it exits.
pub fn serve() -> Outcome {
    let (connection, threads) = Connection::stdio();
    serve_on(connection)?;
    Ok(threads.join()?)
}

pub fn serve_on(connection: Connection) -> Outcome {
    meguru_driver::with_threads(|| server::run(&connection))?
}

//! The standard library: a folder for each subject, with its Rust beside its Hako.

mod console;
pub mod files;
mod io;
mod json;
mod language;
mod net;
mod process;
mod regex;
mod streams;
#[macro_use]
mod subject;
mod system;
#[cfg(test)]
mod tests;

pub use subject::{catalog, classes};

subjects![language, console, system, files, json, regex, streams, net, process];

//! The standard library: a folder for each subject, with its Rust beside its Hako.

mod args;
mod arrays;
mod bigint;
mod bytes;
mod console;
mod csv;
mod encodings;
pub mod files;
mod hash;
mod heap;
mod http;
mod io;
mod json;
mod language;
mod math;
mod net;
mod process;
mod regex;
mod sqlite;
mod streams;
#[macro_use]
mod subject;
mod system;
#[cfg(test)]
mod tests;
mod time;
mod tls;
mod url;
mod waiting;

pub use subject::{catalog, classes};

subjects![
    language, math, bigint, arrays, heap, console, system, args, time, files, bytes, encodings, hash, csv, json, regex,
    streams, net, process, waiting, tls, url, http, sqlite
];

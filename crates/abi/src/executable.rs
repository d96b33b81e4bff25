//! A compiled program, as a back end makes it and the loader takes it.
//!
//! It is only ever run by the build of Meguru that made it, so its stored form has no version.

use crate::BuiltinId;
use crate::image::Image;
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub struct Executable {
    pub code: Code,
    /// Where the loader writes the address of a built-in, and which.
    pub externs: Vec<(u32, BuiltinId)>,
    /// Where each function starts.
    pub starts: Vec<u32>,
    pub image: Image,
    pub stats: bool,
    pub system_allocator: bool,
    /// What the loader tells a profiler. Empty unless that was asked for.
    pub perf_map: Vec<NamedCode>,
}

/// Machine code that runs at any address.
#[derive(Serialize, Deserialize)]
pub enum Code {
    Bytes(#[serde(with = "serde_bytes")] Vec<u8>),
    /// It is a segment of the running executable, this far after the header, where debuggers know it.
    Segment {
        distance: usize,
        size: usize,
    },
}

#[derive(Serialize, Deserialize)]
pub struct NamedCode {
    pub start: u32,
    pub size: u32,
    pub name: String,
}

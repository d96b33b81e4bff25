//! A compiled program, as a back end makes it and the loader takes it.
//!
//! It is only ever run by the build of Meguru that made it, so its stored form has no version.

use crate::BuiltinId;
use crate::image::Image;
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub struct Executable {
    /// It runs at any address.
    #[serde(with = "serde_bytes")]
    pub code: Vec<u8>,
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

#[derive(Serialize, Deserialize)]
pub struct NamedCode {
    pub start: u32,
    pub size: u32,
    pub name: String,
}

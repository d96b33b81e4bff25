//! The stored form of what was compiled: its bytes, then their length and checksum, so that damage is seen.
//!
//! The length comes last so that anything may come before, such as a runner.

use serde::Serialize;
use serde::de::DeserializeOwned;
use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

const LENGTH_BYTES: u64 = 8;
const CHECKSUM_BYTES: u64 = 4;

pub fn to_bytes(value: &impl Serialize) -> io::Result<Vec<u8>> {
    let mut bytes = postcard::to_stdvec(value).map_err(io::Error::other)?;
    let (length, checksum) = (bytes.len() as u64, crc32fast::hash(&bytes));
    bytes.extend(length.to_le_bytes());
    bytes.extend(checksum.to_le_bytes());
    Ok(bytes)
}

/// Reads the value that the file ends with.
pub fn read<T: DeserializeOwned>(file: &File) -> io::Result<T> {
    let damaged = || io::Error::other("the file has been stripped or damaged; build it again");
    let end = file.metadata()?.len().checked_sub(LENGTH_BYTES + CHECKSUM_BYTES).ok_or_else(damaged)?;
    let length = u64::from_le_bytes(read_array(file, end)?);
    let checksum = u32::from_le_bytes(read_array(file, end + LENGTH_BYTES)?);
    let start = end.checked_sub(length).ok_or_else(damaged)?;
    let mut bytes = vec![0; length as usize];
    file.read_exact_at(&mut bytes, start)?;
    if crc32fast::hash(&bytes) != checksum {
        return Err(damaged());
    }
    postcard::from_bytes(&bytes).map_err(|_| damaged())
}

fn read_array<const N: usize>(file: &File, offset: u64) -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    file.read_exact_at(&mut bytes, offset)?;
    Ok(bytes)
}

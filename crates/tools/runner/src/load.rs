//! The loader, shared by `run`, tests and standalone executables.

use crate::Error;
use meguru_abi::{BuiltinId, Code, Executable, NamedCode};
use meguru_core::Options;
use meguru_library::{catalog, classes};
use meguru_tasks::Resume;
use memmap2::MmapOptions;
use rustix::mm::{MprotectFlags, mprotect};
use std::fs::File;
use std::io::{self, Write};

/// Gives the program's exit code. It must have been compiled by this same build of Meguru.
pub fn execute(executable: Executable, arguments: Vec<String>) -> Result<i32, Error> {
    let Executable { code, externs, starts, image, stats, system_allocator, perf_map } = executable;
    let code = map(code, &externs).map_err(Error::cannot("load the compiled code"))?;
    if !perf_map.is_empty() {
        write_perf_map(code, &perf_map).map_err(Error::cannot("write the perf map in /tmp"))?;
    }
    let resume = |function: u32| {
        let start = code[starts[function as usize] as usize..].as_ptr();
        // SAFETY: a frame's class names a function that was compiled with this signature, and the code stays mapped.
        unsafe { std::mem::transmute::<*const u8, Resume>(start) }
    };
    let options = Options { arguments, stats, system_allocator, ..Options::default() };
    // SAFETY: the image and the code were compiled together, by this same build.
    Ok(unsafe { meguru_tasks::run(image, classes(), &resume, options) })
}

/// The code stays for as long as the process.
fn map(code: Code, externs: &[(u32, BuiltinId)]) -> io::Result<&'static [u8]> {
    let mapped = match code {
        Code::Bytes(bytes) => {
            // Each page is about to be written, and taking them all at once saves a fault for each.
            let mapped = Box::leak(Box::new(MmapOptions::new().len(bytes.len()).populate().map_anon()?));
            mapped.copy_from_slice(&bytes);
            mapped
        }
        Code::Segment { distance, size } => own_segment(distance, size)?,
    };
    for &(at, builtin) in externs {
        let address = catalog()[builtin].code.0 as u64;
        mapped[at as usize..][..8].copy_from_slice(&address.to_le_bytes());
    }
    flush_instruction_cache(mapped);
    // SAFETY: the pages hold only this code, and it is not written again.
    unsafe { mprotect(mapped.as_mut_ptr().cast(), mapped.len(), MprotectFlags::READ | MprotectFlags::EXEC)? };
    Ok(mapped)
}

fn own_segment(distance: usize, size: usize) -> io::Result<&'static mut [u8]> {
    unsafe extern "C" {
        /// The linker gives this name to the executable's header.
        static __ehdr_start: u8;
    }
    let start: *mut u8 = std::ptr::with_exposed_provenance_mut((&raw const __ehdr_start).addr() + distance);
    // SAFETY: the program was read from this executable, whose builder put a segment of that size there. The kernel has
    // mapped it, and nothing else in the process refers to it.
    unsafe {
        mprotect(start.cast(), size, MprotectFlags::READ | MprotectFlags::WRITE)?;
        Ok(std::slice::from_raw_parts_mut(start, size))
    }
}

/// AArch64 does not fetch instructions through the cache that they were written to. x86-64 keeps the two coherent.
fn flush_instruction_cache(code: &mut [u8]) {
    unsafe extern "C" {
        /// From the compiler's support library, libgcc or compiler-rt.
        fn __clear_cache(start: *mut u8, end: *mut u8);
    }
    if cfg!(target_arch = "aarch64") {
        let range = code.as_mut_ptr_range();
        // SAFETY: the range is mapped, and the call changes none of its bytes.
        unsafe { __clear_cache(range.start, range.end) };
    }
}

/// Names the parts of the code, in the file where `perf` looks for that.
fn write_perf_map(code: &[u8], functions: &[NamedCode]) -> io::Result<()> {
    let line = |NamedCode { start, size, name }: &NamedCode| {
        format!("{:x} {size:x} {name}\n", code.as_ptr().addr() + *start as usize)
    };
    let path = format!("/tmp/perf-{}.map", std::process::id());
    // An earlier process may have had this id. The file is made anew, so that no link of another user's is followed.
    _ = std::fs::remove_file(&path);
    File::create_new(path)?.write_all(functions.iter().map(line).collect::<String>().as_bytes())
}

//! The loader, shared by `run` and by standalone executables.

use crate::Executable;
use crate::link::NamedCode;
use meguru_abi::image::Image;
use meguru_runtime::{Options, Resume, catalog};
use memmap2::{Mmap, MmapMut};
use std::fs::File;
use std::io::Write;

pub struct Loaded {
    code: Mmap,
    starts: Vec<u32>,
    options: Options,
}

impl Executable {
    /// It must have been compiled by this same build of Meguru.
    pub fn load(self) -> std::io::Result<(Loaded, Image)> {
        let mut code = MmapMut::map_anon(self.code.len())?;
        code.copy_from_slice(&self.code);
        for (at, position) in self.externs {
            let address = catalog()[position].code.0 as u64;
            code[at as usize..][..8].copy_from_slice(&address.to_le_bytes());
        }
        flush_instruction_cache(&mut code);
        if !self.perf_map.is_empty() {
            write_perf_map(code.as_ptr().addr(), &self.perf_map)?;
        }
        let options = Options { stats: self.stats, system_allocator: self.system_allocator, ..Options::default() };
        Ok((Loaded { code: code.make_exec()?, starts: self.starts, options }, self.image))
    }
}

/// Names the code that was loaded at `base`, in the file where `perf` looks for that.
fn write_perf_map(base: usize, functions: &[NamedCode]) -> std::io::Result<()> {
    let path = format!("/tmp/perf-{}.map", std::process::id());
    let line = |NamedCode { start, size, name }: &NamedCode| format!("{:x} {size:x} {name}\n", base + *start as usize);
    // An earlier process may have had this id. The file is made anew, so that no link of another user's is followed.
    _ = std::fs::remove_file(&path);
    File::create_new(&path)
        .and_then(|mut file| file.write_all(functions.iter().map(line).collect::<String>().as_bytes()))
        .map_err(|error| std::io::Error::other(format!("{path}: {error}")))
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

impl Loaded {
    /// Gives the program's exit code.
    pub fn run(&self, image: Image, arguments: Vec<String>) -> i32 {
        let resume = |function: u32| {
            let start = self.code[self.starts[function as usize] as usize..].as_ptr();
            // SAFETY: a frame's class names a function that was compiled with this signature, and the code stays
            // mapped until every world has ended, which is before `run` returns.
            unsafe { std::mem::transmute::<*const u8, Resume>(start) }
        };
        meguru_runtime::run(image, &resume, Options { arguments, ..self.options.clone() })
    }
}

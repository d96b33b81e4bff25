//! Standalone executables: a copy of this one with a compiled program after its end, so that no linker is needed.
//!
//! The copy has one byte changed, which tells it to run that program. Stripping or cutting the file leaves the byte, so
//! a damaged copy says so rather than acting as the compiler.

use crate::arguments::CompileOptions;
use crate::files::OWN_EXECUTABLE;
use crate::pipeline::{Failure, Outcome};
use crate::{arguments, files, pipeline};
use meguru_cranelift::Executable;
use meguru_runtime::files::Kind;
use std::fs::File;
use std::io;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

static ROLE: [u8; 32] = *b"c: what this Meguru program does";
const STANDALONE: u8 = b's';
/// The file ends with the program's length and its checksum.
const TRAILER: usize = 12;

fn role() -> [u8; 32] {
    // The compiler must not assume that the bytes are those written above, nor make a second copy of them.
    *std::hint::black_box(&ROLE)
}

pub fn is_standalone() -> bool {
    role()[0] == STANDALONE
}

pub fn build(file: &Path, output: &Path, options: CompileOptions) -> Outcome<()> {
    let input = pipeline::load(file);
    files::protect_sources(&input, output, "executable")?;
    let portable = meguru_cranelift::Options { portable: true, ..options.for_codegen() };
    let executable = pipeline::to_executable(&input, pipeline::to_legal(&input, options)?, portable)?;
    let runner = runner().map_err(Failure::cannot("read Meguru's own executable"))?;
    let program = postcard::to_stdvec(&executable).map_err(Failure::cannot("store the compiled program"))?;
    let (length, checksum) = ((program.len() as u64).to_le_bytes(), crc32fast::hash(&program).to_le_bytes());
    files::write(output, &[&runner, &program, &length, &checksum], Kind::Executable)
}

/// This executable, marked to run the program that follows it.
fn runner() -> io::Result<Vec<u8>> {
    let mut runner = std::fs::read(OWN_EXECUTABLE)?;
    let at = memchr::memmem::find(&runner, &role()).ok_or_else(|| io::Error::other("it is damaged"))?;
    runner[at] = STANDALONE;
    Ok(runner)
}

pub fn run() -> Outcome<i32> {
    let executable = read().map_err(Failure::cannot("read the program in this executable"))?;
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    pipeline::execute(executable, arguments::as_text(&arguments)?)
}

fn read() -> io::Result<Executable> {
    let damaged = || io::Error::other("the file has been stripped or damaged; build it again");
    let mut file = File::open(OWN_EXECUTABLE)?;
    let (end, mut length, mut checksum) = (file.seek(SeekFrom::End(-(TRAILER as i64)))?, [0; 8], [0; 4]);
    file.read_exact(&mut length).and_then(|()| file.read_exact(&mut checksum))?;
    let length = u64::from_le_bytes(length);
    file.seek(SeekFrom::Start(end.checked_sub(length).ok_or_else(damaged)?))?;
    let mut program = vec![0; length as usize];
    file.read_exact(&mut program)?;
    if crc32fast::hash(&program) != u32::from_le_bytes(checksum) {
        return Err(damaged());
    }
    postcard::from_bytes(&program).map_err(|_| damaged())
}

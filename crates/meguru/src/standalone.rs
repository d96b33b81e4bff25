//! Standalone executables: a copy of this one with a compiled program after its end, so that no linker is needed.
//!
//! The copy has one byte changed, which tells it to run that program. Stripping or cutting the file leaves the byte, so
//! a damaged copy says so rather than acting as the compiler.

use crate::arguments::CompileOptions;
use crate::files::{self, Mode};
use crate::pipeline::{self, Failure, Outcome};
use meguru_codegen::Executable;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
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
    let portable = meguru_codegen::Options { portable: true, ..options.for_codegen() };
    let executable = pipeline::to_executable(&input, pipeline::to_mir(&input, options)?, portable)?;
    write(&executable, output).map_err(Failure::cannot(format!("write {}", output.display())))
}

fn write(executable: &Executable, output: &Path) -> io::Result<()> {
    let mut runner = std::fs::read(std::env::current_exe()?)?;
    let at =
        memchr::memmem::find(&runner, &role()).ok_or_else(|| io::Error::other("this copy of Meguru is damaged"))?;
    runner[at] = STANDALONE;
    let program = postcard::to_stdvec(executable).map_err(io::Error::other)?;
    let (length, checksum) = ((program.len() as u64).to_le_bytes(), crc32fast::hash(&program).to_le_bytes());
    files::write_atomically(output, &[&runner, &program, &length, &checksum], Mode::New(0o777))
}

pub fn run() -> Outcome<i32> {
    let executable = read().map_err(Failure::cannot("read the program in this executable"))?;
    pipeline::execute(
        executable,
        std::env::args_os().skip(1).map(|argument| argument.to_string_lossy().into()).collect(),
    )
}

fn read() -> io::Result<Executable> {
    let damaged = || io::Error::other("the file has been stripped or damaged; build it again");
    let mut file = File::open(std::env::current_exe()?)?;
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

//! Finding source files, and writing files without harm.

use crate::console::{Failure, Outcome};
use meguru_base::Sources;
use meguru_library::files::{Content, Kind, replace};
use meguru_project::{has_source_extension, identity, is_manifest};
use std::fs::File;
use std::io;
use std::io::Read;
use std::path::{Path, PathBuf};
use walkdir::{DirEntry, WalkDir};

/// As much of a `#!` line as Linux reads.
const LONGEST_INTERPRETER_LINE: u64 = 256;

/// Whether the file has the name of a source, or is a script that Meguru runs.
pub fn is_hako(path: &Path) -> io::Result<bool> {
    if has_source_extension(path) {
        return Ok(true);
    }
    let mut start = Vec::new();
    if path.metadata()?.is_file() {
        File::open(path)?.take(LONGEST_INTERPRETER_LINE).read_to_end(&mut start)?;
    }
    let start = String::from_utf8_lossy(&start);
    let interpreter = start.lines().next().and_then(|line| line.strip_prefix("#!")).unwrap_or_default();
    Ok(interpreter.split_whitespace().any(|word| Path::new(word).ends_with("meguru")))
}

/// The file itself, or the source files under the folder in name order. Hidden entries are passed over.
pub fn sources_under(root: &Path) -> impl Iterator<Item = Outcome<PathBuf>> {
    let is_visible = |entry: &DirEntry| entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".");
    let is_source =
        |entry: &DirEntry| (entry.depth() == 0 || has_source_extension(entry.path())) && !entry.path().is_dir();
    WalkDir::new(root).sort_by_file_name().into_iter().filter_entry(is_visible).filter_map(move |entry| match entry {
        Ok(entry) => is_source(&entry).then(|| Ok(entry.path().strip_prefix(".").unwrap_or(entry.path()).into())),
        Err(error) => {
            let path = error.path().unwrap_or(root).display().to_string();
            Some(Err(Failure::cannot(format!("read {path}"))(
                error.io_error().map_or(error.to_string(), io::Error::to_string),
            )))
        }
    })
}

/// Refuses an output, which is the `product`, that would take the place of a source file.
pub fn protect_sources(sources: &Sources, output: &Path, product: &str) -> Outcome<()> {
    let is_output = |path: &Path| same_file::is_same_file(path, output).unwrap_or(false);
    let is_named_so = |path: &Path| has_source_extension(path) || is_manifest(path);
    let is_source = is_named_so(output)
        || is_named_so(&identity(output))
        // The comparison opens the file, and opening a pipe waits for a writer.
        || output.is_file() && sources.iter().any(|(_, source)| is_output(&source.path));
    if is_source {
        return Err(Failure::Message(format!(
            "{} is a source file; choose another name for the {product}",
            output.display()
        )));
    }
    Ok(())
}

/// Makes or replaces a file, whole or not at all.
pub fn write(path: &Path, parts: &[&[u8]], kind: Kind) -> Outcome<()> {
    replace(path, Content::Bytes(parts), kind).map_err(Failure::cannot(format!("write {}", path.display())))
}

//! Finding source files, and writing files without harm.

use crate::pipeline::{Failure, Outcome};
use meguru_cir::input::Input;
use meguru_syntax::load::{has_source_extension, identity, is_manifest};
use std::fs::{File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use walkdir::{DirEntry, WalkDir};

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
pub fn protect_sources(input: &Input, output: &Path, product: &str) -> Outcome<()> {
    let is_output = |path: &Path| same_file::is_same_file(path, output).unwrap_or(false);
    let is_named_so = |path: &Path| has_source_extension(path) || is_manifest(path);
    let is_source = is_named_so(output)
        || is_named_so(&identity(output))
        // The comparison opens the file, and opening a pipe waits for a writer.
        || output.is_file() && input.loaded.sources.iter().any(|(_, source)| is_output(&source.path));
    if is_source {
        return Err(Failure::Message(format!(
            "{} is a source file; choose another name for the {product}",
            output.display()
        )));
    }
    Ok(())
}

pub enum Mode {
    /// These permission bits, less the umask.
    New(u32),
    Exactly(Permissions),
}

/// A regular file appears whole or not at all. A link, a pipe or a device stays what it is, and is written through.
pub fn write_atomically(path: &Path, parts: &[&[u8]], mode: Mode) -> io::Result<()> {
    let fill = |mut file: &File| parts.iter().try_for_each(|part| file.write_all(part));
    if path.metadata().is_ok_and(|existing| !existing.is_file()) {
        return fill(&File::options().write(true).open(path)?);
    }
    let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
    let bits = if let Mode::New(bits) = mode { bits } else { 0o600 };
    // Opened here, so that an error does not name the temporary file.
    let create = |temporary: &Path| File::options().write(true).create_new(true).mode(bits).open(temporary);
    let file = tempfile::Builder::new().make_in(path.with_file_name(""), create)?;
    fill(file.as_file())?;
    if let Mode::Exactly(permissions) = mode {
        file.as_file().set_permissions(permissions)?;
        // It replaces a file that cannot be made again.
        file.as_file().sync_all()?;
    }
    file.persist(path).map(drop).map_err(io::Error::from)
}

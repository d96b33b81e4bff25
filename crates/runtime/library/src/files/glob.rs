//! Finds the paths that match a pattern.

use globset::GlobBuilder;
use std::io::{self, ErrorKind};
use std::path::PathBuf;
use walkdir::{DirEntry, WalkDir};

pub fn matches(pattern: &str) -> io::Result<Vec<PathBuf>> {
    let Some(first_wildcard) = pattern.find(['*', '?', '[', '{', '\\']) else {
        return Ok(std::fs::symlink_metadata(pattern).map(|_| pattern.into()).into_iter().collect());
    };
    let (base, rest) = pattern.split_at(pattern[..first_wildcard].rfind('/').map_or(0, |slash| slash + 1));
    let glob = GlobBuilder::new(rest)
        .literal_separator(true)
        .build()
        .map_err(|error| io::Error::other(error.kind().to_string()))?;
    let matcher = glob.compile_matcher();
    let root = if base.is_empty() { "." } else { base };
    let depth = if rest.contains("**") { usize::MAX } else { rest.split('/').count() };
    let wants_hidden = rest.split('/').any(|part| part.starts_with('.'));
    let is_wanted = |entry: &DirEntry| wants_hidden || !entry.file_name().as_encoded_bytes().starts_with(b".");
    let mut found = Vec::new();
    for entry in
        WalkDir::new(root).min_depth(1).max_depth(depth).sort_by_file_name().into_iter().filter_entry(is_wanted)
    {
        let entry = match entry {
            Err(error) if error.io_error().is_some_and(|cause| cause.kind() == ErrorKind::NotFound) => continue,
            entry => entry?,
        };
        let within = entry.path().strip_prefix(root).map_err(io::Error::other)?;
        if matcher.is_match(within) {
            found.push(PathBuf::from(base).join(within));
        }
    }
    Ok(found)
}

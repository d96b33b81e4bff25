//! Removes, moves and copies what is in a folder. Removing and moving act on a link itself, never on its target.

use super::replace::{Content, Kind, check_writable, copy_attributes, folder_of, replace};
use std::fs::{self, File, FileTimes, Metadata};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{MetadataExt, lchown, symlink};
use std::path::Path;
use walkdir::WalkDir;

/// The path without its last slashes, with which the system would follow a link, and what is there.
fn entry(path: &str) -> io::Result<(&Path, Metadata)> {
    let trimmed = path.trim_end_matches('/');
    if let Some(dots @ ("." | "..")) = trimmed.rsplit('/').next() {
        return Err(io::Error::other(format!("the path ends in `{dots}`")));
    }
    let has_slash = trimmed.len() < path.len();
    if has_slash && trimmed.is_empty() {
        return Err(io::Error::other("it is the root folder"));
    }
    let found = fs::symlink_metadata(trimmed)?;
    if has_slash && !found.is_dir() && !found.is_symlink() {
        return Err(ErrorKind::NotADirectory.into());
    }
    Ok((Path::new(trimmed), found))
}

pub fn remove(path: &str, with_content: bool) -> io::Result<()> {
    let (path, found) = entry(path)?;
    match (found.is_dir(), with_content) {
        (true, true) => fs::remove_dir_all(path),
        (true, false) => fs::remove_dir(path),
        (false, _) => fs::remove_file(path),
    }
}

pub fn copy(source: &str, target: &Path) -> io::Result<()> {
    let original = fs::metadata(source)?;
    if !original.is_file() {
        return Err(io::Error::other(format!("{source} is not a regular file")));
    }
    refuse_same(&original, target.metadata())?;
    replace(target, Content::CopyOf(&File::open(source)?), Kind::Copy(original.permissions()))
}

pub fn rename(source: &str, target: &Path) -> io::Result<()> {
    match fs::rename(source, target) {
        Err(error) if error.kind() == ErrorKind::CrossesDevices => move_across(source, target),
        outcome => outcome,
    }
}

fn refuse_same(source: &Metadata, target: io::Result<Metadata>) -> io::Result<()> {
    if target.is_ok_and(|target| (target.dev(), target.ino()) == (source.dev(), source.ino())) {
        return Err(io::Error::other("they are the same file"));
    }
    Ok(())
}

/// The target appears whole, and is on its disk before the source is removed.
fn move_across(source: &str, target: &Path) -> io::Result<()> {
    let (root, original) = entry(source)?;
    // Two mounts may show one folder.
    refuse_same(&original, target.symlink_metadata())?;
    check_writable(folder_of(root))?;
    check_writable(folder_of(target))?;
    let staging = tempfile::tempdir_in(folder_of(target))?;
    let staged = staging.path().join("entry");
    copy_tree(root, &original, &staged)?;
    fs::rename(&staged, target)?;
    // A folder that may be written but not read cannot be opened.
    if let Ok(folder) = File::open(folder_of(target)) {
        folder.sync_all()?;
    }
    remove(source, true)
}

fn copy_tree(root: &Path, root_metadata: &Metadata, target: &Path) -> io::Result<()> {
    let mut folders = Vec::new();
    for found in WalkDir::new(root).follow_root_links(false) {
        let source = found?.into_path();
        let original = source.symlink_metadata()?;
        let mut copy = target.to_owned();
        copy.extend(source.strip_prefix(root).map_err(io::Error::other)?);
        if original.is_symlink() {
            symlink(fs::read_link(&source)?, &copy)?;
            keep_owner(&original, &copy);
        } else if original.is_file() {
            io::copy(&mut File::open(&source)?, &mut File::create_new(&copy)?)?;
            finish_copy(&source, &original, &copy)?;
        } else if original.is_dir() && original.dev() == root_metadata.dev() {
            fs::create_dir(&copy)?;
            folders.push((source, original, copy));
        } else {
            let name = source.display();
            return Err(io::Error::other(format!("{name} is a pipe, socket, device or mount point")));
        }
    }
    // Filling a folder changes its time, and its permissions may forbid it.
    folders.iter().rev().try_for_each(|(source, original, copy)| finish_copy(source, original, copy))
}

/// Only root can give a file away. For anyone else the copy is their own, as with `mv`.
fn keep_owner(original: &Metadata, copy: &Path) {
    _ = lchown(copy, Some(original.uid()), Some(original.gid()));
}

fn finish_copy(source: &Path, original: &Metadata, copy: &Path) -> io::Result<()> {
    let file = File::open(copy)?;
    keep_owner(original, copy);
    copy_attributes(source, &file);
    file.set_times(FileTimes::new().set_accessed(original.accessed()?).set_modified(original.modified()?))?;
    file.set_permissions(original.permissions())?;
    file.sync_all()
}

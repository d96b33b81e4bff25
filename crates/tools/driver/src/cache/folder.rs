//! The cache's files: private to their user, written whole, and bounded in size.
//!
//! They are spread over shelves that each have their own bound, so making room never looks at more than a few.

use super::Key;
use rustix::fs::{Mode, OFlags};
use rustix::process::geteuid;
use std::cmp::Reverse;
use std::fs::{self, DirBuilder, File, Metadata, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use tempfile::NamedTempFile;

/// There are 16 shelves, one for each first digit of a name.
const FILES_ON_SHELF: usize = 32;
const BYTES_ON_SHELF: u64 = 32 << 20;

const PRIVATE: u32 = 0o700;
const WRITABLE_BY_OTHERS: u32 = 0o022;
const ROOT_USER: u32 = 0;

pub struct Folder(PathBuf);

impl Folder {
    pub fn of_user() -> Option<Folder> {
        Some(Folder(meguru_project::packages::user_cache()?.join("programs")))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    fn file(&self, key: &Key) -> PathBuf {
        let name = blake3::Hash::from_bytes(*key).to_hex();
        self.0.join(&name[..1]).join(&name[..])
    }

    /// The file holds code that will be run, so it must be one that only this user can have written.
    pub fn open(&self, key: &Key) -> io::Result<File> {
        // Opening a pipe would wait for a writer.
        let flags = OFlags::RDONLY | OFlags::CLOEXEC | OFlags::NOFOLLOW | OFlags::NONBLOCK;
        let file = File::from(rustix::fs::open(self.file(key), flags, Mode::empty())?);
        let about = file.metadata()?;
        if !is_ours(&about) || about.mode() & WRITABLE_BY_OTHERS != 0 || about.len() > BYTES_ON_SHELF {
            return Err(ErrorKind::InvalidData.into());
        }
        // This marks it as used, which a read-only disk refuses.
        _ = file.set_modified(SystemTime::now());
        Ok(file)
    }

    /// A reader finds the whole of one write, or nothing.
    pub fn write(&self, key: &Key, bytes: &[u8]) -> io::Result<()> {
        let room_for_others = BYTES_ON_SHELF.checked_sub(bytes.len() as u64).ok_or(ErrorKind::FileTooLarge)?;
        let path = self.file(key);
        let shelf = path.parent().expect("a file is on a shelf");
        self.claim()?;
        create_private(shelf)?;
        // Renaming over the outdated file would make ext4 write the new one to the disk first.
        _ = fs::remove_file(&path);
        trim(shelf, FILES_ON_SHELF - 1, room_for_others)?;
        let mut file = NamedTempFile::new_in(shelf)?;
        file.write_all(bytes)?;
        file.persist(&path)?;
        Ok(())
    }

    /// Makes the folder and Meguru's folder above it, and fails unless both are this user's.
    fn claim(&self) -> io::Result<()> {
        // Under `sudo`, the home may be that of another user, who could not use what root made there.
        let nearest = self.0.ancestors().find_map(|folder| folder.metadata().ok());
        if !nearest.is_some_and(|about| is_ours(&about) || about.uid() == ROOT_USER) {
            return Err(ErrorKind::PermissionDenied.into());
        }
        for folder in [self.0.parent().expect("it is in Meguru's folder"), &self.0] {
            create_private(folder)?;
            let about = folder.metadata()?;
            if !is_ours(&about) || !is_ours(&folder.symlink_metadata()?) {
                return Err(ErrorKind::PermissionDenied.into());
            }
            if about.mode() & 0o077 != 0 {
                fs::set_permissions(folder, Permissions::from_mode(about.mode() & PRIVATE))?;
            }
        }
        Ok(())
    }

    pub fn remove(self) -> io::Result<()> {
        match fs::remove_dir_all(&self.0) {
            Err(error) if !matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
                Err(io::Error::new(error.kind(), format!("{}: {error}", self.0.display())))
            }
            _ => Ok(()),
        }
    }
}

fn is_ours(about: &Metadata) -> bool {
    about.uid() == geteuid().as_raw()
}

fn create_private(folder: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(PRIVATE).create(folder)
}

/// Removes the files that were used longest ago, until the rest are within the bounds. What a killed process left
/// half written goes the same way.
fn trim(shelf: &Path, most_files: usize, most_bytes: u64) -> io::Result<()> {
    let mut files = Vec::new();
    for entry in fs::read_dir(shelf)?.flatten() {
        // Another process may have removed it since.
        if let Ok(about) = entry.metadata() {
            files.push((about.modified()?, about.len(), entry.path()));
        }
    }
    files.sort_by_key(|&(used, ..)| Reverse(used));
    let mut total = 0;
    for (newer_files, (_, bytes, path)) in files.into_iter().enumerate() {
        total += bytes;
        if newer_files >= most_files || total > most_bytes {
            _ = fs::remove_file(path);
        }
    }
    Ok(())
}

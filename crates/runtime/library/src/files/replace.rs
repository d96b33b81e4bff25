//! Gives a file new content, whole or not at all.
//!
//! The content is written to a file beside the old one, which it then takes the place of. Where that cannot be done, or
//! would change the owner, the file is overwritten once it is certain that the content fits.

use rustix::fs::{Access, AtFlags, CWD, FallocateFlags, XattrFlags};
use rustix::io::Errno;
use rustix::process::{Resource, getrlimit};
use std::fs::{self, File, Metadata, Permissions};
use std::io::{self, ErrorKind, Seek, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::{FileTypeExt, MetadataExt, OpenOptionsExt, fchown};
use std::path::{Path, PathBuf};

/// As many as Linux follows.
const MOST_LINKS: usize = 40;
/// Linux's limit on an extended attribute, and on the list of their names.
const LONGEST_ATTRIBUTE: usize = 64 << 10;

#[derive(Clone, Copy)]
pub enum Content<'a> {
    /// These parts, one after another.
    Bytes(&'a [&'a [u8]]),
    /// What is in this regular file.
    CopyOf(&'a File),
}

impl Content<'_> {
    fn size(self) -> io::Result<u64> {
        match self {
            Content::Bytes(parts) => Ok(parts.iter().map(|part| part.len() as u64).sum()),
            Content::CopyOf(source) => Ok(source.metadata()?.len()),
        }
    }

    fn write_to(self, mut file: &File) -> io::Result<()> {
        match self {
            Content::Bytes(parts) => parts.iter().try_for_each(|part| file.write_all(part)),
            Content::CopyOf(mut source) => {
                source.rewind()?;
                io::copy(&mut source, &mut file).map(drop)
            }
        }
    }
}

/// What the file is, which decides what it keeps of the one that it replaces.
#[derive(PartialEq, Eq)]
pub enum Kind {
    /// Keeps the owner, the permissions and the extended attributes.
    Data,
    /// The same, and reaches the disk before the old file goes, because it cannot be made again.
    Source,
    /// The same as `Data`, but with these permissions.
    Copy(Permissions),
    /// Keeps nothing, and may be run by all whom the umask allows.
    Executable,
}

/// A symbolic link stays, and its target is replaced. A pipe, a device or an open descriptor is written to.
pub fn replace(path: &Path, content: Content, kind: Kind) -> io::Result<()> {
    let path = match destination(path)? {
        Destination::Descriptor(link) => return content.write_to(&open_descriptor(&link)?),
        Destination::Entry(path, None) => return substitute(&path, content, &kind, None),
        Destination::Entry(path, Some(old)) if !old.is_file() => {
            return content.write_to(&File::options().write(true).open(path)?);
        }
        Destination::Entry(path, Some(_)) if kind == Kind::Executable => {
            return substitute(&path, content, &kind, None);
        }
        Destination::Entry(path, Some(old)) => {
            // Renaming asks only for the folder's permission, and would replace a read-only file.
            check_writable(&path)?;
            match substitute(&path, content, &kind, Some(&old)) {
                Err(error) if is_fixed_in_place(&error) => path,
                outcome => return outcome,
            }
        }
    };
    overwrite(&File::options().write(true).open(path)?, content)
}

/// The stream that a path such as `/dev/stdout` stands for, if it is such a path.
pub(super) fn open_if_descriptor(path: &Path) -> io::Result<Option<File>> {
    match destination(path)? {
        Destination::Descriptor(link) => open_descriptor(&link).map(Some),
        Destination::Entry(..) => Ok(None),
    }
}

/// Makes `content` all that is in a regular file, which must be positioned at its start.
pub(super) fn overwrite(file: &File, content: Content) -> io::Result<()> {
    let size = content.size()?;
    if getrlimit(Resource::Fsize).current.is_some_and(|limit| size > limit) {
        return Err(Errno::FBIG.into());
    }
    // Any other failure says only that this file system reserves no space.
    if let Err(full @ (Errno::NOSPC | Errno::DQUOT | Errno::FBIG)) =
        rustix::fs::fallocate(file, FallocateFlags::KEEP_SIZE, 0, size)
    {
        return Err(full.into());
    }
    content.write_to(file)?;
    let end = (&*file).stream_position()?;
    if file.metadata()?.len() > end {
        file.set_len(end)?;
    }
    Ok(())
}

pub(super) fn check_writable(path: &Path) -> io::Result<()> {
    Ok(rustix::fs::accessat(CWD, path, Access::WRITE_OK, AtFlags::EACCESS)?)
}

pub(super) fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Copies the extended attributes, access control lists among them, that this user and file system can set.
pub(super) fn copy_attributes(source: &Path, target: &File) {
    if !rustix::fs::listxattr(source, &mut [0u8; 0]).is_ok_and(|size| size > 0) {
        return;
    }
    let (mut names, mut value) = (vec![0u8; LONGEST_ATTRIBUTE], vec![0u8; LONGEST_ATTRIBUTE]);
    let listed = rustix::fs::listxattr(source, &mut names[..]).unwrap_or(0);
    for name in names[..listed].split(|&byte| byte == 0) {
        if let Ok(size) = rustix::fs::getxattr(source, name, &mut value[..]) {
            _ = rustix::fs::fsetxattr(target, name, &value[..size], XattrFlags::empty());
        }
    }
}

/// Where a path leads, past its symbolic links.
enum Destination {
    /// A name in a folder, and what has that name now.
    Entry(PathBuf, Option<Metadata>),
    /// A link in `/proc/PID/fd`. It means a stream that is open, whatever file it seems to name.
    Descriptor(PathBuf),
}

fn destination(path: &Path) -> io::Result<Destination> {
    let mut path = path.to_owned();
    for _ in 0..=MOST_LINKS {
        match path.symlink_metadata() {
            Ok(entry) if entry.is_symlink() => {}
            Ok(entry) => return Ok(Destination::Entry(path, Some(entry))),
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Destination::Entry(path, None)),
            Err(error) => return Err(error),
        }
        let folder = folder_of(&path).canonicalize()?;
        if folder.starts_with("/proc") && folder.ends_with("fd") {
            return Ok(Destination::Descriptor(folder.join(path.file_name().unwrap_or_default())));
        }
        path = folder.join(fs::read_link(&path)?);
    }
    Err(Errno::LOOP.into())
}

fn open_descriptor(link: &Path) -> io::Result<File> {
    // What has been printed comes first.
    meguru_core::host::output::flush();
    // Opened anew, a file would have a position of its own and be written over, and a socket would refuse.
    let kind = link.metadata()?.file_type();
    if kind.is_file() || kind.is_socket() {
        let own = Path::new("/proc/self/fd").canonicalize()?;
        if link == own.join("1") {
            return Ok(io::stdout().as_fd().try_clone_to_owned()?.into());
        }
        if link == own.join("2") {
            return Ok(io::stderr().as_fd().try_clone_to_owned()?.into());
        }
    }
    File::options().append(true).open(link)
}

/// Writes a new file beside `path`, and renames it to that.
fn substitute(path: &Path, content: Content, kind: &Kind, old: Option<&Metadata>) -> io::Result<()> {
    let permissions = match kind {
        Kind::Copy(permissions) => Some(permissions.clone()),
        _ => old.map(Metadata::permissions),
    };
    let first_mode = match kind {
        Kind::Executable => 0o777,
        _ if permissions.is_some() => 0o600,
        _ => 0o666,
    };
    // Opened here, so that an error does not name the temporary file.
    let create = |temporary: &Path| File::options().write(true).create_new(true).mode(first_mode).open(temporary);
    let temporary = tempfile::Builder::new().make_in(folder_of(path), create)?;
    let file = temporary.as_file();
    if let Some(old) = old {
        let new = file.metadata()?;
        if (new.uid(), new.gid()) != (old.uid(), old.gid()) {
            fchown(file, Some(old.uid()), Some(old.gid()))?;
        }
        copy_attributes(path, file);
    }
    content.write_to(file)?;
    if let Some(permissions) = permissions {
        file.set_permissions(permissions)?;
    }
    if *kind == Kind::Source {
        file.sync_all()?;
    }
    temporary.persist(path).map(drop).map_err(io::Error::from)
}

/// Whether the error says that no other file can take this one's place: its folder takes no new file (`/proc` answers
/// "not found"), it is a mount point, or its owner is not ours to give (an unmapped one is "invalid").
fn is_fixed_in_place(error: &io::Error) -> bool {
    use ErrorKind::{InvalidInput, NotFound, PermissionDenied, ReadOnlyFilesystem, ResourceBusy, Unsupported};
    matches!(error.kind(), PermissionDenied | ReadOnlyFilesystem | NotFound | ResourceBusy | InvalidInput | Unsupported)
}

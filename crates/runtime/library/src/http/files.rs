//! Files that are served from a folder.

use crate::bytes::Bytes;
use crate::io::io_error;
use meguru_core::{Either, Handle, Native, Outcome, Str, builtins};
use rustix::fs::{Mode, OFlags};
use std::fs::{File, Metadata};
use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

const PIECE_SIZE: u64 = 64 << 10;

pub struct ServedFile {
    file: File,
    metadata: Metadata,
    name: String,
}

impl Native for ServedFile {
    const NAME: &'static str = "served file";
}

/// Hidden files are not served, which also keeps `..` out.
fn is_public(path: &str) -> bool {
    path.split('/').all(|part| !part.starts_with('.') || part == ".well-known")
}

/// None for what is missing, or lies outside `root` once links are followed.
fn open_within(root: &Path, path: &str) -> io::Result<Option<ServedFile>> {
    let found = root.join(path.trim_start_matches('/')).canonicalize();
    let Some(found) = found.ok().filter(|found| is_public(path) && found.starts_with(root)) else { return Ok(None) };
    // Opening a pipe would otherwise block.
    let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    let file = File::from(rustix::fs::open(found, flags, Mode::empty())?);
    Ok(Some(ServedFile { metadata: file.metadata()?, file, name: path.into() }))
}

fn content_type(extension: &str) -> &'static str {
    match extension {
        "html" | "htm" => "text/html; charset=utf-8",
        "css" => "text/css; charset=utf-8",
        "js" | "mjs" => "text/javascript; charset=utf-8",
        "txt" | "md" => "text/plain; charset=utf-8",
        "csv" => "text/csv; charset=utf-8",
        "json" | "map" => "application/json",
        "xml" => "application/xml",
        "pdf" => "application/pdf",
        "wasm" => "application/wasm",
        "svg" => "image/svg+xml",
        "png" => "image/png",
        "jpg" | "jpeg" => "image/jpeg",
        "gif" => "image/gif",
        "webp" => "image/webp",
        "avif" => "image/avif",
        "ico" => "image/x-icon",
        "woff" => "font/woff",
        "woff2" => "font/woff2",
        "mp3" => "audio/mpeg",
        "mp4" => "video/mp4",
        "webm" => "video/webm",
        _ => "application/octet-stream",
    }
}

builtins! {
    /// The file, or else whether there is a folder at that path.
    #[effects(EXTERNAL)]
    fn served_open(world, folder: &Str, path: &Str) -> Outcome<Either<Handle<ServedFile>, bool>> {
        let root = Path::new(&**folder).canonicalize().map_err(|error| io_error(world, "serve", folder, &error))?;
        Ok(match open_within(&root, path).map_err(|error| io_error(world, "serve", path, &error))? {
            Some(found) if found.metadata.is_file() => Either::Left(Handle::new(world, found)),
            other => Either::Right(other.is_some_and(|found| found.metadata.is_dir())),
        })
    }

    fn served_size(_world, served: &ServedFile) -> i64 {
        served.metadata.len() as i64
    }

    fn served_type(world, served: &ServedFile) -> Str {
        let extension = served.name.rsplit_once('.').map_or("", |(_, extension)| extension);
        Str::new(world, content_type(&extension.to_ascii_lowercase()))
    }

    fn served_tag(world, served: &ServedFile) -> Str {
        let metadata = &served.metadata;
        Str::new(world, &format!("\"{:x}-{:x}-{:x}\"", metadata.len(), metadata.mtime(), metadata.mtime_nsec()))
    }

    /// At most `left` bytes, or null if there are none.
    #[effects(EXTERNAL)]
    fn served_next(world, served: &ServedFile, left: i64) -> Outcome<Option<Handle<Bytes>>> {
        let size = PIECE_SIZE.min(left as u64);
        let mut piece = Vec::with_capacity(size as usize);
        (&served.file).take(size).read_to_end(&mut piece).map_err(|error| io_error(world, "read", &served.name, &error))?;
        Ok((!piece.is_empty()).then(|| Bytes::create(world, piece)))
    }
}

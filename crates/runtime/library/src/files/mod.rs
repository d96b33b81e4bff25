//! Files, folders and paths.

#![forbid(unsafe_code)]

mod entries;
mod glob;
mod replace;
#[cfg(test)]
mod tests;

pub use replace::{Content, Kind, replace};

use crate::bytes::{Bytes, Data, count_to_read, unless_ended};
use crate::io::{LineReader, decode, io_error, read_up_to, system_text};
use crate::streams::{Job, Stream};
use meguru_core::text::without_mark;
use meguru_core::{ArrayOf, ErrorKind, Handle, Native, Outcome, Str, Text, Value, World, builtins};
use std::cell::{Cell, RefCell};
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::time::UNIX_EPOCH;
use walkdir::WalkDir;

crate::subject! {
    classes: [OpenFile, Lines, Walk],
    builtins: [BUILTINS],
    hako: ["files.hako"],
}

/// Writes are not buffered, so that each reports its own failure and any reader sees it at once.
struct OpenFile {
    file: File,
    path: String,
    /// It was opened with its text kept, and that has not been read, so a write takes the place of it.
    is_before_old_text: Cell<bool>,
}

impl Native for OpenFile {
    const NAME: &'static str = "file";
    const OBSERVABLE: bool = true;
}

impl OpenFile {
    fn read_all(&self) -> Option<Vec<u8>> {
        // A pipe cannot be rewound, and its whole text is what is left.
        _ = (&self.file).rewind();
        self.is_before_old_text.set(false);
        let mut bytes = Vec::new();
        (&self.file).read_to_end(&mut bytes).ok().map(|_| bytes)
    }

    fn write(&self, world: &World, bytes: &[u8]) -> Outcome<()> {
        let written = if self.is_before_old_text.get() {
            replace::overwrite(&self.file, Content::Bytes(&[bytes]))
        } else {
            (&self.file).write_all(bytes)
        };
        written.map_err(|error| io_error(world, "write", &self.path, &error))?;
        self.is_before_old_text.set(false);
        Ok(())
    }
}

struct Lines(RefCell<LineReader<File>>);

impl Native for Lines {
    const NAME: &'static str = "reader of lines";
    const OBSERVABLE: bool = true;
}

struct Walk(RefCell<walkdir::IntoIter>);

impl Native for Walk {
    const NAME: &'static str = "walk of a folder";
    const OBSERVABLE: bool = true;
}

/// Runs `action` on `path`, and words its failure as "cannot `verb` `path`".
fn attempt<T>(world: &World, verb: &str, path: &str, action: impl FnOnce(&Path) -> io::Result<T>) -> Outcome<T> {
    action(Path::new(path)).map_err(|error| io_error(world, verb, path, &error))
}

fn file_text(world: &World, bytes: &[u8], path: &str) -> Outcome<Str> {
    let text = decode(world, bytes, path, 1)?;
    Ok(Str::new(world, without_mark(text)))
}

/// For a path that is made of the program's own strings, and so is UTF-8.
fn path_text(world: &World, path: impl AsRef<OsStr>) -> Str {
    Str::new(world, &path.as_ref().to_string_lossy())
}

fn part_of(world: &World, path: &Str, part: impl FnOnce(&Path) -> Option<&OsStr>) -> Str {
    path_text(world, part(Path::new(&**path)).unwrap_or_default())
}

fn write_whole(world: &World, path: &str, bytes: &[u8]) -> Outcome<()> {
    attempt(world, "write", path, |path| replace(path, Content::Bytes(&[bytes]), Kind::Data))
}

/// A path such as `/dev/stdout` gives that stream as it is, whatever the options.
fn open_for_writing(path: &Path, options: &fs::OpenOptions) -> io::Result<File> {
    replace::open_if_descriptor(path)?.map_or_else(|| options.open(path), Ok)
}

builtins! {
    #[effects(EXTERNAL)]
    fn file_open(world, path: &Str, mode: &Str) -> Outcome<Handle<OpenFile>> {
        let mut options = File::options();
        match &**mode {
            "r" => options.read(true),
            "w" => options.write(true).create(true).truncate(true),
            "a" => options.append(true).create(true),
            "rw" => options.read(true).write(true).create(true).truncate(false),
            mode => return Err(world.throw(ErrorKind::IoError, format!("`{mode}` is not a mode: use r, w, a or rw"))),
        };
        let file = attempt(world, "open", path, |name| {
            let is_read = mode.starts_with('r');
            let file = if is_read { options.open(name)? } else { open_for_writing(name, &options)? };
            let found = file.metadata()?;
            if found.is_dir() {
                return Err(io::ErrorKind::IsADirectory.into());
            }
            let is_before_old_text = &**mode == "rw" && found.is_file() && found.len() > 0;
            Ok(OpenFile { file, path: path.to_string(), is_before_old_text: is_before_old_text.into() })
        })?;
        Ok(Handle::new(world, file))
    }

    #[effects(EXTERNAL)]
    fn file_read(world, file: &OpenFile) -> Outcome<Option<Str>> {
        file.read_all().map(|bytes| file_text(world, &bytes, &file.path)).transpose()
    }

    #[effects(EXTERNAL)]
    fn file_read_bytes(world, file: &OpenFile) -> Option<Handle<Bytes>> {
        file.read_all().map(|bytes| Bytes::create(world, bytes))
    }

    #[effects(EXTERNAL)]
    fn file_read_some(world, file: &OpenFile, count: i64) -> Outcome<Option<Handle<Bytes>>> {
        let count = count_to_read(world, count)?;
        let bytes = attempt(world, "read", &file.path, |_| read_up_to(&file.file, count))?;
        file.is_before_old_text.set(false);
        Ok(unless_ended(world, bytes, count))
    }

    #[effects(EXTERNAL)]
    fn file_seek(world, file: &OpenFile, offset: i64) -> Outcome<()> {
        let place = u64::try_from(offset).map_or(SeekFrom::End(offset), SeekFrom::Start);
        attempt(world, "seek in", &file.path, |_| (&file.file).seek(place))?;
        file.is_before_old_text.set(false);
        Ok(())
    }

    #[effects(EXTERNAL)]
    fn file_position(world, file: &OpenFile) -> Outcome<i64> {
        attempt(world, "find the position in", &file.path, |_| Ok((&file.file).stream_position()? as i64))
    }

    #[effects(EXTERNAL)]
    fn file_write(world, file: &OpenFile, text: Text) -> Outcome<()> {
        file.write(world, text.as_bytes())
    }

    #[effects(EXTERNAL)]
    fn file_write_bytes(world, file: &OpenFile, bytes: &Value) -> Outcome<()> {
        file.write(world, &Data::of(world, bytes)?)
    }

    #[effects(EXTERNAL)]
    fn lines_open(world, path: &Str) -> Outcome<Handle<Lines>> {
        let file = attempt(world, "open", path, |path| File::open(path))?;
        Ok(Handle::new(world, Lines(LineReader::new(file, path).into())))
    }

    #[effects(EXTERNAL)]
    fn lines_next(world, lines: &Lines) -> Outcome<Option<Str>> {
        lines.0.borrow_mut().next_line(world)
    }

    /// Starts to read a file on another thread. Null if reading it here would not hold up another task for long.
    #[effects(EXTERNAL)]
    fn files_start_reading(world, path: &Str) -> Outcome<Option<Handle<Stream>>> {
        const QUICKLY_READ: u64 = 1 << 20;
        let is_slow = |found: fs::Metadata| !found.is_file() || found.len() > QUICKLY_READ;
        if meguru_tasks::is_alone(world) || !fs::metadata(&**path).is_ok_and(is_slow) {
            return Ok(None);
        }
        let owned = path.to_string();
        Job::start(world, "read", path, move || fs::read(owned)).map(Some)
    }

    #[effects(EXTERNAL)]
    fn files_finish_reading(world, job: &Stream, may_block: bool) -> Outcome<Option<Handle<Bytes>>> {
        let finish = |job: &Job<Vec<u8>>| if may_block { job.join().map(Some) } else { job.result() };
        Ok(job.with_endpoint(world, "read", finish)?.map(|bytes| Bytes::create(world, bytes)))
    }

    #[effects(EXTERNAL)]
    fn files_text(world, bytes: &Bytes, path: &Str) -> Outcome<Str> {
        file_text(world, &bytes.content(), path)
    }

    #[effects(EXTERNAL)]
    fn files_read_bytes(world, path: &Str) -> Outcome<Handle<Bytes>> {
        let bytes = attempt(world, "read", path, |path| fs::read(path))?;
        Ok(Bytes::create(world, bytes))
    }

    #[effects(EXTERNAL)]
    fn files_write(world, path: &Str, text: Text) -> Outcome<()> {
        write_whole(world, path, text.as_bytes())
    }

    #[effects(EXTERNAL)]
    fn files_write_bytes(world, path: &Str, bytes: &Value) -> Outcome<()> {
        write_whole(world, path, &Data::of(world, bytes)?)
    }

    #[effects(EXTERNAL)]
    fn files_append(world, path: &Str, text: Text) -> Outcome<()> {
        attempt(world, "append to", path, |path| {
            open_for_writing(path, File::options().append(true).create(true))?.write_all(text.as_bytes())
        })
    }

    #[effects(EXTERNAL)]
    fn files_exists(_world, path: &Str) -> bool {
        fs::symlink_metadata(&**path).is_ok()
    }

    #[effects(EXTERNAL)]
    fn files_is_file(_world, path: &Str) -> bool {
        Path::new(&**path).is_file()
    }

    #[effects(EXTERNAL)]
    fn files_is_folder(_world, path: &Str) -> bool {
        Path::new(&**path).is_dir()
    }

    #[effects(EXTERNAL)]
    fn files_is_link(_world, path: &Str) -> bool {
        Path::new(path.trim_end_matches('/')).is_symlink()
    }

    #[effects(EXTERNAL)]
    fn files_glob(world, pattern: &Str) -> Outcome<ArrayOf<Str>> {
        let mut paths = ArrayOf::new(world);
        for path in attempt(world, "search for", pattern, |_| glob::matches(pattern))? {
            paths.push(world, system_text(world, "a path", path.as_os_str())?);
        }
        Ok(paths)
    }

    #[effects(EXTERNAL)]
    fn files_make_temporary_folder(world) -> Outcome<Str> {
        let made = tempfile::Builder::new().permissions(fs::Permissions::from_mode(0o700)).tempdir();
        let folder = made.map_err(|error| io_error(world, "make", "a temporary folder", &error))?;
        system_text(world, "a path", folder.keep().as_os_str())
    }

    #[effects(EXTERNAL)]
    fn files_size(world, path: &Str) -> Outcome<i64> {
        attempt(world, "examine", path, |path| Ok(path.metadata()?.len() as i64))
    }

    #[effects(EXTERNAL)]
    fn files_modified(world, path: &Str) -> Outcome<i64> {
        let time = attempt(world, "examine", path, |path| path.metadata()?.modified())?;
        Ok(time.duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as i64)
    }

    #[effects(EXTERNAL)]
    fn files_list(world, path: &Str) -> Outcome<ArrayOf<Str>> {
        let text = |entry: io::Result<fs::DirEntry>| {
            let name = entry?.file_name().into_string();
            name.map_err(|name| io::Error::other(format!("the name {name:?} is not UTF-8")))
        };
        let mut names: Vec<String> = attempt(world, "list", path, |path| path.read_dir()?.map(text).collect())?;
        names.sort();
        Ok(ArrayOf::collect(world, names.iter().map(|name| Str::new(world, name))))
    }

    #[effects(EXTERNAL)]
    fn files_walk(world, path: &Str) -> Handle<Walk> {
        let entries = WalkDir::new(&**path).min_depth(1).sort_by_file_name().into_iter();
        Handle::new(world, Walk(entries.into()))
    }

    #[effects(EXTERNAL)]
    fn files_walk_next(world, walk: &Walk) -> Outcome<Option<Str>> {
        match walk.0.borrow_mut().next().transpose() {
            Ok(entry) => entry.map(|entry| system_text(world, "a path", entry.path().as_os_str())).transpose(),
            Err(error) => {
                let path = error.path().unwrap_or(Path::new("a folder")).display().to_string();
                let cause = error.into_io_error().unwrap_or_else(|| io::ErrorKind::Other.into());
                Err(io_error(world, "list", &path, &cause))
            }
        }
    }

    #[effects(EXTERNAL)]
    fn files_make_folder(world, path: &Str) -> Outcome<()> {
        attempt(world, "make the folder", path, |path| fs::create_dir_all(path))
    }

    #[effects(EXTERNAL)]
    fn files_remove(world, path: &Str, with_content: bool) -> Outcome<()> {
        attempt(world, "remove", path, |_| entries::remove(path, with_content))
    }

    #[effects(EXTERNAL)]
    fn files_rename(world, source: &Str, target: &Str) -> Outcome<()> {
        attempt(world, &format!("rename {} to", &**source), target, |target| entries::rename(source, target))
    }

    #[effects(EXTERNAL)]
    fn files_copy(world, source: &Str, target: &Str) -> Outcome<()> {
        attempt(world, &format!("copy {} to", &**source), target, |target| entries::copy(source, target))
    }

    fn path_join(world, base: &Str, path: &Str) -> Str {
        path_text(world, Path::new(&**base).join(&**path))
    }

    fn path_parent(world, path: &Str) -> Str {
        part_of(world, path, |path| path.parent().map(Path::as_os_str))
    }

    fn path_name(world, path: &Str) -> Str {
        part_of(world, path, Path::file_name)
    }

    fn path_stem(world, path: &Str) -> Str {
        part_of(world, path, Path::file_stem)
    }

    fn path_extension(world, path: &Str) -> Str {
        part_of(world, path, Path::extension)
    }

    fn path_is_absolute(_world, path: &Str) -> bool {
        Path::new(&**path).is_absolute()
    }

    #[effects(EXTERNAL)]
    fn path_absolute(world, path: &Str) -> Outcome<Str> {
        let absolute = attempt(world, "resolve", path, |path| std::path::absolute(path))?;
        system_text(world, "a path", absolute.as_os_str())
    }
}

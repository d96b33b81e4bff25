//! Files, folders and paths.

mod entries;
mod replace;

pub use replace::{Content, Kind, replace};

use crate::array::{Array, ArrayOf};
use crate::builtins;
use crate::builtins::Text;
use crate::handle::Handle;
use crate::image::ErrorKind;
use crate::input::{decode, io_error, without_mark};
use crate::object::Native;
use crate::string::Str;
use crate::value::Outcome;
use crate::world::World;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;
use walkdir::WalkDir;

/// Writes are not buffered, so that each reports its own failure and any reader sees it at once.
struct OpenFile {
    file: File,
    path: String,
    /// It was opened with its text kept, and that has not been read, so a write takes the place of it.
    is_before_old_text: bool,
}

impl OpenFile {
    fn read_all(&mut self) -> Option<Vec<u8>> {
        // A pipe cannot be rewound, and its whole text is what is left.
        _ = self.file.rewind();
        self.is_before_old_text = false;
        let mut bytes = Vec::new();
        self.file.read_to_end(&mut bytes).ok().map(|_| bytes)
    }

    fn write(&mut self, world: &mut World, bytes: &[u8]) -> Outcome<()> {
        let written = if self.is_before_old_text {
            replace::overwrite(&self.file, Content::Bytes(&[bytes]))
        } else {
            self.file.write_all(bytes)
        };
        written.map_err(|error| io_error(world, "write", &self.path, &error))?;
        self.is_before_old_text = false;
        Ok(())
    }
}

struct Walk(Box<dyn Iterator<Item = Result<PathBuf, walkdir::Error>>>);

/// Runs `action` on `path`, and words its failure as "cannot `verb` `path`".
fn attempt<T>(world: &mut World, verb: &str, path: &str, action: impl FnOnce(&Path) -> io::Result<T>) -> Outcome<T> {
    action(Path::new(path)).map_err(|error| io_error(world, verb, path, &error))
}

fn file_text(world: &mut World, bytes: &[u8], path: &str) -> Outcome<Str> {
    let text = decode(world, bytes, path, 1)?;
    Ok(Str::new(world, without_mark(text)))
}

/// Text from the system, such as a file's name, which is the `what` of the error if it is not UTF-8.
pub(crate) fn system_text(world: &mut World, what: &str, text: &OsStr) -> Outcome<Str> {
    match text.to_str() {
        Some(text) => Ok(Str::new(world, text)),
        None => Err(world.throw(ErrorKind::IoError, format!("invalid UTF-8 in {what}: {text:?}"))),
    }
}

/// For a path that is made of the program's own strings, and so is UTF-8.
fn path_text(world: &mut World, path: impl AsRef<OsStr>) -> Str {
    Str::new(world, &path.as_ref().to_string_lossy())
}

fn part_of(world: &mut World, path: Str, part: impl FnOnce(&Path) -> Option<&OsStr>) -> Str {
    path_text(world, part(Path::new(&*path)).unwrap_or_default())
}

fn write_whole(world: &mut World, path: &str, bytes: &[u8]) -> Outcome<()> {
    attempt(world, "write", path, |path| replace(path, Content::Bytes(&[bytes]), Kind::Data))
}

/// A path such as `/dev/stdout` gives that stream as it is, whatever the options.
fn open_for_writing(path: &Path, options: &fs::OpenOptions) -> io::Result<File> {
    replace::open_if_descriptor(path)?.map_or_else(|| options.open(path), Ok)
}

builtins! {
    #[effects(EXTERNAL)]
    fn file_open(world, path: Str, mode: Str) -> Outcome<Native<Handle>> {
        let mut options = File::options();
        match &*mode {
            "r" => options.read(true),
            "w" => options.write(true).create(true).truncate(true),
            "a" => options.append(true).create(true),
            "rw" => options.read(true).write(true).create(true).truncate(false),
            mode => return Err(world.throw(ErrorKind::IoError, format!("`{mode}` is not a mode: use r, w, a or rw"))),
        };
        let file = attempt(world, "open", &path, |name| {
            let is_read = mode.starts_with('r');
            let file = if is_read { options.open(name)? } else { open_for_writing(name, &options)? };
            let found = file.metadata()?;
            if found.is_dir() {
                return Err(io::ErrorKind::IsADirectory.into());
            }
            let is_before_old_text = &*mode == "rw" && found.is_file() && found.len() > 0;
            Ok(OpenFile { file, path: path.to_string(), is_before_old_text })
        })?;
        Ok(Handle::create(world, file))
    }

    #[effects(EXTERNAL)]
    fn file_read(world, mut file: Native<Handle>) -> Outcome<Option<Str>> {
        let file = file.open::<OpenFile>(world)?;
        file.read_all().map(|bytes| file_text(world, &bytes, &file.path)).transpose()
    }

    #[effects(EXTERNAL)]
    fn file_read_bytes(world, mut file: Native<Handle>) -> Outcome<Option<ArrayOf<i64>>> {
        Ok(file.open::<OpenFile>(world)?.read_all().map(|bytes| ArrayOf::from_bytes(world, &bytes)))
    }

    #[effects(EXTERNAL)]
    fn file_write(world, mut file: Native<Handle>, text: Text) -> Outcome<()> {
        file.open::<OpenFile>(world)?.write(world, text.0.as_bytes())
    }

    #[effects(EXTERNAL)]
    fn file_write_bytes(world, mut file: Native<Handle>, bytes: Native<Array>) -> Outcome<()> {
        let bytes = bytes.to_bytes(world)?;
        file.open::<OpenFile>(world)?.write(world, &bytes)
    }

    #[effects(EXTERNAL)]
    fn files_read(world, path: Str) -> Outcome<Str> {
        let bytes = attempt(world, "read", &path, |path| fs::read(path))?;
        file_text(world, &bytes, &path)
    }

    #[effects(EXTERNAL)]
    fn files_read_bytes(world, path: Str) -> Outcome<ArrayOf<i64>> {
        let bytes = attempt(world, "read", &path, |path| fs::read(path))?;
        Ok(ArrayOf::from_bytes(world, &bytes))
    }

    #[effects(EXTERNAL)]
    fn files_write(world, path: Str, text: Text) -> Outcome<()> {
        write_whole(world, &path, text.0.as_bytes())
    }

    #[effects(EXTERNAL)]
    fn files_write_bytes(world, path: Str, bytes: Native<Array>) -> Outcome<()> {
        let bytes = bytes.to_bytes(world)?;
        write_whole(world, &path, &bytes)
    }

    #[effects(EXTERNAL)]
    fn files_append(world, path: Str, text: Text) -> Outcome<()> {
        attempt(world, "append to", &path, |path| {
            open_for_writing(path, File::options().append(true).create(true))?.write_all(text.0.as_bytes())
        })
    }

    #[effects(EXTERNAL)]
    fn files_exists(_world, path: Str) -> bool {
        fs::symlink_metadata(&*path).is_ok()
    }

    #[effects(EXTERNAL)]
    fn files_is_file(_world, path: Str) -> bool {
        Path::new(&*path).is_file()
    }

    #[effects(EXTERNAL)]
    fn files_is_folder(_world, path: Str) -> bool {
        Path::new(&*path).is_dir()
    }

    #[effects(EXTERNAL)]
    fn files_size(world, path: Str) -> Outcome<i64> {
        attempt(world, "examine", &path, |path| Ok(path.metadata()?.len() as i64))
    }

    #[effects(EXTERNAL)]
    fn files_modified(world, path: Str) -> Outcome<i64> {
        let time = attempt(world, "examine", &path, |path| path.metadata()?.modified())?;
        Ok(time.duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as i64)
    }

    #[effects(EXTERNAL)]
    fn files_list(world, path: Str) -> Outcome<ArrayOf<Str>> {
        let text = |entry: io::Result<fs::DirEntry>| {
            let name = entry?.file_name().into_string();
            name.map_err(|name| io::Error::other(format!("the name {name:?} is not UTF-8")))
        };
        let mut names: Vec<String> = attempt(world, "list", &path, |path| path.read_dir()?.map(text).collect())?;
        names.sort();
        Ok(ArrayOf::collect(world, names, |world, name| Str::new(world, &name)))
    }

    #[effects(EXTERNAL)]
    fn files_walk(world, path: Str) -> Native<Handle> {
        let entries = WalkDir::new(&*path).min_depth(1).sort_by_file_name().into_iter();
        Handle::create(world, Walk(Box::new(entries.map(|entry| Ok(entry?.into_path())))))
    }

    #[effects(EXTERNAL)]
    fn files_walk_next(world, mut walk: Native<Handle>) -> Outcome<Option<Str>> {
        match walk.open::<Walk>(world)?.0.next().transpose() {
            Ok(path) => path.map(|path| system_text(world, "a path", path.as_os_str())).transpose(),
            Err(error) => {
                let path = error.path().unwrap_or(Path::new("a folder")).display().to_string();
                let cause = error.into_io_error().unwrap_or_else(|| io::ErrorKind::Other.into());
                Err(io_error(world, "list", &path, &cause))
            }
        }
    }

    #[effects(EXTERNAL)]
    fn files_make_folder(world, path: Str) -> Outcome<()> {
        attempt(world, "make the folder", &path, |path| fs::create_dir_all(path))
    }

    #[effects(EXTERNAL)]
    fn files_remove(world, path: Str, with_content: bool) -> Outcome<()> {
        attempt(world, "remove", &path, |_| entries::remove(&path, with_content))
    }

    #[effects(EXTERNAL)]
    fn files_rename(world, source: Str, target: Str) -> Outcome<()> {
        attempt(world, &format!("rename {} to", &*source), &target, |target| entries::rename(&source, target))
    }

    #[effects(EXTERNAL)]
    fn files_copy(world, source: Str, target: Str) -> Outcome<()> {
        attempt(world, &format!("copy {} to", &*source), &target, |target| entries::copy(&source, target))
    }

    fn path_join(world, base: Str, path: Str) -> Str {
        path_text(world, Path::new(&*base).join(&*path))
    }

    fn path_parent(world, path: Str) -> Str {
        part_of(world, path, |path| path.parent().map(Path::as_os_str))
    }

    fn path_name(world, path: Str) -> Str {
        part_of(world, path, Path::file_name)
    }

    fn path_stem(world, path: Str) -> Str {
        part_of(world, path, Path::file_stem)
    }

    fn path_extension(world, path: Str) -> Str {
        part_of(world, path, Path::extension)
    }

    fn path_is_absolute(_world, path: Str) -> bool {
        Path::new(&*path).is_absolute()
    }

    #[effects(EXTERNAL)]
    fn path_absolute(world, path: Str) -> Outcome<Str> {
        let absolute = attempt(world, "resolve", &path, |path| std::path::absolute(path))?;
        system_text(world, "a path", absolute.as_os_str())
    }
}

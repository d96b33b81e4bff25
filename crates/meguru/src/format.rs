//! `meguru fmt`: rewrites source files in the one style.

use crate::files::{self, Mode};
use crate::pipeline::{self, Failure, Outcome};
use meguru_syntax::load::read_text;
use meguru_syntax::{SourceFile, Sources};
use std::path::{Path, PathBuf};
use std::{fs, io};

/// Gives the exit code. A file that fails does not stop the others.
pub fn format(paths: &[PathBuf], only_check: bool) -> i32 {
    let outcomes = paths.iter().flat_map(|path| files::sources_under(path)).map(|file| format_file(&file?, only_check));
    outcomes.filter_map(Result::err).map(Failure::report).max().unwrap_or(0)
}

fn format_file(path: &Path, only_check: bool) -> Outcome<()> {
    let mut sources = Sources::default();
    let text = read_text(path).map_err(|broken| {
        let error = broken.into_error(&mut sources);
        pipeline::refuse(&sources, &[error])
    })?;
    // The formatter must see the lines that the compiler sees.
    let file = sources.add(SourceFile::new(path.into(), text.clone()));
    match meguru_syntax::format(&sources[file].text) {
        Ok(formatted) if formatted == text => Ok(()),
        Ok(_) if only_check => {
            pipeline::print(&format!("{} is not formatted\n", path.display())).and(Err(Failure::Reported))
        }
        Ok(formatted) => replace(path, &formatted).map_err(Failure::cannot(format!("write {}", path.display()))),
        Err(diagnostics) => Err(pipeline::refuse(&sources, &diagnostics)),
    }
}

fn replace(path: &Path, text: &str) -> io::Result<()> {
    files::write_atomically(path, &[text.as_bytes()], Mode::Exactly(fs::metadata(path)?.permissions()))
}

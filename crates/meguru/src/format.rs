//! `meguru fmt`: rewrites source files in the one style.

use crate::console::{self, Failure, Outcome};
use crate::files;
use crate::pipeline;
use meguru_base::Sources;
use meguru_library::files::Kind;
use std::path::{Path, PathBuf};

/// Gives the exit code. A file that fails does not stop the others.
pub fn format(paths: &[PathBuf], only_check: bool) -> i32 {
    let mut code = 0;
    for file in paths.iter().flat_map(|path| files::sources_under(path)) {
        if let Err(failure) = file.and_then(|file| format_file(&file, only_check)) {
            code = failure.report();
        }
    }
    code
}

fn format_file(path: &Path, only_check: bool) -> Outcome<()> {
    // Much that is not Hako parses as Hako, such as `flask-cors>=3.0`.
    if !files::is_hako(path).map_err(Failure::cannot(format!("read {}", path.display())))? {
        console::tell(&format!("warning: {} is not a Hako file, so it is left alone", path.display()));
        return Ok(());
    }
    let mut sources = Sources::default();
    let (file, text) = pipeline::read_alone(path, &mut sources)?;
    // The formatter must see the lines that the compiler sees.
    match meguru_syntax::format(&sources[file].text) {
        Ok(formatted) if formatted == text => Ok(()),
        Ok(_) if only_check => {
            console::print(&format!("{} is not formatted\n", path.display())).and(Err(Failure::Reported))
        }
        Ok(formatted) => files::write(path, &[formatted.as_bytes()], Kind::Source),
        Err(diagnostics) => Err(console::refuse(&sources, &diagnostics)),
    }
}

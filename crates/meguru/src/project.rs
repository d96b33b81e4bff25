//! The project around the working directory: what commands take for a missing path, and loading with its packages.

use crate::console::{self, Failure, Outcome};
use meguru_base::{Diagnostic, SourceFile, Sources};
use meguru_library::files::{Content, Kind, replace};
use meguru_packages::Error;
use meguru_project::packages::{LIBRARY_FILE, PROGRAM_FILE, SOURCE_FOLDER};
use meguru_project::{Broken, Project};
use meguru_sema::input::Input;
use std::path::{Path, PathBuf};

/// Holds what `build` and `doc` make.
const OUTPUT_FOLDER: &str = "target";

pub struct Terminal;

impl meguru_packages::Host for Terminal {
    fn tell(&self, line: &str) {
        console::tell(line);
    }

    fn write(&self, path: &Path, text: &str) -> std::io::Result<()> {
        replace(path, Content::Bytes(&[text.as_bytes()]), Kind::Source)
    }
}

/// Why a project's packages cannot be had.
pub struct Refusal {
    pub project: PathBuf,
    pub sources: Sources,
    pub errors: Vec<Diagnostic>,
}

impl Refusal {
    fn new(project: PathBuf, error: Error) -> Refusal {
        let problems = match error {
            Error::Problems(problems) => problems,
            Error::Message(message) => {
                vec![Broken::new(SourceFile::new(project.clone(), String::new()), 0..0, message)]
            }
        };
        let mut sources = Sources::default();
        let errors = problems.into_iter().map(|problem| problem.into_error(&mut sources)).collect();
        Refusal { project, sources, errors }
    }
}

impl From<Refusal> for Failure {
    fn from(refusal: Refusal) -> Failure {
        console::refuse(&refusal.sources, &refusal.errors)
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Failure {
        Refusal::new(PathBuf::new(), error).into()
    }
}

/// Loads a program, after fetching and pinning what its project lacks.
pub fn load(file: &Path) -> Result<Input, Refusal> {
    let input = meguru_driver::load(file);
    let Some(project) = &input.loaded.unsettled else { return Ok(input) };
    meguru_packages::settle(project, &Terminal).map_err(|error| Refusal::new(project.directory.clone(), error))?;
    Ok(meguru_driver::load(file))
}

pub fn around() -> Outcome<Option<Project>> {
    Ok(Project::around(Path::new(".")).map_err(Error::from)?)
}

pub fn current() -> Outcome<Project> {
    let advice = "there is no hako.toml in this folder or above it; `meguru new NAME` makes a project";
    around()?.ok_or_else(|| Failure::Message(advice.into()))
}

/// For a command that was given no path.
fn implied() -> Outcome<Project> {
    let advice = "name a file, or run this in a project: there is no hako.toml in this folder or above it";
    around()?.ok_or(Failure::Usage(advice))
}

/// The given file, or else the project's program.
pub fn program_or(file: Option<PathBuf>) -> Outcome<PathBuf> {
    if let Some(file) = file {
        return Ok(file);
    }
    let project = implied()?;
    let [program, library] = [PROGRAM_FILE, LIBRARY_FILE].map(|file| project.path(SOURCE_FOLDER).join(file));
    if program.exists() {
        return Ok(program);
    }
    let advice = if library.exists() { "it is a library, which `meguru test` runs" } else { "name a file" };
    Err(Failure::Message(format!("the project `{}` has no {}: {advice}", project.name, program.display())))
}

/// The given paths, or else the project's folder.
pub fn folder_or(paths: Vec<PathBuf>) -> Outcome<Vec<PathBuf>> {
    Ok(if paths.is_empty() { vec![folder_of(&implied()?)] } else { paths })
}

/// The given path, or else the package's folder, or else the working directory.
pub fn tests_or(path: Option<PathBuf>) -> Outcome<PathBuf> {
    if let Some(path) = path {
        return Ok(path);
    }
    let Some(project) = around()?.filter(|project| project.is_package) else { return Ok(".".into()) };
    // Otherwise each file would try to fetch, and fail in the same words.
    meguru_packages::settle(&project, &Terminal)?;
    Ok(folder_of(&project))
}

fn folder_of(project: &Project) -> PathBuf {
    Path::new(".").join(project.path("")).components().collect()
}

/// Where `build` puts the project's program.
pub fn executable() -> Outcome<PathBuf> {
    let project = implied()?;
    output_path(&project, &project.name)
}

/// Makes the folder if need be.
pub fn output_path(project: &Project, name: &str) -> Outcome<PathBuf> {
    let folder = project.path(OUTPUT_FOLDER);
    std::fs::create_dir_all(&folder).map_err(Failure::cannot(format!("make {}", folder.display())))?;
    Ok(folder.join(name))
}

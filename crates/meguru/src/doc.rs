//! `meguru doc`: writes the comments of a project, or of the library, as one page.

use crate::console::{self, Outcome};
use crate::pipeline;
use crate::{files, project};
use meguru_base::Sources;
use meguru_doc::{Chapter, Listed, Manual};
use meguru_library::files::Kind;
use meguru_project::Project;
use meguru_project::packages::{LIBRARY_FILE, SOURCE_FOLDER, module_name};
use std::path::{Path, PathBuf};

pub fn document(output: Option<PathBuf>, of_library: bool) -> Outcome<()> {
    let (manual, name) = match of_library {
        true => (meguru_doc::library(meguru_library::catalog()), "library.html"),
        false => (manual_of(&project::current()?)?, "doc.html"),
    };
    let output = match output {
        Some(output) => output,
        None => project::around()?.map_or(Ok(name.into()), |project| project::output_path(&project, name))?,
    };
    files::protect_sources(&Sources::default(), &output, "page")?;
    files::write(&output, &[meguru_doc::to_html(&manual).as_bytes()], Kind::Data)?;
    console::tell(&format!("Wrote {}", output.display()));
    Ok(())
}

/// A chapter for each module that has something public. The modules are only parsed, so no package is needed.
fn manual_of(project: &Project) -> Outcome<Manual> {
    let root = Some(project.path(SOURCE_FOLDER)).filter(|sources| sources.is_dir()).unwrap_or_else(|| project.path(""));
    let (mut sources, mut chapters) = (Sources::default(), Vec::new());
    for path in files::sources_under(&Path::new(".").join(&root)) {
        let path = path?;
        let (file, _) = pipeline::read_alone(&path, &mut sources)?;
        let parsed = meguru_syntax::parse(file, &sources[file].text);
        if parsed.diagnostics.iter().any(|found| found.is_error()) {
            return Err(console::refuse(&sources, &parsed.diagnostics));
        }
        let name = name_of_module(project, path.strip_prefix(&root).unwrap_or(&path));
        chapters.push(Chapter::of_file(&name, &sources[file], &parsed.file, Listed::Public));
    }
    chapters.retain(|chapter| !chapter.introduction.is_empty() || !chapter.sections.is_empty());
    chapters.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(Manual { title: project.name.clone(), introduction: project.description.clone().unwrap_or_default(), chapters })
}

/// What follows `using` to load the file.
fn name_of_module(project: &Project, file: &Path) -> String {
    let package = module_name(&project.name);
    if file == Path::new(LIBRARY_FILE) {
        return package;
    }
    format!("{package}.{}", file.with_extension("").to_string_lossy().replace('/', "."))
}

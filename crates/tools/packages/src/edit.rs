//! `add` and `remove`. They keep the manifest's comments and layout, and change nothing unless the result can be loaded.

use crate::settle::{Disagreement, resolve, save, unknown};
use crate::splice::ManifestText;
use crate::{Host, Outcome, cannot, claim};
use meguru_base::{SourceFile, without_bom};
use meguru_project::packages::{Git, check_name, module_name};
use meguru_project::{Project, identity, read_text};
use std::path::{Path, PathBuf};

/// Where a new dependency is. A relative path starts at the working directory.
pub enum Wanted {
    Path(PathBuf),
    Git(Git),
}

/// Replaces a dependency of the same name. The name defaults to that of the folder's package, or of the repository.
pub fn add(project: &Project, name: Option<String>, wanted: Wanted, host: &dyn Host) -> Outcome<()> {
    let (default_name, entry) = match &wanted {
        Wanted::Path(path) => (name_of_folder(path)?, vec![("path", seen_from(project, path)?)]),
        Wanted::Git(git) => {
            git.check()?;
            let url = if git.is_relative_path() { seen_from(project, git.url.as_ref())? } else { git.url.clone() };
            let reference = git.reference.key_and_value().map(|(key, value)| (key, value.to_owned()));
            (git.repository_name().into(), [("git", url)].into_iter().chain(reference).collect())
        }
    };
    let name = name.unwrap_or(default_name);
    check_name(&name).map_err(|why| format!("{why}, as in `meguru add NAME`"))?;
    edit(project, host, |manifest| Ok(manifest.with(&name, &entry).map_err(cannot("edit", &project.manifest))?))?;
    host.tell(&format!("Added {name}; `using {}` loads it", module_name(&name)));
    Ok(())
}

pub fn remove(project: &Project, name: &str, host: &dyn Host) -> Outcome<()> {
    edit(project, host, |manifest| {
        if !manifest.has(name) {
            return Err(unknown("dependency", name, manifest.names()));
        }
        Ok(manifest.without(name).map_err(cannot("edit", &project.manifest))?)
    })?;
    host.tell(&format!("Removed {name}"));
    Ok(())
}

fn name_of_folder(path: &Path) -> Outcome<String> {
    let folder = identity(path);
    Ok(match Project::around(&folder)? {
        Some(package) if package.directory == folder => package.name,
        _ => folder.file_name().unwrap_or_default().to_string_lossy().into_owned(),
    })
}

/// The path as the project's manifest must spell it.
fn seen_from(project: &Project, path: &Path) -> Result<String, String> {
    let is_right_as_it_is = path.is_absolute() || identity(Path::new(".")) == project.directory;
    let respelt = pathdiff::diff_paths(identity(path), &project.directory).filter(|_| !is_right_as_it_is);
    let text = respelt.as_deref().unwrap_or(path).to_str().map(str::to_owned);
    text.ok_or_else(|| format!("the path {path:?} is not UTF-8"))
}

fn edit(project: &Project, host: &dyn Host, change: impl FnOnce(&ManifestText) -> Outcome<String>) -> Outcome<()> {
    let _claim = claim(&project.directory, host)?;
    let path = &project.manifest;
    let original = read_text(path)?;
    let mark = &original[..original.len() - without_bom(&original).len()];
    // With the lines that the loader sees.
    let text = &SourceFile::new(path.clone(), original.clone()).text;
    let edited = mark.to_owned() + &change(&ManifestText::parse(text).map_err(cannot("edit", path))?)?;

    let before = project.read_lock()?;
    let after = resolve(project, before.clone(), Some(&edited), Disagreement::Repin, host)?;
    host.write(path, &edited).map_err(cannot("write", path))?;
    save(project, &before, &after, host)
}

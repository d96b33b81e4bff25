//! `add` and `remove`. They keep the manifest's comments and layout, and change nothing unless the result can be loaded.

use crate::settle::{Disagreement, resolve, save, unknown};
use crate::{Host, Outcome, cannot, claim};
use meguru_base::without_bom;
use meguru_project::packages::{Git, check_name, module_name};
use meguru_project::{Project, identity, read_text};
use std::path::{Path, PathBuf};
use toml_edit::{DocumentMut, InlineTable, Item, TableLike, Value};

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
    check_name(&name)?;
    edit(project, host, |dependencies| {
        set(dependencies, &name, &entry);
        Ok(())
    })?;
    host.tell(&format!("Added {name}; `using {}` loads it", module_name(&name)));
    Ok(())
}

pub fn remove(project: &Project, name: &str, host: &dyn Host) -> Outcome<()> {
    edit(project, host, |dependencies| {
        let key = key_of(dependencies, name);
        let key = key.ok_or_else(|| unknown("dependency", name, dependencies.iter().map(|(key, _)| key)))?;
        dependencies.remove(&key);
        Ok(())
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

fn key_of(dependencies: &dyn TableLike, name: &str) -> Option<String> {
    dependencies.iter().map(|(key, _)| key.to_owned()).find(|key| module_name(key) == module_name(name))
}

fn set(dependencies: &mut dyn TableLike, name: &str, entry: &[(&str, String)]) {
    let mut inline = Value::from(entry.iter().map(|(key, value)| (*key, value)).collect::<InlineTable>());
    match key_of(dependencies, name).and_then(|key| dependencies.get_mut(&key)) {
        Some(Item::Value(old)) => {
            *inline.decor_mut() = old.decor().clone();
            *old = inline;
        }
        Some(Item::Table(old)) => {
            old.retain(|key, _| entry.iter().any(|(wanted, _)| key == *wanted));
            for (key, text) in entry {
                let mut value = Value::from(text);
                if let Some(replaced) = old.get(key).and_then(Item::as_value) {
                    *value.decor_mut() = replaced.decor().clone();
                }
                old[key] = value.into();
            }
        }
        _ => drop(dependencies.insert(name, inline.into())),
    }
}

fn edit(project: &Project, host: &dyn Host, change: impl FnOnce(&mut dyn TableLike) -> Outcome<()>) -> Outcome<()> {
    let _claim = claim(&project.directory, host)?;
    let path = &project.manifest;
    let original = read_text(path)?;
    let mut document: DocumentMut = without_bom(&original).parse().map_err(cannot("edit", path))?;
    let dependencies = table_of_dependencies(&mut document).as_table_like_mut();
    change(dependencies.ok_or_else(|| cannot("edit", path)("`dependencies` is not a table"))?)?;
    let edited = saved_like(&original, &document.to_string());

    let before = project.read_lock()?;
    let after = resolve(project, before.clone(), Some(&edited), Disagreement::Repin, host)?;
    host.write(path, &edited).map_err(cannot("write", path))?;
    save(project, &before, &after, host)
}

/// Comments that end the file stay above whatever is added, where they were.
fn table_of_dependencies(document: &mut DocumentMut) -> &mut Item {
    if !document.contains_key("dependencies") {
        let mut table = toml_edit::Table::new();
        let ending = document.trailing().as_str().unwrap_or_default().trim_end();
        let gap = if ending.is_empty() { "\n" } else { "\n\n" };
        table.decor_mut().set_prefix(format!("{ending}{gap}"));
        document.set_trailing("");
        document.insert("dependencies", table.into());
    }
    &mut document["dependencies"]
}

/// With the byte-order mark and the line ends of the original.
fn saved_like(original: &str, text: &str) -> String {
    let mark = &original[..original.len() - without_bom(original).len()];
    let line_end = if original.contains("\r\n") { "\r\n" } else { "\n" };
    text.lines().fold(mark.to_owned(), |saved, line| saved + line + line_end)
}

//! Reads `hako.toml` and the `hako_module.toml` of its members. Entries of an unknown shape are ignored.

use super::files::{Broken, Files, directory_of, identity};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use toml::{Table, Value};

const MANIFEST_NAMES: [&str; 2] = ["hako.toml", "nyash.toml"];
const MEMBER_NAME: &str = "hako_module.toml";

pub fn is_manifest(path: &Path) -> bool {
    MANIFEST_NAMES.into_iter().chain([MEMBER_NAME]).any(|name| path.ends_with(name))
}

/// Every path is already joined to the directory of the file that gave it.
#[derive(Default)]
pub struct Manifest {
    /// `None` if the program has no manifest.
    pub path: Option<PathBuf>,
    pub aliases: BTreeMap<String, String>,
    pub modules: BTreeMap<String, PathBuf>,
    pub exports: BTreeMap<String, PathBuf>,
    pub roots: BTreeMap<String, PathBuf>,
    pub packages: BTreeMap<String, Package>,
    pub search_paths: Vec<PathBuf>,
    pub broken: Vec<Broken>,
}

pub struct Package {
    pub path: PathBuf,
    pub main: Option<String>,
}

impl Manifest {
    pub fn find(files: &Files, working_directory: &Path, entry: &Path) -> Manifest {
        let entry = identity(entry);
        let path = std::iter::once(working_directory)
            .chain(entry.ancestors().skip(1))
            .flat_map(|directory| MANIFEST_NAMES.map(|name| directory.join(name)))
            .find(|path| files.exists(path));
        let mut manifest = Manifest::default();
        if let Some(path) = &path {
            manifest.read_root(files, path);
        }
        Manifest { path, ..manifest }
    }

    fn read_root(&mut self, files: &Files, path: &Path) {
        let root = self.read_toml(files, path);
        let directory = directory_of(path);
        for member in strings(at(&root, &["modules", "workspace", "members"])) {
            self.read_member(files, &directory.join(member));
        }
        self.aliases.extend(entries(root.get("aliases")));
        self.aliases.extend(entries(at(&root, &["using", "aliases"])));
        self.modules.extend(paths(directory, root.get("modules")));
        self.roots.extend(paths(directory, root.get("module_roots")));
        self.search_paths.extend(strings(at(&root, &["using", "paths"])).map(|path| directory.join(path)));

        let settings: BTreeMap<_, _> = entries(root.get("using")).into_iter().collect();
        for (key, path) in &settings {
            if let Some(name) = key.strip_suffix(".path").filter(|&name| name != "aliases") {
                let main = settings.get(&format!("{name}.main")).cloned();
                self.packages.insert(name.to_string(), Package { path: directory.join(path), main });
            }
        }
    }

    fn read_member(&mut self, files: &Files, path: &Path) {
        let path = if path.is_dir() { &path.join(MEMBER_NAME) } else { path };
        let member = self.read_toml(files, path);
        self.aliases.extend(entries(member.get("aliases")));
        if let Some(module) = at(&member, &["module", "name"]).and_then(Value::as_str) {
            let exports = paths(directory_of(path), member.get("exports"));
            self.exports.extend(exports.map(|(name, path)| (format!("{module}.{name}"), path)));
        }
    }

    fn read_toml(&mut self, files: &Files, path: &Path) -> Value {
        let table = files.read(path).and_then(|source| {
            source.text.parse::<Table>().map_err(|error| Broken {
                range: error.span().unwrap_or_default(),
                message: format!("the manifest is not valid TOML: {}", error.message()),
                source,
            })
        });
        Value::Table(table.map_err(|broken| self.broken.push(broken)).unwrap_or_default())
    }
}

fn at<'a>(value: &'a Value, keys: &[&str]) -> Option<&'a Value> {
    keys.iter().try_fold(value, |value, key| value.get(key))
}

fn strings(array: Option<&Value>) -> impl Iterator<Item = &str> {
    array.and_then(Value::as_array).into_iter().flatten().filter_map(Value::as_str)
}

/// The strings in a table, with the keys of nested tables joined by dots.
fn entries(table: Option<&Value>) -> Vec<(String, String)> {
    let pairs = table.and_then(Value::as_table).into_iter().flatten();
    pairs
        .flat_map(|(key, value)| match value.as_str() {
            Some(text) => vec![(key.clone(), text.to_string())],
            None => entries(Some(value)).into_iter().map(|(inner, text)| (format!("{key}.{inner}"), text)).collect(),
        })
        .collect()
}

fn paths(directory: &Path, table: Option<&Value>) -> impl Iterator<Item = (String, PathBuf)> {
    entries(table).into_iter().map(move |(name, path)| (name, directory.join(path)))
}

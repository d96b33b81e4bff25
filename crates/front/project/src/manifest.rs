//! Reads `hako.toml` and the `hako_module.toml` of its members. Outside the tables that declare a package, entries of
//! an unknown shape are ignored.

use super::files::{Broken, Files, directory_of};
use super::packages::{Declaration, LOCK_NAME, Store};
use meguru_base::SourceFile;
use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use toml::{Table, Value};

pub const MANIFEST_NAME: &str = "hako.toml";
const MANIFEST_NAMES: [&str; 2] = [MANIFEST_NAME, "nyash.toml"];
const MEMBER_NAME: &str = "hako_module.toml";

pub fn is_manifest(path: &Path) -> bool {
    MANIFEST_NAMES.into_iter().chain([MEMBER_NAME, LOCK_NAME]).any(|name| path.ends_with(name))
}

/// Every path is already joined to the directory of the file that gave it.
#[derive(Default)]
pub struct Manifest {
    pub path: PathBuf,
    /// The identity of its folder.
    pub directory: PathBuf,
    /// None if it has neither `[package]` nor `[dependencies]`.
    pub declaration: Option<Declaration>,
    pub aliases: BTreeMap<String, String>,
    pub modules: BTreeMap<String, PathBuf>,
    pub exports: BTreeMap<String, PathBuf>,
    /// None if there is no `[module_roots]`.
    pub roots: Option<BTreeMap<String, PathBuf>>,
    pub libraries: BTreeMap<String, Library>,
    pub search_paths: Vec<PathBuf>,
    pub broken: Vec<Broken>,
}

/// A `[using.name]` table.
pub struct Library {
    pub path: PathBuf,
    pub main: Option<String>,
}

/// The manifests that have been looked for. Each is read once.
pub struct Manifests<'a> {
    files: &'a Files<'a>,
    working_directory: &'a Path,
    by_directory: HashMap<PathBuf, Option<Rc<Manifest>>>,
    /// Those that a `using` has needed, by path. What is wrong with any other does not matter.
    consulted: BTreeMap<PathBuf, Rc<Manifest>>,
}

impl<'a> Manifests<'a> {
    pub fn new(files: &'a Files<'a>, working_directory: &'a Path) -> Manifests<'a> {
        Manifests { files, working_directory, by_directory: HashMap::new(), consulted: BTreeMap::new() }
    }

    /// Those in and above a folder, which is given by its identity, nearest first.
    pub fn from(&mut self, directory: &Path) -> Vec<Rc<Manifest>> {
        directory.ancestors().filter_map(|above| self.in_directory(above)).collect()
    }

    /// Those above the file, nearest first. The working directory's serves a file that has none.
    fn of(&mut self, file: &Path) -> Vec<Rc<Manifest>> {
        let above = self.from(directory_of(&self.files.identity(file)));
        if above.is_empty() { self.of_working_directory() } else { above }
    }

    fn of_working_directory(&mut self) -> Vec<Rc<Manifest>> {
        self.in_directory(&self.files.identity(&self.working_directory.join("."))).into_iter().collect()
    }

    /// Those by which a file's imports are resolved. For a file of a dependency they end at the dependency's folder.
    pub fn consult(&mut self, file: &Path, dependency: Option<&Path>) -> Vec<Rc<Manifest>> {
        let mut manifests = self.of(file);
        manifests.retain(|manifest| dependency.is_none_or(|folder| manifest.directory.starts_with(folder)));
        self.consulted.extend(manifests.iter().map(|manifest| (manifest.path.clone(), manifest.clone())));
        manifests
    }

    /// The one whose dependencies a program has.
    pub fn project_of(&mut self, entry: &Path, has_imports: bool) -> Option<Rc<Manifest>> {
        let entry = self.files.identity(entry);
        // An editor opens the files of fetched packages, whose dependencies only the project's lock pins.
        let candidates = if Store::holds(&entry) {
            self.of_working_directory()
        } else if has_imports {
            self.of(&entry)
        } else {
            self.from(directory_of(&entry))
        };
        candidates.into_iter().find(|manifest| manifest.declaration.is_some())
    }

    pub fn in_directory(&mut self, directory: &Path) -> Option<Rc<Manifest>> {
        let read = || {
            let path = MANIFEST_NAMES.iter().map(|name| directory.join(name)).find(|path| self.files.exists(path))?;
            let path = self.files.shortened(&path);
            let mut manifest = Manifest { path: path.into(), directory: directory.into(), ..Manifest::default() };
            manifest.read_root(self.files, path);
            Some(Rc::new(manifest))
        };
        self.by_directory.entry(directory.into()).or_insert_with(read).clone()
    }

    /// In the order of their paths.
    pub fn broken(&self) -> impl Iterator<Item = Broken> {
        self.consulted.values().flat_map(|manifest| manifest.broken.clone())
    }
}

impl Manifest {
    fn read_root(&mut self, files: &Files, path: &Path) {
        let Some((source, root)) = self.read_toml(files, path) else { return };
        if root.as_table().is_some_and(|root| root.keys().any(|key| Declaration::is_key(key))) {
            self.declaration = Some(Declaration::read(source));
        }
        let directory = directory_of(path);
        for member in strings(at(&root, &["modules", "workspace", "members"])) {
            self.read_member(files, &directory.join(member));
        }
        self.aliases.extend(entries(root.get("aliases")));
        self.aliases.extend(entries(at(&root, &["using", "aliases"])));
        self.modules.extend(paths(directory, root.get("modules")));
        self.roots = root.get("module_roots").map(|roots| paths(directory, Some(roots)).collect());
        self.search_paths.extend(strings(at(&root, &["using", "paths"])).map(|path| directory.join(path)));

        let settings: BTreeMap<_, _> = entries(root.get("using")).into_iter().collect();
        for (key, path) in &settings {
            if let Some(name) = key.strip_suffix(".path").filter(|&name| name != "aliases") {
                let main = settings.get(&format!("{name}.main")).cloned();
                self.libraries.insert(name.to_string(), Library { path: directory.join(path), main });
            }
        }
    }

    fn read_member(&mut self, files: &Files, path: &Path) {
        let path = if files.is_directory(path) { &path.join(MEMBER_NAME) } else { path };
        let Some((_, member)) = self.read_toml(files, path) else { return };
        self.aliases.extend(entries(member.get("aliases")));
        if let Some(module) = at(&member, &["module", "name"]).and_then(Value::as_str) {
            let exports = paths(directory_of(path), member.get("exports"));
            self.exports.extend(exports.map(|(name, path)| (format!("{module}.{name}"), path)));
        }
    }

    fn read_toml(&mut self, files: &Files, path: &Path) -> Option<(SourceFile, Value)> {
        let read = files.read(path).and_then(|source| match source.text.parse::<Table>() {
            Ok(table) => Ok((source, Value::Table(table))),
            Err(error) => {
                let message = format!("the manifest is not valid TOML: {}", error.message());
                Err(Broken::new(source, error.span().unwrap_or_default(), message))
            }
        });
        read.map_err(|broken| self.broken.push(broken)).ok()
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

//! Reads `hako.toml` and the `hako_module.toml` of its members. Entries of an unknown shape are ignored.

use super::files::{Broken, Files, directory_of};
use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use toml::{Table, Value};

const MANIFEST_NAMES: [&str; 2] = ["hako.toml", "nyash.toml"];
const MEMBER_NAME: &str = "hako_module.toml";

pub fn is_manifest(path: &Path) -> bool {
    MANIFEST_NAMES.into_iter().chain([MEMBER_NAME]).any(|name| path.ends_with(name))
}

/// Every path is already joined to the directory of the file that gave it.
#[derive(Default)]
pub struct Manifest {
    pub path: PathBuf,
    pub aliases: BTreeMap<String, String>,
    pub modules: BTreeMap<String, PathBuf>,
    pub exports: BTreeMap<String, PathBuf>,
    /// None if there is no `[module_roots]`.
    pub roots: Option<BTreeMap<String, PathBuf>>,
    pub packages: BTreeMap<String, Package>,
    pub search_paths: Vec<PathBuf>,
    pub broken: Vec<Broken>,
}

pub struct Package {
    pub path: PathBuf,
    pub main: Option<String>,
}

/// The manifests that have been looked for. Each is read once, and only when a `using` needs it.
pub struct Manifests<'a> {
    files: &'a Files<'a>,
    working_directory: &'a Path,
    by_directory: HashMap<PathBuf, Option<Rc<Manifest>>>,
}

impl<'a> Manifests<'a> {
    pub fn new(files: &'a Files<'a>, working_directory: &'a Path) -> Manifests<'a> {
        Manifests { files, working_directory, by_directory: HashMap::new() }
    }

    /// Those above the file, nearest first. The working directory's serves a file that has none.
    pub fn of(&mut self, file: &Path) -> Vec<Rc<Manifest>> {
        let file = self.files.identity(file);
        let above: Vec<_> = file.ancestors().skip(1).filter_map(|above| self.in_directory(above)).collect();
        if !above.is_empty() {
            return above;
        }
        self.in_directory(&self.files.identity(&self.working_directory.join("."))).into_iter().collect()
    }

    fn in_directory(&mut self, directory: &Path) -> Option<Rc<Manifest>> {
        let read = || {
            let path = MANIFEST_NAMES.iter().map(|name| directory.join(name)).find(|path| self.files.exists(path))?;
            // Messages name files by these paths, so they are kept short.
            let path = path.strip_prefix(self.files.identity(Path::new("."))).unwrap_or(&path);
            let mut manifest = Manifest { path: path.into(), ..Manifest::default() };
            manifest.read_root(self.files, path);
            Some(Rc::new(manifest))
        };
        self.by_directory.entry(directory.into()).or_insert_with(read).clone()
    }

    /// In the order of their paths.
    pub fn broken(&self) -> Vec<Broken> {
        let mut broken: Vec<Broken> =
            self.by_directory.values().flatten().flat_map(|read| read.broken.clone()).collect();
        broken.sort_by(|a, b| a.source.path.cmp(&b.source.path));
        broken
    }
}

impl Manifest {
    fn read_root(&mut self, files: &Files, path: &Path) {
        let root = self.read_toml(files, path);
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
                self.packages.insert(name.to_string(), Package { path: directory.join(path), main });
            }
        }
    }

    fn read_member(&mut self, files: &Files, path: &Path) {
        let path = if files.is_directory(path) { &path.join(MEMBER_NAME) } else { path };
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

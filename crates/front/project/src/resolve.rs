//! Turns the target of a `using` into a file.

use super::files::{Files, directory_of, has_source_extension, tidy};
use super::manifest::{Manifest, Manifests};
use super::packages::{Graph, LIBRARY_FILE, PackageId, SOURCE_FOLDER, module_name};
use meguru_base::{Diagnostic, did_you_mean, suggest};
use meguru_syntax::ast::{Name, Using};
use std::path::{Path, PathBuf};
use std::rc::Rc;

/// There is no diagnostic if a broken manifest explains the failure.
type Resolved = Result<PathBuf, Option<Diagnostic>>;

/// A file whose `using` lines are being resolved.
pub struct Importer<'a> {
    pub files: &'a Files<'a>,
    pub graph: &'a Graph,
    pub package: PackageId,
    pub path: &'a Path,
}

impl Importer<'_> {
    pub fn resolve(&self, manifests: &mut Manifests, target: &Name) -> Resolved {
        let path = self.search(manifests, target)?;
        if self.graph.packages.len() == 1 {
            return Ok(path);
        }
        let (own, owner) = (self.graph.package(self.package), self.graph.package_of(&self.files.identity(&path)));
        if owner == self.package || own.available_dependencies().any(|dependency| dependency == owner) {
            return Ok(path);
        }
        let message = format!("{} is not in the package `{}` or in one that it depends on", path.display(), own.name);
        Err(Some(Diagnostic::error(target.span, message)))
    }

    fn search(&self, manifests: &mut Manifests, target: &Name) -> Resolved {
        let files = self.files;
        // A file that is reached through a link has its modules beside the real one.
        let importer = if files.is_link(self.path) { &files.identity(self.path) } else { self.path };
        let beside = directory_of(importer);
        let direct = tidy(&beside.join(&*target.text));
        if is_path(&target.text) && files.exists(&direct) {
            return Ok(direct);
        }
        let own = self.graph.package(self.package);
        let manifests = manifests.consult(importer, (self.package != PackageId::APPLICATION).then_some(&own.directory));
        let (mut name, mut tried) = (target.text.as_str(), Vec::new());
        for manifest in &manifests {
            name = expand_aliases(manifest, name);
            if manifest.directory == own.directory && !is_path(name) {
                if let Some(resolved) = self.in_dependency(target, name) {
                    return resolved;
                }
                tried.extend(self.in_own_package(manifest, name));
            }
            tried.extend(candidates(files, manifest, beside, name));
        }
        if manifests.is_empty() {
            tried = candidates(files, &Manifest::default(), beside, name);
            tried.truncate(1);
        }
        let mut seen = std::collections::HashSet::new();
        let tried: Vec<PathBuf> =
            tried.iter().map(|path| tidy(path)).filter(|path| seen.insert(path.clone())).collect();
        match tried.iter().find(|path| files.exists(path)) {
            Some(path) => Ok(path.clone()),
            None if manifests.iter().any(|manifest| !manifest.broken.is_empty()) => Err(None),
            None => Err(Some(self.not_found(&manifests, target, name, &tried))),
        }
    }

    /// None unless the name starts with that of a dependency.
    fn in_dependency(&self, target: &Name, name: &str) -> Option<Resolved> {
        let (package, module) = package_and_module(name);
        let Some(id) = *self.graph.package(self.package).dependencies.get(&package)? else {
            let error = Diagnostic::error(target.span, format!("the package `{package}` cannot be loaded"));
            return Some(Err(Some(error.with_help("`meguru fetch` fetches it, or says what is wrong"))));
        };
        let path = self.files.shortened(&self.graph.package(id).directory).join(module);
        if self.files.exists(&path) {
            return Some(Ok(path));
        }
        Some(Err(Some(cannot_find(target).with_help(format!("the package `{package}` has no {}", path.display())))))
    }

    /// A package names its own modules as its users do.
    fn in_own_package(&self, manifest: &Manifest, name: &str) -> Option<PathBuf> {
        let (package, module) = package_and_module(name);
        if self.graph.package(self.package).own_name != Some(package) {
            return None;
        }
        let path = directory_of(&manifest.path).join(module);
        (self.files.identity(&path) != self.files.identity(self.path)).then_some(path)
    }

    fn not_found(&self, manifests: &[Rc<Manifest>], target: &Name, name: &str, tried: &[PathBuf]) -> Diagnostic {
        let mut help: Vec<String> = tried.iter().map(|path| format!("tried {}", path.display())).collect();
        if name != target.text {
            help.insert(0, format!("`{}` is an alias of `{name}`", target.text));
        }
        if !is_path(name) {
            help.extend(manifests.iter().map(|manifest| format!("no other entry of {} fits", manifest.path.display())));
            if manifests.is_empty() && self.package == PackageId::APPLICATION {
                help.push("there is no hako.toml above this file or in the working directory".into());
            }
            let known = manifests.iter().flat_map(|manifest| {
                let modules = manifest.modules.keys().chain(manifest.exports.keys());
                modules.chain(manifest.aliases.keys()).chain(manifest.libraries.keys())
            });
            let known = known.chain(self.graph.package(self.package).dependencies.keys());
            help.extend(suggest(name, known.map(String::as_str)).map(did_you_mean));
            help.extend(self.foreign_dependency(manifests, name));
        }
        let error = cannot_find(target).with_help(help.join("\n"));
        // Projects with roots keep names of modules that have moved, and load those under their present names elsewhere.
        let is_dotted = !is_path(&target.text) && target.text.contains('.');
        if is_dotted && manifests.iter().any(|manifest| manifest.roots.is_some()) {
            error.into_warning()
        } else {
            error
        }
    }

    /// The advice for a name that some other manifest has under `[dependencies]`.
    fn foreign_dependency(&self, manifests: &[Rc<Manifest>], name: &str) -> Option<String> {
        let (package, _) = package_and_module(name);
        if let Some(other) = self.graph.packages.iter().find(|other| other.dependencies.contains_key(&package)) {
            let (other, own) = (&other.name, &self.graph.package(self.package).name);
            return Some(format!("`{package}` is a dependency of `{other}`; to use it, `{own}` must depend on it too"));
        }
        let names_it = |manifest: &&Rc<Manifest>| {
            let mut dependencies = manifest.declaration.iter().flat_map(|declared| &declared.dependencies);
            dependencies.any(|dependency| module_name(&dependency.name) == package)
        };
        let other = manifests.iter().find(names_it)?.path.display();
        Some(format!("the dependencies of {other} count only if this program's project is or depends on that package"))
    }
}

fn cannot_find(target: &Name) -> Diagnostic {
    Diagnostic::error(target.span, format!("cannot find the module `{}`", target.text))
}

/// `name.a.b` as a package and a file within it.
fn package_and_module(name: &str) -> (String, PathBuf) {
    let (package, file) = match name.split_once('.') {
        Some((package, module)) => (package, file_of(module)),
        None => (name, LIBRARY_FILE.into()),
    };
    (module_name(package), format!("{SOURCE_FOLDER}/{file}").into())
}

fn file_of(dotted: &str) -> String {
    format!("{}.hako", dotted.replace('.', "/"))
}

pub fn alias(using: &Using) -> Name {
    using.alias.clone().unwrap_or_else(|| {
        let target = using.target.text.as_str();
        let last = if is_path(target) {
            Path::new(target).file_stem().and_then(|stem| stem.to_str())
        } else {
            target.rsplit('.').next()
        };
        let last = last.unwrap_or(target);
        let text = if is_path(target) { last.into() } else { module_name(last).into() };
        Name { text, span: using.target.span }
    })
}

fn is_path(target: &str) -> bool {
    has_source_extension(Path::new(target)) || target.starts_with("./") || target.starts_with('/')
}

/// An alias may name another. One that leads back to a name already seen is not followed.
fn expand_aliases<'a>(manifest: &'a Manifest, mut name: &'a str) -> &'a str {
    let mut seen = std::collections::HashSet::from([name]);
    while let Some(next) = manifest.aliases.get(name).filter(|next| !is_path(name) && seen.insert(next)) {
        name = next;
    }
    name
}

fn candidates(files: &Files, manifest: &Manifest, beside: &Path, name: &str) -> Vec<PathBuf> {
    if is_path(name) {
        return vec![beside.join(name), directory_of(&manifest.path).join(name)];
    }
    let root = |prefix: &str| manifest.roots.as_ref()?.get(prefix);
    let under_root =
        name.rmatch_indices('.').find_map(|(dot, _)| Some(root(&name[..dot])?.join(file_of(&name[dot + 1..]))));
    let whole_root = root(name).map(|root| tidy(root).with_added_extension("hako"));
    let library = manifest.libraries.get(name).map(|library| match &library.main {
        _ if files.exists(&library.path) => library.path.clone(),
        Some(main) => library.path.join(main),
        None => library.path.join(library.path.file_name().unwrap_or_default()).with_added_extension("hako"),
    });
    let searched = std::iter::once(beside).chain(manifest.search_paths.iter().map(PathBuf::as_path));
    [manifest.modules.get(name).cloned(), manifest.exports.get(name).cloned(), whole_root, under_root, library]
        .into_iter()
        .flatten()
        .chain(searched.map(|directory| directory.join(file_of(name))))
        .collect()
}

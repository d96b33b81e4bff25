//! Turns the target of a `using` into a file.

use super::files::{Files, directory_of, has_source_extension, tidy};
use super::manifest::{Manifest, Manifests};
use meguru_base::{Diagnostic, did_you_mean, suggest};
use meguru_syntax::ast::{Name, Using};
use std::path::{Path, PathBuf};
use std::rc::Rc;

/// There is no diagnostic if a broken manifest explains the failure.
pub fn resolve(
    files: &Files,
    manifests: &mut Manifests,
    importer: &Path,
    target: &Name,
) -> Result<PathBuf, Option<Diagnostic>> {
    // A file that is reached through a link has its modules beside the real one.
    let importer = if files.is_link(importer) { &files.identity(importer) } else { importer };
    let beside = directory_of(importer);
    let direct = tidy(&beside.join(&*target.text));
    if is_path(&target.text) && files.exists(&direct) {
        return Ok(direct);
    }
    let manifests = manifests.of(importer);
    let (mut name, mut tried) = (target.text.as_str(), Vec::new());
    for manifest in &manifests {
        name = expand_aliases(manifest, name);
        tried.extend(candidates(files, manifest, beside, name));
    }
    if manifests.is_empty() {
        tried = candidates(files, &Manifest::default(), beside, name);
        tried.truncate(1);
    }
    let mut seen = std::collections::HashSet::new();
    let tried: Vec<PathBuf> = tried.iter().map(|path| tidy(path)).filter(|path| seen.insert(path.clone())).collect();
    match tried.iter().find(|path| files.exists(path)) {
        Some(path) => Ok(path.clone()),
        None if manifests.iter().any(|manifest| !manifest.broken.is_empty()) => Err(None),
        None => Err(Some(not_found(&manifests, target, name, &tried))),
    }
}

pub fn alias(using: &Using) -> Name {
    using.alias.clone().unwrap_or_else(|| {
        let target = using.target.text.as_str();
        let last = if is_path(target) {
            Path::new(target).file_stem().and_then(|stem| stem.to_str())
        } else {
            target.rsplit('.').next()
        };
        Name { text: last.unwrap_or(target).into(), span: using.target.span }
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
    let relative = |dotted: &str| format!("{}.hako", dotted.replace('.', "/"));
    let root = |prefix: &str| manifest.roots.as_ref()?.get(prefix);
    let under_root =
        name.rmatch_indices('.').find_map(|(dot, _)| Some(root(&name[..dot])?.join(relative(&name[dot + 1..]))));
    let whole_root = root(name).map(|root| tidy(root).with_added_extension("hako"));
    let package = manifest.packages.get(name).map(|package| match &package.main {
        _ if files.exists(&package.path) => package.path.clone(),
        Some(main) => package.path.join(main),
        None => package.path.join(package.path.file_name().unwrap_or_default()).with_added_extension("hako"),
    });
    let searched = std::iter::once(beside).chain(manifest.search_paths.iter().map(PathBuf::as_path));
    [manifest.modules.get(name).cloned(), manifest.exports.get(name).cloned(), whole_root, under_root, package]
        .into_iter()
        .flatten()
        .chain(searched.map(|directory| directory.join(relative(name))))
        .collect()
}

fn not_found(manifests: &[Rc<Manifest>], target: &Name, name: &str, tried: &[PathBuf]) -> Diagnostic {
    let mut help: Vec<String> = tried.iter().map(|path| format!("tried {}", path.display())).collect();
    if name != target.text {
        help.insert(0, format!("`{}` is an alias of `{name}`", target.text));
    }
    if !is_path(name) {
        help.extend(manifests.iter().map(|manifest| format!("no other entry of {} fits", manifest.path.display())));
        if manifests.is_empty() {
            help.push("there is no hako.toml above this file or in the working directory".into());
        }
        let known = manifests.iter().flat_map(|manifest| {
            let modules = manifest.modules.keys().chain(manifest.exports.keys());
            modules.chain(manifest.aliases.keys()).chain(manifest.packages.keys())
        });
        help.extend(suggest(name, known.map(String::as_str)).map(did_you_mean));
    }
    let error =
        Diagnostic::error(target.span, format!("cannot find the module `{}`", target.text)).with_help(help.join("\n"));
    // Projects with roots keep names of modules that have moved, and load those under their present names elsewhere.
    let is_dotted = !is_path(&target.text) && target.text.contains('.');
    if is_dotted && manifests.iter().any(|manifest| manifest.roots.is_some()) { error.into_warning() } else { error }
}

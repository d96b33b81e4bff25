//! Turns the target of a `using` into a file.

use super::files::{Files, directory_of, has_source_extension, tidy};
use super::manifest::Manifest;
use crate::ast::{Name, Using};
use crate::{Diagnostic, did_you_mean, suggest};
use std::ops::Deref;
use std::path::{Path, PathBuf};

/// `manifest` is touched only when it is needed. There is no diagnostic if a broken manifest explains the failure.
pub fn resolve(
    files: &Files,
    manifest: &impl Deref<Target = Manifest>,
    importer: &Path,
    target: &Name,
) -> Result<PathBuf, Option<Diagnostic>> {
    let beside = directory_of(importer);
    let direct = tidy(&beside.join(&*target.text));
    if is_path(&target.text) && files.exists(&direct) {
        return Ok(direct);
    }
    let name = expand_aliases(manifest, &target.text);
    let mut tried = if is_path(name) {
        let directories = std::iter::once(beside).chain(manifest.path.as_deref().map(directory_of));
        directories.map(|directory| directory.join(name)).collect()
    } else {
        module_candidates(files, manifest, beside, name)
    };
    tried.iter_mut().for_each(|path| *path = tidy(path));
    tried.dedup();
    match tried.iter().find(|path| files.exists(path)) {
        Some(path) => Ok(path.clone()),
        None => Err(manifest.broken.is_empty().then(|| not_found(manifest, target, name, &tried))),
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

fn module_candidates(files: &Files, manifest: &Manifest, beside: &Path, name: &str) -> Vec<PathBuf> {
    let relative = |dotted: &str| format!("{}.hako", dotted.replace('.', "/"));
    let under_root = name
        .rmatch_indices('.')
        .find_map(|(dot, _)| Some(manifest.roots.get(&name[..dot])?.join(relative(&name[dot + 1..]))));
    let whole_root = manifest.roots.get(name).map(|root| tidy(root).with_added_extension("hako"));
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

fn not_found(manifest: &Manifest, target: &Name, name: &str, tried: &[PathBuf]) -> Diagnostic {
    let mut help: Vec<String> = tried.iter().map(|path| format!("tried {}", path.display())).collect();
    if name != target.text {
        help.insert(0, format!("`{}` is an alias of `{name}`", target.text));
    }
    if !is_path(name) {
        help.push(match &manifest.path {
            Some(path) => format!("no other entry of {} fits", path.display()),
            None => "there is no hako.toml in the working directory or above the entry file".to_string(),
        });
        let known = manifest.modules.keys().chain(manifest.exports.keys());
        let known = known.chain(manifest.aliases.keys()).chain(manifest.packages.keys());
        help.extend(suggest(name, known.map(String::as_str)).map(did_you_mean));
    }
    Diagnostic::error(target.span, format!("cannot find the module `{}`", target.text)).with_help(help.join("\n"))
}

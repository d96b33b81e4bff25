//! The project that a command is run in.

use crate::files::{Broken, Files, directory_of};
use crate::manifest::{Manifest, Manifests};
use crate::packages::{Graph, LOCK_NAME, Lock, Survey};
use std::collections::HashMap;
use std::path::{Path, PathBuf};

#[derive(Clone, Debug)]
pub struct Project {
    /// Absolute, and free of links.
    pub directory: PathBuf,
    /// Relative, if it is under the working directory.
    pub manifest: PathBuf,
    /// The package's, or else the folder's.
    pub name: String,
    pub description: Option<String>,
    /// Whether the manifest has `[package]` or `[dependencies]`.
    pub is_package: bool,
}

impl Project {
    /// That of the nearest manifest in or above the folder that declares a package, or else of the nearest of any kind.
    pub fn around(directory: &Path) -> Result<Option<Project>, Broken> {
        let overlay = HashMap::new();
        let files = Files::new(&overlay);
        let above = Manifests::new(&files, directory).from(&files.identity(directory));
        // One that cannot be read may be meant to declare a package.
        let chosen = above.iter().find(|manifest| manifest.declaration.is_some() || !manifest.broken.is_empty());
        match chosen.and_then(|manifest| manifest.broken.first()) {
            Some(broken) => Err(broken.clone()),
            None => Ok(chosen.or(above.first()).map(|manifest| Project::new(manifest))),
        }
    }

    pub(crate) fn new(manifest: &Manifest) -> Project {
        let declaration = manifest.declaration.as_ref();
        let folder_name = || manifest.directory.file_name().unwrap_or_default().to_string_lossy().into_owned();
        Project {
            directory: manifest.directory.clone(),
            manifest: manifest.path.clone(),
            name: declaration.and_then(|declared| declared.name.clone()).unwrap_or_else(folder_name),
            description: declaration.and_then(|declared| declared.description.clone()),
            is_package: declaration.is_some(),
        }
    }

    /// A path within the project, as short as that of the manifest.
    pub fn path(&self, within: impl AsRef<Path>) -> PathBuf {
        directory_of(&self.manifest).join(within)
    }

    pub fn read_lock(&self) -> Result<Lock, Broken> {
        Lock::read(&Files::new(&HashMap::new()), &self.path(LOCK_NAME))
    }

    /// `edited` stands in for the text of the manifest.
    pub fn survey(&self, lock: &Lock, edited: Option<&str>) -> Survey {
        let overlay = edited.map(|text| (self.manifest.clone(), text.to_owned())).into_iter().collect();
        let files = Files::new(&overlay);
        Graph::new(&files, &mut Manifests::new(&files, &self.directory), &self.directory, lock).survey
    }
}

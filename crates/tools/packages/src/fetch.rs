//! Puts commits into the store.
//!
//! A commit is assembled in a scratch folder and then renamed, so the store never holds part of one.

use crate::git::Repository;
use crate::{Host, cannot, claim};
use meguru_project::packages::{GitDependency, Pin, Reference, Store};
use std::collections::hash_map::{Entry, HashMap};
use std::fs::{self, File};
use std::io;
use std::path::Path;
use tempfile::TempDir;
use walkdir::WalkDir;

pub struct Fetcher<'a> {
    host: &'a dyn Host,
    /// Where relative URLs start.
    project: &'a Path,
    store: Store,
    /// By URL, so that one command downloads a repository once.
    repositories: HashMap<String, Repository>,
    scratch: TempDir,
    /// Last, so that it outlives the scratch folder.
    _claim: File,
}

impl<'a> Fetcher<'a> {
    /// Waits until no other process is fetching.
    pub fn new(project: &'a Path, host: &'a dyn Host) -> Result<Fetcher<'a>, String> {
        let store = Store::of_user()?;
        fs::create_dir_all(&store.directory).map_err(cannot("make", &store.directory))?;
        let claim = claim(&store.directory, host)?;
        // Whatever is there was left by a fetch that was interrupted.
        let partial = store.directory.join(".partial");
        _ = fs::remove_dir_all(&partial);
        let scratch = fs::create_dir_all(&partial).and_then(|()| TempDir::new_in(&partial));
        let scratch = scratch.map_err(cannot("write to", &partial))?;
        Ok(Fetcher { host, project, store, repositories: HashMap::new(), scratch, _claim: claim })
    }

    /// Fetches the commit that the dependency's tag, branch or hash names now.
    pub fn fetch_latest(&mut self, dependency: &GitDependency) -> Result<Pin, String> {
        let commit = self.repository(dependency)?.find(&dependency.git.reference)?;
        let pin = Pin { name: dependency.name.clone(), git: dependency.git.clone(), commit };
        self.fetch_pinned(dependency, &pin)?;
        Ok(pin)
    }

    pub fn fetch_pinned(&mut self, dependency: &GitDependency, pin: &Pin) -> Result<(), String> {
        let checkout = self.store.checkout(pin);
        if checkout.is_dir() {
            return Ok(());
        }
        let folder = self.scratch.path().join(&pin.commit);
        let repository = self.repository(dependency)?;
        repository.find(&Reference::Rev(pin.commit.clone())).map_err(|_| {
            let (commit, name) = (&pin.commit, &dependency.name);
            format!(
                "the repository no longer has the pinned commit {commit}\nrun `meguru update {name}` to move the pin"
            )
        })?;
        fs::create_dir(&folder).map_err(cannot("make", &folder))?;
        repository.extract(&pin.commit, &folder)?;
        seal(&folder).and_then(|()| fs::rename(&folder, &checkout)).map_err(cannot("write", &checkout))
    }

    fn repository(&mut self, GitDependency { name, git, .. }: &GitDependency) -> Result<&Repository, String> {
        let directory = self.scratch.path().join(format!("{}.git", self.repositories.len()));
        Ok(match self.repositories.entry(git.url.clone()) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(place) => {
                self.host.tell(&format!("Fetching {name} from {git}"));
                place.insert(Repository::clone(&git.url, self.project, directory)?)
            }
        })
    }
}

/// Makes the files read-only, since editors open them and every project shares them, and sees them onto the disk.
fn seal(folder: &Path) -> io::Result<()> {
    for entry in WalkDir::new(folder) {
        let entry = entry?;
        if entry.file_type().is_file() {
            let file = File::open(entry.path())?;
            let mut permissions = file.metadata()?.permissions();
            permissions.set_readonly(true);
            file.set_permissions(permissions)?;
            file.sync_all()?;
        }
    }
    Ok(())
}

//! Where fetched packages are kept. All of a user's projects share it.

use super::lock::{Pin, is_whole_hash};
use std::path::{Path, PathBuf};

const LONGEST_LABEL: usize = 40;

/// Meguru's folder among the user's caches.
pub fn user_cache() -> Option<PathBuf> {
    let absolute = |variable: &str| std::env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute());
    let caches = absolute("XDG_CACHE_HOME").or_else(|| Some(absolute("HOME")?.join(".cache")))?;
    Some(caches.join("meguru"))
}

pub struct Store {
    pub directory: PathBuf,
}

impl Store {
    pub fn of_user() -> Result<Store, String> {
        let cache = user_cache().ok_or("there is no folder to keep packages in: set HOME or XDG_CACHE_HOME")?;
        Ok(Store { directory: cache.join("packages") })
    }

    /// It appears whole and never changes. The hash identifies it; the label before that is for readers of messages.
    pub fn checkout(&self, pin: &Pin) -> PathBuf {
        let is_plain = |character: &char| character.is_ascii_alphanumeric() || matches!(character, '_' | '-');
        let label: String = pin.git.repository_name().chars().filter(is_plain).take(LONGEST_LABEL).collect();
        self.directory.join(format!("{label}-{}", pin.commit))
    }

    /// Whether a file, which is given by its identity, is in a folder that has the place and the name of a checkout.
    pub fn holds(file: &Path) -> bool {
        let is_checkout = |folder: &Path| {
            let name = folder.file_name().unwrap_or_default().to_string_lossy();
            let is_in_store = folder.parent().is_some_and(|parent| parent.ends_with("meguru/packages"));
            is_in_store && name.rsplit_once('-').is_some_and(|(_, commit)| is_whole_hash(commit))
        };
        file.ancestors().any(is_checkout)
    }
}

//! `hako.lock`, which pins each git dependency to a commit. It is a stored format: `tests/hako.lock` must stay readable.

use super::declaration::{Git, Reference};
use crate::files::{Broken, Files};
use meguru_base::SourceFile;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use std::path::Path;
use toml::{Spanned, Value};

pub const LOCK_NAME: &str = "hako.lock";
const VERSION: i64 = 1;
const HEADING: &str = "# Written by Meguru. Keep it under version control, and change it with `meguru update`.";
const REMEDY: &str = "`meguru update` writes it anew";

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Lock {
    pub pins: Vec<Pin>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Pin {
    /// What a manifest calls the package.
    pub name: String,
    /// A relative path in it starts at the lock.
    pub git: Git,
    /// The whole hash, in lower case.
    pub commit: String,
}

#[derive(Deserialize)]
struct Versioned {
    version: Spanned<i64>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct StoredLock {
    #[serde(rename = "version")]
    _version: i64,
    #[serde(default)]
    package: Vec<StoredPin>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct StoredPin {
    name: Spanned<String>,
    git: String,
    tag: Option<String>,
    branch: Option<String>,
    rev: Option<String>,
    commit: Spanned<String>,
}

impl Pin {
    pub fn serves(&self, git: &Git) -> bool {
        let has_the_rev = match &git.reference {
            Reference::Rev(rev) => self.commit.starts_with(&rev.to_ascii_lowercase()),
            _ => true,
        };
        self.git.repository() == git.repository() && self.git.reference == git.reference && has_the_rev
    }

    /// The start of the hash, for messages.
    pub fn short_commit(&self) -> &str {
        &self.commit[..10]
    }
}

impl Lock {
    /// Empty if there is no such file.
    pub(crate) fn read(files: &Files, path: &Path) -> Result<Lock, Broken> {
        if files.exists(path) { Lock::parse(&files.read(path)?) } else { Ok(Lock::default()) }
    }

    pub fn parse(source: &SourceFile) -> Result<Lock, Broken> {
        if let Some(later) = Lock::of_another_version(source) {
            return Err(later);
        }
        let stored: StoredLock = deserialize(source)?;
        let pins = stored.package.into_iter().map(|pin| pin.checked(source));
        Ok(Lock { pins: pins.collect::<Result<_, _>>()? })
    }

    /// The refusal of a lock that this Meguru must neither read nor replace.
    pub fn of_another_version(source: &SourceFile) -> Option<Broken> {
        let Versioned { version } = deserialize(source).ok()?;
        let message = format!("{LOCK_NAME} has version {}, and this Meguru reads version {VERSION}", version.get_ref());
        let refusal = Broken::new(source.clone(), version.span(), message);
        (*version.get_ref() != VERSION).then(|| refusal.with_help("upgrade Meguru, or delete the file to pin anew"))
    }

    pub fn pin_of(&self, git: &Git) -> Option<&Pin> {
        self.pins.iter().find(|pin| pin.serves(git))
    }

    /// The same pins give the same text, in whatever order they were made.
    pub fn to_text(&self) -> String {
        let mut pins: Vec<&Pin> = self.pins.iter().collect();
        pins.sort();
        let mut text = format!("{HEADING}\nversion = {VERSION}\n");
        for Pin { name, git, commit } in pins {
            text += "\n[[package]]\n";
            let place = [("name", name.as_str()), ("git", &git.url)].into_iter().chain(git.reference.key_and_value());
            for (key, value) in place.chain([("commit", commit.as_str())]) {
                text += &format!("{key} = {}\n", Value::from(value));
            }
        }
        text
    }
}

impl StoredPin {
    fn checked(self, source: &SourceFile) -> Result<Pin, Broken> {
        // The hash becomes the name of a folder.
        if !is_whole_hash(self.commit.get_ref()) {
            return Err(damaged(source, self.commit.span(), "this is not the whole hash of a commit"));
        }
        let reference = Reference::new(self.tag, self.branch, self.rev)
            .ok_or_else(|| damaged(source, self.name.span(), "this has more than one of `tag`, `branch` and `rev`"))?;
        let git = Git { url: self.git, reference };
        Ok(Pin { name: self.name.into_inner(), git, commit: self.commit.into_inner() })
    }
}

/// Of SHA-1 or SHA-256.
pub(super) fn is_whole_hash(text: &str) -> bool {
    matches!(text.len(), 40 | 64) && text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
}

fn deserialize<T: DeserializeOwned>(source: &SourceFile) -> Result<T, Broken> {
    toml::from_str(&source.text).map_err(|error| damaged(source, error.span().unwrap_or_default(), error.message()))
}

fn damaged(source: &SourceFile, range: std::ops::Range<usize>, reason: &str) -> Broken {
    Broken::new(source.clone(), range, format!("{LOCK_NAME} is damaged: {reason}")).with_help(REMEDY)
}

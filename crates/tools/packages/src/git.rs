//! A private copy of a repository, through the `git` command. None of the repository's code is run.

use meguru_project::packages::Reference;
use std::ffi::OsStr;
use std::fs;
use std::io::{ErrorKind, IsTerminal};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// Without `ext` and the remote helpers, by which a URL names a command.
const PROTOCOLS: &str = "file:git:http:https:ssh";
/// Inside a hook, these point into the user's own repository.
const REPOSITORY_VARIABLES: [&str; 9] = [
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_DIR",
    "GIT_INDEX_FILE",
    "GIT_NAMESPACE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_QUARANTINE_PATH",
    "GIT_SHALLOW_FILE",
    "GIT_WORK_TREE",
];
/// Overrides the repository's `.gitattributes`, so that files come out as they were committed and no filter is started.
const ATTRIBUTES: &str = "* -text -filter -ident -working-tree-encoding\n";

pub struct Repository {
    directory: PathBuf,
}

impl Repository {
    /// A relative URL starts at `base`.
    pub fn clone(url: &str, base: &Path, directory: PathBuf) -> Result<Repository, String> {
        let mut command = git();
        command.current_dir(base).args(["clone", "--bare", "--no-local", "--template=", "--origin=origin"]);
        if std::io::stderr().is_terminal() {
            command.arg("--progress").stderr(Stdio::inherit());
        } else {
            command.arg("--quiet");
        }
        output(command.arg("--").arg(url).arg(&directory))?;
        let info = directory.join("info");
        fs::create_dir_all(&info)
            .and_then(|()| fs::write(info.join("attributes"), ATTRIBUTES))
            .map_err(crate::cannot("write to", &info))?;
        Ok(Repository { directory })
    }

    /// The whole hash of the commit that the reference names.
    pub fn find(&self, reference: &Reference) -> Result<String, String> {
        let found = match reference {
            Reference::DefaultBranch => self.commit_named("HEAD"),
            Reference::Tag(tag) => self.commit_named(&format!("refs/tags/{tag}")),
            Reference::Branch(branch) => self.commit_named(&format!("refs/heads/{branch}")),
            Reference::Rev(rev) => self.commit_with_hash(&rev.to_ascii_lowercase()),
        };
        found.ok_or_else(|| format!("the repository has no {reference}{}", self.alternatives(reference)))
    }

    fn commit_named(&self, name: &str) -> Option<String> {
        self.run(["rev-parse", "--verify", "--quiet", &format!("{name}^{{commit}}")]).ok()
    }

    fn commit_with_hash(&self, hash: &str) -> Option<String> {
        // A clone lacks a commit that no branch or tag leads to, but a server may give it when asked.
        let asked_for = || self.run(["fetch", "--quiet", "origin", hash]).ok().and_then(|_| self.commit_named(hash));
        // A branch or tag may be spelt like a hash.
        self.commit_named(hash).or_else(asked_for).filter(|commit| commit.starts_with(hash))
    }

    fn alternatives(&self, missing: &Reference) -> String {
        let (kind, prefix) = match missing {
            Reference::Tag(_) => ("tags", "refs/tags"),
            Reference::Branch(_) | Reference::DefaultBranch => ("branches", "refs/heads"),
            Reference::Rev(_) => return String::new(),
        };
        match self.run(["for-each-ref", "--count=8", "--sort=-creatordate", "--format=%(refname:lstrip=2)", prefix]) {
            Ok(names) if !names.is_empty() => format!("; its latest {kind} are {}", names.replace('\n', ", ")),
            _ => String::new(),
        }
    }

    /// Writes the commit's files into an empty folder.
    pub fn extract(&self, commit: &str, folder: &Path) -> Result<(), String> {
        let read_tree = ["read-tree", "--reset", "-u", "--no-recurse-submodules", commit].map(OsStr::new);
        self.run(["--work-tree".as_ref(), folder.as_os_str()].into_iter().chain(read_tree)).map(drop)
    }

    fn run(&self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Result<String, String> {
        output(git().current_dir(&self.directory).arg("--git-dir").arg(&self.directory).args(arguments))
    }
}

fn git() -> Command {
    let mut command = Command::new("git");
    for variable in REPOSITORY_VARIABLES {
        command.env_remove(variable);
    }
    for setting in
        ["core.hooksPath=/dev/null", "core.fsmonitor=false", "core.sparseCheckout=false", "maintenance.auto=false"]
    {
        command.args(["-c", setting]);
    }
    // Standard input is the program's own. To ask for a password, git opens the terminal.
    command.env("GIT_ALLOW_PROTOCOL", PROTOCOLS).env("GIT_NO_REPLACE_OBJECTS", "1").stdin(Stdio::null());
    command
}

/// What it printed, or else why it failed.
fn output(command: &mut Command) -> Result<String, String> {
    let output = command.output().map_err(|error| match error.kind() {
        ErrorKind::NotFound => "the `git` command is not installed".into(),
        _ => format!("cannot run git: {error}"),
    })?;
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).trim().to_owned();
    match output.status {
        status if status.success() => Ok(text(&output.stdout)),
        status if output.stderr.is_empty() => Err(format!("git ended with {status}")),
        _ => Err(text(&output.stderr)),
    }
}

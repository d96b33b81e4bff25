//! A scratch folder for projects and git repositories, with a git configuration of its own.

use super::{Folder, MEGURU, Run, run};
use std::path::PathBuf;
use std::process::Command;

pub struct Workspace(Folder);

impl std::ops::Deref for Workspace {
    type Target = Folder;

    fn deref(&self) -> &Folder {
        &self.0
    }
}

impl Workspace {
    pub fn with(files: &[(&str, &str)]) -> Workspace {
        Workspace(Folder::with(files))
    }

    fn command_in(&self, folder: &str, program: &str, arguments: &[&str]) -> Command {
        let mut command = self.command(program, arguments);
        command.current_dir(self.path(folder));
        command.env("GIT_CONFIG_GLOBAL", self.path("gitconfig")).env("GIT_CONFIG_NOSYSTEM", "1");
        command
    }

    pub fn meguru_command(&self, folder: &str, arguments: &[&str]) -> Command {
        self.command_in(folder, MEGURU, arguments)
    }

    pub fn meguru(&self, folder: &str, arguments: &[&str]) -> Run {
        run(&mut self.meguru_command(folder, arguments), "")
    }

    pub fn git(&self, folder: &str, arguments: &[&str]) -> String {
        let author = ["-c", "user.name=Test", "-c", "user.email=test@example.com"];
        let mut command = self.command_in(folder, "git", &[&author, arguments].concat());
        run(command.env_remove("GIT_DIR").env_remove("GIT_INDEX_FILE"), "").output().trim().into()
    }

    /// Commits all that is in the folder, and gives the hash.
    pub fn commit(&self, folder: &str, tag: &str) -> String {
        self.git(folder, &["init", "--initial-branch=main"]);
        self.git(folder, &["add", "--all"]);
        self.git(folder, &["commit", "--message", tag]);
        self.git(folder, &["tag", "--annotate", tag, "--message", tag]);
        self.git(folder, &["rev-parse", "HEAD"])
    }

    pub fn url(&self, repository: &str) -> String {
        format!("file://{}", self.path(repository).display())
    }

    pub fn store(&self) -> PathBuf {
        self.cache().join("meguru/packages")
    }

    /// The names of the fetched packages' folders.
    pub fn stored(&self) -> Vec<String> {
        let entries = self.store().read_dir().unwrap();
        let names = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap());
        names.filter(|name| !name.starts_with('.')).collect()
    }
}

//! Runs the `meguru` command in a scratch folder.
#![allow(dead_code, reason = "each test crate uses a part of this")]

pub mod projects;

use std::io::{Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::time::Duration;
use wait_timeout::ChildExt;

pub const MEGURU: &str = env!("CARGO_BIN_EXE_meguru");
/// Turns a hang into a failure. No test comes near it.
pub const PATIENCE: Duration = Duration::from_secs(120);

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).unwrap()
}

/// Tests of `--release` are skipped without it, except in CI.
pub fn has_clang() -> bool {
    let found = meguru_llvm::Clang::find(Default::default()).is_ok();
    if !found {
        tell_skipped("clang is not installed");
    }
    found
}

/// Writes past the harness, which hides what a passing test prints.
#[expect(clippy::explicit_write, reason = "the harness would capture `eprintln!`")]
pub fn tell_skipped(reason: &str) {
    assert!(std::env::var_os("CI").is_none(), "{reason}");
    writeln!(std::io::stderr(), "skipped: {reason}").unwrap();
}

#[derive(Debug, PartialEq)]
pub struct Run {
    /// `None` if a signal ended it.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    /// Its standard output, if it succeeded.
    #[track_caller]
    pub fn output(self) -> String {
        assert_eq!(self.code, Some(0), "{}", self.stderr);
        self.stdout
    }

    #[track_caller]
    pub fn assert_ends(&self, code: i32, messages: &[&str]) {
        assert_eq!(self.code, Some(code), "{self:?}");
        for message in messages {
            assert!(self.stderr.contains(message), "standard error lacks {message:?}:\n{}", self.stderr);
        }
    }

    /// One of the figures of `--stats`.
    pub fn statistic(&self, name: &str) -> Option<u64> {
        let line = self.stderr.lines().find_map(|line| line.strip_prefix("stats: "))?;
        line.split(' ').find_map(|figure| figure.strip_prefix(name)?.strip_prefix('=')?.parse().ok())
    }
}

/// A process that does not outlive its test.
pub struct Running(pub Child);

impl Running {
    pub fn start(command: &mut Command) -> Self {
        Self(command.spawn().unwrap())
    }

    pub fn exit_code(&mut self) -> Option<i32> {
        self.0.wait_timeout(PATIENCE).unwrap().expect("the process hangs").code()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

pub fn run(command: &mut Command, input: impl AsRef<[u8]>) -> Run {
    let [mut stdin, stdout, stderr] = std::array::from_fn(|_| tempfile::tempfile().unwrap());
    stdin.write_all(input.as_ref()).and_then(|()| stdin.rewind()).unwrap();
    command.stdin(stdin).stdout(stdout.try_clone().unwrap()).stderr(stderr.try_clone().unwrap());
    let code = Running::start(command).exit_code();
    let [stdout, stderr] = [stdout, stderr].map(|mut file| {
        let mut text = String::new();
        file.rewind().and_then(|()| file.read_to_string(&mut text)).unwrap();
        text
    });
    Run { code, stdout, stderr }
}

pub struct Folder {
    files: tempfile::TempDir,
    /// Stands in for the user's, for every command that is run here.
    cache: tempfile::TempDir,
}

impl Folder {
    pub fn empty() -> Self {
        Self { files: tempfile::tempdir().unwrap(), cache: tempfile::tempdir().unwrap() }
    }

    pub fn with(files: &[(&str, &str)]) -> Self {
        let folder = Self::empty();
        for (name, text) in files {
            folder.write(name, text);
        }
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.files.path().join(name)
    }

    pub fn cache(&self) -> &Path {
        self.cache.path()
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        let path = self.path(name);
        std::fs::create_dir_all(path.parent().unwrap()).and_then(|()| std::fs::write(&path, content)).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap()
    }

    pub fn text(&self, name: &str) -> String {
        String::from_utf8(self.read(name)).unwrap()
    }

    pub fn command(&self, program: impl AsRef<Path>, arguments: &[&str]) -> Command {
        let mut command = Command::new(program.as_ref());
        command.current_dir(self.files.path()).env("XDG_CACHE_HOME", self.cache()).args(arguments);
        command
    }

    pub fn meguru(&self, arguments: &[&str]) -> Run {
        run(&mut self.command(MEGURU, arguments), "")
    }
}

/// A folder with `source` as `app.hako`.
pub fn app(source: &str) -> Folder {
    Folder::with(&[("app.hako", source)])
}

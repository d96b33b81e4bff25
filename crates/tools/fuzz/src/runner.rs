//! Runs one program in every mode and judges what it did.

use crate::program::{Outcome, Program};
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};
use tempfile::TempDir;

const MODES: [(&str, &[&str]); 4] =
    [("native", &[]), ("vm", &["--backend", "vm"]), ("O0", &["-O0"]), ("direct", &["--no-loop-signal-ir"])];
const RELEASE: (&str, &[&str]) = ("release", &["--release"]);
const TIME_LIMIT: Duration = Duration::from_secs(10);
const POLL_INTERVAL: Duration = Duration::from_micros(500);
const PROGRAM_FILE: &str = "program.hako";

pub struct Fault {
    /// Free of numbers, so that it is the same for all programs that fail in one way.
    pub message: String,
    pub details: String,
}

pub struct Runner {
    meguru: PathBuf,
    folder: TempDir,
}

impl Runner {
    pub fn new(meguru: &Path) -> io::Result<Runner> {
        let meguru = fs::canonicalize(meguru)
            .map_err(|error| io::Error::new(error.kind(), format!("{}: {error}", meguru.display())))?;
        Ok(Runner { meguru, folder: TempDir::new()? })
    }

    /// What Meguru says if it has no clang for `--release`.
    pub fn release_obstacle(&self) -> io::Result<Option<String>> {
        fs::write(self.folder.path().join(PROGRAM_FILE), "")?;
        self.run(RELEASE.1)?;
        Ok(self.read("stderr")?.lines().find(|line| line.contains("needs clang")).map(str::to_owned))
    }

    /// The outcome that all modes agree on, or the first fault.
    pub fn check(&self, program: &Program, with_release: bool) -> io::Result<Result<Outcome, Fault>> {
        let source = program.source();
        let may_stop_at_once = source.contains("exit(") || source.contains("panic(");
        fs::write(self.folder.path().join(PROGRAM_FILE), source)?;
        let mut first_report = None;
        let mut reference = program.expected.clone().map(|outcome| ("the evaluator", outcome));
        for (mode, flags) in MODES.into_iter().chain(with_release.then_some(RELEASE)) {
            let status = self.run(flags)?;
            let (stdout, stderr) = (self.read("stdout")?, self.read("stderr")?);
            let fault = |message: String, details: &str| {
                Ok(Err(Fault { message: format!("{mode}: {message}"), details: format!("{details}{stderr}") }))
            };
            let outcome = match clean_exit_code(status, &stderr, may_stop_at_once) {
                Ok(exit_code) => Outcome { stdout, exit_code },
                Err(message) => return fault(message, ""),
            };
            let (origin, wanted) = reference.get_or_insert_with(|| (mode, outcome.clone()));
            if outcome != *wanted {
                return fault(format!("differs from {origin}"), &first_difference(wanted, &outcome));
            }
            let report: Vec<&str> = stderr.lines().filter(|line| line.starts_with("error")).collect();
            let wanted = first_report.get_or_insert_with(|| report.join("\n"));
            if *wanted != report.join("\n") {
                return fault("reports another failure".to_owned(), &format!("wanted {wanted}\n"));
            }
        }
        Ok(Ok(reference.expect("there is at least one mode").1))
    }

    /// Output goes to files, which cannot fill up and block the child as a pipe can.
    fn run(&self, flags: &[&str]) -> io::Result<Option<ExitStatus>> {
        let folder = self.folder.path();
        let child = Command::new(&self.meguru)
            .args(["run", "--no-cache", "--verify", "--stats"])
            .args(flags)
            .arg(PROGRAM_FILE)
            .current_dir(folder)
            .stdin(Stdio::null())
            .stdout(File::create(folder.join("stdout"))?)
            .stderr(File::create(folder.join("stderr"))?)
            .spawn()?;
        wait_within_limit(child)
    }

    fn read(&self, stream: &str) -> io::Result<String> {
        Ok(String::from_utf8_lossy(&fs::read(self.folder.path().join(stream))?).into_owned())
    }
}

fn wait_within_limit(mut child: Child) -> io::Result<Option<ExitStatus>> {
    let deadline = Instant::now() + TIME_LIMIT;
    while Instant::now() < deadline {
        if let Some(status) = child.try_wait()? {
            return Ok(Some(status));
        }
        std::thread::sleep(POLL_INTERVAL);
    }
    child.kill()?;
    child.wait()?;
    Ok(None)
}

/// The exit code of a run that compiled, ended by itself and freed everything; otherwise what went wrong.
fn clean_exit_code(status: Option<ExitStatus>, stderr: &str, may_stop_at_once: bool) -> Result<i32, String> {
    let status = status.ok_or("ran out of time")?;
    if let Some(line) = stderr.lines().find(|line| line.contains("internal error") || line.contains("panicked at")) {
        return Err(without_numbers(line));
    }
    let Some(code @ (0 | 1)) = status.code() else { return Err(format!("ended with {status}")) };
    match stderr.lines().find(|line| line.starts_with("stats:")) {
        Some(stats) if may_stop_at_once || stats.split_whitespace().any(|count| count == "live=0") => Ok(code),
        Some(_) => Err("leaked".to_owned()),
        None => Err(stderr
            .lines()
            .find(|line| line.starts_with("error"))
            .map_or("printed no stats".to_owned(), without_numbers)),
    }
}

fn without_numbers(line: &str) -> String {
    line.replace(|c: char| c.is_ascii_digit(), "")
}

fn first_difference(wanted: &Outcome, got: &Outcome) -> String {
    let same = wanted.stdout.lines().zip(got.stdout.lines()).take_while(|(a, b)| a == b).count();
    let describe = |outcome: &Outcome| {
        let line = outcome.stdout.lines().nth(same).map_or("nothing".to_owned(), |line| format!("{line:?}"));
        format!("{line} and exit code {}", outcome.exit_code)
    };
    format!("output line {}: wanted {}, got {}\n", same + 1, describe(wanted), describe(got))
}

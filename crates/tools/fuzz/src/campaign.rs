//! Checks a range of seeds on several threads and reports what failed.

use crate::program::Program;
use crate::runner::{Fault, Runner};
use crate::shrink::shrink;
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};
use std::{fmt, fs, io, thread};

/// One message may hide several faults, but shrinking every program that hits a common one would stall the run.
const SHRUNK_PER_MESSAGE: usize = 3;
const SHRINK_TIME: Duration = Duration::from_secs(30);

/// Runs random Hako programs in every mode of Meguru, and shrinks those that fail.
#[derive(Clone, Debug, clap::Parser)]
#[command(name = "meguru-fuzz")]
pub struct Campaign {
    /// The binary to test
    #[arg(long, value_name = "BIN")]
    pub meguru: PathBuf,
    /// The first program's seed; each next program has the next one
    #[arg(long, default_value_t = 0)]
    pub seed: u64,
    /// How many programs to run
    #[arg(long, default_value_t = 1000)]
    pub count: u64,
    /// Start no program after this long
    #[arg(long)]
    pub seconds: Option<u64>,
    /// How many programs to run at once [default: one per core]
    #[arg(long)]
    pub jobs: Option<usize>,
    /// The folder for failing programs
    #[arg(long, value_name = "DIR", default_value = "target/fuzz-failures")]
    pub out: PathBuf,
    /// Go on after the first failure
    #[arg(long)]
    pub keep_going: bool,
    /// Also compare `--release`, which is slow to compile, for each seed that is a multiple of this; 0 for none
    #[arg(long, value_name = "N", default_value_t = 5)]
    pub release_every: u64,
}

#[derive(Clone, Debug)]
pub struct Failure {
    pub seed: u64,
    /// The shrunk program, for the first few failures with each message.
    pub file: Option<PathBuf>,
}

#[derive(Debug, Default)]
pub struct Report {
    pub passed: usize,
    /// Those of the passed programs that ended, in all modes alike, with an uncaught failure.
    pub uncaught: usize,
    /// By message.
    pub failures: BTreeMap<String, Vec<Failure>>,
}

impl Report {
    pub fn failed(&self) -> usize {
        self.failures.values().map(Vec::len).sum()
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for (message, failures) in &self.failures {
            writeln!(f, "{} x {message}", failures.len())?;
            for Failure { seed, file } in failures {
                if let Some(file) = file {
                    writeln!(f, "    seed {seed}: {}", file.display())?;
                }
            }
        }
        writeln!(f, "{} of the passing programs ended with an uncaught failure", self.uncaught)?;
        write!(f, "{} passed, {} failed", self.passed, self.failed())
    }
}

impl Campaign {
    pub fn run(&self) -> io::Result<Report> {
        let report = Mutex::default();
        let taken = AtomicU64::new(0);
        let start = Instant::now();
        let obstacle = Runner::new(&self.meguru)?.release_obstacle()?;
        if let Some(obstacle) = &obstacle {
            eprintln!("skipping --release, as Meguru says: {obstacle}");
        }
        let with_release = |seed: u64| obstacle.is_none() && seed.checked_rem(self.release_every) == Some(0);
        let next_seed = || {
            let index = taken.fetch_add(1, Ordering::Relaxed);
            let in_time = self.seconds.is_none_or(|seconds| start.elapsed().as_secs() < seconds);
            let wanted = self.keep_going || update(&report, |report| report.failures.is_empty());
            (index < self.count && in_time && wanted).then(|| self.seed.wrapping_add(index))
        };
        let work = || -> io::Result<()> {
            let runner = Runner::new(&self.meguru)?;
            while let Some(seed) = next_seed() {
                self.check(&runner, seed, with_release(seed), &report)?;
            }
            Ok(())
        };
        let jobs = self.jobs.unwrap_or_else(|| thread::available_parallelism().map_or(1, usize::from)).max(1);
        thread::scope(|scope| {
            let workers: Vec<_> = (0..jobs).map(|_| scope.spawn(work)).collect();
            workers.into_iter().try_for_each(|worker| worker.join().expect("a worker panicked"))
        })?;
        Ok(update(&report, std::mem::take))
    }

    fn check(&self, runner: &Runner, seed: u64, with_release: bool, report: &Mutex<Report>) -> io::Result<()> {
        let program = Program::generate(seed);
        match runner.check(&program, with_release)? {
            Ok(outcome) => update(report, |report| {
                report.passed += 1;
                report.uncaught += usize::from(outcome.exit_code != 0);
            }),
            Err(fault) => {
                let file = update(report, |report| {
                    let alike = report.failures.entry(fault.message.clone()).or_default();
                    let file = (alike.len() < SHRUNK_PER_MESSAGE).then(|| self.out.join(format!("seed-{seed}.hako")));
                    alike.push(Failure { seed, file: file.clone() });
                    file
                });
                if let Some(file) = file {
                    fs::create_dir_all(&self.out)?;
                    fs::write(file.with_extension("full.hako"), program.source())?;
                    fs::write(file, shrunk_source(runner, program, with_release, fault))?;
                }
            }
        }
        Ok(())
    }
}

fn update<T>(report: &Mutex<Report>, change: impl FnOnce(&mut Report) -> T) -> T {
    change(&mut report.lock().expect("a worker panicked"))
}

/// The fault follows the program as a comment, so that the line numbers in it stay right.
fn shrunk_source(runner: &Runner, program: Program, with_release: bool, mut fault: Fault) -> String {
    let small =
        shrink(program, Instant::now() + SHRINK_TIME, |candidate| match runner.check(candidate, with_release) {
            Ok(Err(again)) if again.message == fault.message => {
                fault = again;
                true
            }
            _ => false,
        });
    let comment = fault.message.lines().chain(fault.details.lines());
    comment.fold(small.source(), |source, line| source + "// " + line + "\n")
}

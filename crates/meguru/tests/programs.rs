//! Runs every program that carries its own answer, in every mode. `docs/testing.md` lists the header comments.

mod support;

use libtest_mimic::{Arguments, Trial};
use std::path::Path;
use support::{Folder, MEGURU, Run, has_clang, repository, run};

const MODES: [(&str, &[&str]); 6] = [
    ("native", &["run"]),
    ("vm", &["run", "--backend", "vm"]),
    ("O0", &["run", "-O0"]),
    ("direct", &["run", "--no-loop-signal-ir"]),
    ("built", &["build", "-o", "program"]),
    ("release", &["run", "--release"]),
];

#[derive(Clone, Default)]
struct Case {
    file_name: String,
    source: String,
    stdin: String,
    stdout: String,
    exit: i32,
    stderr: Vec<String>,
    is_refused: bool,
    has_header: bool,
    /// Figures of `--stats`, each with a bound that optimized code stays under.
    bounds: Vec<(String, u64)>,
}

impl Case {
    fn parse(file_name: &str, source: &str) -> Self {
        let mut case = Case { file_name: file_name.into(), source: source.into(), ..Case::default() };
        for (key, value) in source.lines().filter_map(|line| line.strip_prefix("// ")?.split_once(':')) {
            let value = value.strip_prefix(' ').unwrap_or(value);
            match key {
                "stdin" => case.stdin += &format!("{value}\n"),
                "out" => case.stdout += &format!("{value}\n"),
                "exit" => case.exit = value.parse().expect("an exit code"),
                "stderr" => case.stderr.push(value.into()),
                "error" => {
                    (case.exit, case.is_refused) = (1, true);
                    case.stderr.push(format!("{file_name}:{value}:"));
                }
                "stats" => {
                    let (figure, bound) = value.split_once('<').expect("a bound such as `allocations<10`");
                    case.bounds.push((figure.into(), bound.parse().expect("a number")));
                }
                _ => continue,
            }
            case.has_header = true;
        }
        case
    }

    fn run(&self, mode: &str, arguments: &[&str]) -> Run {
        let folder = Folder::with(&[(&self.file_name, &self.source)]);
        let first = run(folder.command(MEGURU, arguments).args(["--verify", "--stats", &self.file_name]), &self.stdin);
        if mode == "built" && first.code == Some(0) {
            return run(&mut folder.command(folder.path("program"), &[]), &self.stdin);
        }
        first
    }

    fn check(&self, mode: &str, arguments: &[&str]) {
        let run = self.run(mode, arguments);
        run.assert_ends(self.exit, &self.stderr.iter().map(String::as_str).collect::<Vec<_>>());
        assert_eq!(run.stdout, self.stdout);
        let stops_at_once = self.source.contains(" exit(") || self.source.contains("\nexit(");
        if !self.is_refused && !stops_at_once {
            assert_eq!(run.statistic("live"), Some(0), "objects leak:\n{}", run.stderr);
        }
        for (figure, bound) in self.bounds.iter().filter(|_| mode != "O0") {
            assert!(run.statistic(figure).unwrap() < *bound, "wanted {figure}<{bound}:\n{}", run.stderr);
        }
    }
}

/// The text of each file with that extension, by its path in the repository.
fn files(top: &str, extension: &str) -> impl Iterator<Item = (String, String)> {
    let paths = walkdir::WalkDir::new(repository().join(top)).sort_by_file_name();
    let paths = paths.into_iter().map(|entry| entry.unwrap().into_path());
    paths.filter(move |path| path.extension().is_some_and(|found| found == extension)).map(|path| {
        (path.strip_prefix(repository()).unwrap().display().to_string(), std::fs::read_to_string(&path).unwrap())
    })
}

fn cases() -> Vec<(String, Case)> {
    let mut cases = Vec::new();
    for (path, source) in files("tests/programs", "hako").chain(files("examples", "hako")) {
        let case = Case::parse(Path::new(&path).file_name().unwrap().to_str().unwrap(), &source);
        assert!(case.has_header || path.starts_with("examples"), "{path} has no header comment");
        if case.has_header {
            cases.push((path, case));
        }
    }
    for (path, page) in files("README.md", "md").chain(files("docs", "md")) {
        for (start, fence) in page.match_indices("```hako\n") {
            let name = format!("{path}:{}", page[..start].lines().count() + 1);
            let source = page[start + fence.len()..].split("```").next().unwrap();
            cases.push((name, Case::parse("example.hako", source)));
        }
    }
    cases
}

fn main() {
    let has_clang = has_clang();
    let trials = cases().into_iter().flat_map(|(name, case)| {
        MODES.map(|(mode, arguments)| {
            let case = case.clone();
            Trial::test(format!("{name}::{mode}"), move || {
                case.check(mode, arguments);
                Ok(())
            })
            .with_ignored_flag(mode == "release" && !has_clang)
        })
    });
    libtest_mimic::run(&Arguments::from_args(), trials.collect()).exit();
}

//! Standalone executables.

mod support;

use std::path::Path;
use support::{Folder, MEGURU, Run, app, run};

fn built(source: &str) -> Folder {
    let folder = app(source);
    folder.meguru(&["build", "app.hako", "-o", "app"]).output();
    folder
}

fn start(folder: &Folder, arguments: &[&str]) -> Run {
    run(folder.command(folder.path("app"), arguments).env_clear(), "")
}

#[test]
fn it_needs_no_source_and_takes_every_argument_as_its_own() {
    let folder = built("print(env.args())");
    std::fs::remove_file(folder.path("app.hako")).unwrap();
    assert_eq!(start(&folder, &["--help", "run"]).output(), "[--help, run]\n");
}

#[test]
fn it_reports_a_failure_as_run_does() {
    let folder = built("function invert(n) { return 1 / n }\nfunction main() {\n  print(invert(0))\n}");
    let expected = folder.meguru(&["app.hako"]);
    expected.assert_ends(1, &["DivisionByZero", "return 1 / n", "at invert (app.hako:1:", "at main (app.hako:3:"]);
    std::fs::remove_file(folder.path("app.hako")).unwrap();
    assert_eq!(start(&folder, &[]), expected);
}

#[test]
fn a_failed_build_leaves_the_earlier_output() {
    let folder = built("print(1)");
    folder.write("app.hako", "print(");
    folder.meguru(&["build", "app.hako", "-o", "app"]).assert_ends(1, &["app.hako:1:"]);
    assert_eq!(start(&folder, &[]).output(), "1\n");
    assert_eq!(std::fs::read_dir(folder.path("")).unwrap().count(), 2);
}

#[test]
fn no_source_is_overwritten() {
    let files = [("script", "using './part'"), ("part", "// part"), ("other.hako", "// other"), ("hako.toml", "")];
    let folder = Folder::with(&files);
    std::os::unix::fs::symlink(".", folder.path("here")).unwrap();
    std::os::unix::fs::symlink("other.hako", folder.path("link")).unwrap();
    for output in ["script", "here/script", "link", "part", "other.hako", "hako.toml"] {
        folder.meguru(&["build", "script", "-o", output]).assert_ends(1, &["is a source file"]);
    }
    for (name, text) in files {
        assert_eq!(folder.read(name), text.as_bytes());
    }
}

#[test]
fn an_output_that_cannot_be_written_is_named() {
    let run = app("").meguru(&["build", "app.hako", "-o", "none/app"]);
    run.assert_ends(1, &["cannot write none/app"]);
    assert!(!run.stderr.contains("none/.tmp"), "{}", run.stderr);
}

#[test]
fn an_output_that_is_a_link_stays_one() {
    let folder = Folder::with(&[("app.hako", "print(1)"), ("real", "")]);
    std::os::unix::fs::symlink("real", folder.path("app")).unwrap();
    folder.meguru(&["build", "app.hako", "-o", "app"]).output();
    assert!(folder.path("app").is_symlink());
    assert_eq!(start(&folder, &[]).output(), "1\n");
}

#[test]
fn an_output_that_is_a_pipe_is_written_to_and_stays_one() {
    let folder = app("print(1)");
    run(&mut folder.command("mkfifo", &["pipe"]), "").output();
    let pipe = folder.path("pipe");
    let reader = std::thread::spawn(|| std::fs::read(pipe).unwrap());
    folder.meguru(&["build", "app.hako", "-o", "pipe"]).output();
    assert!(!folder.path("pipe").is_file());
    assert!(reader.join().unwrap().starts_with(b"\x7fELF"));
}

#[test]
fn a_stripped_or_damaged_copy_says_so() {
    let overwrite = "printf damage | dd of=app bs=1 conv=notrunc seek=$(($(wc -c <app) - 40))";
    for damage in ["strip app", "truncate -s -20 app", "echo more >>app", overwrite] {
        let folder = built("print(1)");
        run(&mut folder.command("sh", &["-c", damage]), "").output();
        start(&folder, &[]).assert_ends(1, &["stripped or damaged"]);
    }
}

#[test]
fn a_perf_map_names_the_code_of_a_program_that_is_run_or_built() {
    let folder = app("function fib(n) { if n < 2 { return n }\n return fib(n - 1) + fib(n - 2) }
        print(fib(env.args().length() + 9))
        print(Files.read('/proc/self/stat').split(' ')[0])
        print(Files.read('/proc/self/maps'))");
    folder.meguru(&["build", "--perf-map", "app.hako", "-o", "app"]).output();
    let map_of = |output: &str| format!("/tmp/perf-{}.map", output.lines().nth(1).unwrap());
    let address = |hex: &str| u64::from_str_radix(hex, 16).unwrap();
    for output in [folder.meguru(&["--perf-map", "app.hako"]).output(), start(&folder, &[]).output()] {
        let map = std::fs::read_to_string(map_of(&output)).unwrap();
        std::fs::remove_file(map_of(&output)).unwrap();
        let (fib, _) = map.lines().find(|line| line.contains(" fib")).expect(&map).split_once(' ').unwrap();
        let mut code = output.lines().filter_map(|line| line.split_once(" r-xp ")?.0.split_once('-'));
        assert!(code.any(|(start, end)| (address(start)..address(end)).contains(&address(fib))), "{map}{output}");
    }
}

const RUNNER: &str = env!("CARGO_BIN_EXE_meguru-runner");

/// Builds and tests with this `meguru`. Gives what the build said, and whether the executable holds the compiler.
fn build_with(folder: &Folder, meguru: impl AsRef<Path>) -> (String, bool) {
    folder.write("app.hako", "function test_nothing() { }\nfunction main() { print(6 * 7) }");
    let built = run(&mut folder.command(&meguru, &["build", "app.hako", "-o", "app"]), "");
    assert_eq!(start(folder, &[]).output(), "42\n");
    let tested = run(&mut folder.command(&meguru, &["test", "app.hako"]), "").output();
    assert!(tested.ends_with("1 passed, 0 failed\n"), "{tested}");
    (built.stderr, String::from_utf8_lossy(&folder.read("app")).contains("internal error in the pass"))
}

#[test]
fn it_holds_no_compiler_even_if_meguru_is_reached_through_a_link() {
    let folder = Folder::empty();
    std::os::unix::fs::symlink(MEGURU, folder.path("link")).unwrap();
    assert_eq!(build_with(&folder, folder.path("link")), (String::new(), false));
    assert!(!String::from_utf8_lossy(&folder.read("app")).contains(".symtab"), "it has the runner's symbols");
}

#[test]
fn meguru_is_its_own_runner_if_it_is_alone_or_beside_one_of_another_build() {
    let folder = Folder::empty();
    run(&mut folder.command("cp", &[MEGURU, "meguru"]), "").output();
    let (note, holds_compiler) = build_with(&folder, folder.path("meguru"));
    assert!(holds_compiler && note.contains("no `meguru-runner` of the same build"), "{note}");

    // A built program differs from the runner in one byte, which the number of the build follows.
    let mut runner = std::fs::read(RUNNER).unwrap();
    let role = runner.iter().zip(built("").read("app")).position(|(&ours, theirs)| ours != theirs).unwrap();
    runner[role + 1] ^= 1;
    folder.write("meguru-runner", runner);
    assert_eq!(build_with(&folder, folder.path("meguru")), (note, true));
}

#[test]
fn the_runner_alone_says_what_it_is() {
    run(&mut Folder::empty().command(RUNNER, &["app.hako"]), "").assert_ends(2, &["run `meguru` instead"]);
}

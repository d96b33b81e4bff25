//! What `--release` has beyond running programs, which `programs.rs` checks.

mod support;

use std::process::Command;
use support::{MEGURU, app, has_clang, run};

const LOOPS: &str = "function scale(values, into, factor, count) {
  for i in 0..count { into[i] = values[i] * factor }
}
function total(values) {
  local sum = 0.0
  for value in values { sum += value }
  return sum
}
function main(args) {
  local count = args[0].toInteger()
  local values = []
  for i in 0..count { values.push(i * 0.5) }
  local scaled = values.slice(0, count)
  for round in 0..args[1].toInteger() {
    scale(values, scaled, round + 2.0, count)
  }
  for i in 0..count { if scaled[i] < 0.0 { print(i) } }
  print(total(scaled))
}
";

fn is_installed(tool: &str) -> bool {
    let found = Command::new(tool).arg("--version").output().is_ok();
    if !found {
        support::tell_skipped(&format!("{tool} is not installed"));
    }
    found
}

#[test]
fn without_clang_the_flag_gives_one_message() {
    let folder = app("print(1)\n");
    for command in [&["run", "--release"][..], &["build", "--release", "-o", "app"], &["explain", "--release"]] {
        let ended = run(folder.command(MEGURU, command).arg("app.hako").env("PATH", folder.path("")), "");
        ended.assert_ends(1, &["`--release` needs clang 19 or later"]);
        assert_eq!((ended.stderr.lines().count(), ended.stdout.as_str()), (1, ""));
    }
    assert!(!folder.path("app").exists());
}

#[test]
fn flags_that_do_not_go_together_are_refused() {
    let folder = app("print(1)\n");
    folder.meguru(&["build", "--cpu", "native", "app.hako", "-o", "app"]).assert_ends(2, &["--release"]);
    folder.meguru(&["run", "--release", "--backend", "vm", "app.hako"]).assert_ends(2, &["--backend"]);
}

#[test]
fn the_module_has_signals_and_facts_and_needs_no_clang() {
    let folder = app("box Link { next  birth(next) { me.next = next } }
function chain(sizes, n) { if n == 0 { return null }  return new Link(chain(sizes, n - sizes[n % 2])) }
print(chain([1, 1], 9).next == null)
");
    let module = run(folder.command(MEGURU, &["emit", "llvm", "app.hako"]).env("PATH", ""), "").output();
    let chain = module.split("\ndefine ").find(|function| function.lines().next().unwrap().contains(":chain")).unwrap();
    for part in ["{ i8, { i64 } } @", "switch i8", "load ptr", "!tbaa", "!range", "!nonnull", "!prof", "!dbg", "fence"]
    {
        assert!(chain.contains(part), "{part:?} is not in\n{chain}");
    }
}

#[test]
fn explain_says_which_loops_are_vectorized_and_why_not_the_others() {
    if !has_clang() {
        return;
    }
    let report = app(LOOPS).meguru(&["explain", "--release", "app.hako"]).output();
    let expected = [
        (2, "        vectorized, "),
        (6, "not vectorized: adding its floats in another order would change the result"),
        (14, "not vectorized: "),
        (17, "not vectorized: it calls a function or the runtime"),
    ];
    for (line, note) in expected {
        let notes = report.split("app.hako:").find(|notes| notes.starts_with(&format!("{line}:"))).unwrap();
        assert!(notes.contains(note), "{note:?} is not in\n{notes}");
    }
}

#[test]
fn a_build_is_portable_unless_it_names_a_cpu() {
    if !has_clang() || !cfg!(target_arch = "x86_64") || !is_installed("objdump") {
        return;
    }
    let folder = app(LOOPS);
    let uses_avx = |flags: &[&str]| {
        folder.meguru(&[&["build", "--release", "app.hako", "-o", "app"], flags].concat()).output();
        let code = run(&mut folder.command("objdump", &["-d", "-j", ".text.hako", "app"]), "").output();
        assert!(code.contains("mulpd"), "{code}");
        code.contains("vmulpd")
    };
    assert_eq!([uses_avx(&[]), uses_avx(&["--cpu", "x86-64-v3"])], [false, true]);
    let unknown = folder.meguru(&["build", "--release", "--cpu", "abacus", "app.hako", "-o", "other"]);
    unknown.assert_ends(1, &["no 64-bit CPU called `abacus`"]);
}

#[test]
fn a_built_program_runs_without_clang_and_gdb_shows_its_functions_and_lines() {
    if !has_clang() {
        return;
    }
    let folder = app(LOOPS);
    folder.meguru(&["build", "--release", "app.hako", "-o", "app"]).output();
    assert_eq!(run(folder.command(folder.path("app"), &["5", "1"]).env("PATH", ""), "").output(), "10\n");
    if !is_installed("gdb") {
        return;
    }
    let commands =
        ["-nx", "-batch", "-ex", "break app.hako:2", "-ex", "run", "-ex", "backtrace", "--args", "./app", "5", "1"];
    let session = run(folder.command("gdb", &commands).env_remove("DEBUGINFOD_URLS"), "").output();
    for part in [" () at app.hako:2", "into[i] = values[i] * factor", "main () at app.hako:"] {
        assert!(session.contains(part), "{part:?} is not in\n{session}");
    }
}

//! The command as a user meets it: arguments, streams, signals and what it prints.

mod support;

use std::fs::{File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use support::{Folder, MEGURU, app, repository, run};

const NESTED_LOOPS: &str = "function main() {
  local i = 0
  loop(i < 300) {
    local j = 0
    loop(j < 200) { print(j)  j += 1 }
    i += 1
  }
}";

fn emit(stage: &str) -> String {
    app(NESTED_LOOPS).meguru(&["emit", stage, "app.hako"]).output()
}

#[test]
fn help_names_the_commands_and_misuse_is_refused() {
    let folder = Folder::empty();
    let help = folder.meguru(&["--help"]).output();
    for command in ["run", "build", "check", "emit", "lsp"] {
        assert!(help.contains(&format!("\n  {command} ")), "{help}");
    }
    folder.meguru(&[]).assert_ends(2, &["Usage:"]);
    folder.meguru(&["emit", "wasm", "app.hako"]).assert_ends(2, &["joinir"]);
    folder.meguru(&["missing.hako"]).assert_ends(1, &["missing.hako", "No such file"]);
}

#[test]
fn arguments_reach_the_program_and_its_result_is_the_exit_code() {
    let folder = app("function main(args) { print(args)  return 256 + args.length() }");
    for command in [&["run", "app.hako", "--", "--stats", "é b"][..], &["app.hako", "--", "--stats", "é b"]] {
        let run = folder.meguru(command);
        assert_eq!((run.code, &*run.stdout, &*run.stderr), (Some(2), "[--stats, é b]\n", ""));
    }
}

#[test]
fn exit_and_panic_flush_the_output_and_run_no_handlers() {
    for (stop, code, stderr) in [("exit(3)", 3, ""), ("panic('fatal')", 1, "Error: fatal\n")] {
        let run = app(&format!("fini {{ print('never') }}  print('before')  {stop}")).meguru(&["app.hako"]);
        assert_eq!((run.code, &*run.stdout, &*run.stderr), (Some(code), "before\n", stderr));
    }
}

#[test]
fn a_script_runs_by_its_first_line() {
    let folder = Folder::with(&[("greet", "#!/usr/bin/env meguru\nprint(env.args())\n")]);
    std::fs::set_permissions(folder.path("greet"), Permissions::from_mode(0o755)).unwrap();
    let path = format!("{}:/usr/bin:/bin", Path::new(MEGURU).parent().unwrap().display());
    let mut script = folder.command("sh", &["-c", "./greet you -x"]);
    assert_eq!(run(script.env("PATH", path), "").output(), "[you, -x]\n");
}

#[test]
fn a_full_disk_is_an_error() {
    let folder = app("print(1)");
    for arguments in [&["app.hako"][..], &["emit", "mir", "app.hako"]] {
        let full = File::options().write(true).open("/dev/full").unwrap();
        let output = folder.command(MEGURU, arguments).stdout(full).output().unwrap();
        assert_eq!(output.status.code(), Some(1));
        assert!(String::from_utf8(output.stderr).unwrap().contains("No space left on device"));
    }
}

#[test]
fn a_failure_of_main_does_not_wait_for_endless_worlds() {
    let folder = app("world(fn(inbox) { loop { } })  world(fn(inbox) { loop { sleep(1) } })  throw 'given up'");
    folder.meguru(&["app.hako"]).assert_ends(1, &["error: given up"]);
}

#[test]
fn each_stage_prints() {
    let marks = [
        ("ast", "(loop (while (< i 300))"),
        ("cir", "fn main"),
        ("loopform", "loop.begin"),
        ("joinir", "fn step_"),
        ("mir", "Branch"),
        ("clif", "brif"),
        ("asm", "ret"),
    ];
    for (stage, mark) in marks {
        assert!(emit(stage).contains(mark), "{stage} lacks {mark}");
    }
}

#[test]
fn nested_loops_are_nested_step_functions_with_their_own_carriers() {
    let joinir = emit("joinir");
    let steps: Vec<_> = joinir.lines().filter_map(|line| line.split_once("fn step_")).collect();
    let carriers = |step: &str| -> Vec<String> {
        let list = step.split(['(', ')']).nth(1).unwrap();
        list.split(", ").map(|carrier| carrier.split('.').next().unwrap().into()).collect()
    };
    let [(outer_indent, outer), (inner_indent, inner)] = steps[..] else { panic!("{joinir}") };
    assert!(inner_indent.len() > outer_indent.len(), "{joinir}");
    assert_eq!([carriers(outer), carriers(inner)], [["i"], ["j"]]);
}

#[test]
fn plain_loops_keep_no_invoke_or_allocation() {
    let mir = emit("mir");
    assert!(mir.contains("loop depth 2"), "{mir}");
    let main = mir.split("\nfn ").find(|function| function.contains("loop depth")).unwrap();
    for costly in ["Invoke", "Alloc", "TypeOp"] {
        assert!(!main.contains(costly), "{main}");
    }
}

#[test]
fn check_gives_every_diagnostic_as_json_and_runs_nothing() {
    let folder = Folder::with(&[("bad.hako", "print(cuont)\nlocal é = 1 + true"), ("good.hako", "print(1)")]);
    assert_eq!(folder.meguru(&["check", "--format", "json", "good.hako"]).output(), "[]\n");
    let run = folder.meguru(&["check", "--format", "json", "good.hako", "bad.hako"]);
    assert_eq!(run.code, Some(1));
    let found: Vec<serde_json::Value> = serde_json::from_str(&run.stdout).unwrap();
    let places = found.iter().map(|d| format!("{} {}:{}:{}", d["severity"], d["file"], d["line"], d["column"]));
    assert_eq!(places.collect::<Vec<_>>(), [r#""error" "bad.hako":1:7"#, r#""warning" "bad.hako":2:11"#]);
}

#[test]
fn check_reports_a_shared_module_once() {
    let folder = Folder::with(&[("a.hako", "using m"), ("b.hako", "using m"), ("m.hako", "function f() { g() }")]);
    let run = folder.meguru(&["check", "a.hako", "b.hako", "m.hako"]);
    assert_eq!((run.code, run.stderr.matches("error:").count()), (Some(1), 1), "{}", run.stderr);
}

#[test]
fn a_file_that_cannot_be_read_gets_no_excerpt() {
    let run = Folder::empty().meguru(&["none.hako"]);
    run.assert_ends(1, &["cannot read none.hako"]);
    assert_eq!(run.stderr.trim_end().lines().count(), 1, "{}", run.stderr);
}

#[test]
fn the_number_of_threads_changes_no_output() {
    let folder = Folder::empty();
    for example in ["chat_server", "countdown", "word_count"] {
        let file = repository().join(format!("examples/{example}.hako"));
        let [one, three, eight] = ["1", "3", "8"].map(|threads| {
            let mut command = folder.command(MEGURU, &["emit", "asm"]);
            run(command.arg(&file).env("RAYON_NUM_THREADS", threads), "").output()
        });
        assert!(one == three && one == eight, "{example} differs");
    }
}

//! What each command takes from its command line, and what it shows.

mod support;

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, chown, symlink};
use support::{Folder, MEGURU, app, run};

#[test]
fn all_that_follows_the_file_is_the_programs_own() {
    let folder = app("print(env.args())");
    let cases: [(&[&str], &str); 6] = [
        (&["app.hako", "--help"], "[--help]\n"),
        (&["app.hako", "test", "-V"], "[test, -V]\n"),
        (&["-O0", "app.hako", "--verify", "data"], "[--verify, data]\n"),
        (&["run", "--backend", "vm", "app.hako", "-O0", "--", "x"], "[-O0, --, x]\n"),
        (&["run", "app.hako", "--", "--stats"], "[--stats]\n"),
        (&["run", "app.hako", "--", "--"], "[--]\n"),
    ];
    for (arguments, expected) in cases {
        assert_eq!(folder.meguru(arguments).output(), expected);
    }
    folder.meguru(&["run", "--absent", "app.hako"]).assert_ends(2, &["--absent"]);
}

#[test]
fn an_argument_that_is_not_utf8_is_refused() {
    let folder = app("print(env.args())");
    folder.meguru(&["build", "app.hako", "-o", "app"]).output();
    for mut command in [folder.command(MEGURU, &["app.hako"]), folder.command(folder.path("app"), &[])] {
        run(command.arg(OsStr::from_bytes(b"men\xFA")), "").assert_ends(2, &[r#""men\xFA" is not UTF-8"#]);
    }
}

/// `parts.hako` has a warning, and uses a function of the program that loads it.
fn project() -> Folder {
    Folder::with(&[
        ("src/main.hako", "using \"./lib/parts.hako\"\nfunction base() { return 1 }\nprint(part())\n"),
        (
            "src/lib/parts.hako",
            "function part() { return base() }\nfunction odd(x) {\n  return match x { _ => 1, 2 => 3 }\n}\n",
        ),
        ("src/notes.txt", "not ( Hako"),
    ])
}

#[test]
fn running_counts_the_warnings_of_other_files() {
    let ran = project().meguru(&["src/main.hako"]);
    assert_eq!(ran.stderr, "note: `meguru check src/main.hako` shows 1 more warning, in other files\n");
    assert_eq!(ran.output(), "1\n");
}

#[test]
fn check_takes_folders_and_can_deny_warnings() {
    let project = project();
    let checked = project.meguru(&["check", "src"]);
    checked.assert_ends(0, &["parts.hako:3:"]);
    assert_eq!(checked.stderr.matches("warning").count(), 1, "{}", checked.stderr);
    project.meguru(&["check", "--deny-warnings", "src"]).assert_ends(1, &["parts.hako:3:"]);
    project.write("src/lib/unused.hako", "function f( {");
    project.meguru(&["check", "src"]).assert_ends(1, &["unused.hako:1:"]);
    app("print(1)").meguru(&["check", "--deny-warnings", "."]).output();
}

#[test]
fn the_syntax_tree_needs_no_other_file() {
    let emitted = app("using \"absent.hako\"\nprint(unknown)\n").meguru(&["emit", "ast", "app.hako"]);
    assert_eq!(emitted.stderr, "");
    assert!(emitted.output().contains("unknown"));
    app("print(").meguru(&["emit", "ast", "app.hako"]).assert_ends(1, &["app.hako:1:"]);
}

#[test]
fn control_characters_of_a_source_never_reach_the_terminal() {
    let folder = Folder::with(&[
        ("import.hako", "using \"x\\u001b[31m.hako\" as X // \x1B[2J \u{9B}2J\n"),
        ("\x1B[31m.hako", "print(absent)\n"),
        ("throw.hako", "local text = \"\\u001b[31m\u{9B}\" // \x07\nthrow text // \x1B[2J\n"),
    ]);
    let commands: [&[&str]; 7] = [
        &["check", "."],
        &["check", "--format", "json", "."],
        &["throw.hako"],
        &["explain", "throw.hako"],
        &["emit", "ast", "throw.hako"],
        &["emit", "cir", "throw.hako"],
        &["fmt", "\x1B[31m.txt"],
    ];
    for command in commands {
        let ran = folder.meguru(command);
        let shown = ran.stdout + &ran.stderr;
        assert!(shown.contains("31m"), "{command:?} showed {shown:?}");
        assert!(!shown.contains(|shown: char| shown.is_control() && shown != '\n'), "{command:?} showed {shown:?}");
    }
}

#[test]
fn a_source_in_utf16_is_refused_by_that_name() {
    let folder = Folder::empty();
    for text in ["\u{FEFF}print(1)\r\n", "print(1)\n"] {
        for order in [u16::to_le_bytes, u16::to_be_bytes] {
            folder.write("app.hako", text.encode_utf16().flat_map(order).collect::<Vec<_>>());
            folder.meguru(&["app.hako"]).assert_ends(1, &["app.hako is saved as UTF-16"]);
        }
    }
}

#[test]
fn fmt_touches_only_hako_and_keeps_the_owner() {
    let folder = Folder::with(&[
        ("requirements.txt", "flask-cors>=3.0\n"),
        ("other", "#!/bin/sh\nx=1\n"),
        ("tool", "#!/usr/bin/env meguru\nprint( 1 )\n"),
    ]);
    // Only root can give it away.
    _ = chown(folder.path("tool"), Some(1234), Some(4321));
    let owner = || folder.path("tool").metadata().map(|found| (found.uid(), found.gid())).unwrap();
    let before = owner();
    folder.meguru(&["fmt", "requirements.txt", "other", "tool"]).assert_ends(0, &["requirements.txt is not a Hako"]);
    assert_eq!([folder.text("requirements.txt"), folder.text("other")], ["flask-cors>=3.0\n", "#!/bin/sh\nx=1\n"]);
    assert_eq!((folder.text("tool").as_str(), owner()), ("#!/usr/bin/env meguru\nprint(1)\n", before));
}

#[test]
fn outputs_go_through_links_and_descriptors() {
    let folder = app("print(1)");
    symlink("target", folder.path("link")).unwrap();
    folder.meguru(&["build", "app.hako", "-o", "link"]).output();
    assert!(folder.path("link").is_symlink() && folder.path("target").is_file());
    let script = r#"{ echo keep; "$0" explain app.hako --html /dev/stdout; } > log"#;
    run(&mut folder.command("sh", &["-c", script, MEGURU]), "").output();
    assert!(folder.text("log").starts_with("keep\n<!DOCTYPE html>"));
}

#[test]
fn a_program_finds_itself_after_its_file_is_gone() {
    let folder = app("function test_a() { Files.remove(\"copy\") }\nfunction test_b() { }\nprint(1)");
    let script =
        r#""$0" build app.hako -o app && exec 7<app && rm app && /proc/self/fd/7 && cp "$0" copy && ./copy test"#;
    let output = run(&mut folder.command("sh", &["-c", script, MEGURU]), "").output();
    assert!(output.starts_with("1\n") && output.ends_with("2 passed, 0 failed\n"), "{output}");
}

//! The cache of `run` and `test`.

mod support;

use std::fs::{self, File, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::PathBuf;
use std::time::{Duration, SystemTime};
use support::{Folder, MEGURU, Run, app, run};

const WARNED_OF: &str = "print(match 1 { _ => 1, 2 => 2 })";

fn entries(folder: &Folder) -> Vec<PathBuf> {
    let found = walkdir::WalkDir::new(folder.cache()).sort_by_file_name().into_iter().flatten();
    found.filter(|entry| !entry.file_type().is_dir()).map(|entry| entry.into_path()).collect()
}

/// Runs the command twice. The second must do the same, and leave each entry as the very file that it was.
#[track_caller]
fn twice(folder: &Folder, arguments: &[&str]) -> Run {
    let first = folder.meguru(arguments);
    let kept: Vec<File> = entries(folder).iter().map(|path| File::open(path).unwrap()).collect();
    assert_eq!(folder.meguru(arguments), first);
    assert!(!kept.is_empty() && kept.len() == entries(folder).len(), "{first:?}");
    assert!(kept.iter().all(|file| file.metadata().unwrap().nlink() == 1), "it was compiled again");
    first
}

#[track_caller]
fn assert_prints(folder: &Folder, expected: &str) {
    assert_eq!(twice(folder, &["app.hako"]).output().trim_end(), expected);
}

fn module(answer: &str) -> String {
    format!("function answer() {{ return '{answer}' }}")
}

fn shell(folder: &Folder, script: &str) -> Run {
    run(&mut folder.command("sh", &["-c", script, MEGURU]), "")
}

#[test]
fn a_kept_program_shows_the_same_warnings_and_failures() {
    let main = format!("using part\n{WARNED_OF}\nprint(1 / env.args().length())");
    let folder = Folder::with(&[("app.hako", &main), ("part.hako", &format!("function f() {{ {WARNED_OF} }}"))]);
    twice(&folder, &["app.hako"]).assert_ends(1, &["warning", "1 more warning", "DivisionByZero", "app.hako:3"]);
    assert_eq!(twice(&folder, &["app.hako", "argument"]).output(), "1\n1\n");
    assert_eq!(entries(&folder).len(), 1);
}

#[test]
fn an_edit_is_seen_though_it_keeps_the_size_and_the_time() {
    let folder = Folder::with(&[("app.hako", "using part\nprint(answer())"), ("part.hako", &module("old"))]);
    assert_prints(&folder, "old");
    let written = folder.path("part.hako").metadata().unwrap().modified().unwrap();
    folder.write("part.hako", module("new"));
    File::open(folder.path("part.hako")).unwrap().set_modified(written).unwrap();
    assert_prints(&folder, "new");
    fs::remove_file(folder.path("part.hako")).unwrap();
    folder.meguru(&["app.hako"]).assert_ends(1, &["cannot find the module"]);
}

#[test]
fn whatever_changes_how_a_using_resolves_is_seen() {
    let folder = Folder::with(&[
        ("app.hako", "using part\nprint(answer())"),
        ("nyash.toml", "[using]\npaths = ['far']"),
        ("far/part.hako", &module("far")),
        ("named.hako", &module("named")),
    ]);
    assert_prints(&folder, "far");
    folder.write("part.hako", module("near"));
    assert_prints(&folder, "near");
    folder.write("hako.toml", "[modules]\npart = 'named.hako'");
    assert_prints(&folder, "named");
    folder.write("hako.toml", "");
    assert_prints(&folder, "near");

    // The same text, but now with its modules elsewhere.
    fs::rename(folder.path("app.hako"), folder.path("far/app.hako")).unwrap();
    symlink("far/app.hako", folder.path("app.hako")).unwrap();
    assert_prints(&folder, "far");
}

#[test]
fn a_change_to_a_package_or_to_where_it_is_is_seen() {
    let manifest = |path: &str| format!("[package]\nname = 'app'\n[dependencies]\npart = {{ path = '{path}' }}");
    let folder = Folder::with(&[
        ("app.hako", "using part\nprint(answer())"),
        ("hako.toml", &manifest("one")),
        ("one/src/lib.hako", &module("one")),
        ("two/src/lib.hako", &module("two")),
    ]);
    assert_prints(&folder, "one");
    folder.write("hako.toml", manifest("two"));
    assert_prints(&folder, "two");
    folder.write("two/hako.toml", "[package]\nname = 'part'\n[dependencies]\ngone = { path = 'gone' }");
    folder.meguru(&["app.hako"]).assert_ends(1, &["cannot find the package `gone`"]);
}

#[test]
fn two_names_that_become_one_file_are_one_module() {
    let counter = "static box Counter { count = 0 }";
    let main = "using a\nusing b\na.Counter.count = 1\nprint(b.Counter.count)";
    let folder = Folder::with(&[("app.hako", main), ("a.hako", counter), ("b.hako", counter)]);
    assert_prints(&folder, "0");
    shell(&folder, "ln -sf a.hako b.hako").output();
    assert_prints(&folder, "1");
}

#[test]
fn each_option_folder_and_build_has_its_own_entry() {
    let folder = Folder::with(&[("app.hako", "print(1)"), ("other/app.hako", "print(2)")]);
    assert_eq!(twice(&folder, &["app.hako"]).statistic("live"), None);
    assert_eq!(twice(&folder, &["--stats", "app.hako"]).statistic("live"), Some(0));
    assert_eq!(shell(&folder, "cp \"$0\" copy && ./copy app.hako && cd other && \"$0\" app.hako").output(), "1\n2\n");
    assert_eq!(entries(&folder).len(), 4);
}

#[test]
fn tests_are_kept_by_their_filter_and_apart_from_the_program() {
    let folder = app("function test_a() { }\nfunction test_b() { throw 'b' }\nfunction test_c(n) { }\nprint('main')");
    let all = twice(&folder, &["test"]);
    all.assert_ends(1, &["`test_c` takes parameters"]);
    assert!(all.stdout.ends_with("1 passed, 1 failed\n"), "{all:?}");
    assert!(twice(&folder, &["test", "--filter", "_a"]).output().ends_with("1 passed, 0 failed\n"));
    assert_prints(&folder, "main");
    folder.write("app.hako", "function test_b() { }");
    assert!(twice(&folder, &["test"]).output().ends_with("1 passed, 0 failed\n"));
}

#[test]
fn a_program_from_a_pipe_is_read_once_and_not_kept() {
    let folder = Folder::empty();
    let script = "for n in 1 2; do echo \"print($n)\" | \"$0\" /dev/stdin; done";
    assert_eq!(shell(&folder, script).output(), "1\n2\n");
    assert!(entries(&folder).is_empty());
    folder.write("app.hako", "print(3)");
    assert_eq!(shell(&folder, &format!("\"$0\" /dev/stdin <app.hako; {script}")).output(), "3\n1\n2\n");
}

#[test]
fn a_damaged_or_misplaced_entry_is_replaced() {
    let folder = Folder::with(&[("app.hako", "print('right')"), ("other.hako", "print('wrong')")]);
    folder.meguru(&["other.hako"]).output();
    let other = entries(&folder).remove(0);
    assert_prints(&folder, "right");
    let entry = entries(&folder).into_iter().find(|entry| *entry != other).unwrap();
    let damages = [
        ": >\"$0\"",
        "truncate -s -1 \"$0\"",
        "printf damage | dd of=\"$0\" bs=1 conv=notrunc seek=400",
        "cp \"$1\" \"$0\"",
        "rm \"$0\" && mkfifo \"$0\"",
        "chmod 666 \"$0\"",
    ];
    let whole = fs::read(&entry).unwrap();
    for damage in damages {
        run(folder.command("sh", &["-c", damage]).args([&entry, &other]), "").output();
        assert_prints(&folder, "right");
        assert!(fs::read(&entry).unwrap() == whole && entry.metadata().unwrap().mode() & 0o077 == 0, "{damage}");
    }
}

#[test]
fn runs_at_one_time_do_no_harm() {
    let folder = app("print('same')");
    let run = shell(&folder, "for n in 1 2 3 4 5 6; do \"$0\" app.hako & done; wait");
    assert_eq!((run.stdout, run.stderr), ("same\n".repeat(6), String::new()));
    assert_eq!(entries(&folder).len(), 1);
    assert_prints(&folder, "same");
}

#[test]
fn a_cache_that_cannot_be_written_is_done_without() {
    let folder = app("exit(7)");
    let obstacles =
        ["ulimit -f 0;", "XDG_CACHE_HOME=$PWD/app.hako", "env -u XDG_CACHE_HOME -u HOME", "XDG_CACHE_HOME=here HOME="];
    for obstacle in obstacles {
        let run = shell(&folder, &format!("{obstacle} \"$0\" app.hako"));
        assert_eq!((run.code, run.stderr), (Some(7), String::new()), "{obstacle}");
    }
    assert!(entries(&folder).is_empty());
    assert_eq!(fs::read_dir(folder.path("")).unwrap().count(), 1);
}

#[test]
fn it_is_private_and_in_the_home_by_default() {
    let folder = app("");
    let ours = folder.path("home/.cache/meguru");
    fs::create_dir_all(&ours).and_then(|()| fs::set_permissions(&ours, Permissions::from_mode(0o777))).unwrap();
    shell(&folder, "umask 0; XDG_CACHE_HOME= HOME=$PWD/home \"$0\" app.hako").output();
    let modes =
        walkdir::WalkDir::new(ours).into_iter().map(|entry| entry.unwrap().path().metadata().unwrap().mode() & 0o777);
    assert_eq!(modes.collect::<Vec<_>>(), [0o700, 0o700, 0o700, 0o600]);
}

#[test]
fn what_was_used_longest_ago_makes_room() {
    for (count, size, survivors) in [(40, 0, 31), (5, 10 << 20, 3)] {
        let folder = app("print(1)");
        assert_prints(&folder, "1");
        let entry = entries(&folder).remove(0);
        let older = |age: u64| entry.with_file_name(age.to_string());
        for age in 1..=count {
            let file = File::create(older(age)).unwrap();
            file.set_len(size).and_then(|()| file.set_modified(SystemTime::now() - Duration::from_secs(age))).unwrap();
        }
        folder.write("app.hako", "print(2)");
        assert_prints(&folder, "2");
        let left: Vec<u64> = (1..=count).filter(|&age| older(age).exists()).collect();
        assert_eq!(left, Vec::from_iter(1..=survivors));
    }
}

#[test]
fn no_cache_leaves_it_alone_and_clean_empties_it() {
    let folder = app("function test_a() { }");
    folder.meguru(&["--no-cache", "app.hako"]).output();
    folder.meguru(&["test", "--no-cache"]).output();
    folder.meguru(&["clean"]).output();
    assert!(entries(&folder).is_empty());

    assert_prints(&folder, "");
    let entry = File::open(entries(&folder).remove(0)).unwrap();
    let is_used = |arguments: &[&str]| {
        entry.set_modified(SystemTime::UNIX_EPOCH).unwrap();
        folder.meguru(arguments).output();
        entry.metadata().unwrap().mtime() > 0
    };
    assert!(is_used(&["run", "app.hako"]) && !is_used(&["run", "--no-cache", "app.hako"]));

    let neighbour = folder.cache().join("meguru/neighbour");
    fs::write(&neighbour, "").unwrap();
    folder.meguru(&["clean"]).output();
    assert_eq!(entries(&folder), [neighbour]);
}

//! Dependencies that are fetched, from repositories that each test makes beside its project.

mod support;

use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::Stdio;
use support::Running;
use support::projects::Workspace;

/// Commits and tags a version of the package `name` whose `version()` gives the tag. Gives the hash.
fn release(work: &Workspace, name: &str, tag: &str) -> String {
    work.write(&format!("{name}/src/lib.hako"), format!("function version() {{ return '{tag}' }}"));
    work.commit(name, tag)
}

/// A project that prints the version of `util`, which has the tags `v1` and `v2`.
fn app_with_util() -> (Workspace, [String; 2]) {
    let work =
        Workspace::with(&[("app/hako.toml", "[package]\n"), ("app/src/main.hako", "using util\nprint(version())")]);
    let commits = ["v1", "v2"].map(|tag| release(&work, "util", tag));
    (work, commits)
}

fn depend(work: &Workspace, package: &str, entries: &[(&str, &str, &str)]) {
    let entry = |(name, repository, rest): &(&str, &str, &str)| {
        format!("{name} = {{ git = '{}', {rest} }}\n", work.url(repository))
    };
    work.write(
        &format!("{package}/hako.toml"),
        format!("[dependencies]\n{}", entries.iter().map(entry).collect::<String>()),
    );
}

#[test]
fn a_tag_a_branch_and_a_hash_are_each_fetched_and_pinned() {
    let (work, [first, second]) = app_with_util();
    work.git("util", &["branch", "old", "v1"]);
    // A branch and a tag of one name are not confused.
    work.git("util", &["branch", "v1", "v2"]);
    let url = work.url("util");
    for (options, version, commit) in [
        (&["--git", &url, "--tag", "v1"][..], "v1\n", &first),
        (&["--git", &url, "--branch", "v1"], "v2\n", &second),
        (&["--git", &url, "--branch", "old"], "v1\n", &first),
        (&["--git", "../util"], "v2\n", &second),
        (&["--git", &url, "--rev", &first[..8]], "v1\n", &first),
    ] {
        work.meguru("app", &[&["add"], options].concat()).assert_ends(0, &["Fetching util from", "Added util"]);
        assert_eq!(work.meguru("app/src", &["run"]).output(), version);
        let lock = work.text("app/hako.lock");
        assert!(lock.contains("\nversion = 1\n") && lock.contains(commit), "{lock}");
        assert_eq!(lock.matches("[[package]]").count(), 1, "{lock}");
    }
}

#[test]
fn once_fetched_everything_works_without_the_repository_or_git() {
    let (work, _) = app_with_util();
    depend(&work, "app", &[("util", "util", "tag = 'v1'")]);
    work.meguru("app", &["run"]).assert_ends(0, &["Fetching util", "Pinned util"]);
    std::fs::remove_dir_all(work.path("util")).unwrap();
    for command in ["run", "check", "fetch"] {
        let run = support::run(work.meguru_command("app", &[command]).env("PATH", ""), "");
        assert_eq!((run.code, run.stderr.as_str()), (Some(0), ""));
    }
    let lock = work.text("app/hako.lock");
    work.meguru("app", &["update"]).assert_ends(1, &["cannot fetch `util`", "hako.toml:2:1"]);
    assert_eq!(work.text("app/hako.lock"), lock);
    work.meguru("app", &["build"]).output();
    std::fs::remove_dir_all(work.store()).unwrap();
    assert_eq!(support::run(&mut work.command(work.path("app/target/app"), &[]), "").output(), "v1\n");
    let without_git = support::run(work.meguru_command("app", &["run"]).env("PATH", ""), "");
    without_git.assert_ends(1, &["`git` command is not installed"]);
}

#[test]
fn pins_hold_until_update_moves_those_that_it_is_asked_to() {
    let (work, _) = app_with_util();
    release(&work, "other", "v1");
    depend(&work, "app", &[("util", "util", "branch = 'main'"), ("other", "other", "branch = 'main'")]);
    work.write("app/src/main.hako", "using util\nusing other\nprint(util.version() + other.version())");
    let run = || work.meguru("app", &["run"]).output();
    assert_eq!(run(), "v2v1\n");
    release(&work, "util", "v3");
    release(&work, "other", "v2");
    std::fs::remove_dir_all(work.store()).unwrap();
    assert_eq!(run(), "v2v1\n");
    work.meguru("app", &["update", "utl"]).assert_ends(1, &["did you mean `util`?"]);
    work.meguru("app", &["update", "util"]).assert_ends(0, &["Moved util from"]);
    assert_eq!(run(), "v3v1\n");
    work.meguru("app", &["update"]).assert_ends(0, &["Moved other from"]);
    assert_eq!(run(), "v3v2\n");
    work.meguru("app", &["update"]).assert_ends(0, &["up to date"]);
    work.meguru("app", &["remove", "other"]).assert_ends(0, &["Dropped the pin of other"]);
}

#[test]
fn update_finds_the_pin_of_a_dependency_that_was_renamed() {
    let (work, _) = app_with_util();
    depend(&work, "app", &[("former", "util", "branch = 'main'")]);
    work.meguru("app", &["fetch"]).output();
    depend(&work, "app", &[("util", "util", "branch = 'main'")]);
    release(&work, "util", "v3");
    assert_eq!(work.meguru("app", &["run"]).output(), "v2\n");
    work.meguru("app", &["update", "util"]).output();
    assert_eq!(work.meguru("app", &["run"]).output(), "v3\n");
}

/// As when an editor has only this file open.
#[test]
fn a_fetched_file_is_checked_by_the_projects_pins_and_without_warnings() {
    let (work, _) = app_with_util();
    depend(&work, "middle", &[("util", "util", "tag = 'v1'")]);
    work.write("middle/src/lib.hako", "using util\nfunction f(x: Unheard) { return version() }");
    work.write("middle/src/alone.hako", "function g(x: Unheard) { }");
    let checkout = work.store().join(format!("middle-{}", work.commit("middle", "v1")));
    work.meguru("app", &["add", "--git", "../middle"]).output();
    for (folder, file) in [("app", "src/lib.hako"), ("", "src/alone.hako")] {
        let run = work.meguru(folder, &["check", checkout.join(file).to_str().unwrap()]);
        assert_eq!((run.code, run.stderr.as_str()), (Some(0), ""));
    }
    assert!(!checkout.join("hako.lock").exists());
}

#[test]
fn two_versions_are_in_one_program_and_one_version_is_loaded_once() {
    let work = Workspace::with(&[]);
    for tag in ["v1", "v2"] {
        let source =
            format!("global uses = 0\nbox Item {{ }}\nfunction version() {{ uses += 1\nreturn '{tag}:' + uses }}");
        work.write("util/src/lib.hako", source);
        work.commit("util", tag);
    }
    depend(&work, "middle", &[("util", "util", "tag = 'v1'")]);
    work.write(
        "middle/src/lib.hako",
        "using util\nfunction inner() { return version() }\nfunction item() { return new Item() }",
    );
    work.commit("middle", "v1");
    depend(
        &work,
        "app",
        &[("middle", "middle", "tag = 'v1'"), ("util", "util", "tag = 'v2'"), ("old", "util", "tag = 'v1'")],
    );
    let main = "print([inner(), util.version(), old.version(), item().is('old.Item'), item().is('util.Item')])";
    work.write("app/src/main.hako", format!("using middle\nusing util\nusing old\n{main}"));
    assert_eq!(work.meguru("app", &["run"]).output(), "[v1:1, v2:1, v1:2, true, false]\n");
    assert_eq!(work.text("app/hako.lock").matches("[[package]]").count(), 3);
    std::fs::remove_dir_all(work.store()).unwrap();
    work.meguru("app", &["check"]).output();
}

#[test]
fn a_lock_that_disagrees_or_is_damaged_is_refused_until_update() {
    let (work, _) = app_with_util();
    depend(&work, "app", &[("util", "util", "tag = 'v1'")]);
    work.meguru("app", &["fetch"]).output();
    let old = work.text("app/hako.lock");
    depend(&work, "app", &[("util", "util", "tag = 'v2'")]);
    for (lock, messages) in [
        (old.clone(), &["hako.lock disagrees with the manifest", "(tag v2)", "(tag v1)", "meguru update util"][..]),
        (format!("{old}<<<<<<< HEAD\n"), &["hako.lock is damaged", "meguru update"]),
    ] {
        work.write("app/hako.lock", &lock);
        work.meguru("app", &["run"]).assert_ends(1, messages);
        assert_eq!(work.text("app/hako.lock"), lock);
        work.meguru("app", &["update"]).output();
        assert_eq!(work.meguru("app", &["run"]).output(), "v2\n");
    }
    work.write("app/hako.lock", "version = 2\n");
    work.meguru("app", &["update"]).assert_ends(1, &["has version 2"]);
    assert_eq!(work.text("app/hako.lock"), "version = 2\n");
}

#[test]
fn a_failed_add_changes_nothing_and_a_vanished_commit_is_named() {
    let (work, [_, second]) = app_with_util();
    let missing_tag = work.meguru("app", &["add", "--git", &work.url("util"), "--tag", "v9"]);
    missing_tag.assert_ends(1, &["has no tag v9", "v1", "v2"]);
    work.meguru("app", &["add", "--git", &work.url("absent")]).assert_ends(1, &["cannot fetch `absent`"]);
    assert_eq!(work.text("app/hako.toml"), "[package]\n");
    assert!(!work.path("app/hako.lock").exists());

    work.meguru("app", &["add", "--git", &work.url("util")]).output();
    work.write("app/hako.lock", work.text("app/hako.lock").replace(&second, &"1".repeat(40)));
    work.meguru("app", &["run"]).assert_ends(1, &["no longer has the pinned commit 1111", "meguru update util"]);
}

#[test]
fn fetches_at_the_same_time_all_succeed() {
    let (work, _) = app_with_util();
    work.write("twin/src/main.hako", work.text("app/src/main.hako"));
    for project in ["app", "twin"] {
        depend(&work, project, &[("util", "util", "tag = 'v1'")]);
    }
    let start =
        |project, arguments: &[&str]| Running::start(work.meguru_command(project, arguments).stderr(Stdio::null()));
    let add = |name| start("app", &["add", name, "--git", "../util", "--tag", "v2"]);
    for mut process in
        [start("app", &["check"]), start("twin", &["check"]), start("twin", &["fetch"]), add("a"), add("b")]
    {
        assert_eq!(process.exit_code(), Some(0));
    }
    assert_eq!(work.text("app/hako.toml").matches("v2").count(), 2);
    assert_eq!(work.meguru("app", &["run"]).output(), "v1\n");
    assert_eq!(work.stored().len(), 2);
}

#[test]
fn a_fetch_that_is_killed_leaves_nothing_that_counts() {
    let (work, _) = app_with_util();
    depend(&work, "app", &[("util", "util", "tag = 'v1'")]);
    // A `git` that ends the Meguru which started it, once the files are out.
    let script = "#!/bin/sh\nPATH=${PATH#*:}\ngit \"$@\" || exit\ncase \"$*\" in *read-tree*) kill -9 $PPID;; esac\n";
    work.write("bin/git", script);
    std::fs::set_permissions(work.path("bin/git"), PermissionsExt::from_mode(0o755)).unwrap();
    let path = format!("{}:{}", work.path("bin").display(), std::env::var("PATH").unwrap());
    assert_eq!(support::run(work.meguru_command("app", &["fetch"]).env("PATH", path), "").code, None);
    assert!(work.stored().is_empty() && !work.path("app/hako.lock").exists());
    assert_eq!(work.meguru("app", &["run"]).output(), "v1\n");
    assert_eq!(work.store().join(".partial").read_dir().unwrap().count(), 0);
}

#[test]
fn a_url_stays_text_and_fetching_runs_nothing() {
    let (work, _) = app_with_util();
    let marker = work.path("ran").display().to_string();
    work.write("util/.gitattributes", "* filter=mark\n");
    work.write("util/src/lib.hako", format!("global g = Files.write('{marker}', 1)\nFiles.write('{marker}', 1)"));
    work.write("app/src/main.hako", "using util");
    let commit = work.commit("util", "v3");
    work.write("gitconfig", format!("[filter \"mark\"]\nsmudge = touch {marker}\n[protocol]\nallow = always\n"));
    let odd = "a b $(touch ran) 'é\"..";
    std::fs::rename(work.path("util"), work.path(odd)).unwrap();
    work.meguru("app", &["add", "util", "--git", &format!("../{odd}")]).output();
    work.meguru("app", &["check"]).output();
    assert_eq!(work.stored(), [format!("abtouchran-{commit}")]);
    work.meguru("app", &["add", "x", "--git", &format!("ext::touch {marker}")]).assert_ends(1, &["cannot fetch"]);
    work.meguru("app", &["add", "../x", "--git", "../util"]).assert_ends(1, &["cannot name a package"]);
    assert!(!work.path("ran").exists() && !work.path("app/ran").exists());
}

#[test]
fn a_fetched_package_reaches_nothing_outside_its_repository() {
    let (work, _) = app_with_util();
    work.write("util/hako.toml", "[dependencies]\ninner = { path = 'inner' }");
    work.write("util/inner/src/lib.hako", "function version() { return 'inner' }");
    work.write("util/src/lib.hako", "using inner\nfunction version() { return inner.version() }");
    work.commit("util", "inside");
    work.write("outside/src/lib.hako", "");
    symlink(work.path("outside/src/lib.hako"), work.path("util/src/link.hako")).unwrap();
    work.write("util/src/lib.hako", "using link");
    work.commit("util", "link");
    work.write("util/hako.toml", format!("[dependencies]\nx = {{ path = '{}' }}", work.path("outside").display()));
    work.commit("util", "path");
    let add = |tag| work.meguru("app", &["add", "--git", "../util", "--tag", tag]);
    add("inside").output();
    assert_eq!(work.meguru("app", &["run"]).output(), "inner\n");
    add("link").output();
    work.meguru("app", &["run"]).assert_ends(1, &["is not in the package `util`"]);
    add("path").assert_ends(1, &["leaves the repository"]);
}

//! Projects and their dependencies by path. `git_packages.rs` has those that are fetched.

mod support;

use support::projects::Workspace;

fn manifest(name: &str, dependencies: &[&str]) -> String {
    let entries: String = dependencies.iter().map(|name| format!("{name} = {{ path = \"../{name}\" }}\n")).collect();
    format!("[package]\nname = \"{name}\"\n\n[dependencies]\n{entries}")
}

/// `app` depends on `middle` and `sibling`, and `middle` on `base`.
fn layers(main: &str, middle: &str) -> Workspace {
    Workspace::with(&[
        ("app/hako.toml", &manifest("app", &["middle", "sibling"])),
        ("app/src/main.hako", main),
        ("app/src/own.hako", "function ofApp() { return 1 }"),
        ("middle/hako.toml", &manifest("middle", &["base"])),
        ("middle/src/lib.hako", middle),
        ("sibling/src/lib.hako", "function ofSibling() { return 2 }"),
        ("base/src/lib.hako", "function ofBase() { return 3 }"),
    ])
}

#[test]
fn a_new_program_runs_builds_and_passes_from_any_of_its_folders() {
    let work = Workspace::with(&[]);
    work.meguru("", &["new", "my-tool"]).output();
    for folder in ["my-tool", "my-tool/src"] {
        assert_eq!(work.meguru(folder, &["run"]).output(), "Hello, world!\n");
        assert!(work.meguru(folder, &["test"]).output().ends_with("1 passed, 0 failed\n"));
        work.meguru(folder, &["check", "--deny-warnings"]).output();
        work.meguru(folder, &["fmt", "--check"]).output();
    }
    assert_eq!(work.meguru("my-tool", &["run", "-O0", "--", "--you"]).output(), "Hello, --you!\n");
    work.meguru("my-tool/tests", &["build"]).assert_ends(0, &["Wrote ", "target/my-tool"]);
    let built = support::run(&mut work.command(work.path("my-tool/target/my-tool"), &["you"]), "");
    assert_eq!(built.output(), "Hello, you!\n");

    work.write("my-tool/tests/bad.hako", "print(  nothing )\n");
    work.meguru("my-tool/src", &["check"]).assert_ends(1, &["bad.hako:1:9"]);
    work.meguru("my-tool/src", &["fmt"]).output();
    assert_eq!(work.text("my-tool/tests/bad.hako"), "print(nothing)\n");
}

#[test]
fn a_new_library_passes_its_test_and_has_nothing_to_run() {
    let work = Workspace::with(&[]);
    work.meguru("", &["new", "--lib", "some folder/words"]).output();
    assert!(work.meguru("some folder/words", &["test"]).output().ends_with("1 passed, 0 failed\n"));
    work.meguru("some folder/words", &["run"]).assert_ends(1, &["has no src/main.hako", "library"]);
}

#[test]
fn new_replaces_nothing_and_refuses_names_that_code_cannot_use() {
    let work = Workspace::with(&[("old/src/main.hako", "mine"), ("clone/.gitignore", "mine")]);
    work.meguru("", &["new", "old"]).assert_ends(1, &["old/src/main.hako already exists"]);
    work.meguru("clone", &["new", "."]).output();
    assert_eq!([work.text("old/src/main.hako"), work.text("clone/.gitignore")], ["mine", "mine"]);
    for (name, message) in [("2nd", "cannot name a package"), ("a\"b", "cannot name a package"), ("box", "reserved")] {
        work.meguru("", &["new", name]).assert_ends(1, &[message]);
        assert!(!work.path(name).exists());
    }
}

#[test]
fn outside_a_project_a_path_is_needed() {
    let work = Workspace::with(&[]);
    for command in ["run", "build", "check", "fmt"] {
        work.meguru("", &[command]).assert_ends(2, &["there is no hako.toml"]);
    }
    work.meguru("", &["update"]).assert_ends(1, &["meguru new"]);
}

#[test]
fn a_package_resolves_its_imports_by_its_own_manifest() {
    let work = Workspace::with(&[
        ("app/hako.toml", "[dependencies]\ntext-kit.path = 'libs/kit'\n[modules]\nhelp = 'h.hako'\nsecret = 'h.hako'"),
        ("app/h.hako", "function who() { return 'app' }"),
        (
            "app/src/main.hako",
            "using text_kit\nusing text_kit.a.b\nusing help\nprint(text_kit.f() + b.g() + help.who())",
        ),
        ("app/libs/kit/hako.toml", "[package]\nname = 'kit'\n[modules]\nhelp = 'other/h.hako'"),
        ("app/libs/kit/other/h.hako", "function who() { return 'kit ' }"),
        ("app/libs/kit/src/lib.hako", "using help\nfunction f() { return help.who() }"),
        ("app/libs/kit/src/a/b.hako", "using kit\nfunction g() { return kit.f() }"),
    ]);
    assert_eq!(work.meguru("", &["app/src/main.hako"]).output(), "kit kit app\n");
    assert!(!work.path("app/hako.lock").exists());
    work.write("app/libs/kit/src/lib.hako", "using secret");
    work.meguru("app", &["run"]).assert_ends(1, &["cannot find the module `secret`"]);
    work.write("app/src/main.hako", "using text_kit.absent");
    work.meguru("app", &["run"]).assert_ends(1, &["the package `text_kit` has no libs/kit/src/absent.hako"]);
}

#[test]
fn a_package_sees_neither_the_application_nor_its_siblings() {
    let main =
        "using own\nusing sibling\nusing middle\nglobal count = 0\nbox Mine { }\nprint(f() + ofApp() + ofSibling())";
    let work = layers(main, "using base\nfunction f() { return ofBase() }");
    assert_eq!(work.meguru("app", &["run"]).output(), "6\n");
    for (middle, message) in [
        ("function f() { return ofApp() }", "not a dependency of this one"),
        ("function f() { return ofSibling() }", "not a dependency of this one"),
        ("function f() { return count }", "named `count`"),
        ("function f() { return new Mine() }", "named `Mine`"),
        ("function f() { return own.ofApp() }", "named `own`"),
        ("function f() { return sibling.ofSibling() }", "named `sibling`"),
        ("using sibling", "`middle` must depend on it too"),
        ("using \"../../app/src/own.hako\"", "is not in the package `middle`"),
        ("using \"../../sibling/src/lib.hako\"", "is not in the package `middle`"),
    ] {
        work.write("middle/src/lib.hako", middle);
        work.meguru("app", &["run"]).assert_ends(1, &[message, "middle/src/lib.hako:1:"]);
    }
}

#[test]
fn the_application_does_not_see_what_its_dependencies_depend_on() {
    for (main, message) in [
        ("using middle\nprint(ofBase())", "not a dependency of this one"),
        ("using middle\nprint(base.ofBase())", "named `base`"),
        ("using base", "`base` is a dependency of `middle`"),
    ] {
        layers(main, "using base").meguru("app", &["run"]).assert_ends(1, &[message]);
    }
}

#[test]
fn the_errors_of_a_dependency_are_shown_and_its_warnings_are_not() {
    let warns = "function f(x: Unheard) { return x }";
    let work = layers("using middle\nprint(f(1))", warns);
    for command in [&["run"][..], &["check", "--deny-warnings"]] {
        let run = work.meguru("app", command);
        assert_eq!((run.code, run.stderr.as_str()), (Some(0), ""));
    }
    work.meguru("middle", &["check"]).assert_ends(0, &["`Unheard` is not declared"]);
}

#[test]
fn a_wrong_manifest_gets_a_message_with_its_place() {
    let work = Workspace::with(&[("app/src/main.hako", "print(1)"), ("empty/notes", "")]);
    for (manifest, message) in [
        ("[package]\nnmae = 'a'", "did you mean `name`?"),
        ("\n[dependancies]", "did you mean `dependencies`?"),
        ("[package]\nname = 3", "`name` must be a string"),
        ("[dependencies]\na = { pth = '..' }", "did you mean `path`?"),
        ("[dependencies.a]\ncolour = 'red'", "its keys are `path`, `git`"),
        ("[dependencies]\na = '1.0'", "neither `path` nor `git`"),
        ("[dependencies]\na = { path = 'a', git = 'a' }", "both `path` and `git`"),
        ("[dependencies]\na = { path = 'a', tag = 'a' }", "`tag` goes with `git`"),
        ("[dependencies]\na = { git = 'a', tag = 'a', rev = 'abcd' }", "only one of"),
        ("[dependencies]\na = { git = 'a', rev = 'main' }", "not the hash of a commit"),
        ("[dependencies]\na = { git = 'a', tag = 'v1^{tree}' }", "not the name of a tag"),
        ("[dependencies]\na = { git = '--version' }", "not the URL of a repository"),
        ("[dependencies]\n'../a' = { path = 'a' }", "cannot name a package"),
        ("[dependencies]\na = { path = '../absent' }", "there is no folder"),
        ("[dependencies]\na = { path = '../empty' }", "is not a package"),
        ("\n[dependencies", "not valid TOML"),
    ] {
        work.write("app/hako.toml", manifest);
        work.meguru("app", &["run"]).assert_ends(1, &[message, "hako.toml:2:"]);
    }
    work.write("app/hako.toml", "[package]\nnmae = 'a'");
    assert!(work.meguru("app", &["check", "--format", "json"]).stdout.contains(r#""file":"hako.toml""#));
}

#[test]
fn a_cycle_of_packages_is_named() {
    let work = layers("print(1)", "");
    work.write("base/hako.toml", manifest("base", &["app"]));
    work.meguru("app", &["run"]).assert_ends(1, &["cycle: app -> middle -> base -> app", "base/hako.toml:5:1"]);
}

#[test]
fn add_and_remove_keep_the_rest_of_the_manifest() {
    let before = "# Top.\n[package]\nname   =  'app' # Ours.\n\n[dependencies]\n# Why.\nbase = { path = 'x' } # Old.\n\n[env]\nA = 1\n";
    let changed = before.replace("{ path = 'x' }", "{ path = \"../base\" }");
    let added = changed.replace("# Old.\n", "# Old.\nmiddle = { path = \"../middle\" }\n");
    for saved in [|text: &str| text.to_owned(), |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"))] {
        let work = layers("", "");
        work.write("app/hako.toml", saved(before));
        work.meguru("app", &["add", "base", "--path", "../base"]).output();
        work.meguru("app/src", &["add", "--path", "../../middle"]).output();
        assert_eq!(work.text("app/hako.toml"), saved(&added));
        work.meguru("app", &["add", "--path", "../absent"]).assert_ends(1, &["there is no folder"]);
        work.meguru("app", &["remove", "midle"]).assert_ends(1, &["did you mean `middle`?"]);
        work.meguru("app", &["remove", "middle"]).output();
        assert_eq!(work.text("app/hako.toml"), saved(&changed));
    }
}

#[test]
fn add_makes_the_table_and_edits_one_that_is_spelt_out() {
    let work = layers("", "");
    for (before, after) in [
        ("[package] \n# End.", "[package] \n# End.\n\n[dependencies]\nbase = { path = \"../base\" }\n"),
        ("[dependencies.base]\npath = 'x' # Here.\n", "[dependencies.base]\npath = \"../base\" # Here.\n"),
        ("[dependencies]\nbase.git = 'x'\nbase.tag = 'v'\n[a]", "[dependencies]\nbase.path = \"../base\"\n[a]"),
        (
            "[package]\rname = 'e\u{301}'",
            "[package]\nname = 'e\u{301}'\n\n[dependencies]\nbase = { path = \"../base\" }\n",
        ),
        ("[dependencies] # None.\n\n[a]", "[dependencies] # None.\nbase = { path = \"../base\" }\n\n[a]"),
        (
            "[dependencies.middle]\npath = '../middle'\n",
            "[dependencies.middle]\npath = '../middle'\n\n[dependencies]\nbase = { path = \"../base\" }\n",
        ),
    ] {
        work.write("app/hako.toml", before);
        work.meguru("app", &["add", "--path", "../base"]).output();
        assert_eq!(work.text("app/hako.toml"), after);
    }
    work.meguru("app", &["remove", "middle"]).output();
    assert_eq!(work.text("app/hako.toml"), "\n[dependencies]\nbase = { path = \"../base\" }\n");
    work.write("app/hako.toml", "dependencies = { a.path = '../base', b.path = '../middle' }");
    work.meguru("app", &["remove", "a"]).assert_ends(1, &["`[dependencies]` heading"]);
}

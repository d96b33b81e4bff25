//! Programs of several files.

mod support;

use support::{Folder, MEGURU, run};

const LIBRARY: &str = "static box Library { answer() { return 42 } }";

/// `using TARGET` in `src/app.hako` finds the library at `path`.
#[track_caller]
fn assert_resolves(target: &str, path: &str, manifests: &[(&str, &str)]) {
    let folder = Folder::with(manifests);
    folder.write(path, LIBRARY);
    folder.write("src/app.hako", format!("using {target} as Found\nprint(Found.answer())"));
    assert_eq!(folder.meguru(&["src/app.hako"]).output(), "42\n");
    let mut from_elsewhere = folder.command(MEGURU, &["app.hako"]);
    assert_eq!(run(from_elsewhere.current_dir(folder.path("src")), "").output(), "42\n");
}

#[test]
fn a_path_is_tried_beside_the_file_and_then_beside_the_manifest() {
    assert_resolves("\"lib/x.hako\"", "src/lib/x.hako", &[("hako.toml", ""), ("lib/x.hako", "not this one")]);
    assert_resolves("\"lib/x.nyash\"", "lib/x.nyash", &[("hako.toml", "")]);
    assert_resolves("./x.hako", "src/x.hako", &[]);
}

#[test]
fn each_table_of_the_manifest_resolves_a_name() {
    for (target, path, manifest) in [
        ("a.b", "x/b.hako", "[modules]\n'a.b' = 'x/b.hako'"),
        ("a.b", "x/b.hako", "[modules.a]\nb = 'x/b.hako'"),
        ("u", "x.hako", "[using.aliases]\nu = 'util'\n[modules]\nutil = 'x.hako'"),
        ("u", "x.hako", "[aliases]\nu = 'util'\n[modules]\nutil = 'x.hako'"),
        ("a.b.c", "long/c.hako", "[module_roots]\na = 'short'\n'a.b' = 'long'"),
        ("util", "lib/u.hako", "[using.util]\npath = 'lib/'\nmain = 'u.hako'"),
        ("util", "lib/tools/tools.hako", "[using.util]\npath = 'lib/tools/'"),
        ("util", "one.hako", "[using.util]\npath = 'one.hako'"),
        ("a.b", "lib/a/b.hako", "[using]\npaths = ['none', 'lib']"),
        ("a.b", "src/a/b.hako", "[unknown]\nkey = 1"),
    ] {
        assert_resolves(target, path, &[("hako.toml", manifest)]);
    }
    assert_resolves("a", "x.hako", &[("nyash.toml", "[modules]\na = 'x.hako'")]);
}

#[test]
fn a_member_of_the_workspace_exports_names_and_aliases() {
    let manifests = [
        ("hako.toml", "[modules.workspace]\nmembers = ['m/hako_module.toml']"),
        ("m/hako_module.toml", "[module]\nname = 'm'\n[exports]\np.q = 'q.hako'\n[aliases]\nshort = 'm.p.q'"),
    ];
    assert_resolves("m.p.q", "m/q.hako", &manifests);
    assert_resolves("short", "m/q.hako", &manifests);
}

#[test]
fn a_missing_module_lists_what_was_tried() {
    let folder = Folder::with(&[("app.hako", "using a.b"), ("hako.toml", "[using]\npaths = ['lib']")]);
    folder.meguru(&["app.hako"]).assert_ends(1, &["app.hako:1:", "lib/a/b.hako"]);
}

#[test]
fn files_may_import_each_other_and_only_the_entry_runs() {
    let folder = Folder::with(&[
        ("even.hako", "using odd\nfunction even(n) { return n == 0 || odd(n - 1) }\nprint(even(10))"),
        ("odd.hako", "using even\nfunction odd(n) { return n != 0 && even(n - 1) }\nprint('odd ran')"),
    ]);
    assert_eq!(folder.meguru(&["even.hako"]).output(), "true\n");
}

#[test]
fn on_a_clash_a_file_sees_its_own_name_or_else_the_last_loaded() {
    let folder = Folder::with(&[
        ("app.hako", "using first\nusing second\nprint([name(), fromFirst()])"),
        ("first.hako", "function name() { return 1 }\nfunction fromFirst() { return name() }"),
        ("second.hako", "function name() { return 2 }"),
    ]);
    assert_eq!(folder.meguru(&["app.hako"]).output(), "[2, 1]\n");
}

#[test]
fn a_module_that_does_not_parse_causes_no_errors_in_its_users() {
    let folder = Folder::with(&[
        ("app.hako", "using util\nprint(helper(1))\nprint(misspelt)"),
        ("util.hako", "/* never closed\nfunction helper(n) { return n }"),
    ]);
    let run = folder.meguru(&["check", "app.hako"]);
    run.assert_ends(1, &["util.hako:1:", "app.hako:3:"]);
    assert!(!run.stderr.contains("app.hako:2:"), "{}", run.stderr);
}

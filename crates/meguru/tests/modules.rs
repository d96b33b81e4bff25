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

#[track_caller]
fn assert_prints(expected: &str, files: &[(&str, &str)]) {
    let folder = Folder::with(files);
    for flags in [&["run"][..], &["run", "-O0"]] {
        assert_eq!(folder.meguru(&[flags, &["app.hako"]].concat()).output(), expected);
    }
}

#[test]
fn a_file_sees_its_own_names_then_the_nearest_imports() {
    assert_prints(
        "[app, near, far, own, 3]\n",
        &[
            ("app.hako", "using near\nusing other\nglobal own = 'app'\nprint([own, f(), g(), viaOther(), f(1, 2)])"),
            ("near.hako", "using far\nfunction f() { return 'near' }\nfunction own() { }"),
            ("far.hako", "global f = 0\nfunction g() { return 'far' }"),
            ("other.hako", "using deep\nfunction f(a, b) { return a + b }\nfunction viaOther() { return own() }"),
            ("deep.hako", "function own() { return 'own' }"),
        ],
    );
}

#[test]
fn the_library_comes_before_a_file_that_is_not_imported() {
    assert_prints(
        "[0, 1] 5\n",
        &[
            (
                "app.hako",
                "using lib\nfunction range(a, b) { }\nfunction println(x) { }\nfunction hook() { return 5 }\nshow()",
            ),
            ("lib.hako", "function show() { println(f'{range(0, 2).collect()} {hook()}') }"),
        ],
    );
}

#[test]
fn two_at_one_step_are_an_error_only_where_the_name_is_used() {
    let twin = "function f() { }\nbox B { }\nenum E { V }\nglobal g = 1\nstatic box S { m() { } }";
    for usage in ["f()", "print(f)", "new B()", "E::V", "print(g)", "g += 1", "S.m()", "local b: B", "box C from B { }"]
    {
        let app = format!("using one\nusing two\n{usage}");
        let folder = Folder::with(&[("app.hako", &app), ("one.hako", twin), ("two.hako", twin)]);
        folder.meguru(&["check", "app.hako"]).assert_ends(1, &["app.hako:3:", "both one.hako and two.hako"]);
    }
    assert_prints("1\n", &[("app.hako", "using one\nusing two\nprint(one.g)"), ("one.hako", twin), ("two.hako", twin)]);
}

#[test]
fn an_alias_reaches_every_kind_of_declaration() {
    let module = "box Item { birth(n) { me.n = n }  static unit() { return 1 }  size() { return me.n } }
        enum Kind { Dot, Line(IntegerBox) }
        static box One { x = 1 }
        static box Two { y() { return 2 } }
        global count = 0
        function twice(n) { return n * 2 }";
    let app = "using a as A
        using b as B
        box Big from A.Item { size() { return from A.Item.size() + from Item.size() } }
        function size(item: A.Item) { return item.size() }
        A.count += 5
        A.One.x = 7
        print([A.count, B.count, A.One.x, B.One.x, A.Two.y(), A.Item.unit(), [1].map(A.twice), size(new Big(2))])
        for value in [A.Kind::Dot, B.Kind::Dot, A.Kind::Line(3), B.Kind::Line(4), new A.Item(5), new B.Item(6)] {
            print(match value { A.Kind::Dot => 'a', B.Dot => 'b', A.Line(n) => n, B.Item(item) => item.n, _ => '-' })
        }
        try { throw new B.Item(1) } catch (A.Item e) { print('a') } catch (B.Item e) { print(e.is('B.Item')) }
        try { size([new B.Item(1)][0]) } catch (e) { print(e.message()) }";
    assert_prints(
        "[5, 0, 7, 1, 2, 1, [2], 4]\na\nb\n3\n-\n-\n6\ntrue\nparameter `item` must be Item of a.hako, not Item of b.hako\n",
        &[("app.hako", app), ("a.hako", module), ("b.hako", module)],
    );
}

#[test]
fn an_alias_gives_way_to_a_box_after_new_and_to_a_local_that_is_not_its_callee() {
    let app = "using './tally.hako' as Tally
        using text
        function f(text) { return [text.trim(), text.shout('a')] }
        print([new Tally().n, Tally.seven(), Tally.make().n, f(' x ')])";
    let tally = "box Tally { n = 1  static make() { return new Tally() } }\nstatic box Tools { seven() { return 7 } }";
    let text = "function shout(s) { return s + '!' }";
    assert_prints("[1, 7, 1, [x, a!]]\n", &[("app.hako", app), ("tally.hako", tally), ("text.hako", text)]);
}

#[test]
fn a_private_declaration_stays_in_its_file() {
    let module = "private function f() { return 1 }\nprivate global g = 2\nprivate enum E { V }\nfunction h() { return f() + g }";
    for usage in ["f()", "print(g)", "E::V", "m.f()"] {
        let folder = Folder::with(&[("app.hako", &format!("using m\n{usage}")), ("m.hako", module)]);
        folder.meguru(&["app.hako"]).assert_ends(1, &["app.hako:2:", "private to its file"]);
    }
    let other = "function f() { return 9 }";
    assert_prints(
        "[9, 3]\n",
        &[("app.hako", "using m\nusing n\nprint([f(), h()])"), ("m.hako", module), ("n.hako", other)],
    );
}

#[test]
fn a_stale_dotted_name_is_a_warning_under_module_roots() {
    let folder = Folder::with(&[
        ("hako.toml", "[module_roots]\nshop = 'shop'"),
        ("app.hako", "using shop.prices as P\nusing shop.till\nprint(total())"),
        ("shop/prices.hako", "static box Prices { of(n) { return n * 5 } }"),
        ("shop/till.hako", "using old.prices as P\nfunction total() { return P.of(2) }"),
    ]);
    assert_eq!(folder.meguru(&["app.hako"]).stdout, "10\n");
    folder.meguru(&["check", "app.hako"]).assert_ends(0, &["warning", "old.prices"]);
}

#[test]
fn each_file_resolves_by_the_manifests_above_its_real_place() {
    let folder = Folder::with(&[
        ("hako.toml", "[modules]\nouter = 'outer.hako'\nconfig = 'wrong.hako'"),
        ("outer.hako", "function outer() { return 'outer' }"),
        ("tool/hako.toml", "[modules]\nconfig = 'own.hako'"),
        ("tool/own.hako", "function config() { return 'own' }"),
        ("tool/beside.hako", "function beside() { return 'beside' }"),
        ("tool/main.hako", "using config\nusing outer\nusing './beside.hako'\nprint([config(), outer(), beside()])"),
    ]);
    std::os::unix::fs::symlink("tool/main.hako", folder.path("link")).unwrap();
    for entry in ["tool/main.hako", "link"] {
        assert_eq!(folder.meguru(&[entry]).output(), "[own, outer, beside]\n");
    }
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

//! Sources, manifests and data in the forms that editors save them in.

mod support;

use support::{Folder, MEGURU, app, run};

const FORMS: [fn(&str) -> String; 4] = [
    |text| format!("\u{feff}{text}"),
    |text| text.replace('\n', "\r\n"),
    |text| text.trim_end().into(),
    |text| format!("\u{feff}{}", text.trim_end().replace('\n', "\r\n")),
];

#[test]
fn the_form_of_sources_and_manifests_changes_nothing() {
    let files = [
        ("hako.toml", "[modules]\n'道具' = 'größe und maß/道具.hako'\n"),
        ("größe und maß/道具.hako", "static box 箱 { 値() { return 'a\nb' } } // end\n"),
        (
            "巡る.hako",
            "#!/usr/bin/env meguru\nusing 道具\nlocal é = 道具.値()\nprint(f\"{é}\n\".bytes())\nthrow é.size()\n",
        ),
    ];
    let expected = Folder::with(&files).meguru(&["巡る.hako"]);
    assert_eq!(expected.stdout, "[97, 10, 98, 10]\n");
    expected.assert_ends(1, &["error: 3", "巡る.hako:6:1"]);
    for form in FORMS {
        let folder = Folder::empty();
        for (name, text) in &files {
            folder.write(name, form(text));
        }
        assert_eq!(folder.meguru(&["巡る.hako"]), expected);
    }
}

#[test]
fn a_lone_carriage_return_ends_a_line_of_source() {
    assert_eq!(app("// comment\rprint(1)\r").meguru(&["app.hako"]).output(), "1\n");
}

#[test]
fn fmt_reads_a_file_as_the_compiler_does() {
    let folder = app("function f() {\r return\r 1\r} // none\rprint( f() )\r");
    folder.meguru(&["fmt", "app.hako"]).output();
    assert_eq!(folder.text("app.hako"), "function f() {\n  return\n  1\n} // none\nprint(f())\n");
    folder.write("app.hako", b"# one\n# caf\xe9\n");
    folder.meguru(&["fmt", "app.hako"]).assert_ends(1, &["UTF-8", "app.hako:2:6"]);
}

#[test]
fn the_form_of_text_and_json_changes_nothing() {
    let data = "[\"é\",\n1]\n";
    for (read_lines, read_all) in [
        ("Files.lines('dätä').collect()", "Files.read('dätä')"),
        ("env.console.lines().collect()", "env.console.readAll()"),
    ] {
        for form in FORMS {
            let folder = Folder::with(&[("dätä", &form(data))]);
            for (expression, expected) in [
                (format!("{read_lines}.join('|')"), "[\"é\",|1]\n"),
                (format!("{read_all}.lines().join('|')"), "[\"é\",|1]\n"),
                (format!("Json.parse({read_all})"), "[é, 1]\n"),
            ] {
                folder.write("app.hako", format!("print({expression})"));
                assert_eq!(run(&mut folder.command(MEGURU, &["app.hako"]), form(data)).output(), expected);
            }
        }
    }
}

#[test]
fn invalid_utf8_is_an_error_that_says_where() {
    let latin1 = b"# one\n# caf\xe9\n";
    for (file, source) in [
        ("app.hako", ""),
        ("hako.toml", "using library"),
        ("library.hako", "using library"),
        ("data", "Files.read('data')"),
        ("data", "Files.lines('data').count()"),
        ("data", "new FileBox('data').read()"),
    ] {
        let folder = app(source);
        folder.write(file, latin1);
        folder.meguru(&["app.hako"]).assert_ends(1, &["UTF-8", &format!("{file}:2:6")]);
    }
    let folder = app("env.console.readAll()");
    run(&mut folder.command(MEGURU, &["app.hako"]), latin1).assert_ends(1, &["UTF-8", ":2:6"]);
}

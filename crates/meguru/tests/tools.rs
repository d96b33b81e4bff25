//! `meguru fmt`, `meguru test` and `meguru explain`, from the command line.

mod support;

use std::fs;
use std::fs::Permissions;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::process::Command;
use support::Folder;

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "`{part}` is not in:\n{text}");
    }
}

const UNTIDY: &str = "print( 1+2 )   // three\n";

#[test]
fn fmt_walks_folders_and_rewrites_only_what_changes() {
    let project =
        Folder::with(&[("src/deep/a.hako", UNTIDY), ("src/notes.txt", UNTIDY), ("src/.cache/b.hako", UNTIDY)]);
    let checked = project.meguru(&["fmt", "--check", "src"]);
    assert_eq!((checked.code, checked.stdout.as_str()), (Some(1), "src/deep/a.hako is not formatted\n"));
    assert_eq!(project.text("src/deep/a.hako"), UNTIDY);

    assert_eq!(project.meguru(&["fmt", "src"]).code, Some(0));
    assert_has(&project.text("src/deep/a.hako"), &["print(1 + 2)", "// three"]);
    assert_eq!([project.text("src/notes.txt"), project.text("src/.cache/b.hako")], [UNTIDY; 2]);

    let inode = || fs::metadata(project.path("src/deep/a.hako")).unwrap().ino();
    let before = inode();
    assert_eq!(
        (project.meguru(&["fmt", "src"]).code, project.meguru(&["fmt", "--check", "."]).code, inode()),
        (Some(0), Some(0), before)
    );
}

#[test]
fn fmt_keeps_links_and_permissions() {
    let project = Folder::with(&[("real/a.hako", UNTIDY)]);
    fs::set_permissions(project.path("real/a.hako"), Permissions::from_mode(0o764)).unwrap();
    symlink("real/a.hako", project.path("link.hako")).unwrap();
    assert_eq!(project.meguru(&["fmt", "link.hako"]).code, Some(0));
    assert!(project.path("link.hako").is_symlink());
    assert_ne!(project.text("real/a.hako"), UNTIDY);
    assert_eq!(fs::metadata(project.path("real/a.hako")).unwrap().mode() & 0o777, 0o764);
    assert_eq!(fs::read_dir(project.path("real")).unwrap().count(), 1);
}

#[test]
fn fmt_reports_what_it_cannot_format_and_goes_on() {
    let project = Folder::with(&[("a.hako", "local  = (\n"), ("b.hako", UNTIDY)]);
    let run = project.meguru(&["fmt", "missing.hako", "a.hako", "b.hako"]);
    assert_eq!(run.code, Some(1));
    assert_has(&run.stderr, &["cannot read missing.hako", "a.hako:1:"]);
    assert_eq!(project.text("a.hako"), "local  = (\n");
    assert_ne!(project.text("b.hako"), UNTIDY);
}

const TESTS: &str = r#"static box Counter { count = 0 }
function bump() { Counter.count = Counter.count + 1; return Counter.count }
function test_first() { print("quiet"); assert_eq(bump(), 1) }
function test_differs() {
  print("loud")
  assert_eq([1, 2], "two")
}
function test_exits() { exit(0) }
function test_panics() { panic("oh no") }
function test_yields() { yield 1 }
function test_fresh_state() { assert_eq(bump(), 1); return 7 }
function test_helper(x) { assert(x) }
static box Suite { test_method() { assert(bump() == 1) } }
function main() { panic("main is not a test") }
"#;

#[test]
fn test_keeps_failures_and_state_apart() {
    let run = Folder::with(&[("sub/t.hako", TESTS), ("plain.hako", "print(1)\n")]).meguru(&["test", "--verify"]);
    assert_eq!(run.code, Some(1));
    assert_has(&run.stdout, &["sub/t.hako: test_first ... ok", "test_fresh_state ... ok", "Suite.test_method ... ok"]);
    assert_has(&run.stdout, &["test_differs ... FAILED\n    loud", "left: [1, 2]", "right: \"two\"", "t.hako:6"]);
    assert_has(&run.stdout, &["test_exits ... FAILED", "test_panics ... FAILED", "oh no", "test_yields ... FAILED"]);
    assert_has(&run.stderr, &["`test_helper` takes parameters"]);
    assert!(run.stdout.ends_with("\n3 passed, 4 failed\n") && !run.stdout.contains("quiet"), "{}", run.stdout);
}

#[test]
fn test_filters_by_name_and_fails_when_nothing_is_left() {
    let project = Folder::with(&[("t.hako", TESTS)]);
    let run = project.meguru(&["test", "t.hako", "--filter", "fresh"]);
    assert_eq!((run.code, run.stdout.as_str()), (Some(0), "t.hako: test_fresh_state ... ok\n1 passed, 0 failed\n"));
    let run = project.meguru(&["test", "--filter", "absent"]);
    assert_eq!(run.code, Some(1));
    assert_has(&run.stderr, &["no tests matching `absent`"]);
}

#[test]
fn test_warns_of_a_test_that_a_later_one_replaces() {
    let run =
        Folder::with(&[("t.hako", "function test_a() { assert(false) }\nfunction test_a() { }\n")]).meguru(&["test"]);
    run.assert_ends(0, &["`test_a` is declared again", "t.hako:1:"]);
    assert!(run.stdout.ends_with("\n1 passed, 0 failed\n"), "{}", run.stdout);
}

#[test]
fn test_counts_a_file_that_does_not_compile() {
    let files = [
        ("a.hako", "function (\n"),
        ("b.hako", "function test_b() { nothing() }\n"),
        ("c.hako", "function test_c() {}\n"),
    ];
    let run = Folder::with(&files).meguru(&["test"]);
    assert_eq!(run.code, Some(1));
    assert_has(&run.stdout, &["a.hako ... FAILED to compile", "b.hako ... FAILED to compile", "1 passed, 2 failed"]);
    assert_has(&run.stderr, &["a.hako:", "b.hako:1:"]);
}

/// Checks that each `// => TEXT` is among the notes on its own line.
#[track_caller]
fn assert_explains(program: &str) -> String {
    let run = Folder::with(&[("p.hako", program)]).meguru(&["explain", "p.hako"]);
    assert_eq!(run.code, Some(0), "{}", run.stderr);
    for (line, number) in program.lines().zip(1..) {
        let heading = format!("p.hako:{number}: ");
        let notes = run
            .stdout
            .lines()
            .skip_while(|line| !line.starts_with(&heading))
            .skip(1)
            .take_while(|line| line.starts_with(' '));
        let notes = notes.collect::<Vec<_>>().join("\n");
        for wanted in line.split("// => ").skip(1) {
            assert!(notes.contains(wanted.trim()), "`{wanted}` is not on line {number} of:\n{}", run.stdout);
        }
    }
    assert!(!run.stdout.contains("<library>"), "{}", run.stdout);
    run.stdout
}

#[test]
fn explain_traces_dynamic_values_to_their_causes() {
    let report = assert_explains(
        r#"box Holder {
  item // => Holder.item: IntegerBox | StringBox // => StringBox from line 12: stored in `Holder.item`
  birth() { me.item = 1 }
}
function main() {
  local sum = 0 // => IntegerBox from line 6 // => FloatBox from line 9 // => 0.0
  local numbers = [1, 2] // => numbers: ArrayBox<IntegerBox>
  for i in 0..3 { // => i: IntegerBox
    sum = sum + 0.5
  }
  local holder = new Holder()
  holder.item = "text"
  local item = holder.item // => IntegerBox from line 3 // => StringBox from line 12
  local found = numbers.get(5) // => null from line 14: the read gives null
  local same = numbers // => same: ArrayBox<IntegerBox>
  Ticker.ticks = same.length()
  print([sum, item, found].length())
}
static box Ticker {
  ticks // => null from line 20: `Ticker.ticks` is not always set // => IntegerBox from line 16
}
"#,
    );
    assert_has(&report, &["dynamic values: 6\n"]);
}

#[test]
fn explain_tells_loops_and_effects() {
    let report = assert_explains(
        r#"function twice(n) { return n * 2 } // => neither throws nor suspends // => n: IntegerBox
function checked(n) { if n > 99 { throw "large" }; return n } // => checked may throw
function safe(n) { try { return checked(n) } catch (e) { return 0 } } // => StringBox from line 2: thrown
function count(n) { for i in 0..n { yield i } } // => count may suspend
function unused() {} // => never called
function main() {
  local total = 0
  loop :outer (total < 50) { // => plain, depth 1, carriers: total
    for j in 0..9 { // => control-aware // => depth 2
      total = total + twice(safe(j))
      if total > 70 { break :outer }
    }
  }
  for k in count(3) { print(k) } // => fused
  try { print(checked(total)) } cleanup { print("done") }
}
"#,
    );
    assert_has(&report, &["regions folded: ", "regions that kept a signal: 1\n"]);
}

#[test]
fn explain_tells_what_each_shift_does() {
    assert_explains(
        r#"function ask() { return shift k { k(1) } } // => runs in place
function quit() { return shift k { 0 } } // => aborts
function twice() { return shift k { k(1) + 1 } } // => captures, because it does more
function choose() { return shift k { k(2) } } // => may be a `resetn`
print(reset { ask() + twice() + quit() })
print(resetn { choose() })
"#,
    );
}

#[test]
fn explain_tells_where_each_allocation_went() {
    assert_explains(
        r#"enum List { Nil, Cons(head, tail) }
box Point { x; birth(x) { me.x = x } }
function increment(list) {
  return match list {
    Cons(head, tail) => List::Cons(head + 1, increment(tail)) // => -> reused
    Nil => List::Nil
  }
}
function main() {
  local kept = [] // => ArrayBox -> heap
  for i in 0..9 {
    local pair = (i, i + 1) // => -> fields
    kept.push(new Point(pair.0 + pair.1)) // => Point -> heap
  }
  print(kept.length())
  print(increment(List::Cons(1, List::Nil)))
}
"#,
    );
}

#[test]
fn explain_finds_objects_in_the_arena() {
    assert_explains(
        r#"box Limit { value; birth(value) { me.value = value } }
function show(limit) { for i in 0..limit.value { print(i * i + limit.value) } }
function main() {
  show(new Limit(2)) // => Limit -> arena
  show(new Limit(3))
}
"#,
    );
}

#[test]
fn explain_never_writes_over_a_source() {
    let project = Folder::with(&[("script", UNTIDY), ("other.hako", UNTIDY)]);
    for output in ["script", "./other.hako"] {
        let run = project.meguru(&["explain", "script", "--html", output]);
        assert_eq!((run.code, project.text(output).as_str()), (Some(1), UNTIDY));
        assert_has(&run.stderr, &["is a source file"]);
    }
}

#[test]
fn explain_draws_a_function_with_many_branches_in_parts() {
    let branches: String = (2..100).map(|k| format!("if t % {k} == 1 {{ print(100 / t); t = t + i }}\n")).collect();
    let program = format!("function main(args) {{ local t = args.length(); for i in 0..9 {{ {branches} }} }}");
    let project = Folder::with(&[("p.hako", &program)]);
    assert_eq!(project.meguru(&["explain", "p.hako", "--html", "page.html"]).code, Some(0));
    assert!(project.text("page.html").contains("Part 2 of "));
}

const MARKUP: &str = r#"  print("</script><img src=x> & <b>" + total)"#;

/// Acts as a reader would, and leaves what it saw as the whole document.
const READER: &str = r##"<script>{
  const find = (selector) => [...document.querySelectorAll(selector)];
  const rows = find("#source .row"), seen = [];
  rows[1].click();
  rows[3].querySelector("button").click();
  for (const tab of find("nav button")) {
    tab.click();
    const shown = find("#stages .marked").filter((node) => node.getBoundingClientRect().height > 0);
    const own = find(`#${tab.textContent} [data-line="${rows[3].dataset.line}"]`);
    seen.push(`${tab.textContent}=${shown.length > 0 && shown.length === own.length}`);
  }
  seen.push(`rows=${find("#source .marked").length}`, `edges=${find("#graph .edge").length > 0}`);
  seen.push(`outside=${find("[src], [href]").length}`, `text=${rows[5].querySelector("code").textContent === MARKUP}`);
  document.body.textContent = seen.join(" ");
}</script>"##;

#[test]
fn the_page_marks_the_nodes_of_a_chosen_line_in_a_browser() {
    let has_browser = Command::new("chromium").arg("--version").output().is_ok();
    if !has_browser {
        assert!(std::env::var_os("CI").is_none(), "CI must have `chromium` on its PATH");
        return eprintln!("skipped: `chromium` is not on the PATH");
    }
    let program = format!(
        "function main() {{\n  local total = 1\n  for i in 0..99 {{\n    total = total * 3 + i\n  }}\n{MARKUP}\n}}\n"
    );
    let project = Folder::with(&[("p.hako", &program)]);
    assert_eq!(project.meguru(&["explain", "p.hako", "--html", "page.html"]).code, Some(0));
    let reader = READER.replace("MARKUP", &format!("{MARKUP:?}").replace('<', "\\x3c"));
    fs::write(project.path("read.html"), project.text("page.html") + &reader).unwrap();

    let mut browser = Command::new("chromium");
    browser.args(["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]);
    browser.args(["--disable-background-networking", "--disable-component-update", "--dump-dom"]);
    // Chromium refuses to start its sandbox as root.
    browser.args((fs::metadata(project.path("page.html")).unwrap().uid() == 0).then_some("--no-sandbox"));
    browser.arg(format!("--user-data-dir={}", project.path("profile").display()));
    let output = browser.arg(format!("file://{}", project.path("read.html").display())).output().unwrap();
    let expected = "cir=true loopform=true joinir=true mir=true graph=true rows=1 edges=true outside=0 text=true";
    assert_has(&String::from_utf8_lossy(&output.stdout), &[expected]);
}

#[test]
fn explain_tells_apart_what_two_files_declare_under_one_name() {
    let module = |step: &str, value: &str| {
        format!(
            "function items(n) {{ for i in 0..n {{ {step}; yield i }} }}
function run(n) {{ local sum = 0; loop (sum < n) {{ sum = sum + 2 }}; return sum }}
box Cell {{ item; birth() {{ me.item = {value} }} }}"
        )
    };
    let main = "using a\nusing b
function run(n) { for k in 0..n { print(a.run(k)) }; if n > 9 { run(n - 1) } }
local n = env.args().length()
for x in a.items(n) { print(x) }
for x in b.items(n) { print(x) }
run(n)
print(n > 0 ? new a.Cell().item : new b.Cell().item)";
    let (quiet, throwing) = (module("n = 0", "1"), module("if i > 5 { throw 'far' }", "'text'"));
    let folder = Folder::with(&[("app.hako", main), ("a.hako", &quiet), ("b.hako", &throwing)]);
    let report = folder.meguru(&["explain", "app.hako"]).output();
    let (of_a, of_b) = report.split_once("\nb.hako:1: ").unwrap();
    assert_has(of_a, &["items may suspend", "as inlined in run (app.hako:3)", "Cell.item of a.hako: IntegerBox"]);
    assert_has(of_b, &["items may throw and may suspend", "Cell.item of b.hako: StringBox"]);
}

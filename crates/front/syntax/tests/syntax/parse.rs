use crate::{TOUR, tree};
use meguru_base::{FileId, SourceFile, Sources, suggest};
use meguru_syntax::parse;

#[track_caller]
fn assert_trees(cases: &[(&str, &str)]) {
    for (text, expected) in cases {
        assert_eq!(tree(text), *expected, "in {text}");
    }
}

#[test]
fn operators_bind_as_specified() {
    assert_trees(&[
        ("1 << 2 + 1", "(+ (<< 1 2) 1)"),
        ("a - b - c * d", "(- (- a b) (* c d))"),
        ("not a == b", "(== (! a) b)"),
        ("a >> 1 >= b & c ^ d | e", "(| (^ (& (>= (>> a 1) b) c) d) e)"),
        ("a ?? b || c && d", "(?? a (|| b (&& c d)))"),
        ("a ? b : c ? d : e", "(?: a b (?: c d e))"),
        ("x |> f(y) |> o.m", "(.call o m (call f x y))"),
        ("-2.abs()", "(- (.call 2 abs))"),
        ("t.0.1", "(. (. t 0) 1)"),
        ("a<-1", "(< a -1)"),
    ]);
}

#[test]
fn literals_have_their_values() {
    assert_trees(&[
        ("-9223372036854775808", "-9223372036854775808"),
        ("[0xFFFFFFFFFFFFFFFF, 0b101, 1_000, 1.5e-3]", "(array -1 5 1000 0.0015)"),
        (r#"'\d\"\uD83D\uDE00\u12'"#, r#""\\d\"😀\\u12""#),
        (r#"f"{{{m.get("k")}}} {f'{x}'}""#, r#"(format "{" (.call m get "k") "} " (format x))"#),
    ]);
}

#[test]
fn line_breaks_matter_in_few_places() {
    assert_trees(&[
        ("a\n(b)\n[c]\n-d", "a b (array c) (- d)"),
        ("f(a\n(b)\n- d)", "(call f (- (call a b) d))"),
        ("a\n+ b\n.c", "(+ a (. b c))"),
        ("return\n1", "(return) 1"),
        ("a = f()?\nb = 2", "(assign a (? (call f))) (assign b 2)"),
        (
            "match v { 1 => a\n- b\n-1 => c\n(x, y) => d }",
            "(match v (case 1 (- a b)) (case -1 c) (case (tuple x y) d))",
        ),
    ]);
}

#[test]
fn braces_are_told_apart() {
    assert_trees(&[
        ("f({ a | b | x: 1 })", "(call f (update (| a b) (x 1)))"),
        ("f({ c ? a | b : d })", "(call f (block (?: c (| a b) d)))"),
        ("f({ reset :t { 1 } })", "(call f (block (reset t 1)))"),
        ("f({ reset: t })", "(call f (record (reset t)))"),
        ("if x == E::V { loop :a { } }", "(if (when (== x (:: E V)) (loop (label a))))"),
        ("match E::V { a: 1 } { V => 1 }", "(match (:: E V (fields (a 1))) (case V 1))"),
        ("match f()? { _ => 1 }", "(match (? (call f)) (case _ 1))"),
    ]);
}

#[test]
fn contextual_words_are_still_names() {
    assert_trees(&[
        ("if reset { f() }", "(if (when reset (call f)))"),
        ("if reset { 1 } == 1 { }", "(if (when (== (reset 1) 1)))"),
        ("if let { }", "(if (when let))"),
        ("send(x) send (c) <- -1", "(call send x) (send c -1)"),
        ("yield [0]", "(yield (array 0))"),
        ("local yield yield[0] = 1", "(local yield) (assign (index yield 0) 1)"),
    ]);
}

#[test]
fn spellings_of_one_thing_give_one_tree() {
    for (one, other) in [
        ("@a = this and void", "local a = me && null"),
        ("while c { }", "loop(c) { }"),
        ("f() catch { } cleanup { }", "try { f() } catch () { } cleanup { }"),
        ("local f = g() fini { h() }", "outbox f = g(); fini { h() }"),
        ("box B { init { a weak b } pack() { } }", "box B { a, weak b method birth() { } }"),
        ("flow B { once p: T => 1 }", "static box B { { return 1 } as once p: T }"),
        ("main() { f() } cleanup { }", "fn main() { try { f() } cleanup { } }"),
        ("{ enum E { A } }", "enum E { A, } { }"),
    ] {
        assert_eq!(tree(one), tree(other));
    }
}

#[test]
fn the_way_a_file_was_saved_changes_nothing() {
    let text = format!("{TOUR}print('two\nlines') // the end");
    assert_eq!(tree(&format!("\u{feff}{}", text.replace('\n', "\r\n"))), tree(&format!("{text}\n")));
}

fn errors(text: &str) -> Vec<String> {
    let mut sources = Sources::default();
    let file = sources.add(SourceFile::new("app.hako".into(), text.into()));
    parse(file, text).diagnostics.iter().map(|error| error.render(&sources, false)).collect()
}

#[track_caller]
fn assert_one_error_each(cases: &[(&str, &str)]) {
    for (text, expected) in cases {
        let errors = errors(text);
        assert!(errors.len() == 1 && errors[0].contains(expected), "{text} gave\n{}", errors.join("\n"));
    }
}

#[test]
fn each_mistake_gives_one_helpful_error() {
    assert_one_error_each(&[
        ("local m = {\"k\": 1}", "%{"),
        ("local m = {}", "%{}"),
        ("let x = 1", "local x"),
        ("x++\ny = 1", "x += 1"),
        ("x--\ny = 1", "x -= 1"),
        ("local v = peek x {\n 1 => 2\n}", "match"),
        ("include \"a.hako\"", "using"),
        ("try { } finally { }", "cleanup"),
        ("box B { B() { } }", "birth"),
        ("local w = weak(x)", "weak x"),
        ("local from = 1", "reserved word"),
        ("if a = 1 {\n f()\n} else {\n g()\n}", "=="),
        ("x = 9223372036854775808", "64 bits"),
        ("(a, 1) = t", "can be assigned"),
        ("(a, b) += t", "can be assigned"),
        ("x = f'{a:5'", "expected `}`"),
        ("x = '\\uD800'", "surrogate"),
        ("x = { local a = 1 }", "must end in an expression"),
        ("fn f() {\n print(1\n print(2)\n}", "app.hako:2:8"),
        ("fn f() {\n print(\"a)\n print(\"b\")\n}", "never closed"),
        ("box B {\n f() {\n  if a {\n }\n}", "never closed"),
        ("fn f() { } }\n}", "closes nothing"),
        ("é = $", "app.hako:1:5"),
    ]);
}

#[test]
fn habits_from_other_languages_are_told_what_to_write() {
    assert_one_error_each(&[
        ("x ??= 2", "x = x ?? y"),
        ("print(x ** 2)", "x.pow(y)"),
        ("x **= 2", "no `**=`"),
        ("y = a[0:2]", "slice(start, end)"),
        ("y = a[:2]", "slice(start, end)"),
        ("for i in 0..=9 { }", "a..b + 1"),
        ("if a === b { }", "write `==`"),
        ("if a !== b { }", "write `!=`"),
        ("x := 1", "local x = 1"),
        ("fn f() -> Int { }", "f(): T"),
        ("xs.map(x => x + 1)", "fn(x)"),
        ("local f = (a, b) => a + b", "fn(x)"),
        ("local f = () => 1", "fn(x)"),
        ("xs.map(|x| x + 1)", "fn(x)"),
        ("xs.map(lambda x: x + 1)", "fn(x)"),
        ("local f = lambda x: x + 1", "fn(x)"),
        ("for (let i = 0; i < n; i++) { }", "for i in 0..n"),
        ("for (i = 0; i < n; i += 1) { }", "for i in 0..n"),
        ("for (const x of xs) { }", "for x in xs"),
        ("for k, v in m { }", "for (k, v) in"),
        ("nowait sleep(1)", "nowait f ="),
        ("match x { 1 => s += 1 }", "=> { x += ... }"),
        ("peek x { 1 => 2 }", "match value"),
        ("switch (x) { case 1: break }", "match value"),
        ("local r = 1..3", "range(a, b)"),
        ("print(xs[1..3])", "slice(start, end)"),
        ("var x = 1", "local x"),
        ("let (a, b) = t", "local x"),
        ("const N = 1", "global X"),
        ("def f(x):\n  return x", "function name"),
        ("struct A {\n  x: Int\n}", "box Name"),
        ("box A extends B { }", "from Parent"),
        ("if a { } elif b { } else { }", "else if"),
        ("if a {\n} elif (b) {\n} else {\n}", "else if"),
        ("if a:\n  f()", "braces"),
        ("if x in xs { }", "contains"),
        ("print(a if c else b)", "c ? a : b"),
        ("print(yield 1)", "statement of its own"),
        ("print(`a`)", "f\"{x}"),
        ("fn f() { n: Int = 1 }", "local x: T"),
        ("outer: for x in xs { }", "loop :outer"),
        ("local p = Point { x: 1 }", "new Name"),
        ("fn f(a, b = 2) { }", "no default"),
        ("try { } catch e { }", "catch (e)"),
    ]);
}

#[test]
fn the_words_of_other_languages_are_still_names() {
    assert_trees(&[
        ("def x", "def x"),
        ("a = class b = func(1)", "(assign a class) (assign b (call func 1))"),
        ("use (x) { }", "(call use x) (scope)"),
        ("var[0] = 1", "(assign (index var 0) 1)"),
    ]);
}

#[test]
fn parsing_goes_on_after_an_error() {
    let parsed = parse(FileId(0), "box B {\n f( { }\n g() { local a = * }\n}\nprint(1 2)\nprint(3)");
    assert_eq!(parsed.diagnostics.len(), 3);
    assert_eq!(
        meguru_syntax::print_ast(&parsed.file),
        "(box B\n  (method g ()\n    (local a (error))))\n(call print 3)\n"
    );
}

#[test]
fn diagnostics_show_their_place() {
    assert_eq!(
        errors("a = 1\r\nb = )\r\n"),
        ["error: expected an expression, found `)`\n --> app.hako:2:5\n  |\n2 | b = )\n  |     ^"]
    );
    let mut sources = Sources::default();
    let file = sources.add(SourceFile::new("app.hako".into(), "\u{feff}\né = )".into()));
    let json = parse(file, &sources[file].text).diagnostics[0].to_json(&sources);
    assert_eq!((&json["line"], &json["column"], &json["severity"]), (&2.into(), &5.into(), &"error".into()));
}

#[test]
fn only_near_names_are_suggested() {
    assert_eq!(suggest("lenght", ["height", "length"]), Some("length"));
    assert_eq!(suggest("x", ["y", "total"]), None);
}

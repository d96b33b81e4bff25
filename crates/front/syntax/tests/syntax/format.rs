use crate::TOUR;
use meguru_syntax::format;

#[track_caller]
fn check(text: &str, expected: &str) {
    assert_eq!(format(text).unwrap(), expected);
    assert_eq!(format(expected).unwrap(), expected);
}

#[test]
fn indentation_and_line_ends_are_restored() {
    let flattened: Vec<&str> = TOUR.lines().map(|line| if line.ends_with("*/") { line } else { line.trim() }).collect();
    check(&format!("\u{feff}{}", flattened.join(" \r\n")), TOUR);
}

#[test]
fn spacing_is_uniform() {
    check("x=f (a ,- b)[ 0 ]*2>=y . z?1:2", "x = f(a, -b)[0] * 2 >= y.z ? 1 : 2\n");
    check("f()? .x", "f()? .x\n");
    check("loop (a) {} loop(a) && b {}", "loop(a) {}\nloop (a) && b {}\n");
    check("", "");
}

#[test]
fn clauses_join_the_line_before() {
    check("\n\nif a &&\nb\n{\n\nf()\n\n\n\ng()\n\n}\nelse\n{\n}", "if a &&\n  b {\n  f()\n\n  g()\n} else {}\n");
}

#[test]
fn semicolons_stay_only_where_they_separate() {
    check("a = 1; b = 2;;\nif a { f() g(); }", "a = 1\nb = 2\nif a { f(); g() }\n");
    check("fn f() { a = 1; %{}\n}", "fn f() {\n  a = 1;\n  %{}\n}\n");
}

#[test]
fn comments_stay_where_they_are() {
    check(
        "if a {   // why\n// first\nf(/*x*/1)\n// last\n}\n// between\nelse { }",
        "if a { // why\n  // first\n  f( /*x*/ 1)\n  // last\n}\n// between\nelse {}\n",
    );
}

#[test]
fn text_with_errors_is_refused() {
    assert_eq!(format("x = (").unwrap_err().len(), 1);
}

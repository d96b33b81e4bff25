use meguru_base::FileId;
use meguru_syntax::parser::{MAX_CHAIN, MAX_NESTING};
use meguru_syntax::{format, parse};

/// Parses and formats on a stack like the compiler's.
fn errors(text: String) -> Vec<String> {
    let run = move || match format(&text) {
        Ok(_) => Vec::new(),
        Err(errors) => errors.into_iter().map(|error| error.message).collect(),
    };
    std::thread::Builder::new().stack_size(256 << 20).spawn(run).unwrap().join().unwrap()
}

#[test]
fn nesting_works_up_to_its_limit() {
    for (open, close) in [
        ("(", ")"),
        ("[", "]"),
        ("!", ""),
        ("a[", "]"),
        ("{ x: ", "}"),
        ("f(fn() { ", "})"),
        ("{ if a { ", "} 1 }"),
        ("a ? ", " : 1"),
        ("f\"{", "}\""),
        ("match ", " { _ => 1 }"),
        ("match a { _ => ", "}"),
    ] {
        let nest = |depth| errors(format!("x = {}1{}", open.repeat(depth), close.repeat(depth)));
        assert_eq!(nest(1_000), [""; 0], "{open}");
        assert_eq!(nest(20_000), [format!("the code nests more than {MAX_NESTING} levels deep")], "{open}");
    }
}

#[test]
fn flat_code_is_not_nesting() {
    for (first, link) in [("x = 1", " + 1"), ("x = a", ".f()"), ("if a { }", " else if a { }"), ("x = a", " ? 1 : a")] {
        assert_eq!(errors(first.to_string() + &link.repeat(20_000)), [""; 0], "{link}");
    }
    let too_long = format!("x = 1{}", " + 1".repeat(MAX_CHAIN));
    assert_eq!(errors(too_long), [format!("this expression has more than {MAX_CHAIN} terms")]);
}

#[test]
fn a_file_of_errors_reports_only_the_first_hundred() {
    assert_eq!(parse(FileId(0), &"a = )\n".repeat(10_000)).diagnostics.len(), 100);
}

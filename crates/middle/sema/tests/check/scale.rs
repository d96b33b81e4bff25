//! Long and deep code, and programs large enough to be checked in parallel.

use crate::messages;

fn repeated(count: usize, piece: impl Fn(usize) -> String) -> String {
    (0..count).map(piece).collect()
}

fn messages_on(threads: usize, source: &str) -> String {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).stack_size(256 << 20).build().unwrap();
    pool.install(|| messages(source))
}

#[test]
fn types_flow_to_the_end_of_long_and_deep_code() {
    let bodies = [
        format!("local v0 = 0\n{} return v20000", repeated(20_000, |n| format!("local v{} = v{n} + 1\n", n + 1))),
        format!("return 0{}", " + 1".repeat(20_000)),
        format!("{} {{ return 0 }}", repeated(5_000, |n| format!("if x == {n} {{ return {n} }} else\n"))),
        format!("return match x {{ {} _ => 0 }}", repeated(5_000, |n| format!("{n} => {n},\n"))),
        format!("{} return 1 {} return 0", "if x {\n".repeat(1_000), "}\n".repeat(1_000)),
    ];
    for body in bodies {
        let found = messages_on(1, &format!("function f(x) {{ {body} }}\nlocal s: StringBox = f(1)"));
        assert!(found.starts_with("error: `s` must be StringBox, but this is IntegerBox"), "{found}");
    }
}

#[test]
fn diagnostics_do_not_depend_on_the_number_of_threads() {
    let calls =
        repeated(600, |n| format!("function f{}() {{ local s: StringBox = f{1}()  return f{1}() }}\n", n + 1, n / 3));
    let source = format!("function f0() {{ return 1 }}\n{calls}");
    let alone = messages_on(1, &source);
    assert_eq!(alone.matches("must be StringBox").count(), 600);
    assert_eq!(alone, messages_on(4, &source));
}

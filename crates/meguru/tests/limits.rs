//! Programs that are very long or very deep.

mod support;

use support::{MEGURU, app, run};

fn each(count: usize, text: impl Fn(usize) -> String) -> String {
    (0..count).map(text).collect()
}

fn nest(depth: usize, open: &str, middle: &str, close: &str) -> String {
    [&open.repeat(depth), middle, &close.repeat(depth)].concat()
}

/// Runs `body` as a function, with a variable `n` that is 1 but not a constant.
#[track_caller]
fn assert_prints(body: &str, expected: &str) {
    let folder = app(&format!("function main(args) {{\nlocal n = args.length() + 1\n{body}\n}}"));
    for level in ["-O1", "-O0"] {
        assert_eq!(folder.meguru(&["run", level, "app.hako"]).output(), format!("{expected}\n"));
    }
}

#[test]
fn a_sum_of_20_000_terms() {
    assert_prints(&format!("print(0{})", " + n".repeat(20_000)), "20000");
}

#[test]
fn a_chain_of_5_000_else_ifs() {
    let arms = each(5_000, |i| format!("if n + 4320 == {i} {{ print({i}) }} else "));
    assert_prints(&format!("{arms} {{ print('none') }}"), "4321");
}

#[test]
fn a_function_of_20_000_statements() {
    let statements = each(20_000, |i| format!("local v{} = v{i} + n\n", i + 1));
    assert_prints(&format!("local v0 = 0\n{statements}print(v20000)"), "20000");
}

#[test]
fn a_scope_of_2_000_finis() {
    let blocks = each(2_000, |i| format!("fini {{ order.push({i}) }}\n"));
    let body = format!("local order = []\n{{\n{blocks}}}\nprint((order.length(), order[0], order.pop()))");
    assert_prints(&body, "(2000, 1999, 0)");
}

#[test]
fn an_array_literal_of_100_000_elements() {
    assert_prints(&format!("print([{}].sum())", each(100_000, |i| format!("{i}, "))), "4999950000");
}

#[test]
fn loops_200_deep() {
    assert_prints(&format!("local sum = 0\n{}\nprint(sum)", nest(200, "for i in 0..n { sum += 1\n", "", "}")), "200");
}

#[test]
fn cleanups_200_deep() {
    let handlers = nest(200, "try {", "throw n", "} cleanup { n += 1 }");
    assert_prints(&format!("try {{ {handlers} }} catch (e) {{ print((e, n)) }}"), "(1, 201)");
}

#[test]
fn expressions_1_000_deep() {
    assert_prints(&format!("print({})", nest(1_000, "(n + ", "0", ")")), "1000");
    assert_prints(&format!("print(('' + {}).length())", nest(1_000, "[", "n", "]")), "2001");
}

#[test]
fn statements_1_000_deep() {
    assert_prints(&nest(1_000, "if n > 0 { n += 1\n", "print(n)", "}"), "1001");
}

#[test]
fn lambdas_1_000_deep() {
    assert_prints(&format!("print({})", nest(1_000, "fn { ", "n", " }()")), "1");
}

#[test]
fn worlds_run_and_overflow_in_2_gib_of_address_space() {
    let folder = app("function down(n) { return down(n + 1) + 1 }
        function work(inbox) { try { down(0) } catch (StackOverflow e) { return inbox.receive() } }
        local worlds = range(0, 8).map(fn(i) { world(work) }).collect()
        for other in worlds { send other <- 1 }
        print(worlds.count(fn(other) { (await other) == Some(1) }))");
    let mut capped = folder.command("sh", &["-c", "ulimit -v 2097152 && exec \"$0\" app.hako", MEGURU]);
    assert_eq!(run(&mut capped, "").output(), "8\n");
}

#[test]
fn what_is_past_a_limit_is_refused() {
    let too_deep = [nest(100_000, "(", "1", ")"), nest(100_000, "{", "", "}"), nest(100_000, "!", "1", "")];
    for source in too_deep {
        app(&source).meguru(&["app.hako"]).assert_ends(1, &["app.hako:1:", "2500"]);
    }
    app(&format!("1{}", " + 1".repeat(200_000))).meguru(&["app.hako"]).assert_ends(1, &["app.hako:1:", "100000"]);
}

#[test]
fn too_many_arms_or_pending_blocks_are_refused() {
    let arms = format!("print(match 1 {{ {} _ => 0 }})", each(10_001, |i| format!("{i} => 1, ")));
    app(&arms).meguru(&["app.hako"]).assert_ends(1, &["app.hako:1:", "10000 arms"]);
    let blocks = format!("function main() {{ {} }}", "fini { print(1) } ".repeat(5_001));
    app(&blocks).meguru(&["app.hako"]).assert_ends(1, &["app.hako:1:", "5000 `fini` blocks"]);
}

#[test]
fn resumptions_do_not_share_a_long_literal() {
    let (elements, entries) = (each(600, |_| "n, ".into()), each(600, |i| format!("'k{i}' => n, ")));
    let body = format!(
        "local all = []\nresetn {{ all.push([{elements} shift k {{ k(1)  k(2) }}]) }}\n\
         resetn {{ all.push(%{{{entries} 'last' => shift k {{ k(3)  k(4) }}}}) }}\n\
         print((all[0][600], all[1][600], all[2].last, all[3].last))"
    );
    assert_prints(&body, "(1, 2, 3, 4)");
}

#[test]
fn the_language_server_works_under_a_small_cap_on_memory() {
    let messages = [
        r#""id": 1, "method": "initialize", "params": {"capabilities": {}}"#,
        r#""method": "initialized", "params": {}"#,
        r#""method": "textDocument/didOpen", "params": {"textDocument":
            {"uri": "untitled:a", "languageId": "hako", "version": 1, "text": "print(cuont)"}}"#,
        r#""id": 2, "method": "textDocument/documentSymbol", "params": {"textDocument": {"uri": "untitled:a"}}"#,
        r#""id": 3, "method": "shutdown""#,
        r#""method": "exit""#,
    ];
    let messages = messages.map(|fields| format!(r#"{{"jsonrpc": "2.0", {fields}}}"#));
    let input = messages.map(|message| format!("Content-Length: {}\r\n\r\n{message}", message.len())).concat();
    let folder = app("");
    let mut capped = folder.command("sh", &["-c", "ulimit -v 250000 && exec \"$0\" lsp", MEGURU]);
    let output = run(&mut capped, input).output();
    assert!(output.contains("there is no variable named `cuont`"), "{output}");
}

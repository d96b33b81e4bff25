//! The diagnostics of `check`. Each snapshot shows a program and its messages.

use meguru_base::{Diagnostic, Sources};
use meguru_project::load;
use meguru_sema::check::check;
use meguru_sema::input::Input;
use std::path::Path;

/// One test for each program.
macro_rules! reported {
    ($($name:ident: $source:literal,)*) => {$(
        #[test]
        fn $name() {
            let messages = crate::messages($source);
            assert!(!messages.is_empty(), "nothing was reported");
            insta::with_settings!({ omit_expression => true, prepend_module_to_snapshot => false }, {
                insta::assert_snapshot!(format!("{}\n\n{messages}", crate::unindented($source)));
            });
        }
    )*};
}

mod accepted;
mod control;
mod habits;
mod mistakes;
mod names;
mod scale;
mod types;

fn unindented(source: &str) -> String {
    source.trim().lines().map(|line| line.strip_prefix("        ").unwrap_or(line)).collect::<Vec<_>>().join("\n")
}

fn input(source: &str) -> Input {
    let path = Path::new("test.hako");
    let input = Input::new(load(path, &[(path.into(), unindented(source))].into()), meguru_library::catalog());
    assert_eq!(render(&input.loaded.diagnostics, &input.loaded.sources), "");
    input
}

fn render(diagnostics: &[Diagnostic], sources: &Sources) -> String {
    diagnostics.iter().map(|diagnostic| diagnostic.render(sources, false)).collect::<Vec<_>>().join("\n\n")
}

fn messages(source: &str) -> String {
    let input = input(source);
    render(&check(&input.declare()).diagnostics, &input.loaded.sources)
}

#[test]
fn the_library_resolves_without_diagnostics() {
    let input = input("");
    let program = input.declare();
    let of_code = program.defs.keys().flat_map(|def| &program.unit(def).diagnostics);
    let all: Vec<Diagnostic> = program.diagnostics.iter().chain(of_code).cloned().collect();
    assert_eq!(render(&all, &input.loaded.sources), "");
}

#[test]
fn tells_the_certain_type_of_each_variable() {
    let input = input(
        "function pair() { return (1.5, \"a\") }
        function f(given, typed: IntegerBox) {
          local (x, text) = pair()
          local changed = 1
          changed = 2
          local either = given ? Some(x) : null
        }",
    );
    let program = input.declare();
    let certain =
        check(&program).certain(&program, program.own_functions(program.entry_file, "f".into()).next().unwrap());
    let describe =
        |&(span, ty)| format!("{}: {}", input.loaded.sources.text(span), certain.table.describe(ty, &program));
    assert_eq!(
        certain.variables.iter().map(describe).collect::<Vec<_>>(),
        [
            "given: any",
            "typed: IntegerBox",
            "x: FloatBox",
            "text: StringBox",
            "changed: any",
            "either: Option::Some | null"
        ]
    );
}

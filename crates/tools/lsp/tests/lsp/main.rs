mod editor;

use editor::Editor;
use serde_json::{Value, json};

const MAIN: &str = r#"using "shapes.hako" as Lib
function show(shape: Circle, other) {
  local 名前 = "😀"; print(名前 + shape.area() + other.area())
  { local hidden = 1 }
  return Lib.unit()
}
show(new Circle(2), Lib.unit())
"#;

const SHAPES: &str = "// A round shape.
box Circle {
  radius
  birth(radius) { me.radius = radius }
  // Roughly.
  area() { return 3 * me.radius * me.radius }
}
box Square { area() { return 1 } }
enum Fill { Solid, Hollow }
static box Shapes { unit() { return new Circle(1) } }
";

fn project() -> Editor {
    let other = "using \"shapes.hako\"\nprint(new Circle(3).area() + new Square().area())\n";
    Editor::new(&[("main.hako", MAIN), ("shapes.hako", SHAPES), ("other.hako", other)])
}

fn range(range: &Value) -> String {
    format!("{}:{}-{}", range["start"]["line"], range["start"]["character"], range["end"]["character"])
}

fn places(locations: Value) -> Vec<String> {
    let place =
        |at: &Value| format!("{} {}", at["uri"].as_str().unwrap().rsplit('/').next().unwrap(), range(&at["range"]));
    locations.as_array().unwrap().iter().map(place).collect()
}

fn each(list: &Value, key: &str) -> Vec<String> {
    list.as_array().unwrap().iter().map(|item| item[key].as_str().unwrap().into()).collect()
}

#[test]
fn diagnostics_follow_edits_in_utf16_columns() {
    let mut editor = Editor::new(&[("a.hako", "print(\"😀\");\r\nprint(\"😀é\"); local n: Int = \"箱\"\r\n")]);
    let found = editor.diagnostics("a.hako");
    assert_eq!(found[0]["message"], "`n` must be Int, but this is StringBox");
    assert_eq!(range(&found[0]["range"]), "1:29-32");
    assert_eq!(range(&found[0]["relatedInformation"][0]["location"]["range"]), "1:23-26");
    editor.change("a.hako", "local n: Int = 1");
    assert!(editor.diagnostics("a.hako").is_empty());
    editor.exit().unwrap();
}

#[test]
fn a_syntax_error_does_not_cascade() {
    let mut editor = Editor::new(&[("a.hako", "local (a, b = f(1)\nprint(a + b)\n")]);
    assert_eq!(editor.diagnostics("a.hako").len(), 1);
}

#[test]
fn an_unsaved_module_changes_the_diagnostics_of_its_importer() {
    let mut editor = project();
    assert!(editor.diagnostics("main.hako").is_empty());
    editor.open("shapes.hako");
    editor.change("shapes.hako", &SHAPES.replace("birth(radius)", "birth(radius: FloatBox)"));
    assert_eq!((editor.diagnostics("main.hako").len(), editor.diagnostics("shapes.hako").len()), (1, 1));
    editor.notify("textDocument/didClose", editor.document("shapes.hako"));
    assert_eq!((editor.diagnostics("main.hako").len(), editor.diagnostics("shapes.hako").len()), (0, 0));
}

#[test]
fn a_module_sees_the_names_of_an_open_program_that_loads_it() {
    let main = "using \"module.hako\"\nfunction helper() { }";
    let mut editor = Editor::new(&[("module.hako", "function f() { helper() }"), ("main.hako", main)]);
    assert_eq!(editor.diagnostics("module.hako").len(), 1);
    editor.open("main.hako");
    assert!(editor.diagnostics("module.hako").is_empty());
}

#[test]
fn a_missing_module_is_found_once_it_is_written() {
    let mut editor = Editor::new(&[("main.hako", "using \"late.hako\"\n")]);
    assert_eq!(editor.diagnostics("main.hako").len(), 1);
    editor.write("late.hako", "");
    editor.notify("workspace/didChangeWatchedFiles", json!({ "changes": [] }));
    assert!(editor.diagnostics("main.hako").is_empty());
}

#[test]
fn definitions_cross_files() {
    let mut editor = project();
    let mut definition = |place| places(editor.ask("definition", "main.hako", place));
    assert_eq!(definition("print(名$前"), ["main.hako 2:8-10"]);
    assert_eq!(definition("shape: $Circle"), ["shapes.hako 1:4-10"]);
    assert_eq!(definition("shape.area$"), ["shapes.hako 5:2-6"]);
    assert_eq!(definition("other.$area"), ["shapes.hako 5:2-6", "shapes.hako 7:13-17"]);
    assert_eq!(definition("return $Lib"), ["shapes.hako 9:11-17"]);
    assert_eq!(definition("Lib.u$nit"), ["shapes.hako 9:20-24"]);
    assert_eq!(definition("\"sha$pes.hako"), ["shapes.hako 0:0-0"]);
    assert!(definition("$print").is_empty());
}

#[test]
fn definitions_lead_into_dependencies_whose_warnings_are_not_shown() {
    let mut editor = Editor::new(&[
        ("app/src/main.hako", "using util\nprint(util.twice(1))\n"),
        ("app/hako.toml", "[dependencies]\nutil = { path = '../util' }"),
        ("util/src/lib.hako", "function twice(n: Unheard) { return n * 2 }"),
    ]);
    assert_eq!(places(editor.ask("definition", "app/src/main.hako", "util.$twice")), ["lib.hako 0:9-14"]);
    assert!(editor.diagnostics("app/src/main.hako").is_empty());
    editor.open("util/src/lib.hako");
    assert!(editor.diagnostics("util/src/lib.hako").is_empty());
}

#[test]
fn references_reach_files_that_are_not_open() {
    let mut editor = project();
    editor.open("shapes.hako");
    let mut references = |name, place| places(editor.ask("references", name, place));
    assert_eq!(references("main.hako", "local $名前"), ["main.hako 2:8-10", "main.hako 2:25-27"]);
    assert_eq!(
        references("shapes.hako", "  $area"),
        ["main.hako 2:36-40", "main.hako 2:51-55", "other.hako 1:20-24", "shapes.hako 5:2-6"]
    );
    assert_eq!(references("shapes.hako", "  $radius").len(), 4);
    assert_eq!(references("shapes.hako", "box $Shapes").len(), 4);
}

#[test]
fn hover_shows_types_and_declarations() {
    let mut editor = project();
    let hover = |editor: &mut Editor, place| editor.ask("hover", "main.hako", place)["contents"]["value"].clone();
    assert_eq!(hover(&mut editor, "shape.$area"), "```hako\narea()\n```\nRoughly.");
    assert_eq!(hover(&mut editor, "new $Circle"), "```hako\nbox Circle\n```\nA round shape.");
    assert!(hover(&mut editor, "$print").as_str().unwrap().starts_with("```hako\nprint("));
    assert_eq!(hover(&mut editor, "+ $other"), "```hako\nother: Circle\n```");

    // With an error in the program, only what is certain is known.
    editor.change("main.hako", &format!("{MAIN}print(undeclared)"));
    assert_eq!(hover(&mut editor, "+ $other"), "```hako\nother: any\n```");
    assert_eq!(hover(&mut editor, "print($名前"), "```hako\n名前: StringBox\n```");
}

#[test]
fn completion_offers_members_and_the_names_in_scope() {
    let mut editor = project();
    let mut offers = |typed: &str, wanted: &[&str], unwanted: &[&str]| {
        editor.change("main.hako", &MAIN.replace("return Lib.unit()", &format!("{}/**/", typed.replace('$', ""))));
        let labels = each(&editor.ask("completion", "main.hako", &format!("{typed}/**/")), "label");
        assert!(wanted.iter().all(|&name| labels.contains(&name.into())), "{typed}: {labels:?}");
        assert!(unwanted.iter().all(|&name| !labels.contains(&name.into())), "{typed}: {labels:?}");
    };
    offers("shape.$", &["area", "radius", "toString"], &["unit", "birth", "push"]);
    offers("名前.sub$", &["substring", "parseInteger"], &["area", "_new"]);
    offers("other?.$", &["area", "push", "substring"], &["show"]);
    offers("Lib.$", &["unit"], &["area"]);
    offers("Fill::$", &["Solid", "Hollow"], &["Some"]);
    offers("print(sh$)", &["shape", "名前", "show", "Circle", "Lib", "print", "Some"], &["hidden", "area", "_send"]);
    assert_eq!(editor.ask("completion", "main.hako", "\"$😀"), Value::Null);
}

#[test]
fn symbols_outline_a_file() {
    let mut editor = project();
    let symbols = editor.request("textDocument/documentSymbol", editor.document("shapes.hako")).unwrap();
    assert_eq!(each(&symbols, "name"), ["Circle", "Square", "Fill", "Shapes"]);
    assert_eq!(each(&symbols[0]["children"], "name"), ["radius", "birth", "area"]);
}

#[test]
fn formatting_replaces_the_text_unless_it_has_a_syntax_error() {
    let mut editor = Editor::new(&[("a.hako", "print( \"😀\"+1 )")]);
    let mut params = editor.document("a.hako");
    params["options"] = json!({ "tabSize": 8, "insertSpaces": false });
    let edits = editor.request("textDocument/formatting", params.clone()).unwrap();
    assert_eq!((range(&edits[0]["range"]), &edits[0]["newText"]), ("0:0-15".into(), &json!("print(\"😀\" + 1)\n")));
    editor.change("a.hako", "print( 1");
    assert_eq!(editor.request("textDocument/formatting", params).unwrap(), Value::Null);
}

#[test]
fn bad_requests_are_refused_and_the_session_goes_on() {
    let mut editor = project();
    assert_eq!(editor.request("textDocument/rename", json!({})).unwrap_err().code, -32601);
    assert_eq!(editor.request("textDocument/hover", json!({})).unwrap_err().code, -32602);
    let mut params = editor.document("main.hako");
    params["position"] = json!({ "line": u32::MAX, "character": u32::MAX });
    assert_eq!(editor.request("textDocument/hover", params).unwrap(), Value::Null);
    editor.exit().unwrap();
}

#[test]
fn every_prefix_of_a_program_can_be_checked_and_completed() {
    let mut editor = project();
    let whole = format!("{SHAPES}{}", MAIN.split_once('\n').unwrap().1);
    for (end, _) in whole.char_indices() {
        editor.change("main.hako", &whole[..end]);
        let offered = editor.ask("completion", "main.hako", &format!("{}$", &whole[..end]));
        let line = whole[..end].rsplit('\n').next().unwrap();
        let is_in_text = line.contains("//") || line.matches('"').count() % 2 == 1;
        assert_eq!(offered.is_null(), is_in_text, "{line}");
    }
}

#[test]
fn a_comment_stays_text_in_a_hover() {
    let files = [("main.hako", "// 1. List<T>, a*b*c ![a](x.png)\nfunction f() { }\nlocal x = f()\n")];
    let hover = |mut editor: Editor| editor.ask("hover", "main.hako", "= $f")["contents"].clone();
    let escaped = concat!("```hako\nfunction f()\n```\n", r"1\. List\<T\>, a\*b\*c \!\[a\]\(x.png\)");
    assert_eq!(hover(Editor::new(&files)), json!({ "kind": "markdown", "value": escaped }));
    let plain = "function f()\n1. List<T>, a*b*c ![a](x.png)";
    assert_eq!(hover(Editor::able_to(json!({}), &files)), json!({ "kind": "plaintext", "value": plain }));
}

#[test]
fn documents_are_kept_apart_by_their_whole_uri() {
    let mut editor = Editor::new(&[("main.hako", "print( 0 )\n")]);
    let file = editor.document("main.hako")["textDocument"]["uri"].as_str().unwrap().to_owned();
    let view = file.replace("file://", "git:");
    let respelled = file.replace("main.hako", "./main.hako");
    let uris = [file, format!("{view}?HEAD"), format!("{view}?index"), "untitled:Untitled-1".into(), respelled];
    for (number, uri) in uris.iter().enumerate().skip(1) {
        let document =
            json!({ "uri": uri, "languageId": "hako", "version": 1, "text": format!("print( {number} )\n") });
        editor.notify("textDocument/didOpen", json!({ "textDocument": document }));
    }
    for (number, uri) in uris.iter().enumerate().rev() {
        let params = json!({ "textDocument": { "uri": uri }, "options": { "tabSize": 2, "insertSpaces": true } });
        let edits = editor.request("textDocument/formatting", params.clone()).unwrap();
        assert_eq!(edits[0]["newText"], format!("print({number})\n"));
        editor.notify("textDocument/didClose", params);
    }
}

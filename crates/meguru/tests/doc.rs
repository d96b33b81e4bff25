//! `meguru doc`.

mod support;

use support::Folder;

const LIBRARY: &str = "//! Plane figures.

/// A round `shape`.
///
/// Second paragraph.
box Circle from Shape {
  /// In metres.
  radius: Float
  private secretField
  birth(radius) { me.radius = radius }
  /// Its *area*.
  area(): Float { return 3.0 }
  private secretMethod() { }
  static unit() { }
}

/// How it is painted.
enum Fill { Solid(Int), Hollow }

// A secret note.
function plain(a, b: Int) { }

/// A secret too.
private function hidden() { }
function test_secret() { }
global sides = 4
";

fn page(files: &[(&str, &str)]) -> String {
    let folder = Folder::with(files);
    folder.meguru(&["doc"]).assert_ends(0, &["Wrote target/doc.html"]);
    folder.text("target/doc.html")
}

#[test]
fn the_page_has_what_is_public_with_its_comments() {
    let manifest = "[package]\nname = 'plane-kit'\ndescription = 'Geometry.'";
    let part = "\u{feff}/// Twice as much.\r\nfunction double(n) { }";
    let page = page(&[("hako.toml", manifest), ("src/lib.hako", LIBRARY), ("src/more/part.hako", part)]);
    for expected in [
        "<h1>plane-kit</h1>",
        "<p>Geometry.</p>",
        "<h2>plane_kit</h2><div class=\"introduction\"><p>Plane figures.</p>",
        "<code>box Circle from Shape</code></pre><p>A round <code>shape</code>.</p>\n<p>Second paragraph.</p>",
        "<code>new Circle(radius)</code>",
        "<code>radius: Float</code></dt> <dd><p>In metres.</p>",
        "<code>area(): Float</code></dt> <dd><p>Its <em>area</em>.</p>",
        "<code>Circle.unit()</code>",
        "<code>Fill::Solid(Int)</code></dt> <dd></dd>",
        "<code>plain(a, b: Int)</code></dt> <dd></dd>",
        "<code>sides</code>",
        "<h2>plane_kit.more.part</h2>",
        "<code>double(n)</code></dt> <dd><p>Twice as much.</p>",
    ] {
        assert!(page.contains(expected), "{expected:?} is not in\n{page}");
    }
    assert!(!page.contains("secret"));
}

#[test]
fn comments_stay_text() {
    let source =
        "/// <script>one()</script>\n///\n/// <b onclick=x> [two](javascript:two()) ![three](x.png)\nfunction f() { }";
    let page = page(&[("hako.toml", ""), ("src/<i>.hako", source)]);
    assert!(page.contains("&lt;script&gt;one()") && page.contains("&lt;b onclick=x&gt;"), "{page}");
    for markup in ["<script>one", "<b ", "javascript:", "<img", "<i>"] {
        assert!(!page.contains(markup), "{markup}");
    }
}

#[test]
fn a_syntax_error_or_a_source_as_the_output_is_refused() {
    let folder = Folder::with(&[("hako.toml", ""), ("src/lib.hako", "function f() { }")]);
    folder.meguru(&["doc", "-o", "src/lib.hako"]).assert_ends(1, &["is a source file"]);
    folder.write("src/lib.hako", "function (");
    folder.meguru(&["doc"]).assert_ends(1, &["src/lib.hako:1:"]);
}

#[test]
fn the_library_has_a_page_too() {
    let folder = Folder::empty();
    folder.meguru(&["doc", "--library"]).output();
    assert!(folder.text("library.html").contains("<code>Files.read(path)</code>"));
}

//! `new`: a project that runs, passes its test and is formatted.

use crate::{Host, Outcome, cannot};
use meguru_base::FileId;
use meguru_project::packages::{LIBRARY_FILE, PROGRAM_FILE, SOURCE_FOLDER, check_name, module_name};
use meguru_project::{MANIFEST_NAME, identity};
use meguru_syntax::lexer::lex;
use meguru_syntax::token::Kind;
use std::fs;
use std::path::Path;

#[derive(Clone, Copy)]
pub enum Template {
    Program,
    Library,
}

const GREETING: &str = r#"/// The words that greet `name`.
function greeting(name) {
  return f"Hello, {name}!"
}
"#;
const MAIN: &str = r#"
function main(args) {
  print(greeting(args.length() > 0 ? args[0] : "world"))
}
"#;
const TEST: &str = r#"
function test_greeting() {
  assert_eq(greeting("Hako"), "Hello, Hako!")
}
"#;

/// The folder may exist already, as a fresh clone does, but no file in it is replaced.
pub fn create(directory: &Path, template: Template, host: &dyn Host) -> Outcome<()> {
    let name = identity(directory).file_name().unwrap_or_default().to_string_lossy().into_owned();
    check_name(&name)?;
    let module = module_name(&name);
    if lex(FileId(0), &module).tokens[0].kind != Kind::Name {
        return Err(format!("`{name}` is a reserved word, so code could not name the package").into());
    }
    let (kind, file, source, import) = match template {
        Template::Program => ("program", PROGRAM_FILE, format!("{GREETING}{MAIN}"), format!("{module}.main")),
        Template::Library => ("library", LIBRARY_FILE, GREETING.into(), module),
    };
    // The manifest comes last, so a folder that has one is complete.
    let mut files = vec![
        (directory.join(SOURCE_FOLDER).join(file), source),
        (directory.join("tests/greeting_test.hako"), format!("using {import}\n{TEST}")),
        (
            directory.join(MANIFEST_NAME),
            format!("[package]\nname = \"{name}\"\nversion = \"0.1.0\"\n\n[dependencies]\n"),
        ),
    ];
    let is_taken = |path: &Path| path.symlink_metadata().is_ok();
    if let Some((taken, _)) = files.iter().rfind(|(path, _)| is_taken(path)) {
        return Err(format!("{} already exists", taken.display()).into());
    }
    if !is_taken(&directory.join(".gitignore")) {
        files.insert(0, (directory.join(".gitignore"), "/target\n".into()));
    }
    for (path, text) in &files {
        let folder = path.parent().unwrap_or(directory);
        fs::create_dir_all(folder).map_err(cannot("make", folder))?;
        host.write(path, text).map_err(cannot("write", path))?;
    }
    host.tell(&format!("Made the {kind} {name} in {}", directory.display()));
    Ok(())
}

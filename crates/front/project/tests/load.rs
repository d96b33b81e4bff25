use meguru_project::{Loaded, load_from};
use std::collections::HashMap;
use std::fs;
use tempfile::TempDir;

struct Project(TempDir);

impl Project {
    fn new(files: &[(&str, &str)]) -> Project {
        let project = Project(TempDir::new().unwrap());
        files.iter().for_each(|(path, text)| project.write(path, text.as_bytes()));
        project
    }

    fn write(&self, path: &str, bytes: &[u8]) {
        let path = self.0.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }

    /// Loads `app/main.hako` with `work` as the working directory.
    fn load(&self, unsaved: &[(&str, &str)]) -> Loaded {
        let root = self.0.path();
        let overlay: HashMap<_, _> = unsaved.iter().map(|(path, text)| (root.join(path), text.to_string())).collect();
        load_from(&root.join("work"), &root.join("app/main.hako"), &overlay)
    }

    fn order(&self, loaded: &Loaded) -> Vec<String> {
        assert_eq!(loaded.diagnostics, []);
        let paths = loaded.files.iter().map(|file| loaded.sources[file.id].path.strip_prefix(self.0.path()).unwrap());
        paths.map(|path| path.display().to_string()).collect()
    }

    fn only_error(&self) -> String {
        let loaded = self.load(&[]);
        assert_eq!(loaded.diagnostics.len(), 1, "{:?}", loaded.diagnostics);
        loaded.diagnostics[0].render(&loaded.sources, false).replace(&format!("{}/", self.0.path().display()), "")
    }
}

#[test]
fn each_kind_of_target_resolves() {
    let member = "[module]\nname = 'm'\n[exports]\np.q = 'q.hako'\n[aliases]\nshort = 'm.p.q'";
    let workspace = "[modules.workspace]\nmembers = ['m/hako_module.toml']";
    for (target, manifest, file, alias) in [
        ("\"lib/x.hako\" as N", "", "app/lib/x.hako", "N"),
        ("./my-lib/é.nyash", "", "app/my-lib/é.nyash", "é"),
        ("lib/x.hako", "", "lib/x.hako", "x"),
        ("u", "[using.aliases]\nu = 'util'", "app/util.hako", "u"),
        ("u", "[aliases]\nu = 'a.b'\n[modules]\n'a.b' = 'x/b.hako'", "x/b.hako", "u"),
        ("u", "[aliases]\nu = 'v'\nv = 'u'", "app/v.hako", "u"),
        ("\"a.b.c\"", "\u{feff}[modules.a]\r\nb.c = 'x/b.hako'\r\n[unknown]", "x/b.hako", "c"),
        ("m.p.q", workspace, "m/q.hako", "q"),
        ("short", workspace, "m/q.hako", "short"),
        ("a.bc.d", "[module_roots]\na = 'src'\n'a.b' = 'no'", "src/bc/d.hako", "d"),
        ("a.b.c", "[module_roots]\na = 'no'\n'a.b' = 'src'", "src/c.hako", "c"),
        ("util", "[using.util]\npath = 'lib/u.hako'", "lib/u.hako", "util"),
        ("util", "[using.util]\npath = 'lib/'\nmain = 'u.hako'", "lib/u.hako", "util"),
        ("util", "[using.util]\npath = 'lib/tools/'", "lib/tools/tools.hako", "util"),
        ("a.b", "", "app/a/b.hako", "b"),
        ("a.b", "[using]\npaths = ['no', 'lib']", "lib/a/b.hako", "b"),
    ] {
        let main = format!("using {target}");
        let project = Project::new(&[
            ("app/main.hako", &main),
            ("hako.toml", manifest),
            ("m/hako_module.toml", member),
            (file, ""),
        ]);
        let loaded = project.load(&[]);
        assert_eq!(project.order(&loaded), [file, "app/main.hako"], "{target}");
        let import = &loaded.files[1].imports[0];
        assert_eq!((import.file, import.alias.text.as_str()), (loaded.files[0].id, alias));
    }
}

#[test]
fn the_manifest_is_the_nearest_or_else_the_working_directorys() {
    let project = Project::new(&[("app/main.hako", "using m"), ("m.hako", ""), ("app/o.hako", ""), ("app/n.hako", "")]);
    project.write("work/w.hako", b"");
    for (manifest, entry, expected) in [
        ("work/nyash.toml", "w.hako", "work/w.hako"),
        ("hako.toml", "m.hako", "m.hako"),
        ("app/nyash.toml", "n.hako", "app/n.hako"),
        ("app/hako.toml", "o.hako", "app/o.hako"),
    ] {
        project.write(manifest, format!("[modules]\nm = '{entry}'").as_bytes());
        assert_eq!(project.order(&project.load(&[]))[0], expected);
    }
}

#[test]
fn files_load_once_and_depth_first_through_cycles() {
    let project = Project::new(&[
        ("app/main.hako", "using a\nusing b\nusing c"),
        ("app/a.hako", "using c\nusing main"),
        ("app/b.hako", "using \"../app/a.hako\"\nusing b"),
        ("app/c.hako", "using a"),
    ]);
    assert_eq!(project.order(&project.load(&[])), ["app/c.hako", "app/a.hako", "app/b.hako", "app/main.hako"]);
}

#[test]
fn unsaved_text_stands_in_for_the_disk() {
    let project = Project::new(&[("app/main.hako", "not yet valid (")]);
    let loaded = project.load(&[("app/main.hako", "using fresh.file"), ("app/fresh/file.hako", "")]);
    assert_eq!(project.order(&loaded), ["app/fresh/file.hako", "app/main.hako"]);
}

#[test]
fn a_missing_module_lists_what_was_tried() {
    let manifest = "[module_roots]\na = 'src'\n[using]\npaths = ['lib']";
    let error = Project::new(&[("app/main.hako", "using a.b"), ("hako.toml", manifest)]).only_error();
    for expected in ["app/main.hako:1:7", "tried src/b.hako", "tried app/a/b.hako", "tried lib/a/b.hako"] {
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn a_broken_manifest_matters_only_when_it_is_needed() {
    let project = Project::new(&[("app/main.hako", "print(1)"), ("hako.toml", "\n[modules")]);
    assert_eq!(project.order(&project.load(&[])), ["app/main.hako"]);
    project.write("app/main.hako", b"using a\nusing b");
    assert!(project.only_error().contains("hako.toml:2:"));
}

#[test]
fn unreadable_files_are_errors_that_say_where() {
    let project = Project::new(&[]);
    assert!(project.only_error().contains("cannot read app/main.hako"));
    project.write("app/main.hako", b"\xEF\xBB\xBF\nx = 'caf\xE9'");
    let error = project.only_error();
    assert!(error.contains("0xE9") && error.contains("app/main.hako:2:9"), "{error}");
}

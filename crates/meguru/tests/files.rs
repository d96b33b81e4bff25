//! What the library does to files, where that takes links, limits or a second file system to show.

mod support;

use std::ffi::OsStr;
use std::fs;
use std::fs::Permissions;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown, symlink};
use support::{Folder, MEGURU, Run, app, run};

const ATTEMPT: &str = "function attempt(action) { try { action() } catch (IoError e) { print(e.message()) } }\n";

fn attempting(source: &str) -> Folder {
    app(&format!("{ATTEMPT}{source}"))
}

/// Runs a shell command in which `$0` is Meguru.
fn shell(folder: &Folder, script: &str) -> Run {
    run(&mut folder.command("sh", &["-c", script, MEGURU]), "")
}

fn names(folder: &Folder, within: &str) -> Vec<String> {
    let entries = fs::read_dir(folder.path(within)).unwrap();
    let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

#[test]
fn removing_never_goes_through_a_link_or_a_dot() {
    let folder = attempting(
        r#"for path in ["link/.", "link/./", "photos/inner/..", "photos/one/", "link//"] {
             attempt(fn() { Files.removeAll(path) })
           }"#,
    );
    folder.write("photos/one", "1");
    folder.write("photos/inner/two", "2");
    symlink("photos", folder.path("link")).unwrap();
    let refusals = "cannot remove link/.: the path ends in `.`\ncannot remove link/./: the path ends in `.`\n\
        cannot remove photos/inner/..: the path ends in `..`\ncannot remove photos/one/: not a directory\n";
    assert_eq!(folder.meguru(&["app.hako"]).output(), refusals);
    assert_eq!(names(&folder, "."), ["app.hako", "photos"]);
    assert_eq!([folder.text("photos/one"), folder.text("photos/inner/two")], ["1", "2"]);
}

#[test]
fn writing_keeps_links_permissions_and_the_owner() {
    let folder = app(r#"print((Files.exists("dangling"), Files.isFile("dangling")))
        Files.write("link", "new") Files.writeBytes("dangling", [65])"#);
    folder.write("real/data", "a longer old text");
    let data = folder.path("real/data");
    fs::set_permissions(&data, Permissions::from_mode(0o640)).unwrap();
    // Only root can give it away.
    _ = chown(&data, Some(1234), Some(4321));
    symlink("real/data", folder.path("link")).unwrap();
    symlink("real/absent", folder.path("dangling")).unwrap();
    let kept = || data.metadata().map(|found| (found.mode(), found.uid(), found.gid())).unwrap();
    let before = kept();
    assert_eq!(folder.meguru(&["app.hako"]).output(), "(true, false)\n");
    assert_eq!([folder.text("real/data"), folder.text("real/absent")], ["new", "A"]);
    assert!(folder.path("link").is_symlink() && folder.path("dangling").is_symlink());
    assert_eq!(kept(), before);
    assert_eq!(names(&folder, "real"), ["absent", "data"]);
}

#[test]
fn a_write_that_does_not_fit_changes_nothing() {
    let folder = attempting(
        r#"local big = Files.read("big")
           attempt(fn() { Files.write("data", big) })
           attempt(fn() { Files.writeBytes("fresh", big.bytes()) })
           attempt(fn() { Files.copy("big", "data") })
           attempt(fn() { new FileBox("data").write(big) })"#,
    );
    folder.write("big", "x".repeat(100_000));
    folder.write("data", "old");
    let output = shell(&folder, r#"ulimit -f 8; "$0" app.hako"#).output();
    assert_eq!(output.matches("File too large").count(), 4, "{output}");
    assert_eq!(folder.text("data"), "old");
    assert_eq!(names(&folder, "."), ["app.hako", "big", "data"]);
}

#[test]
fn a_file_that_cannot_be_renamed_over_is_written_in_place() {
    let folder = app(r#"Files.write("/proc/self/comm", "renamed") print(Files.read("/proc/self/comm").trim())"#);
    assert_eq!(folder.meguru(&["app.hako"]).output(), "renamed\n");
}

#[test]
fn a_file_box_replaces_what_it_has_not_read() {
    let folder = app(r#"local file = new FileBox("replaced")
        file.write("new") file.write("er")
        file = new FileBox("extended")
        file.read() file.write("!")
        file = new FileBox("untouched")"#);
    let names = ["replaced", "extended", "untouched"];
    for name in names {
        folder.write(name, "a long old text");
    }
    folder.meguru(&["app.hako"]).output();
    assert_eq!(names.map(|name| folder.text(name)), ["newer", "a long old text!", "a long old text"]);
}

#[test]
fn standard_output_is_written_to_in_order_and_never_replaced() {
    let folder =
        app(r#"print(1) Files.write("/dev/stdout", "2\n") print(3) Files.append("/dev/fd/1", "4\n") print(5)"#);
    shell(&folder, r#"{ echo 0; "$0" app.hako; } > log; "$0" app.hako >> log; "$0" app.hako | cat >> log"#).output();
    assert_eq!(folder.text("log").replace('\n', ""), "0123451234512345");
}

#[test]
fn a_folder_moves_to_another_file_system_as_it_is() {
    let folder = attempting(
        r#"local there = env.args()[0]
           for name in ["tree", "note", "piped"] { attempt(fn() { Files.rename(name, Path.join(there, name)) }) }"#,
    );
    let other = tempfile::tempdir_in("/dev/shm").unwrap();
    if other.path().metadata().unwrap().dev() == folder.path(".").metadata().unwrap().dev() {
        return eprintln!("skipped: the temporary folder is on the file system of /dev/shm");
    }
    for name in ["tree/inner/tool", "note", "piped/kept"] {
        folder.write(name, name);
    }
    shell(&folder, "chmod 750 tree/inner/tool; touch -d @1000 tree/inner; ln -s gone tree/link; mkfifo piped/pipe")
        .output();
    let output = folder.meguru(&["app.hako", other.path().to_str().unwrap()]).output();
    assert!(output.ends_with("piped/pipe is a pipe, socket, device or mount point\n"), "{output}");
    assert_eq!([names(&folder, "."), names(&folder, "piped")], [["app.hako", "piped"], ["kept", "pipe"]]);
    let moved = |name: &str| other.path().join(name);
    assert_eq!(fs::read_dir(other.path()).unwrap().count(), 2);
    assert_eq!(fs::read_to_string(moved("note")).unwrap(), "note");
    assert_eq!(moved("tree/inner/tool").metadata().unwrap().mode() & 0o777, 0o750);
    assert_eq!(moved("tree/inner").metadata().unwrap().mtime(), 1000);
    assert_eq!(moved("tree/link").read_link().unwrap().as_os_str(), "gone");
}

#[test]
fn names_and_variables_that_are_not_utf8_are_refused() {
    let folder = attempting(
        r#"attempt(fn() { Files.list("inbox") })
           attempt(fn() { for path in Files.walk("inbox") { print(path) } })
           attempt(fn() { env.get("MENU") })"#,
    );
    let latin1 = OsStr::from_bytes(b"men\xFA");
    folder.write("inbox/a", "");
    fs::write(folder.path("inbox").join(latin1), "").unwrap();
    let expected = r#"cannot list inbox: the name "men\xFA" is not UTF-8
inbox/a
invalid UTF-8 in a path: "inbox/men\xFA"
invalid UTF-8 in the environment variable MENU: "men\xFA"
"#;
    assert_eq!(run(folder.command(MEGURU, &["app.hako"]).env("MENU", latin1), "").output(), expected);
}

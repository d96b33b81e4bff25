use super::*;
use crate::tests::{in_world, outcome};

fn lines(world: &World, bytes: &[u8]) -> Vec<String> {
    let mut reader = LineReader::new(bytes, "log");
    std::iter::from_fn(|| reader.next_line(world).transpose().map(|line| outcome(world, line))).collect()
}

#[test]
fn lines_are_the_same_however_they_were_saved() {
    in_world(|world| {
        let long = "é".repeat(100_000);
        for saved in [format!("a\n\n{long}\nb\n"), format!("\u{FEFF}a\r\n\r\n{long}\r\nb")] {
            assert_eq!(lines(world, saved.as_bytes()), ["a", "", &long, "b"]);
        }
        assert_eq!(lines(world, b"a\nbc\xFF\n"), ["a", "IoError: invalid UTF-8 at log:2:3"]);
    });
}

#[test]
fn folders_are_made_walked_and_removed() {
    in_world(|world| {
        let temporary = tempfile::tempdir().unwrap();
        let root = temporary.path().to_str().unwrap();
        let paths = ["", "/é", "/é/b", "/é/b/c"].map(|path| Str::new(world, &format!("{root}{path}")));
        let [top, folder, inner, file] = paths;
        files_make_folder(world, &inner).unwrap();
        files_write(world, &file, Text(&Str::new(world, "\u{FEFF}a"))).unwrap();
        files_append(world, &file, Text(&Str::new(world, "b"))).unwrap();
        let copied = files_copy(world, &file, &file);
        assert!(outcome(world, copied).ends_with("they are the same file"));
        assert_eq!(files_text(world, &files_read_bytes(world, &file).unwrap(), &file), Ok(Str::new(world, "ab")));
        let walk = files_walk(world, &top);
        for expected in [&*folder, &*inner, &*file, "null"] {
            let found = files_walk_next(world, &walk);
            assert_eq!(outcome(world, found), expected);
        }
        let refused = files_remove(world, &folder, false);
        assert!(outcome(world, refused).starts_with(&format!("IoError: cannot remove {root}/é: ")));
        files_remove(world, &folder, true).unwrap();
        assert!(!files_exists(world, &folder));
    });
}

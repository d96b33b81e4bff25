//! Runs campaigns against shell scripts that stand in for a compiler with one fault.
#![cfg(unix)]

use meguru_fuzz::Campaign;
use std::fs;
use std::os::unix::fs::PermissionsExt;

const CLEAN: &str = "echo 'stats: allocations=1 reused=0 live=0' >&2";

#[test]
fn each_kind_of_fault_is_named_and_shrunk() {
    let cases = [
        (1, CLEAN.to_owned(), None),
        (0, CLEAN.to_owned(), Some("native: differs from the evaluator")),
        (1, format!("[ $5 = -O0 ] && echo 1; {CLEAN}"), Some("O0: differs from native")),
        (1, format!("{CLEAN}; [ $5 != --backend ]"), Some("vm: differs from native")),
        (1, format!("[ $5 = --release ] && echo 1; {CLEAN}"), Some("release: differs from native")),
        (1, format!("[ $5 = --release ] && echo 'it needs clang' >&2 && exit 1; {CLEAN}"), None),
        (1, CLEAN.replace("live=0", "live=2"), Some("native: leaked")),
        (1, "echo 'error: no v12' >&2; exit 1".to_owned(), Some("native: error: no v")),
        (1, format!("echo 'internal error' >&2; {CLEAN}"), Some("native: internal error")),
        (1, format!("{CLEAN}; exit 3"), Some("native: ended with exit status: 3")),
    ];
    for (seed, script, message) in cases {
        let folder = tempfile::tempdir().unwrap();
        let (meguru, out) = (folder.path().join("meguru"), folder.path().join("out"));
        fs::write(&meguru, format!("#!/bin/sh\n{script}\n")).unwrap();
        fs::set_permissions(&meguru, fs::Permissions::from_mode(0o755)).unwrap();
        let campaign =
            Campaign { meguru, seed, count: 1, seconds: None, jobs: Some(1), out, keep_going: false, release_every: 1 };
        let report = campaign.run().unwrap();
        assert_eq!(report.failures.keys().next().map(String::as_str), message);
        assert!(report.to_string().ends_with(if message.is_some() {
            "0 passed, 1 failed"
        } else {
            "1 passed, 0 failed"
        }));
        for failure in report.failures.values().flatten() {
            let shrunk = fs::read_to_string(failure.file.as_ref().unwrap()).unwrap();
            assert!(shrunk.lines().count() < 20, "{shrunk}");
        }
    }
}

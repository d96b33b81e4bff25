//! `hako.lock` beside this file is a sample of version 1. Users have such files, so it is never edited.

use meguru_base::SourceFile;
use meguru_project::Broken;
use meguru_project::packages::{Git, Lock, Reference};

const SAMPLE: &str = include_str!("hako.lock");

fn parse(text: &str) -> Result<Lock, Broken> {
    Lock::parse(&SourceFile::new("hako.lock".into(), text.into()))
}

#[test]
fn the_sample_is_read() {
    let lock = parse(SAMPLE).unwrap();
    for (url, reference, commit) in [
        ("https://example.com/colors.git", Reference::Tag("v1.2.0".into()), Some("0123456789")),
        ("https://example.com/colors/", Reference::Branch("next".into()), Some("89abcdef01")),
        ("../a repository/日本", Reference::DefaultBranch, Some("0123456789")),
        ("git@example.com:team/text-tools", Reference::Rev("fedcba9".into()), Some("fedcba9876")),
        ("https://example.com/colors.git", Reference::Tag("next".into()), None),
    ] {
        assert_eq!(lock.pin_of(&Git { url: url.into(), reference }).map(|pin| pin.short_commit()), commit, "{url}");
    }
    assert_eq!(parse(&format!("\u{feff}{}", SAMPLE.replace('\n', "\r\n").trim_end())).unwrap(), lock);
}

#[test]
fn the_same_pins_are_written_as_the_sample_in_any_order() {
    let mut lock = parse(SAMPLE).unwrap();
    lock.pins.reverse();
    assert_eq!(lock.to_text(), SAMPLE);
}

#[test]
fn a_damaged_or_later_lock_is_refused_with_the_cause() {
    for (from, to, message) in [
        ("version = 1", "version = 2\nnovelty = true", "has version 2"),
        ("version = 1", "", "missing field `version`"),
        ("tag =", "tga =", "unknown field `tga`"),
        ("tag =", "rev = 'abcd'\ntag =", "more than one"),
        ("fedcba9876543210", "../../../../../.", "not the whole hash"),
        ("branch =", "<<<<<<< HEAD\nbranch =", "is damaged"),
    ] {
        let refusal = parse(&SAMPLE.replace(from, to)).unwrap_err().message;
        assert!(refusal.contains(message), "{refusal}");
    }
}

//! Swaps words within the file tests, which mostly leaves them parsable. The compiler must refuse or accept each.

mod support;

use support::{app, repository};

const MUTANTS_PER_PROGRAM: u64 = 3;

fn mutant(source: &str, seed: u64) -> String {
    let mut random = fastrand::Rng::with_seed(seed);
    let code: String = source.split_inclusive('\n').filter(|line| !line.starts_with("//")).collect();
    let is_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_' || !byte.is_ascii();
    let mut pieces: Vec<&[u8]> = code.as_bytes().chunk_by(|left, right| is_word(left) == is_word(right)).collect();
    let words: Vec<usize> = (0..pieces.len()).filter(|&at| is_word(&pieces[at][0])).collect();
    for _ in 0..random.usize(1..3) {
        if let Some((&place, &donor)) = random.choice(&words).zip(random.choice(&words)) {
            pieces[place] = pieces[donor];
        }
    }
    String::from_utf8(pieces.concat()).unwrap()
}

#[test]
fn damaged_programs_are_refused_or_compiled() {
    let files = walkdir::WalkDir::new(repository().join("tests/programs")).sort_by_file_name();
    let paths = files.into_iter().map(|entry| entry.unwrap().into_path());
    let (mut accepted, mut refused) = (0, 0);
    for path in paths.filter(|path| path.extension().is_some_and(|extension| extension == "hako")) {
        let Ok(source) = std::fs::read_to_string(&path) else { continue };
        for seed in 0..MUTANTS_PER_PROGRAM {
            let text = mutant(&source, seed);
            let folder = app(&text);
            let checked = folder.meguru(&["check", "app.hako"]);
            assert!(matches!(checked.code, Some(0 | 1)), "{}\n{text}", checked.stderr);
            assert!(!checked.stderr.contains("internal error"), "{}\n{text}", checked.stderr);
            if checked.code == Some(0) {
                let compiled = folder.meguru(&["emit", "--verify", "mir", "app.hako"]);
                assert_eq!(compiled.code, Some(0), "{}\n{text}", compiled.stderr);
                accepted += 1;
            } else {
                refused += 1;
            }
        }
    }
    assert!(accepted > 20 && refused > 20, "{accepted} accepted, {refused} refused");
}

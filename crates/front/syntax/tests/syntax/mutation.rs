//! Damages the tour at random. Nothing may panic, and whatever still parses must format faithfully.

use crate::{TOUR, tree};
use meguru_base::{FileId, SourceFile, Sources};
use meguru_syntax::lexer::lex;
use meguru_syntax::{format, parse};

const ROUNDS: u64 = 4_000;
const SCRAPS: [&str; 16] =
    ["\n", "\r\n", "\n\n", " ", ";", ";\n", ",", "// c\n", "/* c */", "/*\n*/", "\"", "f\"{", "\\", "é", "\0", "?"];

fn mutant(seed: u64) -> String {
    let mut random = fastrand::Rng::with_seed(seed);
    let tokens = lex(FileId(0), TOUR).tokens;
    let mut text = TOUR.to_string();
    for _ in 0..random.usize(1..4) {
        let [place, donor] = [(); 2].map(|()| tokens[random.usize(..tokens.len())].range());
        let (start, end) = (text.floor_char_boundary(place.start), text.floor_char_boundary(place.end));
        match random.u8(..20) {
            0 => text.truncate(start),
            1..3 => text.replace_range(start..end, ""),
            3..6 => text.replace_range(start..end, &TOUR[donor]),
            6..8 => text.insert_str(start, &TOUR[donor]),
            _ => text.insert_str(start, SCRAPS[random.usize(..SCRAPS.len())]),
        }
    }
    text
}

fn comments(text: &str) -> Vec<String> {
    lex(FileId(0), text).comments.into_iter().map(|range| text[range].split_whitespace().collect()).collect()
}

#[test]
fn damaged_programs_give_errors_or_format_faithfully() {
    let mut valid = 0;
    for seed in 0..ROUNDS {
        let text = mutant(seed);
        let mut sources = Sources::default();
        let file = sources.add(SourceFile::new("app.hako".into(), text.clone()));
        let errors = parse(file, &text).diagnostics;
        for error in &errors {
            assert!(error.render(&sources, false).contains("app.hako:"), "seed {seed}");
        }
        if errors.is_empty() {
            valid += 1;
            let formatted = format(&text).unwrap_or_else(|errors| panic!("seed {seed}: {errors:?} in\n{text}"));
            assert_eq!(tree(&formatted), tree(&text), "seed {seed}");
            assert_eq!(comments(&formatted), comments(&text), "seed {seed}");
            assert_eq!(format(&formatted).unwrap(), formatted, "seed {seed}");
        }
    }
    assert!(valid > ROUNDS / 10, "only {valid} mutants reached the formatter");
}

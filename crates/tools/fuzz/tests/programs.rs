use meguru_base::FileId;
use meguru_fuzz::Program;
use meguru_syntax::parse;

#[test]
fn programs_parse() {
    for seed in 0..2000 {
        let source = Program::generate(seed).source();
        let diagnostics = parse(FileId(0), &source).diagnostics;
        assert!(diagnostics.is_empty(), "seed {seed}: {:?}\n{source}", diagnostics[0]);
    }
}

#[test]
fn a_seed_gives_one_program() {
    for seed in 0..20 {
        assert_eq!(Program::generate(seed).source(), Program::generate(seed).source());
    }
}

#[test]
fn programs_are_small() {
    let mut lines: Vec<usize> = (0..400).map(|seed| Program::generate(seed).source().lines().count()).collect();
    lines.sort_unstable();
    assert!((60..150).contains(&lines[200]) && lines[399] < 300, "{lines:?}");
}

use super::*;
use fastrand::Rng;

fn random_text(rng: &mut Rng, alphabet: &[char]) -> String {
    let longest = *rng.choice(&[3, 12, 400]).unwrap();
    (0..rng.usize(..longest)).map(|_| *rng.choice(alphabet).unwrap()).collect()
}

fn check(world: &World, rng: &mut Rng, string: &Str, model: &str) {
    let characters: Vec<char> = model.chars().collect();
    assert_eq!((&**string, string.length(), string.is_ascii()), (model, characters.len(), model.is_ascii()));
    assert!(meguru_abi::short_string(model).is_none_or(|word| word == string.raw()));
    let fresh = Str::new(world, model);
    assert!(fresh == *string && fresh.hash() == string.hash());
    for _ in 0..4 {
        let index = rng.usize(..characters.len() + 2);
        assert_eq!(string.char_at(index as i64), characters.get(index).copied());
        let is_at = |&position: &usize| characters[position..].starts_with(&['a', 'b']);
        let next = (index..characters.len()).find(is_at).map_or(-1, |position| position as i64);
        let last = (0..=index.min(characters.len())).rfind(is_at).map_or(-1, |position| position as i64);
        assert_eq!(string_index_of_from(world, string, &short("ab"), index as i64), next);
        assert_eq!(string_last_index_of_from(world, string, &short("ab"), index as i64), last);
    }
}

#[test]
fn strings_that_share_buffers_match_a_model() {
    in_world(|world| {
        for seed in 0..40 {
            let rng = &mut Rng::with_seed(seed);
            let alphabet: &[char] = if seed % 2 == 0 { &['a', 'b', '\0'] } else { &['a', 'b', 'é', '語', '🙂'] };
            let mut pool = vec![(Str::EMPTY, String::new()); 4];
            for _ in 0..300 {
                let target = rng.usize(..pool.len());
                let (source, text) = pool[rng.usize(..pool.len())].clone();
                let extra = random_text(rng, alphabet);
                let piece = Str::new(world, &extra);
                let (old, old_text) = std::mem::take(&mut pool[target]);
                assert_eq!(source.compare(&piece), text.cmp(&extra));
                let choice = if old_text.len() + text.len() > 6000 { 5 } else { rng.u8(..6) };
                pool[target] = match choice {
                    0 => (old.concat(world, &piece), old_text + &extra),
                    1 => (
                        concat_int(world, old, -1 << (extra.len() % 64)),
                        format!("{old_text}{}", -1i64 << (extra.len() % 64)),
                    ),
                    2 => (old.concat(world, &source), old_text + &text),
                    _ => {
                        let (start, end) = (rng.usize(..=text.len() / 4), rng.usize(..=text.len()));
                        match choice {
                            3 => (source.clone().concat(world, &piece), text + &extra),
                            4 => (piece.clone().concat(world, &source), extra + &text),
                            _ => {
                                let part = string_substring(world, &source, start as i64, end as i64);
                                (part, text.chars().take(end).skip(start).collect())
                            }
                        }
                    }
                };
                for (string, model) in &pool {
                    check(world, rng, string, model);
                }
            }
        }
    });
}

#[test]
fn a_shared_string_grows_at_both_ends_without_being_copied_each_time() {
    in_world(|world| {
        let (mut text, mut copied) = (Str::EMPTY, 0);
        for _ in 0..100_000 {
            let opened = short("(").concat(world, &text);
            let closed = opened.clone().concat(world, &short(")"));
            if closed.as_ptr() != text.as_ptr().wrapping_sub(1) {
                copied += closed.len();
            }
            text = closed;
        }
        assert!(copied < 8 * text.len(), "{copied}");
    });
}

#[test]
fn methods_handle_their_edges() {
    in_world(|world| {
        let pieces = string_split(world, &short(",a,,é"), &short(","));
        assert_eq!(consume(world, pieces), "[, a, , é]");
        let replaced = string_replace(world, &short("aé"), &Str::EMPTY, &short("-"));
        assert_eq!(outcome(world, replaced), "-a-é-");
        let replaced = string_replace(world, &short("aaaaa"), &short("aa"), &short("bcde"));
        assert_eq!(outcome(world, replaced), "bcdebcdea");
        let padded = string_pad_start(world, &short("é"), 4, &short("ab"));
        assert_eq!(outcome(world, padded), "abaé");
        let huge = string_repeat(world, &short("ab"), i64::MAX);
        assert_eq!(outcome(world, huge), "ValueError: the string would be too long");
        assert_eq!([2, 3].map(|start| string_index_of_from(world, &short("éa"), &Str::EMPTY, start)), [2, -1]);
        assert_eq!(
            [" -1.5 ", "inf", "1x"].map(|text| string_to_float(world, &short(text))).map(|read| outcome(world, read)),
            ["-1.5", "ValueError: \"inf\" is not a number", "ValueError: \"1x\" is not a number"]
        );
        assert_eq!(
            [" +12 ", "1.5"].map(|text| string_to_integer(world, &short(text))).map(|read| outcome(world, read)),
            ["12", "ValueError: \"1.5\" is not an integer"]
        );
    });
}

//! Regular expressions. One search takes time linear in the text.

use crate::array::ArrayOf;
use crate::builtins;
use crate::handle::Handle;
use crate::image::ErrorKind;
use crate::object::Native;
use crate::string::Str;
use crate::value::Outcome;
use crate::world::World;
use regex::{CaptureLocations, Regex, RegexBuilder};
use regex_automata::util::interpolate;

/// `\w` stands for the letters of every script, and each repetition of it compiles to about 50 KB.
const LARGEST_PATTERN: usize = 100 << 20;
/// How far the table of states may grow. A pattern whose first states do not fit is searched by a slower method.
const LARGEST_CACHE: usize = 32 << 20;

struct Pattern {
    regex: Regex,
    /// Reused by each search for groups.
    locations: CaptureLocations,
}

type Groups = ArrayOf<Option<Str>>;

fn regex<'a>(world: &mut World, pattern: &'a mut Handle) -> Outcome<&'a Regex> {
    Ok(&pattern.open::<Pattern>(world)?.regex)
}

/// The first group that `replacement` refers to and `regex` lacks, which the crate would replace by nothing.
fn missing_group(regex: &Regex, replacement: &str) -> Option<String> {
    if !replacement.contains('$') {
        return None;
    }
    let (mut missing_number, mut missing_name) = (None, None);
    let check_number = |number: usize, _: &mut String| {
        if number >= regex.captures_len() {
            missing_number.get_or_insert(number.to_string());
        }
    };
    let check_name = |name: &str| {
        if !regex.capture_names().any(|known| known == Some(name)) {
            missing_name.get_or_insert(name.to_owned());
        }
        None
    };
    interpolate::string(replacement, check_number, check_name, &mut String::new());
    missing_number.or(missing_name)
}

builtins! {
    fn regex_new(world, source: Str) -> Outcome<Native<Handle>> {
        let regex = RegexBuilder::new(&source).size_limit(LARGEST_PATTERN).dfa_size_limit(LARGEST_CACHE).build();
        let regex = regex.map_err(|error| world.throw(ErrorKind::ValueError, error.to_string()))?;
        Ok(Handle::create(world, Pattern { locations: regex.capture_locations(), regex }))
    }

    fn regex_escape(world, text: Str) -> Str {
        Str::new(world, &regex::escape(&text))
    }

    fn regex_test(world, mut pattern: Native<Handle>, text: Str) -> Outcome<bool> {
        Ok(regex(world, &mut pattern)?.is_match(&text))
    }

    fn regex_find(world, mut pattern: Native<Handle>, text: Str) -> Outcome<Option<Str>> {
        Ok(regex(world, &mut pattern)?.find(&text).map(|found| text.piece(world, found.as_str())))
    }

    fn regex_index_in(world, mut pattern: Native<Handle>, text: Str) -> Outcome<i64> {
        Ok(regex(world, &mut pattern)?.find(&text).map_or(-1, |found| text.index_at(found.start(), 0, 0) as i64))
    }

    fn regex_find_all(world, mut pattern: Native<Handle>, text: Str) -> Outcome<ArrayOf<Str>> {
        let matches = regex(world, &mut pattern)?.find_iter(&text);
        Ok(ArrayOf::collect(world, matches, |world, found| text.piece(world, found.as_str())))
    }

    fn regex_groups(world, mut pattern: Native<Handle>, text: Str) -> Outcome<Option<Groups>> {
        let Pattern { regex, locations } = pattern.open(world)?;
        Ok(regex.captures_read(locations, &text).map(|_| {
            let spans = (0..locations.len()).map(|group| locations.get(group));
            ArrayOf::collect(world, spans, |world, span| span.map(|(start, end)| text.piece(world, &text[start..end])))
        }))
    }

    fn regex_all_groups(world, mut pattern: Native<Handle>, text: Str) -> Outcome<ArrayOf<Groups>> {
        let matches = regex(world, &mut pattern)?.captures_iter(&text);
        Ok(ArrayOf::collect(world, matches, |world, groups| {
            ArrayOf::collect(world, groups.iter(), |world, group| Some(text.piece(world, group?.as_str())))
        }))
    }

    fn regex_group_names(world, mut pattern: Native<Handle>) -> Outcome<Groups> {
        let names = regex(world, &mut pattern)?.capture_names();
        Ok(ArrayOf::collect(world, names, |world, name| Some(Str::new(world, name?))))
    }

    /// A `limit` of 0 replaces every match.
    fn regex_replace(world, mut pattern: Native<Handle>, text: Str, replacement: Str, limit: i64) -> Outcome<Str> {
        let regex = regex(world, &mut pattern)?;
        if let Some(group) = missing_group(regex, &replacement) {
            let advice = "write `${1}` for a group that text follows, and `$$` for a dollar";
            return Err(world.throw(ErrorKind::ValueError, format!("the pattern has no group `{group}`: {advice}")));
        }
        let replaced = regex.replacen(&text, limit as usize, &*replacement);
        Ok(Str::new(world, &replaced))
    }

    fn regex_split(world, mut pattern: Native<Handle>, text: Str) -> Outcome<ArrayOf<Str>> {
        let pieces = regex(world, &mut pattern)?.split(&text);
        Ok(ArrayOf::collect(world, pieces, |world, piece| text.piece(world, piece)))
    }
}

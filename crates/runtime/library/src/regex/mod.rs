//! Regular expressions. One search takes time linear in the text.

#![forbid(unsafe_code)]

mod cache;
#[cfg(test)]
mod tests;

use meguru_core::{ArrayOf, ErrorKind, Handle, Native, Outcome, Sending, Str, builtins};
use regex::{CaptureLocations, Regex};
use regex_automata::util::interpolate;
use std::cell::RefCell;
use std::sync::Arc;

crate::subject! {
    classes: [Pattern],
    builtins: [BUILTINS],
    hako: ["regex.hako"],
}

#[derive(Clone)]
struct Pattern {
    regex: Arc<Regex>,
    /// Made by the first search for groups, and reused by the others.
    locations: RefCell<Option<CaptureLocations>>,
}

impl Native for Pattern {
    const NAME: &'static str = "pattern";
    const SENDING: Option<Sending<Self>> = Sending::CLONE;
}

type Groups = ArrayOf<Option<Str>>;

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
    fn regex_new(world, source: &Str) -> Outcome<Handle<Pattern>> {
        let regex = cache::compiled(source).map_err(|error| world.throw(ErrorKind::ValueError, error.to_string()))?;
        Ok(Handle::new(world, Pattern { regex, locations: RefCell::default() }))
    }

    fn regex_escape(world, text: &Str) -> Str {
        Str::new(world, &regex::escape(text))
    }

    fn regex_test(_world, pattern: &Pattern, text: &Str) -> bool {
        pattern.regex.is_match(text)
    }

    fn regex_find(world, pattern: &Pattern, text: &Str) -> Option<Str> {
        pattern.regex.find(text).map(|found| text.piece(world, found.as_str()))
    }

    fn regex_index_in(_world, pattern: &Pattern, text: &Str) -> i64 {
        pattern.regex.find(text).map_or(-1, |found| text.index_at(found.start()) as i64)
    }

    fn regex_find_all(world, pattern: &Pattern, text: &Str) -> ArrayOf<Str> {
        ArrayOf::collect(world, pattern.regex.find_iter(text).map(|found| text.piece(world, found.as_str())))
    }

    fn regex_groups(world, pattern: &Pattern, text: &Str) -> Option<Groups> {
        let mut locations = pattern.locations.borrow_mut();
        let locations = locations.get_or_insert_with(|| pattern.regex.capture_locations());
        pattern.regex.captures_read(locations, text)?;
        let group = |number| locations.get(number).map(|(start, end)| text.piece(world, &text[start..end]));
        Some(ArrayOf::collect(world, (0..locations.len()).map(group)))
    }

    fn regex_all_groups(world, pattern: &Pattern, text: &Str) -> ArrayOf<Groups> {
        let matches = pattern.regex.captures_iter(text).map(|groups| {
            ArrayOf::collect(world, groups.iter().map(|group| Some(text.piece(world, group?.as_str()))))
        });
        ArrayOf::collect(world, matches)
    }

    fn regex_group_names(world, pattern: &Pattern) -> Groups {
        ArrayOf::collect(world, pattern.regex.capture_names().map(|name| Some(Str::new(world, name?))))
    }

    /// A `limit` of 0 replaces every match.
    fn regex_replace(world, pattern: &Pattern, text: &Str, replacement: &Str, limit: i64) -> Outcome<Str> {
        let regex = &pattern.regex;
        if let Some(group) = missing_group(regex, replacement) {
            let advice = "write `${1}` for a group that text follows, and `$$` for a dollar";
            return Err(world.throw(ErrorKind::ValueError, format!("the pattern has no group `{group}`: {advice}")));
        }
        let replaced = regex.replacen(text, limit as usize, &**replacement);
        Ok(Str::new(world, &replaced))
    }

    fn regex_split(world, pattern: &Pattern, text: &Str) -> ArrayOf<Str> {
        ArrayOf::collect(world, pattern.regex.split(text).map(|piece| text.piece(world, piece)))
    }
}

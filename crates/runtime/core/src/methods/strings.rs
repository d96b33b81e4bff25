//! The operators and methods of `StringBox`.

use super::numbers::checked_radix;
use crate::array::{Array, ArrayOf};
use crate::builtins;
use crate::declare::OrEnd;
use crate::host::memory;
use crate::string::{LONGEST, Str, bytes_equal_to, first_bytes_of};
use crate::text;
use crate::world::{Borrowed, Counted, Outcome, Signal, World};
use meguru_abi::image::ErrorKind;
use memchr::memmem;
use std::num::IntErrorKind;

/// `position` brought into `0..=length`.
#[inline]
pub(crate) fn clamp(position: i64, length: usize) -> usize {
    (position.max(0) as usize).min(length)
}

/// The position of the lowest byte of `word` that is `byte`, or 8.
#[inline(always)]
fn position_in_word(word: u64, byte: u8) -> usize {
    bytes_equal_to(word, byte).trailing_zeros() as usize / 8
}

#[inline(always)]
fn find(text: &str, wanted: &str) -> Option<usize> {
    let (&[byte], ..=16) = (wanted.as_bytes(), text.len()) else { return search(text.as_bytes(), wanted.as_bytes()) };
    let early = position_in_word(first_bytes_of(text), byte);
    let late = text
        .as_bytes()
        .last_chunk()
        .map_or(8, |&last| text.len() - 8 + position_in_word(u64::from_le_bytes(last), byte));
    Some(if early < 8 { early } else { late }).filter(|&found| found < text.len())
}

#[inline(never)]
fn search(text: &[u8], wanted: &[u8]) -> Option<usize> {
    /// In less text than this, preparing a search takes longer than trying each place where the first byte is.
    const WORTH_PREPARING: usize = 128;
    match *wanted {
        [byte] => memchr::memchr(byte, text),
        [first, second, ..] if text.len() < WORTH_PREPARING => memchr::memchr_iter(first, text)
            .find(|&at| text.get(at + 1) == Some(&second) && text[at..].starts_with(wanted)),
        _ => memmem::find(text, wanted),
    }
}

#[inline(never)]
fn index_beyond_ascii(text: Borrowed<Str>, wanted: Borrowed<Str>, start: usize) -> i64 {
    let offset = text.offset_of(start);
    find(&text[offset..], &wanted).map_or(-1, |found| text.index_near(offset + found, start) as i64)
}

/// Visits the pieces between the occurrences of `separator`, which is not empty.
#[inline]
fn for_each_piece<'a>(text: &'a str, separator: &str, mut visit: impl FnMut(&'a str)) {
    let mut start = 0;
    let found = |offset| {
        visit(&text[start..offset]);
        start = offset + separator.len();
    };
    match *separator.as_bytes() {
        [byte] => memchr::memchr_iter(byte, text.as_bytes()).for_each(found),
        _ => memmem::find_iter(text.as_bytes(), separator.as_bytes()).for_each(found),
    }
    visit(&text[start..]);
}

/// A decimal number, with an optional sign, fraction and exponent. Rust would also take `inf` and `NaN`.
fn parse_float(text: &str) -> Option<f64> {
    text.parse().ok().filter(|_| text.ends_with(|last: char| last.is_ascii_digit() || last == '.'))
}

#[cold]
fn not_a_number(world: &World, text: &Str, complaint: &str) -> Signal {
    let message = format!("{:?} {complaint}", text::excerpt(world, &text.clone().into()));
    world.throw(ErrorKind::ValueError, message)
}

/// An empty buffer for a string of `size` bytes, if there can be one.
fn reserve(world: &World, size: Option<usize>) -> Outcome<String> {
    let mut buffer = String::new();
    match size.filter(|&size| size <= LONGEST && memory::fallibly(|| buffer.try_reserve_exact(size)).is_ok()) {
        Some(_) => Ok(buffer),
        None => Err(world.throw(ErrorKind::ValueError, "the string would be too long")),
    }
}

fn pad(world: &World, text: &Str, width: i64, filler: &Str, at_start: bool) -> Outcome<Str> {
    let missing = (width.max(0) as usize).saturating_sub(text.length());
    if missing == 0 || filler.is_empty() {
        return Ok(text.clone());
    }
    let size = missing.div_ceil(filler.length()).checked_mul(filler.len());
    let mut padded = reserve(world, size.and_then(|size| size.checked_add(text.len())))?;
    let (before, after) = if at_start { ("", &**text) } else { (&**text, "") };
    padded.extend(before.chars().chain(filler.chars().cycle().take(missing)).chain(after.chars()));
    Ok(Str::new(world, &padded))
}

builtins! {
    fn int_text(world, number: i64) -> Str {
        Str::from_int(world, number)
    }

    fn concat(world, left: Str, right: &Str) -> Str {
        left.concat(world, right)
    }

    fn concat_int(world, left: Str, number: i64) -> Str {
        left.concat_int(world, number)
    }

    fn string_equal(_world, left: &Str, right: &Str) -> bool {
        left == right
    }

    fn string_compare(_world, left: &Str, right: &Str) -> i64 {
        left.compare(right) as i64
    }

    fn string_char_at_byte(_world, text: &Str, offset: i64) -> OrEnd<Str> {
        OrEnd(text.get(offset as usize..).and_then(|rest| rest.chars().next()).map(Str::from_char))
    }

    /// The number of code points.
    #[methods("length", "size", "len")]
    fn string_length(_world, text: &Str) -> i64 {
        text.length() as i64
    }

    /// Whether the string is `""`.
    #[methods("isEmpty", "is_empty")]
    fn string_is_empty(_world, text: &Str) -> bool {
        text.is_empty()
    }

    /// The code points from `start` up to `end`, both clamped to the string.
    #[methods("substring")]
    fn string_substring(world, text: &Str, start: i64, end: i64) -> Str {
        let end = clamp(end, text.length());
        let start = clamp(start, end);
        if start == end { Str::EMPTY } else { text.substring(world, start, end) }
    }

    /// The code points from `start` on.
    #[methods("substring")]
    fn string_substring_from(world, text: &Str, start: i64) -> Str {
        string_substring(world, text, start, i64::MAX)
    }

    /// The first position of `wanted`, or -1.
    #[methods("indexOf", "find")]
    fn string_index_of(world, text: &Str, wanted: &Str) -> i64 {
        string_index_of_from(world, text, wanted, 0)
    }

    /// `indexOf` in a constant. For generated code, `_table` has one more than the position of each ASCII character.
    fn string_index_by_table(world, text: &Str, wanted: &Str, _table: &Str) -> i64 {
        string_index_of(world, text, wanted)
    }

    /// The first position of `wanted` at or after `start`, or -1.
    #[methods("indexOf", "find")]
    fn string_index_of_from(_world, text: &Str, wanted: &Str, start: i64) -> i64 {
        let start = start.max(0) as usize;
        if start > text.length() {
            return -1;
        }
        if !text.is_ascii() {
            return index_beyond_ascii(text.borrowed(), wanted.borrowed(), start);
        }
        find(&text[start..], wanted).map_or(-1, |found| (start + found) as i64)
    }

    /// The last position of `wanted`, or -1.
    #[methods("lastIndexOf")]
    fn string_last_index_of(world, text: &Str, wanted: &Str) -> i64 {
        string_last_index_of_from(world, text, wanted, i64::MAX)
    }

    /// The last position of `wanted` at or before `start`, or -1.
    #[methods("lastIndexOf")]
    fn string_last_index_of_from(_world, text: &Str, wanted: &Str, start: i64) -> i64 {
        if start < 0 {
            return -1;
        }
        let start = clamp(start, text.length());
        let offset = text.offset_of(start);
        let searched = &text.as_bytes()[..text.len().min(offset + wanted.len())];
        memmem::rfind(searched, wanted.as_bytes()).map_or(-1, |found| text.index_near(found, start) as i64)
    }

    /// The string without white space at either end.
    #[methods("trim")]
    fn string_trim(world, text: &Str) -> Str {
        text.piece(world, text.trim())
    }

    /// The string without white space at its start.
    #[methods("trimStart")]
    fn string_trim_start(world, text: &Str) -> Str {
        text.piece(world, text.trim_start())
    }

    /// The string without white space at its end.
    #[methods("trimEnd")]
    fn string_trim_end(world, text: &Str) -> Str {
        text.piece(world, text.trim_end())
    }

    /// Whether `wanted` occurs in the string.
    #[methods("contains")]
    fn string_contains(_world, text: &Str, wanted: &Str) -> bool {
        find(text, wanted).is_some()
    }

    /// Whether the string starts with `prefix`.
    #[methods("startsWith")]
    fn string_starts_with(_world, text: &Str, prefix: &Str) -> bool {
        text.starts_with(&**prefix)
    }

    /// Whether the string ends with `suffix`.
    #[methods("endsWith")]
    fn string_ends_with(_world, text: &Str, suffix: &Str) -> bool {
        text.ends_with(&**suffix)
    }

    /// The string with every `old` replaced, left to right. An empty `old` matches around each character.
    #[methods("replace")]
    fn string_replace(world, text: &Str, old: &Str, new: &Str) -> Outcome<Str> {
        let mut pieces = Vec::new();
        if old.is_empty() {
            pieces.extend(text.split(""));
        } else if find(text, old).is_some() {
            for_each_piece(text, old, |piece| pieces.push(piece));
        } else {
            return Ok(text.clone());
        }
        let count = pieces.len() - 1;
        let mut replaced = reserve(world, (count * new.len()).checked_add(text.len() - count * old.len()))?;
        replaced += pieces[0];
        for &piece in &pieces[1..] {
            replaced.extend([&**new, piece]);
        }
        Ok(Str::new(world, &replaced))
    }

    /// The pieces between separators, empty ones included. An empty separator gives the characters.
    #[methods("split")]
    fn string_split(world, text: &Str, separator: &Str) -> ArrayOf<Str> {
        if separator.is_empty() {
            return ArrayOf::collect(world, text.chars().map(Str::from_char));
        }
        let mut pieces = ArrayOf::new(world);
        for_each_piece(text, separator, |piece| pieces.push(world, text.piece(world, piece)));
        pieces
    }

    /// The lines, without their `\n` or `\r\n`. A last line needs no end.
    #[methods("lines")]
    fn string_lines(world, text: &Str) -> ArrayOf<Str> {
        ArrayOf::collect(world, text::without_mark(text).lines().map(|line| text.piece(world, line)))
    }

    /// The pieces between runs of white space.
    #[methods("words")]
    fn string_words(world, text: &Str) -> ArrayOf<Str> {
        ArrayOf::collect(world, text.split_whitespace().map(|word| text.piece(world, word)))
    }

    /// The string in upper case.
    #[methods("toUpper", "toUpperCase", "to_upper")]
    fn string_to_upper(world, text: &Str) -> Str {
        Str::new(world, &text.to_uppercase())
    }

    /// The string in lower case.
    #[methods("toLower", "toLowerCase", "to_lower")]
    fn string_to_lower(world, text: &Str) -> Str {
        if text.is_ascii() && !text.bytes().any(|byte| byte.is_ascii_uppercase()) {
            return text.clone();
        }
        Str::new(world, &text.to_lowercase())
    }

    /// The character at `index`, or `""`.
    #[methods("charAt")]
    fn string_char_at(_world, text: &Str, index: i64) -> Str {
        text.char_at(index).map_or(Str::EMPTY, Str::from_char)
    }

    /// The code point at `index`, or -1.
    #[methods("charCodeAt")]
    fn string_char_code_at(_world, text: &Str, index: i64) -> i64 {
        text.char_at(index).map_or(-1, |character| character as i64)
    }

    /// The decimal integer in the trimmed string. Other text throws `ValueError`; `parseInteger` gives `None` instead.
    #[methods("toInteger")]
    fn string_to_integer(world, text: &Str) -> Outcome<i64> {
        text.trim().parse::<i64>().map_err(|error| match error.kind() {
            IntErrorKind::PosOverflow | IntErrorKind::NegOverflow => not_a_number(world, text, "does not fit in 64 bits"),
            _ => not_a_number(world, text, "is not an integer"),
        })
    }

    /// The decimal number in the trimmed string. Other text throws `ValueError`; `parseFloat` gives `None` instead.
    #[methods("toFloat")]
    fn string_to_float(world, text: &Str) -> Outcome<f64> {
        parse_float(text.trim()).ok_or_else(|| not_a_number(world, text, "is not a number"))
    }

    fn string_parse_integer(world, text: &Str, radix: i64) -> Outcome<Option<i64>> {
        Ok(i64::from_str_radix(text, checked_radix(world, radix)?).ok())
    }

    fn string_parse_float(_world, text: &Str) -> Option<f64> {
        parse_float(text)
    }

    /// The string, `count` times over.
    #[methods("repeat")]
    fn string_repeat(world, text: &Str, count: i64) -> Outcome<Str> {
        let Ok(count) = usize::try_from(count) else {
            return Err(world.throw(ErrorKind::ValueError, format!("cannot repeat a string {count} times")));
        };
        reserve(world, text.len().checked_mul(count))?;
        Ok(text.repeated(world, count))
    }

    /// The string with `filler` repeated before it, to make `width` code points.
    #[methods("padStart")]
    fn string_pad_start(world, text: &Str, width: i64, filler: &Str) -> Outcome<Str> {
        pad(world, text, width, filler, true)
    }

    /// The string with `filler` repeated after it, to make `width` code points.
    #[methods("padEnd")]
    fn string_pad_end(world, text: &Str, width: i64, filler: &Str) -> Outcome<Str> {
        pad(world, text, width, filler, false)
    }

    /// The code points in the opposite order.
    #[methods("reversed")]
    fn string_reversed(world, text: &Str) -> Str {
        Str::new(world, &text.chars().rev().collect::<String>())
    }

    /// The code points, as integers.
    #[methods("codePoints")]
    fn string_code_points(world, text: &Str) -> ArrayOf<i64> {
        ArrayOf::collect(world, text.chars().map(|character| character as i64))
    }

    /// The bytes of its UTF-8, as integers.
    #[methods("bytes")]
    fn string_bytes(world, text: &Str) -> ArrayOf<i64> {
        ArrayOf::from_bytes(world, text.as_bytes())
    }

    /// The number of bytes in its UTF-8.
    #[methods("byteLength")]
    fn string_byte_length(_world, text: &Str) -> i64 {
        text.len() as i64
    }

    /// The string of the one character with this code point.
    #[methods("toChar")]
    fn string_from_code_point(world, code: i64) -> Outcome<Str> {
        let character = u32::try_from(code).ok().and_then(char::from_u32).map(Str::from_char);
        character.ok_or_else(|| world.throw(ErrorKind::ValueError, format!("{code} is not the code of a character")))
    }

    /// The string whose UTF-8 is these bytes. Invalid UTF-8 throws `ValueError`.
    #[methods("decodeUtf8")]
    fn string_from_bytes(world, bytes: &Array) -> Outcome<Str> {
        match String::from_utf8(bytes.to_bytes(world)?) {
            Ok(text) => Ok(Str::new(world, &text)),
            Err(error) => {
                let message = format!("invalid UTF-8 at byte {}", error.utf8_error().valid_up_to());
                Err(world.throw(ErrorKind::ValueError, message))
            }
        }
    }
}

//! Builds values straight from the parser's events.

use crate::abi::Value;
use crate::array::Array;
use crate::image::ErrorKind;
use crate::map::{Key, Map};
use crate::string::Str;
use crate::value::Outcome;
use crate::world::World;
use serde::de::{DeserializeSeed, Deserializer, Error, IgnoredAny, MapAccess, SeqAccess, Visitor};
use std::cell::Cell;
use std::fmt;

/// The parser recurses, and this many levels fit in the headroom of a stack.
const DEEPEST: usize = 2_500;

pub fn parse(world: &mut World, text: &str) -> Outcome<Value> {
    let mut parser = serde_json::Deserializer::from_str(text);
    parser.disable_recursion_limit();
    let has_huge_number = Cell::new(false);
    let parsed = Builder { world, depth: 0, has_huge_number: &has_huge_number }.deserialize(&mut parser);
    let whole = parsed.and_then(|value| parser.end().map(|()| value).inspect_err(|_| world.release(value)));
    let value = whole.map_err(|error| {
        let reason = error.to_string();
        let reason = reason.split(" at line ").next().unwrap_or_default();
        world.throw(
            ErrorKind::ValueError,
            format!("invalid JSON at {}: {reason}", place(text, error.line(), error.column())),
        )
    })?;
    // The parser gives the same float for `1e20` as for its digits, so only the text tells whether one was rounded.
    if has_huge_number.get()
        && let Some(offset) = first_oversized_integer(text)
    {
        world.release(value);
        let before = &text[..offset];
        let line_start = before.rfind('\n').map_or(0, |end| end + 1);
        let place = place(text, 1 + before.matches('\n').count(), 1 + offset - line_start);
        return Err(world.throw(ErrorKind::ValueError, format!("the JSON integer at {place} does not fit in 64 bits")));
    }
    Ok(value)
}

/// Both count from 1. The parser counts columns in bytes.
fn place(text: &str, line_number: usize, byte_column: usize) -> String {
    let line = text.split('\n').nth(line_number.saturating_sub(1)).unwrap_or_default();
    let column = line[..line.ceil_char_boundary(byte_column)].chars().count().max(1);
    format!("line {line_number}, column {column}")
}

/// Where valid JSON first has an integer that is no `i64`.
fn first_oversized_integer(text: &str) -> Option<usize> {
    let mut rest = text;
    loop {
        rest = &rest[rest.find(|next| matches!(next, '"' | '-' | '0'..='9'))?..];
        let mut values = serde_json::Deserializer::from_str(rest).into_iter::<IgnoredAny>();
        values.next()?.ok()?;
        let (token, after) = rest.split_at(values.byte_offset());
        if !token.contains(['"', '.', 'e', 'E']) && token.parse::<i64>().is_err() {
            return Some(text.len() - rest.len());
        }
        rest = after;
    }
}

struct Builder<'a> {
    world: &'a mut World,
    /// How many arrays and objects are around the value.
    depth: usize,
    /// Set by a number beyond the range of integers.
    has_huge_number: &'a Cell<bool>,
}

impl<'de> DeserializeSeed<'de> for Builder<'_> {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, parser: D) -> Result<Value, D::Error> {
        // The parser can still fail after an array or object was built, when it looks for the closing bracket.
        let mut built = Value::NULL;
        let result = parser.deserialize_any(Slot {
            world: self.world,
            depth: self.depth,
            has_huge_number: self.has_huge_number,
            built: &mut built,
        });
        result.map(|()| built).inspect_err(|_| self.world.release(built))
    }
}

/// Puts a value in `built` as soon as it exists, so that a failure releases it.
struct Slot<'a> {
    world: &'a mut World,
    depth: usize,
    has_huge_number: &'a Cell<bool>,
    built: &'a mut Value,
}

impl Slot<'_> {
    fn member<E: Error>(&mut self) -> Result<Builder<'_>, E> {
        if self.depth == DEEPEST {
            return Err(E::custom(format_args!("more than {DEEPEST} levels of nesting")));
        }
        Ok(Builder { world: self.world, depth: self.depth + 1, has_huge_number: self.has_huge_number })
    }

    fn fill<E>(self, value: impl Into<Value>) -> Result<(), E> {
        *self.built = value.into();
        Ok(())
    }
}

impl<'de> Visitor<'de> for Slot<'_> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a value")
    }

    fn visit_unit<E>(self) -> Result<(), E> {
        self.fill(Value::NULL)
    }

    fn visit_bool<E>(self, truth: bool) -> Result<(), E> {
        self.fill(truth)
    }

    fn visit_i64<E>(self, number: i64) -> Result<(), E> {
        self.fill(number)
    }

    fn visit_u64<E: Error>(self, number: u64) -> Result<(), E> {
        match i64::try_from(number) {
            Ok(number) => self.fill(number),
            Err(_) => self.visit_f64(number as f64),
        }
    }

    fn visit_f64<E>(self, number: f64) -> Result<(), E> {
        if number.abs() >= i64::MAX as f64 {
            self.has_huge_number.set(true);
        }
        self.fill(number)
    }

    fn visit_str<E>(self, text: &str) -> Result<(), E> {
        let text = Str::new(self.world, text);
        self.fill(text)
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut elements: A) -> Result<(), A::Error> {
        let mut array = Array::create(self.world);
        *self.built = array.into();
        while let Some(element) = elements.next_element_seed(self.member()?)? {
            array.push(self.world, element);
        }
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut members: A) -> Result<(), A::Error> {
        let mut map = Map::create(self.world);
        *self.built = map.into();
        while let Some(name) = members.next_key_seed(self.member()?)? {
            let key = Key::of_text(Str::from_word(name.bits));
            let added = members.next_value_seed(self.member()?).map(|value| map.insert(self.world, key, value));
            self.world.release(name);
            added?;
        }
        Ok(())
    }
}

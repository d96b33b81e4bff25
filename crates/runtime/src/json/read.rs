//! Builds values straight from the parser's events.

use crate::abi::Value;
use crate::array::Array;
use crate::image::ErrorKind;
use crate::map::{Key, Map};
use crate::string::Str;
use crate::value::Outcome;
use crate::world::World;
use serde::de::{DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};
use std::fmt;

/// The parser recurses, and this many levels fit in the headroom of a stack.
const DEEPEST: usize = 2_500;

pub fn parse(world: &mut World, text: &str) -> Outcome<Value> {
    let mut parser = serde_json::Deserializer::from_str(text);
    parser.disable_recursion_limit();
    let parsed = Builder { world, depth: 0 }.deserialize(&mut parser);
    parsed.and_then(|value| parser.end().map(|()| value).inspect_err(|_| world.release(value))).map_err(|error| {
        // The parser counts columns in bytes.
        let line = text.split('\n').nth(error.line().saturating_sub(1)).unwrap_or_default();
        let column = line[..line.ceil_char_boundary(error.column())].chars().count().max(1);
        let reason = error.to_string();
        let reason = reason.split(" at line ").next().unwrap_or_default();
        world.throw(ErrorKind::ValueError, format!("invalid JSON at line {}, column {column}: {reason}", error.line()))
    })
}

struct Builder<'a> {
    world: &'a mut World,
    /// How many arrays and objects are around the value.
    depth: usize,
}

impl<'de> DeserializeSeed<'de> for Builder<'_> {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, parser: D) -> Result<Value, D::Error> {
        // The parser can still fail after an array or object was built, when it looks for the closing bracket.
        let mut built = Value::NULL;
        let result = parser.deserialize_any(Slot { world: self.world, depth: self.depth, built: &mut built });
        result.map(|()| built).inspect_err(|_| self.world.release(built))
    }
}

/// Puts a value in `built` as soon as it exists, so that a failure releases it.
struct Slot<'a> {
    world: &'a mut World,
    depth: usize,
    built: &'a mut Value,
}

impl Slot<'_> {
    fn member<E: Error>(&mut self) -> Result<Builder<'_>, E> {
        if self.depth == DEEPEST {
            return Err(E::custom(format_args!("more than {DEEPEST} levels of nesting")));
        }
        Ok(Builder { world: self.world, depth: self.depth + 1 })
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

    fn visit_u64<E>(self, number: u64) -> Result<(), E> {
        self.fill(i64::try_from(number).map_or(Value::float(number as f64), Value::int))
    }

    fn visit_f64<E>(self, number: f64) -> Result<(), E> {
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

//! Builds values straight from the parser's events.

use super::shapes::{END_OF_NAME, Shapes};
use meguru_core::{Array, ErrorKind, Outcome, Str, Value, World};
use serde::de::{DeserializeSeed, Deserializer, Error, IgnoredAny, MapAccess, SeqAccess, Visitor};
use std::cell::{Cell, RefCell};
use std::fmt;

/// The parser recurses, and this many levels fit in the headroom of a stack.
const DEEPEST: usize = 2_500;

pub fn parse(world: &World, text: &str, shapes: &Shapes) -> Outcome<Value> {
    let mut parser = serde_json::Deserializer::from_str(text);
    parser.disable_recursion_limit();
    let (has_huge_number, names, values) = Default::default();
    let document = Document { world, shapes, has_huge_number, names, values };
    let parsed = Builder { document: &document, depth: 0 }.deserialize(&mut parser);
    let whole = parsed.and_then(|value| parser.end().map(|()| value));
    let value = whole.map_err(|error| {
        let reason = error.to_string();
        let reason = reason.split(" at line ").next().unwrap_or_default();
        world.throw(
            ErrorKind::ValueError,
            format!("invalid JSON at {}: {reason}", place(text, error.line(), error.column())),
        )
    })?;
    // The parser gives the same float for `1e20` as for its digits, so only the text tells whether one was rounded.
    if document.has_huge_number.get()
        && let Some(offset) = first_oversized_integer(text)
    {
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

struct Document<'a> {
    world: &'a World,
    shapes: &'a Shapes,
    /// Set by a number beyond the range of integers.
    has_huge_number: Cell<bool>,
    /// The members so far of the objects that are open.
    names: RefCell<Vec<u8>>,
    values: RefCell<Vec<Value>>,
}

/// Adds the name of a member to those of its document.
struct Name<'a>(&'a RefCell<Vec<u8>>);

impl<'de> DeserializeSeed<'de> for Name<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, parser: D) -> Result<(), D::Error> {
        parser.deserialize_str(self)
    }
}

impl Visitor<'_> for Name<'_> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a name")
    }

    fn visit_str<E>(self, name: &str) -> Result<(), E> {
        let mut names = self.0.borrow_mut();
        names.extend_from_slice(name.as_bytes());
        names.push(END_OF_NAME);
        Ok(())
    }
}

#[derive(Clone, Copy)]
struct Builder<'a> {
    document: &'a Document<'a>,
    /// How many arrays and objects are around the value.
    depth: usize,
}

impl Builder<'_> {
    fn member<E: Error>(self) -> Result<Self, E> {
        if self.depth == DEEPEST {
            return Err(E::custom(format_args!("more than {DEEPEST} levels of nesting")));
        }
        Ok(Self { depth: self.depth + 1, ..self })
    }
}

impl<'de> DeserializeSeed<'de> for Builder<'_> {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, parser: D) -> Result<Value, D::Error> {
        parser.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Builder<'_> {
    type Value = Value;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a value")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::NULL)
    }

    fn visit_bool<E>(self, truth: bool) -> Result<Value, E> {
        Ok(truth.into())
    }

    fn visit_i64<E>(self, number: i64) -> Result<Value, E> {
        Ok(number.into())
    }

    fn visit_u64<E: Error>(self, number: u64) -> Result<Value, E> {
        match i64::try_from(number) {
            Ok(number) => Ok(number.into()),
            Err(_) => self.visit_f64(number as f64),
        }
    }

    fn visit_f64<E>(self, number: f64) -> Result<Value, E> {
        if number.abs() >= i64::MAX as f64 {
            self.document.has_huge_number.set(true);
        }
        Ok(number.into())
    }

    fn visit_str<E>(self, text: &str) -> Result<Value, E> {
        Ok(Str::new(self.document.world, text).into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut elements: A) -> Result<Value, A::Error> {
        let array = Array::create(self.document.world);
        while let Some(element) = elements.next_element_seed(self.member()?)? {
            array.push(self.document.world, element);
        }
        Ok(array.into())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<Value, A::Error> {
        let Document { world, shapes, names, values, .. } = self.document;
        let (first_name, first_value, member) = (names.borrow().len(), values.borrow().len(), self.member()?);
        while members.next_key_seed(Name(names))?.is_some() {
            let value = members.next_value_seed(member)?;
            values.borrow_mut().push(value);
        }
        let mut names = names.borrow_mut();
        let map = shapes.object(world, &names[first_name..], &mut values.borrow_mut(), first_value);
        names.truncate(first_name);
        Ok(map.into())
    }
}

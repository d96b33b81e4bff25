//! Takes a compound value apart, one level deep.

use super::inspect;
use crate::array::Array;
use crate::map::{Map, MapWalk};
use crate::record::{fields_of, instance_fields, record_fields};
use crate::string::LONGEST;
use crate::world::{Handle, Value, World};
use meguru_abi::image::{Class, ClassKind, Text};
use std::cell::Cell;
use std::fmt;

/// Names a part of a value.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Label {
    Index(usize),
    Position(usize),
    Field(String),
    /// As it would be written.
    Key(String),
}

/// As it is selected.
impl fmt::Display for Label {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Label::Index(index) => write!(out, "[{index}]"),
            Label::Position(position) => write!(out, ".{position}"),
            Label::Field(name) => write!(out, ".{name}"),
            Label::Key(key) => write!(out, "[{key}]"),
        }
    }
}

pub type Parts = Vec<(Label, Value)>;

pub struct Structure {
    pub opener: String,
    pub parts: Parts,
    pub closer: &'static str,
    pub is_mutable: bool,
}

fn numbered(values: impl IntoIterator<Item = Value>, label: fn(usize) -> Label) -> Parts {
    (0..).map(label).zip(values).collect()
}

fn entries(world: &World, map: &Handle<Map>) -> Vec<(Value, Value)> {
    let walk = MapWalk::new(map.clone());
    walk.keys(world).zip(walk.values()).collect()
}

/// A key may hold its own map, so an object that is a key within a key is left out.
fn key_text(world: &World, key: &Value) -> String {
    thread_local! {
        static IS_WITHIN_KEY: Cell<bool> = const { Cell::new(false) };
    }
    if key.as_object().is_none() || key.as_str().is_some() {
        return inspect(world, key, LONGEST);
    }
    if IS_WITHIN_KEY.replace(true) {
        return "...".into();
    }
    let text = inspect(world, key, LONGEST);
    IS_WITHIN_KEY.set(false);
    text
}

impl Structure {
    pub fn of(world: &World, value: &Value) -> Option<Structure> {
        if let Some(array) = value.downcast::<Array>() {
            return Some(Structure::new("[", numbered(array.iter(), Label::Index), "]").mutable());
        }
        if let Some(map) = value.downcast::<Map>() {
            let labelled = |(key, value)| (Label::Key(key_text(world, &key)), value);
            return Some(Structure::new("%{", entries(world, map).into_iter().map(labelled).collect(), "}").mutable());
        }
        if let Some(fields) = record_fields(world, value) {
            let parts = fields.into_iter().map(|(name, value)| (Label::Field(name.into()), value.owned()));
            return Some(Structure::new("{ ", parts.collect(), " }"));
        }
        let class = world.program().class(value.class())?;
        let positional = || numbered(fields_of(world, value).map(|(_, part)| part.owned()), Label::Position);
        Some(match &class.kind {
            ClassKind::Tuple => Structure::new("(", positional(), if class.fields.len() == 1 { ",)" } else { ")" }),
            ClassKind::Variant { enum_name, named_fields } => {
                let is_predeclared = matches!(&**enum_name, "Option" | "Result");
                let name = if is_predeclared { class.name.to_string() } else { format!("{enum_name}::{}", class.name) };
                if class.fields.is_empty() {
                    Structure::new(name, Vec::new(), "")
                } else if *named_fields {
                    let parts = fields_of(world, value).map(|(name, part)| (Label::Field(name.into()), part.owned()));
                    Structure::new(name + " { ", parts.collect(), " }")
                } else {
                    Structure::new(name + "(", positional(), ")")
                }
            }
            ClassKind::Instance { declared, in_library, .. } => {
                let fields = fields_in_order(world, value, declared);
                match fields.is_empty() {
                    _ if *in_library => Structure::of_library_box(world, class, fields),
                    true => Structure::new(format!("{} {{", class.name), fields, "}"),
                    false => Structure::new(format!("{} {{ ", class.name), fields, " }"),
                }
                .mutable()
            }
            _ => return None,
        })
    }

    fn new(opener: impl Into<String>, parts: Parts, closer: &'static str) -> Structure {
        Structure { opener: opener.into(), parts, closer, is_mutable: false }
    }

    fn mutable(self) -> Structure {
        Structure { is_mutable: true, ..self }
    }

    /// The names of its fields are the library's own affair, so it shows what it was made from.
    fn of_library_box(world: &World, class: &Class, fields: Parts) -> Structure {
        let held = fields.into_iter().map(|(_, value)| value).filter(|value| !value.is_null());
        let held: Vec<Value> = held.collect();
        match held.first().and_then(|first| first.downcast::<Map>()) {
            Some(map) if class.name == "SetBox" => {
                let elements = entries(world, map).into_iter().map(|(element, _)| element);
                Structure::new("new SetBox([", numbered(elements, Label::Index), "])")
            }
            _ => Structure::new(format!("new {}(", class.name), numbered(held, Label::Position), ")"),
        }
    }
}

/// The declared fields, and then the others by name. Of those, one that holds null cannot be told from a missing one.
fn fields_in_order(world: &World, instance: &Value, declared: &[Text]) -> Parts {
    let mut others = instance_fields(world, instance);
    let mut parts = Parts::new();
    let mut seen = foldhash::HashSet::default();
    for name in declared.iter().filter(|name| !name.starts_with('#') && seen.insert(*name)) {
        parts.push((Label::Field(name.to_string()), others.remove(&**name).unwrap_or_default()));
    }
    parts.extend(
        others.into_iter().filter(|(_, value)| !value.is_null()).map(|(name, value)| (Label::Field(name), value)),
    );
    parts
}

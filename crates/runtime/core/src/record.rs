//! Fields by name, of records and instances.
//!
//! Only generated code and `unsafe` functions overwrite a field of the program's classes, so safe code may borrow one.

use crate::heap::{Mark, Visit};
use crate::map::{Key, Map, MapWalk};
use crate::string::Str;
use crate::world::{Borrowed, Carry, Counted, Handle, Native, Sending, Trace, Tracing, Value, World};
use meguru_abi::image::{Class, ClassKind, Field, Repr};
use std::collections::BTreeMap;
use std::mem::take;

/// A record whose field names were not known when compiling.
pub struct OpenRecord {
    /// In name order.
    fields: Vec<(Box<str>, Value)>,
}

impl Native for OpenRecord {
    const NAME: &'static str = "RecordBox";
    const SENDING: Option<Sending<Self>> = Sending::CARRY;
    const TRACING: Option<Tracing<Self>> = Tracing::TRACE;

    fn text(&self, out: &mut String, piece: usize) -> Option<Value> {
        if piece == 0 {
            *out += "{";
        }
        let Some((name, value)) = self.fields.get(piece) else {
            *out += "}";
            return None;
        };
        out.extend([if piece > 0 { ", " } else { "" }, name, ": "]);
        Some(value.clone())
    }
}

// SAFETY: it owns each value, and only drops them.
unsafe impl Trace for OpenRecord {
    unsafe fn trace(&self, visit: Visit) -> usize {
        for child in self.fields.iter().filter_map(|(_, value)| value.as_object()) {
            visit(child);
        }
        self.fields.len()
    }
}

// SAFETY: it holds only names and values.
unsafe impl Carry for OpenRecord {
    fn copy(&self, _: &World) -> Self {
        Self { fields: self.fields.clone() }
    }

    unsafe fn replace_children(&mut self, _: &World, replace: &mut dyn FnMut(Value) -> Value) {
        for (_, value) in &mut self.fields {
            *value = replace(take(value));
        }
    }

    fn step_to(&self, child: &Value) -> Option<String> {
        self.fields.iter().find(|(_, value)| value == child).map(|(name, _)| format!(".{name}"))
    }
}

impl OpenRecord {
    fn position(&self, name: &str) -> Result<usize, usize> {
        self.fields.binary_search_by(|(other, _)| (**other).cmp(name))
    }

    /// A copy of `record` with one field set, if it is a record of either form.
    pub fn with(world: &World, record: &Value, name: &str, value: Value) -> Option<Handle<Self>> {
        let fields = record_fields(world, record)?.into_iter().map(|(name, value)| (name.into(), value.owned()));
        let mut copy = Self { fields: fields.collect() };
        match copy.position(name) {
            Ok(index) => copy.fields[index].1 = value,
            Err(index) => copy.fields.insert(index, (name.into(), value)),
        }
        Some(Handle::new(world, copy))
    }
}

pub type NamedField<'a> = (&'a str, Borrowed<'a, Value>);

/// The fields in name order, if `value` is a record of either form.
pub fn record_fields<'a>(world: &'a World, value: &'a Value) -> Option<Vec<NamedField<'a>>> {
    if let Some(record) = value.downcast::<OpenRecord>() {
        return Some(record.fields.iter().map(|(name, value)| (&**name, value.borrowed())).collect());
    }
    matches!(world.program().class(value.class())?.kind, ClassKind::Record).then(|| fields_of(world, value).collect())
}

/// The fields in the layout of `value`. It has none unless it is an object of one of the program's classes.
#[inline]
pub fn fields_of<'a>(world: &'a World, value: &'a Value) -> impl DoubleEndedIterator<Item = NamedField<'a>> {
    let object = value.as_object();
    let fields = world.program().class(value.class()).map_or(&[][..], |class| &class.fields);
    // SAFETY: each is a field of the object's class, which holds its value while the object is borrowed.
    fields.iter().filter_map(move |field| Some((&*field.name, unsafe { Borrowed::new(object?.field(field)) })))
}

/// The field that holds the map of those outside the layout.
fn overflow_field(class: &Class) -> Option<&Field> {
    let ClassKind::Instance { overflow: Some(offset), .. } = class.kind else { return None };
    class.fields.iter().find(|field| field.offset == offset)
}

fn overflow_map(world: &World, instance: &Value) -> Option<Handle<Map>> {
    let field = overflow_field(world.program().class(instance.class())?)?;
    // SAFETY: it is a field of the object's class, whose value is counted at once.
    unsafe { Borrowed::<Value>::new(instance.as_object()?.field(field)) }.downcast().cloned()
}

/// The compiler's own fields have names that no program can write.
fn is_visible(name: &str) -> bool {
    !name.starts_with('#')
}

pub(crate) fn find_field(world: &World, value: &Value, name: &Str) -> Option<Value> {
    if let Some(record) = value.downcast::<OpenRecord>() {
        return record.position(name).ok().map(|index| record.fields[index].1.clone());
    }
    if !matches!(world.program().class(value.class())?.kind, ClassKind::Instance { .. } | ClassKind::Record) {
        return None;
    }
    match fields_of(world, value).find(|&(other, _)| other == &**name && is_visible(name)) {
        Some((_, found)) => Some(found.owned()),
        None => overflow_map(world, value)?.get(Key::of_text(name)),
    }
}

/// # Safety
/// `instance` has an overflow field, or its layout has this one. That can represent the value, and is not borrowed.
pub(crate) unsafe fn set_field(world: &World, instance: &Value, name: &Str, mut value: Value) {
    let (Some(object), Some(class)) = (instance.as_object(), world.program().class(instance.class())) else { return };
    // SAFETY: as the caller promises. One reference moves in, and one out.
    let store = |field, value: Value| drop(unsafe { Value::from_raw(object.replace_field(field, value.into_raw())) });
    if let Some(field) = class.fields.iter().find(|field| field.name == **name && is_visible(name)) {
        if let (Repr::Float, Some(number)) = (field.repr, value.as_number()) {
            value = number.into();
        }
        store(field, value);
    } else if let Some(overflow) = overflow_field(class) {
        let map = overflow_map(world, instance).unwrap_or_else(|| Map::create(world));
        map.insert(world, Key::of_text(name), value).expect("no program can walk this map");
        store(overflow, map.into());
    }
}

pub(crate) fn is_instance(world: &World, value: &Value) -> bool {
    let class = value.as_object().and_then(|object| world.program().class(object.class()));
    class.is_some_and(|class| matches!(class.kind, ClassKind::Instance { .. }))
}

/// The values of an instance's fields: those of its layout, and then the others by name.
pub(crate) fn field_values(world: &World, instance: &Value) -> Vec<Value> {
    let mut values: Vec<_> = fields_of(world, instance).map(|(_, value)| value.owned()).collect();
    if let Some(others) = overflow_map(world, instance) {
        values.extend(MapWalk::new(others).values());
    }
    values
}

/// The fields of an instance that is still usable, by name; none for any other value.
pub fn instance_fields(world: &World, value: &Value) -> BTreeMap<String, Value> {
    if !is_instance(world, value) || value.as_object().is_some_and(|object| object.is(Mark::FINALISED)) {
        return BTreeMap::new();
    }
    let in_layout = fields_of(world, value).filter(|(name, _)| is_visible(name));
    let mut fields: BTreeMap<_, _> = in_layout.map(|(name, value)| (name.to_owned(), value.owned())).collect();
    if let Some(others) = overflow_map(world, value) {
        let walk = MapWalk::new(others);
        let names = walk.keys(world).map(|name| name.as_str().expect("a name is a string").to_string());
        fields.extend(names.zip(walk.values()));
    }
    fields
}

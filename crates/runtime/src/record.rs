//! Fields by name, of records and instances.

use crate::abi::{ClassId, Value, class};
use crate::array::Array;
use crate::builtins;
use crate::builtins::{Element, Own};
use crate::image::{Class, ClassKind, Field, Repr};
use crate::map::{Key, Map};
use crate::object::{Native, Object, Payload, flag};
use crate::string::Str;
use crate::value::Outcome;
use crate::world::World;
use std::collections::BTreeMap;

/// A record whose field names were not known when compiling.
pub struct OpenRecord {
    /// In name order.
    pub fields: Vec<(Box<str>, Value)>,
}

impl Payload for OpenRecord {
    const CLASS: ClassId = class::OPEN_RECORD;
}

impl OpenRecord {
    pub(crate) fn release(self, world: &mut World) {
        self.fields.into_iter().for_each(|(_, value)| world.release(value));
    }

    fn position(&self, name: &str) -> Result<usize, usize> {
        self.fields.binary_search_by(|(other, _)| (**other).cmp(name))
    }
}

/// The fields, borrowed and in name order, if `value` is a record of either form.
pub fn record_fields(world: &World, value: Value) -> Option<Vec<(Box<str>, Value)>> {
    if let Some(record) = Native::<OpenRecord>::cast(value) {
        return Some(record.fields.clone());
    }
    let class = world.program.class(value.class()).filter(|class| matches!(class.kind, ClassKind::Record))?;
    Some(fields_of(class, value).map(|(name, value)| (name.into(), value)).collect())
}

/// The names and borrowed values of the fields in the layout of `value`, whose class this is.
pub fn fields_of(class: &Class, value: Value) -> impl DoubleEndedIterator<Item = (&str, Value)> {
    let object = value.as_object();
    class.fields.iter().filter_map(move |field| Some((&*field.name, object?.field(field))))
}

/// The field that holds the map of those outside the layout.
fn overflow_field(class: &Class) -> Option<&Field> {
    let ClassKind::Instance { overflow: Some(offset), .. } = class.kind else { return None };
    class.fields.iter().find(|field| field.offset == offset)
}

fn overflow_map(class: &Class, object: Object) -> Option<Native<Map>> {
    Native::cast(object.field(overflow_field(class)?))
}

fn layout_field<'a>(class: &'a Class, name: &str) -> Option<&'a Field> {
    // The compiler's own fields have names that no program can write.
    class.fields.iter().find(|field| field.name == name).filter(|_| !name.starts_with('#'))
}

fn find_field(world: &World, value: Value, name: Str) -> Option<Value> {
    if let Some(record) = Native::<OpenRecord>::cast(value) {
        return record.position(&name).ok().map(|index| record.fields[index].1);
    }
    let (object, class) = (value.as_object()?, world.program.class(value.class())?);
    if !matches!(class.kind, ClassKind::Instance { .. } | ClassKind::Record) {
        return None;
    }
    match layout_field(class, &name) {
        Some(field) => Some(object.field(field)),
        None => overflow_map(class, object)?.get(Key::of_text(name)),
    }
}

fn as_instance(world: &World, value: Value) -> Option<Object> {
    value.as_object().filter(|object| {
        world.program.class(object.class()).is_some_and(|class| matches!(class.kind, ClassKind::Instance { .. }))
    })
}

/// The fields of an instance that is still usable, by name; none for any other value.
pub fn instance_fields(world: &World, value: Value) -> BTreeMap<String, Value> {
    let Some(object) = as_instance(world, value).filter(|object| !object.has(crate::object::flag::FINALISED)) else {
        return BTreeMap::new();
    };
    let class = world.class(object.class());
    let in_layout = fields_of(class, value).filter(|(name, _)| layout_field(class, name).is_some());
    let mut fields: BTreeMap<_, _> = in_layout.map(|(name, value)| (name.to_owned(), value)).collect();
    if let Some(others) = overflow_map(class, object) {
        fields.extend(others.entries().map(|(key, value)| (key.with_text(str::to_owned), value)));
    }
    fields
}

builtins! {
    fn get_field(world, object: Value, name: Str) -> Option<Element> {
        find_field(world, object, name).map(|value| Element(value.retain()))
    }

    fn has_field(world, object: Value, name: Str) -> bool {
        find_field(world, object, name).is_some()
    }

    /// The compiler gives a receiver of this an overflow field, and fields that can represent the value.
    #[effects(MUTATES)]
    fn set_field(world, object: Object, name: Str, value: Own<Element>) {
        let Own(Element(value)) = value;
        let class = world.class(object.class());
        let unwanted = match (layout_field(class, &name), overflow_field(class)) {
            (Some(field), _) if field.repr == Repr::Float => {
                object.replace_field(field, value.as_number().map_or(value, Value::float))
            }
            (Some(field), _) => object.replace_field(field, value),
            (None, Some(overflow)) => {
                let mut map = overflow_map(class, object).unwrap_or_else(|| Map::create(world));
                object.replace_field(overflow, map.into());
                map.insert(world, Key::of_text(name), value);
                Value::NULL
            }
            (None, None) => value,
        };
        world.release(unwanted);
    }

    fn record_with(world, record: Value, name: Str, value: Own<Element>) -> Outcome<Native<OpenRecord>> {
        let Own(Element(value)) = value;
        let Some(fields) = record_fields(world, record) else {
            world.release(value);
            return Err(world.type_error("only a record can be updated, not {type}", &[record]));
        };
        fields.iter().for_each(|(_, value)| _ = value.retain());
        let mut copy = OpenRecord { fields };
        match copy.position(&name) {
            Ok(index) => world.release(std::mem::replace(&mut copy.fields[index].1, value)),
            Err(index) => copy.fields.insert(index, ((*name).into(), value)),
        }
        Ok(Native::new(world, copy))
    }

    #[effects(MUTATES)]
    fn begin_fini(world, instance: Value) -> bool {
        let instance = as_instance(world, instance).filter(|instance| !instance.has(flag::FINALISING));
        instance.inspect(|instance| instance.set(flag::FINALISING)).is_some()
    }

    #[effects(MUTATES)]
    fn end_fini(world, instance: Value) {
        as_instance(world, instance).inspect(|instance| instance.set(flag::FINALISED));
    }

    fn held_instances(world, holder: Value) -> Native<Array> {
        let mut held = Array::create(world);
        let Some(object) = as_instance(world, holder) else { return held };
        let class = world.class(object.class());
        let overflow = overflow_map(class, object).map(|map| map.sorted_entries().collect::<Vec<_>>()).unwrap_or_default();
        let values = fields_of(class, holder).map(|field| field.1).chain(overflow.into_iter().map(|entry| entry.1));
        for value in values.rev() {
            if as_instance(world, value).is_some() {
                held.push(world, value.retain());
            }
        }
        held
    }
}

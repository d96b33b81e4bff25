//! Writes JSON of any depth, keeping the open arrays and objects on a stack of its own.

use crate::bigint::Big;
use crate::bytes::Bytes;
use crate::time::DateTime;
use meguru_core::abi::image::ClassKind;
use meguru_core::record::{fields_of, record_fields};
use meguru_core::{Array, ErrorKind, Handle, LONGEST, Map, MapWalk, Mark, Outcome, Value, World};
use serde::Serialize;

enum Members {
    Array(Handle<Array>),
    Tuple(Vec<Value>),
    Map(MapWalk),
    Record(Vec<(Box<str>, Value)>),
}

impl Members {
    fn of(world: &World, value: &Value) -> Option<Self> {
        if let Some(array) = value.downcast::<Array>() {
            return Some(Self::Array(array.clone()));
        }
        if let Some(bytes) = value.downcast::<Bytes>() {
            return Some(Self::Tuple(bytes.content().iter().map(|&byte| i64::from(byte).into()).collect()));
        }
        if let Some(map) = value.downcast::<Map>() {
            return Some(Self::Map(MapWalk::as_document(map.clone())));
        }
        if world.program().class(value.class()).is_some_and(|class| matches!(class.kind, ClassKind::Tuple)) {
            return Some(Self::Tuple(fields_of(world, value).map(|(_, element)| element.owned()).collect()));
        }
        let fields = record_fields(world, value)?;
        Some(Self::Record(fields.into_iter().map(|(name, field)| (name.into(), field.owned())).collect()))
    }
}

struct Open {
    value: Value,
    members: Members,
    written: usize,
}

impl Open {
    fn brackets(&self) -> &'static [u8; 2] {
        if matches!(self.members, Members::Array(_) | Members::Tuple(_)) { b"[]" } else { b"{}" }
    }

    fn next_value(&self) -> Option<Value> {
        match &self.members {
            Members::Array(array) => array.get(self.written),
            Members::Tuple(elements) => elements.get(self.written).cloned(),
            Members::Map(walk) => walk.value(self.written),
            Members::Record(fields) => fields.get(self.written).map(|(_, field)| field.clone()),
        }
    }
}

impl Drop for Open {
    fn drop(&mut self) {
        if let Some(object) = self.value.as_object() {
            object.unmark(Mark::PRINTING);
        }
    }
}

struct Writer<'a> {
    world: &'a World,
    indent: usize,
    out: Vec<u8>,
    open: Vec<Open>,
}

pub fn stringify(world: &World, value: &Value, indent: usize) -> Outcome<String> {
    let mut writer = Writer { world, indent, out: Vec::new(), open: Vec::new() };
    writer.value(value.clone())?;
    while let Some(container) = writer.open.pop() {
        if writer.out.len() > LONGEST / 2 {
            return Err(world.throw(ErrorKind::ValueError, "the JSON would be too long"));
        }
        writer.go_on(container)?;
    }
    String::from_utf8(writer.out).map_err(|error| world.throw(ErrorKind::ValueError, error.to_string()))
}

impl Writer<'_> {
    fn scalar(&mut self, scalar: impl Serialize) {
        // Writing to memory cannot fail.
        _ = serde_json::to_writer(&mut self.out, &scalar);
    }

    fn value(&mut self, value: Value) -> Outcome<()> {
        if let Some(text) = value.as_str() {
            self.scalar(&**text);
        } else if let Some(number) = value.as_int() {
            self.scalar(number);
        } else if let Some(number) = value.as_float() {
            if !number.is_finite() {
                return Err(self.world.throw(ErrorKind::ValueError, format!("JSON has no number {number}")));
            }
            self.scalar(number);
        } else if value.is_null() || value.as_bool().is_some() {
            self.scalar(value.as_bool());
        } else if let Some(big) = value.downcast::<Big>() {
            self.out.extend(big.0.to_string().bytes());
        } else if value.downcast::<DateTime>().is_some() {
            self.scalar(meguru_core::text::to_string(self.world, &value));
        } else {
            return self.begin(value);
        }
        Ok(())
    }

    fn begin(&mut self, value: Value) -> Outcome<()> {
        let world = self.world;
        let Some(members) = Members::of(world, &value) else {
            let name = world.program().type_name(value.class());
            return Err(world.throw(ErrorKind::TypeError, format!("{name} cannot be written as JSON")));
        };
        if let Some(object) = value.as_object() {
            if object.is(Mark::PRINTING) {
                return Err(
                    world.throw(ErrorKind::ValueError, "a value that contains itself cannot be written as JSON")
                );
            }
            object.mark(Mark::PRINTING);
        }
        let container = Open { value, members, written: 0 };
        self.out.push(container.brackets()[0]);
        self.open.push(container);
        Ok(())
    }

    /// Writes the next member of the innermost container, or its end.
    fn go_on(&mut self, mut container: Open) -> Outcome<()> {
        let Some(value) = container.next_value() else {
            if container.written > 0 {
                self.break_line(self.open.len());
            }
            self.out.push(container.brackets()[1]);
            return Ok(());
        };
        if container.written > 0 {
            self.out.push(b',');
        }
        self.break_line(self.open.len() + 1);
        match &container.members {
            Members::Map(walk) => self.key(&walk.key(self.world, container.written).expect("it has a value"))?,
            Members::Record(fields) => self.name(&fields[container.written].0),
            Members::Array(_) | Members::Tuple(_) => {}
        }
        container.written += 1;
        self.open.push(container);
        self.value(value)
    }

    fn key(&mut self, key: &Value) -> Outcome<()> {
        if key.as_str().is_none() && key.as_number().is_none() && key.as_bool().is_none() {
            return Err(self.world.type_error("a key that is a {type} cannot be written as JSON", [key]));
        }
        self.name(&meguru_core::text::to_str(self.world, key));
        Ok(())
    }

    fn name(&mut self, name: &str) {
        self.scalar(name);
        self.out.extend(if self.indent > 0 { ": " } else { ":" }.bytes());
    }

    fn break_line(&mut self, depth: usize) {
        if self.indent > 0 {
            self.out.push(b'\n');
            self.out.resize(self.out.len() + depth * self.indent, b' ');
        }
    }
}

//! Writes JSON of any depth, keeping the open arrays and objects on a stack of its own.

use crate::abi::{Value, class};
use crate::array::Array;
use crate::image::{ClassKind, ErrorKind};
use crate::map::{Key, Map};
use crate::object::{Native, Object, flag};
use crate::record::{fields_of, record_fields};
use crate::string::{LONGEST, Str};
use crate::world::World;
use serde::Serialize;

type Refusal = (ErrorKind, String);

enum Members {
    Array(Native<Array>),
    Tuple(Vec<Value>),
    Map(Vec<(Key, Value)>),
    Record(Vec<(Box<str>, Value)>),
}

struct Open {
    object: Option<Object>,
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
            Members::Tuple(elements) => elements.get(self.written).copied(),
            Members::Map(entries) => entries.get(self.written).map(|entry| entry.1),
            Members::Record(fields) => fields.get(self.written).map(|field| field.1),
        }
    }
}

impl Drop for Open {
    fn drop(&mut self) {
        self.object.inspect(|object| object.clear(flag::PRINTING));
    }
}

struct Writer<'a> {
    world: &'a World,
    indent: usize,
    out: Vec<u8>,
    open: Vec<Open>,
}

pub fn stringify(world: &World, value: Value, indent: usize) -> Result<String, Refusal> {
    let mut writer = Writer { world, indent, out: Vec::new(), open: Vec::new() };
    writer.value(value)?;
    while let Some(container) = writer.open.pop() {
        if writer.out.len() > LONGEST / 2 {
            return Err((ErrorKind::ValueError, "the JSON would be too long".into()));
        }
        writer.go_on(container)?;
    }
    String::from_utf8(writer.out).map_err(|error| (ErrorKind::ValueError, error.to_string()))
}

impl Writer<'_> {
    fn scalar(&mut self, scalar: impl Serialize) {
        // Writing to memory cannot fail.
        _ = serde_json::to_writer(&mut self.out, &scalar);
    }

    fn value(&mut self, value: Value) -> Result<(), Refusal> {
        match value.class() {
            class::NULL => self.scalar(()),
            class::FALSE | class::TRUE => self.scalar(value.as_bool()),
            class::INT => self.scalar(value.as_int()),
            class::FLOAT => match f64::from_bits(value.bits) {
                number if number.is_finite() => self.scalar(number),
                number => return Err((ErrorKind::ValueError, format!("JSON has no number {number}"))),
            },
            class::STRING => self.scalar(&*Str::from_word(value.bits)),
            _ => return self.begin(value),
        }
        Ok(())
    }

    fn begin(&mut self, value: Value) -> Result<(), Refusal> {
        let (object, program) = (value.as_object(), &self.world.program);
        if object.is_some_and(|object| object.has(flag::PRINTING)) {
            return Err((ErrorKind::ValueError, "a value that contains itself cannot be written as JSON".into()));
        }
        let tuple = || program.class(value.class()).filter(|class| matches!(class.kind, ClassKind::Tuple));
        let members = Native::cast(value)
            .map(Members::Array)
            .or_else(|| Some(Members::Map(Native::<Map>::cast(value)?.sorted_entries().collect())))
            .or_else(|| Some(Members::Tuple(fields_of(tuple()?, value).map(|field| field.1).collect())))
            .or_else(|| record_fields(self.world, value).map(Members::Record))
            .ok_or_else(|| {
                (ErrorKind::TypeError, format!("{} cannot be written as JSON", program.type_name(value.class())))
            })?;
        object.inspect(|object| object.set(flag::PRINTING));
        let container = Open { object, members, written: 0 };
        self.out.push(container.brackets()[0]);
        self.open.push(container);
        Ok(())
    }

    /// Writes the next member of the innermost container, or its end.
    fn go_on(&mut self, mut container: Open) -> Result<(), Refusal> {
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
            Members::Map(entries) => entries[container.written].0.with_text(|name| self.name(name)),
            Members::Record(fields) => self.name(&fields[container.written].0),
            Members::Array(_) | Members::Tuple(_) => {}
        }
        container.written += 1;
        self.open.push(container);
        self.value(value)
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

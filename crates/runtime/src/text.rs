//! The one text of a value, which `print`, `+`, `join` and `toString()` share.

use crate::abi::{Value, class};
use crate::array::Array;
use crate::builtins;
use crate::failure::Error;
use crate::image::{Class, ClassKind};
use crate::map::Map;
use crate::object::{Native, Object, flag};
use crate::output::fatal;
use crate::record::OpenRecord;
use crate::string::{LONGEST, Str};
use crate::weak::Weak;
use crate::world::World;
use std::fmt::{Arguments, Write};

/// How many bytes of a value a message shows.
const EXCERPT_SIZE: usize = 80;

/// What remains to be written. The stack of these stands in for recursion.
enum Step<'a> {
    Value(Value),
    Text(&'a str),
    /// The elements of an array from this index on.
    Elements(Native<Array>, usize),
    /// The fields of an open record from this index on.
    Fields(Native<OpenRecord>, usize),
}

struct Printer<'a> {
    world: &'a World,
    out: &'a mut String,
    steps: Vec<Step<'a>>,
    /// Where in `out` each instance that has its own text belongs. Without this list they print as `Name()`.
    holes: Option<&'a mut Vec<(usize, Object)>>,
}

impl<'a> Printer<'a> {
    /// Writes `value`, or as much of it as passes `limit` bytes.
    fn print(&mut self, value: Value, limit: usize) {
        self.value(value);
        while let Some(step) = self.steps.pop() {
            match step {
                Step::Elements(array, _) if self.out.len() > limit => array.object().clear(flag::PRINTING),
                _ if self.out.len() > limit => {}
                Step::Value(value) => self.value(value),
                Step::Text(text) => *self.out += text,
                Step::Elements(array, index) => self.element(array, index),
                Step::Fields(record, index) => self.open_field(record, index),
            }
        }
    }

    fn write(&mut self, text: Arguments) {
        _ = self.out.write_fmt(text);
    }

    fn separate(&mut self, index: usize) {
        if index > 0 {
            *self.out += ", ";
        }
    }

    fn value(&mut self, value: Value) {
        match (value.class(), value.as_object()) {
            (class::NULL, _) => *self.out += "null",
            (class::FALSE, _) => *self.out += "false",
            (class::TRUE, _) => *self.out += "true",
            (class::INT, _) => *self.out += itoa::Buffer::new().format(value.bits as i64),
            (class::FLOAT, _) => self.write(format_args!("{}", f64::from_bits(value.bits))),
            (class::STRING, _) => *self.out += &Str::from_word(value.bits),
            (class::ARRAY, Some(array)) if array.has(flag::PRINTING) => *self.out += "[...]",
            (class::ARRAY, Some(array)) => {
                array.set(flag::PRINTING);
                *self.out += "[";
                self.steps.push(Step::Elements(Native::of(array), 0));
            }
            (class::MAP, Some(map)) => self.write(format_args!("MapBox(size={})", Native::<Map>::of(map).len())),
            (class::WEAK, Some(weak)) => {
                let is_alive = Native::<Weak>::of(weak).target().is_some();
                *self.out += if is_alive { "WeakRef(alive)" } else { "WeakRef(dropped)" };
            }
            (class::ERROR, Some(error)) => {
                let error = Native::<Error>::of(error);
                self.write(format_args!("{:?}: {}", error.kind, &*error.message));
            }
            (class::OPEN_RECORD, Some(record)) => {
                *self.out += "{";
                self.steps.push(Step::Fields(Native::of(record), 0));
            }
            (class, object) => match self.world.program.class(class) {
                Some(described) => self.declared(value, described, object),
                None => self.write(format_args!("{}()", class::name(class))),
            },
        }
    }

    fn element(&mut self, array: Native<Array>, index: usize) {
        let Some(element) = array.get(index) else {
            array.object().clear(flag::PRINTING);
            return *self.out += "]";
        };
        self.separate(index);
        self.steps.push(Step::Elements(array, index + 1));
        self.value(element);
    }

    fn open_field(&mut self, record: Native<OpenRecord>, index: usize) {
        let Some((name, value)) = record.fields.get(index) else { return *self.out += "}" };
        self.separate(index);
        self.write(format_args!("{name}: "));
        self.steps.extend([Step::Fields(record, index + 1), Step::Value(*value)]);
    }

    fn declared(&mut self, value: Value, class: &'a Class, object: Option<Object>) {
        match (&class.kind, &mut self.holes, object) {
            (ClassKind::Instance { has_own_text: true, .. }, Some(holes), Some(instance))
                if !instance.has(flag::FINALISED) =>
            {
                holes.push((self.out.len(), instance));
            }
            (ClassKind::Tuple, ..) => self.fields(value, class, false),
            (ClassKind::Record, ..) => self.fields(value, class, true),
            (&ClassKind::Variant { named_fields, .. }, ..) => {
                *self.out += &class.name;
                if !class.fields.is_empty() {
                    *self.out += if named_fields { " " } else { "" };
                    self.fields(value, class, named_fields);
                }
            }
            _ => self.write(format_args!("{}()", self.world.program.type_name(value.class()))),
        }
    }

    fn fields(&mut self, value: Value, class: &'a Class, named: bool) {
        let mut fields: Vec<_> = crate::record::fields_of(class, value).collect();
        if named {
            fields.sort_by_key(|field| field.0);
        }
        *self.out += if named { "{" } else { "(" };
        self.steps.push(Step::Text(if named { "}" } else { ")" }));
        for (index, (name, value)) in fields.into_iter().enumerate().rev() {
            self.steps.push(Step::Value(value));
            if named {
                self.steps.extend([Step::Text(": "), Step::Text(name)]);
            }
            if index > 0 {
                self.steps.push(Step::Text(", "));
            }
        }
    }
}

fn append_with_holes(world: &World, out: &mut String, value: Value, holes: Option<&mut Vec<(usize, Object)>>) {
    Printer { world, out, steps: Vec::new(), holes }.print(value, LONGEST);
    if out.len() > LONGEST {
        fatal(format_args!("the text of a value is longer than {LONGEST} bytes"));
    }
}

/// Appends the text of `value`, without running the program's `toString` methods.
#[inline]
pub fn append(world: &World, out: &mut String, value: Value) {
    match value.as_str() {
        Some(text) if out.len() <= LONGEST => *out += &text,
        _ => append_with_holes(world, out, value, None),
    }
}

/// The start of the text of `value`, for a message.
pub fn excerpt(world: &World, value: Value) -> String {
    let mut out = String::new();
    Printer { world, out: &mut out, steps: Vec::new(), holes: None }.print(value, EXCERPT_SIZE);
    if out.len() > EXCERPT_SIZE {
        out.truncate(out.floor_char_boundary(EXCERPT_SIZE));
        out += "...";
    }
    out
}

builtins! {
    fn text(world, value: Value) -> Str {
        if let Some(text) = value.as_str() {
            return text.retain();
        }
        if let Some(number) = value.as_int() {
            return crate::string::methods::int_text(world, number);
        }
        let mut out = String::new();
        append(world, &mut out, value);
        Str::new(world, &out)
    }

    fn text_parts(world, value: Value) -> Native<Array> {
        let (mut out, mut holes) = (String::new(), Vec::new());
        append_with_holes(world, &mut out, value, Some(&mut holes));
        let mut parts = Array::create(world);
        let mut push = |world: &mut World, text: &str, instance: Option<Object>| {
            if !text.is_empty() {
                let text = Str::new(world, text);
                parts.push(world, text.into());
            }
            instance.inspect(|instance| parts.push(world, instance.retain().into()));
        };
        let mut start = 0;
        for (end, instance) in holes {
            push(world, &out[start..end], Some(instance));
            start = end;
        }
        push(world, &out[start..], None);
        parts
    }

    fn string_quoted(world, text: Str) -> Str {
        Str::new(world, &format!("{:?}", &*text))
    }
}

/// `text` with a visible mark for each character that a terminal would obey, other than a newline or a tab.
pub fn printable(text: &str) -> String {
    let mark = |character: char| match character {
        '\n' | '\t' => character,
        ..' ' => char::from_u32(u32::from('␀') + u32::from(character)).unwrap_or_default(),
        '\u{7F}'..='\u{9F}' | '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}' => char::REPLACEMENT_CHARACTER,
        _ => character,
    };
    text.chars().map(mark).collect()
}

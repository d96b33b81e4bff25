//! The one text of a value, which `print`, `+`, `join` and `toString()` share.

use crate::heap::Mark;
use crate::host::output::fatal;
use crate::record::fields_of;
use crate::string::{LONGEST, Str};
use crate::world::{Descriptor, Value, World};
use meguru_abi::class;
use meguru_abi::image::{Class, ClassKind};
use std::fmt::Write;

/// How many bytes of a value a message shows.
pub(crate) const EXCERPT_SIZE: usize = 80;

/// What remains to be written. The stack of these stands in for recursion.
enum Step<'a> {
    Value(Value),
    Text(&'a str),
    /// The text of a native object, from this piece on.
    Pieces(Value, &'a Descriptor, usize),
}

/// The place in a text where an instance that has its own text belongs.
pub(crate) struct Hole {
    pub offset: usize,
    pub instance: Value,
}

struct Printer<'a> {
    world: &'a World,
    out: &'a mut String,
    steps: Vec<Step<'a>>,
    /// Without this list, instances that have their own text print as `Name()`.
    holes: Option<&'a mut Vec<Hole>>,
}

fn end_pieces(value: &Value) {
    if let Some(object) = value.as_object() {
        object.unmark(Mark::PRINTING);
    }
}

impl<'a> Printer<'a> {
    /// Writes `value`, or as much of it as passes `limit` bytes.
    fn print(&mut self, value: &Value, limit: usize) {
        self.value(value);
        while let Some(step) = self.steps.pop() {
            match step {
                Step::Pieces(value, ..) if self.out.len() > limit => end_pieces(&value),
                _ if self.out.len() > limit => {}
                Step::Value(value) => self.value(&value),
                Step::Text(text) => *self.out += text,
                Step::Pieces(value, descriptor, piece) => self.piece(value, descriptor, piece),
            }
        }
    }

    fn value(&mut self, value: &Value) {
        if let Some(text) = value.as_str() {
            *self.out += text;
        } else if let Some(number) = value.as_int() {
            *self.out += itoa::Buffer::new().format(number);
        } else if let Some(number) = value.as_float() {
            _ = write!(self.out, "{number}");
        } else if let Some(truth) = value.as_bool() {
            *self.out += if truth { "true" } else { "false" };
        } else if value.class() == class::NULL {
            *self.out += "null";
        } else if let Some(class) = self.world.program().class(value.class()) {
            self.declared(value, class);
        } else {
            self.native(value);
        }
    }

    fn native(&mut self, value: &Value) {
        let (Some(object), Some(descriptor)) = (value.as_object(), self.world.program().native(value.class())) else {
            return self.name(value);
        };
        match descriptor.text_of_cycle {
            Some(text) if object.is(Mark::PRINTING) => return *self.out += text,
            Some(_) => object.mark(Mark::PRINTING),
            None => {}
        }
        self.steps.push(Step::Pieces(value.clone(), descriptor, 0));
    }

    fn piece(&mut self, value: Value, descriptor: &'a Descriptor, piece: usize) {
        // SAFETY: this is the descriptor of the object's class.
        match value.as_object().and_then(|object| unsafe { (descriptor.text)(object, self.out, piece) }) {
            Some(inner) => {
                self.steps.push(Step::Pieces(value, descriptor, piece + 1));
                self.value(&inner);
            }
            None => end_pieces(&value),
        }
    }

    fn name(&mut self, value: &Value) {
        self.out.extend([self.world.program().type_name(value.class()), "()"]);
    }

    fn declared(&mut self, value: &Value, class: &'a Class) {
        let is_usable = value.as_object().is_some_and(|instance| !instance.is(Mark::FINALISED));
        match (&class.kind, &mut self.holes) {
            (ClassKind::Instance { has_own_text: true, .. }, Some(holes)) if is_usable => {
                holes.push(Hole { offset: self.out.len(), instance: value.clone() });
            }
            (ClassKind::Tuple, _) => self.fields(value, class, false),
            (ClassKind::Record, _) => self.fields(value, class, true),
            (&ClassKind::Variant { named_fields, .. }, _) => {
                *self.out += &class.name;
                if !class.fields.is_empty() {
                    *self.out += if named_fields { " " } else { "" };
                    self.fields(value, class, named_fields);
                }
            }
            _ => self.name(value),
        }
    }

    fn fields(&mut self, value: &Value, class: &'a Class, named: bool) {
        let values = fields_of(self.world, value).map(|(_, value)| value.owned());
        let mut fields: Vec<_> = class.fields.iter().map(|field| &*field.name).zip(values).collect();
        if named {
            fields.sort_by_key(|&(name, _)| name);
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

pub(crate) fn append_with_holes(world: &World, out: &mut String, value: &Value, holes: Option<&mut Vec<Hole>>) {
    Printer { world, out, steps: Vec::new(), holes }.print(value, LONGEST);
    if out.len() > LONGEST {
        fatal(format_args!("the text of a value is longer than {LONGEST} bytes"));
    }
}

/// The text of `value`, without running the program's `toString` methods.
pub fn to_string(world: &World, value: &Value) -> String {
    let mut out = String::new();
    append_with_holes(world, &mut out, value, None);
    out
}

/// The same, as a string of the program.
#[inline]
pub fn to_str(world: &World, value: &Value) -> Str {
    match (value.as_str(), value.as_int()) {
        (Some(text), _) => text.clone(),
        (_, Some(number)) => Str::from_int(world, number),
        _ => Str::new(world, &to_string(world, value)),
    }
}

/// The start of the text of `value`, for a message.
pub fn excerpt(world: &World, value: &Value) -> String {
    let mut out = String::new();
    Printer { world, out: &mut out, steps: Vec::new(), holes: None }.print(value, EXCERPT_SIZE);
    shortened(out, EXCERPT_SIZE)
}

/// Ends a text in `...` after `limit` bytes.
pub(crate) fn shortened(mut text: String, limit: usize) -> String {
    if text.len() > limit {
        text.truncate(text.floor_char_boundary(limit));
        text += "...";
    }
    text
}

/// The text without a byte-order mark.
pub fn without_mark(text: &str) -> &str {
    text.strip_prefix('\u{FEFF}').unwrap_or(text)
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

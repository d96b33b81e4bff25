//! Shows values as they would be written, for `inspect`, assertions and reports. None of the program's code runs.

mod difference;
mod structure;

pub(crate) use difference::describe_difference;

use crate::text;
use crate::world::{Value, World};
use foldhash::HashSet;
use meguru_abi::class;
use std::fmt::Write;
use structure::{Label, Structure};

/// How many bytes of a value a report or an assertion shows.
pub(crate) const REPORT_SIZE: usize = 2000;

/// A compound value whose parts are being written. A stack of these stands in for recursion.
struct Open {
    /// Set if a cycle can pass through it.
    address: Option<u64>,
    parts: std::iter::Enumerate<std::vec::IntoIter<(Label, Value)>>,
    closer: &'static str,
}

struct Inspector<'w> {
    world: &'w World,
    out: String,
    open: Vec<Open>,
    /// The addresses in `open`.
    enclosing: HashSet<u64>,
}

/// Past `limit` bytes, the text is cut short and ends in `...`.
pub(crate) fn inspect(world: &World, value: &Value, limit: usize) -> String {
    let mut inspector = Inspector { world, out: String::new(), open: Vec::new(), enclosing: HashSet::default() };
    inspector.begin(value);
    while !inspector.open.is_empty() && inspector.out.len() <= limit {
        inspector.advance();
    }
    text::shortened(inspector.out, limit)
}

impl Inspector<'_> {
    fn begin(&mut self, value: &Value) {
        let Some(Structure { opener, parts, closer, is_mutable }) = Structure::of(self.world, value) else {
            return write_plain(self.world, value, &mut self.out);
        };
        self.out += &opener;
        let address = value.as_object().filter(|_| is_mutable).map(|object| object.word());
        if address.is_some_and(|address| !self.enclosing.insert(address)) {
            return self.out.extend(["...", closer]);
        }
        self.open.push(Open { address, parts: parts.into_iter().enumerate(), closer });
    }

    fn advance(&mut self) {
        let Some(innermost) = self.open.last_mut() else { return };
        let Some((index, (label, part))) = innermost.parts.next() else {
            self.out += innermost.closer;
            if let Some(address) = innermost.address {
                self.enclosing.remove(&address);
            }
            self.open.pop();
            return;
        };
        if index > 0 {
            self.out += ", ";
        }
        match label {
            Label::Index(_) | Label::Position(_) => {}
            Label::Field(name) => self.out.extend([&*name, ": "]),
            Label::Key(key) => self.out.extend([&*key, " => "]),
        }
        self.begin(&part);
    }
}

fn write_plain(world: &World, value: &Value, out: &mut String) {
    if let Some(text) = value.as_str() {
        write_quoted(text, out);
    } else if let Some(number) = value.as_float() {
        _ = write!(out, "{number:?}");
    } else {
        let (name, text) = (world.program().type_name(value.class()), text::to_string(world, value));
        // The text of bytes or of a big integer would pass for that of an array or a number.
        let is_native = value.as_object().is_some() && world.program().native(value.class()).is_some();
        if is_native && value.class() != class::ERROR && !text.ends_with(')') {
            out.extend([name, "(", &text, ")"]);
        } else {
            *out += &text;
        }
    }
}

fn write_quoted(text: &str, out: &mut String) {
    out.push('"');
    for character in text.chars() {
        match character {
            '"' | '\\' => out.extend(['\\', character]),
            '\n' => *out += "\\n",
            '\t' => *out += "\\t",
            '\r' => *out += "\\r",
            _ if is_invisible(character) => _ = write!(out, "\\u{:04X}", u32::from(character)),
            _ => out.push(character),
        }
    }
    out.push('"');
}

/// Controls, unusual spaces, and marks of direction and of byte order.
fn is_invisible(character: char) -> bool {
    let is_mark = matches!(character, '\u{200B}' | '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}' | '\u{FEFF}');
    is_mark || character.is_control() || character.is_whitespace() && character != ' '
}

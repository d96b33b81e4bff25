//! Tests of the heap and the built-in types. Each runs with the free lists and with the system allocator.

mod arrays;
mod failures;
mod files;
mod heap;
mod json;
mod maps;
mod strings;
mod values;

use crate::abi::{ClassId, Value, class};
use crate::array::Array;
use crate::image::{Class, ClassKind, Field, Image, Repr, Site, SourceFile};
use crate::program::{Options, Program};
use crate::string::Str;
use crate::value::Outcome;
use crate::world::World;
use std::sync::Arc;

/// An instance with its own text, the fields `next` and `other`, and an overflow map.
const NODE: ClassId = class::FIRST_OF_PROGRAM;
/// Two layouts of one tuple.
const PAIR: ClassId = NODE + 1;
const INT_PAIR: ClassId = NODE + 2;
/// The record `{x, y}`.
const POINT: ClassId = NODE + 3;
/// The variant `Span { lo, hi }`.
const SPAN: ClassId = NODE + 4;

fn described(name: &'static str, kind: ClassKind, shape: u32, fields: &[(&'static str, Repr)]) -> Class {
    let mut size = 8;
    let place = |&(name, repr): &(&'static str, Repr)| {
        let offset = size;
        size += repr.size();
        Field { name: name.into(), offset, repr }
    };
    let fields = fields.iter().map(place).collect();
    Class { name: name.into(), origin: None, kind, shape, size, fields }
}

fn image() -> Image {
    use Repr::{Float, Int, Pair, Word};
    let node = ClassKind::Instance { ancestors: vec!["Base".into()], has_own_text: true, overflow: Some(32) };
    let span = ClassKind::Variant { enum_name: "Token".into(), named_fields: true };
    let site = |offset, function: &'static str, error| Site {
        file: Some(0),
        offset,
        function: function.into(),
        caller: None,
        error,
    };
    let check = (crate::image::ErrorKind::TypeError, "cannot add {type} and {value}".into());
    Image {
        classes: vec![
            described("Node", node, 0, &[("next", Word), ("other", Pair), ("#more", Word)]),
            described("", ClassKind::Tuple, 1, &[("0", Pair), ("1", Pair)]),
            described("", ClassKind::Tuple, 1, &[("0", Int), ("1", Float)]),
            described("", ClassKind::Record, 2, &[("x", Pair), ("y", Pair)]),
            described("Span", span, 3, &[("lo", Int), ("hi", Int)]),
        ],
        literals: vec!["a literal on the heap".into()],
        statics: vec![NODE],
        sites: vec![vec![site(11, "f", Some(check)), site(15, "f", None), site(21, "main", None)]],
        files: vec![SourceFile { path: "app.hako".into(), text: "fn f() {\r\n\té+ f() }\nf()".into() }],
        ..Image::default()
    }
}

/// Runs `test`, and checks that it freed all that it made.
fn in_world(test: impl Fn(&mut World)) {
    for system_allocator in [false, true] {
        let mut world = World::new(Arc::new(Program::new(image(), Options { system_allocator, ..Options::default() })));
        test(&mut world);
        world.finish();
        assert_eq!(world.heap.allocated, world.heap.freed, "objects leaked");
        assert!(!system_allocator || world.heap.taken == 0, "buffers leaked");
    }
}

/// A value of a class of the program, which takes over `values`.
fn build(world: &mut World, class: ClassId, values: &[Value]) -> Value {
    let built = world.instantiate(class);
    for (field, &value) in world.class(class).fields.iter().zip(values) {
        built.as_object().unwrap().replace_field(field, value);
    }
    built
}

fn array(world: &mut World, values: &[Value]) -> Value {
    let mut array = Array::create(world);
    values.iter().for_each(|&value| array.push(world, value));
    array.into()
}

fn short(text: &str) -> Str {
    Str::from_word(crate::abi::short_string(text).unwrap())
}

/// The text of a value, which it releases.
fn consume(world: &mut World, value: impl Into<Value>) -> String {
    let (value, mut text) = (value.into(), String::new());
    crate::text::append(world, &mut text, value);
    world.release(value);
    text
}

/// The text of the result, or of the error that was thrown.
fn outcome<T: crate::builtins::Returned>(world: &mut World, outcome: Outcome<T>) -> String {
    match outcome {
        Ok(result) => consume(world, result.into_value()),
        Err(signal) => {
            let failure = signal.failure().unwrap();
            let text = consume(world, failure.value.retain());
            world.release(failure);
            text
        }
    }
}

#[test]
fn builtins_that_programs_can_name_are_documented() {
    for builtin in crate::catalog().builtins().map(|(_, builtin)| builtin) {
        let is_public = !builtin.methods.is_empty() || !builtin.functions.is_empty();
        assert_eq!(is_public, !builtin.doc.is_empty(), "{}", builtin.name);
    }
}

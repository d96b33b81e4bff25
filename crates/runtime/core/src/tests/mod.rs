//! Tests of the heap and the built-in types. Each runs with the free lists and with the system allocator.

mod arrays;
mod failures;
mod heap;
mod maps;
mod natives;
mod strings;
mod values;

use crate::methods::{arrays::*, failures::*, maps::*, numbers::*, objects::*, operators::*, strings::*};
use crate::*;
use meguru_abi::image::{Class, ClassKind, Field, Image, Repr, Site, SourceFile};
use meguru_abi::{ClassId, class};
use std::sync::Arc;

/// An instance with its own text, the fields `next` and `other`, and an overflow map.
const NODE: ClassId = natives::CLASSES[natives::CLASSES.len() - 1].0 + 1;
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
    let node = ClassKind::Instance {
        ancestors: vec!["Base".into()],
        has_own_text: true,
        overflow: Some(32),
        declared: Vec::new(),
        in_library: false,
    };
    let span = ClassKind::Variant { enum_name: "Token".into(), named_fields: true };
    let site = |offset, function: &'static str, error| Site {
        file: Some(0),
        offset,
        function: function.into(),
        caller: None,
        error,
    };
    let check = (ErrorKind::TypeError, "cannot add {type} and {value}".into());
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
        tracked: (0..=SPAN).collect(),
        sites: vec![vec![site(11, "f", Some(check)), site(15, "f", None), site(21, "main", None)]],
        files: vec![SourceFile { path: "app.hako".into(), text: "fn f() {\r\n\té+ f() }\nf()".into() }],
        ..Image::default()
    }
}

/// Runs `test`, and checks that it freed all that it made.
fn in_world(test: impl Fn(&World)) {
    for system_allocator in [false, true] {
        let options = Options { system_allocator, ..Options::default() };
        let program = Arc::new(Program::new(image(), class_table(natives::CLASSES), options));
        // SAFETY: no code runs but the test's, whose handles are gone when it returns.
        unsafe {
            let world = World::new(program);
            world.enter();
            test(&world);
            world.finish();
            assert_eq!(world.counts().allocated, world.counts().freed, "objects leaked");
            assert!(!system_allocator || world.heap.taken() == 0, "buffers leaked");
        }
    }
}

/// A value of a class of the program, whose first fields are `values`.
fn build<const N: usize>(world: &World, class: ClassId, values: [Value; N]) -> Value {
    // SAFETY: the tests pass values that the fields admit.
    unsafe {
        let built = world.instantiate(class);
        for (field, value) in world.program().class(class).unwrap().fields.iter().zip(values) {
            built.as_object().unwrap().replace_field(field, value.into_raw());
        }
        built
    }
}

fn array<const N: usize>(world: &World, values: [Value; N]) -> Handle<Array> {
    let array = Array::create(world);
    for value in values {
        array.push(world, value);
    }
    array
}

/// Stores `target` in a field of a node, or at an index of an array or map, as generated code would.
fn link(world: &World, holder: &Value, place: usize, target: Value) {
    let (object, target) = (holder.as_object().unwrap(), Element(target));
    // SAFETY: a node has an overflow field, and the store is over before the collector runs.
    unsafe {
        match holder.class() {
            NODE => set_field(world, object, &short(["next", "extra"][place]), target),
            class::MAP => map_set_int(world, holder.downcast::<Map>().unwrap(), place as i64, target).unwrap(),
            _ => array_set(world, holder.downcast::<Array>().unwrap(), place as i64, target).unwrap(),
        }
        world.heap.collect_if_due();
    }
}

fn int(number: i64) -> Value {
    number.into()
}

fn short(text: &str) -> Str {
    World::with_current(|world| Str::new(world, text))
}

fn consume(world: &World, value: impl Into<Value>) -> String {
    crate::text::to_string(world, &value.into())
}

/// The text of the result, or of the error that was thrown.
fn outcome(world: &World, outcome: Outcome<impl Into<Value>>) -> String {
    consume(world, outcome.map_or_else(|signal| signal.failure().unwrap().value(), Into::into))
}

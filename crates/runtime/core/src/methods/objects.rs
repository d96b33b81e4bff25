//! The fields, the finalising and the text of objects whose classes the compiler does not know.

use crate::array::Array;
use crate::builtins;
use crate::declare::Element;
use crate::heap::{Mark, Object};
use crate::record::{self, OpenRecord, field_values, find_field, is_instance};
use crate::string::{LONGEST, Str};
use crate::text::Hole;
use crate::world::{Handle, Outcome, Value};
use meguru_abi::image::ErrorKind;

builtins! {
    fn get_field(world, object: &Value, name: &Str) -> Option<Element> {
        find_field(world, object, name).map(Element)
    }

    fn has_field(world, object: &Value, name: &Str) -> bool {
        find_field(world, object, name).is_some()
    }

    /// # Safety
    /// The object is an instance with an overflow field, and its fields can represent the value.
    #[effects(MUTATES)]
    unsafe fn set_field(world, object: Object, name: &Str, value: Element) {
        // SAFETY: as the caller promises.
        unsafe { record::set_field(world, &object.to_value(), name, value.0) }
    }

    fn record_with(world, record: &Value, name: &Str, value: Element) -> Outcome<Handle<OpenRecord>> {
        let copy = OpenRecord::with(world, record, name, value.0);
        copy.ok_or_else(|| world.type_error("only a record can be updated, not {type}", [record]))
    }

    #[effects(MUTATES)]
    fn begin_fini(world, instance: &Value) -> bool {
        match instance.as_object() {
            Some(object) if is_instance(world, instance) && !object.is(Mark::FINALISING) => {
                object.mark(Mark::FINALISING);
                true
            }
            _ => false,
        }
    }

    #[effects(MUTATES)]
    fn end_fini(world, instance: &Value) {
        if let Some(object) = instance.as_object().filter(|_| is_instance(world, instance)) {
            object.mark(Mark::FINALISED);
        }
    }

    fn held_instances(world, holder: &Value) -> Handle<Array> {
        let held = Array::create(world);
        if is_instance(world, holder) {
            for value in field_values(world, holder).into_iter().rev().filter(|value| is_instance(world, value)) {
                held.push(world, value);
            }
        }
        held
    }

    fn text(world, value: &Value) -> Str {
        crate::text::to_str(world, value)
    }

    /// The text in pieces, with each instance that has a text of its own in its place.
    fn text_parts(world, value: &Value) -> Handle<Array> {
        let (mut out, mut holes) = (String::new(), Vec::new());
        crate::text::append_with_holes(world, &mut out, value, Some(&mut holes));
        let parts = Array::create(world);
        let push_text = |text: &str| {
            if !text.is_empty() {
                parts.push(world, Str::new(world, text).into());
            }
        };
        let mut start = 0;
        for Hole { offset, instance } in holes {
            push_text(&out[start..offset]);
            parts.push(world, instance);
            start = offset;
        }
        push_text(&out[start..]);
        parts
    }

    fn inspect(world, value: &Value) -> Outcome<Str> {
        match crate::inspect::inspect(world, value, LONGEST) {
            text if text.len() <= LONGEST => Ok(Str::new(world, &text)),
            _ => Err(world.throw(ErrorKind::ValueError, format!("this value takes more than {LONGEST} bytes to show"))),
        }
    }

    fn describe_difference(world, left: &Value, right: &Value) -> Str {
        Str::new(world, &crate::inspect::describe_difference(world, left, right))
    }
}

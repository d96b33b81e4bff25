//! JSON. Objects are read as maps, and maps and records are written as objects.

#![forbid(unsafe_code)]

mod read;
mod shapes;
#[cfg(test)]
mod tests;
mod write;

use meguru_core::abi::signature::Ty;
use meguru_core::text::without_mark;
use meguru_core::{ErrorKind, Handle, Outcome, Str, Value, builtins};
use shapes::Shapes;

crate::subject! {
    classes: [Shapes],
    builtins: [BUILTINS],
    hako: ["json.hako"],
}

const WIDEST_INDENT: i64 = 16;

builtins! {
    #[effects(EXTERNAL)]
    fn json_shapes(world) -> Handle<Shapes> {
        Handle::new(world, Shapes::default())
    }

    #[result(Ty::Json)]
    fn json_parse(world, text: &Str, shapes: &Shapes) -> Outcome<Value> {
        read::parse(world, without_mark(text), shapes)
    }

    /// An `indent` of 0 gives one line.
    fn json_stringify(world, value: &Value, indent: i64) -> Outcome<Str> {
        if !(0..=WIDEST_INDENT).contains(&indent) {
            return Err(world.throw(ErrorKind::ValueError, format!("an indent is from 0 to {WIDEST_INDENT}, not {indent}")));
        }
        Ok(Str::new(world, &write::stringify(world, value, indent as usize)?))
    }
}

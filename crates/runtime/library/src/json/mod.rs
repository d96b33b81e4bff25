//! JSON. Objects are read as maps, and maps and records are written as objects.

#![forbid(unsafe_code)]

mod read;
#[cfg(test)]
mod tests;
mod write;

use meguru_core::abi::signature::Ty;
use meguru_core::text::without_mark;
use meguru_core::{ErrorKind, Outcome, Str, Value, builtins};

crate::subject! {
    classes: [],
    builtins: [BUILTINS],
    hako: ["json.hako"],
}

const WIDEST_INDENT: i64 = 16;

builtins! {
    #[result(Ty::Json)]
    fn json_parse(world, text: &Str) -> Outcome<Value> {
        read::parse(world, without_mark(text))
    }

    /// An `indent` of 0 gives one line.
    fn json_stringify(world, value: &Value, indent: i64) -> Outcome<Str> {
        if !(0..=WIDEST_INDENT).contains(&indent) {
            return Err(world.throw(ErrorKind::ValueError, format!("an indent is from 0 to {WIDEST_INDENT}, not {indent}")));
        }
        Ok(Str::new(world, &write::stringify(world, value, indent as usize)?))
    }
}

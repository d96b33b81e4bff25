//! JSON. Objects are read as maps, and maps and records are written as objects.

mod read;
mod write;

use crate::abi::Value;
use crate::builtins;
use crate::image::ErrorKind;
use crate::signature::Ty;
use crate::string::Str;
use crate::value::Outcome;

const WIDEST_INDENT: i64 = 16;

builtins! {
    #[result(Ty::Json)]
    fn json_parse(world, text: Str) -> Outcome<Value> {
        read::parse(world, crate::input::without_mark(&text))
    }

    /// An `indent` of 0 gives one line.
    fn json_stringify(world, value: Value, indent: i64) -> Outcome<Str> {
        if !(0..=WIDEST_INDENT).contains(&indent) {
            return Err(world.throw(ErrorKind::ValueError, format!("an indent is from 0 to {WIDEST_INDENT}, not {indent}")));
        }
        match write::stringify(world, value, indent as usize) {
            Ok(text) => Ok(Str::new(world, &text)),
            Err((kind, message)) => Err(world.throw(kind, message)),
        }
    }
}

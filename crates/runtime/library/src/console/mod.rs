//! The standard streams.

#![forbid(unsafe_code)]

mod input;

use crate::bytes::Data;
use meguru_core::host::output::{self, error_line, flush};
use meguru_core::{Outcome, Text, Value, World, builtins};
use meguru_tasks::end_for_closed_output;

crate::subject! {
    classes: [],
    builtins: [BUILTINS, input::BUILTINS],
    hako: ["console.hako"],
}

#[inline]
fn print_text(world: &World, text: &str, end: &str) {
    if !output::print(text, end) {
        end_for_closed_output(world);
    }
}

builtins! {
    #[effects(EXTERNAL)]
    fn print_bytes(world, bytes: &Value) -> Outcome<()> {
        let is_open = output::print_bytes(&Data::of(world, bytes)?, b"");
        if !is_open {
            end_for_closed_output(world);
        }
        Ok(())
    }

    #[effects(EXTERNAL)]
    fn print_error_bytes(world, bytes: &Value) -> Outcome<()> {
        output::error_bytes(&Data::of(world, bytes)?);
        Ok(())
    }

    /// Writes the text of `value` and a newline to standard output.
    #[functions("print", "println")]
    #[effects(EXTERNAL)]
    fn print(world, value: Text) {
        print_text(world, &value, "\n");
    }

    #[effects(EXTERNAL)]
    fn print_unended(world, value: Text) {
        print_text(world, &value, "");
    }

    #[effects(EXTERNAL)]
    fn print_error(_world, value: Text) {
        error_line(&value);
    }

    /// Writes `Error: ` and the text of `value` to standard error, and goes on.
    #[functions("error")]
    #[effects(EXTERNAL)]
    fn error(_world, value: Text) {
        error_line(&format!("Error: {}", value.0));
    }

    #[effects(EXTERNAL)]
    fn flush_output(_world) {
        flush();
    }
}

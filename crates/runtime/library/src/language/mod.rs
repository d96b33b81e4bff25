//! The parts of the language and of its own boxes that are written in Hako.

#![forbid(unsafe_code)]

mod format;

crate::subject! {
    classes: [],
    builtins: [format::BUILTINS],
    hako: ["language.hako", "core.hako", "collections.hako", "assert.hako"],
}

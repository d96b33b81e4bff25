//! The parts of the language and of its own boxes that are written in Hako.

#![forbid(unsafe_code)]

crate::subject! {
    classes: [],
    builtins: [],
    hako: ["language.hako", "core.hako", "collections.hako", "assert.hako"],
}

//! Functions of numbers.

#![forbid(unsafe_code)]

crate::subject! {
    classes: [],
    builtins: [],
    hako: ["math.hako"],
}

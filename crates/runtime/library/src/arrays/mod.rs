//! Filling, comparing, grouping and searching arrays.

#![forbid(unsafe_code)]

crate::subject! {
    classes: [],
    builtins: [],
    hako: ["arrays.hako"],
}

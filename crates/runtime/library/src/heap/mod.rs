//! A priority queue.

#![forbid(unsafe_code)]

crate::subject! {
    classes: [],
    builtins: [],
    hako: ["heap.hako"],
}

//! Command lines.

#![forbid(unsafe_code)]

crate::subject! {
    classes: [],
    builtins: [],
    hako: ["args.hako"],
}

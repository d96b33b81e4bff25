//! The built-ins of the language's own types.

pub(crate) mod arrays;
pub(crate) mod failures;
pub(crate) mod maps;
pub(crate) mod memory;
pub(crate) mod numbers;
pub(crate) mod objects;
pub(crate) mod operators;
pub(crate) mod strings;

use meguru_abi::signature::Builtin;

pub const BUILTINS: &[&[Builtin]] = &[
    arrays::BUILTINS,
    failures::BUILTINS,
    maps::BUILTINS,
    memory::BUILTINS,
    numbers::BUILTINS,
    objects::BUILTINS,
    operators::BUILTINS,
    strings::BUILTINS,
];

//! What a compiled Hako program needs while it runs. This crate knows nothing of the compiler.

pub mod abi;
pub mod array;
pub mod builtins;
pub mod equality;
pub mod failure;
pub mod handle;
pub mod heap;
pub mod image;
pub mod input;
pub mod map;
pub mod number;
pub mod object;
pub mod operators;
pub mod output;
pub mod program;
pub mod record;
pub mod signature;
pub mod string;
pub mod system;
pub mod text;
pub mod value;
pub mod weak;
pub mod world;

/// The part of the standard library that is written in Hako: each file's name and text.
pub const LIBRARY: &[(&str, &str)] = &[
    ("language.hako", include_str!("../library/language.hako")),
];

/// The hooks that the data half calls. `pub mod control;` takes the place of this block.
pub mod control {
    use crate::{object::Object, signature::Builtin, world::World};

    #[derive(Default)]
    pub struct Control {}
    pub const BUILTINS: &[Builtin] = &[];
    /// Releases the contents of a dead object and frees it, by `Native::free` or `World::free_with_fields`.
    pub fn destroy(world: &mut World, object: Object) {
        world.free_with_fields(object);
    }
    /// Visits each counted reference that the object holds.
    pub fn children(_world: &World, _object: Object, _visit: &mut dyn FnMut(Object)) {}
    /// If this garbage has handlers to run, retains it, queues its cancellation and gives true.
    pub fn rescue(_world: &mut World, _object: Object) -> bool {
        false
    }
}

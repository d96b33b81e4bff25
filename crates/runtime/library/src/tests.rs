//! What the tests of the subjects share.

use meguru_core::abi::image::Image;
use meguru_core::{Options, Outcome, Program, Value, World, text};
use std::sync::Arc;

/// Runs `test` in a world without a scheduler, and checks that it freed all that it made.
pub fn in_world(test: impl FnOnce(&World)) {
    let program = Arc::new(Program::new(Image::default(), crate::classes(), Options::default()));
    // SAFETY: no code runs but the test's, which does not wait, and whose handles are gone when it returns.
    unsafe {
        let world = World::new(program);
        world.enter();
        test(&world);
        world.finish();
        assert_eq!(world.counts().allocated, world.counts().freed, "objects leaked");
    }
}

/// The text of the result, or of the error that was thrown.
pub fn outcome(world: &World, outcome: Outcome<impl Into<Value>>) -> String {
    text::to_string(world, &outcome.map_or_else(|signal| signal.failure().unwrap().value(), Into::into))
}

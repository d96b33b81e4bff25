use super::*;
use crate::builtins::{Own, Raw};
use crate::failure::*;

#[test]
fn a_report_shows_the_line_and_folds_a_deep_chain() {
    in_world(|world| {
        let failure = fail(world, Raw(0), Value::int(1), true.into());
        let word = Raw(failure.object().word());
        (0..10_000).for_each(|_| trace(world, word, Raw(1)));
        trace(world, word, Raw(2));
        let expected = "\
error: TypeError: cannot add IntegerBox and true
 --> app.hako:2:2
2 | \té+ f() }
  | \t^
  at f (app.hako:2:2)
  at f (app.hako:2:5)
  ... the same call 254 more times
  ... 9490 more calls
  at f (app.hako:2:5)
  ... the same call 254 more times
  at main (app.hako:3:1)";
        assert_eq!(report(world, failure), expected);
        world.release(failure);
    });
}

#[test]
fn a_failure_that_replaces_a_cancellation_cannot_be_caught() {
    in_world(|world| {
        let [first, second] = [1, 2].map(|value| Raw(raise(world, Own(Value::int(value)), Raw(2)).object().word()));
        assert!(failure_is_catchable(world, first));
        failure_replace(world, first, Raw(crate::abi::CANCEL));
        let newest = failure_replace(world, second, first);
        assert!(!failure_is_catchable(world, second));
        assert!(report(world, crate::object::Native::cast(newest).unwrap()).contains("it replaced: 1"));
        world.release(newest);
    });
}

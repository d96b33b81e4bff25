use super::*;

#[test]
fn a_report_shows_the_line_and_folds_a_deep_chain() {
    in_world(|world| {
        let signal = Signal::from(fail(world, Raw(0), &int(1), &true.into()));
        for _ in 0..10_000 {
            trace(world, &signal, Raw(1));
        }
        trace(world, &signal, Raw(2));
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
        assert_eq!(signal.failure().unwrap().report(world), expected);
    });
}

#[test]
fn a_failure_that_replaces_a_cancellation_cannot_be_caught() {
    in_world(|world| {
        let [first, second] = [1, 2].map(|value| Signal::from(raise(world, int(value), Raw(2))));
        assert!(failure_is_catchable(world, &first));
        let newest = failure_replace(world, second, failure_replace(world, first, Signal::CANCEL));
        assert!(!failure_is_catchable(world, &newest));
        assert!(newest.failure().unwrap().report(world).contains("it replaced: 1"));
    });
}

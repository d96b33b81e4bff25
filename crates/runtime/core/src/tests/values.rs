use super::*;

#[test]
fn values_print_as_the_language_says() {
    in_world(|world| {
        let parts = [
            build(world, INT_PAIR, [int(-3), 1e21.into()]),
            build(world, POINT, [(-0.0).into(), true.into()]),
            build(world, SPAN, [int(1), int(4)]),
            build(world, NODE, []),
        ];
        let all = Value::from(array(world, parts));
        link(world, &all, 4, all.clone());
        let classes: Vec<_> = text_parts(world, &all).iter().map(|part| part.class()).collect();
        assert_eq!(classes, [class::STRING, NODE, class::STRING]);
        let expected = "[(-3, 1000000000000000000000), {x: -0, y: true}, Span {hi: 4, lo: 1}, Node(), [...]]";
        assert_eq!(consume(world, all), expected);
    });
}

#[test]
fn equality_is_exact_and_ignores_layout() {
    in_world(|world| {
        assert!(equal(world, &int(1), &1.0.into()));
        assert!(!equal(world, &int(i64::MAX), &(i64::MAX as f64).into()));
        assert!(!equal(world, &int(0), &Value::NULL));
        let [pair, int_pair, point] = [PAIR, INT_PAIR, POINT].map(|class| build(world, class, [int(1), 2.0.into()]));
        let open = record_with(world, &point, &short("y"), Element(int(2))).unwrap().into();
        assert!(equal(world, &pair, &int_pair) && equal(world, &open, &point));
        assert!(!equal(world, &pair, &point) && !equal(world, &pair, &open));
        let [left, right] = [[pair, point], [int_pair, open]].map(|values| array(world, values).into());
        assert!(!equal(world, &left, &right) && equal_content(world, &left, &right));
        assert_eq!(consume(world, left), consume(world, right));
    });
}

#[test]
fn heavily_shared_values_are_compared_quickly() {
    in_world(|world| {
        let double = || (0..200).fold(Value::NULL, |inner, _| build(world, PAIR, [inner.clone(), inner]));
        assert!(equal(world, &double(), &double()));
    });
}

#[test]
fn fields_outside_the_layout_are_found_and_finalised() {
    in_world(|world| {
        let [holder, first, second] = [NODE; 3].map(|class| build(world, class, []));
        link(world, &holder, 0, first.clone());
        link(world, &holder, 1, second.clone());
        assert_eq!(
            ["next", "extra", "#more", "no"].map(|name| has_field(world, &holder, &short(name))),
            [true, true, false, false]
        );
        assert_eq!(held_instances(world, &holder).iter().collect::<Vec<_>>(), [second, first]);
        let weak = weak_new(world, &holder).unwrap().into();
        assert!(begin_fini(world, &holder) && !begin_fini(world, &holder) && !equal(world, &weak, &Value::NULL));
        end_fini(world, &holder);
        assert!(equal(world, &weak, &Value::NULL));
    });
}

#[test]
fn numbers_handle_their_edges() {
    in_world(|world| {
        for (number, decimals, expected) in [(2.5, 0, "3"), (-0.125, 2, "-0.13"), (1.005, 2, "1.00"), (1.0, 3, "1.000")]
        {
            let text = float_to_fixed(world, number, decimals);
            assert_eq!(outcome(world, text), expected);
        }
        let text = int_to_radix(world, i64::MIN, 16);
        assert_eq!(outcome(world, text), "-8000000000000000");
    });
}

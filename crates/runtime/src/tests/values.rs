use super::*;
use crate::builtins::{Element, Own};
use crate::equality::{equal, equal_content};
use crate::object::Native;
use crate::record::*;

#[test]
fn values_print_as_the_language_says() {
    in_world(|world| {
        let parts = [
            build(world, INT_PAIR, &[Value::int(-3), Value::float(1e21)]),
            build(world, POINT, &[Value::float(-0.0), true.into()]),
            build(world, SPAN, &[Value::int(1), Value::int(4)]),
            world.instantiate(NODE),
        ];
        let all = array(world, &parts);
        let mut list = Native::<Array>::cast(all).unwrap();
        list.push(world, all.retain());
        world.suspect(list.object());
        let parts = crate::text::text_parts(world, all);
        assert_eq!(parts.iter().map(Value::class).collect::<Vec<_>>(), [class::STRING, NODE, class::STRING]);
        world.release(parts);
        let expected = "[(-3, 1000000000000000000000), {x: -0, y: true}, Span {hi: 4, lo: 1}, Node(), [...]]";
        assert_eq!(consume(world, all), expected);
    });
}

#[test]
fn equality_is_exact_and_ignores_layout() {
    in_world(|world| {
        assert!(equal(world, Value::int(1), Value::float(1.0)));
        assert!(!equal(world, Value::int(i64::MAX), Value::float(i64::MAX as f64)));
        assert!(!equal(world, Value::int(0), Value::NULL));
        let numbers = [Value::int(1), Value::float(2.0)];
        let [pair, int_pair, point] = [PAIR, INT_PAIR, POINT].map(|class| build(world, class, &numbers));
        let open = record_with(world, point, short("y"), Own(Element(Value::int(2)))).unwrap().into();
        assert!(equal(world, pair, int_pair) && equal(world, open, point));
        assert!(!equal(world, pair, point) && !equal(world, pair, open));
        let [left, right] = [[pair, point], [int_pair, open]].map(|values| array(world, &values));
        assert!(!equal(world, left, right) && equal_content(world, left, right));
        assert_eq!(consume(world, left), consume(world, right));
    });
}

#[test]
fn heavily_shared_values_are_compared_quickly() {
    in_world(|world| {
        let mut double = || (0..200).fold(Value::NULL, |inner, _| build(world, PAIR, &[inner.retain(), inner]));
        let (left, right) = (double(), double());
        assert!(equal(world, left, right));
        [left, right].into_iter().for_each(|value| world.release(value));
    });
}

#[test]
fn fields_outside_the_layout_are_found_and_finalised() {
    in_world(|world| {
        let [holder, first, second] = [NODE; 3].map(|class| world.instantiate(class));
        set_field(world, holder.as_object().unwrap(), short("next"), Own(Element(first)));
        set_field(world, holder.as_object().unwrap(), short("extra"), Own(Element(second)));
        assert_eq!(
            ["next", "extra", "#more", "no"].map(|name| has_field(world, holder, short(name))),
            [true, true, false, false]
        );
        let held = held_instances(world, holder);
        assert_eq!(held.iter().collect::<Vec<_>>(), [second, first]);
        let weak = crate::weak::weak_new(world, holder).unwrap().into();
        assert!(begin_fini(world, holder) && !begin_fini(world, holder) && !equal(world, weak, Value::NULL));
        end_fini(world, holder);
        assert!(equal(world, weak, Value::NULL));
        [held.into(), weak, holder].into_iter().for_each(|value| world.release(value));
    });
}

#[test]
fn numbers_handle_their_edges() {
    use crate::number::{float_to_fixed, int_to_radix};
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

use super::*;
use crate::builtins::{Element, Own};
use crate::map::methods::{map_new, map_set_int};
use crate::object::Object;
use crate::record::set_field;
use crate::weak::weak_new;
use std::collections::{HashMap, HashSet};

/// Stores a new reference to `target` in one of two places of a node, array or map, as generated code would.
fn link(world: &mut World, holder: Object, place: usize, target: Value) {
    let target = Own(Element(target.retain()));
    match holder.class() {
        NODE => set_field(world, holder, short(["next", "extra"][place]), target),
        class::MAP => map_set_int(world, crate::object::Native::of(holder), place as i64, target).unwrap(),
        _ => crate::array::methods::array_set(world, crate::object::Native::of(holder), place as i64, target).unwrap(),
    }
    world.suspect(holder);
}

#[test]
fn collection_frees_exactly_what_is_unreachable() {
    in_world(|world| {
        for seed in 0..300 {
            let rng = &mut fastrand::Rng::with_seed(seed);
            let make = |_| match rng.u8(..3) {
                0 => world.instantiate(NODE),
                1 => map_new(world, 3).into(),
                _ => array(world, &[Value::int(0), Value::NULL]),
            };
            let objects: Vec<Value> = (0..30).map(make).collect();
            let weaks: Vec<_> = objects.iter().map(|&object| weak_new(world, object).unwrap()).collect();
            let mut edges = HashMap::new();
            for _ in 0..rng.usize(..70) {
                let (holder, place, target) = (rng.usize(..30), rng.usize(..2), rng.usize(..30));
                link(world, objects[holder].as_object().unwrap(), place, objects[target]);
                edges.insert((holder, place), target);
            }
            for dropped in [3..30, 0..3] {
                let mut pending: Vec<usize> = (0..dropped.start).collect();
                objects[dropped].iter().for_each(|&object| world.release(object));
                world.collect_cycles();
                let mut reachable = HashSet::new();
                while let Some(index) = pending.pop() {
                    if reachable.insert(index) {
                        pending.extend((0..2).filter_map(|place| edges.get(&(index, place))));
                    }
                }
                assert_eq!((0..30).filter(|&index| weaks[index].target().is_some()).collect::<HashSet<_>>(), reachable);
            }
            weaks.into_iter().for_each(|weak| world.release(weak));
        }
    });
}

#[test]
fn dropped_cycles_do_not_pile_up() {
    in_world(|world| {
        for (turns, payload) in [(300_000, 0), (500, 100_000)] {
            for _ in 0..turns {
                let payload = Array::filled(world, payload, Value::int(0)).into();
                let first = build(world, NODE, &[Value::NULL, payload]);
                let second = build(world, NODE, &[first]);
                link(world, first.as_object().unwrap(), 0, second);
                world.release(second);
                assert!(world.heap.taken < 16 << 20);
            }
        }
    });
}

#[test]
fn deep_structures_are_compared_printed_collected_and_freed() {
    in_world(|world| {
        let mut nest = || (0..200_000).fold(Value::NULL, |inner, _| build(world, PAIR, &[inner, Value::int(1)]));
        let (left, right) = (nest(), nest());
        assert!(crate::equality::equal(world, left, right));
        assert_eq!(consume(world, left).len(), 4 + 200_000 * 5);
        let node = build(world, NODE, &[Value::NULL, right]);
        let arrays = (0..200_000).fold(node, |inner, _| array(world, &[inner]));
        link(world, node.as_object().unwrap(), 0, arrays);
        world.release(arrays);
    });
}

use super::*;
use std::collections::{HashMap, HashSet};

#[test]
fn collection_frees_exactly_what_is_unreachable() {
    in_world(|world| {
        for seed in 0..300 {
            let rng = &mut fastrand::Rng::with_seed(seed);
            let make = |_| match rng.u8(..3) {
                0 => build(world, NODE, []),
                1 => map_new(world, 3).into(),
                _ => array(world, [int(0), Value::NULL]).into(),
            };
            let mut objects: Vec<Value> = (0..30).map(make).collect();
            let weaks: Vec<_> = objects.iter().map(|object| weak_new(world, object).unwrap()).collect();
            let mut edges = HashMap::new();
            for _ in 0..rng.usize(..70) {
                let (holder, place, target) = (rng.usize(..30), rng.usize(..2), rng.usize(..30));
                link(world, &objects[holder], place, objects[target].clone());
                edges.insert((holder, place), target);
            }
            for kept in [3, 0] {
                let mut pending: Vec<usize> = (0..kept).collect();
                objects.truncate(kept);
                // SAFETY: no object is being changed.
                unsafe { world.heap.collect_cycles() };
                let mut reachable = HashSet::new();
                while let Some(index) = pending.pop() {
                    if reachable.insert(index) {
                        pending.extend((0..2).filter_map(|place| edges.get(&(index, place))));
                    }
                }
                assert_eq!((0..30).filter(|&index| weaks[index].target().is_some()).collect::<HashSet<_>>(), reachable);
            }
        }
    });
}

#[test]
fn dropped_cycles_do_not_pile_up() {
    in_world(|world| {
        for (turns, payload) in [(300_000, 0), (500, 100_000)] {
            for _ in 0..turns {
                let first = build(world, NODE, [Value::NULL, Array::filled(world, payload, &int(0)).into()]);
                link(world, &first, 0, build(world, NODE, [first.clone()]));
                assert!(world.heap.taken() < 16 << 20);
            }
        }
    });
}

#[test]
fn deep_structures_are_compared_printed_collected_and_freed() {
    in_world(|world| {
        let nest = || (0..200_000).fold(Value::NULL, |inner, _| build(world, PAIR, [inner, int(1)]));
        let (left, right) = (nest(), nest());
        assert!(equal(world, &left, &right));
        assert_eq!(consume(world, left).len(), 4 + 200_000 * 5);
        let node = build(world, NODE, [Value::NULL, right]);
        link(world, &node, 0, (0..200_000).fold(node.clone(), |inner, _| array(world, [inner]).into()));
    });
}

#[test]
fn an_old_heap_keeps_new_objects_together_and_its_pages_change_size() {
    in_world(|world| {
        let (rng, at_start) = (&mut fastrand::Rng::with_seed(1), world.heap.taken());
        for length in [1, 1, 9, 20] {
            let mut arrays: Vec<_> = (0..20_000).map(|_| Array::filled(world, length, &int(0))).collect();
            let follows =
                |[one, next]: &[Handle<Array>; 2]| next.object().word().wrapping_sub(one.object().word()) < 256;
            let in_order = arrays.array_windows().filter(|&pair| follows(pair)).count();
            assert!(world.program().options.system_allocator || in_order > 19_000, "{in_order}");
            rng.shuffle(&mut arrays);
            drop(arrays);
            assert!(world.heap.taken() < at_start + 100_000);
        }
    });
}

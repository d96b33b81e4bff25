use super::*;
use crate::abi::{TAG_FLOAT, TAG_INT, array};
use crate::array::methods::*;
use crate::builtins::{Element, Own};
use crate::object::Native;
use fastrand::Rng;

#[test]
fn arrays_match_a_model() {
    in_world(|world| {
        let text = Value::from(Str::new(world, "a counted string"));
        for seed in 0..200 {
            let rng = &mut Rng::with_seed(seed);
            let (mut array, mut model) = (Array::create(world), Vec::new());
            for step in 0..400 {
                let kind = if step < seed { seed } else { seed + rng.u64(..=seed % 2 * 2) };
                let value = [Value::int(step as i64), Value::float(step as f64), text][kind as usize % 3];
                let anywhere = rng.usize(..=model.len());
                let index = *rng.choice(&[0, anywhere, model.len()]).unwrap();
                match rng.u8(..100) {
                    0..50 => {
                        array_insert(world, array, index as i64, Own(Element(value.retain()))).unwrap();
                        model.insert(index, value);
                    }
                    50..75 => {
                        let removed = array.remove(index).inspect(|&removed| world.release(removed));
                        assert_eq!(removed, (index < model.len()).then(|| model.remove(index)));
                    }
                    75..95 => {
                        array_set(world, array, index as i64, Own(Element(value.retain()))).unwrap();
                        model.splice(index..model.len().min(index + 1), [value]);
                    }
                    95..98 => {
                        array_reverse(world, array);
                        model.reverse();
                    }
                    98 => {
                        let slice = array_slice(world, array, index as i64, -1);
                        world.release(std::mem::replace(&mut array, Native::cast(slice).unwrap()));
                        model.drain(..index);
                    }
                    _ => {
                        array.truncate(world, index);
                        model.truncate(index);
                    }
                }
                assert_eq!(array.iter().collect::<Vec<_>>(), model);
                let numbers = if matches!(array.kind(), TAG_INT | TAG_FLOAT) { model.len() } else { 0 };
                assert_eq!(array.object().read::<usize>(array::NUMBER_LENGTH as u32), numbers);
                assert!(seed % 2 == 1 || array.kind() != array::MIXED);
            }
            world.release(array);
        }
        world.release(text);
    });
}

#[test]
fn a_queue_in_either_direction_stays_small() {
    in_world(|world| {
        for (entry, exit) in [(0, 100), (100, 0)] {
            let mut queue = Array::filled(world, 100, Value::int(-1));
            for turn in 0..100_000 {
                queue.insert(world, entry, Value::int(turn));
                assert_eq!(queue.remove(exit), Some(Value::int((turn - 100).max(-1))));
            }
            assert!(world.heap.taken < 200_000);
            world.release(queue);
        }
    });
}

#[test]
fn sorting_is_stable_and_refuses_what_has_no_order() {
    in_world(|world| {
        let values = [Value::float(f64::NAN), Value::float(1.0), Value::int(1), Value::int(-3)];
        let numbers = Native::cast(array(world, &values)).unwrap();
        array_sort(world, numbers).unwrap();
        assert_eq!(numbers.iter().collect::<Vec<_>>(), [3, 1, 2, 0].map(|index| values[index]));
        array_push(world, numbers, Own(Element(short("a").into())));
        let refused = array_sort(world, numbers);
        assert_eq!(outcome(world, refused), "TypeError: cannot order IntegerBox and StringBox");
        let refused = array_filled(world, numbers, i64::MAX, Element(Value::NULL));
        assert!(outcome(world, refused).starts_with("ValueError"));
        world.release(numbers);
    });
}

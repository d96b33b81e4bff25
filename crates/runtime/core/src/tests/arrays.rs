use super::*;
use fastrand::Rng;
use meguru_abi::{TAG_FLOAT, TAG_INT, array};

#[test]
fn arrays_match_a_model() {
    in_world(|world| {
        let text = Value::from(Str::new(world, "a counted string"));
        for seed in 0..200 {
            let rng = &mut Rng::with_seed(seed);
            let (mut array, mut model) = (Array::create(world), Vec::new());
            for step in 0..400 {
                let kind = if step < seed { seed } else { seed + rng.u64(..=seed % 2 * 2) };
                let value = [int(step as i64), Value::from(step as f64), text.clone()][kind as usize % 3].clone();
                let anywhere = rng.usize(..=model.len());
                let index = *rng.choice(&[0, anywhere, model.len()]).unwrap();
                match rng.u8(..100) {
                    0..50 => {
                        array_insert(world, &array, index as i64, Element(value.clone())).unwrap();
                        model.insert(index, value);
                    }
                    50..75 => {
                        let removed = array.remove(index);
                        assert_eq!(removed, (index < model.len()).then(|| model.remove(index)));
                    }
                    75..95 => {
                        array_set(world, &array, index as i64, Element(value.clone())).unwrap();
                        model.splice(index..model.len().min(index + 1), [value]);
                    }
                    95..98 => {
                        array_reverse(world, &array);
                        model.reverse();
                    }
                    98 => {
                        let slice = array_slice(world, &array, index as i64, -1);
                        array = slice.into_handle().unwrap();
                        model.drain(..index);
                    }
                    _ => {
                        array.truncate(index);
                        model.truncate(index);
                    }
                }
                assert_eq!(array.iter().collect::<Vec<_>>(), model);
                let numbers = if matches!(array.kind(), TAG_INT | TAG_FLOAT) { model.len() } else { 0 };
                // SAFETY: generated code reads this word of every array.
                assert_eq!(unsafe { array.object().read::<usize>(array::NUMBER_LENGTH as u32) }, numbers);
                assert!(seed % 2 == 1 || array.kind() != array::MIXED);
            }
        }
    });
}

#[test]
fn a_queue_in_either_direction_stays_small() {
    in_world(|world| {
        for (entry, exit) in [(0, 100), (100, 0)] {
            let queue = Array::filled(world, 100, &int(-1));
            for turn in 0..100_000 {
                queue.insert(world, entry, int(turn));
                assert_eq!(queue.remove(exit), Some(int((turn - 100).max(-1))));
            }
            assert!(world.heap.taken() < 200_000);
        }
    });
}

#[test]
fn sorting_is_stable_and_refuses_what_has_no_order() {
    in_world(|world| {
        let values = [Value::from(f64::NAN), Value::from(1.0), int(1), int(-3)];
        let numbers = array(world, values.clone());
        array_sort(world, &numbers).unwrap();
        assert_eq!(numbers.iter().collect::<Vec<_>>(), [3, 1, 2, 0].map(|index| values[index].clone()));
        array_push(world, &numbers, Element(short("a").into()));
        assert_eq!(outcome(world, array_sort(world, &numbers)), "TypeError: cannot order IntegerBox and StringBox");
        assert!(outcome(world, array_filled(world, i64::MAX, &Element(Value::NULL))).starts_with("ValueError"));
    });
}

#[test]
fn an_element_outlives_its_removal() {
    in_world(|world| {
        let texts = array(world, [short("a counted string").into()]);
        let first = texts.get(0).unwrap();
        array_clear(world, &texts);
        let _in_its_cell = short("another, as long");
        assert_eq!(consume(world, first), "a counted string");
    });
}

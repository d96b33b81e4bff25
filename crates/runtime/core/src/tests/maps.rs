use super::*;
use crate::declare::StoredKey;
use std::collections::BTreeMap;

#[test]
fn maps_match_a_model_keyed_by_text() {
    match_a_model(150, 0);
}

#[test]
fn maps_of_a_few_keys_match_the_model() {
    (0..10).for_each(|room| match_a_model(1, room));
}

fn listing_order(left: &Value, right: &Value) -> std::cmp::Ordering {
    let place = |key: &Value| (key.as_str().map(|text| text.to_string()), key.as_number(), key.as_bool());
    place(left).partial_cmp(&place(right)).unwrap()
}

fn match_a_model(largest: i64, room: i64) {
    in_world(|world| {
        let rng = &mut fastrand::Rng::with_seed(1);
        let (map, mut model) = (map_new(world, room), BTreeMap::new());
        let mut copy = None;
        for step in 0..30_000 {
            let number = rng.i64(-largest..largest) * *rng.choice(&[1, 1_000_000_007]).unwrap();
            let key: Value = match rng.u8(..7) {
                0 => number.into(),
                1 => (number as f64 / 2.0).into(),
                2 => rng.bool().into(),
                3 => Str::new(world, &number.to_string()).into(),
                4 => Str::new(world, &format!("{number:03}")).into(),
                5 => Str::new(world, rng.choice(["-0", "+1", "true", "", "9223372036854775808"]).unwrap()).into(),
                _ => Str::new(world, &format!("a long key {number}")).into(),
            };
            let text = consume(world, key.clone());
            // Phases of growing and of emptying.
            if step / 10_000 != 1 && rng.u8(..4) > 0 {
                let value = Str::new(world, &format!("the value {step}"));
                model.entry(text.clone()).or_insert((key.clone(), String::new())).1 = value.to_string();
                map_set(world, &map, StoredKey(key.clone()), Element(value.into())).unwrap();
            } else {
                assert_eq!(map_delete(world, &map, &key), Ok(model.remove(&text).is_some()));
            }
            let found = map_get(world, &map, &key);
            assert_eq!(outcome(world, found), model.get(&text).map_or("null", |entry| &entry.1));
            if model.len() == 10 && largest == 1 {
                map_clear(world, &map).unwrap();
                model.clear();
            }
            // Both soon enough for the last order to be brought up to date, and too late for that.
            if step % 2_000 < 200 && step % 20 == 0 {
                let mut expected: Vec<Value> = model.values().map(|entry| entry.0.clone()).collect();
                expected.sort_by(listing_order);
                let listed: Vec<Value> = map_walk(world, &map).keys(world).collect();
                assert_eq!(listed.len(), expected.len());
                assert!(listed.iter().zip(&expected).all(|(left, right)| listing_order(left, right).is_eq()));
                // From here on, it shares its keys with a map that must not change.
                copy = Some((map_copy(world, &map), model.len()));
            }
            if let Some((copy, length)) = &copy {
                assert_eq!(copy.downcast::<Map>().unwrap().len(), *length);
            }
        }
    });
}

#[test]
fn a_walked_map_keeps_its_keys() {
    in_world(|world| {
        let map = map_new(world, 0);
        let set = |world: &World, key: Value| {
            let value = Str::new(world, "a counted value");
            let result = map_set(world, &map, StoredKey(key.clone()), Element(value.into()));
            outcome(world, result)
        };
        set(world, int(1));
        let walk = map_walk(world, &map);
        assert_eq!(set(world, short("1").into()), "null");
        assert!(set(world, int(2)).starts_with("StateError"));
        assert!(set(world, Value::NULL).starts_with("TypeError"));
        assert_eq!(map_delete(world, &map, &int(2)), Ok(false));
        drop(walk);
        assert_eq!(set(world, int(2)), "null");
    });
}

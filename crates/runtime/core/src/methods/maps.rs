//! The methods of `MapBox`.

use crate::array::ArrayOf;
use crate::declare::{Element, OrEnd, StoredKey};
use crate::map::{BeingWalked, Key, Map, MapWalk};
use crate::string::Str;
use crate::world::{Carry, Handle, Outcome, Signal, Value, World};
use crate::{builtins, object_keys, text};
use meguru_abi::image::ErrorKind;
use meguru_abi::signature::Ty;

/// Runs `action` on the key that `value` stands for.
#[inline(always)]
fn with_key<R>(world: &World, value: &Value, action: impl FnOnce(Key) -> R) -> Outcome<R> {
    let mut float_text = None;
    let key = match (value.as_int(), value.as_str()) {
        (Some(number), _) => Key::of_int(number),
        (_, Some(text)) => Key::of_text(text),
        _ => other_key(world, value, &mut float_text)?,
    };
    Ok(action(key))
}

#[inline(never)]
fn other_key<'a>(world: &World, value: &'a Value, float_text: &'a mut Option<Str>) -> Outcome<Key<'a>> {
    if let Some(number) = value.as_float() {
        return Ok(match Key::of_whole_float(number) {
            Some(key) => key,
            None => Key::of_float_text(float_text.insert(text::to_str(world, value))),
        });
    }
    if let Some(truth) = value.as_bool() {
        return Ok(Key::of_bool(truth));
    }
    if value.is_null() {
        return Err(world.type_error("a key cannot be {type}", [value]));
    }
    Key::of_object(world, value, &object_keys::RULES).ok_or_else(|| {
        world.type_error(
            "this {type} cannot be a key, since it is or holds a box with its own `==`: use its text",
            [value],
        )
    })
}

#[inline(always)]
fn unless_walked<T>(world: &World, change: Result<T, BeingWalked>) -> Outcome<T> {
    #[cold]
    fn refuse(world: &World) -> Signal {
        world.throw(ErrorKind::StateError, "cannot add or remove a key while a `for` walks the map")
    }
    change.map_err(|BeingWalked| refuse(world))
}

builtins! {
    /// An empty map, in which `count` keys are about to be stored.
    fn map_new(world, count: i64) -> Handle<Map> {
        Map::with_room(world, count as usize)
    }

    /// The number of keys.
    #[methods("length", "size", "len")]
    fn map_length(_world, map: &Map) -> i64 {
        map.len() as i64
    }

    /// Whether there are no keys.
    #[methods("isEmpty", "is_empty")]
    fn map_is_empty(_world, map: &Map) -> bool {
        map.is_empty()
    }

    /// The value of `key`, or null. A number or boolean is the same key as its text. Tuples, records and enum values
    /// are keys by what they hold, and boxes by identity.
    #[methods("get")]
    fn map_get(world, map: &Map, key: &Value) -> Outcome<Option<Element>> {
        with_key(world, key, #[inline(always)] move |key| map.get(key).map(Element))
    }

    fn map_get_int(_world, map: &Map, key: i64) -> Option<Element> {
        map.get(Key::of_int(key)).map(Element)
    }

    fn map_get_string(_world, map: &Map, key: &Str) -> Option<Element> {
        map.get(Key::of_text(key)).map(Element)
    }

    /// Stores `value` under `key`.
    #[methods("set")]
    #[effects(MUTATES)]
    fn map_set(world, map: &Map, key: StoredKey, value: Element) -> Outcome<()> {
        with_key(world, &key.0, #[inline(always)] move |key| unless_walked(world, map.insert(world, key, value.0)))?
    }

    #[effects(MUTATES)]
    fn map_set_int(world, map: &Map, key: i64, value: Element) -> Outcome<()> {
        unless_walked(world, map.insert(world, Key::of_int(key), value.0))
    }

    #[effects(MUTATES)]
    fn map_set_string(world, map: &Map, key: &Str, value: Element) -> Outcome<()> {
        unless_walked(world, map.insert(world, Key::of_text(key), value.0))
    }

    /// Stores a member of a literal.
    #[effects(MUTATES)]
    fn map_set_member(world, map: &Map, key: &Str, value: Element) {
        map.insert(world, Key::of_text(key), value.0).expect("nothing walks a map that is being made");
    }

    /// Whether `key` is there, even with a null.
    #[methods("has")]
    fn map_has(world, map: &Map, key: &Value) -> Outcome<bool> {
        with_key(world, key, #[inline(always)] move |key| map.contains(key))
    }

    fn map_has_int(_world, map: &Map, key: i64) -> bool {
        map.contains(Key::of_int(key))
    }

    fn map_has_string(_world, map: &Map, key: &Str) -> bool {
        map.contains(Key::of_text(key))
    }

    /// Removes `key`, and gives whether it was there.
    #[methods("delete", "remove")]
    #[effects(MUTATES)]
    fn map_delete(world, map: &Map, key: &Value) -> Outcome<bool> {
        with_key(world, key, |key| unless_walked(world, map.remove(world, key)))?
    }

    /// Removes all keys.
    #[methods("clear")]
    #[effects(MUTATES)]
    fn map_clear(world, map: &Map) -> Outcome<()> {
        unless_walked(world, map.clear())
    }

    /// A new array of the keys, each as it was first stored: booleans, numbers, strings by code point, tuples, records
    /// and enum values by their parts, and then boxes in the order in which they were stored.
    #[methods("keys")]
    fn map_keys(world, map: &Handle<Map>) -> ArrayOf<StoredKey> {
        ArrayOf::collect(world, MapWalk::new(map.clone()).keys(world).map(StoredKey))
    }

    /// A new array of the values, in the order of `keys()`.
    #[methods("values")]
    fn map_values(world, map: &Handle<Map>) -> ArrayOf<Element> {
        ArrayOf::collect(world, MapWalk::new(map.clone()).values().map(Element))
    }

    /// A new map with the same keys and values.
    #[methods("copy")]
    #[result(Ty::Same)]
    fn map_copy(world, map: &Map) -> Value {
        Handle::new(world, map.copy(world)).into()
    }

    #[effects(EXTERNAL)]
    fn map_walk(world, map: &Handle<Map>) -> Handle<MapWalk> {
        Handle::new(world, MapWalk::new(map.clone()))
    }

    fn map_walk_key(world, walk: &MapWalk, index: i64) -> OrEnd<Element> {
        OrEnd(walk.key(world, index as usize).map(Element))
    }
}

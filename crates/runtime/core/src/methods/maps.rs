//! The methods of `MapBox`.

use crate::array::ArrayOf;
use crate::declare::{Element, OrEnd};
use crate::map::{BeingWalked, Key, Map, MapWalk};
use crate::string::Str;
use crate::world::{Carry, Handle, Outcome, Signal, Value, World};
use crate::{builtins, text};
use meguru_abi::image::ErrorKind;
use meguru_abi::signature::Ty;

/// Runs `action` on the key that `key` stands for.
#[inline(always)]
fn with_key<R>(world: &World, key: &Value, action: impl FnOnce(Key) -> R) -> Outcome<R> {
    #[cold]
    fn with_text<R>(world: &World, key: Value, action: impl FnOnce(Key) -> R) -> Outcome<R> {
        if key.as_float().is_none() && key.as_bool().is_none() {
            return Err(world.type_error("a key must be a string, a number or a boolean, not {type}", [&key]));
        }
        Ok(action(Key::of_text(&text::to_str(world, &key))))
    }
    match (key.as_int(), key.as_str()) {
        (Some(number), _) => Ok(action(Key::Int(number))),
        (_, Some(text)) => Ok(Key::with_form(text, action)),
        _ => with_text(world, key.clone(), action),
    }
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

    /// The value of `key`, or null. A number or boolean key stands for its text.
    #[methods("get")]
    fn map_get(world, map: &Map, key: &Value) -> Outcome<Option<Element>> {
        with_key(world, key, #[inline(always)] move |key| map.get(key).map(Element))
    }

    fn map_get_int(_world, map: &Map, key: i64) -> Option<Element> {
        map.get(Key::Int(key)).map(Element)
    }

    fn map_get_string(_world, map: &Map, key: &Str) -> Option<Element> {
        Key::with_form(key, #[inline(always)] move |key| map.get(key).map(Element))
    }

    /// Stores `value` under `key`.
    #[methods("set")]
    #[effects(MUTATES)]
    fn map_set(world, map: &Map, key: &Value, value: Element) -> Outcome<()> {
        with_key(world, key, #[inline(always)] move |key| unless_walked(world, map.insert(world, key, value.0)))?
    }

    #[effects(MUTATES)]
    fn map_set_int(world, map: &Map, key: i64, value: Element) -> Outcome<()> {
        unless_walked(world, map.insert(world, Key::Int(key), value.0))
    }

    #[effects(MUTATES)]
    fn map_set_string(world, map: &Map, key: &Str, value: Element) -> Outcome<()> {
        Key::with_form(key, #[inline(always)] move |key| unless_walked(world, map.insert(world, key, value.0)))
    }

    /// Whether `key` is there, even with a null.
    #[methods("has")]
    fn map_has(world, map: &Map, key: &Value) -> Outcome<bool> {
        with_key(world, key, #[inline(always)] move |key| map.contains(key))
    }

    fn map_has_int(_world, map: &Map, key: i64) -> bool {
        map.contains(Key::Int(key))
    }

    fn map_has_string(_world, map: &Map, key: &Str) -> bool {
        Key::with_form(key, #[inline(always)] move |key| map.contains(key))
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

    /// A new array of the keys, as strings, in ascending order of code points.
    #[methods("keys")]
    fn map_keys(world, map: &Map) -> ArrayOf<Str> {
        map.walk(|entries| ArrayOf::collect(world, entries.keys().map(|key| key.text(world))))
    }

    /// A new array of the values, in the order of `keys()`.
    #[methods("values")]
    fn map_values(world, map: &Map) -> ArrayOf<Element> {
        map.walk(|entries| ArrayOf::collect(world, entries.map(|(_, value)| Element(value))))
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

    fn map_walk_key(world, walk: &MapWalk, index: i64) -> OrEnd<Str> {
        OrEnd(walk.key(index as usize).map(|key| key.text(world)))
    }
}

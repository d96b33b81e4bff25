//! The methods of `MapBox`.

use super::{Key, Map, MapWalk, Table};
use crate::abi::Value;
use crate::array::ArrayOf;
use crate::builtins::{Element, OrEnd, Own};
use crate::image::ErrorKind;
use crate::object::Native;
use crate::signature::Ty;
use crate::string::Str;
use crate::value::{Outcome, Signal};
use crate::world::World;
use crate::{builtins, text};

/// Runs one of two actions on the integer or string that `key` stands for.
#[inline(always)]
fn with_key<R>(
    world: &mut World,
    key: Value,
    of_int: impl FnOnce(&mut World, i64) -> R,
    of_text: impl FnOnce(&mut World, Str) -> R + Copy,
) -> Outcome<R> {
    #[cold]
    fn with_text<R>(world: &mut World, key: Value, action: impl FnOnce(&mut World, Str) -> R) -> Outcome<R> {
        if key.as_float().is_none() && key.as_bool().is_none() {
            return Err(world.type_error("a key must be a string, a number or a boolean, not {type}", &[key]));
        }
        let text = text::text(world, key);
        let result = action(world, text);
        world.release(text);
        Ok(result)
    }
    match (key.as_int(), key.as_str()) {
        (Some(number), _) => Ok(of_int(world, number)),
        (_, Some(text)) => Ok(of_text(world, text)),
        _ => with_text(world, key, of_text),
    }
}

#[inline(always)]
fn check_unwalked(world: &mut World, map: &Map) -> Outcome<()> {
    #[cold]
    fn refuse(world: &mut World) -> Signal {
        world.throw(ErrorKind::StateError, "cannot add or remove a key while a `for` walks the map")
    }
    if map.walks == 0 { Ok(()) } else { Err(refuse(world)) }
}

#[inline(always)]
fn get(map: &Map, key: Key) -> Option<Element> {
    map.get(key).map(|value| Element(value.retain()))
}

#[inline(always)]
fn set(world: &mut World, map: &mut Map, key: Key, value: Value) -> Outcome<()> {
    if let Some(old) = map.replace(key, value) {
        world.release(old);
        return Ok(());
    }
    check_unwalked(world, map).inspect_err(|_| world.release(value))?;
    map.add(world, key, value);
    Ok(())
}

fn delete(world: &mut World, mut map: Native<Map>, key: Key) -> Outcome<bool> {
    if map.walks > 0 && map.get(key).is_some() {
        check_unwalked(world, &map)?;
    }
    Ok(map.remove(world, key))
}

builtins! {
    /// An empty map, in which `count` keys are about to be stored.
    fn map_new(world, count: i64) -> Native<Map> {
        let table = Table::with_room(&mut world.heap, count as usize);
        Native::new(world, Map { table, walks: 0 })
    }

    /// The number of keys.
    #[methods("length", "size", "len")]
    fn map_length(_world, map: Native<Map>) -> i64 {
        map.len() as i64
    }

    /// Whether there are no keys.
    #[methods("isEmpty", "is_empty")]
    fn map_is_empty(_world, map: Native<Map>) -> bool {
        map.is_empty()
    }

    /// The value of `key`, or null. A number or boolean key stands for its text.
    #[methods("get")]
    fn map_get(world, map: Native<Map>, key: Value) -> Outcome<Option<Element>> {
        with_key(
            world,
            key,
            #[inline(always)] move |world, key| map_get_int(world, map, key),
            #[inline(always)] move |world, key| map_get_string(world, map, key),
        )
    }

    fn map_get_int(_world, map: Native<Map>, key: i64) -> Option<Element> {
        get(&map, Key::Int(key))
    }

    fn map_get_string(_world, map: Native<Map>, key: Str) -> Option<Element> {
        Key::with_form(key, #[inline(always)] move |key| get(&map, key))
    }

    /// Stores `value` under `key`.
    #[methods("set")]
    #[effects(MUTATES)]
    fn map_set(world, map: Native<Map>, key: Value, value: Own<Element>) -> Outcome<()> {
        let Own(Element(value)) = value;
        with_key(
            world,
            key,
            #[inline(always)] move |world, key| map_set_int(world, map, key, Own(Element(value))),
            #[inline(always)] move |world, key| map_set_string(world, map, key, Own(Element(value))),
        )
        .inspect_err(|_| world.release(value))?
    }

    #[effects(MUTATES)]
    fn map_set_int(world, mut map: Native<Map>, key: i64, value: Own<Element>) -> Outcome<()> {
        set(world, &mut map, Key::Int(key), value.0.0)
    }

    #[effects(MUTATES)]
    fn map_set_string(world, mut map: Native<Map>, key: Str, value: Own<Element>) -> Outcome<()> {
        Key::with_form(key, #[inline(always)] move |key| set(world, &mut map, key, value.0.0))
    }

    /// Whether `key` is there, even with a null.
    #[methods("has")]
    fn map_has(world, map: Native<Map>, key: Value) -> Outcome<bool> {
        with_key(
            world,
            key,
            #[inline(always)] move |world, key| map_has_int(world, map, key),
            #[inline(always)] move |world, key| map_has_string(world, map, key),
        )
    }

    fn map_has_int(_world, map: Native<Map>, key: i64) -> bool {
        map.get(Key::Int(key)).is_some()
    }

    fn map_has_string(_world, map: Native<Map>, key: Str) -> bool {
        Key::with_form(key, #[inline(always)] move |key| map.get(key).is_some())
    }

    /// Removes `key`, and gives whether it was there.
    #[methods("delete", "remove")]
    #[effects(MUTATES)]
    fn map_delete(world, map: Native<Map>, key: Value) -> Outcome<bool> {
        let of_int = |world: &mut World, key| delete(world, map, Key::Int(key));
        with_key(world, key, of_int, |world, key| delete(world, map, Key::of_text(key)))?
    }

    /// Removes all keys.
    #[methods("clear")]
    #[effects(MUTATES)]
    fn map_clear(world, mut map: Native<Map>) -> Outcome<()> {
        if !map.is_empty() {
            check_unwalked(world, &map)?;
            std::mem::take(&mut *map).release(world);
        }
        Ok(())
    }

    /// A new array of the keys, as strings, in ascending order of code points.
    #[methods("keys")]
    fn map_keys(world, map: Native<Map>) -> ArrayOf<Str> {
        ArrayOf::collect(world, map.sorted_entries(), |world, (key, _)| key.text(world))
    }

    /// A new array of the values, in the order of `keys()`.
    #[methods("values")]
    fn map_values(world, map: Native<Map>) -> ArrayOf<Element> {
        ArrayOf::collect(world, map.sorted_entries(), |_, (_, value)| Element(value.retain()))
    }

    /// A new map with the same keys and values.
    #[methods("copy")]
    #[result(Ty::Same)]
    fn map_copy(world, map: Native<Map>) -> Value {
        map.copy(world).into()
    }

    #[effects(EXTERNAL)]
    fn map_walk(world, mut map: Native<Map>) -> Native<MapWalk> {
        map.walks += 1;
        let keys = map.sorted_entries().map(|(key, _)| key).collect();
        Native::new(world, MapWalk { map: map.retain(), keys })
    }

    fn map_walk_key(world, walk: Native<MapWalk>, index: i64) -> OrEnd<Str> {
        OrEnd(walk.keys.get(index as usize).map(|key| key.text(world)))
    }
}

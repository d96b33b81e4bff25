//! Lets the objects that have the same names in the same order share their keys, within a document and across them.

use foldhash::HashMap;
use meguru_core::{Handle, Key, Keys, Map, Native, Str, Value, World};
use std::cell::RefCell;

/// An object with more bytes of names than this is taken for a dictionary, whose keys do not come again.
const LONGEST_NAMES: usize = 4096;
const MOST_SHAPES: usize = 512;
/// No UTF-8 has this byte.
pub const END_OF_NAME: u8 = 0xFF;

/// The keys for each list of names that has been met lately.
#[derive(Default)]
pub struct Shapes(RefCell<HashMap<Box<[u8]>, Keys>>);

impl Native for Shapes {
    const NAME: &'static str = "shapes";
}

impl Shapes {
    /// `names` has a name for each of the values from `start` on, which are taken. Each ends with `END_OF_NAME`.
    pub fn object(&self, world: &World, names: &[u8], values: &mut Vec<Value>, start: usize) -> Handle<Map> {
        let mut known = self.0.borrow_mut();
        let mut values = values.drain(start..);
        if let Some(map) = known.get(names).and_then(|keys| Map::document_with(world, keys, &mut values)) {
            return map;
        }
        let count = values.len();
        let map = Map::document_with_room(world, count);
        for (name, value) in names.split(|&byte| byte == END_OF_NAME).zip(values) {
            let name = Str::new(world, str::from_utf8(name).expect("a name is text"));
            map.insert(world, Key::of_text(&name), value).expect("nothing walks a new map");
        }
        let has_no_repeats = map.len() == count;
        if has_no_repeats
            && names.len() <= LONGEST_NAMES
            && let Some(keys) = map.share_keys()
        {
            if known.len() == MOST_SHAPES {
                known.clear();
            }
            known.insert(names.into(), keys);
        }
        map
    }
}

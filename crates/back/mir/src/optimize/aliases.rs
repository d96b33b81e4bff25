//! Replaces values by others throughout a function.

use crate::ir::{BlockData, Value};
use cranelift_entity::SecondaryMap;

/// The values that others have turned out to be.
#[derive(Default)]
pub struct Aliases {
    same: SecondaryMap<Value, Option<Value>>,
}

impl Aliases {
    pub fn set(&mut self, value: Value, same: Value) {
        self.same[value] = Some(same);
    }

    pub fn has(&self, value: Value) -> bool {
        self.same[value].is_some()
    }

    pub fn resolve(&mut self, value: Value) -> Value {
        let mut last = value;
        while let Some(same) = self.same[last] {
            last = same;
        }
        let mut next = value;
        while let Some(same) = self.same[next].filter(|&same| same != last) {
            self.same[next] = Some(last);
            next = same;
        }
        last
    }

    pub fn apply(&mut self, block: &mut BlockData) {
        for value in block.uses_mut() {
            *value = self.resolve(*value);
        }
    }
}

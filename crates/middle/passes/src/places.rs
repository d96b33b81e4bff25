//! The kinds of place that can hold a reference, in a few groups: one bit for each.

use crate::module::Module;
use meguru_abi::class;
use meguru_cir::types::{Key, Test, Type};
use meguru_infer::Fact;
use std::hash::BuildHasher;

const ARRAY_GROUPS: u32 = 24;
const NAMED_FIELD_GROUPS: u64 = 39;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Places(u64);

impl Places {
    pub const NONE: Places = Places(0);
    pub const ALL: Places = Places(u64::MAX);
    pub const GROUPS: usize = 64;

    pub fn field(key: Key) -> Places {
        Places(match key {
            Key::Name(name) => {
                1 << (u64::from(ARRAY_GROUPS) + rustc_hash::FxBuildHasher.hash_one(name.as_str()) % NAMED_FIELD_GROUPS)
            }
            _ => 1 << (Places::GROUPS - 1),
        })
    }

    /// None if the elements are not counted, since nothing can then be borrowed from the array.
    pub fn elements(module: &Module, array: Type) -> Places {
        let mut places = Places::NONE;
        for atom in module.facts.atoms_passing(array, Test::Native(class::ARRAY)) {
            if module.facts.get(Fact::Part(atom, Key::Element)).is_counted() {
                let group = if module.facts.atoms[atom].escaped { 0 } else { atom.as_u32() % ARRAY_GROUPS };
                places.0 |= 1 << group;
            }
        }
        places
    }

    pub fn and(self, other: Places) -> Places {
        Places(self.0 | other.0)
    }

    /// The numbers of its groups, each below `GROUPS`.
    pub fn groups(self) -> impl Iterator<Item = usize> {
        let rest = std::iter::successors(Some(self.0), |bits| Some(bits & bits.wrapping_sub(1)));
        rest.take_while(|&bits| bits != 0).map(|bits| bits.trailing_zeros() as usize)
    }
}

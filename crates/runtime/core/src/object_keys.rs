//! Objects as the keys of maps: tuples, records and enum values by what they hold, and boxes by identity.

use crate::equality::{compare_exactly, equal};
use crate::map::ObjectRules;
use crate::record::{fields_of, record_fields};
use crate::string::hash_word;
use crate::world::{Borrowed, Value, World};
use meguru_abi::image::ClassKind;
use meguru_abi::{ClassId, class};
use smallvec::SmallVec;
use std::cmp::Ordering;

/// Hashing and ordering look at the first so many parts of a key. That bounds their time and their recursion.
const MOST_PARTS: usize = 256;

pub(crate) static RULES: ObjectRules = ObjectRules {
    hash: |world, key| {
        let mut hasher = Hasher { world, state: 0, parts_left: MOST_PARTS };
        hasher.add(key).map(|()| hash_word(hasher.state))
    },
    equal,
    order: |world, left, right| compare(world, left, right, &mut { MOST_PARTS }),
};

/// In the order in which they are listed.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Null,
    Bool,
    Number,
    Text,
    Tuple,
    Record,
    Variant,
    Box,
}

#[inline]
fn kind_of(world: &World, class: ClassId) -> Kind {
    match class {
        class::NULL => Kind::Null,
        class::FALSE | class::TRUE => Kind::Bool,
        class::INT | class::FLOAT => Kind::Number,
        class::STRING => Kind::Text,
        class::OPEN_RECORD => Kind::Record,
        _ => match world.program().class(class).map(|class| &class.kind) {
            Some(ClassKind::Tuple) => Kind::Tuple,
            Some(ClassKind::Record) => Kind::Record,
            Some(ClassKind::Variant { .. }) => Kind::Variant,
            _ => Kind::Box,
        },
    }
}

fn parts<'a>(world: &'a World, compound: &'a Value) -> SmallVec<[Borrowed<'a, Value>; 4]> {
    match compound.class() {
        class::OPEN_RECORD => record_fields(world, compound).into_iter().flatten().map(|(_, part)| part).collect(),
        _ => fields_of(world, compound).map(|(_, part)| part).collect(),
    }
}

/// One variant can have several classes, which share this number.
fn shape(world: &World, variant: &Value) -> u32 {
    world.program().class(variant.class()).map_or(0, |class| class.shape)
}

struct Hasher<'a> {
    world: &'a World,
    state: u64,
    parts_left: usize,
}

impl Hasher<'_> {
    #[inline]
    fn mix(&mut self, word: u64) {
        self.state = (self.state.rotate_left(29) ^ word).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    }

    /// None for a native box with an `==` of its own, since nothing tells which others are equal to it.
    #[inline]
    fn add(&mut self, value: &Value) -> Option<()> {
        match value.as_int() {
            Some(number) => self.mix(number as u64),
            None => self.add_other(value)?,
        }
        Some(())
    }

    fn add_other(&mut self, value: &Value) -> Option<()> {
        let (world, class) = (self.world, value.class());
        match kind_of(world, class) {
            Kind::Number if let Some(float) = value.as_float() => {
                let is_whole = float == float as i64 as f64;
                self.mix(if is_whole { float as i64 as u64 } else { float.to_bits() });
            }
            Kind::Text if let Some(text) = value.as_str() => self.mix(text.hash().into()),
            Kind::Record if class == class::OPEN_RECORD => self.add_parts(parts(world, value).into_iter())?,
            kind @ (Kind::Tuple | Kind::Record | Kind::Variant) => {
                if kind == Kind::Variant {
                    self.mix(shape(world, value).into());
                }
                self.add_parts(fields_of(world, value).map(|(_, part)| part))?;
            }
            _ if world.program().native(class).is_some_and(|native| native.class.has_equality) => return None,
            _ => self.mix(*value.bits()),
        }
        Some(())
    }

    #[inline]
    fn add_parts<'a>(&mut self, parts: impl Iterator<Item = Borrowed<'a, Value>>) -> Option<()> {
        self.mix(1);
        for part in parts {
            let Some(left) = self.parts_left.checked_sub(1) else { break };
            self.parts_left = left;
            self.add(&part)?;
        }
        Some(())
    }
}

/// All boxes are alike to it, since their addresses differ from run to run.
fn compare(world: &World, left: &Value, right: &Value, parts_left: &mut usize) -> Ordering {
    let kind = kind_of(world, left.class());
    let is_nan = |value: &Value| value.as_float().is_some_and(f64::is_nan);
    kind.cmp(&kind_of(world, right.class())).then_with(|| match kind {
        Kind::Null | Kind::Box => Ordering::Equal,
        Kind::Bool => left.as_bool().cmp(&right.as_bool()),
        Kind::Number => compare_exactly(left, right).unwrap_or_else(|| is_nan(left).cmp(&is_nan(right))),
        Kind::Text => left.as_str().map(|text| &**text).cmp(&right.as_str().map(|text| &**text)),
        // The classes of variants are numbered in the order of their declarations.
        Kind::Variant if shape(world, left) != shape(world, right) => left.class().cmp(&right.class()),
        Kind::Tuple | Kind::Record | Kind::Variant => {
            compare_parts(world, &parts(world, left), &parts(world, right), parts_left)
        }
    })
}

fn compare_parts(
    world: &World,
    left: &[Borrowed<Value>],
    right: &[Borrowed<Value>],
    parts_left: &mut usize,
) -> Ordering {
    let mut order = left.len().cmp(&right.len());
    for (left, right) in left.iter().zip(right) {
        if order.is_ne() || *parts_left == 0 {
            break;
        }
        *parts_left -= 1;
        order = compare(world, left, right, parts_left);
    }
    order
}

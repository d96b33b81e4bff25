//! Ordering, conditions and type tests on values whose types the compiler does not know.

use crate::abi::{Value, class};
use crate::builtins;
use crate::image::ClassKind;
use crate::string::Str;
use crate::value::Outcome;
use crate::world::World;
use std::cmp::Ordering;

/// How `<` sees two values. It gives no order for NaN.
#[inline]
pub fn ordering(world: &mut World, left: Value, right: Value) -> Outcome<Option<Ordering>> {
    if let (Some(left), Some(right)) = (left.as_int(), right.as_int()) {
        Ok(Some(left.cmp(&right)))
    } else if let (Some(left), Some(right)) = (left.as_number(), right.as_number()) {
        Ok(left.partial_cmp(&right))
    } else if let (Some(left), Some(right)) = (left.as_str(), right.as_str()) {
        Ok(Some(left.compare(right)))
    } else {
        Err(world.type_error("cannot order {type} and {type}", &[left, right]))
    }
}

builtins! {
    /// `op` is 0 to 3 for `< <= > >=`.
    fn order(world, op: i64, left: Value, right: Value) -> Outcome<bool> {
        Ok(ordering(world, left, right)?.is_some_and(|ordering| match op {
            0 => ordering.is_lt(),
            1 => ordering.is_le(),
            2 => ordering.is_gt(),
            _ => ordering.is_ge(),
        }))
    }

    fn truthy(world, value: Value) -> Outcome<bool> {
        match value.class() {
            class::FALSE => Ok(false),
            class::TRUE => Ok(true),
            class::INT | class::FLOAT => Ok(value.as_number() != Some(0.0)),
            class::STRING => Ok(value != Str::EMPTY.into()),
            _ => Err(world.type_error("a condition must be a boolean, a number or a string, not {type}", &[value])),
        }
    }

    fn type_name(world, value: Value) -> Str {
        let name = world.loaded().type_name(value.class());
        Str::new(world, name)
    }

    fn is_type(world, value: Value, name: Str) -> bool {
        let unaliased = match &*name {
            "Integer" | "Int" => "IntegerBox",
            "Float" => "FloatBox",
            "Bool" => "BoolBox",
            "String" => "StringBox",
            "Void" => "NullBox",
            name => name,
        };
        let own_name = world.program.type_name(value.class());
        match world.program.class(value.class()).map(|class| &class.kind) {
            Some(ClassKind::Instance { ancestors, .. }) => {
                own_name == &*name || ancestors.iter().any(|ancestor| ancestor == &*name)
            }
            Some(_) => own_name == &*name,
            None => own_name == unaliased,
        }
    }
}

//! Equality, ordering, conditions, type tests and weak references, on values whose types the compiler does not know.

use crate::builtins;
use crate::declare::Element;
use crate::equality::{self, compare_exactly};
use crate::ordering::ordering;
use crate::string::Str;
use crate::weak::Weak;
use crate::world::{Handle, Outcome, Value};
use meguru_abi::class;
use meguru_abi::image::ClassKind;
use std::cmp::Ordering;

/// -1, 0 or 1, or NaN for no order.
fn sign(ordering: Option<Ordering>) -> f64 {
    ordering.map_or(f64::NAN, |ordering| f64::from(ordering as i8))
}

builtins! {
    fn equal(world, left: &Value, right: &Value) -> bool {
        equality::equal(world, left, right)
    }

    fn equal_content(world, left: &Value, right: &Value) -> bool {
        equality::equal_content(world, left, right)
    }

    fn weak_new(world, target: &Value) -> Outcome<Handle<Weak>> {
        Weak::to(world, target).ok_or_else(|| world.type_error("cannot make a weak reference to {type}", [target]))
    }

    /// The box, or null once it is freed or finalised.
    #[methods("weak_to_strong")]
    #[effects(EXTERNAL)]
    fn weak_to_strong(_world, weak: &Weak) -> Option<Element> {
        weak.target().map(Element)
    }

    fn compare_numbers(_world, left: &Value, right: &Value) -> f64 {
        sign(compare_exactly(left, right))
    }

    fn compare_tuples(world, left: &Value, right: &Value) -> Outcome<f64> {
        ordering(world, left, right).map(sign)
    }

    fn truthy(world, value: &Value) -> Outcome<bool> {
        match value.class() {
            class::FALSE => Ok(false),
            class::TRUE => Ok(true),
            class::INT | class::FLOAT => Ok(value.as_number() != Some(0.0)),
            class::STRING => Ok(*value != Str::EMPTY.into()),
            _ => Err(world.type_error("a condition must be a boolean, a number or a string, not {type}", [value])),
        }
    }

    fn type_name(world, value: &Value) -> Str {
        let name = world.program().type_name(value.class());
        Str::new(world, name)
    }

    fn is_type(world, value: &Value, name: &Str) -> bool {
        let unaliased = match &**name {
            "Integer" | "Int" => "IntegerBox",
            "Float" => "FloatBox",
            "Bool" => "BoolBox",
            "String" => "StringBox",
            "Void" => "NullBox",
            name => name,
        };
        let own_name = world.program().type_name(value.class());
        match world.program().class(value.class()).map(|class| &class.kind) {
            Some(ClassKind::Instance { ancestors, .. }) => {
                own_name == &**name || ancestors.iter().any(|ancestor| ancestor == &**name)
            }
            Some(_) => own_name == &**name,
            None => own_name == unaliased,
        }
    }
}

//! Weak references. A box has at most one, so those made from one box are equal by identity.

use crate::abi::{ClassId, Value, class};
use crate::builtins;
use crate::builtins::Element;
use crate::image::ClassKind;
use crate::object::{Native, Object, Payload, flag};
use crate::value::Outcome;
use crate::world::World;

pub struct Weak(Option<Object>);

impl Payload for Weak {
    const CLASS: ClassId = class::WEAK;
}

impl Weak {
    /// The box, unless it is freed or finalised.
    pub fn target(&self) -> Option<Object> {
        self.0.filter(|target| !target.has(flag::FINALISED))
    }

    pub(crate) fn release(self, world: &mut World) {
        if let Some(target) = self.0 {
            target.clear(flag::WEAKLY_HELD);
            world.weak_references.remove(&target);
        }
    }
}

pub(crate) fn forget_target(world: &mut World, target: Object) {
    target.clear(flag::WEAKLY_HELD);
    if let Some(mut weak) = world.weak_references.remove(&target) {
        weak.0 = None;
    }
}

/// Strings, tuples, records and enum values are compared by content, and may be copied or rebuilt in place.
fn has_identity(world: &World, object: Object) -> bool {
    match world.program.class(object.class()) {
        Some(class) => matches!(class.kind, ClassKind::Instance { .. } | ClassKind::Function),
        None => !matches!(object.class(), class::STRING | class::OPEN_RECORD),
    }
}

builtins! {
    fn weak_new(world, target: Value) -> Outcome<Native<Weak>> {
        if let Some(weak) = Native::<Weak>::cast(target) {
            return Ok(weak.retain());
        }
        let Some(target) = target.as_object().filter(|&object| has_identity(world, object)) else {
            return Err(world.type_error("cannot make a weak reference to {type}", &[target]));
        };
        if let Some(weak) = world.weak_references.get(&target) {
            return Ok(weak.retain());
        }
        let weak = Native::new(world, Weak(Some(target)));
        target.set(flag::WEAKLY_HELD);
        world.weak_references.insert(target, weak);
        Ok(weak)
    }

    /// The box, or null once it is freed or finalised.
    #[methods("weak_to_strong")]
    #[effects(EXTERNAL)]
    fn weak_to_strong(_world, weak: Native<Weak>) -> Option<Element> {
        weak.target().map(|target| Element(target.retain().into()))
    }
}

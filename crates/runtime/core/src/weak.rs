//! Weak references. A box has at most one, so those made from one box are equal by identity.

use crate::heap::{Mark, Object};
use crate::world::{Counted, Handle, Native, Value, World};
use meguru_abi::class;
use meguru_abi::image::ClassKind;
use std::cell::Cell;

/// The heap clears it when the target dies.
#[repr(transparent)]
pub struct Weak(Cell<Option<Object<'static>>>);

impl Native for Weak {
    const NAME: &'static str = "WeakRef";
    const PUBLIC: bool = true;
    const EQUALS: Option<fn(&Self, &Value) -> bool> = Some(|weak, other| match other.downcast::<Self>() {
        Some(other) => std::ptr::eq(weak, &**other),
        None => other.is_null() && weak.target().is_none(),
    });

    fn text(&self, out: &mut String, _: usize) -> Option<Value> {
        *out += if self.target().is_some() { "WeakRef(alive)" } else { "WeakRef(dropped)" };
        None
    }
}

impl Weak {
    /// None if `target` is not a box with an identity.
    pub fn to(world: &World, target: &Value) -> Option<Handle<Self>> {
        if let Some(weak) = target.downcast() {
            return Some(Handle::clone(weak));
        }
        let target = target.as_object().filter(|&object| has_identity(world, object))?;
        // SAFETY: the heap lists only living weak references, since dropping one takes it off the list.
        unsafe {
            if let Some(weak) = world.heap.weak_reference(target) {
                return Some(Handle::<Self>::from_raw_ref(&weak.cell()).clone());
            }
            let weak = Handle::new(world, Self(Cell::new(Some(target.unbound()))));
            world.heap.add_weak_reference(target, weak.object());
            Some(weak)
        }
    }

    /// The box, unless it is freed or finalised.
    pub fn target(&self) -> Option<Value> {
        // A target without references is waiting for its turn to be destroyed.
        let target = self.0.get().filter(|target| target.count() > 0 && !target.is(Mark::FINALISED))?;
        // SAFETY: the target was a value, and is alive.
        Some(unsafe { target.to_value() })
    }
}

impl Drop for Weak {
    fn drop(&mut self) {
        if let Some(target) = self.0.get() {
            World::with_current(|world| world.heap.forget_weak_reference(target));
        }
    }
}

/// Strings, tuples, records and enum values are compared by content, and may be copied or rebuilt in place.
fn has_identity(world: &World, object: Object) -> bool {
    match world.program().class(object.class()) {
        Some(class) => matches!(class.kind, ClassKind::Instance { .. } | ClassKind::Function),
        None => !matches!(object.class(), class::STRING | class::OPEN_RECORD),
    }
}

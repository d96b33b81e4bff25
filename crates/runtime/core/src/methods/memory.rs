//! What generated code asks of the heap.

use crate::array::Array;
use crate::builtins;
use crate::declare::Raw;
use crate::heap::Object;
use crate::map::Map;
use crate::world::{Carry, Counted, Handle, Value};
use meguru_abi::header;
use meguru_abi::signature::Ty;

builtins! {
    /// # Safety
/// These are the header and the size of a new object, which the caller fills at once. No other is being built.
unsafe fn allocate(world, header: Raw, size: Raw) -> Raw {
    // SAFETY: as the caller promises.
    unsafe {
        if header.0 & header::TRACKED != 0 {
            world.heap.collect_if_due();
        }
        Raw(world.heap.allocate(header.0, size.0 as usize).word())
    }
}

/// # Safety
/// Nothing points to the cell.
#[effects(MUTATES)]
unsafe fn free_cell(world, cell: Object) {
    // SAFETY: as the caller promises.
    unsafe { world.heap.free_object(cell) }
}

/// # Safety
/// Freeing the cell has ended the countdown of its page.
#[effects(MUTATES)]
unsafe fn settle_page(world, cell: Object) {
    // SAFETY: as the caller promises.
    unsafe { world.heap.settle_page(cell.cell()) }
}

/// # Safety
/// The object has no reference left.
    #[effects(MUTATES)]
    unsafe fn destroy(world, object: Object) {
        // SAFETY: as the caller promises.
        unsafe { world.heap.destroy(object) }
    }

    /// # Safety
    /// No object is being built or changed.
#[effects(EXTERNAL)]
unsafe fn collect_cycles(world) {
        // SAFETY: as the caller promises.
        unsafe { world.heap.collect_if_due() }
    }

    /// Holds the long-lived values of a very large function.
    #[effects(EXTERNAL)]
    fn pool_new(world) -> Handle<Array> {
        Array::create(world)
    }

    /// Gives the value back, borrowed from the pool.
    ///
    /// # Safety
    /// The caller does not release the result.
    #[effects(EXTERNAL)]
    #[result(Ty::Element)]
    unsafe fn pool_add(world, pool: Object, value: Value) -> Value {
        let bits = value.raw();
        pool.downcast::<Array>().expect("a pool is an array").push(world, value);
        // SAFETY: the pool keeps it alive, and the caller does not release it.
        unsafe { Value::from_raw(bits) }
    }

    /// The array or map of a literal, or a copy if a continuation holds it too.
    #[result(Ty::Same)]
    fn unshared(world, collection: Value) -> Value {
        let is_shared = collection.as_object().is_some_and(|object| object.count() > 1);
        match (collection.downcast::<Array>(), collection.downcast::<Map>()) {
            (Some(array), _) if is_shared => Handle::new(world, array.copy(world)).into(),
            (_, Some(map)) if is_shared => Handle::new(world, map.copy(world)).into(),
            _ => collection,
        }
    }
}

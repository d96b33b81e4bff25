//! What generated code asks of the heap.

use crate::array::Array;
use crate::builtins;
use crate::declare::Raw;
use crate::heap::Object;
use crate::map::Map;
use crate::world::{Carry, Counted, Handle, Value};
use meguru_abi::signature::Ty;

builtins! {
    /// # Safety
    /// `size` is a positive multiple of 8.
    unsafe fn allocate(world, size: Raw) -> Raw {
        // SAFETY: as the caller promises.
        Raw(unsafe { world.heap.allocate(size.0 as usize) }.as_ptr() as u64)
    }

    /// # Safety
    /// The cell has that size, and nothing points to it.
    #[effects(MUTATES)]
    unsafe fn free_cell(world, cell: Object, size: Raw) {
        // SAFETY: as the caller promises.
        unsafe { world.heap.free_cell(cell.cell(), size.0 as usize) }
    }

    /// # Safety
    /// The object has no reference left.
    #[effects(MUTATES)]
    unsafe fn destroy(world, object: Object) {
        // SAFETY: as the caller promises.
        unsafe { world.heap.destroy(object) }
    }

    /// # Safety
    /// The object is on the heap and has just been stored into, and no other is being changed.
    #[effects(MUTATES)]
    unsafe fn suspect(world, object: Object) {
        // SAFETY: as the caller promises.
        unsafe { world.heap.suspect(object) }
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

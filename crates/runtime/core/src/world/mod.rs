//! A world, which is the state of one thread of a program, and the handles through which Rust reaches its values.

mod calls;
mod counted;
mod handle;
mod native;
mod program;
mod value;

pub(crate) use calls::CallChain;
pub use counted::{Borrowed, Counted, Peek};
pub(crate) use counted::{release, retain};
pub use handle::Handle;
pub(crate) use native::Crossing;
pub use native::{Arrival, Carry, Class, Descriptor, Native, Sending, Trace, Tracing};
pub use program::{Options, Program};
pub use value::{Outcome, Signal, Value};

use crate::heap::{Heap, Object};
use foldhash::HashMap;
use meguru_abi::{self as abi, ClassId, header};
use std::cell::{Cell, RefCell};
use std::mem::offset_of;
use std::sync::Arc;

thread_local! {
    static CURRENT: Cell<*const World> = const { Cell::new(std::ptr::null()) };
}

/// The first words of a world, through which generated code and the scheduler talk.
#[repr(C)]
#[derive(Default)]
pub struct Registers {
    pub stack_limit: Cell<u64>,
    slots: Cell<*const Cell<u64>>,
    pub capture_tail: Cell<*mut u64>,
    pub cancellations: Cell<u64>,
    scratch: [Cell<u64>; abi::world::SCRATCH_WORDS],
    short_string: Cell<u64>,
    short_fields: [Cell<[u64; 2]>; 32],
}

/// Every built-in receives it. It starts as [`abi::world`] says.
#[repr(C)]
pub struct World {
    registers: Registers,
    pub heap: Heap,
    program: Arc<Program>,
    /// The string literals, followed by the static instances.
    pub(crate) slots: Box<[Cell<u64>]>,
    /// The literals and static instances, which the statistics leave out.
    pub(crate) uncounted: Cell<u64>,
    has_made_observables: Cell<bool>,
    /// Where each object that is marked as thrown was first thrown, by its address.
    pub(crate) origins: RefCell<HashMap<u64, CallChain>>,
}

const _: () = {
    assert!(offset_of!(World, registers.stack_limit) == abi::world::STACK_LIMIT as usize);
    assert!(offset_of!(World, registers.slots) == abi::world::SLOTS as usize);
    assert!(offset_of!(World, registers.capture_tail) == abi::world::CAPTURE_TAIL as usize);
    assert!(offset_of!(World, registers.cancellations) == abi::world::CANCELLATIONS as usize);
    assert!(offset_of!(World, registers.scratch) == abi::world::SCRATCH as usize);
    assert!(offset_of!(World, registers.short_string) == abi::world::SHORT_STRING as usize);
    assert!(offset_of!(World, registers.short_fields) == abi::world::SHORT_FIELDS as usize);
    assert!(offset_of!(World, heap.allocated) == abi::world::ALLOCATED as usize);
    assert!(offset_of!(World, heap.freed) == abi::world::FREED as usize);
    assert!(offset_of!(World, heap.reused) == abi::world::REUSED as usize);
    assert!(offset_of!(World, heap.is_due) == abi::world::COLLECTION_IS_DUE as usize);
    assert!(offset_of!(World, heap.free_lists) == abi::world::FREE_LISTS as usize);
};

impl World {
    /// # Safety
    /// The program's image describes its code truly, and its classes are those that the built-ins were compiled with.
    /// Those of `meguru-tasks` are called only in worlds that it made. The world is entered before any other use, and no handle of it is used once it has been finished or dropped.
    pub unsafe fn new(program: Arc<Program>) -> Self {
        let slots = program.image.literals.len() + program.image.statics.len();
        Self {
            registers: Registers::default(),
            heap: Heap::new(program.layouts.clone(), program.options.system_allocator),
            program,
            slots: (0..slots).map(|_| Cell::new(0)).collect(),
            uncounted: Cell::new(0),
            has_made_observables: Cell::new(false),
            origins: RefCell::default(),
        }
    }

    /// Makes it the world of this thread.
    ///
    /// # Safety
    /// It does not move from here on, and the thread has no other.
    pub(crate) unsafe fn bind(&self) {
        CURRENT.set(self);
        let Registers { slots, short_string, short_fields, .. } = &self.registers;
        slots.set(self.slots.as_ptr());
        for length in 0..=abi::SHORT_STRING_CAPACITY as u64 {
            short_fields[length as usize].set([length << 32 | length, short_string.as_ptr() as u64]);
        }
    }

    /// Gives `action` the world of this thread, for code that is not passed it, such as a `drop`.
    #[inline(always)]
    pub fn with_current<R>(action: impl FnOnce(&World) -> R) -> R {
        // SAFETY: a world stays where it is until it is dropped, which clears the pointer.
        action(unsafe { CURRENT.get().as_ref() }.expect("handles live only as long as their world"))
    }

    /// # Safety
    /// Generated code trusts what they hold.
    #[inline(always)]
    pub unsafe fn registers(&self) -> &Registers {
        &self.registers
    }

    #[inline(always)]
    pub fn program(&self) -> &Arc<Program> {
        &self.program
    }

    /// Without any, nobody can tell whether the static instances are released at the end.
    pub fn has_made_observables(&self) -> bool {
        self.has_made_observables.get()
    }

    /// A value of a class of the program, with every field zeroed.
    ///
    /// # Safety
    /// Generated code must expect zeroes there, or see the value only once its fields are set.
    pub unsafe fn instantiate(&self, class: ClassId) -> Value {
        let size = self.program.class(class).expect("only the program's classes have layouts").size;
        // SAFETY: the cell has the size of its class, and zero is null, false or a number in every representation.
        unsafe {
            if size == 0 {
                return Value::from_word(abi::singleton(class));
            }
            let object: Object = self.heap.new_object(class, size as usize);
            for offset in (header::SIZE as u32..size).step_by(8) {
                object.write(offset, 0u64);
            }
            Value::from_word(object.word())
        }
    }
}

impl Drop for World {
    fn drop(&mut self) {
        CURRENT.set(std::ptr::null());
    }
}

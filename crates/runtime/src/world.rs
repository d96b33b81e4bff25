//! The state of one thread of a program. Every built-in receives it.

use crate::abi::{self, ClassId, Value, class, header};
use crate::control::Control;
use crate::failure::Trace;
use crate::heap::{Collector, Heap};
use crate::image::Class;
use crate::object::{Native, Object};
use crate::program::Program;
use crate::string::Str;
use crate::weak::Weak;
use foldhash::HashMap;
use std::mem::offset_of;
use std::sync::Arc;

/// A literal never looks unique, and is freed only with its world.
const LITERAL_COUNT: u32 = 1 << 30;

/// It starts as [`abi::world`] says.
#[repr(C)]
pub struct World {
    pub stack_limit: u64,
    slots_address: *mut u64,
    pub capture_tail: *mut u64,
    pub cancellations: u64,
    scratch: [u64; abi::world::SCRATCH_WORDS],
    short_string: u64,
    short_fields: [[u64; 2]; 32],
    pub heap: Heap,
    pub program: Arc<Program>,
    /// An object is being destroyed, so any other that dies waits in `dying`.
    pub(crate) destroying: bool,
    pub(crate) dying: Vec<Object>,
    pub(crate) collector: Collector,
    /// The one weak reference to each object that has any.
    pub(crate) weak_references: HashMap<Object, Native<Weak>>,
    slots: Vec<u64>,
    /// The literals and static instances, which the statistics leave out.
    uncounted: u64,
    /// Without any, nobody can tell whether the static instances are released at the end.
    pub(crate) has_made_handles: bool,
    /// Where each object with the flag `THROWN` was first thrown, by its address.
    pub(crate) origins: HashMap<u64, Trace>,
    pub control: Control,
}

const _: () = {
    assert!(offset_of!(World, stack_limit) == abi::world::STACK_LIMIT as usize);
    assert!(offset_of!(World, slots_address) == abi::world::SLOTS as usize);
    assert!(offset_of!(World, capture_tail) == abi::world::CAPTURE_TAIL as usize);
    assert!(offset_of!(World, cancellations) == abi::world::CANCELLATIONS as usize);
    assert!(offset_of!(World, scratch) == abi::world::SCRATCH as usize);
    assert!(offset_of!(World, short_string) == abi::world::SHORT_STRING as usize);
    assert!(offset_of!(World, short_fields) == abi::world::SHORT_FIELDS as usize);
    assert!(offset_of!(World, heap.allocated) == abi::world::ALLOCATED as usize);
    assert!(offset_of!(World, heap.freed) == abi::world::FREED as usize);
    assert!(offset_of!(World, heap.reused) == abi::world::REUSED as usize);
    assert!(offset_of!(World, heap.free_lists) == abi::world::FREE_LISTS as usize);
};

impl World {
    pub fn new(program: Arc<Program>) -> Box<Self> {
        let mut world = Box::new(Self {
            stack_limit: 0,
            slots_address: std::ptr::null_mut(),
            capture_tail: std::ptr::null_mut(),
            cancellations: 0,
            scratch: Default::default(),
            short_string: 0,
            short_fields: [[0; 2]; 32],
            heap: Heap::new(program.options.system_allocator),
            program: program.clone(),
            destroying: false,
            dying: Vec::new(),
            collector: Collector::default(),
            weak_references: HashMap::default(),
            origins: HashMap::default(),
            slots: Vec::new(),
            uncounted: 0,
            has_made_handles: false,
            control: Control::default(),
        });
        for length in 0..=abi::SHORT_STRING_CAPACITY as u64 {
            world.short_fields[length as usize] = [length << 32 | length, &raw const world.short_string as u64];
        }
        for literal in &program.image.literals {
            let literal = Value::from(Str::new(&mut world, literal));
            literal.as_object().inspect(|object| object.set_count(LITERAL_COUNT));
            world.slots.push(literal.bits);
        }
        for &class in &program.image.statics {
            let instance = world.instantiate(class).bits;
            world.slots.push(instance);
        }
        world.slots_address = world.slots.as_mut_ptr();
        world.uncounted = std::mem::take(&mut world.heap.allocated);
        world
    }

    /// The description of a class of the program. It does not borrow the world, and must not outlive it.
    #[inline]
    pub fn class<'a>(&self, class: ClassId) -> &'a Class {
        &self.loaded().image.classes[(class - class::FIRST_OF_PROGRAM) as usize]
    }

    /// The program, for use while the world is being changed. The reference must not outlive the world.
    #[inline]
    pub fn loaded<'a>(&self) -> &'a Program {
        // SAFETY: the world keeps the program alive, and nothing changes a program.
        unsafe { &*Arc::as_ptr(&self.program) }
    }

    /// A value of a class of the program, with every field zeroed.
    pub fn instantiate(&mut self, class: ClassId) -> Value {
        let size = self.class(class).size;
        if size == 0 {
            return Value::word(abi::singleton(class));
        }
        let object = Object::initialize(self.heap.allocate(size as usize), class);
        (header::SIZE as u32..size).step_by(8).for_each(|offset| object.write(offset, 0u64));
        object.into()
    }

    /// Releases the static instances, and collects cycles. Either may queue cancellations, whose handlers find new
    /// instances in their place.
    pub fn release_statics(&mut self) {
        let image = &self.loaded().image;
        for (index, &class) in image.statics.iter().enumerate().rev() {
            let fresh = self.instantiate(class).bits;
            let instance = std::mem::replace(&mut self.slots[image.literals.len() + index], fresh);
            self.release(Value::word(instance));
            // It takes the place of one that the statistics leave out.
            (self.heap.allocated, self.heap.freed) = (self.heap.allocated - 1, self.heap.freed.wrapping_sub(1));
        }
        self.collect_cycles();
    }

    /// Frees all that the world holds, once none of its code will run again. Its counts are then final.
    pub fn finish(&mut self) {
        self.release_statics();
        for literal in std::mem::take(&mut self.slots).into_iter().filter_map(Object::from_word) {
            self.destroy(literal);
        }
        self.heap.freed = self.heap.freed.wrapping_sub(std::mem::take(&mut self.uncounted));
    }
}

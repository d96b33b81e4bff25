//! Taking and returning cells.

use super::Legalizer;
use crate::build::Build;
use crate::ir::*;
use meguru_abi::{BuiltinId, ClassId, header, world};

const fn volatile(offset: i32) -> Access {
    Access::word(offset, Places::VOLATILE)
}

impl Legalizer<'_> {
    fn tally(&mut self, counter: i32) {
        if self.options.stats {
            let world = self.world();
            let count = self.load(world, volatile(counter), Ty::Int);
            let more = self.binary_with(BinOp::Add, count, 1);
            self.store(world, volatile(counter), more);
        }
    }

    fn free_list(&self, size: u32) -> Option<Access> {
        (size <= world::LARGEST_LISTED && !self.options.system_allocator)
            .then_some(volatile(world::FREE_LISTS + size as i32))
    }

    pub(super) fn allocate(&mut self, size: u32, class: ClassId, spare: Option<Value>) -> Value {
        let done = self.new_block(&[Ty::Int], false);
        if let Some(spare) = spare {
            let none = self.new_block(&[], false);
            self.guard(spare, none);
            self.tally(world::REUSED);
            self.jump(done, &[spare]);
            self.enter(none);
        }
        if let Some(list) = self.free_list(size).filter(|_| self.function.is_hot) {
            let (world, empty) = (self.world(), self.cold_block());
            let cell = self.load(world, list, Ty::Int);
            self.guard(cell, empty);
            let next = self.load(cell, volatile(0), Ty::Int);
            self.store(world, list, next);
            self.tally(world::ALLOCATED);
            self.jump(done, &[cell]);
            self.enter(empty);
        }
        let size = self.int(size.into());
        let cell = self.call_runtime(BuiltinId::ALLOCATE, &[size]);
        let object = self.finish_at(done, &[cell])[0];
        self.with_header(object, class)
    }

    pub(super) fn reserve(&mut self, size: u32, class: ClassId) -> Value {
        let object = self.emit(Op::BoxCall(BoxCall::Slot { size }), &[], &[Ty::Int])[0];
        self.with_header(object, class)
    }

    fn with_header(&mut self, object: Value, class: ClassId) -> Value {
        let header = self.int(header::of(class));
        self.store(object, volatile(0), header);
        object
    }

    pub(super) fn free(&mut self, cell: Value, size: u32) {
        let Some(list) = self.free_list(size) else {
            let size = self.int(size.into());
            self.call_runtime(BuiltinId::FREE_CELL, &[cell, size]);
            return;
        };
        let world = self.world();
        let next = self.load(world, list, Ty::Int);
        self.store(cell, volatile(0), next);
        self.store(world, list, cell);
        self.tally(world::FREED);
    }
}

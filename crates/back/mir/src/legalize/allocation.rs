//! Taking and returning cells.

use super::Legalizer;
use crate::build::Build;
use crate::ir::*;
use meguru_abi::{BuiltinId, ClassId, header, page, world};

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

    fn is_in_a_page(&self, size: u32) -> bool {
        size <= world::LARGEST_LISTED && !self.options.system_allocator
    }

    pub(super) fn allocate(&mut self, size: u32, class: ClassId, is_tracked: bool, spare: Option<Value>) -> Value {
        let (done, header) = (self.new_block(&[Ty::Int], false), self.int(header::of(class, is_tracked)));
        if let Some(spare) = spare {
            let none = self.new_block(&[], false);
            self.guard(spare, none);
            if self.is_in_a_page(size) {
                self.tally(world::REUSED);
                self.store(spare, volatile(0), header);
                self.jump(done, &[spare]);
            } else {
                // The runtime keeps books on a cell that is not in a page.
                self.free(spare, size);
                self.jump(none, &[]);
            }
            self.enter(none);
        }
        if self.is_in_a_page(size) && self.function.is_hot {
            let list = volatile(if is_tracked { world::TRACKED_LISTS } else { world::FREE_LISTS } + size as i32);
            let (world, empty) = (self.world(), self.cold_block());
            let cell = self.load(world, list, Ty::Int);
            self.guard(cell, empty);
            let next = self.load(cell, volatile(0), Ty::Int);
            self.store(world, list, next);
            self.store(cell, volatile(0), header);
            self.tally(world::ALLOCATED);
            self.jump(done, &[cell]);
            self.enter(empty);
        }
        let size = self.int(size.into());
        let object = self.call_runtime(BuiltinId::ALLOCATE, &[header, size]);
        self.finish_at(done, &[object])[0]
    }

    pub(super) fn reserve(&mut self, size: u32, class: ClassId) -> Value {
        let object = self.emit(Op::BoxCall(BoxCall::Slot { size }), &[], &[Ty::Int])[0];
        let header = self.int(header::of(class, false));
        self.store(object, volatile(0), header);
        object
    }

    pub(super) fn free(&mut self, cell: Value, size: u32) {
        if !self.is_in_a_page(size) || !self.is_hot {
            self.call_runtime(BuiltinId::FREE_CELL, &[cell]);
            return;
        }
        let page = self.page_of(cell);
        let next = self.load(page, volatile(page::FREE), Ty::Int);
        self.store(cell, volatile(0), next);
        self.store(page, volatile(page::FREE), cell);
        self.tally(world::FREED);
        let countdown = Access { bytes: 4, ..volatile(page::COUNTDOWN) };
        let before = self.load(page, countdown, Ty::Int);
        let after = self.binary_with(BinOp::Sub, before, 1);
        self.store(page, countdown, after);
        let (done, ended) = (self.new_block(&[], false), self.cold_block());
        self.branch(after, done, ended);
        self.enter(ended);
        self.call_runtime(BuiltinId::SETTLE_PAGE, &[cell]);
        self.finish_at(done, &[]);
    }

    /// The address of its description.
    fn page_of(&mut self, cell: Value) -> Value {
        const SCALE: usize = page::SIZE / page::DESCRIPTION_SIZE;
        let chunk = self.binary_with(BinOp::And, cell, !(page::CHUNK_SIZE as u64 - 1));
        let scaled = self.binary_with(BinOp::UnsignedShr, cell, SCALE.ilog2().into());
        let offset = self.binary_with(BinOp::And, scaled, (page::CHUNK_SIZE / SCALE - page::DESCRIPTION_SIZE) as u64);
        self.binary(BinOp::Add, chunk, offset)
    }

    pub(super) fn collect_if_due(&mut self) {
        let (world, due, done) = (self.world(), self.cold_block(), self.new_block(&[], false));
        let is_due = self.load(world, volatile(world::COLLECTION_IS_DUE), Ty::Int);
        self.branch(is_due, due, done);
        self.enter(due);
        self.call_runtime(BuiltinId::COLLECT_CYCLES, &[]);
        self.finish_at(done, &[]);
    }
}

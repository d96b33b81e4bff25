//! Counting and allocation: a few instructions inline, with the rare case out of line.

use crate::symbols::Symbol;
use crate::translate::{Emitter, TRUSTED};
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{Block, BlockArg, InstBuilder, StackSlotData, StackSlotKind, Value};
use meguru_mir::ir::Barrier;
use meguru_runtime::abi::{header, world};
use meguru_runtime::builtins::named;

impl Emitter<'_> {
    pub fn block_like_current(&mut self) -> Block {
        let is_cold = self.builder.current_block().is_some_and(|current| self.builder.func.layout.is_cold(current));
        self.block(is_cold)
    }

    pub fn block(&mut self, is_cold: bool) -> Block {
        let block = self.builder.create_block();
        if is_cold {
            self.builder.set_cold_block(block);
        }
        block
    }

    /// Goes on if the condition holds, and otherwise to `done`.
    fn guard(&mut self, condition: Value, done: Block) {
        let next = self.block_like_current();
        self.builder.ins().brif(condition, next, &[], done, &[]);
        self.builder.switch_to_block(next);
    }

    fn finish_at(&mut self, done: Block) {
        self.builder.ins().jump(done, &[]);
        self.builder.switch_to_block(done);
    }

    /// Runs `counted` if the word, or the tag and bits, are the address of an object.
    fn if_counted(&mut self, value: &[Value], is_pointer: bool, counted: impl FnOnce(&mut Self, Value, Block)) {
        let (done, bits) = (self.block_like_current(), value[value.len() - 1]);
        if let [tag, _] = *value {
            let is_word = self.builder.ins().icmp_imm_s(IntCC::Equal, tag, 0);
            self.guard(is_word, done);
        }
        if !is_pointer {
            let is_address = self.builder.ins().icmp_imm_s(IntCC::SignedGreaterThan, bits, 0);
            self.guard(is_address, done);
        }
        counted(self, bits, done);
        self.finish_at(done);
    }

    fn change_count(&mut self, object: Value, by: i64) -> Value {
        let count = self.builder.ins().load(I32, TRUSTED, object, header::COUNT);
        let changed = self.builder.ins().iadd_imm_s(count, by);
        self.builder.ins().store(TRUSTED, changed, object, header::COUNT);
        changed
    }

    pub fn retain(&mut self, value: &[Value], is_pointer: bool) {
        self.if_counted(value, is_pointer, |this, object, _| _ = this.change_count(object, 1));
    }

    pub fn release(&mut self, value: &[Value], is_pointer: bool, leaf: Option<u16>) {
        self.if_counted(value, is_pointer, |this, object, done| {
            let (count, last) = (this.change_count(object, -1), this.block(leaf.is_none()));
            this.builder.ins().brif(count, done, &[], last, &[]);
            this.builder.switch_to_block(last);
            match leaf {
                Some(size) => this.free(object, size.into()),
                None => _ = this.call_runtime(named("destroy"), &[object], true),
            }
        });
    }

    pub fn barrier(&mut self, barrier: Barrier, value: &[Value], is_compact: bool) {
        match (barrier, is_compact) {
            (Barrier::Retain { is_pointer }, false) => self.retain(value, is_pointer),
            (Barrier::Release { is_pointer, leaf }, false) => self.release(value, is_pointer, leaf),
            _ => {
                let mut word = value[value.len() - 1];
                if let [tag, bits] = *value {
                    let null = self.int(0);
                    word = self.builder.ins().select(tag, null, bits);
                }
                self.call_stub(
                    if let Barrier::Retain { .. } = barrier { Symbol::Retain } else { Symbol::Release },
                    &[word],
                );
            }
        }
    }

    pub fn suspect(&mut self, object: Value) {
        let (done, first_time) = (self.block_like_current(), self.block(true));
        let flags = self.builder.ins().uload16(I32, TRUSTED, object, header::FLAGS);
        let is_listed = self.builder.ins().band_imm_s(flags, i64::from(header::SUSPECTED));
        self.builder.ins().brif(is_listed, done, &[], first_time, &[]);
        self.builder.switch_to_block(first_time);
        self.call_runtime(named("suspect"), &[object], true);
        self.finish_at(done);
    }

    fn tally(&mut self, counter: i32) {
        if self.options.stats {
            let world = self.world();
            let count = self.builder.ins().load(I64, TRUSTED, world, counter);
            let more = self.builder.ins().iadd_imm_s(count, 1);
            self.builder.ins().store(TRUSTED, more, world, counter);
        }
    }

    fn free_list(&self, size: u32) -> Option<i32> {
        (size <= world::LARGEST_LISTED && !self.options.system_allocator).then_some(world::FREE_LISTS + size as i32)
    }

    pub fn allocate(&mut self, size: u32, class: u16, spare: Option<Value>, is_hot: bool) -> Value {
        let done = self.block_like_current();
        let object = self.builder.append_block_param(done, I64);
        if let Some(spare) = spare {
            let none = self.block_like_current();
            self.guard(spare, none);
            self.tally(world::REUSED);
            self.builder.ins().jump(done, &[BlockArg::Value(spare)]);
            self.builder.switch_to_block(none);
        }
        if let Some(list) = self.free_list(size).filter(|_| is_hot) {
            let (world, empty) = (self.world(), self.block(true));
            let cell = self.builder.ins().load(I64, TRUSTED, world, list);
            self.guard(cell, empty);
            let next = self.builder.ins().load(I64, TRUSTED, cell, 0);
            self.builder.ins().store(TRUSTED, next, world, list);
            self.tally(world::ALLOCATED);
            self.builder.ins().jump(done, &[BlockArg::Value(cell)]);
            self.builder.switch_to_block(empty);
        }
        let size = self.int(size.into());
        let cell = self.call_runtime(named("allocate"), &[size], is_hot)[1];
        self.builder.ins().jump(done, &[BlockArg::Value(cell)]);
        self.builder.switch_to_block(done);
        self.with_header(object, class)
    }

    pub fn reserve(&mut self, size: u32, class: u16) -> Value {
        let slot = self.builder.create_sized_stack_slot(StackSlotData::new(StackSlotKind::ExplicitSlot, size, 3));
        let object = self.builder.ins().stack_addr(I64, slot, 0);
        self.with_header(object, class)
    }

    fn with_header(&mut self, object: Value, class: u16) -> Value {
        let header = self.int(header::of(class));
        self.builder.ins().store(TRUSTED, header, object, 0);
        object
    }

    pub fn free(&mut self, cell: Value, size: u32) {
        let Some(list) = self.free_list(size) else {
            let size = self.int(size.into());
            self.call_runtime(named("free_cell"), &[cell, size], false);
            return;
        };
        let world = self.world();
        let next = self.builder.ins().load(I64, TRUSTED, world, list);
        self.builder.ins().store(TRUSTED, next, cell, 0);
        self.builder.ins().store(TRUSTED, cell, world, list);
        self.tally(world::FREED);
    }
}

//! Counting: a few instructions inline, with the rare case out of line.

use super::Legalizer;
use crate::build::Build;
use crate::ir::*;
use meguru_abi::{BuiltinId, header};

const COUNT: Access = Access { offset: header::COUNT, bytes: 4, places: Places::VOLATILE, is_length: false };

impl Legalizer<'_> {
    /// `value` is a word, or a tag and its bits.
    pub(super) fn barrier(&mut self, barrier: Barrier, value: &[Value]) {
        match barrier {
            Barrier::Retain { .. } if !self.is_hot => self.call_routine(self.routines.retain, value),
            Barrier::Release { .. } if !self.is_hot => self.call_routine(self.routines.release, value),
            Barrier::Retain { is_pointer } => self.if_counted(value, is_pointer, |this, object, _| {
                this.change_count(object, 1);
            }),
            Barrier::Release { is_pointer, leaf } => {
                self.if_counted(value, is_pointer, |this, object, done| this.release(object, leaf, done))
            }
            Barrier::Take | Barrier::Give | Barrier::Reset => {}
        }
    }

    fn call_routine(&mut self, routine: FuncRef, value: &[Value]) {
        let word = match *value {
            [tag, bits] => {
                let null = self.int(0);
                self.select(tag, null, bits)
            }
            _ => value[0],
        };
        self.emit(Op::Call(Callee::Function(routine).into()), &[word], &[]);
    }

    /// Runs `counted` if the value is the address of an object. It may leave early for the block that it is given.
    fn if_counted(&mut self, value: &[Value], is_pointer: bool, counted: impl FnOnce(&mut Self, Value, Block)) {
        let (done, bits) = (self.new_block(&[], false), value[value.len() - 1]);
        if let [tag, _] = *value {
            let is_word = self.compare_with(Compare::Eq, tag, meguru_abi::TAG_WORD);
            self.guard(is_word, done);
        }
        if !is_pointer {
            let is_address = self.is_pointer(bits);
            self.guard(is_address, done);
        }
        counted(self, bits, done);
        self.finish_at(done, &[]);
    }

    fn change_count(&mut self, object: Value, by: i64) -> Value {
        let count = self.load(object, COUNT, Ty::Int);
        let changed = self.binary_with(BinOp::Add, count, by as u64);
        self.store(object, COUNT, changed);
        changed
    }

    fn release(&mut self, object: Value, leaf: Option<u16>, done: Block) {
        let (count, last) = (self.change_count(object, -1), self.new_block(&[], leaf.is_none()));
        self.branch(count, done, last);
        self.enter(last);
        if let Some(size) = leaf {
            self.free(object, size.into());
        } else {
            self.call_runtime(BuiltinId::DESTROY, &[object]);
        }
    }

    pub(super) fn suspect(&mut self, object: Value) {
        let (done, first_time) = (self.new_block(&[], false), self.cold_block());
        let flags = self.load(object, Access { offset: header::FLAGS, bytes: 2, ..COUNT }, Ty::Int);
        let is_listed = self.binary_with(BinOp::And, flags, header::SUSPECTED.into());
        self.branch(is_listed, done, first_time);
        self.enter(first_time);
        self.call_runtime(BuiltinId::SUSPECT, &[object]);
        self.finish_at(done, &[]);
    }
}

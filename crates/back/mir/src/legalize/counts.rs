//! Counting: a few instructions inline, with the rare case out of line.

use super::Legalizer;
use crate::build::Build;
use crate::ir::*;
use meguru_abi::{BuiltinId, header};

const HEADER: Access = Access::word(0, Places::VOLATILE);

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

    /// Gives the new header.
    pub(super) fn change_count(&mut self, object: Value, by: i64) -> Value {
        let header = self.load(object, HEADER, Ty::Int);
        let changed = self.binary_with(BinOp::Add, header, header::ONE.wrapping_mul(by as u64));
        self.store(object, HEADER, changed);
        changed
    }

    fn release(&mut self, object: Value, leaf: Option<u16>, done: Block) {
        let (header, last) = (self.change_count(object, -1), self.new_block(&[], leaf.is_none()));
        let is_dead = self.compare_with(Compare::UnsignedLt, header, header::ONE);
        self.branch(is_dead, last, done);
        self.enter(last);
        if let Some(size) = leaf {
            self.free(object, size.into());
        } else if let Some(routine) = self.routines.destroy.filter(|_| !self.function.signature.is_routine) {
            self.call_routine(routine, &[object]);
        } else {
            self.call_runtime(BuiltinId::DESTROY, &[object]);
        }
    }
}

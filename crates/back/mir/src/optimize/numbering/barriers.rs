//! Drops the counting of what is known to be no object, and the test of what is known to be one.

use super::Numbering;
use crate::ir::{Barrier, Compare, Inst, Op};
use meguru_abi as abi;

impl Numbering<'_> {
    pub(super) fn is_barrier_needed(&mut self, inst: &mut Inst) -> bool {
        if let [tag, _] = inst.args[..]
            && let Some(tag) = self.function.bits(tag)
        {
            if tag != abi::TAG_WORD {
                return false;
            }
            inst.args.remove(0);
        }
        let [.., bits] = inst.args[..] else { return true };
        let zero = self.function.int(0);
        let is_positive = self.known_answer(Compare::Lt, zero, bits);
        if self.is_negative(bits) || is_positive == Some(false) || self.function.bits(bits).is_some() {
            return false;
        }
        if let Op::Barrier(Barrier::Retain { is_pointer } | Barrier::Release { is_pointer, .. }) = &mut inst.op
            && inst.args.len() == 1
        {
            *is_pointer |= is_positive == Some(true);
        }
        true
    }
}

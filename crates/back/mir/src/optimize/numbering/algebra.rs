//! The identities of arithmetic. Each function gives the value that an instruction equals, or may make it simpler.

use super::{Numbering, is_top_byte};
use crate::ir::{BinOp, Compare, Const, Inst, Op, TypeOp, Value};
use meguru_abi as abi;
use smallvec::smallvec;

impl Numbering<'_> {
    pub(super) fn simplify(&mut self, inst: &mut Inst) -> Option<Value> {
        if let Some(bits) = self.function.fold(inst.op, &inst.args) {
            return Some(self.function.constant(self.function.ty(inst.result()), Const::Bits(bits)));
        }
        // The rules look for a constant only on the right.
        if let [left, right] = &mut inst.args[..]
            && commutes(inst.op)
            && self.function.bits(*left).is_some()
        {
            std::mem::swap(left, right);
        }
        match (inst.op, &inst.args[..]) {
            (Op::BinOp(op), &[left, right]) => self.binary(inst, op, left, right),
            (Op::Compare(Compare::Eq), &[left, right]) => self.equation(inst, left, right),
            (Op::Compare(Compare::UnsignedLt), &[index, limit]) if self.is_in_range(index, limit) => {
                Some(self.function.int(1))
            }
            (Op::Compare(Compare::Lt), &[left, right]) if self.is_never_less(left, right) => Some(self.function.int(0)),
            (Op::TypeOp(TypeOp::FromBits), &[bits]) => self.converted_from(TypeOp::ToBits, bits),
            (Op::TypeOp(TypeOp::ToBits), &[float]) => self.converted_from(TypeOp::FromBits, float),
            (Op::TypeOp(TypeOp::Select), &[condition, then, otherwise]) => {
                self.function.bits(condition).map(|bits| if bits != 0 { then } else { otherwise })
            }
            _ => None,
        }
    }

    fn binary(&mut self, inst: &mut Inst, op: BinOp, left: Value, right: Value) -> Option<Value> {
        use BinOp::*;
        match (op, self.function.bits(right)) {
            (Add | Sub | Or | Xor | Shl | Shr, Some(0)) | (Mul | Div, Some(1)) => Some(left),
            (FloatMul, Some(bits)) if bits == 1f64.to_bits() => Some(left),
            (And | Mul, Some(0)) => Some(self.function.int(0)),
            (And, Some(1)) if self.is_boolean(left) => Some(left),
            // A boolean is taken out of the word that was made of it.
            (And, Some(1)) => {
                let (operand, added) = self.with_constant(Add, left)?;
                (added == abi::FALSE && self.is_boolean(operand)).then_some(operand)
            }
            (Xor, Some(bits)) => {
                let (operand, flipped) = self.with_constant(Xor, left)?;
                (flipped == bits).then_some(operand)
            }
            (Sub, _) if let Some((Op::BinOp(Add), &[base, added])) = self.definition(left) => {
                (base == right).then_some(added)
            }
            // A character is taken out of the string that was made of it.
            (Sub, Some(bits)) => {
                let (operand, set) = self.with_constant(Or, left)?;
                (set == bits && is_top_byte(set) && self.is_character(operand)).then_some(operand)
            }
            (Div | Rem, _) if self.is_small(left) && self.is_small(right) => {
                inst.op = Op::BinOp(if op == Div { UnsignedDiv } else { UnsignedRem });
                None
            }
            _ => None,
        }
    }

    /// An equation is solved for the operand, which also compares characters by their bytes.
    fn equation(&mut self, inst: &mut Inst, left: Value, right: Value) -> Option<Value> {
        let constant = self.function.bits(right);
        if constant == Some(1) && self.is_boolean(left) {
            return Some(left);
        }
        if left == right {
            return Some(self.function.int(1));
        }
        let bits = constant?;
        if let Some((operand, added)) = self.with_constant(BinOp::Add, left) {
            let solved = self.function.int(bits.wrapping_sub(added));
            inst.args = smallvec![operand, solved];
            return self.equation(inst, operand, solved);
        }
        if let Some((operand, set)) = self.with_constant(BinOp::Or, left)
            && is_top_byte(set)
            && self.is_small(operand)
        {
            if bits & set != set {
                return Some(self.function.int(0));
            }
            inst.args = smallvec![operand, self.function.int(bits ^ set)];
        }
        None
    }

    /// A character is ASCII, and what is below a length and not negative is in range.
    fn is_in_range(&self, index: Value, limit: Value) -> bool {
        if self.is_character(index) && matches!(self.function.bits(limit), Some(0x80..)) {
            return true;
        }
        self.is_small(index) && self.known_answer(Compare::Lt, index, limit) == Some(true)
    }

    fn is_never_less(&self, left: Value, right: Value) -> bool {
        let is_zero = |value: Value| self.function.bits(value) == Some(0);
        (is_zero(right) && self.is_small(left)) || (is_zero(left) && self.is_negative(right))
    }

    fn converted_from(&self, conversion: TypeOp, value: Value) -> Option<Value> {
        match self.definition(value)? {
            (Op::TypeOp(op), &[original]) if op == conversion => Some(original),
            _ => None,
        }
    }
}

fn commutes(op: Op) -> bool {
    matches!(op, Op::BinOp(BinOp::Add | BinOp::Mul | BinOp::And | BinOp::Or | BinOp::Xor) | Op::Compare(Compare::Eq))
}

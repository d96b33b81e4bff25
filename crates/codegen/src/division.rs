//! Integer division, which Hako programs use more than most, for hashes and checksums.

use crate::translate::Emitter;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{BlockArg, InstBuilder, Value};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Wanted {
    Quotient,
    Remainder,
}

impl Emitter<'_> {
    /// The divisor is not zero.
    pub fn divide(&mut self, wanted: Wanted, left: Value, right: Value) -> Value {
        if wanted == Wanted::Remainder {
            return self.builder.ins().srem(left, right);
        }
        // `sdiv` traps on the smallest integer over -1, which must wrap.
        let (negates, one) = (self.builder.ins().icmp_imm_s(IntCC::Equal, right, -1), self.int(1));
        let negated = self.builder.ins().ineg(left);
        let left = self.builder.ins().select(negates, negated, left);
        let right = self.builder.ins().select(negates, one, right);
        self.builder.ins().sdiv(left, right)
    }

    /// A dividend is seldom negative, and a predicted branch costs less than correcting for the sign every time.
    pub fn divide_by_constant(&mut self, wanted: Wanted, left: Value, divisor: u64) -> Value {
        let (usual, negative, done) = (self.block_like_current(), self.block(true), self.block_like_current());
        let is_negative = self.builder.ins().icmp_imm_s(IntCC::SignedLessThan, left, 0);
        self.builder.ins().brif(is_negative, negative, &[], usual, &[]);
        self.builder.switch_to_block(usual);
        let result = self.divide_magnitude(wanted, left, divisor);
        self.builder.ins().jump(done, &[BlockArg::Value(result)]);
        self.builder.switch_to_block(negative);
        let magnitude = self.builder.ins().ineg(left);
        let result = self.divide_magnitude(wanted, magnitude, divisor);
        let result = self.builder.ins().ineg(result);
        self.builder.ins().jump(done, &[BlockArg::Value(result)]);
        self.builder.switch_to_block(done);
        self.builder.append_block_param(done, I64)
    }

    /// For a dividend of at most 2^63 one multiplication is exact, without the fix-up that all 64 bits would need
    /// (Granlund and Montgomery, "Division by Invariant Integers using Multiplication", 1994). The divisor is positive.
    pub fn divide_magnitude(&mut self, wanted: Wanted, left: Value, divisor: u64) -> Value {
        let bits = divisor.next_power_of_two().trailing_zeros();
        if divisor.is_power_of_two() {
            let operand = self.int(if wanted == Wanted::Quotient { bits.into() } else { divisor - 1 });
            let ins = self.builder.ins();
            return if wanted == Wanted::Quotient { ins.ushr(left, operand) } else { ins.band(left, operand) };
        }
        let (reciprocal, shift) =
            (self.int(((1 << (63 + bits)) / u128::from(divisor) + 1) as u64), self.int((bits - 1).into()));
        let high = self.builder.ins().umulhi(left, reciprocal);
        let quotient = self.builder.ins().ushr(high, shift);
        if wanted == Wanted::Quotient {
            return quotient;
        }
        let divisor = self.int(divisor);
        let multiple = self.builder.ins().imul(quotient, divisor);
        self.builder.ins().isub(left, multiple)
    }
}

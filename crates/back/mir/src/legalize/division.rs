//! Integer division, which Hako programs use more than most, for hashes and checksums.

use super::Legalizer;
use crate::build::Build;
use crate::ir::{BinOp, Compare, Ty, Value};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Wanted {
    Quotient,
    Remainder,
}

impl Legalizer<'_> {
    pub(super) fn divide(&mut self, op: BinOp, left: Value, right: Value) -> Value {
        let wanted = if matches!(op, BinOp::Div | BinOp::UnsignedDiv) { Wanted::Quotient } else { Wanted::Remainder };
        let is_signed = matches!(op, BinOp::Div | BinOp::Rem);
        match self.function.bits(right).filter(|&bits| bits as i64 > 0) {
            Some(divisor) if self.is_hot && is_signed => self.divide_by_constant(wanted, left, divisor),
            Some(divisor) if self.is_hot => self.divide_magnitude(wanted, left, divisor),
            None if is_signed => self.divide_wrapping(op, left, right),
            _ => self.binary(op, left, right),
        }
    }

    /// Machines trap on the smallest integer over -1, which must wrap. So that becomes its negation over 1.
    fn divide_wrapping(&mut self, op: BinOp, left: Value, right: Value) -> Value {
        let (negates, one) = (self.compare_with(Compare::Eq, right, -1i64 as u64), self.int(1));
        let divisor = self.select(negates, one, right);
        if op == BinOp::Rem {
            return self.binary(op, left, divisor);
        }
        let negated = self.negate(left);
        let dividend = self.select(negates, negated, left);
        self.binary(op, dividend, divisor)
    }

    fn negate(&mut self, value: Value) -> Value {
        let zero = self.int(0);
        self.binary(BinOp::Sub, zero, value)
    }

    /// A dividend is seldom negative, and a predicted branch costs less than correcting for the sign every time.
    fn divide_by_constant(&mut self, wanted: Wanted, left: Value, divisor: u64) -> Value {
        let (usual, negative, done) =
            (self.new_block(&[], false), self.cold_block(), self.new_block(&[Ty::Int], false));
        let is_negative = self.compare_with(Compare::Lt, left, 0);
        self.branch(is_negative, negative, usual);
        self.enter(usual);
        let result = self.divide_magnitude(wanted, left, divisor);
        self.jump(done, &[result]);
        self.enter(negative);
        let magnitude = self.negate(left);
        let result = self.divide_magnitude(wanted, magnitude, divisor);
        let result = self.negate(result);
        self.finish_at(done, &[result])[0]
    }

    /// For a dividend of at most 2^63 one multiplication is exact, without the fix-up that all 64 bits would need
    /// (Granlund and Montgomery, "Division by Invariant Integers using Multiplication", 1994). The divisor is positive.
    fn divide_magnitude(&mut self, wanted: Wanted, left: Value, divisor: u64) -> Value {
        let bits = divisor.next_power_of_two().trailing_zeros();
        if divisor.is_power_of_two() {
            return match wanted {
                Wanted::Quotient => self.binary_with(BinOp::UnsignedShr, left, bits.into()),
                Wanted::Remainder => self.binary_with(BinOp::And, left, divisor - 1),
            };
        }
        let reciprocal = ((1 << (63 + bits)) / u128::from(divisor) + 1) as u64;
        let high = self.binary_with(BinOp::MulHigh, left, reciprocal);
        let quotient = self.binary_with(BinOp::UnsignedShr, high, (bits - 1).into());
        if wanted == Wanted::Quotient {
            return quotient;
        }
        let multiple = self.binary_with(BinOp::Mul, quotient, divisor);
        self.binary(BinOp::Sub, left, multiple)
    }
}

//! Lowers arithmetic and comparisons.
//!
//! A value that may be an integer or a float carries its value as a float beside its tag and bits. So a sum that
//! starts as `0`, or a vector made from `1` and `0.5`, stays in float registers, and costs one test for each operation.

use super::builder::{Held, Lowerer, Merge};
use meguru_abi::{self as abi, BuiltinId};
use meguru_cir::ir::BinaryOp;
use meguru_cir::rules::is_comparison;
use meguru_cir::types::Repr;
use meguru_mir::build::Build;
use meguru_mir::ir::{BinOp, Block, Compare, Const, Op, Ty, TypeOp, Value};

impl Lowerer<'_> {
    pub fn integer(&mut self, op: BinaryOp, left: &Held, right: &Held, wanted: Repr) -> Held {
        let (a, b) = (left.bits(), right.bits());
        let arithmetic = match op {
            BinaryOp::Add => BinOp::Add,
            BinaryOp::Sub => BinOp::Sub,
            BinaryOp::Mul => BinOp::Mul,
            BinaryOp::Div => BinOp::Div,
            BinaryOp::Rem => BinOp::Rem,
            BinaryOp::Shl => BinOp::Shl,
            BinaryOp::Shr => BinOp::Shr,
            BinaryOp::UnsignedShr => BinOp::UnsignedShr,
            BinaryOp::BitAnd => BinOp::And,
            BinaryOp::BitOr => BinOp::Or,
            BinaryOp::BitXor => BinOp::Xor,
            comparison => {
                let holds = match comparison {
                    BinaryOp::Lt | BinaryOp::Ge => self.compare(Compare::Lt, a, b),
                    BinaryOp::Gt | BinaryOp::Le => self.compare(Compare::Lt, b, a),
                    _ => self.identical(left, right),
                };
                let is_negated = matches!(comparison, BinaryOp::Ge | BinaryOp::Le | BinaryOp::Ne);
                return Held::new(
                    Repr::Bool,
                    &[if is_negated { self.binary_with(BinOp::Xor, holds, 1) } else { holds }],
                );
            }
        };
        // Booleans are combined by the operators on bits.
        Held::new(if wanted == Repr::Bool { wanted } else { Repr::Int }, &[self.binary(arithmetic, a, b)])
    }

    fn identical(&mut self, left: &Held, right: &Held) -> Value {
        let common = match (left.repr, right.repr) {
            (a, b) if a == b && a != Repr::Number => a,
            (Repr::Bool | Repr::Word, Repr::Bool | Repr::Word) => Repr::Word,
            _ => Repr::Pair,
        };
        let (left, right) = (self.convert(left, common), self.convert(right, common));
        let same_bits = self.compare(Compare::Eq, left.bits(), right.bits());
        if common != Repr::Pair {
            return same_bits;
        }
        let same_tag = self.compare(Compare::Eq, left.values[0], right.values[0]);
        self.binary(BinOp::And, same_tag, same_bits)
    }

    pub fn float(&mut self, op: BinaryOp, left: &Held, right: &Held) -> Held {
        let (a, b) = (self.float_of(left), self.float_of(right));
        let (compare, a, b) = match op {
            BinaryOp::Eq => (Compare::FloatEq, a, b),
            BinaryOp::Lt => (Compare::FloatLt, a, b),
            BinaryOp::Le => (Compare::FloatLe, a, b),
            BinaryOp::Gt => (Compare::FloatLt, b, a),
            BinaryOp::Ge => (Compare::FloatLe, b, a),
            _ => {
                let op = match op {
                    BinaryOp::Add => BinOp::FloatAdd,
                    BinaryOp::Sub => BinOp::FloatSub,
                    BinaryOp::Mul => BinOp::FloatMul,
                    _ => BinOp::FloatDiv,
                };
                return Held::new(Repr::Float, &[self.binary(op, a, b)]);
            }
        };
        Held::new(Repr::Bool, &[self.compare(compare, a, b)])
    }

    pub fn number(&mut self, op: BinaryOp, left: &Held, right: &Held, wanted: Repr) -> Held {
        self.merge(wanted, |this, merge| {
            if left.repr != Repr::Float && right.repr != Repr::Float {
                let floats = this.new_block(&[], false);
                this.guard_integer(left, floats);
                this.guard_integer(right, floats);
                let result = this.integer(op, left, right, wanted);
                this.give(merge, &result);
                this.enter(floats);
            }
            if is_comparison(op) {
                this.compare_large_exactly(op, left, right, merge);
            }
            let result = this.float(op, left, right);
            this.give(merge, &result);
        })
    }

    /// Goes on if one of the numbers is small. The other then compares with it as a float just as it does exactly.
    fn compare_large_exactly(&mut self, op: BinaryOp, left: &Held, right: &Held, merge: Merge) {
        let is_constant = |number: &&Held| self.function.bits(number.bits()).is_some();
        let likely_small = if left.repr == Repr::Float { right } else { left };
        let witness = self.float_of([left, right].into_iter().find(is_constant).unwrap_or(likely_small));
        let magnitude = self.compute(Op::TypeOp(TypeOp::Abs), &[witness], Ty::Float);
        let limit = self.function.constant(Ty::Float, Const::Bits(((1u64 << f64::MANTISSA_DIGITS) as f64).to_bits()));
        let is_small = self.compare(Compare::FloatLt, magnitude, limit);
        let (small, large) = (self.new_block(&[], false), self.cold_block());
        self.branch(is_small, small, large);
        self.enter(large);
        let args = [self.convert(left, Repr::Pair).values, self.convert(right, Repr::Pair).values].concat();
        let sign = self.call_extern(BuiltinId::COMPARE_NUMBERS, &args);
        let (sign, zero) = (self.convert(&sign, Repr::Float), self.zero(Repr::Float));
        let result = self.float(op, &sign, &zero);
        self.give(merge, &result);
        self.enter(small);
    }

    fn guard_integer(&mut self, number: &Held, float: Block) {
        if number.repr != Repr::Int {
            let (is_float, integer) =
                (self.compare_with(Compare::Eq, number.values[0], abi::TAG_FLOAT), self.new_block(&[], false));
            self.branch(is_float, float, integer);
            self.enter(integer);
        }
    }

    pub fn float_of(&mut self, number: &Held) -> Value {
        match number.repr {
            Repr::Float => number.bits(),
            Repr::Int => self.compute(Op::TypeOp(TypeOp::ToFloat), &number.values, Ty::Float),
            _ => self.convert(number, Repr::Number).values[1],
        }
    }

    /// Converts to `Repr::Number`.
    pub fn with_float(&mut self, number: &Held) -> Held {
        match number.repr {
            Repr::Int | Repr::Float => {
                let (pair, float) = (self.convert(number, Repr::Pair), self.float_of(number));
                Held::new(Repr::Number, &[pair.values[0], float, pair.bits()])
            }
            Repr::Pair => self.merge(Repr::Number, |this, merge| {
                let float = this.new_block(&[], false);
                this.guard_integer(number, float);
                this.give(merge, &Held::new(Repr::Int, &[number.bits()]));
                this.enter(float);
                let float = this.convert(number, Repr::Float);
                this.give(merge, &float);
            }),
            // The value is in code that nothing reaches.
            _ => self.zero(Repr::Number),
        }
    }
}

//! The meaning of arithmetic, for both the folding of constants and the VM. Floats are given by their bits.

use super::{BinOp, Compare, Op, TypeOp};

impl Op {
    /// Gives nothing for what is not arithmetic, and for a division by zero.
    #[inline(always)]
    pub fn evaluate(self, operand: impl Fn(usize) -> u64) -> Option<u64> {
        match self {
            Op::BinOp(op) => binary(op, operand(0), operand(1)),
            Op::Compare(compare) => Some(holds(compare, operand(0), operand(1)).into()),
            Op::TypeOp(op) => {
                let (first, float) = (operand(0), f64::from_bits(operand(0)));
                Some(match op {
                    TypeOp::ToFloat => (first as i64 as f64).to_bits(),
                    TypeOp::ToInt => float as i64 as u64,
                    TypeOp::ToBits | TypeOp::FromBits => first,
                    TypeOp::Sqrt => float.sqrt().to_bits(),
                    TypeOp::Abs => float.abs().to_bits(),
                    TypeOp::Floor => float.floor().to_bits(),
                    TypeOp::Ceil => float.ceil().to_bits(),
                    TypeOp::Select => operand(if first != 0 { 1 } else { 2 }),
                })
            }
            _ => None,
        }
    }
}

#[inline(always)]
fn binary(op: BinOp, left: u64, right: u64) -> Option<u64> {
    let float = f64::from_bits;
    Some(match op {
        BinOp::Add => left.wrapping_add(right),
        BinOp::Sub => left.wrapping_sub(right),
        BinOp::Mul => left.wrapping_mul(right),
        BinOp::Div | BinOp::Rem if right == 0 => return None,
        BinOp::Div => (left as i64).wrapping_div(right as i64) as u64,
        BinOp::Rem => (left as i64).wrapping_rem(right as i64) as u64,
        BinOp::UnsignedDiv => left.checked_div(right)?,
        BinOp::UnsignedRem => left.checked_rem(right)?,
        BinOp::MulHigh => ((u128::from(left) * u128::from(right)) >> 64) as u64,
        BinOp::And => left & right,
        BinOp::Or => left | right,
        BinOp::Xor => left ^ right,
        BinOp::Shl => left.wrapping_shl(right as u32),
        BinOp::Shr => (left as i64).wrapping_shr(right as u32) as u64,
        BinOp::UnsignedShr => left.wrapping_shr(right as u32),
        BinOp::FloatAdd => (float(left) + float(right)).to_bits(),
        BinOp::FloatSub => (float(left) - float(right)).to_bits(),
        BinOp::FloatMul => (float(left) * float(right)).to_bits(),
        BinOp::FloatDiv => (float(left) / float(right)).to_bits(),
    })
}

#[inline(always)]
fn holds(compare: Compare, left: u64, right: u64) -> bool {
    let float = f64::from_bits;
    match compare {
        Compare::Eq => left == right,
        Compare::Lt => (left as i64) < right as i64,
        Compare::UnsignedLt => left < right,
        Compare::FloatEq => float(left) == float(right),
        Compare::FloatLt => float(left) < float(right),
        Compare::FloatLe => float(left) <= float(right),
    }
}

//! The rules that `check` and `specialize` share. For an operator, `Type::NEVER` means that it always throws.

use crate::ir::{BinaryOp, Literal, UnaryOp};
use crate::types::Type;
use meguru_base::Sym;

/// The values that a condition accepts.
pub const CONDITION: Type = Type::BOOL.with(Type::NUMBER).with(Type::STRING);

/// A method that the compiler itself provides, unless a box has its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Provided {
    ToString,
    TypeName,
    Is,
    As,
    GetField,
    SetField,
    Fini,
}

impl Provided {
    /// Null has none.
    pub const OF_EVERY_VALUE: [Provided; 4] = [Provided::ToString, Provided::TypeName, Provided::Is, Provided::As];
    pub const OF_EVERY_INSTANCE: [Provided; 3] = [Provided::GetField, Provided::SetField, Provided::Fini];

    /// Its name and number of parameters.
    pub fn signature(self) -> (&'static str, usize) {
        match self {
            Provided::ToString => ("toString", 0),
            Provided::TypeName => ("type_name", 0),
            Provided::Is => ("is", 1),
            Provided::As => ("as", 1),
            Provided::GetField => ("getField", 1),
            Provided::SetField => ("setField", 2),
            Provided::Fini => ("fini", 0),
        }
    }

    pub fn find(name: Sym, arity: usize) -> Option<Provided> {
        let mut all = Provided::OF_EVERY_VALUE.into_iter().chain(Provided::OF_EVERY_INSTANCE);
        all.find(|method| method.signature() == (name.as_str(), arity))
    }
}

pub fn is_comparison(op: BinaryOp) -> bool {
    matches!(op, BinaryOp::Lt | BinaryOp::Le | BinaryOp::Gt | BinaryOp::Ge | BinaryOp::Eq | BinaryOp::Ne)
}

pub fn takes_only_integers(op: BinaryOp) -> bool {
    use BinaryOp::*;
    matches!(op, Shl | Shr | UnsignedShr | BitAnd | BitOr | BitXor)
}

pub fn unary(op: UnaryOp, operand: Type) -> Type {
    match op {
        UnaryOp::Neg => operand.only(Type::NUMBER),
        UnaryOp::BitNot => operand.only(Type::INT),
        UnaryOp::Not => when(operand.may_be(CONDITION), Type::BOOL),
    }
}

pub fn binary(op: BinaryOp, left: Type, right: Type) -> Type {
    let both = |kind| left.may_be(kind) && right.may_be(kind);
    let either = |kind| left.may_be(kind) || right.may_be(kind);
    match op {
        BinaryOp::Eq | BinaryOp::Ne => Type::BOOL,
        _ if is_comparison(op) => when(both(Type::NUMBER) || both(Type::STRING), Type::BOOL),
        _ if takes_only_integers(op) => when(both(Type::INT), Type::INT),
        _ => when(both(Type::INT), Type::INT)
            .with(when(both(Type::NUMBER) && either(Type::FLOAT), Type::FLOAT))
            .with(when(op == BinaryOp::Add && either(Type::STRING), Type::STRING)),
    }
}

fn when(possible: bool, ty: Type) -> Type {
    if possible { ty } else { Type::NEVER }
}

/// Arithmetic on two constants of one kind.
pub fn fold(op: BinaryOp, left: &Literal, right: &Literal) -> Option<Literal> {
    Some(match (left, right) {
        (&Literal::Int(a), &Literal::Int(b)) => Literal::Int(match op {
            BinaryOp::Add => a.wrapping_add(b),
            BinaryOp::Sub => a.wrapping_sub(b),
            BinaryOp::Mul => a.wrapping_mul(b),
            BinaryOp::Div => a.checked_div(b)?,
            BinaryOp::Rem => a.checked_rem(b)?,
            BinaryOp::Shl => a.wrapping_shl(b as u32),
            BinaryOp::Shr => a.wrapping_shr(b as u32),
            BinaryOp::UnsignedShr => (a as u64).wrapping_shr(b as u32) as i64,
            BinaryOp::BitAnd => a & b,
            BinaryOp::BitOr => a | b,
            BinaryOp::BitXor => a ^ b,
            _ => return None,
        }),
        (&Literal::Float(a), &Literal::Float(b)) => Literal::Float(match op {
            BinaryOp::Add => a + b,
            BinaryOp::Sub => a - b,
            BinaryOp::Mul => a * b,
            BinaryOp::Div => a / b,
            _ => return None,
        }),
        _ => return None,
    })
}

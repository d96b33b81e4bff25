//! What an instruction can do.

use super::{Access, FuncRef, Places};
use meguru_abi::BuiltinId;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BinOp {
    Add,
    Sub,
    Mul,
    /// The divisor is not zero. The smallest integer over -1 wraps.
    Div,
    Rem,
    /// For operands known not to be negative.
    UnsignedDiv,
    UnsignedRem,
    /// The upper half of the unsigned product.
    MulHigh,
    And,
    Or,
    Xor,
    Shl,
    Shr,
    UnsignedShr,
    FloatAdd,
    FloatSub,
    FloatMul,
    FloatDiv,
}

/// The other comparisons swap or negate these, so that equal questions look equal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Compare {
    Eq,
    Lt,
    UnsignedLt,
    FloatEq,
    FloatLt,
    FloatLe,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum TypeOp {
    ToFloat,
    /// Truncates and saturates; NaN gives 0.
    ToInt,
    ToBits,
    FromBits,
    Sqrt,
    Abs,
    Floor,
    Ceil,
    /// The second operand if the first is not 0, else the third.
    Select,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BoxCall {
    /// The address of a place of its own in the stack frame.
    Slot {
        size: u32,
    },
    Load(Access),
    /// Operands: the address, the value.
    Store(Access),
    /// The byte at an address in the data of an ASCII string. The second operand is that string, which is first stored
    /// where the data of a short one is said to be.
    StringByte,
    /// An object with a count of 1. An operand that is not 0 is a spare cell to make it in.
    Allocate {
        size: u32,
        class: u16,
        /// It may be on a cycle. Making such an object gives the collector its turn.
        is_tracked: bool,
    },
    /// The same, in a place of its own in the stack frame.
    Reserve {
        size: u32,
        class: u16,
    },
    Free {
        size: u32,
    },
}

/// The operands of `Retain` and `Release` are a word, or a tag and its bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Barrier {
    Retain {
        is_pointer: bool,
    },
    /// With a `leaf` size, the object is known to be just a cell of at most that size, which holds no references.
    Release {
        is_pointer: bool,
        leaf: Option<u16>,
    },
    /// No code: a count comes to the function with its operand. Only the verifier reads this and the next two.
    Take,
    /// A count leaves the function with its operand.
    Give,
    /// A frame is being resumed, and nothing is held yet.
    Reset,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Safepoint {
    StackExhausted,
    /// Runs the cycle collector if that is due.
    Collect,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Callee {
    Function(FuncRef),
    /// It gives a tag and bits.
    Extern(BuiltinId),
}

/// A callee, with what the optimizer may assume of this call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Call {
    pub callee: Callee,
    pub writes: Places,
    /// It does nothing but give its results.
    pub is_removable: bool,
}

impl From<Callee> for Call {
    fn from(callee: Callee) -> Call {
        Call { callee, writes: Places::ALL, is_removable: false }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    BinOp(BinOp),
    Compare(Compare),
    TypeOp(TypeOp),
    BoxCall(BoxCall),
    Barrier(Barrier),
    Safepoint(Safepoint),
    /// `Call` or `ExternCall`, of something that cannot fail.
    Call(Call),
}

impl Op {
    /// Its result depends on its operands alone.
    pub fn is_arithmetic(self) -> bool {
        matches!(self, Op::BinOp(_) | Op::Compare(_) | Op::TypeOp(_))
    }

    /// The places that it may change.
    pub fn writes(self) -> Places {
        match self {
            Op::BoxCall(BoxCall::Store(access)) => access.places,
            Op::Call(call) => call.writes,
            _ => Places::IMMUTABLE,
        }
    }
}

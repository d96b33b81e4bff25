//! The methods by which a native box of the library takes part in `[ ]`, `for` and the operators.

use super::{DefId, Program, WALK_METHOD};
use crate::ir::{BinaryOp, Member};
use crate::types::Test;
use meguru_abi::ClassId;

impl Program<'_> {
    fn hook(&self, class: ClassId, name: &str, arity: usize) -> Option<DefId> {
        self.method(*self.names.extensions.get(&Test::Native(class))?, name.into(), arity)
    }

    /// `_index(i)`, `_set_index(i, value)`, or `_walk()`, which gives a generator.
    pub fn member_hook(&self, class: ClassId, member: Member) -> Option<DefId> {
        match member {
            Member::Index => self.hook(class, "_index", 1),
            Member::SetIndex => self.hook(class, "_set_index", 2),
            Member::Walk => self.hook(class, WALK_METHOD, 0),
            _ => None,
        }
    }

    /// Each class that defines the operator, with its static method of both operands, either of which is of the class.
    /// `_compare` gives a number to compare with 0. `!=` negates `_equal`.
    pub fn operator_hooks(&self, op: BinaryOp) -> Vec<(ClassId, DefId)> {
        let Some(&(_, name)) = OPERATORS.iter().find(|(ops, _)| ops.contains(&op)) else { return Vec::new() };
        self.catalog.public_classes().filter_map(|(class, _)| Some((class, self.hook(class, name, 2)?))).collect()
    }
}

const OPERATORS: [(&[BinaryOp], &str); 12] = [
    (&[BinaryOp::Add], "_add"),
    (&[BinaryOp::Sub], "_subtract"),
    (&[BinaryOp::Mul], "_multiply"),
    (&[BinaryOp::Div], "_divide"),
    (&[BinaryOp::Rem], "_remainder"),
    (&[BinaryOp::Shl], "_shift_left"),
    (&[BinaryOp::Shr], "_shift_right"),
    (&[BinaryOp::BitAnd], "_and"),
    (&[BinaryOp::BitOr], "_or"),
    (&[BinaryOp::BitXor], "_xor"),
    (&[BinaryOp::Lt, BinaryOp::Le, BinaryOp::Gt, BinaryOp::Ge], "_compare"),
    (&[BinaryOp::Eq], "_equal"),
];

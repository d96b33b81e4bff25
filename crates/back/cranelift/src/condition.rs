//! A comparison that is kept apart from its result, so that a branch can ask it either way round.

use cranelift_codegen::ir::condcodes::{CondCode, FloatCC, IntCC};
use cranelift_codegen::ir::{InstBuilder, Value};
use cranelift_frontend::FunctionBuilder;
use meguru_mir::ir::Compare;

#[derive(Clone, Copy)]
pub enum Condition {
    Int(IntCC, Value, Value),
    Float(FloatCC, Value, Value),
}

impl Condition {
    pub fn new(compare: Compare, left: Value, right: Value) -> Condition {
        match compare {
            Compare::Eq => Condition::Int(IntCC::Equal, left, right),
            Compare::Lt => Condition::Int(IntCC::SignedLessThan, left, right),
            Compare::UnsignedLt => Condition::Int(IntCC::UnsignedLessThan, left, right),
            Compare::FloatEq => Condition::Float(FloatCC::Equal, left, right),
            Compare::FloatLt => Condition::Float(FloatCC::LessThan, left, right),
            Compare::FloatLe => Condition::Float(FloatCC::LessThanOrEqual, left, right),
        }
    }

    pub fn negated(self) -> Condition {
        match self {
            Condition::Int(code, left, right) => Condition::Int(code.complement(), left, right),
            Condition::Float(code, left, right) => Condition::Float(code.complement(), left, right),
        }
    }

    pub fn evaluate(self, builder: &mut FunctionBuilder) -> Value {
        match self {
            Condition::Int(code, left, right) => builder.ins().icmp(code, left, right),
            Condition::Float(code, left, right) => builder.ins().fcmp(code, left, right),
        }
    }
}

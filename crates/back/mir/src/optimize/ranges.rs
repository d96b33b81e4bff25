//! Finds the integers that are *small*: never negative, and far from overflowing.
//!
//! Constants under 2^40, lengths and remainders are small, and so is a small value plus a constant under 2^10, since
//! reaching 2^62 by such steps would take a century. This covers induction variables that count up.

use crate::graph::Graph;
use crate::ir::{BinOp, BoxCall, Function, Inst, Op, Terminator, TypeOp, Value};
use cranelift_entity::EntitySet;

pub struct Ranges {
    large: EntitySet<Value>,
}

impl Ranges {
    /// Every value starts as small, and those that may not be are struck off until none is left to strike.
    pub fn new(function: &Function, graph: &Graph) -> Ranges {
        let mut ranges = Ranges { large: EntitySet::with_capacity(function.values.len()) };
        function.blocks[Function::ENTRY].params.iter().for_each(|&param| _ = ranges.large.insert(param));
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for &block in &graph.order {
                let data = &function.blocks[block];
                for inst in &data.insts {
                    if !ranges.gives_small(function, inst) {
                        inst.results.iter().for_each(|&result| _ = ranges.large.insert(result));
                    }
                }
                let is_call = matches!(data.terminator, Terminator::Invoke { .. });
                for edge in data.terminator.edges() {
                    for (index, &param) in function.blocks[edge.target].params.iter().enumerate() {
                        if is_call || !ranges.is_small(function, edge.args[index]) {
                            changed |=
                                ranges.large.insert(param) && graph.position[edge.target] <= graph.position[block];
                        }
                    }
                }
            }
        }
        ranges
    }

    pub fn is_small(&self, function: &Function, value: Value) -> bool {
        match function.values[value].constant {
            Some(_) => function.bits(value).is_some_and(|bits| bits < 1 << 40),
            None => !self.large.contains(value),
        }
    }

    fn gives_small(&self, function: &Function, inst: &Inst) -> bool {
        let small = |index: usize| self.is_small(function, inst.args[index]);
        let is_step = |index: usize| function.bits(inst.args[index]).is_some_and(|bits| bits < 1 << 10);
        match inst.op {
            Op::BoxCall(BoxCall::Load(access)) => access.is_length,
            Op::Compare(_) | Op::BoxCall(BoxCall::StringByte) => true,
            Op::TypeOp(TypeOp::Select) => small(1) && small(2),
            Op::BinOp(BinOp::Add) => small(0) && is_step(1) || is_step(0) && small(1),
            Op::BinOp(BinOp::And) => small(0) || small(1),
            Op::BinOp(BinOp::Rem | BinOp::UnsignedRem | BinOp::Shr | BinOp::UnsignedDiv) => small(0),
            Op::BinOp(BinOp::Div) => small(0) && small(1),
            _ => false,
        }
    }
}

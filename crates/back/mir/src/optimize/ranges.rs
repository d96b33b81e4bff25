//! Finds the integers that are *small*: never negative, and far from overflowing.
//!
//! Constants under 2^40, lengths and remainders are small, and so is a small value plus a constant under 2^10, since
//! reaching 2^62 by such steps would take a century. This covers induction variables that count up.

use crate::graph::Graph;
use crate::ir::{BinOp, BoxCall, Function, Inst, Op, TypeOp, Value};
use cranelift_entity::EntitySet;

pub struct Ranges {
    large: EntitySet<Value>,
}

impl Ranges {
    /// Every value starts as small, and those that may not be are struck off until none is left to strike.
    pub fn new(function: &Function, graph: &Graph) -> Ranges {
        let mut ranges = Ranges { large: EntitySet::with_capacity(function.values.len()) };
        ranges.large.extend(function.blocks[Function::ENTRY].params.iter().copied());
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for &block in &graph.order {
                let data = &function.blocks[block];
                for inst in &data.insts {
                    if !ranges.gives_small(function, inst) {
                        ranges.large.extend(inst.results.iter().copied());
                    }
                }
                let is_call = data.terminator.is_invoke();
                for edge in data.terminator.edges() {
                    let is_back_edge = graph.position[edge.target] <= graph.position[block];
                    for (index, &param) in function.blocks[edge.target].params.iter().enumerate() {
                        if is_call || !ranges.is_small(function, edge.args[index]) {
                            changed |= ranges.large.insert(param) && is_back_edge;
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
        let small = |value: Value| self.is_small(function, value);
        let is_step = |value: Value| function.bits(value).is_some_and(|bits| bits < 1 << 10);
        match (inst.op, &inst.args[..]) {
            (Op::BoxCall(BoxCall::Load(access)), _) => access.is_length,
            (Op::Compare(_) | Op::BoxCall(BoxCall::StringByte), _) => true,
            (Op::TypeOp(TypeOp::Select), &[_, then, otherwise]) => small(then) && small(otherwise),
            (Op::BinOp(op), &[left, right]) => match op {
                BinOp::Add => (small(left) && is_step(right)) || (is_step(left) && small(right)),
                BinOp::And => small(left) || small(right),
                BinOp::Rem | BinOp::UnsignedRem | BinOp::Shr | BinOp::UnsignedDiv => small(left),
                BinOp::Div => small(left) && small(right),
                _ => false,
            },
            _ => false,
        }
    }
}

//! Keeps a float that a loop carries as the bits of a tagged value in a float register.

use crate::graph::Graph;
use crate::ir::{Block, Function, Inst, Op, Ty, TypeOp, Value};
use cranelift_entity::EntitySet;

pub fn carry_floats(function: &mut Function) -> bool {
    let (graph, mut changed) = (Graph::new(function), false);
    let insts = function.blocks.values().flat_map(|block| &block.insts);
    let mut float_bits = EntitySet::<Value>::new();
    float_bits.extend(insts.filter(|inst| inst.op == Op::TypeOp(TypeOp::ToBits)).map(Inst::result));
    for &header in graph.order.iter().filter(|&&block| graph.is_loop_header(block)) {
        for index in 0..function.blocks[header].params.len() {
            if graph.back_edges(header).all(|turn| float_bits.contains(turn.edge(function).args[index])) {
                carry(function, &graph, header, index);
                changed = true;
            }
        }
    }
    changed
}

/// Makes a parameter a float, with conversions on both sides that value numbering then cancels.
fn carry(function: &mut Function, graph: &Graph, header: Block, index: usize) {
    let (span, float) = (function.blocks[header].span, function.new_value(Ty::Float));
    let conversion = |op: TypeOp, from: Value, to: Value| Inst::new(Op::TypeOp(op), &[from], &[to], span);
    let bits = std::mem::replace(&mut function.blocks[header].params[index], float);
    function.blocks[header].insts.insert(0, conversion(TypeOp::ToBits, float, bits));
    for incoming in &graph.incoming[header] {
        let converted = function.new_value(Ty::Float);
        let given = std::mem::replace(&mut incoming.edge_mut(function).args[index], converted);
        function.blocks[incoming.from].insts.push(conversion(TypeOp::FromBits, given, converted));
    }
}

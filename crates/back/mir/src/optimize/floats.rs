//! Keeps a float that a loop carries as the bits of a tagged value in a float register.

use crate::graph::Graph;
use crate::ir::{Function, Inst, Op, Ty, TypeOp, Value};
use cranelift_entity::SecondaryMap;

pub fn carry_floats(function: &mut Function) -> bool {
    let (graph, mut changed) = (Graph::new(function), false);
    let mut float_of = SecondaryMap::<Value, Option<Value>>::new();
    for inst in
        function.blocks.values().flat_map(|block| &block.insts).filter(|inst| inst.op == Op::TypeOp(TypeOp::ToBits))
    {
        float_of[inst.results[0]] = Some(inst.args[0]);
    }
    for &header in graph.order.iter().filter(|&&block| graph.is_loop_header(block)) {
        for index in 0..function.blocks[header].params.len() {
            let passed = |function: &Function, (from, edge): (_, usize)| {
                function.blocks[from].terminator.edges()[edge].args[index]
            };
            let mut turns =
                graph.incoming[header].iter().filter(|from| graph.position[from.0] >= graph.position[header]);
            if !turns.all(|&from| float_of[passed(function, from)].is_some()) {
                continue;
            }
            let (span, float) = (function.blocks[header].span, function.new_value(Ty::Float));
            let conversion = |op, from: Value, to: Value| Inst {
                op: Op::TypeOp(op),
                args: [from][..].into(),
                results: [to][..].into(),
                span,
            };
            let bits = std::mem::replace(&mut function.blocks[header].params[index], float);
            function.blocks[header].insts.insert(0, conversion(TypeOp::ToBits, float, bits));
            for &(from, edge) in &graph.incoming[header] {
                let (given, converted) = (passed(function, (from, edge)), function.new_value(Ty::Float));
                function.blocks[from].insts.push(conversion(TypeOp::FromBits, given, converted));
                function.blocks[from].terminator.edges_mut()[edge].args[index] = converted;
            }
            changed = true;
        }
    }
    changed
}

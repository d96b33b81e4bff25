//! MIR as text.

use crate::Program;
use crate::graph::{Dominators, Graph, LoopTree};
use crate::ir::{Barrier, Block, BoxCall, Call, Callee, Const, Edge, Function, Op, Terminator, Ty, Value};
use meguru_base::Line;

/// Each reachable block with its lines.
pub fn blocks(program: &Program, function: &Function) -> Vec<(Block, Vec<Line>)> {
    let graph = Graph::new(function);
    let loops = LoopTree::new(&graph, &Dominators::new(&graph));
    let list = |values: &[Value]| values.iter().map(|&v| value(function, v)).collect::<Vec<_>>().join(", ");
    let edge = |edge: &Edge| {
        if edge.args.is_empty() { edge.target.to_string() } else { format!("{}({})", edge.target, list(&edge.args)) }
    };
    let name = |callee: &Callee| match callee {
        Callee::Function(callee) => program.functions[*callee].name.as_str(),
        Callee::Extern(builtin) => program.catalog[*builtin].name,
    };
    let lines = |&block: &Block| {
        let data = &function.blocks[block];
        let depth =
            loops.innermost[block].map_or(String::new(), |inner| format!(" ; loop depth {}", loops.loops[inner].depth));
        let heading = format!("{block}({}):{}{depth}", list(&data.params), if data.is_cold { " ; cold" } else { "" });
        let mut lines = vec![Line { text: heading, span: data.span }];
        for inst in &data.insts {
            let op = match &inst.op {
                Op::BinOp(op) => format!("BinOp.{op:?}"),
                Op::Compare(op) => format!("Compare.{op:?}"),
                Op::TypeOp(op) => format!("TypeOp.{op:?}"),
                Op::BoxCall(BoxCall::Load(access)) => format!("BoxCall.Load{} +{}", access.bytes * 8, access.offset),
                Op::BoxCall(BoxCall::Store(access)) => format!("BoxCall.Store{} +{}", access.bytes * 8, access.offset),
                Op::BoxCall(op) => format!("BoxCall.{op:?}"),
                Op::Barrier(Barrier::Retain { .. }) => "Barrier.Retain".into(),
                Op::Barrier(Barrier::Release { .. }) => "Barrier.Release".into(),
                Op::Barrier(op) => format!("Barrier.{op:?}"),
                Op::Safepoint(op) => format!("Safepoint.{op:?}"),
                Op::Call(Call { callee: callee @ Callee::Function(_), .. }) => format!("Call {}", name(callee)),
                Op::Call(Call { callee, .. }) => format!("ExternCall {}", name(callee)),
            };
            let results = if inst.results.is_empty() { String::new() } else { list(&inst.results) + " = " };
            lines.push(Line { text: format!("  {results}{op} {}", list(&inst.args)), span: inst.span });
        }
        let last = match &data.terminator {
            Terminator::Unreachable => "Unreachable".into(),
            Terminator::Jump(to) => format!("Jump {}", edge(to)),
            Terminator::Branch { value: on, cases, edges } => {
                let labels = cases.iter().map(|&case| (case as i64).to_string()).chain(["else".into()]);
                let arms: Vec<String> = labels.zip(edges).map(|(label, to)| format!("{label}: {}", edge(to))).collect();
                format!("Branch {} {{ {} }}", value(function, *on), arms.join(", "))
            }
            Terminator::Return(values) => format!("Return {}", list(values)),
            Terminator::Invoke { call: Call { callee, .. }, args, edges: [ok, error] } => {
                format!("Invoke {}({}) ok {} error {}", name(callee), list(args), edge(ok), edge(error))
            }
        };
        lines.push(Line { text: format!("  {last}"), span: data.span });
        (block, lines)
    };
    let (hot, cold): (Vec<&Block>, Vec<&Block>) =
        graph.order.iter().partition(|&&block| !function.blocks[block].is_cold);
    hot.into_iter().chain(cold).map(lines).collect()
}

fn value(function: &Function, value: Value) -> String {
    match (function.values[value].constant, function.ty(value)) {
        (None, _) => value.to_string(),
        (Some(Const::World), _) => "world".into(),
        (Some(Const::Bits(bits)), Ty::Float) => format!("{:?}", f64::from_bits(bits)),
        (Some(Const::Bits(bits)), Ty::Int) if i32::try_from(bits as i64).is_ok() => (bits as i64).to_string(),
        (Some(Const::Bits(bits)), Ty::Int) => format!("{bits:#x}"),
    }
}

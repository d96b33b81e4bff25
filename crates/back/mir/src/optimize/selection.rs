//! Turns a branch that only chooses between values into selections, which cannot be mispredicted.

use crate::graph::Graph;
use crate::ir::{BinOp, Compare, Edge, Function, Inst, Op, Terminator, Ty, TypeOp, Value, Values};
use cranelift_entity::EntitySet;

const MOST_SPECULATED: usize = 2;
const MOST_SELECTED: usize = 2;

pub fn select_values(function: &mut Function) -> bool {
    let (graph, mut changed) = (Graph::new(function), false);
    let indexes = indexes(function, &graph);
    for &block in graph.order.iter().rev() {
        let Terminator::Branch { value, cases, edges } = function.blocks[block].terminator.clone() else { continue };
        let (&[case], [equal, other]) = (&cases[..], &edges[..]) else { continue };
        let (Some((mut insts, equal)), Some((more, other))) =
            (arm(function, &graph, equal), arm(function, &graph, other))
        else {
            continue;
        };
        let differing = || equal.args.iter().zip(&other.args).filter(|(a, b)| a != b);
        // Cranelift would select a float by a branch after all.
        if equal.target != other.target
            || differing().count() > MOST_SELECTED
            || differing().any(|(&a, _)| function.ty(a) == Ty::Float)
        {
            continue;
        }
        // A predicted branch lets the loads that depend on an index start early, and a selection does not.
        let params = function.blocks[equal.target].params.iter().zip(equal.args.iter().zip(&other.args));
        if params.into_iter().any(|(&param, (a, b))| a != b && indexes.contains(param)) {
            continue;
        }
        insts.extend(more);
        let (span, constant) = (function.blocks[block].span, function.int(case));
        let mut compute = |op, args: &[_]| {
            let result = function.new_value(Ty::Int);
            insts.push(Inst { op, args: args.into(), results: [result][..].into(), span });
            result
        };
        let (condition, then, otherwise) = match case {
            0 => (value, &other, &equal),
            _ => (compute(Op::Compare(Compare::Eq), &[value, constant]), &equal, &other),
        };
        let args: Values = then
            .args
            .iter()
            .zip(&otherwise.args)
            .map(|(&a, &b)| if a == b { a } else { compute(Op::TypeOp(TypeOp::Select), &[condition, a, b]) })
            .collect();
        function.blocks[block].insts.extend(insts);
        function.blocks[block].terminator = Terminator::Jump(Edge { target: equal.target, args });
        changed = true;
    }
    changed
}

/// The values from which an index is computed.
fn indexes(function: &Function, graph: &Graph) -> EntitySet<Value> {
    let mut indexes = EntitySet::new();
    // The second pass follows the back edges.
    for &block in graph.order.iter().rev().chain(graph.order.iter().rev()) {
        let data = &function.blocks[block];
        for edge in data.terminator.edges() {
            let passed = function.blocks[edge.target].params.iter().zip(&edge.args);
            passed.for_each(|(&param, &arg)| _ = indexes.contains(param) && indexes.insert(arg));
        }
        for inst in data.insts.iter().rev() {
            match inst.op {
                Op::Compare(Compare::UnsignedLt) => _ = indexes.insert(inst.args[0]),
                Op::BinOp(_) if indexes.contains(inst.results[0]) => {
                    inst.args.iter().for_each(|&arg| _ = indexes.insert(arg))
                }
                _ => {}
            }
        }
    }
    indexes
}

/// What one side of a branch computes, if that is cheap and safe to do anyway, and where it goes then.
fn arm(function: &Function, graph: &Graph, edge: &Edge) -> Option<(Vec<Inst>, Edge)> {
    let data = &function.blocks[edge.target];
    if graph.incoming[edge.target].len() > 1 {
        return Some((Vec::new(), edge.clone()));
    }
    let is_cheap = |inst: &Inst| {
        use BinOp::{Add, And, Or, Shl, Shr, Sub, Xor};
        matches!(
            inst.op,
            Op::BinOp(Add | Sub | And | Or | Xor | Shl | Shr)
                | Op::Compare(Compare::Eq | Compare::Lt)
                | Op::TypeOp(TypeOp::Select)
        )
    };
    let Terminator::Jump(onward) = &data.terminator else { return None };
    let is_simple = !data.is_cold
        && data.params.is_empty()
        && data.insts.len() <= MOST_SPECULATED
        && data.insts.iter().all(is_cheap);
    is_simple.then(|| (data.insts.clone(), onward.clone()))
}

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
        let Some(Arm { mut insts, onward: equal }) = arm(function, &graph, equal) else { continue };
        let Some(Arm { insts: more, onward: other }) = arm(function, &graph, other) else { continue };
        let ordered = function.blocks[block].insts.iter().find_map(|inst| match (inst.op, &inst.args[..]) {
            (Op::Compare(Compare::FloatLt), &[left, right]) if inst.result() == value => Some([left, right]),
            _ => None,
        });
        if !is_worth_selecting(function, &indexes, ordered, &equal, &other) {
            continue;
        }
        insts.extend(more);
        let (span, constant) = (function.blocks[block].span, function.int(case));
        let mut compute = |op, args: &[_]| {
            let result = function.new_value(function.ty(args[args.len() - 1]));
            insts.push(Inst::new(op, args, &[result], span));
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

/// `ordered` are the floats that the branch compares.
fn is_worth_selecting(
    function: &Function,
    indexes: &EntitySet<Value>,
    ordered: Option<[Value; 2]>,
    one: &Edge,
    other: &Edge,
) -> bool {
    if one.target != other.target {
        return false;
    }
    let params = &function.blocks[one.target].params;
    let mut selected = (0..params.len()).filter(|&at| one.args[at] != other.args[at]);
    let is_gain = |at: usize| match function.ty(params[at]) {
        // Processors can take the lesser or greater of two floats, but select any other by a branch after all.
        Ty::Float => {
            ordered.is_some_and(|ordered| ordered.contains(&one.args[at]) && ordered.contains(&other.args[at]))
        }
        // A predicted branch lets the loads that depend on an index start early, which a selection does not.
        Ty::Int => !indexes.contains(params[at]),
    };
    selected.clone().count() <= MOST_SELECTED && selected.all(is_gain)
}

/// The values from which an index is computed.
fn indexes(function: &Function, graph: &Graph) -> EntitySet<Value> {
    let mut indexes = EntitySet::new();
    // The second pass follows the back edges.
    for &block in graph.order.iter().rev().chain(graph.order.iter().rev()) {
        let data = &function.blocks[block];
        for edge in data.terminator.edges() {
            for (&param, &arg) in function.blocks[edge.target].params.iter().zip(&edge.args) {
                if indexes.contains(param) {
                    indexes.insert(arg);
                }
            }
        }
        for inst in data.insts.iter().rev() {
            match (inst.op, &inst.args[..]) {
                (Op::Compare(Compare::UnsignedLt), &[index, _]) => {
                    indexes.insert(index);
                }
                (Op::BinOp(_), &[left, right]) if indexes.contains(inst.result()) => indexes.extend([left, right]),
                _ => {}
            }
        }
    }
    indexes
}

/// What one side of a branch computes, and where it goes then.
struct Arm {
    insts: Vec<Inst>,
    onward: Edge,
}

/// The side that starts with this edge, if it is cheap and safe to compute anyway.
fn arm(function: &Function, graph: &Graph, edge: &Edge) -> Option<Arm> {
    let data = &function.blocks[edge.target];
    if graph.incoming[edge.target].len() > 1 {
        return Some(Arm { insts: Vec::new(), onward: edge.clone() });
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
    is_simple.then(|| Arm { insts: data.insts.clone(), onward: onward.clone() })
}

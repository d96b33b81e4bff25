//! Copies small blocks into the paths that lead to them: to decide a branch where its value is known, and to test a
//! loop's condition at its end.

use super::duplicate::Copies;
use crate::graph::{Dominators, Graph, LoopTree};
use crate::ir::{Block, BlockData, BoxCall, Edge, Function, Op, Terminator, Value};
use rustc_hash::FxHashMap;

const MOST_INSTS_THREADED: usize = 12;
const MOST_INSTS_ROTATED: usize = 6;

/// The edge that the block takes when entered with these arguments, if the constants among them decide it.
fn decided(function: &Function, block: &BlockData, args: &[Value]) -> Option<usize> {
    let Terminator::Branch { value, cases, .. } = &block.terminator else { return None };
    let mut known: FxHashMap<Value, u64> =
        block.params.iter().zip(args).filter_map(|(&param, &arg)| Some((param, function.bits(arg)?))).collect();
    let bits = |known: &FxHashMap<Value, u64>, value: Value| function.bits(value).or(known.get(&value).copied());
    for inst in &block.insts {
        if inst.args.iter().all(|&arg| bits(&known, arg).is_some())
            && let Some(result) = inst.op.evaluate(|index| bits(&known, inst.args[index]).unwrap_or(0))
        {
            known.insert(inst.result(), result);
        }
    }
    Some(cases.binary_search(&bits(&known, *value)?).unwrap_or(cases.len()))
}

pub fn thread_jumps(function: &mut Function) -> bool {
    let (graph, mut copies, mut changed) = (Graph::new(function), Copies::default(), false);
    // Last first, so that a copy takes over the edges that have already been threaded.
    for &block in graph.order.iter().rev() {
        let data = &function.blocks[block];
        if graph.incoming[block].len() < 2
            || data.params.is_empty()
            || data.insts.len() > MOST_INSTS_THREADED
            || graph.is_loop_header(block)
        {
            continue;
        }
        let mut copy_for: FxHashMap<usize, Block> = FxHashMap::default();
        for incoming in &graph.incoming[block] {
            let Some(taken) = decided(function, &function.blocks[block], &incoming.edge(function).args) else {
                continue;
            };
            let copy = *copy_for.entry(taken).or_insert_with(|| {
                let copy = copies.copy(function, block);
                function.blocks[copy].terminator =
                    Terminator::Jump(function.blocks[copy].terminator.edges()[taken].clone());
                copy
            });
            incoming.edge_mut(function).target = copy;
            changed = true;
        }
    }
    if changed {
        copies.repair(function);
    }
    changed
}

/// The test at the top of a loop is made once before it, and then at the end of each turn, which saves a jump.
pub fn rotate_loops(function: &mut Function) -> bool {
    let graph = Graph::new(function);
    let dominators = Dominators::new(&graph);
    let (tree, mut copies, mut changed) = (LoopTree::new(&graph, &dominators), Copies::default(), false);
    for (index, inner) in tree.loops.iter().enumerate().filter(|(_, inner)| inner.children.is_empty()) {
        let header = &function.blocks[inner.header];
        let is_cheap = header.insts.iter().all(|inst| {
            inst.op.is_arithmetic() || matches!(inst.op, Op::BoxCall(BoxCall::Load(_) | BoxCall::StringByte))
        });
        let leaves = |edge: &Edge| tree.innermost[edge.target] != Some(index) && !function.blocks[edge.target].is_cold;
        let is_test = match &header.terminator {
            Terminator::Branch { edges, .. } => edges.len() == 2 && edges.iter().any(leaves),
            _ => false,
        };
        if !is_test || !is_cheap || header.insts.len() > MOST_INSTS_ROTATED || inner.blocks.len() == 1 {
            continue;
        }
        let first_test = copies.copy(function, inner.header);
        for incoming in
            graph.incoming[inner.header].iter().filter(|incoming| !dominators.dominates(inner.header, incoming.from))
        {
            incoming.edge_mut(function).target = first_test;
        }
        changed = true;
    }
    if changed {
        copies.repair(function);
    }
    changed
}

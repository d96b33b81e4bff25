//! Gives an inner loop a fast version, which no rare path comes back into.
//!
//! A rare path goes on in a copy of the loop, finishes its turn there, and starts the fast version anew. The fast
//! version then has no merges that lose a tag and no calls that forget a length.

use super::aliases::Aliases;
use super::duplicate::Copies;
use super::hoisting::{hoist, settled_tag};
use super::tidy::forward_single_values;
use crate::graph::{Dominators, Graph, Loop, LoopTree};
use crate::ir::{Block, BoxCall, Call, Callee, Edge, Function, Op, Places, Terminator};
use rustc_hash::FxHashMap;

const MOST_BLOCKS_COPIED: usize = 300;

struct Versioned {
    header: Block,
    /// Before the fast version. It ends in a branch that never takes its edge to the copy, until a check is hoisted.
    preheader: Block,
}

pub fn version_loops(function: &mut Function) -> bool {
    let graph = Graph::new(function);
    let tree = LoopTree::new(&graph, &Dominators::new(&graph));
    let mut copies = Copies::default();
    let chosen: Vec<&Loop> = tree.loops.iter().filter(|inner| is_worth_it(function, &graph, inner)).collect();
    // Every preheader is in place before any block is copied, since one loop may leave straight for the next.
    let preheaders: Vec<Block> =
        chosen.iter().map(|inner| insert_preheader(function, &graph, &tree, inner.header)).collect();
    let versioned: Vec<Versioned> = chosen
        .into_iter()
        .zip(preheaders)
        .map(|(inner, preheader)| version(function, &mut copies, inner, preheader))
        .collect();
    if versioned.is_empty() {
        return false;
    }
    copies.repair(function);
    let graph = Graph::new(function);
    forward_single_values(function, &graph);
    let (tree, mut aliases) = (LoopTree::new(&graph, &Dominators::new(&graph)), Aliases::default());
    for Versioned { header, preheader } in versioned {
        if let Some(fast) = tree.innermost[header].map(|index| &tree.loops[index])
            && fast.header == header
        {
            hoist(function, &graph, fast, preheader, &mut aliases);
        }
    }
    for block in function.blocks.values_mut() {
        aliases.apply(block);
    }
    true
}

/// A call of a function costs more than all that could be saved around it.
fn is_worth_it(function: &Function, graph: &Graph, inner: &Loop) -> bool {
    let blocks = || inner.blocks.iter().map(|&block| &function.blocks[block]);
    let calls = blocks().filter(|block| !block.is_cold).any(|block| {
        matches!(block.terminator, Terminator::Invoke { call: Call { callee: Callee::Function(_), .. }, .. })
            || block.insts.iter().any(|inst| matches!(inst.op, Op::Call(Call { callee: Callee::Function(_), .. })))
            || block.writes() == Places::ALL
    });
    let loads = blocks().any(|block| block.insts.iter().any(|inst| matches!(inst.op, Op::BoxCall(BoxCall::Load(_)))));
    let may_gain = || {
        loads
            || (0..function.blocks[inner.header].params.len())
                .any(|index| settled_tag(function, graph, &inner.blocks, index).is_some())
    };
    inner.children.is_empty() && inner.blocks.len() <= MOST_BLOCKS_COPIED && !calls && may_gain()
}

pub fn insert_preheader(function: &mut Function, graph: &Graph, tree: &LoopTree, header: Block) -> Block {
    let types: Vec<_> = function.blocks[header].params.iter().map(|&param| function.ty(param)).collect();
    let preheader = function.new_block(&types, false);
    for incoming in
        graph.incoming[header].iter().filter(|incoming| tree.innermost[incoming.from] != tree.innermost[header])
    {
        incoming.edge_mut(function).target = preheader;
    }
    preheader
}

fn version(function: &mut Function, copies: &mut Copies, inner: &Loop, preheader: Block) -> Versioned {
    let mut slow: FxHashMap<Block, Block> = FxHashMap::default();
    let (mut pending, mut copied) = (inner.blocks.clone(), Vec::new());
    while let Some(block) = pending.pop() {
        if slow.contains_key(&block) {
            continue;
        }
        // The blocks after an `Invoke` cannot be shared.
        if let Terminator::Invoke { edges, .. } = &function.blocks[block].terminator {
            pending.extend(edges.iter().map(|edge| edge.target));
        }
        slow.insert(block, copies.copy(function, block));
        copied.push(block);
    }
    let in_copy =
        |target: Block| if target == inner.header { preheader } else { slow.get(&target).copied().unwrap_or(target) };
    for block in copied {
        let copy = &mut function.blocks[slow[&block]];
        copy.is_cold = true;
        for edge in copy.terminator.edges_mut() {
            edge.target = in_copy(edge.target);
        }
        let mut terminator = std::mem::take(&mut function.blocks[block].terminator);
        if !terminator.is_invoke() {
            for edge in terminator.edges_mut() {
                let is_rare = function.blocks[block].is_cold || function.blocks[edge.target].is_cold;
                if is_rare {
                    edge.target = in_copy(edge.target);
                }
            }
        }
        function.blocks[block].terminator = terminator;
    }
    let (args, never) = (function.blocks[preheader].params.clone(), function.int(0));
    let edges = [inner.header, slow[&inner.header]].map(|target| Edge { target, args: args.clone() }).into();
    function.blocks[preheader].terminator = Terminator::Branch { value: never, cases: vec![0], edges };
    Versioned { header: inner.header, preheader }
}

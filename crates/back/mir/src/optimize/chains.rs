//! Turns a long chain of comparisons of one value, as an interpreter has for its opcodes, into one branch.

use crate::graph::Graph;
use crate::ir::{Block, Edge, Function, Terminator};
use cranelift_entity::EntitySet;
use std::collections::BTreeMap;

/// A shorter chain is as quick in the order in which it was written, which is often that of frequency.
const FEWEST_CASES: usize = 8;

pub fn merge_comparisons(function: &mut Function) -> bool {
    let (graph, mut seen, mut changed) = (Graph::new(function), EntitySet::new(), false);
    for &first in &graph.order {
        let Terminator::Branch { value: compared, .. } = function.blocks[first].terminator else { continue };
        let (mut arms, mut rest, mut links) = (BTreeMap::<u64, Edge>::new(), Edge::from(first), 0);
        while let Terminator::Branch { value, cases, edges } = &function.blocks[rest.target].terminator
            && *value == compared
            && (links == 0 || only_branches(function, &graph, rest.target))
            && seen.insert(rest.target)
        {
            for (&case, edge) in cases.iter().zip(edges) {
                arms.entry(case).or_insert_with(|| edge.clone());
            }
            rest = edges[cases.len()].clone();
            links += 1;
        }
        if links > 1 && arms.len() >= FEWEST_CASES {
            let (cases, mut edges): (Vec<u64>, Vec<Edge>) = arms.into_iter().unzip();
            edges.push(rest);
            function.blocks[first].terminator = Terminator::Branch { value: compared, cases, edges };
            changed = true;
        }
    }
    changed
}

/// The block has one way in, and nothing but its terminator.
fn only_branches(function: &Function, graph: &Graph, block: Block) -> bool {
    let data = &function.blocks[block];
    data.params.is_empty() && data.insts.is_empty() && graph.incoming[block].len() == 1
}

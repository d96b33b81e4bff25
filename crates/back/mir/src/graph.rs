//! The shape of a function's graph: predecessors, dominators and the loop tree.

use crate::ir::{Block, Edge, Function};
use cranelift_entity::SecondaryMap;
use smallvec::SmallVec;
use std::ops::Range;

/// An edge, by its block and its position in the terminator.
#[derive(Clone, Copy)]
pub struct Incoming {
    pub from: Block,
    pub index: usize,
}

impl Incoming {
    pub fn edge(self, function: &Function) -> &Edge {
        &function.blocks[self.from].terminator.edges()[self.index]
    }

    pub fn edge_mut(self, function: &mut Function) -> &mut Edge {
        &mut function.blocks[self.from].terminator.edges_mut()[self.index]
    }
}

pub struct Graph {
    /// The reachable blocks, in reverse postorder.
    pub order: Vec<Block>,
    pub position: SecondaryMap<Block, Option<u32>>,
    pub incoming: SecondaryMap<Block, SmallVec<[Incoming; 2]>>,
}

impl Graph {
    pub fn new(function: &Function) -> Graph {
        let (mut order, mut position) = (Vec::new(), SecondaryMap::with_capacity(function.blocks.len()));
        let mut incoming = SecondaryMap::<Block, SmallVec<[Incoming; 2]>>::with_capacity(function.blocks.len());
        let mut stack = vec![(Function::ENTRY, 0)];
        position[Function::ENTRY] = Some(0);
        while let Some((block, next)) = stack.pop() {
            let Some(edge) = function.blocks[block].terminator.edges().get(next) else {
                order.push(block);
                continue;
            };
            incoming[edge.target].push(Incoming { from: block, index: next });
            stack.push((block, next + 1));
            if position[edge.target].replace(0).is_none() {
                stack.push((edge.target, 0));
            }
        }
        order.reverse();
        for (&block, at) in order.iter().zip(0..) {
            position[block] = Some(at);
        }
        Graph { order, position, incoming }
    }

    pub fn predecessors(&self, block: Block) -> impl Iterator<Item = Block> {
        self.incoming[block].iter().map(|incoming| incoming.from)
    }

    /// The edges into the block that do not come from earlier in the order.
    pub fn back_edges(&self, block: Block) -> impl Iterator<Item = Incoming> {
        self.incoming[block]
            .iter()
            .copied()
            .filter(move |incoming| self.position[incoming.from] >= self.position[block])
    }

    pub fn is_loop_header(&self, block: Block) -> bool {
        self.back_edges(block).next().is_some()
    }
}

/// By Cooper, Harvey and Kennedy, "A Simple, Fast Dominance Algorithm" (2001).
pub struct Dominators {
    /// In the order of the graph.
    pub children: SecondaryMap<Block, Vec<Block>>,
    /// The interval of each block in a walk of the tree.
    extents: SecondaryMap<Block, Range<u32>>,
}

impl Dominators {
    pub fn new(graph: &Graph) -> Dominators {
        const UNKNOWN: usize = usize::MAX;
        let mut parents = vec![UNKNOWN; graph.order.len()];
        parents[0] = 0;
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for (at, &block) in graph.order.iter().enumerate().skip(1) {
                let mut known: SmallVec<[usize; 4]> = graph
                    .predecessors(block)
                    .filter_map(|from| graph.position[from])
                    .map(|from| from as usize)
                    .collect();
                known.retain(|from| parents[*from] != UNKNOWN);
                // Latest first, so that a long chain of exits to one block is climbed once.
                known.sort_unstable_by(|a, b| b.cmp(a));
                let common = known.into_iter().reduce(|mut a, mut b| {
                    while a != b {
                        if a > b { a = parents[a] } else { b = parents[b] }
                    }
                    a
                });
                let parent = common.expect("a reachable block has an earlier predecessor");
                changed |= std::mem::replace(&mut parents[at], parent) != parent;
            }
        }
        let mut sizes = vec![1; parents.len()];
        for at in (1..parents.len()).rev() {
            sizes[parents[at]] += sizes[at];
        }
        let mut dominators = Dominators { children: SecondaryMap::new(), extents: SecondaryMap::new() };
        let mut next_start = vec![0; parents.len()];
        for (at, &block) in graph.order.iter().enumerate() {
            let start = next_start[parents[at]];
            next_start[parents[at]] += sizes[at];
            next_start[at] = start + 1;
            dominators.extents[block] = start..start + sizes[at];
            if at > 0 {
                dominators.children[graph.order[parents[at]]].push(block);
            }
        }
        dominators
    }

    pub fn dominates(&self, a: Block, b: Block) -> bool {
        self.extents[a].contains(&self.extents[b].start)
    }
}

pub struct Loop {
    pub header: Block,
    pub parent: Option<usize>,
    pub children: Vec<usize>,
    pub depth: u32,
    /// Those that are not in a child.
    pub blocks: Vec<Block>,
}

/// Inner loops come before the loops around them.
pub struct LoopTree {
    pub loops: Vec<Loop>,
    pub innermost: SecondaryMap<Block, Option<usize>>,
}

impl LoopTree {
    pub fn new(graph: &Graph, dominators: &Dominators) -> LoopTree {
        let mut tree = LoopTree { loops: Vec::new(), innermost: SecondaryMap::new() };
        for &header in graph.order.iter().rev() {
            let mut pending: Vec<Block> =
                graph.predecessors(header).filter(|&from| dominators.dominates(header, from)).collect();
            if pending.is_empty() {
                continue;
            }
            let this = tree.loops.len();
            tree.loops.push(Loop { header, parent: None, children: Vec::new(), depth: 1, blocks: vec![header] });
            tree.innermost[header] = Some(this);
            while let Some(block) = pending.pop() {
                let Some(inner) = tree.innermost[block] else {
                    tree.innermost[block] = Some(this);
                    tree.loops[this].blocks.push(block);
                    pending.extend(graph.predecessors(block));
                    continue;
                };
                let outermost =
                    std::iter::successors(Some(inner), |&inner| tree.loops[inner].parent).last().unwrap_or(inner);
                if outermost != this {
                    tree.loops[outermost].parent = Some(this);
                    tree.loops[this].children.push(outermost);
                    pending.extend(graph.predecessors(tree.loops[outermost].header));
                }
            }
        }
        for index in (0..tree.loops.len()).rev() {
            tree.loops[index].depth += tree.loops[index].parent.map_or(0, |parent| tree.loops[parent].depth);
        }
        tree
    }
}

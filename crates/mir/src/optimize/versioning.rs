//! Gives an inner loop a fast version, which no rare path comes back into.
//!
//! A rare path goes on in a copy of the loop, finishes its turn there, and starts the fast version anew. The fast
//! version then has no merges that lose a tag and no calls that forget a length. What it does not change is hoisted:
//! loads, and also checks, since a check that fails before the loop can simply choose the copy.

use super::duplicate::Copies;
use super::numbering::block_writes;
use super::tidy::{Aliases, forward_single_values};
use crate::graph::{Dominators, Graph, Loop, LoopTree};
use crate::ir::{BinOp, Block, BoxCall, Callee, Edge, Function, Inst, Op, Places, Terminator, Value};
use cranelift_entity::EntitySet;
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
        if let Some(fast) = tree.innermost[header].map(|index| &tree.loops[index]).filter(|fast| fast.header == header)
        {
            Hoister::new(function, &graph, fast, preheader).hoist(&mut aliases);
        }
    }
    function.blocks.values_mut().for_each(|block| aliases.apply(block));
    true
}

/// A call of a function costs more than all that could be saved around it.
fn is_worth_it(function: &Function, graph: &Graph, inner: &Loop) -> bool {
    let blocks = || inner.blocks.iter().map(|&block| &function.blocks[block]);
    let calls = blocks().filter(|block| !block.is_cold).any(|block| {
        matches!(block.terminator, Terminator::Invoke { callee: Callee::Function(_), .. })
            || block_writes(block) == Places::ALL
    });
    let loads = blocks().any(|block| block.insts.iter().any(|inst| matches!(inst.op, Op::BoxCall(BoxCall::Load(_)))));
    let may_gain = || {
        loads
            || (0..function.blocks[inner.header].params.len())
                .any(|index| settled_tag(function, graph, &inner.blocks, index).is_some())
    };
    inner.children.is_empty() && inner.blocks.len() <= MOST_BLOCKS_COPIED && !calls && may_gain()
}

/// The constant that a carrier has from the second turn on, if the loop branches on it. The header is the first block.
fn settled_tag(function: &Function, graph: &Graph, blocks: &[Block], index: usize) -> Option<u64> {
    let (header, param) = (blocks[0], function.blocks[blocks[0]].params[index]);
    let turns = graph.incoming[header].iter().filter(|from| graph.position[from.0] >= graph.position[header]);
    let mut passed = turns
        .map(|&(from, edge)| function.blocks[from].terminator.edges()[edge].args[index])
        .filter(|&value| value != param);
    let constant = passed.next().filter(|&first| passed.all(|value| value == first))?;
    let is_tested = blocks
        .iter()
        .any(|&block| matches!(function.blocks[block].terminator, Terminator::Branch { value, .. } if value == param));
    function.bits(constant).filter(|_| is_tested)
}

fn insert_preheader(function: &mut Function, graph: &Graph, tree: &LoopTree, header: Block) -> Block {
    let types: Vec<_> = function.blocks[header].params.iter().map(|&param| function.ty(param)).collect();
    let preheader = function.new_block(&types, false);
    for &(from, edge) in graph.incoming[header].iter().filter(|from| tree.innermost[from.0] != tree.innermost[header]) {
        function.blocks[from].terminator.edges_mut()[edge].target = preheader;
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
        copy.terminator.edges_mut().iter_mut().for_each(|edge| edge.target = in_copy(edge.target));
        let mut terminator = std::mem::take(&mut function.blocks[block].terminator);
        if !matches!(terminator, Terminator::Invoke { .. }) {
            let is_rare = |edge: &&mut Edge| function.blocks[block].is_cold || function.blocks[edge.target].is_cold;
            terminator.edges_mut().iter_mut().filter(is_rare).for_each(|edge| edge.target = in_copy(edge.target));
        }
        function.blocks[block].terminator = terminator;
    }
    let (args, never) = (function.blocks[preheader].params.clone(), function.int(0));
    let edges = [inner.header, slow[&inner.header]].map(|target| Edge { target, args: args.clone() }).into();
    function.blocks[preheader].terminator = Terminator::Branch { value: never, cases: vec![0], edges };
    Versioned { header: inner.header, preheader }
}

struct Hoister<'h> {
    function: &'h mut Function,
    graph: &'h Graph,
    blocks: Vec<Block>,
    written: Places,
    varying: EntitySet<Value>,
    /// The last block before the loop, and its edges to the two versions.
    preheader: Block,
    fast: Edge,
    slow: Edge,
}

impl<'h> Hoister<'h> {
    fn new(function: &'h mut Function, graph: &'h Graph, fast: &Loop, preheader: Block) -> Hoister<'h> {
        let mut blocks = fast.blocks.clone();
        blocks.sort_by_key(|&block| graph.position[block]);
        let written =
            blocks.iter().map(|&block| block_writes(&function.blocks[block])).fold(Places::VOLATILE, Places::and);
        let mut varying = EntitySet::new();
        blocks.iter().flat_map(|&block| function.blocks[block].defs()).for_each(|value| _ = varying.insert(value));
        // What a frame is resumed with is only valid in the state that waits for it.
        function.blocks[Function::ENTRY]
            .params
            .iter()
            .filter(|_| function.signature.resumes)
            .for_each(|&param| _ = varying.insert(param));
        let edges = function.blocks[preheader].terminator.edges();
        let (fast, slow) = (edges[0].clone(), edges[1].clone());
        Hoister { function, graph, blocks, written, varying, preheader, fast, slow }
    }

    fn hoist(mut self, aliases: &mut Aliases) {
        self.settle_tags(aliases);
        // After a test that stays, though the loop does not change it, an address may be valid only on one side.
        let mut guarded = EntitySet::<Block>::new();
        for block in self.blocks.clone() {
            aliases.apply(&mut self.function.blocks[block]);
            let is_guarded =
                block != self.blocks[0] && self.graph.incoming[block].iter().any(|from| guarded.contains(from.0));
            for inst in std::mem::take(&mut self.function.blocks[block].insts) {
                let is_hoisted = self.can_hoist(&inst, is_guarded);
                if is_hoisted {
                    self.varying.remove(inst.results[0]);
                }
                self.function.blocks[if is_hoisted { self.preheader } else { block }].insts.push(inst);
            }
            let is_invariant = matches!(self.function.blocks[block].terminator, Terminator::Branch { value, .. } if !self.varying.contains(value));
            if is_guarded || is_invariant && !self.hoist_check(block) {
                guarded.insert(block);
            }
        }
        self.function.blocks[self.preheader].terminator = Terminator::Jump(self.fast);
    }

    fn can_hoist(&self, inst: &Inst, is_guarded: bool) -> bool {
        let is_safe = match inst.op {
            Op::BinOp(BinOp::Div | BinOp::Rem | BinOp::UnsignedDiv | BinOp::UnsignedRem) => {
                self.function.bits(inst.args[1]).is_some_and(|divisor| divisor != 0)
            }
            Op::BoxCall(BoxCall::Load(access)) => {
                !is_guarded
                    && !access.places.with_bounds().overlaps(self.written)
                    && self.function.bits(inst.args[0]).is_none()
            }
            op => op.is_arithmetic(),
        };
        is_safe && inst.args.iter().all(|&arg| !self.varying.contains(arg))
    }

    /// The one edge of a branch that is not rare.
    fn usual_edge(&self, block: Block) -> Option<usize> {
        let edges = self.function.blocks[block].terminator.edges().iter().enumerate();
        let mut usual = edges.filter(|(_, edge)| !self.function.blocks[edge.target].is_cold).map(|(index, _)| index);
        usual.next().filter(|_| usual.next().is_none())
    }

    /// Enters the fast version only if the branch on `value` takes this edge.
    fn check_before(&mut self, value: Value, cases: Vec<u64>, usual: usize) {
        let next = self.function.new_block(&[], false);
        let edges =
            (0..=cases.len()).map(|index| if index == usual { next.into() } else { self.slow.clone() }).collect();
        self.function.blocks[self.preheader].terminator = Terminator::Branch { value, cases, edges };
        self.preheader = next;
    }

    fn hoist_check(&mut self, block: Block) -> bool {
        let (Terminator::Branch { value, cases, edges }, Some(usual)) =
            (self.function.blocks[block].terminator.clone(), self.usual_edge(block))
        else {
            return false;
        };
        self.check_before(value, cases, usual);
        self.function.blocks[block].terminator = Terminator::Jump(edges[usual].clone());
        true
    }

    /// The copy takes the first turn if need be, as it does for a sum that starts as the integer 0 and goes on as a float.
    fn settle_tags(&mut self, aliases: &mut Aliases) {
        for (index, param) in self.function.blocks[self.blocks[0]].params.clone().into_iter().enumerate() {
            if let Some(tag) = settled_tag(self.function, self.graph, &self.blocks, index) {
                self.check_before(self.fast.args[index], vec![tag], 0);
                aliases.set(param, self.function.int(tag));
            }
        }
    }
}

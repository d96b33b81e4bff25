//! Keeps the floats that an inner loop carries in registers.
//!
//! A call changes every float register. Cranelift's allocator spills a value that lives across one from its last use
//! before the call to its first use after. If those uses are in a loop, each turn waits for a store and a load. An
//! *anchor* is a use just outside the loop, by a store that nothing reads, which moves the spill there. And where only
//! some turns call the runtime, they do it through the stubs that change no register.

use cranelift_codegen::entity::SecondaryMap;
use meguru_mir::graph::{Dominators, Graph, LoopTree};
use meguru_mir::ir::{Block, BlockData, Callee, Function, Op, Terminator, Ty, Value};

#[derive(Clone, Default)]
pub struct Anchors {
    pub at_start: Vec<Value>,
    pub at_end: Vec<Value>,
    pub preserves_registers: bool,
}

fn callees(block: &BlockData) -> impl Iterator<Item = Callee> {
    let called =
        block.insts.iter().filter_map(|inst| if let Op::Call(call) = inst.op { Some(call.callee) } else { None });
    let invoked = if let Terminator::Invoke { call, .. } = block.terminator { Some(call.callee) } else { None };
    called.chain(invoked).filter(|_| !block.is_cold)
}

fn calls(block: &BlockData) -> bool {
    callees(block).next().is_some()
}

pub fn anchors(
    function: &Function,
    graph: &Graph,
    dominators: &Dominators,
    tree: &LoopTree,
) -> SecondaryMap<Block, Anchors> {
    let mut anchors = SecondaryMap::<Block, Anchors>::new();
    if !function.is_hot || !function.blocks.values().any(calls) {
        return anchors;
    }
    let is_float = |value: &Value| function.ty(*value) == Ty::Float && function.values[*value].constant.is_none();
    for (index, inner) in tree.loops.iter().enumerate() {
        let mut carried: Vec<Value> = function.blocks[inner.header].params.iter().copied().filter(is_float).collect();
        let is_occasional = |block: Block| {
            let mut turns = graph.predecessors(inner.header).filter(|&from| tree.innermost[from] == Some(index));
            turns.any(|from| !dominators.dominates(block, from))
        };
        let can_preserve = |&block: &Block| {
            callees(&function.blocks[block]).all(|callee| matches!(callee, Callee::Extern(_)) && is_occasional(block))
        };
        if carried.is_empty() || !inner.children.is_empty() || !inner.blocks.iter().all(can_preserve) {
            continue;
        }
        for &block in &inner.blocks {
            anchors[block].preserves_registers = true;
        }
        for incoming in &graph.incoming[inner.header] {
            let passed = incoming.edge(function).args.iter().copied().filter(is_float);
            if tree.innermost[incoming.from] == Some(index) {
                carried.extend(passed)
            } else {
                anchors[incoming.from].at_end.extend(passed)
            }
        }
        let definitions =
            inner.blocks.iter().flat_map(|&block| function.blocks[block].defs().map(move |value| (block, value)));
        let carried: Vec<(Block, Value)> = definitions.filter(|(_, value)| carried.contains(value)).collect();
        for edge in inner.blocks.iter().flat_map(|&block| function.blocks[block].terminator.edges()) {
            let (exit, data) = (edge.target, &function.blocks[edge.target]);
            if tree.innermost[exit] != Some(index) && !data.is_cold {
                let in_reach = carried.iter().filter(|&&(block, _)| dominators.dominates(block, exit));
                anchors[exit].at_start.extend(in_reach.map(|&(_, value)| value));
                anchors[exit].at_start.extend(data.params.iter().copied().filter(is_float));
            }
        }
    }
    anchors
}

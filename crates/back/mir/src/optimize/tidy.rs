//! Removes what does nothing: empty and unreachable blocks, parameters with one value, and unused values.

use super::aliases::Aliases;
use crate::graph::Graph;
use crate::ir::{Barrier, Block, BlockData, BoxCall, Edge, Function, Op, Terminator, Value};
use cranelift_entity::{EntitySet, PrimaryMap, SecondaryMap};

pub fn tidy(function: &mut Function) -> bool {
    for block in function.blocks.values_mut() {
        block.insts.retain(|inst| !matches!(inst.op, Op::Barrier(Barrier::Take | Barrier::Give | Barrier::Reset)));
    }
    let graph = Graph::new(function);
    forward_single_values(function, &graph);
    drop_unused(function, &graph);
    skip_empty_blocks(function, &graph);
    merge_chains(function);
    true
}

/// Those after an `Invoke` get their parameters from the call.
fn takes_arguments(function: &Function, graph: &Graph, block: Block) -> bool {
    graph.predecessors(block).next().is_some_and(|from| !function.blocks[from].terminator.is_invoke())
}

pub fn forward_single_values(function: &mut Function, graph: &Graph) {
    let merges: Vec<Block> = graph
        .order
        .iter()
        .copied()
        .filter(|&block| !function.blocks[block].params.is_empty() && takes_arguments(function, graph, block))
        .collect();
    let (mut aliases, mut changed) = (Aliases::default(), true);
    while std::mem::take(&mut changed) {
        for &block in &merges {
            for (index, &param) in function.blocks[block].params.iter().enumerate() {
                if aliases.has(param) {
                    continue;
                }
                let given =
                    graph.incoming[block].iter().map(|incoming| aliases.resolve(incoming.edge(function).args[index]));
                let mut others = given.filter(|&value| value != param);
                if let Some(only) = others.next()
                    && others.all(|value| value == only)
                {
                    aliases.set(param, only);
                    changed = true;
                }
            }
        }
    }
    for &block in &graph.order {
        aliases.apply(&mut function.blocks[block]);
    }
}

fn is_removable(op: Op) -> bool {
    match op {
        Op::Call(call) => call.is_removable,
        _ => op.is_arithmetic() || matches!(op, Op::BoxCall(BoxCall::Load(_) | BoxCall::StringByte)),
    }
}

/// The values that an effect or a terminator needs, however indirectly.
fn used_values(function: &Function, graph: &Graph) -> EntitySet<Value> {
    #[derive(Clone, Copy)]
    enum Origin {
        Inst(Block, usize),
        Param(Block, usize),
    }
    let mut origins = SecondaryMap::<Value, Option<Origin>>::with_capacity(function.values.len());
    let mut pending = Vec::new();
    for &block in &graph.order {
        let data = &function.blocks[block];
        if takes_arguments(function, graph, block) {
            for (index, &param) in data.params.iter().enumerate() {
                origins[param] = Some(Origin::Param(block, index));
            }
        } else {
            pending.extend(&data.params);
        }
        for (index, inst) in data.insts.iter().enumerate() {
            if is_removable(inst.op) {
                for &result in &inst.results {
                    origins[result] = Some(Origin::Inst(block, index));
                }
            } else {
                pending.extend(&inst.args);
            }
        }
        pending.extend(data.terminator.operands());
    }
    let mut used = EntitySet::<Value>::with_capacity(function.values.len());
    while let Some(value) = pending.pop() {
        if !used.insert(value) {
            continue;
        }
        match origins[value] {
            Some(Origin::Inst(block, index)) => pending.extend(&function.blocks[block].insts[index].args),
            Some(Origin::Param(block, index)) => {
                pending.extend(graph.incoming[block].iter().map(|incoming| incoming.edge(function).args[index]));
            }
            None => {}
        }
    }
    used
}

fn drop_unused(function: &mut Function, graph: &Graph) {
    let used = used_values(function, graph);
    for &block in &graph.order {
        function.blocks[block]
            .insts
            .retain(|inst| !is_removable(inst.op) || inst.results.iter().any(|&result| used.contains(result)));
        let params = function.blocks[block].params.clone();
        if params.iter().any(|&param| !used.contains(param)) {
            function.blocks[block].params.retain(|param| used.contains(*param));
            for incoming in &graph.incoming[block] {
                let mut kept = params.iter().map(|&param| used.contains(param));
                incoming.edge_mut(function).args.retain(|_| kept.next() == Some(true));
            }
        }
    }
}

fn skip_empty_blocks(function: &mut Function, graph: &Graph) {
    for &block in graph.order.iter().rev() {
        let mut terminator = std::mem::take(&mut function.blocks[block].terminator);
        if !terminator.is_invoke() {
            for edge in terminator.edges_mut() {
                // A cold block also says that the way through it is rare.
                if let BlockData { params, insts, terminator: Terminator::Jump(onward), is_cold: false, .. } =
                    &function.blocks[edge.target]
                    && params.is_empty()
                    && insts.is_empty()
                {
                    *edge = onward.clone();
                }
            }
        }
        if let Terminator::Branch { value, cases, edges } = &terminator {
            match function.bits(*value) {
                Some(bits) => terminator = Terminator::Jump(Terminator::taken(cases, edges, bits).clone()),
                None if edges.iter().all(|edge| *edge == edges[0]) => terminator = Terminator::Jump(edges[0].clone()),
                None => {}
            }
        }
        function.blocks[block].terminator = terminator;
    }
}

/// Joins each block to the only one that jumps to it, and renumbers the blocks that remain.
fn merge_chains(function: &mut Function) {
    let graph = Graph::new(function);
    let mut aliases = Aliases::default();
    let mut blocks = PrimaryMap::<Block, BlockData>::with_capacity(graph.order.len());
    let mut numbers = SecondaryMap::<Block, Option<Block>>::new();
    let mut merged = EntitySet::<Block>::new();
    for &block in &graph.order {
        if merged.contains(block) {
            continue;
        }
        let mut data = std::mem::take(&mut function.blocks[block]);
        while let Terminator::Jump(Edge { target, args }) = &data.terminator
            && graph.incoming[*target].len() == 1
        {
            merged.insert(*target);
            let next = std::mem::take(&mut function.blocks[*target]);
            for (&param, &arg) in next.params.iter().zip(args) {
                aliases.set(param, arg);
            }
            data.insts.extend(next.insts);
            data.terminator = next.terminator;
            data.span = next.span;
            data.is_cold |= next.is_cold;
        }
        numbers[block] = Some(blocks.push(data));
    }
    for data in blocks.values_mut() {
        aliases.apply(data);
        for edge in data.terminator.edges_mut() {
            edge.target = numbers[edge.target].expect("a target is reachable");
        }
    }
    function.blocks = blocks;
}

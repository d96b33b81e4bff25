//! Copies blocks, and then repairs SSA form, since each of their values now has several definitions.

use crate::graph::Graph;
use crate::ir::{Block, Function, Value};
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

#[derive(Default)]
pub struct Copies {
    /// What each value that was copied is at the end of a block, starting with the blocks that define it.
    at_end: FxHashMap<(Value, Block), Value>,
    copied: SecondaryMap<Value, bool>,
}

impl Copies {
    /// The copy has the same edges, and nothing leads to it yet. The block does not end in an `Invoke`, unless the
    /// caller also copies the blocks that follow.
    pub fn copy(&mut self, function: &mut Function, block: Block) -> Block {
        let (mut data, copy) = (function.blocks[block].clone(), function.blocks.next_key());
        for value in data.params.iter_mut().chain(data.insts.iter_mut().flat_map(|inst| &mut inst.results)) {
            let renamed = function.new_value(function.ty(*value));
            self.at_end.extend([((*value, block), *value), ((*value, copy), renamed)]);
            self.copied[*value] = true;
            *value = renamed;
        }
        function.blocks.push(data)
    }

    /// Makes each use read the definition that reaches it, adding parameters where definitions meet.
    pub fn repair(mut self, function: &mut Function) {
        let graph = Graph::new(function);
        let mut added: Vec<(Value, Block)> = Vec::new();
        for &block in &graph.order {
            let uses: Vec<Value> = function.blocks[block].uses().filter(|&value| self.copied[value]).collect();
            let reaching: Vec<Value> =
                uses.into_iter().map(|value| self.reaching(function, &graph, value, block, &mut added)).collect();
            let uses = function.blocks[block].uses_mut().filter(|value| self.copied[**value]);
            for (value, reaching) in uses.zip(reaching) {
                *value = reaching;
            }
        }
        // In order, so that arguments line up with the parameters. Finding an argument may add more of them.
        let mut next = 0;
        while let Some(&(value, block)) = added.get(next) {
            for incoming in &graph.incoming[block] {
                let arg = self.reaching(function, &graph, value, incoming.from, &mut added);
                incoming.edge_mut(function).args.push(arg);
            }
            next += 1;
        }
    }

    /// In SSA form a block's own definition comes before its uses there, so the value at its end serves them too.
    fn reaching(
        &mut self,
        function: &mut Function,
        graph: &Graph,
        value: Value,
        start: Block,
        added: &mut Vec<(Value, Block)>,
    ) -> Value {
        let (mut block, mut passed) = (start, Vec::new());
        let found = loop {
            if let Some(&known) = self.at_end.get(&(value, block)) {
                break known;
            }
            passed.push(block);
            match graph.incoming[block][..] {
                [only] => block = only.from,
                [] => unreachable!("{value} is used where no definition reaches"),
                _ => {
                    let param = function.new_value(function.ty(value));
                    function.blocks[block].params.push(param);
                    added.push((value, block));
                    break param;
                }
            }
        };
        self.at_end.extend(passed.into_iter().map(|block| ((value, block), found)));
        found
    }
}

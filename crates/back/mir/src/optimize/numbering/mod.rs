//! Value numbering along the dominator tree. It folds constants, shares equal computations, answers the questions
//! that a dominating branch has settled, and forwards what was last loaded from or stored to each address.

mod algebra;
mod barriers;
mod branches;
mod memory;

use super::peephole::{cancel_counts, drop_overwritten_stores};
use super::ranges::Ranges;
use crate::graph::{Dominators, Graph, LoopTree};
use crate::ir::*;
use cranelift_entity::SecondaryMap;
use memory::Memory;
use rustc_hash::FxHashMap;
use std::collections::hash_map::Entry;

#[derive(Clone, PartialEq, Eq, Hash)]
struct Expression {
    op: Op,
    args: Values,
}

impl Expression {
    fn new(op: Op, args: &[Value]) -> Expression {
        Expression { op, args: args.into() }
    }
}

struct Numbering<'f> {
    function: &'f mut Function,
    graph: &'f Graph,
    dominators: &'f Dominators,
    ranges: Ranges,
    /// What the loop that starts at each header may write.
    loop_writes: SecondaryMap<Block, Option<Places>>,
    memory_after: SecondaryMap<Block, Memory>,
    replacements: SecondaryMap<Value, Option<Value>>,
    definitions: SecondaryMap<Value, Option<Expression>>,
    /// The remaining tables hold only in the part of the dominator tree being visited.
    computed: FxHashMap<Expression, Value>,
    settled: SecondaryMap<Value, Option<Value>>,
    undo: Vec<Undo>,
}

enum Undo {
    Computed(Expression),
    Settled(Value),
}

pub fn number_values(function: &mut Function) -> bool {
    let graph = Graph::new(function);
    let dominators = Dominators::new(&graph);
    let mut numbering = Numbering {
        ranges: Ranges::new(function, &graph),
        loop_writes: memory::loop_writes(function, &LoopTree::new(&graph, &dominators)),
        function,
        graph: &graph,
        dominators: &dominators,
        memory_after: SecondaryMap::new(),
        replacements: SecondaryMap::new(),
        definitions: SecondaryMap::new(),
        computed: FxHashMap::default(),
        settled: SecondaryMap::new(),
        undo: Vec::new(),
    };
    numbering.visit(Function::ENTRY);
    true
}

impl Numbering<'_> {
    fn visit(&mut self, block: Block) {
        let mark = self.undo.len();
        self.learn_from_edge(block);
        self.number_block(block);
        // Flat code makes a dominator tree as deep as it is long.
        stacker::maybe_grow(1 << 20, 16 << 20, || {
            for &child in &self.dominators.children[block] {
                self.visit(child);
            }
        });
        for undo in self.undo.drain(mark..) {
            match undo {
                Undo::Computed(expression) => {
                    self.computed.remove(&expression);
                }
                Undo::Settled(value) => self.settled[value] = None,
            }
        }
    }

    fn number_block(&mut self, block: Block) {
        let mut memory = self.memory_before(block);
        let mut insts = std::mem::take(&mut self.function.blocks[block].insts);
        insts.retain_mut(|inst| {
            self.resolve_all(&mut inst.args);
            self.is_needed(inst, &mut memory)
        });
        drop_overwritten_stores(&mut insts);
        cancel_counts(&mut insts);
        self.function.blocks[block].insts = insts;

        let mut terminator = std::mem::take(&mut self.function.blocks[block].terminator);
        let (operands, edges) = terminator.parts_mut();
        self.resolve_all(operands);
        for edge in edges {
            self.resolve_all(&mut edge.args);
        }
        self.simplify_branch(&mut terminator);
        memory.forget(terminator.writes());
        self.function.blocks[block].terminator = terminator;
        self.memory_after[block] = memory;
    }

    fn is_needed(&mut self, inst: &mut Inst, memory: &mut Memory) -> bool {
        let same = match (inst.op, &inst.args[..]) {
            (op, _) if op.is_arithmetic() || op == Op::BoxCall(BoxCall::StringByte) => self.arithmetic(inst),
            (Op::BoxCall(BoxCall::Load(access)), &[address]) => {
                memory.load(self.function, Location { address, access }, inst.result())
            }
            (Op::BoxCall(BoxCall::Store(access)), &[address, value]) => {
                memory.store(Location { address, access }, value);
                None
            }
            (Op::BoxCall(BoxCall::Allocate { .. }), _) => {
                inst.args.retain(|spare| self.function.bits(*spare) != Some(0));
                None
            }
            (Op::Barrier(_), _) => return self.is_barrier_needed(inst),
            (op, _) => {
                memory.forget(op.writes());
                None
            }
        };
        if same.is_some() {
            self.replacements[inst.result()] = same;
        }
        same.is_none()
    }

    /// The value that the instruction is known to give. Otherwise it may have been made simpler.
    fn arithmetic(&mut self, inst: &mut Inst) -> Option<Value> {
        let same = self.simplify(inst).or_else(|| self.known(inst.op, &inst.args));
        if same.is_none() {
            let expression = Expression::new(inst.op, &inst.args);
            self.definitions[inst.result()] = Some(expression.clone());
            self.remember(expression, inst.result());
        }
        same
    }

    fn resolve(&self, value: Value) -> Value {
        let value = self.replacements[value].unwrap_or(value);
        self.settled[value].unwrap_or(value)
    }

    fn resolve_all(&self, values: &mut [Value]) {
        for value in values {
            *value = self.resolve(*value);
        }
    }

    fn remember(&mut self, expression: Expression, value: Value) {
        if let Entry::Vacant(entry) = self.computed.entry(expression.clone()) {
            entry.insert(value);
            self.undo.push(Undo::Computed(expression));
        }
    }

    fn known(&self, op: Op, args: &[Value]) -> Option<Value> {
        self.computed.get(&Expression::new(op, args)).map(|&value| self.resolve(value))
    }

    /// The answer to a comparison, if a dominating branch has settled it.
    fn known_answer(&self, compare: Compare, left: Value, right: Value) -> Option<bool> {
        let answer = self.known(Op::Compare(compare), &[left, right])?;
        self.function.bits(answer).map(|bits| bits == 1)
    }

    /// The operation that gives the value, and its operands.
    fn definition(&self, value: Value) -> Option<(Op, &[Value])> {
        self.definitions[value].as_ref().map(|Expression { op, args }| (*op, &args[..]))
    }

    /// The operand and the constant, if the value is `operand op constant`.
    fn with_constant(&self, op: BinOp, value: Value) -> Option<(Value, u64)> {
        match self.definition(value)? {
            (Op::BinOp(found), &[operand, constant]) if found == op => Some((operand, self.function.bits(constant)?)),
            _ => None,
        }
    }

    fn is_small(&self, value: Value) -> bool {
        self.ranges.is_small(self.function, value)
    }

    fn is_boolean(&self, value: Value) -> bool {
        match self.definition(value) {
            Some((Op::BinOp(BinOp::And | BinOp::Or | BinOp::Xor), args)) => {
                args.iter().all(|&arg| self.is_boolean(arg))
            }
            Some((op, _)) => matches!(op, Op::Compare(_)),
            None => self.function.bits(value).is_some_and(|bits| bits <= 1),
        }
    }

    fn is_character(&self, value: Value) -> bool {
        matches!(self.definition(value), Some((Op::BoxCall(BoxCall::StringByte), _)))
    }

    fn is_negative(&self, value: Value) -> bool {
        self.with_constant(BinOp::Or, value).is_some_and(|(_, bits)| (bits as i64) < 0)
    }
}

/// Such bits mark a character as a short string, and no small value has any of them.
fn is_top_byte(bits: u64) -> bool {
    bits << 8 == 0
}

//! Value numbering along the dominator tree. It folds constants, shares equal computations, answers the questions
//! that a dominating branch has settled, and forwards what was last loaded from or stored to each address.

use super::peephole::{cancel_counts, drop_overwritten_stores};
use super::ranges::Ranges;
use crate::graph::{Dominators, Graph, LoopTree};
use crate::ir::*;
use cranelift_entity::SecondaryMap;
use meguru_abi::{self as abi};
use rustc_hash::FxHashMap;

/// Remembering more loads costs compile time, and registers at run time.
const MOST_REMEMBERED: usize = 24;

/// The values known to be at some addresses.
type Memory = Vec<(Value, Access, Value)>;

struct Numbering<'f> {
    function: &'f mut Function,
    graph: &'f Graph,
    dominators: &'f Dominators,
    ranges: Ranges,
    /// What the loop that starts at each header may write.
    loop_writes: SecondaryMap<Block, Option<Places>>,
    replacements: SecondaryMap<Value, Option<Value>>,
    definitions: SecondaryMap<Value, Option<(Op, Values)>>,
    /// The remaining tables hold only in the part of the dominator tree being visited.
    computed: FxHashMap<(Op, Values), Value>,
    settled: SecondaryMap<Value, Option<Value>>,
    undo: Vec<Undo>,
    memory_after: SecondaryMap<Block, Option<Memory>>,
}

enum Undo {
    Computed((Op, Values)),
    Settled(Value),
}

pub fn number_values(function: &mut Function) -> bool {
    let graph = Graph::new(function);
    let dominators = Dominators::new(&graph);
    let mut loop_writes = SecondaryMap::<Block, Option<Places>>::new();
    let tree = LoopTree::new(&graph, &dominators);
    for inner in &tree.loops {
        let own = inner.blocks.iter().map(|&block| block_writes(&function.blocks[block]));
        let nested = inner.children.iter().filter_map(|&child| loop_writes[tree.loops[child].header]);
        loop_writes[inner.header] = own.chain(nested).reduce(Places::and);
    }
    let (replacements, definitions, computed, settled, undo, memory_after) = Default::default();
    let ranges = Ranges::new(function, &graph);
    Numbering {
        function,
        graph: &graph,
        dominators: &dominators,
        ranges,
        loop_writes,
        replacements,
        definitions,
        computed,
        settled,
        undo,
        memory_after,
    }
    .visit(Function::ENTRY);
    true
}

fn inst_writes(inst: &Inst) -> Places {
    match inst.op {
        Op::BoxCall(BoxCall::Store(access)) => access.places,
        Op::Call(call) => call.writes,
        _ => Places::IMMUTABLE,
    }
}

fn terminator_writes(terminator: &Terminator) -> Places {
    if let Terminator::Invoke { call, .. } = terminator { call.writes } else { Places::IMMUTABLE }
}

pub fn block_writes(block: &BlockData) -> Places {
    block.insts.iter().map(inst_writes).fold(terminator_writes(&block.terminator), Places::and)
}

impl Numbering<'_> {
    fn resolve(&self, value: Value) -> Value {
        let value = self.replacements[value].unwrap_or(value);
        self.settled[value].unwrap_or(value)
    }

    fn visit(&mut self, block: Block) {
        let mark = self.undo.len();
        self.learn_from_edge(block);
        let mut memory = self.memory_before(block);
        let mut insts = std::mem::take(&mut self.function.blocks[block].insts);
        insts.retain_mut(|inst| {
            inst.args.iter_mut().for_each(|arg| *arg = self.resolve(*arg));
            self.is_needed(inst, &mut memory)
        });
        drop_overwritten_stores(&mut insts);
        cancel_counts(&mut insts);
        let mut terminator = std::mem::take(&mut self.function.blocks[block].terminator);
        let (operands, edges) = terminator.parts_mut();
        operands.iter_mut().for_each(|value| *value = self.resolve(*value));
        edges.iter_mut().flat_map(|edge| &mut edge.args).for_each(|value| *value = self.resolve(*value));
        self.simplify_branch(&mut terminator);
        forget(&mut memory, terminator_writes(&terminator));
        self.memory_after[block] = Some(memory);
        (self.function.blocks[block].insts, self.function.blocks[block].terminator) = (insts, terminator);
        // Flat code makes a dominator tree as deep as it is long.
        stacker::maybe_grow(1 << 20, 16 << 20, || {
            self.dominators.children[block].iter().for_each(|&child| self.visit(child))
        });
        for undo in self.undo.drain(mark..) {
            match undo {
                Undo::Computed(key) => drop(self.computed.remove(&key)),
                Undo::Settled(value) => self.settled[value] = None,
            }
        }
    }

    fn memory_before(&self, block: Block) -> Memory {
        let (back, forward): (Vec<Block>, Vec<Block>) = self.graph.incoming[block]
            .iter()
            .map(|from| from.0)
            .partition(|&from| self.dominators.dominates(block, from));
        let mut states = forward.iter().map(|&from| self.memory_after[from].as_deref().unwrap_or_default());
        let mut memory = states.next().unwrap_or_default().to_vec();
        states.for_each(|other| memory.retain(|known| other.contains(known)));
        if !back.is_empty() {
            forget(&mut memory, self.loop_writes[block].unwrap_or(Places::ALL));
        }
        memory
    }

    fn learn_from_edge(&mut self, block: Block) {
        let [(from, _)] = self.graph.incoming[block][..] else { return };
        let Terminator::Branch { value, ref cases, ref edges } = self.function.blocks[from].terminator else { return };
        // The edges may have changed places since the graph was built.
        let case = cases.iter().zip(edges).find(|(_, edge)| edge.target == block).map(|(&case, _)| case);
        match (case, &cases[..]) {
            (Some(case), _) => self.settle(value, case),
            (None, [0]) if self.is_boolean(value) => self.settle(value, 1),
            (None, &[case]) => {
                let (case, no) = (self.function.int(case), self.function.int(0));
                self.remember((Op::Compare(Compare::Eq), [value, case][..].into()), no);
            }
            _ => {}
        }
    }

    fn is_boolean(&self, value: Value) -> bool {
        match &self.definitions[value] {
            Some((Op::BinOp(BinOp::And | BinOp::Or | BinOp::Xor), args)) => {
                args.iter().all(|&arg| self.is_boolean(arg))
            }
            Some((op, _)) => matches!(op, Op::Compare(_)),
            None => self.function.bits(value).is_some_and(|bits| bits <= 1),
        }
    }

    fn settle(&mut self, value: Value, bits: u64) {
        if self.function.values[value].constant.is_some() || self.settled[value].is_some() {
            return;
        }
        self.settled[value] = Some(self.function.int(bits));
        self.undo.push(Undo::Settled(value));
        match self.definitions[value].clone() {
            Some((Op::Compare(Compare::Eq), args)) if bits == 1 => {
                self.function.bits(args[1]).into_iter().for_each(|bits| self.settle(args[0], bits))
            }
            Some((Op::BinOp(BinOp::And), args)) if bits == 1 && self.is_boolean(value) => {
                args.into_iter().for_each(|arg| self.settle(arg, 1))
            }
            _ => {}
        }
    }

    fn remember(&mut self, key: (Op, Values), value: Value) {
        if let std::collections::hash_map::Entry::Vacant(entry) = self.computed.entry(key.clone()) {
            entry.insert(value);
            self.undo.push(Undo::Computed(key));
        }
    }

    fn known(&self, op: Op, args: &[Value]) -> Option<Value> {
        self.computed.get(&(op, args.into())).map(|&value| self.resolve(value))
    }

    fn known_bits(&self, op: Op, args: &[Value]) -> Option<u64> {
        self.function.bits(self.known(op, args)?)
    }

    fn is_needed(&mut self, inst: &mut Inst, memory: &mut Memory) -> bool {
        let same = match inst.op {
            op if op.is_arithmetic() || op == Op::BoxCall(BoxCall::StringByte) => self.arithmetic(inst),
            Op::BoxCall(BoxCall::Load(access)) if access.places != Places::VOLATILE => {
                let ty = self.function.ty(inst.results[0]);
                let known = memory
                    .iter()
                    .find(|known| (known.0, known.1) == (inst.args[0], access) && self.function.ty(known.2) == ty)
                    .map(|known| known.2);
                if known.is_none() {
                    note(memory, (inst.args[0], access, inst.results[0]));
                }
                known
            }
            Op::BoxCall(BoxCall::Store(access)) => {
                memory.retain(|known| !known.1.places.overlaps(access.places) || known.1.offset != access.offset);
                if access.bytes == 8 && access.places != Places::VOLATILE {
                    note(memory, (inst.args[0], access, inst.args[1]));
                }
                None
            }
            Op::BoxCall(BoxCall::Allocate { .. }) => {
                inst.args.retain(|spare| self.function.bits(*spare) != Some(0));
                None
            }
            Op::Barrier(_) => return self.is_barrier_needed(inst),
            _ => {
                forget(memory, inst_writes(inst));
                None
            }
        };
        same.into_iter().for_each(|same| self.replacements[inst.results[0]] = Some(same));
        same.is_none()
    }

    fn is_barrier_needed(&mut self, inst: &mut Inst) -> bool {
        if let [tag, _] = inst.args[..]
            && let Some(tag) = self.function.bits(tag)
        {
            inst.args.remove(0);
            if tag != abi::TAG_WORD {
                return false;
            }
        }
        let (zero, bits) = (self.function.int(0), inst.args[inst.args.len() - 1]);
        let is_positive = self
            .is_positive(bits)
            .or(self.known_bits(Op::Compare(Compare::Lt), &[zero, bits]).map(|answer| answer == 1));
        if let (Op::Barrier(Barrier::Retain { is_pointer } | Barrier::Release { is_pointer, .. }), [_]) =
            (&mut inst.op, &inst.args[..])
        {
            *is_pointer |= is_positive == Some(true);
        }
        is_positive != Some(false) && self.function.bits(bits).is_none()
    }

    fn is_character(&self, value: Value) -> bool {
        matches!(self.definitions[value], Some((Op::BoxCall(BoxCall::StringByte), _)))
    }

    fn is_positive(&self, value: Value) -> Option<bool> {
        match &self.definitions[value] {
            Some((Op::BinOp(BinOp::Or), args)) if self.function.bits(args[1]).is_some_and(|bits| (bits as i64) < 0) => {
                Some(false)
            }
            _ => None,
        }
    }

    /// The value that the instruction is known to give. Otherwise it may have been made simpler.
    fn arithmetic(&mut self, inst: &mut Inst) -> Option<Value> {
        let function = &mut *self.function;
        if let Some(bits) = function.fold(inst.op, &inst.args) {
            return Some(function.constant(function.ty(inst.results[0]), Const::Bits(bits)));
        }
        let commutes = matches!(
            inst.op,
            Op::BinOp(BinOp::Add | BinOp::Mul | BinOp::And | BinOp::Or | BinOp::Xor) | Op::Compare(Compare::Eq)
        );
        if commutes && function.bits(inst.args[0]).is_some() {
            inst.args.swap(0, 1);
        }
        let same = self.rewrite(inst).or_else(|| self.known(inst.op, &inst.args));
        if same.is_none() {
            self.definitions[inst.results[0]] = Some((inst.op, inst.args.clone()));
            self.remember((inst.op, inst.args.clone()), inst.results[0]);
        }
        same
    }

    fn rewrite(&mut self, inst: &mut Inst) -> Option<Value> {
        use BinOp::*;
        let (left, right) = (inst.args[0], inst.args.get(1).copied());
        let constant = right.and_then(|right| self.function.bits(right));
        let inner = self.definitions[left].clone();
        let inner_constant = inner.as_ref().and_then(|(_, args)| self.function.bits(*args.get(1)?));
        let is_small = |value: Value| self.ranges.is_small(self.function, value);
        let answer = match (inst.op, constant, &inner) {
            (Op::BinOp(Add | Sub | Or | Xor | Shl | Shr), Some(0), _) | (Op::BinOp(Mul | Div), Some(1), _) => {
                return Some(left);
            }
            (Op::BinOp(And), Some(1), _) | (Op::Compare(Compare::Eq), Some(1), _) if self.is_boolean(left) => {
                return Some(left);
            }
            (Op::BinOp(Xor), Some(_), Some((Op::BinOp(Xor), args))) if inner_constant == constant => {
                return Some(args[0]);
            }
            (Op::BinOp(And), Some(1), Some((Op::BinOp(Add), args)))
                if inner_constant == Some(abi::FALSE) && self.is_boolean(args[0]) =>
            {
                return Some(args[0]);
            }
            (Op::BinOp(Sub), _, Some((Op::BinOp(Add), args))) if Some(args[0]) == right => return Some(args[1]),
            (Op::BinOp(Sub), Some(bits), Some((Op::BinOp(Or), args)))
                if inner_constant == constant && bits << 8 == 0 && self.is_character(args[0]) =>
            {
                return Some(args[0]);
            }
            (Op::Compare(Compare::UnsignedLt), Some(0x80..), _) if self.is_character(left) => 1,
            (Op::TypeOp(TypeOp::FromBits), _, Some((Op::TypeOp(TypeOp::ToBits), args))) => return Some(args[0]),
            (Op::TypeOp(TypeOp::ToBits), _, Some((Op::TypeOp(TypeOp::FromBits), args))) => return Some(args[0]),
            (Op::TypeOp(TypeOp::Select), ..) => {
                return self.function.bits(left).map(|bits| inst.args[if bits != 0 { 1 } else { 2 }]);
            }
            (Op::BinOp(And | Mul), Some(0), _) => 0,
            (Op::BinOp(op @ (Div | Rem)), ..) if is_small(left) && right.is_some_and(is_small) => {
                inst.op = Op::BinOp(if op == Div { UnsignedDiv } else { UnsignedRem });
                return None;
            }
            (Op::Compare(Compare::Eq), ..) if Some(left) == right => 1,
            // An equation is solved for the operand, which also compares characters by their bytes.
            (Op::Compare(Compare::Eq), Some(bits), Some((Op::BinOp(Add), args)))
                if let Some(added) = inner_constant =>
            {
                inst.args = [args[0], self.function.int(bits.wrapping_sub(added))][..].into();
                return self.rewrite(inst);
            }
            (Op::Compare(Compare::Eq), Some(bits), Some((Op::BinOp(Or), args)))
                if let Some(set) = inner_constant.filter(|set| set << 8 == 0 && is_small(args[0])) =>
            {
                if bits & set == set {
                    inst.args = [args[0], self.function.int(bits ^ set)][..].into();
                    return None;
                }
                0
            }
            // What is below a length and not negative is in range.
            (Op::Compare(Compare::UnsignedLt), ..)
                if is_small(left) && self.known_bits(Op::Compare(Compare::Lt), &inst.args) == Some(1) =>
            {
                1
            }
            (Op::Compare(Compare::Lt), Some(0), _) if is_small(left) => 0,
            (Op::Compare(Compare::Lt), ..)
                if self.function.bits(left) == Some(0) && self.is_positive(right?) == Some(false) =>
            {
                0
            }
            _ => return None,
        };
        Some(self.function.int(answer))
    }

    fn simplify_branch(&mut self, terminator: &mut Terminator) {
        let Terminator::Branch { value, cases, edges } = terminator else { return };
        while let (Some((op, args)), [case]) = (&self.definitions[*value], &mut cases[..]) {
            match (op, args.get(1).and_then(|&right| self.function.bits(right))) {
                (Op::BinOp(BinOp::Xor), Some(bits)) => *case ^= bits,
                // A character is compared by its byte.
                (Op::BinOp(BinOp::Or), Some(bits))
                    if bits << 8 == 0 && *case & bits == bits && self.ranges.is_small(self.function, args[0]) =>
                {
                    *case ^= bits
                }
                (Op::BinOp(BinOp::Add), Some(bits)) if self.is_boolean(args[0]) => *case = case.wrapping_sub(bits),
                (Op::Compare(Compare::Eq), Some(bits)) if *case <= 1 => {
                    if *case == 0 {
                        edges.swap(0, 1);
                    }
                    *case = bits;
                }
                _ => break,
            }
            *value = self.resolve(args[0]);
        }
        if let [case] = cases[..] {
            if case == 1 && self.is_boolean(*value) {
                cases[0] = 0;
                edges.swap(0, 1);
            }
            let (case, zero) = (self.function.int(cases[0]), self.function.int(0));
            let is_known_positive =
                cases[0] as i64 <= 0 && self.known_bits(Op::Compare(Compare::Lt), &[zero, *value]) == Some(1);
            if is_known_positive || self.known_bits(Op::Compare(Compare::Eq), &[*value, case]) == Some(0) {
                *value = self.function.int(!cases[0]);
            }
        }
    }
}

fn note(memory: &mut Memory, known: (Value, Access, Value)) {
    if memory.len() == MOST_REMEMBERED {
        memory.remove(0);
    }
    memory.push(known);
}

fn forget(memory: &mut Memory, written: Places) {
    memory.retain(|known| !known.1.places.overlaps(written));
}

//! Checks the bounds of a counted loop once, before it.
//!
//! Where each turn moves an index by one, the number of turns for which it stays in range is known at the start. A copy
//! of the loop without those checks takes that many, and the loop itself takes any that are left. So a failure comes in
//! the same turn as before, and the copy has one way out, which is what a vectorizer needs.

use super::duplicate::Copies;
use super::versioning::insert_preheader;
use crate::build::{Build, Cursor};
use crate::graph::{Dominators, Graph, Loop, LoopTree};
use crate::ir::{BinOp, Block, BoxCall, Compare, Edge, Function, Inst, Op, Terminator, Value, Values};
use rustc_hash::FxHashMap;

const MOST_BLOCKS_COPIED: usize = 40;
/// How many additions deep an index may be.
const DEEPEST_INDEX: u32 = 4;

/// The edges of a branch on a condition.
const IF_FALSE: usize = 0;
const IF_TRUE: usize = 1;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Direction {
    Up,
    Down,
}

/// The loop goes on while the counter has not reached the bound, or has not passed it.
struct Count {
    counter: Value,
    direction: Direction,
    bound: Value,
    includes_bound: bool,
    /// The header's edge into the loop.
    onward: usize,
}

/// A branch that leaves the loop unless the index is below the length.
struct Check {
    block: Block,
    index: Value,
    direction: Direction,
    length: Value,
}

struct Counted<'l> {
    inner: &'l Loop,
    facts: Turn,
    count: Count,
    checks: Vec<Check>,
}

pub fn check_bounds_once(function: &mut Function) -> bool {
    let graph = Graph::new(function);
    let dominators = Dominators::new(&graph);
    let tree = LoopTree::new(&graph, &dominators);
    let chosen: Vec<Counted> =
        tree.loops.iter().filter_map(|inner| as_counted(function, &graph, &dominators, inner)).collect();
    if chosen.is_empty() {
        return false;
    }
    // Every preheader is in place before any block is copied, since one loop may leave straight for the next.
    let preheaders: Vec<Block> =
        chosen.iter().map(|counted| insert_preheader(function, &graph, &tree, counted.inner.header)).collect();
    let mut copies = Copies::default();
    for (counted, preheader) in chosen.iter().zip(preheaders) {
        let starts = function.blocks[preheader].params.clone();
        let mut before = Before { function, block: preheader, counted, starts };
        let limit = before.limit();
        let unchecked = copy_unchecked(before.function, &mut copies, counted, limit);
        before.jump(unchecked, &before.starts.clone());
    }
    copies.repair(function);
    true
}

fn as_counted<'l>(function: &Function, graph: &Graph, dominators: &Dominators, inner: &'l Loop) -> Option<Counted<'l>> {
    let is_plain = |&block: &Block| {
        let data = &function.blocks[block];
        !data.is_cold && !data.terminator.is_invoke() && !data.insts.iter().any(|inst| matches!(inst.op, Op::Call(_)))
    };
    // The header runs twice for the turn at which the copy stops.
    let only_reads = |inst: &Inst| inst.op.is_arithmetic() || matches!(inst.op, Op::BoxCall(BoxCall::Load(_)));
    let is_simple = inner.children.is_empty()
        && inner.blocks.len() <= MOST_BLOCKS_COPIED
        && inner.blocks.iter().all(is_plain)
        && function.blocks[inner.header].insts.iter().all(only_reads);
    if !is_simple {
        return None;
    }
    let latches: Vec<Block> = graph.predecessors(inner.header).filter(|from| inner.blocks.contains(from)).collect();
    let facts = Turn::new(function, inner, &latches);
    let count = facts.count(function, inner)?;
    // An index that only some turns use may be out of range in the others.
    let in_each_turn = |&&block: &&Block| latches.iter().all(|&latch| dominators.dominates(block, latch));
    let checks: Vec<Check> =
        inner.blocks.iter().filter(in_each_turn).filter_map(|&block| facts.check(function, inner, block)).collect();
    (!checks.is_empty()).then_some(Counted { inner, facts, count, checks })
}

/// How the values of a loop change from one turn to the next.
struct Turn {
    /// All that the loop defines, with the instruction unless it is a parameter.
    defined: FxHashMap<Value, Option<Inst>>,
    /// What each turn adds to those of the header's parameters that count.
    steps: FxHashMap<Value, i64>,
}

impl Turn {
    fn new(function: &Function, inner: &Loop, latches: &[Block]) -> Turn {
        let mut turn = Turn { defined: FxHashMap::default(), steps: FxHashMap::default() };
        for data in inner.blocks.iter().map(|&block| &function.blocks[block]) {
            turn.defined.extend(data.params.iter().map(|&param| (param, None)));
            turn.defined.extend(
                data.insts.iter().flat_map(|inst| inst.results.iter().map(|&result| (result, Some(inst.clone())))),
            );
        }
        let edges = latches.iter().flat_map(|&latch| function.blocks[latch].terminator.edges());
        let back: Vec<&Edge> = edges.filter(|edge| edge.target == inner.header).collect();
        for (position, &param) in function.blocks[inner.header].params.iter().enumerate() {
            let mut steps = back.iter().map(|edge| turn.added_to(function, param, edge.args[position]));
            if let Some(step) = steps.next().flatten().filter(|&first| steps.all(|step| step == Some(first))) {
                turn.steps.insert(param, step);
            }
        }
        turn
    }

    fn operation(&self, value: Value) -> Option<(Op, Value, Value)> {
        let inst = self.defined.get(&value)?.as_ref()?;
        let &[left, right] = &inst.args[..] else { return None };
        Some((inst.op, left, right))
    }

    fn is_invariant(&self, value: Value) -> bool {
        !self.defined.contains_key(&value)
    }

    /// The constant by which `next` is greater than `param`.
    fn added_to(&self, function: &Function, param: Value, next: Value) -> Option<i64> {
        match self.operation(next)? {
            (Op::BinOp(BinOp::Add), left, right) if left == param => Some(function.bits(right)? as i64),
            (Op::BinOp(BinOp::Sub), left, right) if left == param => (function.bits(right)? as i64).checked_neg(),
            _ => None,
        }
    }

    /// What each turn adds to a sum of counters and invariants.
    fn slope(&self, value: Value, depth: u32) -> Option<i64> {
        if self.is_invariant(value) {
            return Some(0);
        }
        let Some((op, left, right)) = self.operation(value) else { return self.steps.get(&value).copied() };
        let deeper = depth.checked_sub(1)?;
        match op {
            Op::BinOp(BinOp::Add) => self.slope(left, deeper)?.checked_add(self.slope(right, deeper)?),
            Op::BinOp(BinOp::Sub) => self.slope(left, deeper)?.checked_sub(self.slope(right, deeper)?),
            _ => None,
        }
    }

    fn direction(&self, value: Value) -> Option<Direction> {
        match self.slope(value, DEEPEST_INDEX)? {
            1 => Some(Direction::Up),
            -1 => Some(Direction::Down),
            _ => None,
        }
    }

    /// The operands of the comparison on which the block leaves the loop, and the edge that stays.
    fn exit_test(
        &self,
        function: &Function,
        inner: &Loop,
        block: Block,
        compare: Compare,
    ) -> Option<(Value, Value, usize)> {
        let Terminator::Branch { value, cases, edges } = &function.blocks[block].terminator else { return None };
        let (op, left, right) = self.operation(*value).filter(|_| cases[..] == [0])?;
        let stays = |edge: usize| inner.blocks.contains(&edges[edge].target);
        let onward = if stays(IF_TRUE) { IF_TRUE } else { IF_FALSE };
        (op == Op::Compare(compare) && stays(IF_TRUE) != stays(IF_FALSE)).then_some((left, right, onward))
    }

    fn count(&self, function: &Function, inner: &Loop) -> Option<Count> {
        let (left, right, onward) = self.exit_test(function, inner, inner.header, Compare::Lt)?;
        let includes_bound = onward == IF_FALSE;
        let (lower, upper) = if includes_bound { (right, left) } else { (left, right) };
        let (counter, direction, bound) =
            if self.is_invariant(upper) { (lower, Direction::Up, upper) } else { (upper, Direction::Down, lower) };
        let counts = self.is_invariant(bound) && self.direction(counter) == Some(direction);
        counts.then_some(Count { counter, direction, bound, includes_bound, onward })
    }

    fn check(&self, function: &Function, inner: &Loop, block: Block) -> Option<Check> {
        let (index, length, onward) = self.exit_test(function, inner, block, Compare::UnsignedLt)?;
        let direction = self.direction(index)?;
        (onward == IF_TRUE && self.is_invariant(length)).then_some(Check { block, index, direction, length })
    }
}

/// Builds the code before the copy.
struct Before<'b> {
    function: &'b mut Function,
    block: Block,
    counted: &'b Counted<'b>,
    /// What the header's parameters are in the first turn.
    starts: Values,
}

impl Build for Before<'_> {
    fn cursor(&mut self) -> Cursor<'_> {
        let span = self.function.blocks[self.counted.inner.header].span;
        Cursor { function: self.function, block: &mut self.block, span }
    }
}

impl Before<'_> {
    /// The value of the counter at which the copy stops. A sum that wraps here only makes it stop at once.
    fn limit(&mut self) -> Value {
        let Counted { inner, count, checks, .. } = self.counted;
        let (start, fails_at_once) = (self.in_first_turn(count.counter), self.cold_block());
        self.function.blocks[fails_at_once].terminator =
            Terminator::Jump(Edge { target: inner.header, args: self.starts.clone() });
        let advance = if count.direction == Direction::Up { BinOp::Add } else { BinOp::Sub };
        let mut limit = self.binary_with(advance, count.bound, count.includes_bound.into());
        for check in checks {
            let index = self.in_first_turn(check.index);
            let is_inside = self.compare(Compare::UnsignedLt, index, check.length);
            self.guard(is_inside, fails_at_once);
            let turns = match check.direction {
                Direction::Up => self.binary(BinOp::Sub, check.length, index),
                Direction::Down => self.binary_with(BinOp::Add, index, 1),
            };
            let end = self.binary(advance, start, turns);
            let operands = count.direction.in_order(end, limit);
            let is_sooner = self.compare(Compare::Lt, operands[0], operands[1]);
            limit = self.select(is_sooner, end, limit);
        }
        limit
    }

    /// For a value that has a slope.
    fn in_first_turn(&mut self, value: Value) -> Value {
        if let Some((Op::BinOp(op), left, right)) = self.counted.facts.operation(value) {
            let (left, right) = (self.in_first_turn(left), self.in_first_turn(right));
            return self.binary(op, left, right);
        }
        let params = &self.function.blocks[self.counted.inner.header].params;
        params.iter().position(|&param| param == value).map_or(value, |position| self.starts[position])
    }
}

impl Direction {
    /// The operands of `Lt` that ask whether a counter comes to `first` before `second`.
    fn in_order(self, first: Value, second: Value) -> [Value; 2] {
        match self {
            Direction::Up => [first, second],
            Direction::Down => [second, first],
        }
    }
}

/// Gives the header of the copy.
fn copy_unchecked(function: &mut Function, copies: &mut Copies, counted: &Counted, limit: Value) -> Block {
    let Counted { inner, count, checks, .. } = counted;
    let copy_of: FxHashMap<Block, Block> =
        inner.blocks.iter().map(|&block| (block, copies.copy(function, block))).collect();
    for (&block, &copy) in &copy_of {
        function.blocks[block].is_cold = block != inner.header;
        for edge in function.blocks[copy].terminator.edges_mut() {
            edge.target = copy_of.get(&edge.target).copied().unwrap_or(edge.target);
        }
    }
    for check in checks {
        let terminator = &mut function.blocks[copy_of[&check.block]].terminator;
        *terminator = Terminator::Jump(terminator.edges()[IF_TRUE].clone());
    }
    let rest = Edge { target: inner.header, args: function.blocks[inner.header].params.clone() };
    let goes_on = function.new_value(crate::ir::Ty::Int);
    let header = &mut function.blocks[copy_of[&inner.header]];
    let operands = count.direction.in_order(count.counter, limit);
    header.insts.push(Inst::new(Op::Compare(Compare::Lt), &operands, &[goes_on], header.span));
    let onward = header.terminator.edges()[count.onward].clone();
    header.terminator = Terminator::Branch { value: goes_on, cases: vec![0], edges: vec![rest, onward] };
    copy_of[&inner.header]
}

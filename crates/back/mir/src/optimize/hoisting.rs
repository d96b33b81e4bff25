//! Moves out of the fast version of a loop what it does not change: loads, and also checks, since a check that fails
//! before the loop can simply choose the slow copy. A float that each turn updates in one place is carried in a register.

use super::aliases::Aliases;
use crate::graph::{Graph, Loop};
use crate::ir::{BinOp, Block, BoxCall, Edge, Function, Inst, Location, Op, Places, Terminator, Ty, Value};
use cranelift_entity::EntitySet;

const MOST_CARRIED: usize = 8;

pub fn hoist(function: &mut Function, graph: &Graph, fast: &Loop, preheader: Block, aliases: &mut Aliases) {
    Hoister::new(function, graph, fast, preheader).hoist(aliases);
}

/// The constant that a carrier has from the second turn on, if the loop branches on it. The header is the first block.
pub fn settled_tag(function: &Function, graph: &Graph, blocks: &[Block], index: usize) -> Option<u64> {
    let header = blocks[0];
    let param = function.blocks[header].params[index];
    let mut passed =
        graph.back_edges(header).map(|turn| turn.edge(function).args[index]).filter(|&value| value != param);
    let constant = passed.next().filter(|&first| passed.all(|value| value == first))?;
    let is_tested = blocks
        .iter()
        .any(|&block| matches!(function.blocks[block].terminator, Terminator::Branch { value, .. } if value == param));
    function.bits(constant).filter(|_| is_tested)
}

struct Hoister<'h> {
    function: &'h mut Function,
    graph: &'h Graph,
    header: Block,
    /// In the order of the graph.
    blocks: Vec<Block>,
    written: Places,
    varying: EntitySet<Value>,
    /// The last block before the loop, and its edges to the two versions.
    preheader: Block,
    fast: Edge,
    slow: Edge,
    /// The fixed places that the loop reads, and those of them that it also sets to a float.
    loaded: Vec<Location>,
    carried: Vec<Location>,
}

impl<'h> Hoister<'h> {
    fn new(function: &'h mut Function, graph: &'h Graph, fast: &Loop, preheader: Block) -> Hoister<'h> {
        let mut blocks = fast.blocks.clone();
        blocks.sort_by_key(|&block| graph.position[block]);
        let written = blocks.iter().map(|&block| function.blocks[block].writes()).fold(Places::VOLATILE, Places::and);
        let mut varying = EntitySet::new();
        varying.extend(blocks.iter().flat_map(|&block| function.blocks[block].defs()));
        // What a frame is resumed with is only valid in the state that waits for it.
        if function.signature.resumes {
            varying.extend(function.blocks[Function::ENTRY].params.iter().copied());
        }
        let [to_fast, to_slow] = function.blocks[preheader].terminator.edges() else {
            unreachable!("a preheader has an edge to each version")
        };
        Hoister {
            fast: to_fast.clone(),
            slow: to_slow.clone(),
            function,
            graph,
            header: fast.header,
            blocks,
            written,
            varying,
            preheader,
            loaded: Vec::new(),
            carried: Vec::new(),
        }
    }

    fn hoist(mut self, aliases: &mut Aliases) {
        self.settle_tags(aliases);
        // After a test that stays, though the loop does not change it, an address may be valid only on one side.
        let mut guarded = EntitySet::<Block>::new();
        for block in self.blocks.clone() {
            aliases.apply(&mut self.function.blocks[block]);
            let is_guarded = block != self.header && self.graph.predecessors(block).any(|from| guarded.contains(from));
            for inst in std::mem::take(&mut self.function.blocks[block].insts) {
                if self.can_hoist(&inst, is_guarded) {
                    self.varying.remove(inst.result());
                    self.function.blocks[self.preheader].insts.push(inst);
                    continue;
                }
                if !is_guarded {
                    self.carry_if_stored(&inst);
                }
                self.function.blocks[block].insts.push(inst);
            }
            let is_invariant = match self.function.blocks[block].terminator {
                Terminator::Branch { value, .. } => !self.varying.contains(value),
                _ => false,
            };
            if is_guarded || (is_invariant && !self.hoist_check(block)) {
                guarded.insert(block);
            }
        }
        self.pass_carried();
        self.function.blocks[self.preheader].terminator = Terminator::Jump(self.fast);
    }

    fn load_float(&mut self, block: Block, Location { address, access }: Location) -> Value {
        let (result, span) = (self.function.new_value(Ty::Float), self.function.blocks[block].span);
        self.function.blocks[block].insts.push(Inst::new(
            Op::BoxCall(BoxCall::Load(access)),
            &[address],
            &[result],
            span,
        ));
        result
    }

    fn carry_if_stored(&mut self, inst: &Inst) {
        if let Op::BoxCall(BoxCall::Store(access)) = inst.op
            && let [address, value] = inst.args[..]
            && let place = (Location { address, access })
            && self.function.ty(value) == Ty::Float
            && self.loaded.contains(&place)
            && !self.carried.contains(&place)
            && self.carried.len() < MOST_CARRIED
        {
            let first = self.load_float(self.preheader, place);
            self.fast.args.push(first);
            self.carried.push(place);
        } else if let Op::BoxCall(BoxCall::Load(access)) = inst.op
            && let [address] = inst.args[..]
            && access.places != Places::VOLATILE
            && !access.places.bounds().overlaps(self.written)
            && !self.varying.contains(address)
            && self.function.bits(address).is_none()
        {
            self.loaded.push(Location { address, access });
        }
    }

    /// Each turn starts by storing the value and ends by loading it, which changes nothing. Value numbering then
    /// forwards the store to the loads of the turn, and the turn's own store to that last load.
    fn pass_carried(&mut self) {
        let header = self.header;
        for place @ Location { address, access } in std::mem::take(&mut self.carried) {
            let (param, span) = (self.function.new_value(Ty::Float), self.function.blocks[header].span);
            let store = Inst::new(Op::BoxCall(BoxCall::Store(access)), &[address, param], &[], span);
            self.function.blocks[header].params.push(param);
            self.function.blocks[header].insts.insert(0, store);
            for block in self.blocks.clone() {
                if self.function.blocks[block].terminator.edges().iter().any(|edge| edge.target == header) {
                    let last = self.load_float(block, place);
                    let edges = self.function.blocks[block].terminator.edges_mut().iter_mut();
                    for edge in edges.filter(|edge| edge.target == header) {
                        edge.args.push(last);
                    }
                }
            }
        }
    }

    fn can_hoist(&self, inst: &Inst, is_guarded: bool) -> bool {
        let is_safe = match (inst.op, &inst.args[..]) {
            (Op::BinOp(BinOp::Div | BinOp::Rem | BinOp::UnsignedDiv | BinOp::UnsignedRem), &[_, divisor]) => {
                self.function.bits(divisor).is_some_and(|divisor| divisor != 0)
            }
            (Op::BoxCall(BoxCall::Load(access)), &[address]) => {
                !is_guarded
                    && !access.places.and(access.places.bounds()).overlaps(self.written)
                    && self.function.bits(address).is_none()
            }
            (op, _) => op.is_arithmetic(),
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
        let Terminator::Branch { value, cases, edges } = self.function.blocks[block].terminator.clone() else {
            return false;
        };
        let Some(usual) = self.usual_edge(block) else { return false };
        self.check_before(value, cases, usual);
        self.function.blocks[block].terminator = Terminator::Jump(edges[usual].clone());
        true
    }

    /// The copy takes the first turn if need be, as it does for a sum that starts as the integer 0 and goes on as a float.
    fn settle_tags(&mut self, aliases: &mut Aliases) {
        for (index, param) in self.function.blocks[self.header].params.clone().into_iter().enumerate() {
            if let Some(tag) = settled_tag(self.function, self.graph, &self.blocks, index) {
                self.check_before(self.fast.args[index], vec![tag], 0);
                aliases.set(param, self.function.int(tag));
            }
        }
    }
}

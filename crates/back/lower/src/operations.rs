//! Lowers the nodes that are not control flow, and keeps account of the counts that each takes and gives.

use super::builder::{Held, Lowerer};
use meguru_abi as abi;
use meguru_cir::ir::{Literal, Node, Op, Operands, Var};
use meguru_cir::types::Repr;
use meguru_mir::build::Build;
use meguru_mir::ir;
use meguru_mir::ir::{Access, Barrier, Const, Places, Safepoint, Terminator, Ty};
use meguru_passes::{consumes, is_load};

impl<'m> Lowerer<'m> {
    pub fn operation(&mut self, node: &'m Node) {
        if !matches!(node.op, Op::Release) {
            for index in (0..node.uses().len()).filter(|&index| consumes(self.module, node, index)) {
                self.note_given(node.args[index]);
            }
        }
        let result = self.result_of(node);
        if let Some((dst, result)) = node.dst.zip(result) {
            self.assign(dst, &result);
            if !is_load(&node.op) {
                self.note_taken(dst);
            }
        }
    }

    /// The representation that is wanted of the node.
    pub fn wanted(&self, node: &Node) -> Repr {
        node.dst.map_or(Repr::Word, |dst| self.ty(dst).repr())
    }

    fn result_of(&mut self, node: &'m Node) -> Option<Held> {
        let (args, boolean) = (&node.args[..], |value| Held::new(Repr::Bool, &[value]));
        Some(match &node.op {
            Op::Const(literal) => self.literal(literal),
            Op::Unset => self.zero(self.wanted(node)),
            Op::Copy | Op::Move => self.get(args.subject()),
            Op::Integer(op) | Op::Float(op) | Op::Number(op) => {
                let [left, right] = args.named().map(|operand| self.get(operand));
                let wanted = self.wanted(node);
                match node.op {
                    Op::Integer(_) => self.integer(*op, &left, &right, wanted),
                    Op::Float(_) => self.float(*op, &left, &right),
                    _ => self.number(*op, &left, &right, wanted),
                }
            }
            Op::ToFloat => {
                let number = self.get(args.subject());
                Held::new(Repr::Float, &[self.float_of(&number)])
            }
            Op::Test(ty) => self.test(args.subject(), *ty),
            Op::StackExhausted => boolean(self.emit(ir::Op::Safepoint(Safepoint::StackExhausted), &[], &[Ty::Int])[0]),
            Op::IsFinalised => boolean(self.is_finalised(args.subject())),
            Op::Allocate(atom) => self.allocate_instance(*atom, node.dst),
            Op::Construct { atom, .. } => self.construct(*atom, node.dst, args),
            Op::Load(key) => self.load_part(args.subject(), *key, self.wanted(node)),
            Op::Element => self.element(args.named(), self.wanted(node)),
            Op::LoadStatic(id) => self.load_slot(self.tables.static_slot(*id)),
            Op::Dismantle(keys) => self.dismantle(args.subject(), keys, args.arguments(), node.dst.is_some()),
            Op::Call(callee, _) => self.call(node, *callee),
            Op::Builtin(builtin, _) => self.builtin(node, *builtin),
            Op::Control(control, _) => self.run_frame(node, *control),
            Op::Failure(error) => self.failure(*error, args),
            Op::Caught => self.caught(),
            Op::Frame(callee) => self.start_frame(*callee, args),
            Op::State => self.state(),
            Op::Resumed => self.resumed(node),
            _ => {
                self.act(node);
                return None;
            }
        })
    }

    fn act(&mut self, node: &'m Node) {
        let args = &node.args[..];
        match &node.op {
            Op::Keep => {}
            Op::Unreachable => self.terminate(Terminator::Unreachable),
            Op::Retain => self.barrier(args.subject(), |is_pointer| Barrier::Retain { is_pointer }),
            Op::Release if self.body.vars[args.subject()].in_arena => {
                self.note_given(args.subject());
                self.release_parts(args.subject(), &[]);
            }
            Op::Release => {
                let leaf = self.leaf_size(args.subject());
                self.barrier(args.subject(), |is_pointer| Barrier::Release { is_pointer, leaf });
            }
            Op::FreeCell(size) => self.free_spare_cell(args.subject(), *size),
            Op::Store { key, initializes } => self.store_part(args.subject(), *key, args.stored(), *initializes),
            Op::RunCancellations => self.run_cancellations(),
            Op::Leave { fails } => self.leave(args.subject(), *fails),
            Op::Restore(_) => self.restore(args),
            Op::Save { state, yields } => self.save(*state, args, *yields),
            other => unreachable!("no pass has lowered {other:?}"),
        }
    }

    pub fn barrier(&mut self, var: Var, barrier: impl FnOnce(bool) -> Barrier) {
        let (value, is_pointer) = (self.get(var), self.ty(var).is_pointer());
        self.emit(ir::Op::Barrier(barrier(is_pointer)), &value.values, &[]);
    }

    fn load_slot(&mut self, slot: usize) -> Held {
        let world = self.world();
        let slots = self.load(world, Access::word(abi::world::SLOTS, Places::IMMUTABLE), Ty::Int);
        Held::new(Repr::Word, &[self.load(slots, Access::word(8 * slot as i32, Places::IMMUTABLE), Ty::Int)])
    }

    fn literal(&mut self, literal: &Literal) -> Held {
        let (repr, bits) = match literal {
            Literal::Null => (Repr::Word, 0),
            Literal::Bool(value) => (Repr::Bool, u64::from(*value)),
            Literal::Int(value) => (Repr::Int, *value as u64),
            Literal::Float(value) => {
                return Held::new(Repr::Float, &[self.function.constant(Ty::Float, Const::Bits(value.to_bits()))]);
            }
            Literal::String(text) => match abi::short_string(text) {
                Some(word) => (Repr::Word, word),
                None => {
                    let literal = self.load_slot(self.tables.literals[text]);
                    self.long_literals.insert(literal.bits());
                    return literal;
                }
            },
        };
        Held::new(repr, &[self.int(bits)])
    }
}

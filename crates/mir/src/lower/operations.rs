//! Lowers the nodes that are not control flow, and keeps account of the counts that each takes and gives.

use super::builder::{Held, Lowerer, access};
use super::tables::is_made_with_world;
use crate::ir::{self, Barrier, BinOp, Compare, Const, Places, Safepoint, Terminator, Ty, TypeOp, Value};
use meguru_cir::ir::{BinaryOp, Literal, Node, Op, Var};
use meguru_cir::passes::{consumes, is_load};
use meguru_cir::types::Repr;
use meguru_runtime::abi;

impl<'m> Lowerer<'m> {
    pub fn operation(&mut self, node: &'m Node) {
        if !matches!(node.op, Op::Release) {
            (0..node.uses().len())
                .filter(|&index| consumes(self.module, node, index))
                .for_each(|index| self.note_given(node.args[index]));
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
            Op::Copy | Op::Move => self.get(args[0]),
            Op::Integer(op) => self.integer(*op, args[0], args[1], self.wanted(node)),
            Op::Float(op) => self.float(*op, args[0], args[1]),
            Op::ToFloat => self.number_as_float(args[0]),
            Op::Test(ty) => self.test(args[0], *ty),
            Op::StackExhausted => boolean(self.emit(ir::Op::Safepoint(Safepoint::StackExhausted), &[], &[Ty::Int])[0]),
            Op::IsFinalised => boolean(self.is_finalised(args[0])),
            Op::Allocate(atom) => self.allocate_instance(*atom, node.dst),
            Op::Construct { atom, .. } => self.construct(*atom, node.dst, args),
            Op::Load(key) => self.load_part(args[0], *key, self.wanted(node)),
            Op::Element => self.element(args[0], args[1], self.wanted(node)),
            Op::LoadStatic(id) => {
                let places = if is_made_with_world(self.module, *id) { Places::IMMUTABLE } else { Places::STATIC };
                self.load_slot(self.tables.static_slot(*id), places)
            }
            Op::Dismantle(keys) => self.dismantle(args[0], keys, &args[1..], node.dst.is_some()),
            Op::Call(callee, _) => self.call(node, *callee),
            Op::Builtin(builtin, _) => self.builtin(node, builtin),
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
            Op::Retain => self.barrier(args[0], |is_pointer| Barrier::Retain { is_pointer }),
            Op::Release if self.body.vars[args[0]].in_arena => {
                self.note_given(args[0]);
                self.release_parts(args[0], &[]);
            }
            Op::Release => {
                let leaf = self.leaf_size(args[0]);
                self.barrier(args[0], |is_pointer| Barrier::Release { is_pointer, leaf });
            }
            Op::FreeCell(size) => self.free_spare_cell(args[0], *size),
            Op::Store { key, initializes } => self.store_part(args[0], *key, args[1], *initializes),
            Op::StoreStatic(id) => {
                let (slots, instance) = (self.slots(), self.bits(args[0]));
                self.store(slots, access(8 * self.tables.static_slot(*id) as i32, Places::STATIC), instance);
            }
            Op::Suspect => {
                let object = self.bits(args[0]);
                self.emit(ir::Op::Safepoint(Safepoint::Suspect), &[object], &[]);
            }
            Op::RunCancellations => self.run_cancellations(),
            Op::Leave { fails } => self.leave(args[0], *fails),
            Op::Restore(_) => self.restore(args),
            Op::Save { state, yields } => self.save(*state, args, *yields),
            other => unreachable!("no pass has lowered {other:?}"),
        }
    }

    pub fn barrier(&mut self, var: Var, barrier: impl FnOnce(bool) -> Barrier) {
        let (value, is_pointer) = (self.get(var), self.ty(var).is_pointer());
        self.emit(ir::Op::Barrier(barrier(is_pointer)), &value.values, &[]);
    }

    fn slots(&mut self) -> Value {
        let world = self.world();
        self.load(world, access(abi::world::SLOTS, Places::IMMUTABLE), Ty::Int)
    }

    fn load_slot(&mut self, slot: usize, places: Places) -> Held {
        let slots = self.slots();
        Held::new(Repr::Word, &[self.load(slots, access(8 * slot as i32, places), Ty::Int)])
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
                None => return self.load_slot(self.tables.literals[text], Places::IMMUTABLE),
            },
        };
        Held::new(repr, &[self.int(bits)])
    }

    fn integer(&mut self, op: BinaryOp, left: Var, right: Var, wanted: Repr) -> Held {
        let (a, b) = (self.bits(left), self.bits(right));
        let arithmetic = match op {
            BinaryOp::Add => BinOp::Add,
            BinaryOp::Sub => BinOp::Sub,
            BinaryOp::Mul => BinOp::Mul,
            BinaryOp::Div => BinOp::Div,
            BinaryOp::Rem => BinOp::Rem,
            BinaryOp::Shl => BinOp::Shl,
            BinaryOp::Shr => BinOp::Shr,
            BinaryOp::BitAnd => BinOp::And,
            BinaryOp::BitOr => BinOp::Or,
            BinaryOp::BitXor => BinOp::Xor,
            comparison => {
                let holds = match comparison {
                    BinaryOp::Lt | BinaryOp::Ge => self.compare(Compare::Lt, a, b),
                    BinaryOp::Gt | BinaryOp::Le => self.compare(Compare::Lt, b, a),
                    _ => self.identical(left, right),
                };
                let is_negated = matches!(comparison, BinaryOp::Ge | BinaryOp::Le | BinaryOp::Ne);
                return Held::new(
                    Repr::Bool,
                    &[if is_negated { self.binary_with(BinOp::Xor, holds, 1) } else { holds }],
                );
            }
        };
        // Booleans are combined by the operators on bits.
        Held::new(if wanted == Repr::Bool { wanted } else { Repr::Int }, &[self.binary(arithmetic, a, b)])
    }

    fn identical(&mut self, left: Var, right: Var) -> Value {
        let common = match (self.ty(left).repr(), self.ty(right).repr()) {
            (a, b) if a == b => a,
            (Repr::Bool | Repr::Word, Repr::Bool | Repr::Word) => Repr::Word,
            _ => Repr::Pair,
        };
        let (left, right) = (self.get_as(left, common), self.get_as(right, common));
        let same_bits = self.compare(Compare::Eq, left.bits(), right.bits());
        if common != Repr::Pair {
            return same_bits;
        }
        let same_tag = self.compare(Compare::Eq, left.values[0], right.values[0]);
        self.binary(BinOp::And, same_tag, same_bits)
    }

    fn float(&mut self, op: BinaryOp, left: Var, right: Var) -> Held {
        let (a, b) = (self.bits(left), self.bits(right));
        let (compare, a, b) = match op {
            BinaryOp::Eq => (Compare::FloatEq, a, b),
            BinaryOp::Lt => (Compare::FloatLt, a, b),
            BinaryOp::Le => (Compare::FloatLe, a, b),
            BinaryOp::Gt => (Compare::FloatLt, b, a),
            BinaryOp::Ge => (Compare::FloatLe, b, a),
            _ => {
                let op = match op {
                    BinaryOp::Add => BinOp::FloatAdd,
                    BinaryOp::Sub => BinOp::FloatSub,
                    BinaryOp::Mul => BinOp::FloatMul,
                    _ => BinOp::FloatDiv,
                };
                return Held::new(Repr::Float, &[self.binary(op, a, b)]);
            }
        };
        Held::new(Repr::Bool, &[self.compare(compare, a, b)])
    }

    fn number_as_float(&mut self, number: Var) -> Held {
        let number = self.get(number);
        let converted = |this: &mut Self| {
            Held::new(Repr::Float, &[this.compute(ir::Op::TypeOp(TypeOp::ToFloat), &[number.bits()], Ty::Float)])
        };
        if number.repr != Repr::Pair {
            return converted(self);
        }
        self.merge(Repr::Float, |this, merge| {
            let (is_float, integer) =
                (this.compare_with(Compare::Eq, number.values[0], abi::TAG_FLOAT), this.new_block(&[], false));
            this.guard(is_float, integer);
            this.give(merge, &number);
            this.enter(integer);
            let converted = converted(this);
            this.give(merge, &converted);
        })
    }
}

//! Expands the uses of static boxes, which globals are too.
//!
//! A use has to run the initialisers if nothing has yet, and may find a field unset if it is within them. Neither is
//! true of most uses. So inference assumes the best, and looks at the calls that it ends with for the exceptions.

use super::expand::Expander;
use super::initialization::initialised_fields;
use super::{Fact, Solver, Source};
use cranelift_entity::EntitySet;
use meguru_abi::BuiltinId;
use meguru_abi::signature::Effects;
use meguru_cir::ir::{CloneId, Emit, Member, Node, NodeId, Op, Var};
use meguru_cir::program::BoxKind;
use meguru_cir::program::{BoxId, Program};
use meguru_cir::types::{Atom, Key, STATIC_STATE, Shape, Test, Type};

/// A static box that is used, and has initialisers.
pub struct UsedStatic {
    id: BoxId,
    maker: CloneId,
    /// Its initialisers only store literals, so nothing can tell that they run when the program starts.
    is_plain: bool,
}

impl Expander<'_, '_> {
    pub fn is_static(&self, atom: Atom) -> bool {
        matches!(self.solver.facts.types.shape(atom), Shape::Instance(id) if self.program.boxes[*id].kind == BoxKind::Static)
    }

    fn static_atom(&mut self, id: BoxId) -> Atom {
        let atom = self.solver.facts.atom(self.program, Shape::Instance(id), None);
        let is_reentered = self.facts().holds(Fact::Reentered(id));
        if self.solver.static_constructions.insert((id, is_reentered)) {
            let initialised = initialised_fields(self.program, id, &self.program.initialisers(id), is_reentered);
            self.constructed(atom, id, &initialised);
        }
        atom
    }

    pub fn initialise_static(&mut self, id: BoxId, instance: Var) -> Option<Var> {
        let atom = self.static_atom(id);
        let ty = self.type_of(atom);
        let instance = self.narrow(instance, ty);
        for step in self.program.initialisers(id) {
            self.call(Source::Function(step.into(), Some(atom)), &[instance])?;
        }
        Some(self.null())
    }

    pub fn static_instance(&mut self, id: BoxId) -> Option<Var> {
        let atom = self.static_atom(id);
        let ty = self.type_of(atom);
        let instance = self.typed(Op::LoadStatic(id), &[], ty);
        if self.program.initialisers(id).is_empty() {
            return Some(instance);
        }
        let state = Key::Name(STATIC_STATE.into());
        self.facts().place(atom, state);
        let maker = Source::Function(self.program.boxes[id].maker?.into(), Some(atom));
        let is_plain = self.note_use(id, maker, instance);
        if self.is_ready(id, is_plain) {
            return Some(instance);
        }
        let state = self.load(instance, &[atom], state)?;
        let is_ready = self.test(state, Test::Primitive(Type::TRUE));
        self.choose(is_ready, |this, is_ready| {
            if !is_ready {
                this.call(maker, &[instance])?;
            }
            Some(())
        })?;
        Some(instance)
    }

    /// Gives whether the box is plain.
    fn note_use(&mut self, id: BoxId, maker: Source, instance: Var) -> bool {
        if let Some(used) = self.solver.statics.iter().find(|used| used.id == id) {
            return used.is_plain;
        }
        let (program, maker) = (self.program, self.callee(maker, &[instance]));
        let is_plain =
            program.initialisers(id).into_iter().all(|step| !program.body(step.into()).any(does_more_than_store))
                && program.boxes[id].fields.iter().all(|field| field.annotation.is_none() && !field.weak)
                && program.boxes[id].lineage.len() == 1
                && program.boxes[id].birth_once.is_empty();
        if self.solver.statics.iter().all(|used| used.id != id) {
            self.solver.statics.push(UsedStatic { id, maker, is_plain });
        }
        if is_plain {
            self.solver.facts.invalidate(Solver::ENTRY);
        }
        is_plain
    }

    /// Other worlds have their own instances, which they initialise on first use.
    fn is_ready(&mut self, id: BoxId, is_plain: bool) -> bool {
        let clone = self.id;
        if clone == Solver::ENTRY || self.facts().holds(Fact::Worlds) {
            return false;
        }
        is_plain || self.program.initialised_globals.contains(&id) && !self.facts().holds(Fact::RunsEarly(clone))
    }

    pub fn ready_plain_statics(&mut self) -> Option<()> {
        if self.id == Solver::ENTRY {
            let plain: Vec<BoxId> =
                self.solver.statics.iter().filter(|used| used.is_plain).map(|used| used.id).collect();
            for id in plain {
                self.static_instance(id)?;
            }
        }
        Some(())
    }
}

fn does_more_than_store(node: &Node) -> bool {
    use Op::*;
    let builds_literal =
        matches!(node.op, Intrinsic(BuiltinId::ARRAY_NEW | BuiltinId::ARRAY_PUSH | BuiltinId::MAP_NEW));
    !builds_literal
        && !matches!(node.op, Const(_) | Copy | Scope | Block(_) | Return | Member(self::Member::Set { .. }))
}

impl Solver<'_> {
    /// Raises the flags of the exceptions.
    pub fn review_statics(&mut self) {
        let program = self.program;
        let mut early = Vec::new();
        for index in 0..self.statics.len() {
            let UsedStatic { id, maker, is_plain } = self.statics[index];
            if is_plain {
                continue;
            }
            let called = self.reached_from(self.callees(maker, None));
            let mut bodies = called.iter().chain([maker]).filter_map(|clone| self.clones[clone].body.as_ref());
            let calls_unseen = bodies.any(|body| body.any(|node| runs_other_code(program, node)));
            if called.contains(maker) || calls_unseen || !self.facts.get(Fact::Cancels).is_never() {
                self.facts.raise(Fact::Reentered(id));
            }
            early.extend(program.initialised_globals.contains(&id).then_some(maker));
        }
        // What reports the failure of an initialiser runs early too.
        let entry = self.clones[Solver::ENTRY].body.as_ref().expect("it has been expanded");
        entry.walk(|_, node| {
            if let (Op::Try, [_, handler]) = (&node.op, &node.regions[..]) {
                early.extend(self.callees(Solver::ENTRY, Some(handler)));
            }
        });
        for clone in self.reached_from(early).iter() {
            self.facts.raise(Fact::RunsEarly(clone));
        }
    }

    /// Those of the whole body, or of a part of it.
    fn callees(&self, caller: CloneId, part: Option<&[NodeId]>) -> Vec<CloneId> {
        let (body, mut callees) = (self.clones[caller].body.as_ref().expect("it has been expanded"), Vec::new());
        body.walk_seq(part.unwrap_or(&body.root), &mut |_, node| {
            if let Op::Call(callee, _) | Op::Frame(callee) = node.op {
                callees.push(callee);
            }
        });
        callees
    }

    pub fn reached_from(&self, mut pending: Vec<CloneId>) -> EntitySet<CloneId> {
        let mut reached = EntitySet::new();
        while let Some(clone) = pending.pop() {
            if reached.insert(clone) {
                pending.extend(self.callees(clone, None));
            }
        }
        reached
    }
}

fn runs_other_code(program: &Program, node: &Node) -> bool {
    node.op.runtime_call().is_some_and(|id| program.catalog[id].effects.has(Effects::REENTERS.and(Effects::WAITS)))
}

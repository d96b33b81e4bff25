//! Expands direct calls, and the frames that stand for calls yet to be made.

use super::expand::Expander;
use super::{Fact, Source};
use meguru_abi::class;
use meguru_cir::ir::{CloneId, Emit, NodeId, Op, Var};
use meguru_cir::program::{FuncId, Helper};
use meguru_cir::types::{Atom, Shape};

impl Expander<'_, '_> {
    pub fn callee(&mut self, source: Source, args: &[Var]) -> CloneId {
        let types = args.iter().map(|&arg| self.ty(arg)).collect();
        self.solver.callee(self.id, self.node, source, types)
    }

    pub fn call(&mut self, source: Source, args: &[Var]) -> Option<Var> {
        let args: Vec<Var> = args.iter().map(|&arg| self.current(arg)).collect();
        let callee = self.callee(source, &args);
        let result = self.facts().read(Fact::Result(callee));
        self.giving(Op::Call(callee, Default::default()), &args, result)
    }

    pub fn call_function(&mut self, func: FuncId, args: &[Var]) -> Option<Var> {
        let receiver = args.first().filter(|_| self.program.defs[func.def].takes_me()).and_then(|&me| {
            let ty = self.ty(me);
            self.solver.facts.types.atoms_of(ty).first().copied().filter(|&atom| self.type_of(atom) == ty)
        });
        self.call(Source::Function(func, receiver), args)
    }

    pub fn call_library(&mut self, helper: Helper, args: &[Var]) -> Option<Var> {
        self.call_function(self.program.library_function(helper), args)
    }

    pub fn start(&mut self, func: FuncId, args: &[Var]) -> Var {
        let callee = self.callee(Source::Function(func, None), args);
        let atom = self.solver.facts.atom(self.program, Shape::Frame(callee), None);
        let ty = self.type_of(atom);
        self.typed(Op::Frame(callee), args, ty)
    }

    /// The function that a frame will run.
    pub fn started(&self, frame: Var) -> CloneId {
        let types = &self.solver.facts.types;
        match types.shape(types.atoms_of(self.ty(frame))[0]) {
            Shape::Frame(clone) => *clone,
            other => unreachable!("{other:?} is not a frame"),
        }
    }

    /// The continuations that are handed to this body of a `shift`.
    pub fn continuation_atom(&mut self, body: CloneId) -> Atom {
        self.solver.facts.atom(self.program, Shape::Native(class::CONTINUATION), Some((body, NodeId::from_u32(0))))
    }

    pub fn continuation(&mut self) -> Var {
        let atom = self.continuation_atom(self.id);
        let ty = self.type_of(atom);
        self.typed(Op::Resumed, &[], ty)
    }
}

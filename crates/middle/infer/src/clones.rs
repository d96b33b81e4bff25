//! Chooses the clone that a call goes to.

use super::{Solver, Source};
use meguru_abi::signature::Ty;
use meguru_cir::ir::{CloneId, NodeId, Op};
use meguru_cir::program::{FuncId, Program};
use meguru_cir::types::{Atom, Repr, Shape, Type};

/// Past these, a call shares a clone whose parameters are alike. The library serves all code, so it gets more.
const EXACT_CLONES: usize = 8;
const EXACT_CLONES_IN_THE_LIBRARY: usize = 64;
/// Once the clones of a function have this many nodes, the last takes all other calls. This ends inference.
const NODES_OF_ALL_CLONES: usize = 12_000;
const FEWEST_NODES_OF_A_CLONE: usize = 40;
/// A callee further down a chain of calls waits its turn, so that the chain does not fill the stack.
const DEEPEST_EXPANSION: u32 = 200;

impl Solver<'_> {
    /// The clone for a call with these types. It is expanded at once, so that its result is usually final.
    pub fn callee(&mut self, caller: CloneId, node: NodeId, source: Source, mut args: Vec<Type>) -> CloneId {
        let source = match source {
            Source::Function(func, receiver) => Source::Function(func, receiver.map(|atom| self.facts.leader(atom))),
            dispatcher => dispatcher,
        };
        let exact_receiver = usize::from(matches!(source, Source::Function(_, Some(_))));
        for (index, arg) in args.iter_mut().enumerate() {
            *arg = self.facts.renamed(*arg);
            if index >= exact_receiver {
                *arg = self.general(if arg.may_be(Type::BOOL) { arg.with(Type::BOOL) } else { *arg });
            }
        }
        let previous = self.clones[caller].targets.get(&(node, source)).copied();
        let id = match previous {
            Some(previous) if self.covers(previous, &args) => previous,
            _ => self.choose(caller, source, previous, &args),
        };
        if previous != Some(id) {
            if let Some(previous) = previous {
                self.clones[previous].callers -= 1;
            }
            self.clones[id].callers += 1;
            self.clones[caller].targets.insert((node, source), id);
        }
        for (index, arg) in args.into_iter().enumerate() {
            let joined = self.facts.join(self.clones[id].params[index], arg);
            if std::mem::replace(&mut self.clones[id].params[index], joined) != joined {
                self.facts.invalidate(id);
            }
        }
        // A clone with many callers waits its turn, or it would be expanded again for each of them.
        if self.clones[id].callers == 1 && self.depth < DEEPEST_EXPANSION {
            self.depth += 1;
            self.settle(id);
            self.depth -= 1;
        }
        id
    }

    fn covers(&mut self, id: CloneId, args: &[Type]) -> bool {
        self.clones[id].params.iter().zip(args).all(|(&param, &arg)| {
            let param = self.facts.renamed(param);
            self.facts.types.union(param, arg) == param
        })
    }

    fn choose(&mut self, caller: CloneId, source: Source, previous: Option<CloneId>, args: &[Type]) -> CloneId {
        self.existing_clone(caller, source, previous, args).unwrap_or_else(|| {
            let id = self.new_clone(source, args.to_vec(), Some(caller));
            self.clones_of.entry(source).or_default().push(id);
            id
        })
    }

    fn existing_clone(
        &self,
        caller: CloneId,
        source: Source,
        previous: Option<CloneId>,
        args: &[Type],
    ) -> Option<CloneId> {
        let existing = self.clones_of.get(&source)?;
        let agrees = |id: CloneId, same: &dyn Fn(Type, Type) -> bool| {
            self.clones[id].params.iter().zip(args).all(|(&param, &arg)| same(param, arg))
        };
        if self.clones[caller].source == source && agrees(caller, &|a, b| a.repr() == b.repr()) {
            return Some(caller);
        }
        // A null among references costs one test, which is not worth a clone.
        let same = |a: Type, b: Type| {
            a == b || a.repr() == Repr::Word && b.repr() == Repr::Word && a.with(Type::NULL) == b.with(Type::NULL)
        };
        if !self.is_cloned_for_each_call(caller, source)
            && let Some(&id) = existing.iter().find(|&&id| agrees(id, &same))
        {
            return Some(id);
        }
        // As types grow a call moves on, and takes along a clone that nothing else uses.
        if let Some(own) = previous.filter(|&id| self.clones[id].callers == 1) {
            return Some(own);
        }
        if existing.len() < if self.in_library(source) { EXACT_CLONES_IN_THE_LIBRARY } else { EXACT_CLONES } {
            return None;
        }
        let alike = |a, b| a == b || self.facts.likeness(a) == self.facts.likeness(b);
        let is_full = existing.len() * self.size(source).max(FEWEST_NODES_OF_A_CLONE) >= NODES_OF_ALL_CLONES;
        // Each clone makes closures and containers of its own, so a recursion could ask for new ones without end.
        let mut ancestors = std::iter::successors(Some(caller), |&id| self.clones[id].made_for);
        let shared = existing.iter().copied().find(|&id| agrees(id, &alike));
        shared
            .or_else(|| ancestors.find(|&id| self.clones[id].source == source))
            .or(existing.last().copied().filter(|_| is_full))
    }

    fn in_library(&self, source: Source) -> bool {
        matches!(source, Source::Function(func, _) if self.program.in_library(self.program.defs[func.def].span))
    }

    fn size(&self, source: Source) -> usize {
        match source {
            Source::Function(func, _) => self.program.body(func).nodes.len(),
            // It has an arm for each box with the member, which may be any number.
            Source::Dispatcher(..) => NODES_OF_ALL_CLONES,
        }
    }

    /// So that unrelated containers from the library keep their own element types.
    fn is_cloned_for_each_call(&self, caller: CloneId, source: Source) -> bool {
        let Source::Function(func, _) = source else { return false };
        self.optimize
            && self.in_library(source)
            && !self.in_library(self.clones[caller].source)
            && makes_container(self.program, func)
    }

    /// Without optimization, forgets all about a value of the program.
    pub fn general(&mut self, ty: Type) -> Type {
        let is_internal = |&atom: &Atom| {
            matches!(
                self.facts.types.shape(atom),
                Shape::Cell { .. } | Shape::Frame(_) | Shape::Native(meguru_abi::class::CONTINUATION)
            )
        };
        if self.optimize
            || ty.is(Type::BOOL)
            || ty.may_be(Type::FAILURE)
            || self.facts.types.atoms_of(ty).iter().any(is_internal)
        {
            return ty;
        }
        self.facts.join(ty, Type::ANY)
    }
}

fn makes_container(program: &Program, func: FuncId) -> bool {
    program.body(func).any(|node| match node.op {
        Op::Intrinsic(id) => matches!(program.catalog[id].result, Ty::Native(_) | Ty::ArrayOf(_) | Ty::MapOf(_)),
        _ => false,
    })
}

//! Infers types from the entry point to a fixed point, and clones each function for the types of its arguments.
//!
//! Inference and rewriting are one walk. Expanding a clone replaces each surface operation by typed ones, and so finds
//! the types of its results. A clone is expanded again whenever a fact that it read has grown, which makes its last
//! expansion its specialized body: the code cannot disagree with the types.

#![forbid(unsafe_code)]

mod builtins;
mod calls;
mod control;
mod expand;
mod facts;
mod fields;
mod initialization;
mod members;
mod operators;
mod prepare;
mod reflection;
mod values;

pub use facts::{Fact, Facts};

use cranelift_entity::{PrimaryMap, SecondaryMap};
use meguru_cir::ir::{Body, CloneId, Member, NodeId, Op, Var};
use meguru_cir::program::{BoxId, FuncId, Program};
use meguru_cir::types::{Atom, Repr, Type};
use prepare::Prepared;
use rustc_hash::{FxHashMap, FxHashSet};
use std::sync::Arc;

/// Past these, one general clone takes the remaining calls. The library is shared by all code, so it gets more.
const CLONES_OF_A_FUNCTION: usize = 8;
const CLONES_OF_A_LIBRARY_FUNCTION: usize = 64;
/// A callee further down a chain of calls waits its turn, so that the chain does not fill the stack.
const DEEPEST_EXPANSION: u32 = 200;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Source {
    /// A method is cloned for each box that it runs on, and a lambda for each place that makes its closure.
    Function(FuncId, Option<Atom>),
    /// Finds the member of an unknown object, with so many operands.
    Dispatcher(Member, usize),
}

pub struct Specialized {
    pub facts: Facts,
    pub clones: PrimaryMap<CloneId, (Source, Body)>,
    pub entry: CloneId,
}

struct Clone {
    source: Source,
    params: Vec<Type>,
    /// Of the variables of the source that are assigned more than once.
    variables: SecondaryMap<Var, Type>,
    /// The clone that each call went to last time.
    targets: FxHashMap<(NodeId, Source), CloneId>,
    callers: u32,
    expanding: bool,
    body: Option<Body>,
}

struct Solver<'p> {
    program: &'p Program<'p>,
    /// Without it, every variable and parameter has any type.
    optimize: bool,
    /// How many clones are being expanded, each for a call in the one before.
    depth: u32,
    facts: Facts,
    clones: PrimaryMap<CloneId, Clone>,
    clones_of: FxHashMap<Source, Vec<CloneId>>,
    prepared: FxHashMap<FuncId, Arc<Prepared>>,
    /// The constructions seen so far: a box with the arity of its `new`, or with None for its static instance.
    constructions: FxHashSet<(BoxId, Option<usize>)>,
}

pub fn specialize(program: &Program, optimize: bool) -> Specialized {
    let (facts, clones, clones_of, prepared, constructions) = Default::default();
    let mut solver = Solver { program, optimize, depth: 0, facts, clones, clones_of, prepared, constructions };
    let entry = solver.new_clone(Source::Function(program.entry.into(), None), Vec::new());
    solver.settle(entry);
    while let Some(stale) = solver.facts.next_stale() {
        solver.settle(stale);
    }
    let finished =
        |(_, clone): (CloneId, Clone)| (clone.source, clone.body.expect("each clone is expanded when it is made"));
    Specialized { clones: solver.clones.into_iter().map(finished).collect(), facts: solver.facts, entry }
}

impl Solver<'_> {
    fn new_clone(&mut self, source: Source, params: Vec<Type>) -> CloneId {
        let (variables, targets) = Default::default();
        let id =
            self.clones.push(Clone { source, params, variables, targets, callers: 0, expanding: false, body: None });
        self.facts.invalidate(id);
        id
    }

    /// Expands the clone until what it finds no longer changes it.
    fn settle(&mut self, id: CloneId) {
        if std::mem::replace(&mut self.clones[id].expanding, true) {
            return;
        }
        let outer = self.facts.reader.replace(id);
        while self.facts.refresh(id) {
            let prepared = self.prepared(self.clones[id].source);
            self.clones[id].body = Some(expand::expand(self, id, &prepared));
        }
        self.facts.reader = outer;
        self.clones[id].expanding = false;
    }

    fn prepared(&mut self, source: Source) -> Arc<Prepared> {
        match source {
            Source::Function(func, _) => self
                .prepared
                .entry(func)
                .or_insert_with(|| Arc::new(Prepared::new(self.program.body(func).clone())))
                .clone(),
            Source::Dispatcher(member, operands) => Arc::new(Prepared::dispatcher(self.program, member, operands)),
        }
    }

    /// The clone for a call with these types. It is expanded at once, so that its result is usually final.
    fn callee(&mut self, caller: CloneId, node: NodeId, source: Source, mut args: Vec<Type>) -> CloneId {
        let exact_receiver = usize::from(matches!(source, Source::Function(_, Some(_))));
        for arg in &mut args[exact_receiver..] {
            *arg = self.general(if arg.may_be(Type::BOOL) { arg.with(Type::BOOL) } else { *arg });
        }
        let previous = self.clones[caller].targets.get(&(node, source)).copied();
        let id = self.choose(caller, source, previous, &args);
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

    fn choose(&mut self, caller: CloneId, source: Source, previous: Option<CloneId>, args: &[Type]) -> CloneId {
        let Solver { clones, facts, .. } = self;
        let mut covers = |id: CloneId| {
            clones[id].params.iter().zip(args).all(|(&param, &arg)| facts.types.union(param, arg) == param)
        };
        if let Some(previous) = previous.filter(|&previous| covers(previous)) {
            return previous;
        }
        let agrees = |id: CloneId, same: &dyn Fn(Type, Type) -> bool| {
            clones[id].params.iter().zip(args).all(|(&param, &arg)| same(param, arg))
        };
        // A null among references costs one test, which is not worth a clone.
        let alike = |a: Type, b: Type| {
            a == b || a.repr() == Repr::Word && b.repr() == Repr::Word && a.with(Type::NULL) == b.with(Type::NULL)
        };
        let (in_library, per_call) = match source {
            Source::Function(func, _) => {
                let in_library = |source| matches!(source, Source::Function(func, _) if self.program.in_library(self.program.defs[func.def].span));
                let called_by_program = !in_library(clones[caller].source);
                (
                    in_library(source),
                    in_library(source) && called_by_program && self.optimize && makes_container(self.program, func),
                )
            }
            Source::Dispatcher(..) => (false, false),
        };
        let existing = self.clones_of.entry(source).or_default();
        let same_types = existing.iter().copied().find(|&id| agrees(id, &alike)).filter(|_| !per_call);
        let recursion =
            Some(caller).filter(|&id| clones[id].source == source && agrees(id, &|a, b| a.repr() == b.repr()));
        // As types grow a call moves on, and takes along a clone that nothing else uses.
        let own = previous.filter(|&id| clones[id].callers == 1);
        let limit = if in_library { CLONES_OF_A_LIBRARY_FUNCTION } else { CLONES_OF_A_FUNCTION };
        let general = existing.last().copied().filter(|_| existing.len() >= limit);
        recursion.or(same_types).or(own).or(general).unwrap_or_else(|| {
            let id = self.new_clone(source, args.to_vec());
            self.clones_of.entry(source).or_default().push(id);
            id
        })
    }

    /// Without optimization, forgets all about a value of the program.
    fn general(&mut self, ty: Type) -> Type {
        use meguru_cir::types::Shape::{Cell, Frame};
        let is_internal = |&atom: &Atom| matches!(self.facts.types.shape(atom), Cell { .. } | Frame(_));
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

/// Such a function of the library is cloned for each call, so that unrelated containers keep their own element types.
fn makes_container(program: &Program, func: FuncId) -> bool {
    use meguru_abi::signature::Ty;
    program.body(func).any(|node| match node.op {
        Op::Intrinsic(id) => matches!(program.catalog[id].result, Ty::Native(_) | Ty::ArrayOf(_)),
        _ => false,
    })
}

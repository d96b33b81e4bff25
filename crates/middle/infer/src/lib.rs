//! Infers types from the entry point to a fixed point, and clones each function for the types of its arguments.
//!
//! Inference and rewriting are one walk. Expanding a clone replaces each surface operation by typed ones, and so finds
//! the types of its results. A clone is expanded again whenever a fact that it read has grown, which makes its last
//! expansion its specialized body: the code cannot disagree with the types.

#![forbid(unsafe_code)]

mod alphabets;
mod builtins;
mod calls;
mod clones;
mod control;
mod expand;
mod facts;
mod fields;
mod hooks;
mod initialization;
mod members;
mod operators;
mod prepare;
mod reflection;
mod splitting;
mod statics;
mod values;
mod webs;
mod widening;

pub use facts::{Fact, Facts};

use cranelift_entity::{PrimaryMap, SecondaryMap};
use facts::Site;
use meguru_cir::ir::{Body, CloneId, Member, NodeId, Var};
use meguru_cir::program::{BoxId, FuncId, Program};
use meguru_cir::types::{Atom, Type};
use prepare::Prepared;
use rustc_hash::{FxHashMap, FxHashSet};
use statics::UsedStatic;
use std::sync::Arc;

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
    /// Its first caller.
    made_for: Option<CloneId>,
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
    /// The constructions seen so far, by the arity of their `new`.
    constructions: FxHashSet<(Atom, usize)>,
    /// The same for static boxes, by whether they were known to be reentered.
    static_constructions: FxHashSet<(BoxId, bool)>,
    statics: Vec<UsedStatic>,
    /// The places that make each split box.
    sites_of: FxHashMap<BoxId, Vec<Site>>,
}

pub fn specialize(program: &Program, optimize: bool) -> Specialized {
    let mut solver = Solver::new(program, optimize);
    solver.solve();
    let split_boxes = if optimize { solver.boxes_to_split() } else { FxHashSet::default() };
    if !split_boxes.is_empty() {
        solver = Solver { prepared: solver.prepared, ..Solver::new(program, optimize) };
        solver.facts.split_boxes = split_boxes;
        solver.solve();
    }
    let finished =
        |(_, clone): (CloneId, Clone)| (clone.source, clone.body.expect("each clone is expanded when it is made"));
    Specialized { clones: solver.clones.into_iter().map(finished).collect(), facts: solver.facts, entry: Solver::ENTRY }
}

impl<'p> Solver<'p> {
    const ENTRY: CloneId = CloneId::FIRST;

    fn new(program: &'p Program<'p>, optimize: bool) -> Solver<'p> {
        Solver {
            program,
            optimize,
            depth: 0,
            facts: Facts::default(),
            clones: PrimaryMap::new(),
            clones_of: FxHashMap::default(),
            prepared: FxHashMap::default(),
            constructions: FxHashSet::default(),
            static_constructions: FxHashSet::default(),
            statics: Vec::new(),
            sites_of: FxHashMap::default(),
        }
    }

    fn solve(&mut self) {
        self.new_clone(Source::Function(self.program.entry.into(), None), Vec::new(), None);
        while self.facts.has_stale() {
            while let Some(stale) = self.facts.next_stale() {
                self.settle(stale);
            }
            self.review_merges();
            self.review_statics();
        }
    }

    /// Expands again what names a merged atom.
    fn review_merges(&mut self) {
        self.facts.rename_merged_atoms();
        for (id, clone) in self.clones.iter() {
            let mut vars = clone.body.iter().flat_map(|body| body.vars.values());
            if !self.is_abandoned(id) && vars.any(|var| self.facts.names_merged_atom(var.ty)) {
                self.facts.invalidate(id);
            }
        }
    }

    /// It is for a receiver that has been merged, so its callers are about to move on.
    fn is_abandoned(&self, id: CloneId) -> bool {
        let Clone { source, body, .. } = &self.clones[id];
        body.is_some() && matches!(*source, Source::Function(_, Some(atom)) if self.facts.leader(atom) != atom)
    }

    fn new_clone(&mut self, source: Source, params: Vec<Type>, made_for: Option<CloneId>) -> CloneId {
        let (variables, targets) = Default::default();
        let id = self.clones.push(Clone {
            source,
            params,
            made_for,
            variables,
            targets,
            callers: 0,
            expanding: false,
            body: None,
        });
        self.facts.invalidate(id);
        id
    }

    /// Expands the clone until what it finds no longer changes it.
    fn settle(&mut self, id: CloneId) {
        if std::mem::replace(&mut self.clones[id].expanding, true) {
            return;
        }
        let outer = self.facts.reader.replace(id);
        while self.facts.refresh(id) && !self.is_abandoned(id) {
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
}

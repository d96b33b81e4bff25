//! Which kinds of object can refer to which. It tells what can be on a cycle, and whose release a program can observe.

use cranelift_entity::EntityRef;
use meguru_abi::{Catalog, class};
use meguru_cir::ir::{Body, Cleanup, CloneId, Op};
use meguru_cir::types::{Atom, Key, Shape, Test, Type};
use meguru_infer::{Fact, Facts};
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::{Dfs, Reversed, Walker};

pub struct HeapGraph {
    /// The strongly connected component of each atom, and then of the unknown objects.
    components: Vec<u32>,
    on_cycle: Vec<bool>,
    observable: Vec<bool>,
    cancellable: Vec<bool>,
}

impl HeapGraph {
    pub fn new<'b>(
        catalog: &Catalog,
        facts: &Facts,
        bodies: impl Iterator<Item = &'b Body>,
        body_of: impl Fn(CloneId) -> &'b Body,
    ) -> HeapGraph {
        let atoms = facts.types.atoms.len();
        // After the atoms: the unknown objects, all objects, and what makes an object observable or cancellable.
        let [unknown, everything, observed, cancelled] = [0, 1, 2, 3].map(|extra| atoms + extra);
        let mut graph = DiGraph::<(), ()>::with_capacity(atoms + 4, atoms * 3);
        for _ in 0..atoms + 4 {
            graph.add_node(());
        }
        let mut link = |from: usize, to: usize| {
            graph.add_edge(NodeIndex::new(from), NodeIndex::new(to), ());
        };
        let has_handler = |body: &Body| body.any(|node| matches!(node.op, Op::Cleanup(Cleanup::Handler)));
        let any_handler = facts.get(Fact::Observing) != Type::NEVER && bodies.into_iter().any(has_handler);
        link(cancelled, observed);
        for (atom, info) in facts.types.atoms.iter().filter(|&(atom, _)| facts.leader(atom) == atom) {
            let (from, known) = (atom.index(), &facts.atoms[atom]);
            let mut held: Vec<Type> =
                known.keys.iter().chain(Key::CONTENTS).map(|&key| facts.get(Fact::Part(atom, key))).collect();
            link(everything, from);
            if known.escaped {
                link(unknown, from);
            }
            match info.shape {
                Shape::Instance(_) if known.escaped => held.push(facts.get(Fact::AnyLoose)),
                Shape::Native(class @ (class::ARRAY | class::MAP)) if known.escaped => {
                    let representative = facts.escaped(Test::Native(class))[0].index();
                    if representative != from {
                        link(from, representative);
                        link(representative, from);
                    }
                }
                Shape::Native(class::WEAK) => {
                    for target in held.drain(..) {
                        let unknown_targets = facts
                            .types
                            .atoms
                            .keys()
                            .filter(|&atom| target.may_be(Type::UNKNOWN) && facts.atoms[atom].escaped);
                        for target in facts.types.atoms_of(target).iter().copied().chain(unknown_targets) {
                            link(target.index(), observed);
                        }
                    }
                }
                Shape::Native(class) if catalog.class(class).observable => link(from, observed),
                Shape::Native(class::FUTURE) => held.push(facts.get(Fact::Thrown)),
                Shape::Native(class::WORLD) => held = vec![facts.get(Fact::WorldResults), facts.get(Fact::Thrown)],
                Shape::Native(class::GENERATOR) => {
                    for body in known.coroutines.iter().map(|&coroutine| body_of(coroutine)) {
                        held.extend(body.vars.values().map(|var| var.ty).filter(|ty| ty.has_objects()));
                        if has_handler(body) {
                            link(from, cancelled);
                        }
                    }
                }
                Shape::Native(class::CONTINUATION) => {
                    link(from, everything);
                    if any_handler {
                        link(from, cancelled);
                    }
                }
                _ => {}
            }
            for to in held.into_iter().flat_map(|ty| nodes_of(facts, ty)) {
                link(from, to);
            }
        }
        let (mut components, mut on_cycle) = (vec![0; atoms + 4], vec![false; atoms + 4]);
        for (number, members) in petgraph::algo::kosaraju_scc(&graph).into_iter().enumerate() {
            for &member in &members {
                components[member.index()] = number as u32;
                on_cycle[member.index()] = members.len() > 1 || graph.contains_edge(member, member);
            }
        }
        let [observable, cancellable] = [observed, cancelled].map(|target| {
            let mut reaches = vec![false; atoms + 4];
            for node in Dfs::new(Reversed(&graph), NodeIndex::new(target)).iter(Reversed(&graph)) {
                reaches[node.index()] = true;
            }
            reaches
        });
        HeapGraph { components, on_cycle, observable, cancellable }
    }

    /// It can reach the target of a weak reference, a file, a map being walked, or a suspended frame with handlers.
    pub fn is_observable(&self, facts: &Facts, ty: Type) -> bool {
        nodes_of(facts, ty).any(|node| self.observable[node])
    }

    /// Releasing it may leave handlers to run.
    pub fn is_cancellable(&self, facts: &Facts, ty: Type) -> bool {
        nodes_of(facts, ty).any(|node| self.cancellable[node])
    }

    /// The number of the group of cycles that it is in.
    pub fn cycle_of(&self, atom: Atom) -> Option<u32> {
        self.on_cycle[atom.index()].then(|| self.components[atom.index()])
    }

    pub fn cycle_closed_by(&self, facts: &Facts, container: Atom, stored: Type) -> Option<u32> {
        self.cycle_of(container).filter(|&cycle| nodes_of(facts, stored).any(|node| self.components[node] == cycle))
    }
}

fn nodes_of(facts: &Facts, ty: Type) -> impl Iterator<Item = usize> {
    let unknown = ty.may_be(Type::UNKNOWN).then_some(facts.types.atoms.len());
    facts.types.atoms_of(ty).iter().copied().map(Atom::index).chain(unknown)
}

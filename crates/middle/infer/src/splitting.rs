//! Finds the boxes whose fields may differ by use, such as a container that holds integers here and boxes there.
//! Inference then starts again, and gives each of them an atom for each place that makes it.

use super::{Fact, Facts, Solver, Source};
use meguru_abi::class;
use meguru_base::Span;
use meguru_cir::ir::Op;
use meguru_cir::program::{BoxId, Program};
use meguru_cir::types::{Atom, Key, Shape, Test, Type};
use rustc_hash::{FxHashMap, FxHashSet};

/// Where a box is made.
#[derive(Default)]
struct Makers {
    places: FxHashSet<Span>,
    /// The boxes whose methods make it.
    owners: FxHashSet<BoxId>,
}

impl Solver<'_> {
    /// Empty if splitting would tell nothing apart.
    pub fn boxes_to_split(&self) -> FxHashSet<BoxId> {
        let (facts, makers) = (&self.facts, self.makers());
        let is_mixed = |atom: Atom| {
            let mut fields = facts.atoms[atom].keys.iter().map(|&key| facts.get(Fact::Part(atom, key)));
            fields.any(|field| has_several_kinds(self.program, facts, field) || self.holds_several_kinds(field))
        };
        let mixed = facts.types.atoms.keys().filter(|&atom| box_of(facts, atom).is_some() && is_mixed(atom));
        let mut pending: Vec<BoxId> = mixed.filter_map(|atom| box_of(facts, atom)).collect();
        let mut split = FxHashSet::default();
        while let Some(id) = pending.pop() {
            if let Some(makers) = makers.get(&id)
                && split.insert(id)
            {
                pending.extend(&makers.owners);
            }
        }
        if split.iter().all(|id| makers[id].places.len() == 1) {
            split.clear();
        }
        split
    }

    fn makers(&self) -> FxHashMap<BoxId, Makers> {
        let mut found = FxHashMap::<BoxId, Makers>::default();
        for clone in self.reached_from(vec![Solver::ENTRY]).iter().map(|id| &self.clones[id]) {
            let owner = match clone.source {
                Source::Function(_, Some(receiver)) => box_of(&self.facts, receiver),
                _ => None,
            };
            for node in clone.body.iter().flat_map(|body| body.nodes.values()) {
                if let Op::Allocate(atom) = node.op
                    && let Some(id) = box_of(&self.facts, atom)
                {
                    let makers = found.entry(id).or_default();
                    makers.places.insert(node.span);
                    makers.owners.extend(owner);
                }
            }
        }
        found
    }

    fn holds_several_kinds(&self, field: Type) -> bool {
        let facts = &self.facts;
        let mut containers =
            [class::ARRAY, class::MAP].into_iter().flat_map(|class| facts.atoms_passing(field, Test::Native(class)));
        containers.any(|container| {
            let elements = facts.get(Fact::Part(container, Key::Element));
            elements.only(Type::NUMBER) == Type::NUMBER || has_several_kinds(self.program, facts, elements)
        })
    }
}

fn box_of(facts: &Facts, atom: Atom) -> Option<BoxId> {
    if let Shape::Instance(id) = facts.types.shape(atom) { Some(*id) } else { None }
}

/// The boxes of one hierarchy are one kind, and so are the variants of an enum: they are meant to be mixed.
fn has_several_kinds(program: &Program, facts: &Facts, ty: Type) -> bool {
    #[derive(PartialEq, Eq, Hash)]
    enum Kind<'s> {
        Related(Test),
        Shape(&'s Shape),
    }
    let kind = |&atom: &Atom| match facts.types.shape(atom) {
        Shape::Instance(id) => Kind::Related(Test::Box(*program.boxes[*id].lineage.last().unwrap_or(id))),
        Shape::Variant(id) => Kind::Related(Test::Enum(program.variants[*id].owner)),
        shape => Kind::Shape(shape),
    };
    let objects = facts.types.atoms_of(ty).iter().map(kind).collect::<FxHashSet<_>>().len();
    let primitives = [Type::NUMBER, Type::STRING, Type::BOOL].into_iter().filter(|&kind| ty.may_be(kind)).count();
    ty.may_be(Type::UNKNOWN) || objects + primitives > 1
}

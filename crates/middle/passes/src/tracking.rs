//! Finds the objects that the cycle collector has to track. A recursive type is not enough: what is only ever linked to
//! older objects, as it is made, forms no cycle.

use crate::module::Module;
use cranelift_entity::EntitySet;
use meguru_abi::{ClassId, class};
use meguru_cir::types::{Atom, Key, Shape, Test, Type};
use std::collections::BTreeSet;

/// A store into an object that others may refer to.
#[derive(Clone, Copy)]
pub struct LateStore {
    pub container: Type,
    pub stored: Type,
}

#[derive(Default)]
pub struct Tracked {
    atoms: EntitySet<Atom>,
    classes: BTreeSet<ClassId>,
}

pub fn find_tracked(module: &mut Module) {
    let (facts, graph) = (&module.facts, &module.heap);
    let mut closed = BTreeSet::new();
    for &LateStore { container, stored } in module.functions().flat_map(|function| &function.late_stores) {
        let unknown_instances = if container.may_be(Type::UNKNOWN) { facts.escaped(Test::Instance) } else { &[] };
        let unknown_arrays =
            if container.may_be(Type::UNKNOWN) { facts.escaped(Test::Native(class::ARRAY)) } else { &[] };
        let containers = facts.types.atoms_of(container).iter().chain(unknown_instances).chain(unknown_arrays);
        closed.extend(containers.filter_map(|&atom| graph.cycle_closed_by(facts, atom, stored)));
    }
    // The runtime stores into its other objects as it pleases.
    let changes_unseen =
        |&atom: &Atom| matches!(facts.types.shape(atom), Shape::Native(class) if *class != class::ARRAY);
    closed.extend(facts.types.atoms.keys().filter(changes_unseen).filter_map(|atom| graph.cycle_of(atom)));

    let mut tracked = Tracked::default();
    for atom in facts.types.atoms.keys().filter(|&atom| facts.leader(atom) == atom) {
        let layout = &module.layouts.of[atom];
        if graph.cycle_of(atom).is_some_and(|cycle| closed.contains(&cycle)) {
            tracked.atoms.insert(atom);
            tracked.classes.insert(layout.class as ClassId);
            // The fields outside its layout are in a map.
            tracked.classes.extend(layout.parts.iter().any(|part| part.key == Key::Element).then_some(class::MAP));
        }
    }
    // Failures, walks and the like hold what inference does not follow.
    if !tracked.classes.is_empty() {
        tracked.classes.extend(class::MAP + 1..module.program.catalog.first_of_program());
    }
    module.tracked = tracked;
}

impl Module<'_> {
    pub fn tracked_classes(&self) -> Vec<ClassId> {
        self.tracked.classes.iter().copied().collect()
    }

    /// All objects of a class of the program are tracked alike, since one may be made in the cell of another.
    pub fn is_tracked_class(&self, atom: Atom) -> bool {
        self.tracked.classes.contains(&(self.layouts.of[atom].class as ClassId))
    }

    pub fn may_be_tracked(&self, ty: Type) -> bool {
        ty.may_be(Type::UNKNOWN) && !self.tracked.classes.is_empty()
            || self.facts.types.atoms_of(ty).iter().any(|&atom| self.tracked.atoms.contains(atom))
    }
}

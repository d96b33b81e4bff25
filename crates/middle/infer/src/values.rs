//! Expands the making of instances and of immutable values.

use super::expand::Expander;
use super::facts::position_name;
use super::initialization::initialised_fields;
use super::{Fact, Source};
use meguru_abi::{BuiltinId, class};
use meguru_base::Sym;
use meguru_cir::ir::{Emit, Error, ErrorKind, Op, Var};
use meguru_cir::program::BoxId;
use meguru_cir::types::{Atom, Key, Shape, Test, Type};

/// A method may make its own box, and be cloned for what it made. This ends such a chain.
const MOST_SITES_OF_A_BOX: usize = 128;

impl Expander<'_, '_> {
    /// The atom for the objects of this shape that the current node makes.
    pub fn atom_here(&mut self, shape: Shape) -> Atom {
        self.solver.facts.atom(self.program, shape, Some((self.id, self.node)))
    }

    pub fn type_of(&mut self, atom: Atom) -> Type {
        self.facts().types.of_atoms([atom])
    }

    pub fn make(&mut self, shape: Shape, parts: &[Var]) -> Var {
        let keys: Vec<Key> = match &shape {
            Shape::Record(names) => names.iter().copied().map(Key::Name).collect(),
            _ => (0..parts.len() as u32).map(Key::Index).collect(),
        };
        let program = self.program;
        // A declared enum is usually recursive and of one use; `Option` and `Result` hold something else at each place.
        let has_one_atom = match shape {
            Shape::Variant(id) => parts.is_empty() || !program.in_library(program.variants[id].span),
            ref other => matches!(other, Shape::Functions(_)),
        };
        let atom = if has_one_atom { self.facts().atom(program, shape, None) } else { self.atom_here(shape) };
        for (key, &part) in keys.into_iter().zip(parts) {
            let ty = self.ty(part);
            self.facts().place(atom, key);
            self.facts().flow(Fact::Part(atom, key), ty);
        }
        let ty = self.type_of(atom);
        self.typed(Op::Construct { atom, reuses: false }, parts, ty)
    }

    pub fn set_cell(&mut self, cell: Var, value: Var) -> Option<Var> {
        let holders = self.passing(cell, Test::Member(position_name(0)));
        let types = &self.solver.facts.types;
        let cells: Vec<Atom> = types
            .atoms_of(holders)
            .iter()
            .copied()
            .filter(|&atom| matches!(types.shape(atom), Shape::Cell { .. }))
            .collect();
        self.store_key(cell, &cells, Key::Index(0), value)
    }

    pub fn update(&mut self, changed: &[Sym], record: Var, values: &[Var]) -> Option<Var> {
        let error = || Error::new(ErrorKind::TypeError, "only a record can be updated, not {type}");
        let record = self.require(record, Test::Record, error)?;
        let ty = self.ty(record);
        // Going through unknown records could make a shape for every subset of the names that updates add.
        if ty.may_be(Type::UNKNOWN) || !self.solver.optimize {
            return self.update_by_name(changed, record, values);
        }
        let mut arms: Vec<(Shape, Vec<Atom>)> = Vec::new();
        for &atom in self.facts().types.atoms_of(ty).clone().iter() {
            let shape = self.facts().types.shape(atom);
            match arms.iter_mut().find(|arm| arm.0 == *shape) {
                Some(arm) => arm.1.push(atom),
                None => arms.push((shape.clone(), vec![atom])),
            }
        }
        let arms = arms.into_iter().map(|arm| (self.facts().types.of_atoms(arm.1.iter().copied()), arm)).collect();
        self.dispatch(record, arms, |this, record, (shape, atoms)| {
            let Shape::Record(old) = shape else { return this.update_by_name(changed, record, values) };
            let mut names: Vec<Sym> =
                old.iter().filter(|name| !changed.contains(name)).chain(changed).copied().collect();
            names.sort_by_key(Sym::as_str);
            let part = |&name: &Sym| match changed.iter().position(|&other| other == name) {
                Some(at) => Some(values[at]),
                None => this.load(record, &atoms, Key::Name(name)),
            };
            let parts: Vec<Var> = names.iter().map(part).collect::<Option<_>>()?;
            this.act(Op::Spent, &[record]);
            Some(this.make(Shape::Record(names.into()), &parts))
        })
    }

    fn update_by_name(&mut self, changed: &[Sym], mut record: Var, values: &[Var]) -> Option<Var> {
        let open = self.solver.facts.native(self.program, class::OPEN_RECORD);
        let records = self.passing(record, Test::Record);
        let atoms = self.facts().types.atoms_of(records).clone();
        let (kept, ty) = (self.all_fields(&atoms), self.type_of(open));
        self.facts().flow(Fact::Part(open, Key::Element), kept);
        for (&name, &value) in changed.iter().zip(values) {
            let (name, stored) = (self.name_literal(name), self.ty(value));
            self.facts().flow(Fact::Part(open, Key::Element), stored);
            record = self.typed(Op::builtin(BuiltinId::RECORD_WITH), &[record, name, value], ty);
        }
        Some(record)
    }

    /// Gives the instance a place for each field that is declared or `initialised`.
    pub fn constructed(&mut self, atom: Atom, id: BoxId, initialised: &[Sym]) {
        let program = self.program;
        self.facts().constructed(atom, initialised);
        let declared = program.construction_order(id).into_iter().flat_map(|id| &program.boxes[id].fields);
        for name in declared.map(|field| field.name).chain(initialised.iter().copied()) {
            self.facts().place(atom, Key::Name(name));
        }
    }

    fn instance_atom(&mut self, id: BoxId) -> Atom {
        if !self.solver.facts.split_boxes.contains(&id) {
            return self.solver.facts.atom(self.program, Shape::Instance(id), None);
        }
        let (here, sites) = ((self.id, self.node), self.solver.sites_of.entry(id).or_default());
        if !sites.contains(&here) && sites.len() < MOST_SITES_OF_A_BOX {
            sites.push(here);
        }
        let site = if sites.contains(&here) { here } else { sites[sites.len() - 1] };
        self.solver.facts.atom(self.program, Shape::Instance(id), Some(site))
    }

    pub fn new_instance(&mut self, id: BoxId, args: &[Var]) -> Option<Var> {
        let (program, atom) = (self.program, self.instance_atom(id));
        let mut steps = program.initialisers(id);
        steps.extend(program.method(id, "birth".into(), args.len()).filter(|&birth| program.defs[birth].takes_me()));
        if self.solver.constructions.insert((atom, args.len())) {
            self.constructed(atom, id, &initialised_fields(program, id, &steps, false));
        }
        let ty = self.type_of(atom);
        let instance = self.typed(Op::Allocate(atom), &[], ty);
        for step in steps {
            let args = if self.program.defs[step].takes_me() { args } else { &[] };
            self.call(Source::Function(step.into(), Some(atom)), &[&[instance], args].concat())?;
        }
        Some(instance)
    }
}

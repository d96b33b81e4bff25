//! What inference knows about the whole program, and which clones depend on each piece of it.
//!
//! Every fact is a type that only grows. Reading one subscribes the clone being expanded, which is expanded again when
//! the fact changes.

use cranelift_entity::{EntitySet, SecondaryMap};
use meguru_abi::{ClassId, class};
use meguru_base::Sym;
use meguru_cir::ir::{CloneId, Literal, NodeId};
use meguru_cir::program::{BoxId, Program};
use meguru_cir::types::{Atom, Key, OWN_TEXT, Shape, Test, Type, TypeTable};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::VecDeque;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Fact {
    Part(Atom, Key),
    Result(CloneId),
    Yields(CloneId),
    Thrown,
    /// What any delimiter gives.
    Answers,
    WorldResults,
    /// Stored under this name in unknown instances that have no such field in their layout.
    Loose(Sym),
    /// The same, under any name.
    AnyLoose,
    /// Stored under a computed name in any instance.
    Computed,
    /// The remaining facts are flags. This one changes whenever there is a new kind of instance that makes its own text.
    OwnText,
    Placed(Atom, Sym),
    /// Changes whenever the atom's layout grows.
    Layout(Atom),
    HasEscaped(Atom),
    /// Changes whenever an atom that passes the test escapes.
    Escapes(Test),
    Finalisable(Atom),
    /// The program stores a null here on purpose, and not only what a read out of range might give.
    HoldsNull(Atom),
    /// The program can tell when some object is released.
    Observing,
    /// The program starts tasks.
    Tasks,
    Worlds,
    /// Releasing some object may run handlers.
    Cancels,
    /// It may run before all globals have been initialised.
    RunsEarly(CloneId),
    /// The static box may be used while its initialisers run.
    Reentered(BoxId),
}

#[derive(Default)]
struct Slot {
    ty: Type,
    /// The only value that has come.
    constant: Option<Literal>,
    readers: Vec<CloneId>,
}

#[derive(Clone, Default)]
pub struct AtomFacts {
    /// What its layout holds, in order.
    pub keys: Vec<Key>,
    pub escaped: bool,
    /// The fields that every constructor sets before anything can read them.
    pub initialised: Option<Vec<Sym>>,
    /// The functions that a generator of this atom runs.
    pub coroutines: Vec<CloneId>,
    /// The place that makes it.
    pub site: Option<Site>,
    /// Another atom stands for it, and no finished code names it.
    pub merged_into: Option<Atom>,
}

pub type Site = (CloneId, NodeId);

#[derive(Default)]
pub struct Facts {
    pub types: TypeTable,
    pub atoms: SecondaryMap<Atom, AtomFacts>,
    atom_ids: FxHashMap<(Shape, Option<Site>), Atom>,
    slots: FxHashMap<Fact, Slot>,
    escaped: FxHashMap<Test, Vec<Atom>>,
    /// The members that each atom is listed under once it escapes.
    pub(super) members: SecondaryMap<Atom, Vec<Sym>>,
    /// The boxes that have an atom for each place that makes them.
    pub(super) split_boxes: FxHashSet<BoxId>,
    pub(super) merges: u32,
    with_own_text: Vec<Atom>,
    /// The clone being expanded.
    pub(super) reader: Option<CloneId>,
    stale: VecDeque<CloneId>,
    is_stale: EntitySet<CloneId>,
}

/// Listed as a member of every object of the runtime.
pub const NATIVE: &str = "#native";

pub fn position_name(position: u32) -> Sym {
    position.to_string().into()
}

impl Facts {
    pub(super) fn invalidate(&mut self, clone: CloneId) {
        if self.is_stale.insert(clone) {
            self.stale.push_back(clone);
        }
    }

    pub(super) fn has_stale(&self) -> bool {
        !self.stale.is_empty()
    }

    pub(super) fn next_stale(&mut self) -> Option<CloneId> {
        std::iter::from_fn(|| self.stale.pop_front()).find(|&clone| self.is_stale.contains(clone))
    }

    /// Whether it was stale.
    pub(super) fn refresh(&mut self, clone: CloneId) -> bool {
        self.is_stale.remove(clone)
    }

    /// All escaped arrays share one element type, and so do all escaped maps.
    fn canonical(&self, fact: Fact) -> Fact {
        match fact {
            Fact::Part(atom, key @ (Key::Element | Key::MapKey)) if self.atoms[self.leader(atom)].escaped => {
                Fact::Part(self.representative(self.leader(atom)), key)
            }
            Fact::Part(atom, key) => Fact::Part(self.leader(atom), key),
            Fact::Placed(atom, name) => Fact::Placed(self.leader(atom), name),
            Fact::HoldsNull(atom) => Fact::HoldsNull(self.leader(atom)),
            Fact::Finalisable(atom) => Fact::Finalisable(self.leader(atom)),
            _ => fact,
        }
    }

    fn representative(&self, atom: Atom) -> Atom {
        match *self.types.shape(atom) {
            Shape::Native(class @ (class::ARRAY | class::MAP)) => self.escaped[&Test::Native(class)][0],
            _ => atom,
        }
    }

    /// Without subscribing, for the passes that follow inference.
    pub fn get(&self, fact: Fact) -> Type {
        self.slots.get(&self.canonical(fact)).map_or(Type::NEVER, |slot| slot.ty)
    }

    pub(super) fn read(&mut self, fact: Fact) -> Type {
        let slot = self.slots.entry(self.canonical(fact)).or_default();
        if slot.readers.last() != self.reader.as_ref() {
            slot.readers.extend(self.reader);
        }
        let ty = slot.ty;
        self.renamed(ty)
    }

    /// The one value of a fact that has been read.
    pub(super) fn constant(&self, fact: Fact) -> Option<Literal> {
        self.slots.get(&self.canonical(fact))?.constant.clone()
    }

    pub(super) fn rename_merged_atoms(&mut self) {
        let stale = self.slots.iter().filter(|(_, slot)| self.names_merged_atom(slot.ty));
        for (fact, ty) in stale.map(|(&fact, slot)| (fact, slot.ty)).collect::<Vec<_>>() {
            let renamed = self.renamed(ty);
            self.slots.entry(fact).or_default().ty = renamed;
        }
    }

    /// Adds a value, which stays known for as long as no other comes.
    pub(super) fn flow_constant(&mut self, fact: Fact, value: Literal) {
        let same = |known: Literal| match (&known, &value) {
            (Literal::Float(known), Literal::Float(value)) => known.to_bits() == value.to_bits(),
            _ => known == value,
        };
        if self.constant(fact).is_some_and(same) {
            return;
        }
        let is_first = self.get(fact).is_never();
        self.flow(fact, Type::of_literal(&value));
        self.slots.entry(self.canonical(fact)).or_default().constant = is_first.then_some(value);
    }

    pub(super) fn holds(&mut self, flag: Fact) -> bool {
        !self.read(flag).is_never()
    }

    pub(super) fn raise(&mut self, flag: Fact) {
        self.flow(flag, Type::NULL);
    }

    pub(super) fn flow(&mut self, fact: Fact, ty: Type) {
        let ty = if ty.may_be(Type::BOOL) { ty.with(Type::BOOL) } else { ty };
        if ty.is_never() {
            return;
        }
        if self.slots.get_mut(&self.canonical(fact)).and_then(|slot| slot.constant.take()).is_some() {
            self.wake(self.canonical(fact));
        }
        // Joining can make atoms merge or escape, which can change this very fact.
        loop {
            let old = self.get(fact);
            let new = self.join(old, ty);
            if self.get(fact) != old {
                continue;
            }
            if new != old {
                let fact = self.canonical(fact);
                self.slots.entry(fact).or_default().ty = new;
                self.wake(fact);
            }
            return;
        }
    }

    pub(super) fn wake(&mut self, fact: Fact) {
        let readers = self.slots.get_mut(&fact).map(|slot| std::mem::take(&mut slot.readers));
        for reader in readers.into_iter().flatten() {
            self.invalidate(reader);
        }
    }

    pub(super) fn list_escaped(&mut self, atom: Atom, test: Test) {
        self.escaped.entry(test).or_default().push(atom);
        self.wake(Fact::Escapes(test));
    }

    fn add_member(&mut self, atom: Atom, name: Sym) {
        if !self.members[atom].contains(&name) {
            self.members[atom].push(name);
            if self.atoms[atom].escaped {
                self.list_escaped(atom, Test::Member(name));
            }
        }
    }

    /// The escaped atoms that pass the test. One array and one map stand for all that have escaped.
    pub fn escaped(&self, test: Test) -> &[Atom] {
        self.escaped.get(&test).map_or(&[], Vec::as_slice)
    }

    /// Every atom of `ty` that passes the test, unknown ones included.
    pub fn atoms_passing(&self, ty: Type, test: Test) -> Vec<Atom> {
        let passes = |&atom: &Atom| match test {
            Test::Member(name) => self.members[atom].contains(&name),
            _ => self.types.atoms[atom].tests.contains(&test),
        };
        let unknown = if ty.may_be(Type::UNKNOWN) { self.escaped(test) } else { &[] };
        self.types.atoms_of(ty).iter().copied().filter(passes).chain(unknown.iter().copied()).collect()
    }

    /// The values of `ty` that pass the test, each atom listed.
    pub(super) fn passing(&mut self, ty: Type, test: Test) -> Type {
        if let Test::Primitive(primitives) = test {
            return ty.only(primitives);
        }
        if ty.may_be(Type::UNKNOWN) {
            self.read(Fact::Escapes(test));
        }
        let atoms = self.atoms_passing(ty, test);
        self.types.of_atoms(atoms)
    }

    pub(super) fn atom(&mut self, program: &Program, shape: Shape, site: Option<Site>) -> Atom {
        if let Some(&atom) = self.atom_ids.get(&(shape.clone(), site)) {
            return self.leader(atom);
        }
        let atom = self.types.new_atom(shape.clone(), program);
        self.atom_ids.insert((shape.clone(), site), atom);
        self.atoms[atom].site = site;
        match shape {
            Shape::Instance(id) => {
                let boxes = program.boxes[id].lineage.iter().map(|&ancestor| &program.boxes[ancestor]);
                let mut names: Vec<Sym> =
                    boxes.flat_map(|info| info.methods.keys().chain(info.properties.keys())).copied().collect();
                // The order of escapes must not depend on how names happened to be numbered.
                names.sort_by_cached_key(Sym::as_str);
                names.dedup();
                self.members[atom] = names;
                if program.text_method(id).is_some() {
                    self.add_member(atom, OWN_TEXT.into());
                    self.with_own_text.push(atom);
                    self.raise(Fact::OwnText);
                    self.wake(Fact::OwnText);
                }
            }
            Shape::Variant(id) if program.variants[id].named_fields => {
                for field in program.variants[id].fields.iter() {
                    self.add_member(atom, field.name);
                }
            }
            Shape::Native(_) => self.add_member(atom, NATIVE.into()),
            _ => {}
        }
        atom
    }

    pub(super) fn instances_with_own_text(&mut self) -> Type {
        self.read(Fact::OwnText);
        let all = self.types.of_atoms(self.with_own_text.iter().copied());
        self.widened(all)
    }

    pub(super) fn add_coroutine(&mut self, generator: Atom, coroutine: CloneId) {
        let leader = self.leader(generator);
        if !self.atoms[leader].coroutines.contains(&coroutine) {
            self.atoms[leader].coroutines.push(coroutine);
        }
    }

    /// The atom of a class of the runtime for which places are not told apart.
    pub(super) fn native(&mut self, program: &Program, class: ClassId) -> Atom {
        self.atom(program, Shape::Native(class), None)
    }

    /// Gives the atom's layout a place for the key.
    pub(super) fn place(&mut self, atom: Atom, key: Key) {
        let atom = self.leader(atom);
        if self.atoms[atom].keys.contains(&key) {
            return;
        }
        self.atoms[atom].keys.push(key);
        self.wake(Fact::Layout(atom));
        match key {
            Key::Index(position) => self.add_member(atom, position_name(position)),
            Key::Name(name) => {
                self.add_member(atom, name);
                self.raise(Fact::Placed(atom, name));
                if self.atoms[atom].initialised.as_ref().is_some_and(|names| !names.contains(&name)) {
                    self.flow(Fact::Part(atom, key), Type::NULL);
                }
            }
            Key::Element | Key::MapKey => {}
        }
    }

    /// Notes a construction that sets these fields before anything can read them. The others start as null.
    pub(super) fn constructed(&mut self, atom: Atom, initialised: &[Sym]) {
        let atom = self.leader(atom);
        let always = self.atoms[atom].initialised.get_or_insert_with(|| initialised.to_vec());
        let lost: Vec<Sym> = always.extract_if(.., |name| !initialised.contains(name)).collect();
        for name in lost {
            self.flow(Fact::Part(atom, Key::Name(name)), Type::NULL);
        }
    }
}

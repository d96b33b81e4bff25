//! Keeps unions small without losing what they are made of.
//!
//! Atoms of one shape can be *merged*: one of them then stands for all, and has the parts of all. A union with too many
//! atoms first merges those whose parts are alike, and then all of each shape. Only a union of too many shapes becomes
//! `Type::UNKNOWN`. Its atoms *escape*: code that meets an unknown object considers the escaped atoms that pass its
//! test, so that large unions cost nothing to pass around.

use super::facts::{Fact, Facts};
use meguru_abi::class;
use meguru_cir::types::{Atom, Key, Shape, Test, Type};
use rustc_hash::{FxHashMap, FxHasher};
use std::hash::{Hash, Hasher};

const LARGEST_UNION: usize = 24;
/// How far into the parts of two types a comparison looks.
const LIKENESS_DEPTH: u32 = 3;

impl Facts {
    /// The atom that stands for this one.
    pub fn leader(&self, mut atom: Atom) -> Atom {
        while let Some(leader) = self.atoms[atom].merged_into {
            atom = leader;
        }
        atom
    }

    pub(super) fn names_merged_atom(&self, ty: Type) -> bool {
        self.merges > 0 && self.types.atoms_of(ty).iter().any(|&atom| self.atoms[atom].merged_into.is_some())
    }

    /// The type, with leaders in place of merged atoms.
    pub(super) fn renamed(&mut self, ty: Type) -> Type {
        if !self.names_merged_atom(ty) {
            return ty;
        }
        let leaders: Vec<Atom> = self.types.atoms_of(ty).iter().map(|&atom| self.leader(atom)).collect();
        self.types.of_atoms(leaders).with(ty)
    }

    pub(super) fn join(&mut self, a: Type, b: Type) -> Type {
        let union = self.types.union(a, b);
        self.widened(union)
    }

    pub(super) fn widened(&mut self, ty: Type) -> Type {
        let mut ty = self.renamed(ty);
        let size = |facts: &Facts, ty| facts.types.atoms_of(ty).len();
        if size(self, ty) > 1 && !self.split_boxes.is_empty() {
            // Telling instances of one box apart at run time would cost more than their own types save.
            ty = self.merge_by(ty, |facts, atom| matches!(facts.types.shape(atom), Shape::Instance(_)).then_some(0));
        }
        let is_unknown = ty.may_be(Type::UNKNOWN);
        if size(self, ty) > LARGEST_UNION && !is_unknown {
            ty = self.merge_by(ty, |facts, atom| Some(facts.likeness_of_parts(atom, LIKENESS_DEPTH)));
        }
        if size(self, ty) > LARGEST_UNION && !is_unknown {
            ty = self.merge_by(ty, |_, _| Some(0));
        }
        if size(self, ty) <= LARGEST_UNION && !is_unknown {
            return ty;
        }
        for &atom in self.types.atoms_of(ty).clone().iter() {
            self.escape(self.leader(atom));
        }
        ty.primitives().with(Type::UNKNOWN)
    }

    /// Equal for types that have the same representations throughout, and call the same code.
    pub(super) fn likeness(&self, ty: Type) -> u64 {
        self.likeness_within(ty, LIKENESS_DEPTH)
    }

    fn likeness_within(&self, ty: Type, depth: u32) -> u64 {
        let of_atom = |&atom: &Atom| match self.types.shape(atom) {
            Shape::Instance(id) if self.split_boxes.contains(id) => hashed(self.leader(atom)),
            Shape::Instance(_) => 0,
            Shape::Closure(_) | Shape::Functions(_) | Shape::Native(class::GENERATOR) => hashed(self.leader(atom)),
            Shape::Variant(_) if self.atoms[atom].site.is_none() => 0,
            shape => hashed((shape, self.likeness_of_parts(atom, depth))),
        };
        let mut objects: Vec<u64> = self.types.atoms_of(ty).iter().map(of_atom).collect();
        objects.sort_unstable();
        objects.dedup();
        hashed((ty.only(ty).without(Type::NULL), ty.repr(), objects))
    }

    fn likeness_of_parts(&self, atom: Atom, depth: u32) -> u64 {
        let Some(deeper) = depth.checked_sub(1) else { return 0 };
        let keys = self.atoms[atom].keys.iter().chain(Key::CONTENTS);
        keys.fold(0, |so_far, &key| hashed((so_far, self.likeness_within(self.get(Fact::Part(atom, key)), deeper))))
    }

    /// Merges the atoms that have one shape and one group.
    fn merge_by(&mut self, ty: Type, group: impl Fn(&Facts, Atom) -> Option<u64>) -> Type {
        let mut firsts: FxHashMap<(&Shape, u64), Atom> = FxHashMap::default();
        let mut pairs = Vec::new();
        for &atom in self.types.atoms_of(ty).iter().filter(|&&atom| self.atoms[atom].site.is_some()) {
            if let Some(group) = group(self, atom) {
                let first = *firsts.entry((self.types.shape(atom), group)).or_insert(atom);
                pairs.extend((first != atom).then_some((first, atom)));
            }
        }
        for (first, other) in pairs {
            self.merge(first, other);
        }
        self.renamed(ty)
    }

    fn merge(&mut self, a: Atom, b: Atom) {
        let (a, b) = (self.leader(a), self.leader(b));
        // An escaped atom is listed by its tests, so it has to stay.
        let (leader, follower) = if self.atoms[b].escaped { (b, a) } else { (a, b) };
        if leader == follower || self.atoms[follower].escaped {
            return;
        }
        let known = self.atoms[follower].clone();
        let own_facts = |atom| {
            let parts = known.keys.iter().chain(Key::CONTENTS).map(move |&key| Fact::Part(atom, key));
            parts.chain([Fact::HoldsNull(atom), Fact::Finalisable(atom)])
        };
        let mut inherited = Vec::new();
        for fact in own_facts(follower) {
            inherited.push(self.get(fact));
            self.wake(fact);
        }
        self.atoms[follower].merged_into = Some(leader);
        self.merges += 1;
        for &coroutine in &known.coroutines {
            self.add_coroutine(leader, coroutine);
        }
        if let Some(initialised) = &known.initialised {
            self.constructed(leader, initialised);
        }
        for &key in &known.keys {
            self.place(leader, key);
        }
        for (fact, ty) in own_facts(leader).zip(inherited) {
            self.flow(fact, ty);
        }
    }

    fn escape(&mut self, atom: Atom) {
        if self.atoms[atom].escaped {
            return;
        }
        let shape = self.types.shape(atom).clone();
        if let Shape::Instance(id) = shape
            && let Some(&other) = self.escaped(Test::Box(id)).iter().find(|&&other| *self.types.shape(other) == shape)
        {
            return self.merge(other, atom);
        }
        let contents = Key::CONTENTS.map(|key| Fact::Part(atom, key));
        let own_contents = contents.map(|fact| self.get(fact));
        let shares_elements = match shape {
            Shape::Native(class @ (class::ARRAY | class::MAP)) => !self.escaped(Test::Native(class)).is_empty(),
            _ => false,
        };
        if shares_elements {
            for fact in contents {
                self.wake(fact);
            }
        } else {
            let members = self.members[atom].iter().map(|&name| Test::Member(name));
            let tests: Vec<Test> = members.chain(self.types.atoms[atom].tests.iter().copied()).collect();
            for test in tests {
                self.list_escaped(atom, test);
            }
        }
        self.atoms[atom].escaped = true;
        self.raise(Fact::HasEscaped(atom));
        if shares_elements {
            for (fact, own) in contents.into_iter().zip(own_contents) {
                self.flow(fact, own);
            }
        }
    }
}

fn hashed(value: impl Hash) -> u64 {
    let mut hasher = FxHasher::default();
    value.hash(&mut hasher);
    hasher.finish()
}

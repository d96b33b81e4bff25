//! The types of one SCC, with the parts of immutable values, and the form in which they leave it.

use super::Known;
use cranelift_entity::SecondaryMap;
use meguru_abi::{ClassId, class};
use meguru_cir::program::Program;
use meguru_cir::types::{Annotation, Atom, Shape, Test, Type, TypeTable};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// A larger union of objects becomes "any box", which keeps each operation's cost bounded.
pub const MAX_ATOMS: usize = 64;
/// How many parts a summary lists.
const MAX_SUMMARY_PARTS: usize = 64;

pub type Atoms = SmallVec<[Atom; 4]>;

pub struct Values<'p> {
    pub program: &'p Program<'p>,
    known: &'p Known,
    pub table: TypeTable,
    /// The payloads, fields or captures that an object was built from. Empty if it was not seen being built.
    pub parts: SecondaryMap<Atom, Vec<Type>>,
    objects: FxHashMap<(Shape, Vec<Type>), Type>,
    passing: FxHashMap<Test, Type>,
}

/// A type that belongs to no table.
#[derive(Clone)]
pub struct Summary {
    kinds: Type,
    objects: Vec<(Shape, Vec<Summary>)>,
}

impl<'p> Values<'p> {
    pub fn new(program: &'p Program<'p>, known: &'p Known) -> Values<'p> {
        let (table, parts, objects, passing) = Default::default();
        Values { program, known, table, parts, objects, passing }
    }

    pub fn object(&mut self, shape: Shape, parts: Vec<Type>) -> Type {
        *self.objects.entry((shape, parts)).or_insert_with_key(|(shape, parts)| {
            let atom = self.table.new_atom(shape.clone(), self.program);
            self.parts[atom] = parts.clone();
            self.table.of_atoms([atom])
        })
    }

    pub fn native(&mut self, class: ClassId) -> Type {
        self.object(Shape::Native(class), Vec::new())
    }

    pub fn union(&mut self, a: Type, b: Type) -> Type {
        let all = self.table.union(a, b);
        if all.may_be(Type::UNKNOWN) || self.table.atoms_of(all).len() > MAX_ATOMS {
            return all.primitives().with(Type::UNKNOWN);
        }
        all
    }

    fn any_of(&mut self, shapes: impl ExactSizeIterator<Item = Shape>) -> Type {
        if shapes.len() > MAX_ATOMS {
            return Type::UNKNOWN;
        }
        shapes.fold(Type::NEVER, |all, shape| {
            let object = self.object(shape, Vec::new());
            self.union(all, object)
        })
    }

    /// Every value that passes the test.
    pub fn of_test(&mut self, test: Test) -> Type {
        if let Some(&ty) = self.passing.get(&test) {
            return ty;
        }
        let (program, known) = (self.program, self.known);
        let ty = match test {
            Test::Primitive(ty) => return ty,
            Test::Native(class) => self.native(class),
            Test::Box(id) => self.any_of(known.families[id].iter().copied().map(Shape::Instance)),
            Test::Enum(id) => self.any_of(program.enums[id].variants.iter().copied().map(Shape::Variant)),
            Test::Variant(id) => self.object(Shape::Variant(id), Vec::new()),
            Test::Record => self.native(class::OPEN_RECORD),
            Test::Function => self.object(Shape::Functions([].into()), Vec::new()),
            Test::Instance | Test::Tuple(_) | Test::AnyTuple | Test::Member(_) => Type::UNKNOWN,
        };
        self.passing.insert(test, ty);
        ty
    }

    pub fn of_annotation(&mut self, annotation: Option<Annotation>) -> Type {
        annotation.map_or(Type::ANY, |annotation| self.of_test(annotation.test))
    }

    /// The values of `ty` that may pass the test.
    pub fn narrow(&mut self, ty: Type, test: Test) -> Type {
        if ty.may_be(Type::UNKNOWN) && !matches!(test, Test::Primitive(_)) {
            return self.of_test(test);
        }
        self.table.passing(ty, test)
    }

    /// It has values, and none passes any of the tests.
    pub fn fails(&mut self, ty: Type, tests: &[Test]) -> bool {
        !ty.is_never() && tests.iter().all(|&test| self.narrow(ty, test).is_never())
    }

    /// As [`Self::fails`], for a place in which null may stand.
    pub fn misfits(&mut self, ty: Type, test: Test) -> bool {
        self.fails(ty, &[Test::Primitive(Type::NULL), test])
    }

    /// The atoms of a type that has nothing else. Null is let pass, since it has no members.
    pub fn listed(&self, ty: Type) -> Option<Atoms> {
        let atoms = self.table.atoms_of(ty);
        (!atoms.is_empty() && !ty.may_be(Type::ANY.without(Type::NULL))).then(|| atoms[..].into())
    }

    /// The union of what `each` gives for the atoms of a type that lists them all.
    pub fn across(&mut self, ty: Type, mut each: impl FnMut(&mut Self, Atom) -> Type) -> Type {
        let Some(atoms) = self.listed(ty) else { return Type::ANY };
        atoms.into_iter().fold(Type::NEVER, |all, atom| {
            let ty = each(self, atom);
            self.union(all, ty)
        })
    }

    pub fn part(&mut self, atom: Atom, at: usize) -> Type {
        match (self.parts[atom].get(at), self.table.shape(atom)) {
            (Some(&part), _) => part,
            (None, Shape::Variant(id)) => {
                self.of_annotation(self.program.variants[*id].fields.get(at).and_then(|field| field.annotation))
            }
            _ => Type::ANY,
        }
    }

    /// Whether the two could be called one type: `Some` and `None` can, and so can boxes with a common parent.
    pub fn related(&self, a: Type, b: Type) -> bool {
        let tests = |ty| self.table.atoms_of(ty).iter().flat_map(|&atom| &self.table.atoms[atom].tests);
        let either_unknown = a.may_be(Type::UNKNOWN) || b.may_be(Type::UNKNOWN);
        a.may_be(b.primitives())
            || a.may_be(Type::BOOL) && b.may_be(Type::BOOL)
            || either_unknown && a.has_objects() && b.has_objects()
            || tests(a).any(|test| *test != Test::Instance && tests(b).any(|other| other == test))
    }

    pub fn describe(&self, ty: Type) -> String {
        self.table.describe(ty, self.program)
    }

    pub fn export(&self, ty: Type) -> Summary {
        self.export_within(ty, &mut { MAX_SUMMARY_PARTS })
    }

    fn export_within(&self, ty: Type, budget: &mut usize) -> Summary {
        let object = |&atom: &Atom| {
            let parts = if self.parts[atom].len() <= *budget { &self.parts[atom][..] } else { &[] };
            *budget -= parts.len();
            (self.table.shape(atom).clone(), parts.iter().map(|&part| self.export_within(part, budget)).collect())
        };
        Summary { kinds: ty.only(Type::ANY), objects: self.table.atoms_of(ty).iter().map(object).collect() }
    }

    pub fn import(&mut self, summary: &Summary) -> Type {
        summary.objects.iter().fold(summary.kinds, |all, (shape, parts)| {
            let parts = parts.iter().map(|part| self.import(part)).collect();
            let object = self.object(shape.clone(), parts);
            self.union(all, object)
        })
    }
}

//! The type lattice: a type is a set of primitive kinds and of *atoms*, the kinds of object that a program can make.

use crate::ids::{BoxId, CloneId, EnumId, FuncId, VariantId};
use cranelift_entity::PrimaryMap;
use meguru_abi::ClassId;
pub use meguru_abi::image::Repr;
use meguru_base::{Span, Sym, ids};
use meguru_syntax::ast::Literal;
use rustc_hash::FxHashMap;
use std::sync::Arc;

ids! {
    /// The objects of one shape; for a container or a value without a declaration, those made at one place.
    Atom "atom",
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Shape {
    Instance(BoxId),
    Variant(VariantId),
    Tuple(u32),
    /// Its fields, in name order.
    Record(Arc<[Sym]>),
    Closure(FuncId),
    /// A declared function as a value: each of its arities.
    Functions(Arc<[FuncId]>),
    /// A method with its receiver.
    Bound(Sym),
    Cell {
        per_resumption: bool,
    },
    Native(ClassId),
    /// A frame that has not started.
    Frame(CloneId),
}

/// Names a part of an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Key {
    Name(Sym),
    Index(u32),
    /// What a container of the runtime holds; for an instance, what is stored under computed names.
    Element,
    /// The keys of a map.
    MapKey,
}

impl Key {
    /// The parts that have no place in a layout.
    pub const CONTENTS: &[Key; 2] = &[Key::Element, Key::MapKey];
}

/// Every instance that makes its own text counts as having a member of this name.
pub const OWN_TEXT: &str = "#text";

/// The hidden field that is `true` once the initialisers of a static box have run.
pub const STATIC_STATE: &str = "#state";

/// A written type that is checked. Null fits every one.
#[derive(Clone, Copy, Debug)]
pub struct Annotation {
    pub test: Test,
    pub name: Sym,
    /// Where it is written.
    pub span: Span,
    /// What it annotates, such as "parameter `n`".
    pub place: Sym,
}

/// A question about the class of a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Test {
    Primitive(Type),
    Native(ClassId),
    /// That box, or one that delegates to it.
    Box(BoxId),
    Instance,
    Enum(EnumId),
    Variant(VariantId),
    Tuple(u32),
    AnyTuple,
    Record,
    Function,
    /// It may have a field, property or method of this name.
    Member(Sym),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Type {
    bits: u16,
    atoms: u32,
}

const HAS_HEAP_ATOM: u16 = 1 << 14;
const HAS_SINGLETON_ATOM: u16 = 1 << 15;
const ATOM_BITS: u16 = HAS_HEAP_ATOM | HAS_SINGLETON_ATOM;

impl Type {
    pub const NEVER: Type = Type::of_bits(0);
    pub const NULL: Type = Type::of_bits(1);
    pub const END: Type = Type::of_bits(1 << 1);
    pub const FALSE: Type = Type::of_bits(1 << 2);
    pub const TRUE: Type = Type::of_bits(1 << 3);
    pub const INT: Type = Type::of_bits(1 << 4);
    pub const FLOAT: Type = Type::of_bits(1 << 5);
    pub const STRING: Type = Type::of_bits(1 << 6);
    /// Any atom that has escaped, by joining a union too large to list.
    pub const UNKNOWN: Type = Type::of_bits(1 << 7);
    /// A failure, or the signal to cancel.
    pub const FAILURE: Type = Type::of_bits(1 << 8);
    /// The variable may hold zero bits in place of a value. It does not change the representation.
    pub const UNSET: Type = Type::of_bits(1 << 9);
    /// A cell that waits to be reused, or null.
    pub const SPARE_CELL: Type = Type::of_bits(1 << 10);
    pub const BOOL: Type = Type::FALSE.with(Type::TRUE);
    pub const NUMBER: Type = Type::INT.with(Type::FLOAT);
    pub const ANY: Type = Type::NULL.with(Type::BOOL).with(Type::NUMBER).with(Type::STRING).with(Type::UNKNOWN);

    const fn of_bits(bits: u16) -> Type {
        Type { bits, atoms: 0 }
    }

    pub fn of_literal(literal: &Literal) -> Type {
        match literal {
            Literal::Null => Type::NULL,
            Literal::Bool(value) => Type::of_bool(*value),
            Literal::Int(_) => Type::INT,
            Literal::Float(_) => Type::FLOAT,
            Literal::String(_) => Type::STRING,
        }
    }

    pub fn of_bool(value: bool) -> Type {
        if value { Type::TRUE } else { Type::FALSE }
    }

    /// Adds the primitive kinds of `other`.
    pub const fn with(self, other: Type) -> Type {
        Type { bits: self.bits | other.bits & !ATOM_BITS, atoms: self.atoms }
    }

    /// Removes the primitive kinds of `other`.
    pub const fn without(self, other: Type) -> Type {
        Type { bits: self.bits & !(other.bits & !ATOM_BITS), atoms: self.atoms }
    }

    /// The primitive kinds that both have.
    pub const fn only(self, other: Type) -> Type {
        Type::of_bits(self.bits & other.bits & !ATOM_BITS)
    }

    pub fn primitives(self) -> Type {
        self.only(self).without(Type::UNKNOWN)
    }

    pub fn objects(self) -> Type {
        self.without(self.primitives())
    }

    pub fn is_never(self) -> bool {
        self.without(Type::UNSET) == Type::NEVER
    }

    pub fn may_be(self, primitives: Type) -> bool {
        !self.only(primitives).is_never()
    }

    pub fn is(self, primitives: Type) -> bool {
        self.without(primitives).is_never()
    }

    pub fn has_objects(self) -> bool {
        !self.objects().is_never()
    }

    pub fn repr(self) -> Repr {
        match self.without(Type::UNSET) {
            Type::INT => Repr::Int,
            Type::FLOAT => Repr::Float,
            Type::NUMBER => Repr::Number,
            Type::BOOL | Type::TRUE | Type::FALSE => Repr::Bool,
            ty if ty.may_be(Type::NUMBER) => Repr::Pair,
            _ => Repr::Word,
        }
    }

    /// Some value of it is the address of a counted object.
    pub fn is_counted(self) -> bool {
        self.bits & HAS_HEAP_ATOM != 0 || self.may_be(Type::STRING.with(Type::UNKNOWN).with(Type::FAILURE))
    }

    pub fn has_singleton_atom(self) -> bool {
        self.bits & HAS_SINGLETON_ATOM != 0
    }

    /// Every value of it is the address of an object.
    pub fn is_pointer(self) -> bool {
        self.bits == HAS_HEAP_ATOM
    }
}

#[derive(Debug)]
pub struct AtomInfo {
    pub shape: Shape,
    /// It has one value, which is a word and not an object.
    pub singleton: bool,
    /// Each test that it passes, apart from `Member`.
    pub tests: Vec<Test>,
}

/// The atoms, and the sets of them that types refer to.
pub struct TypeTable {
    pub atoms: PrimaryMap<Atom, AtomInfo>,
    sets: Vec<Arc<[Atom]>>,
    set_ids: FxHashMap<Arc<[Atom]>, Type>,
}

impl Default for TypeTable {
    fn default() -> TypeTable {
        let empty: Arc<[Atom]> = Arc::new([]);
        TypeTable {
            atoms: PrimaryMap::new(),
            set_ids: [(empty.clone(), Type::NEVER)].into_iter().collect(),
            sets: vec![empty],
        }
    }
}

impl TypeTable {
    pub fn shape(&self, atom: Atom) -> &Shape {
        &self.atoms[atom].shape
    }

    /// In order. Those behind `Type::UNKNOWN` are not listed.
    pub fn atoms_of(&self, ty: Type) -> &Arc<[Atom]> {
        &self.sets[ty.atoms as usize]
    }

    pub fn of_atoms(&mut self, atoms: impl IntoIterator<Item = Atom>) -> Type {
        let mut atoms: smallvec::SmallVec<[Atom; 8]> = atoms.into_iter().collect();
        atoms.sort_unstable();
        atoms.dedup();
        if let Some(&ty) = self.set_ids.get(&atoms[..]) {
            return ty;
        }
        let bit = |&atom: &Atom| if self.atoms[atom].singleton { HAS_SINGLETON_ATOM } else { HAS_HEAP_ATOM };
        let ty = Type { bits: atoms.iter().map(bit).fold(0, |all, bit| all | bit), atoms: self.sets.len() as u32 };
        let set: Arc<[Atom]> = atoms[..].into();
        self.sets.push(set.clone());
        self.set_ids.insert(set, ty);
        ty
    }

    pub fn union(&mut self, a: Type, b: Type) -> Type {
        if b.atoms == 0 || a.atoms == b.atoms {
            return a.with(b);
        }
        if a.atoms == 0 {
            return b.with(a);
        }
        let (left, right) = (self.atoms_of(a).clone(), self.atoms_of(b).clone());
        self.of_atoms(left.iter().chain(right.iter()).copied()).with(a).with(b)
    }

    /// What is in `a` and not in `b`. Unknown objects remain unless `b` has them all.
    pub fn subtract(&mut self, a: Type, b: Type) -> Type {
        if b.atoms == 0 {
            return a.without(b);
        }
        let (left, right) = (self.atoms_of(a).clone(), self.atoms_of(b).clone());
        self.of_atoms(left.iter().copied().filter(|atom| right.binary_search(atom).is_err())).with(a).without(b)
    }

    /// The values of `ty` that pass `test`, unknown objects aside.
    pub fn passing(&mut self, ty: Type, test: Test) -> Type {
        if let Test::Primitive(primitives) = test {
            return ty.only(primitives);
        }
        let atoms = self.atoms_of(ty).clone();
        let passing: Vec<Atom> = atoms.iter().copied().filter(|&atom| self.atoms[atom].tests.contains(&test)).collect();
        self.of_atoms(passing)
    }
}

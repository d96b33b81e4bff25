//! Lowers the making of objects and the access to their parts.

use super::builder::{Held, Lowerer};
use super::tables::components;
use meguru_abi::{self as abi, ClassId};
use meguru_cir::ir::Var;
use meguru_cir::types::{Atom, Key, Repr, Shape, Type};
use meguru_infer::Fact;
use meguru_mir::build::Build;
use meguru_mir::ir::{Access, Barrier, BinOp, BoxCall, Compare, Op, Places, Ty, Value};
use meguru_passes::layout::Part;

const HEADER: Access = Access::word(0, Places::VOLATILE);

/// A part, with what its atoms have in common.
#[derive(Clone, Copy)]
struct Located {
    part: Part,
    is_mutable: bool,
    is_counted: bool,
    is_pointer: bool,
}

impl Located {
    fn places(self, offset: i32) -> Places {
        let group = if let Key::Name(name) = self.part.key {
            name.as_str().bytes().fold(0, |hash: u32, byte| hash.wrapping_mul(31).wrapping_add(byte.into()))
        } else {
            0
        };
        if self.is_mutable { Places::field(offset, group % 1024) } else { Places::IMMUTABLE }
    }
}

impl Lowerer<'_> {
    pub fn load_value(&mut self, address: Value, offset: i32, repr: Repr, places: impl Fn(i32) -> Places) -> Held {
        let loads = components(repr).iter().zip((offset..).step_by(8));
        Held {
            repr,
            values: loads.map(|(&ty, offset)| self.load(address, Access::word(offset, places(offset)), ty)).collect(),
        }
    }

    pub fn store_value(&mut self, address: Value, offset: i32, value: &Held, places: impl Fn(i32) -> Places) {
        for (&value, offset) in value.values.iter().zip((offset..).step_by(8)) {
            self.store(address, Access::word(offset, places(offset)), value);
        }
    }

    pub fn allocate(&mut self, size: u32, class: ClassId, is_tracked: bool, spare: &[Value]) -> Value {
        self.emit(Op::BoxCall(BoxCall::Allocate { size, class, is_tracked }), spare, &[Ty::Int])[0]
    }

    fn locate(&self, atom: Atom, part: Part) -> Located {
        let (facts, ty) = (&self.module.facts, self.module.facts.get(Fact::Part(atom, part.key)));
        let shape = facts.types.shape(atom);
        let is_mutable = matches!(shape, Shape::Instance(_) | Shape::Cell { .. });
        // A field of an instance is zero until it is first set.
        Located {
            part,
            is_mutable,
            is_counted: ty.is_counted(),
            is_pointer: ty.is_pointer() && !matches!(shape, Shape::Instance(_)),
        }
    }

    fn place(&mut self, atom: Atom, dst: Option<Var>, spare: &[Value]) -> Value {
        let (size, class) = (self.module.layouts.of[atom].size, self.module.layouts.of[atom].class as ClassId);
        if dst.is_some_and(|dst| self.body.vars[dst].in_arena) {
            return self.emit(Op::BoxCall(BoxCall::Reserve { size, class }), &[], &[Ty::Int])[0];
        }
        self.allocate(size, class, self.module.is_tracked_class(atom), spare)
    }

    pub fn allocate_instance(&mut self, atom: Atom, dst: Option<Var>) -> Held {
        let (layout, object) = (&self.module.layouts.of[atom], self.place(atom, dst, &[]));
        for &part in &layout.parts {
            let (zero, located) = (self.zero(part.repr), self.locate(atom, part));
            self.store_value(object, part.offset, &zero, |offset| located.places(offset));
        }
        Held::new(Repr::Word, &[object])
    }

    /// An operand beyond the parts is a spare cell.
    pub fn construct(&mut self, atom: Atom, dst: Option<Var>, args: &[Var]) -> Held {
        let layout = &self.module.layouts.of[atom];
        if layout.size == 0 {
            return Held::new(Repr::Word, &[self.int(abi::singleton(layout.class as ClassId))]);
        }
        let spare = args.get(layout.parts.len()).map(|&cell| self.bits(cell));
        let object = self.place(atom, dst, spare.as_slice());
        for (&part, &arg) in layout.parts.iter().zip(args) {
            let (value, located) = (self.get_as(arg, part.repr), self.locate(atom, part));
            self.store_value(object, part.offset, &value, |offset| located.places(offset));
        }
        Held::new(Repr::Word, &[object])
    }

    /// Runs `access` for each different place that the key has in the object's atoms.
    fn at_part(
        &mut self,
        var: Var,
        key: Key,
        wanted: Repr,
        access: impl Fn(&mut Self, Value, Located) -> Held,
    ) -> Held {
        let (module, object) = (self.module, self.bits(var));
        let mut groups: Vec<(Located, Vec<u64>)> = Vec::new();
        for &atom in module.facts.types.atoms_of(self.ty(var)).iter() {
            let layout = &module.layouts.of[atom];
            let new = self.locate(atom, layout.part(key));
            match groups.iter_mut().find(|group| (group.0.part, group.0.is_mutable) == (new.part, new.is_mutable)) {
                Some((known, classes)) => {
                    (known.is_counted, known.is_pointer) =
                        (known.is_counted | new.is_counted, known.is_pointer & new.is_pointer);
                    classes.push(layout.class.into());
                }
                None => groups.push((new, vec![layout.class.into()])),
            }
        }
        if let [(only, _)] = groups[..] {
            return access(self, object, only);
        }
        self.merge(wanted, |this, merge| {
            let arms: Vec<_> = groups.iter().map(|_| this.new_block(&[], false)).collect();
            let cases = groups
                .iter()
                .zip(&arms)
                .flat_map(|(group, &arm)| group.1.iter().map(move |&class| (class, arm)))
                .collect();
            let class = this.class_of(object);
            this.switch(class, cases, arms[0]);
            for (group, arm) in groups.iter().zip(arms) {
                this.enter(arm);
                let value = access(this, object, group.0);
                this.give(merge, &value);
            }
        })
    }

    fn load_located(&mut self, object: Value, at: Located) -> Held {
        self.load_value(object, at.part.offset, at.part.repr, |offset| at.places(offset))
    }

    pub fn load_part(&mut self, object: Var, key: Key, wanted: Repr) -> Held {
        self.at_part(object, key, wanted, Self::load_located)
    }

    pub fn store_part(&mut self, object: Var, key: Key, value: Var, initializes: bool) {
        self.at_part(object, key, Repr::Word, |this, object, at| {
            let old = (at.is_counted && !initializes).then(|| this.load_located(object, at));
            let value = this.get_as(value, at.part.repr);
            this.store_value(object, at.part.offset, &value, |offset| at.places(offset));
            if let Some(old) = old {
                this.release_stored(&old, at.is_pointer);
            }
            this.null()
        });
    }

    pub fn is_finalised(&mut self, instance: Var) -> Value {
        let object = self.bits(instance);
        let flags = self.load(object, HEADER, Ty::Int);
        let flag = self.binary_with(BinOp::And, flags, abi::header::FINALISED);
        self.compare_with(Compare::Eq, flag, abi::header::FINALISED)
    }

    /// The largest size of the variable's objects, if freeing one takes no more than giving back its cell.
    pub fn leaf_size(&self, var: Var) -> Option<u16> {
        let (module, ty) = (self.module, self.ty(var));
        let is_leaf = |atom: Atom| {
            let holds_nothing = |part: &Part| part.key != Key::Element && !self.locate(atom, *part).is_counted;
            !matches!(module.facts.types.shape(atom), Shape::Native(_) | Shape::Frame(_))
                && module.layouts.of[atom].parts.iter().all(holds_nothing)
        };
        let atoms = module.facts.types.atoms_of(ty).iter().filter(|&&atom| !module.facts.types.atoms[atom].singleton);
        let size = atoms
            .map(|&atom| is_leaf(atom).then(|| module.layouts.of[atom].size))
            .try_fold(0, |largest, size| Some(size?.max(largest)))?;
        let is_plain = !ty.may_be(Type::STRING.with(Type::UNKNOWN).with(Type::FAILURE))
            && !module.heap.is_observable(&module.facts, ty);
        u16::try_from(size).ok().filter(|&size| size > 0 && is_plain)
    }

    /// The variable's objects are all of one class.
    pub fn release_parts(&mut self, whole: Var, except: &[Key]) {
        let (module, object) = (self.module, self.bits(whole));
        let atoms = module.facts.types.atoms_of(self.ty(whole));
        for &part in module.layouts.of[atoms[0]].parts.iter().filter(|part| !except.contains(&part.key)) {
            let located: Vec<Located> = atoms.iter().map(|&atom| self.locate(atom, part)).collect();
            if part.key == Key::Element || located.iter().any(|at| at.is_counted) {
                let dropped = self.load_located(object, located[0]);
                self.release_stored(&dropped, part.key != Key::Element && located.iter().all(|at| at.is_pointer));
            }
        }
    }

    /// Gives the spare cell, or null.
    pub fn dismantle(&mut self, whole: Var, keys: &[Key], taken: &[Var], keeps_cell: bool) -> Held {
        let (module, object) = (self.module, self.bits(whole));
        let atom = module.facts.types.atoms_of(self.ty(whole))[0];
        let layout = &module.layouts.of[atom];
        self.merge(Repr::Word, |this, merge| {
            let (header, shared) = (this.load(object, HEADER, Ty::Int), this.new_block(&[], false));
            let is_unique = this.compare_with(Compare::UnsignedLt, header, 2 * abi::header::ONE);
            this.guard(is_unique, shared);
            for &part in taken.iter() {
                this.note_taken(part);
            }
            this.release_parts(whole, keys);
            let null = this.int(0);
            if !keeps_cell {
                this.emit(Op::BoxCall(BoxCall::Free { size: layout.size }), &[object], &[]);
            } else if module.is_tracked_class(atom) {
                // Its fields are stale now, so the cycle collector must not find it.
                let hidden = this.binary_with(BinOp::And, header, !abi::header::TRACKED);
                this.store(object, HEADER, hidden);
            }
            this.jump(merge.block, &[if keeps_cell { object } else { null }]);
            this.enter(shared);
            for &part in taken.iter() {
                this.barrier(part, |is_pointer| Barrier::Retain { is_pointer });
            }
            let fewer = this.binary_with(BinOp::Sub, header, abi::header::ONE);
            this.store(object, HEADER, fewer);
            this.jump(merge.block, &[null]);
        })
    }

    pub fn free_spare_cell(&mut self, cell: Var, size: u32) {
        let (cell, done) = (self.bits(cell), self.new_block(&[], false));
        self.guard(cell, done);
        self.emit(Op::BoxCall(BoxCall::Free { size }), &[cell], &[]);
        self.jump(done, &[]);
        self.enter(done);
    }
}

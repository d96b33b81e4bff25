//! The inline paths of arrays. What inference knows of the elements decides how much of the kind is checked.

use super::builder::{Held, Lowerer, Merge};
use meguru_abi::{self as abi, BuiltinId, array, class};
use meguru_cir::ir::{Node, Var};
use meguru_cir::types::{Key, Repr, Test, Type};
use meguru_infer::Fact;
use meguru_mir::build::Build;
use meguru_mir::ir::{Access, BinOp, Block, Compare, Places, Ty, Value};

/// An array, with what inference knows of its elements.
#[derive(Clone, Copy)]
struct Array {
    address: Value,
    /// The elements' primitive kinds, with `UNKNOWN` for any object.
    kinds: Type,
    is_counted: bool,
    is_pointer: bool,
    holds_null: bool,
    elements: Places,
    lengths: Places,
}

impl Array {
    /// How every element is stored, unless they may differ.
    fn one_kind(self) -> Option<Repr> {
        match self.kinds.repr() {
            Repr::Pair | Repr::Number => None,
            Repr::Bool => Some(Repr::Word),
            repr => Some(repr),
        }
    }

    /// The one kind of number that it holds, if a null is only possible in theory.
    fn likely_number(self) -> Option<Repr> {
        self.only_number()
            .filter(|_| self.one_kind().is_none() && self.kinds.is(Type::NUMBER.with(Type::NULL)) && !self.holds_null)
    }

    /// What an array of numbers must hold.
    fn only_number(self) -> Option<Repr> {
        Some(self.kinds.only(Type::NUMBER).repr()).filter(|repr| matches!(repr, Repr::Int | Repr::Float))
    }

    fn header(self, offset: i32) -> Access {
        match offset {
            array::LENGTH | array::NUMBER_LENGTH => Access { is_length: true, ..Access::word(offset, self.lengths) },
            _ => Access::word(offset, Places::ARRAY_STORAGE),
        }
    }
}

impl Lowerer<'_> {
    fn array(&mut self, array: Var) -> Array {
        let facts = &self.module.facts;
        let none = Array {
            address: self.bits(array),
            kinds: Type::NEVER,
            is_counted: false,
            is_pointer: true,
            holds_null: false,
            elements: Places::IMMUTABLE,
            lengths: Places::IMMUTABLE,
        };
        facts.atoms_passing(self.ty(array), Test::Native(class::ARRAY)).into_iter().fold(none, |all, atom| {
            let ty = facts.get(Fact::Part(atom, Key::Element));
            let group = if facts.atoms[atom].escaped { 0 } else { atom.as_u32() };
            Array {
                address: all.address,
                kinds: all.kinds.with(ty).with(if ty.has_objects() { Type::UNKNOWN } else { Type::NEVER }),
                is_counted: all.is_counted || ty.is_counted(),
                is_pointer: all.is_pointer && ty.is_pointer(),
                holds_null: all.holds_null || !facts.get(Fact::HoldsNull(atom)).is_never(),
                elements: all.elements.and(Places::elements(group)),
                lengths: all.lengths.and(Places::lengths(group)),
            }
        })
    }

    /// The kind that a new array is likely to have, and is sure to if it can have only one. None if it stays empty.
    pub fn expected_kind(&mut self, array: Var) -> Option<u64> {
        let array = self.array(array);
        let kind = match array.only_number().filter(|_| array.kinds.is(Type::NUMBER.with(Type::NULL))) {
            Some(Repr::Int) => abi::TAG_INT,
            Some(_) => abi::TAG_FLOAT,
            None => abi::TAG_WORD,
        };
        (!array.kinds.is_never()).then_some(kind)
    }

    /// What the runtime may write when it changes this array.
    pub fn places_of_array(&mut self, array: Var) -> Places {
        let array = self.array(array);
        array.elements.and(array.lengths).and(Places::ARRAY_STORAGE)
    }

    /// A small one is made inline, in one cell with its elements.
    pub fn array_new(&mut self, node: &Node, made: Var, kind: u64) -> Held {
        let (count, kind) = (self.bits(node.subject()), self.int(kind));
        let capacity = match self.function.bits(count) {
            Some(0) => array::SMALLEST_CAPACITY as u64,
            Some(count) if count <= array::MOST_INLINE as u64 => count,
            _ => {
                self.collect_before_making(node);
                return self.call_extern(BuiltinId::ARRAY_OF_KIND, &[kind, count]);
            }
        };
        let (size, is_tracked) = (array::TAIL as u32 + 8 * capacity as u32, self.module.may_be_tracked(self.ty(made)));
        let array = Array { address: self.allocate(size, class::ARRAY, is_tracked, &[]), ..self.array(made) };
        let (empty, data) = (self.int(0), self.binary_with(BinOp::Add, array.address, array::TAIL as u64));
        let words = [
            (array::LENGTH, empty),
            (array::NUMBER_LENGTH, empty),
            (array::DATA, data),
            (array::CAPACITY, self.int(capacity)),
            (array::KIND, kind),
            // It is never read, but must not be null.
            (array::TAGS, data),
            (array::PLACEMENT, self.int(array::INLINE)),
        ];
        for (offset, value) in words {
            self.store(array.address, array.header(offset), value);
        }
        Held::new(Repr::Word, &[array.address])
    }

    fn header(&mut self, array: Array, offset: i32) -> Value {
        self.load(array.address, array.header(offset), Ty::Int)
    }

    fn guard_below(&mut self, index: Value, array: Array, limit: i32, failed: Block) {
        let limit = self.header(array, limit);
        let is_below = self.compare(Compare::UnsignedLt, index, limit);
        self.guard(is_below, failed);
    }

    fn guard_kind(&mut self, array: Array, wanted: Value, failed: Block) {
        let kind = self.header(array, array::KIND);
        let is_it = self.compare(Compare::Eq, kind, wanted);
        self.guard(is_it, failed);
    }

    fn slot(&mut self, array: Array, index: Value) -> Value {
        let (data, offset) = (self.header(array, array::DATA), self.binary_with(BinOp::Shl, index, 3));
        self.binary(BinOp::Add, data, offset)
    }

    fn tag_slot(&mut self, array: Array, index: Value) -> (Value, Access) {
        let tags = self.header(array, array::TAGS);
        (self.binary(BinOp::Add, tags, index), Access { bytes: 1, ..Access::word(0, array.elements) })
    }

    fn load_element(&mut self, array: Array, index: Value, repr: Repr) -> Held {
        let slot = self.slot(array, index);
        self.load_value(slot, 0, repr, |_| array.elements)
    }

    pub fn array_length(&mut self, array: Var) -> Held {
        let array = self.array(array);
        Held::new(Repr::Int, &[self.header(array, array::LENGTH)])
    }

    pub fn array_is_empty(&mut self, array: Var) -> Held {
        let length = self.array_length(array).bits();
        Held::new(Repr::Bool, &[self.compare_with(Compare::Eq, length, 0)])
    }

    pub fn element(&mut self, [array, index]: [Var; 2], wanted: Repr) -> Held {
        let (array, index) = (self.array(array), self.bits(index));
        self.read(array, index, wanted, false)
    }

    pub fn array_get(&mut self, [array, index]: [Var; 2], wanted: Repr) -> Held {
        let (array, index) = (self.array(array), self.bits(index));
        self.read(array, index, wanted, true)
    }

    fn read(&mut self, array: Array, index: Value, wanted: Repr, checks_range: bool) -> Held {
        if let Some(repr) = array.one_kind().filter(|_| !checks_range) {
            return self.load_element(array, index, repr);
        }
        self.merge(wanted, |this, merge| {
            if let Some(number) = array.only_number().filter(|_| array.one_kind().is_none()) {
                let other = this.new_block(&[], array.likely_number().is_some());
                this.guard_below(index, array, array::NUMBER_LENGTH, other);
                let value = this.load_element(array, index, number);
                this.give(merge, &value);
                this.enter(other);
                if array.likely_number().is_some() {
                    let value = this.call_extern(BuiltinId::ARRAY_GET, &[array.address, index]);
                    return this.give(merge, &value);
                }
            }
            let outside = this.cold_block();
            if checks_range {
                this.guard_below(index, array, array::LENGTH, outside);
            }
            let value = this.load_element(array, index, array.one_kind().unwrap_or(Repr::Word));
            if array.one_kind().is_some() {
                this.give(merge, &value);
            } else {
                let (uniform, mixed) = (this.new_block(&[], false), this.int(array::MIXED));
                this.guard_kind(array, mixed, uniform);
                let (slot, byte) = this.tag_slot(array, index);
                let tag = this.load(slot, byte, Ty::Int);
                this.give(merge, &Held::new(Repr::Pair, &[tag, value.bits()]));
                this.enter(uniform);
                let tag = this.header(array, array::KIND);
                this.give(merge, &Held::new(Repr::Pair, &[tag, value.bits()]));
            }
            this.enter(outside);
            let null = this.null();
            this.give(merge, &null);
        })
    }

    /// Runs `write` for each way that the value can be stored without changing the kind. It is told whether the
    /// array is mixed.
    fn storing(&mut self, array: Var, value: Var, slow: Block, write: impl Fn(&mut Self, &Held, bool)) {
        let array = self.array(array);
        if let Some(repr) = array.one_kind() {
            let value = self.get_as(value, repr);
            return write(self, &value, false);
        }
        let (value, mixed) = (self.get_as(value, Repr::Pair), self.int(array::MIXED));
        let differs = if array.likely_number().is_some() { slow } else { self.new_block(&[], false) };
        self.guard_kind(array, value.values[0], differs);
        write(self, &value, false);
        if differs != slow {
            self.enter(differs);
            self.guard_kind(array, mixed, slow);
            write(self, &value, true);
        }
    }

    pub fn array_set(&mut self, [target, index, stored]: [Var; 3], merge: Merge, slow: Block) {
        let (array, index) = (self.array(target), self.bits(index));
        let write = |this: &mut Self, value: &Held, is_mixed: bool| {
            let mut old = value.clone();
            if array.is_counted {
                *old.values.last_mut().expect("a value has bits") = this.load_element(array, index, Repr::Word).bits();
            }
            if is_mixed {
                let (slot, byte) = this.tag_slot(array, index);
                old.values[0] = this.load(slot, byte, Ty::Int);
                this.store(slot, byte, value.values[0]);
            }
            let slot = this.slot(array, index);
            this.store(slot, Access::word(0, array.elements), value.bits());
            if array.is_counted && matches!(value.repr, Repr::Word | Repr::Pair) {
                this.release_stored(&old, array.is_pointer);
            }
            let null = this.null();
            this.give(merge, &null);
        };
        if let Some(number) = array.likely_number() {
            let tag = self.get_as(stored, Repr::Pair).values[0];
            let is_number =
                self.compare_with(Compare::Eq, tag, if number == Repr::Int { abi::TAG_INT } else { abi::TAG_FLOAT });
            self.guard(is_number, slow);
            self.guard_below(index, array, array::NUMBER_LENGTH, slow);
            let value = self.get_as(stored, number);
            return write(self, &value, false);
        }
        self.guard_below(index, array, array::LENGTH, slow);
        self.storing(target, stored, slow, write);
    }

    fn set_length(&mut self, array: Array, length: Value, value: &Held, is_mixed: bool) {
        self.store(array.address, array.header(array::LENGTH), length);
        let number_length = match value.repr {
            Repr::Int | Repr::Float => length,
            Repr::Pair if !is_mixed => {
                let none = self.int(0);
                self.select(value.values[0], length, none)
            }
            _ => return,
        };
        self.store(array.address, array.header(array::NUMBER_LENGTH), number_length);
    }

    pub fn array_push(&mut self, [target, stored]: [Var; 2], merge: Merge, slow: Block) {
        let array = self.array(target);
        let length = self.header(array, array::LENGTH);
        self.guard_below(length, array, array::CAPACITY, slow);
        self.storing(target, stored, slow, |this, value, is_mixed| {
            if is_mixed {
                let (slot, byte) = this.tag_slot(array, length);
                this.store(slot, byte, value.values[0]);
            }
            let (slot, longer, null) = (this.slot(array, length), this.binary_with(BinOp::Add, length, 1), this.null());
            this.store(slot, Access::word(0, array.elements), value.bits());
            this.set_length(array, longer, value, is_mixed);
            this.give(merge, &null);
        });
    }

    pub fn array_pop(&mut self, array: Var, merge: Merge, slow: Block) {
        let array = self.array(array);
        let length = self.header(array, array::LENGTH);
        self.guard(length, slow);
        let last = self.binary_with(BinOp::Sub, length, 1);
        let value = self.read(array, last, merge.repr, false);
        self.store(array.address, array.header(array::LENGTH), last);
        if array.kinds.may_be(Type::NUMBER) {
            let (holds_numbers, none) = (self.header(array, array::NUMBER_LENGTH), self.int(0));
            let number_length = self.select(holds_numbers, last, none);
            self.store(array.address, array.header(array::NUMBER_LENGTH), number_length);
        }
        self.give(merge, &value);
    }
}

//! The inline paths of maps: the search for an integer, a short string or a literal, each of which is known by its bits.

use super::builder::{Held, Lowerer, Merge};
use meguru_abi::map::{self, form};
use meguru_abi::{class, string};
use meguru_cir::ir::Var;
use meguru_cir::types::{Key, Repr, Test, Type};
use meguru_infer::Fact;
use meguru_mir::build::Build;
use meguru_mir::ir::{Access, Barrier, BinOp, Block, Compare, Op, Places, Ty, Value};

const fn word(offset: i32) -> Access {
    Access::word(offset, Places::MAPS)
}

const fn half_word(offset: i32) -> Access {
    Access { bytes: 4, ..word(offset) }
}

/// Even a search may link the keys anew, if there are objects among them that have moved.
const fn link_at(offset: i32) -> Access {
    Access { places: Places::VOLATILE, ..half_word(offset) }
}

const TAG: Access = Access { bytes: 1, ..word(0) };

/// A longer chain is rare, and left to the runtime.
const ENTRIES_TRIED: usize = 2;

/// What inference knows of the values of a map.
struct Stored {
    /// How they can be read: with a tag only if that may differ.
    repr: Repr,
    is_counted: bool,
}

/// A key that is known by its bits.
struct Sought {
    bits: Value,
    digest: Value,
    /// `INT` or `TEXT`.
    form: u32,
}

/// The addresses of a value.
struct Slot {
    bits: Value,
    tag: Value,
}

impl Lowerer<'_> {
    fn stored_in(&self, map: Var) -> Stored {
        let (facts, mut kinds, mut is_counted) = (&self.module.facts, Type::NEVER, false);
        for atom in facts.atoms_passing(self.ty(map), Test::Native(class::MAP)) {
            let ty = facts.get(Fact::Part(atom, Key::Element));
            kinds = kinds.with(ty).with(if ty.has_objects() { Type::UNKNOWN } else { Type::NEVER });
            is_counted |= ty.is_counted();
        }
        let repr = match kinds.repr() {
            Repr::Number => Repr::Pair,
            Repr::Bool => Repr::Word,
            repr => repr,
        };
        Stored { repr, is_counted }
    }

    pub fn map_length(&mut self, map: Var) -> Held {
        let map = self.bits(map);
        let keys = self.load(map, word(map::KEYS), Ty::Int);
        Held::new(Repr::Int, &[self.load(keys, Access { is_length: true, ..half_word(map::LENGTH) }, Ty::Int)])
    }

    pub fn map_is_empty(&mut self, map: Var) -> Held {
        let length = self.map_length(map).bits();
        Held::new(Repr::Bool, &[self.compare_with(Compare::Eq, length, 0)])
    }

    /// Goes on if the key is found, and gives its link. Goes to `absent` only if it is surely not there.
    fn find_key(&mut self, [map, key]: [Var; 2], absent: Block, slow: Block) -> Value {
        let (map, bits) = (self.bits(map), self.bits(key));
        if self.ty(key).is(Type::INT.with(Type::NULL)) {
            return self.follow_chain(map, Sought { bits, digest: bits, form: form::INT }, absent, slow);
        }
        if self.long_literals.contains(&bits) {
            // An equal string may lie elsewhere. The runtime then puts the literal in its place.
            let hash = self.load(bits, Access { bytes: 4, ..Access::word(string::HASH, Places::IMMUTABLE) }, Ty::Int);
            let digest = self.binary_with(BinOp::Or, hash, map::DIGEST_FILL.into());
            return self.follow_chain(map, Sought { bits, digest, form: form::TEXT }, slow, slow);
        }
        if self.function.bits(bits).is_none() {
            self.function.blocks[slow].is_cold = false;
        }
        let (is_short, unmatched) = (self.compare_with(Compare::Lt, bits, 0), self.new_block(&[], false));
        self.guard(is_short, slow);
        let link = self.follow_chain(map, Sought { bits, digest: bits, form: form::TEXT }, unmatched, slow);
        let found = self.block;
        // The text of an integer is stored as that integer.
        self.enter(unmatched);
        let first_byte = self.binary_with(BinOp::And, bits, 0xFF);
        let from_sign = self.binary_with(BinOp::Sub, first_byte, b'-'.into());
        let may_be_integer = self.compare_with(Compare::UnsignedLt, from_sign, (b'9' - b'-' + 1).into());
        self.branch(may_be_integer, slow, absent);
        self.enter(found);
        link
    }

    fn follow_chain(&mut self, map: Value, key: Sought, unmatched: Block, slow: Block) -> Value {
        let keys = self.load(map, word(map::KEYS), Ty::Int);
        let multiplier = self.load(keys, word(map::MULTIPLIER), Ty::Int);
        let shift = self.load(keys, half_word(map::SHIFT), Ty::Int);
        let spread = self.binary(BinOp::Mul, key.digest, multiplier);
        let index = self.binary(BinOp::UnsignedShr, spread, shift);
        let offset = self.binary_with(BinOp::Shl, index, 2);
        let bucket = self.binary(BinOp::Add, keys, offset);
        let first = self.load(bucket, link_at(map::BUCKETS), Ty::Int);

        let matched = self.new_block(&[Ty::Int; 2], false);
        let mut link = first;
        for _ in 0..ENTRIES_TRIED {
            self.guard(link, unmatched);
            let distance = self.binary_with(BinOp::Shl, link, map::ENTRY_BITS);
            let entry = self.binary(BinOp::Sub, keys, distance);
            let (stored, differs) = (self.load(entry, word(map::KEY), Ty::Int), self.new_block(&[], false));
            let is_it = self.compare(Compare::Eq, stored, key.bits);
            self.guard(is_it, differs);
            self.jump(matched, &[link, entry]);
            self.enter(differs);
            link = self.load(entry, link_at(map::NEXT), Ty::Int);
        }
        self.branch(link, slow, unmatched);

        let [link, entry] = self.enter(matched)[..] else { unreachable!("the block has two parameters") };
        let stamp = self.load(entry, half_word(map::STAMP), Ty::Int);
        let kind = self.binary_with(BinOp::And, stamp, form::TEXT.into());
        let is_same_kind = self.compare_with(Compare::Eq, kind, key.form.into());
        self.guard(is_same_kind, slow);
        link
    }

    fn value_slot(&mut self, map: Var, link: Value) -> Slot {
        let map = self.bits(map);
        let (values, offset) = (self.load(map, word(map::VALUES), Ty::Int), self.binary_with(BinOp::Shl, link, 3));
        Slot { bits: self.binary(BinOp::Add, values, offset), tag: self.binary(BinOp::Sub, values, link) }
    }

    fn load_stored(&mut self, slot: &Slot, repr: Repr) -> Held {
        if repr != Repr::Pair {
            return self.load_value(slot.bits, -8, repr, |_| Places::MAPS);
        }
        Held::new(repr, &[self.load(slot.tag, TAG, Ty::Int), self.load(slot.bits, word(-8), Ty::Int)])
    }

    pub fn map_get(&mut self, [map, key]: [Var; 2], merge: Merge, slow: Block) {
        let (stored, absent) = (self.stored_in(map), self.new_block(&[], false));
        let link = self.find_key([map, key], absent, slow);
        let slot = self.value_slot(map, link);
        let value = self.load_stored(&slot, stored.repr);
        if stored.is_counted {
            self.emit(Op::Barrier(Barrier::Retain { is_pointer: false }), &value.values, &[]);
            // The count is that of the result, which is noted where the paths have merged.
            self.note(Barrier::Give, &[value.bits()]);
        }
        self.give(merge, &value);
        self.enter(absent);
        let null = self.null();
        self.give(merge, &null);
    }

    pub fn map_has(&mut self, place: [Var; 2], merge: Merge, slow: Block) {
        let (absent, [no, yes]) = (self.new_block(&[], false), [0, 1].map(|truth| self.int(truth)));
        self.find_key(place, absent, slow);
        self.give(merge, &Held::new(Repr::Bool, &[yes]));
        self.enter(absent);
        self.give(merge, &Held::new(Repr::Bool, &[no]));
    }

    /// The runtime adds new keys, which is no rarity.
    pub fn map_set(&mut self, [map, key, value]: [Var; 3], merge: Merge, slow: Block) {
        self.function.blocks[slow].is_cold = false;
        let stored = self.stored_in(map);
        let link = self.find_key([map, key], slow, slow);
        let slot = self.value_slot(map, link);
        let old = stored.is_counted.then(|| self.load_stored(&slot, stored.repr));
        let value = self.get_as(value, stored.repr);
        if stored.repr == Repr::Pair {
            self.store(slot.tag, TAG, value.values[0]);
        }
        self.store(slot.bits, word(-8), value.bits());
        if let Some(old) = old {
            self.release_stored(&old, false);
        }
        let null = self.null();
        self.give(merge, &null);
    }
}

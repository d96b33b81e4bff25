//! The routine that frees a dead object and all that only it held, with code for each layout of the program.
//!
//! It does not recurse: children that die wait on a small stack. Whatever is rare goes to the runtime, which frees
//! anything. Unlike the runtime it needs few registers, so calling it costs little.

use super::Legalizer;
use crate::build::Build;
use crate::ir::*;
use meguru_abi::image::{Class, Repr};
use meguru_abi::{BuiltinId, ClassId, array, class, header, string};
use std::collections::BTreeMap;

/// No object that is freed here has more children, or is larger than this many words.
const MOST_CHILDREN: u32 = 32;
const LARGEST: u32 = 8 * MOST_CHILDREN;
const _: () = assert!(array::MOST_INLINE <= MOST_CHILDREN as usize);

const fn volatile(offset: i32) -> Access {
    Access::word(offset, Places::VOLATILE)
}

/// The offsets of the fields that may hold a reference, and whether each has a tag.
type Children = Vec<(i32, bool)>;

/// The classes of the program, by where their children are.
pub(super) fn layouts(classes: &[Class], first: ClassId) -> BTreeMap<Children, Vec<ClassId>> {
    let mut layouts = BTreeMap::<Children, Vec<ClassId>>::new();
    for (class, id) in classes.iter().zip(first..).filter(|(class, _)| (1..=LARGEST).contains(&class.size)) {
        let counted = class.fields.iter().filter(|field| matches!(field.repr, Repr::Word | Repr::Pair));
        layouts
            .entry(counted.map(|field| (field.offset as i32, field.repr == Repr::Pair)).collect())
            .or_default()
            .push(id);
    }
    layouts
}

/// The dead object in hand, and the blocks that end its turn. `free` takes the top of the stack.
#[derive(Clone, Copy)]
struct Turn {
    object: Value,
    top: Value,
    free: Block,
    runtime: Block,
}

impl Legalizer<'_> {
    pub(super) fn destruction(&mut self, first: Value, layouts: &BTreeMap<Children, Vec<ClassId>>) {
        let bottom = self.emit(Op::BoxCall(BoxCall::Slot { size: 2 * 8 * MOST_CHILDREN }), &[], &[Ty::Int])[0];
        let next = self.new_block(&[Ty::Int; 2], false);
        let [object, top] = self.finish_at(next, &[first, bottom])[..] else { unreachable!("it has two parameters") };
        let turn = Turn { object, top, free: self.new_block(&[Ty::Int], false), runtime: self.cold_block() };
        let header = self.load(object, volatile(0), Ty::Int);
        let unusual = self.binary_with(BinOp::And, header, header::NEEDS_RUNTIME);
        let is_usual = self.compare_with(Compare::Eq, unusual, 0);
        self.guard(is_usual, turn.runtime);
        let middle = self.binary_with(BinOp::Add, bottom, (8 * MOST_CHILDREN).into());
        let has_room = self.compare(Compare::UnsignedLt, top, middle);
        self.guard(has_room, turn.runtime);
        self.release_children(turn, layouts);

        let (freed, done) = (self.new_block(&[Ty::Int], false), self.new_block(&[], false));
        self.enter(turn.runtime);
        self.call_runtime(BuiltinId::DESTROY, &[object]);
        self.jump(freed, &[top]);
        let top = self.enter(turn.free)[0];
        self.free(object, LARGEST);
        let top = self.finish_at(freed, &[top])[0];
        let has_more = self.compare(Compare::UnsignedLt, bottom, top);
        self.guard(has_more, done);
        let below = self.binary_with(BinOp::Sub, top, 8);
        let waiting = self.load(below, volatile(0), Ty::Int);
        self.jump(next, &[waiting, below]);
        self.enter(done);
        self.terminate(Terminator::Return(Values::new()));
    }

    fn release_children(&mut self, turn: Turn, layouts: &BTreeMap<Children, Vec<ClassId>>) {
        let class = self.load(turn.object, Access { bytes: 2, ..volatile(header::CLASS) }, Ty::Int);
        let [of_string, of_array] = [(); 2].map(|()| self.new_block(&[], false));
        let arms: Vec<Block> = layouts.keys().map(|_| self.new_block(&[], false)).collect();
        let mut cases = vec![(class::STRING.into(), of_string), (class::ARRAY.into(), of_array)];
        for (classes, &arm) in layouts.values().zip(&arms) {
            cases.extend(classes.iter().map(|&class| (u64::from(class), arm)));
        }
        self.switch(class, cases, turn.runtime);
        for (children, arm) in layouts.keys().zip(arms) {
            self.enter(arm);
            let top = children
                .iter()
                .fold(turn.top, |top, &(offset, has_tag)| self.release_child(turn.object, offset, has_tag, top));
            self.jump(turn.free, &[top]);
        }
        self.enter(of_string);
        self.unless_text_is_elsewhere(turn);
        self.enter(of_array);
        self.release_elements(turn);
    }

    fn unless_text_is_elsewhere(&mut self, turn: Turn) {
        let data = self.load(turn.object, volatile(string::DATA), Ty::Int);
        let tail = self.binary_with(BinOp::Add, turn.object, string::TAIL as u64);
        let is_inline = self.compare(Compare::Eq, data, tail);
        self.guard(is_inline, turn.runtime);
        self.jump(turn.free, &[turn.top]);
    }

    fn release_elements(&mut self, turn: Turn) {
        let is_inline = self.load(turn.object, Access { bytes: 1, ..volatile(array::IS_INLINE) }, Ty::Int);
        self.guard(is_inline, turn.runtime);
        let [kind, data, length, numbers] = [array::KIND, array::DATA, array::LENGTH, array::NUMBER_LENGTH]
            .map(|offset| self.load(turn.object, volatile(offset), Ty::Int));
        let is_uniform = self.compare_with(Compare::UnsignedLt, kind, array::MIXED);
        self.guard(is_uniform, turn.runtime);
        let words = self.binary(BinOp::Sub, length, numbers);
        let (each, done) = (self.new_block(&[Ty::Int; 2], false), self.new_block(&[], false));
        let [left, top] = self.finish_at(each, &[words, turn.top])[..] else { unreachable!("it has two parameters") };
        self.guard(left, done);
        let index = self.binary_with(BinOp::Sub, left, 1);
        let offset = self.binary_with(BinOp::Shl, index, 3);
        let slot = self.binary(BinOp::Add, data, offset);
        let higher = self.release_child(slot, 0, false, top);
        self.jump(each, &[index, higher]);
        self.enter(done);
        self.jump(turn.free, &[top]);
    }

    /// Gives the new top of the stack. The child is written there in any case, which saves a branch.
    fn release_child(&mut self, holder: Value, offset: i32, has_tag: bool, top: Value) -> Value {
        let (done, uncounted) = (self.new_block(&[Ty::Int], false), self.new_block(&[], false));
        if has_tag {
            let tag = self.load(holder, volatile(offset), Ty::Int);
            let is_word = self.compare_with(Compare::Eq, tag, meguru_abi::TAG_WORD);
            self.guard(is_word, uncounted);
        }
        let child = self.load(holder, volatile(offset + if has_tag { 8 } else { 0 }), Ty::Int);
        let is_object = self.is_pointer(child);
        self.guard(is_object, uncounted);
        let header = self.change_count(child, -1);
        let is_dead = self.compare_with(Compare::UnsignedLt, header, header::ONE);
        self.store(top, volatile(0), child);
        let above = self.binary_with(BinOp::Add, top, 8);
        let higher = self.select(is_dead, above, top);
        self.jump(done, &[higher]);
        self.enter(uncounted);
        self.finish_at(done, &[top])[0]
    }
}

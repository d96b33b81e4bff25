//! The inline paths of strings: lengths, single ASCII characters, and comparisons of short strings.

use super::builder::{Held, Lowerer, Merge};
use crate::ir::{Access, BinOp, Block, Compare, Op, Places, Ty, TypeOp, Value};
use meguru_cir::ir::Var;
use meguru_cir::types::Repr;
use meguru_runtime::abi::{self, string};

const ONE_ASCII_CHARACTER: u64 = abi::SHORT_ASCII | 1 << 56;

impl Lowerer<'_> {
    fn select(&mut self, condition: Value, then: Value, otherwise: Value) -> Value {
        self.compute(Op::TypeOp(TypeOp::Select), &[condition, then, otherwise], Ty::Int)
    }

    /// A field of a string on the heap, or else `short`. Both forms are read without a branch, the short one from the
    /// world, which is always there: so nothing is mispredicted, and a loop over one string can hoist it all.
    fn either_form(&mut self, text: Value, offset: i32, bytes: u8, short: Value) -> Value {
        let (is_on_heap, world) = (self.is_pointer(text), self.world());
        let object = self.select(is_on_heap, text, world);
        let field =
            self.load(object, Access { offset, bytes, places: Places::IMMUTABLE, is_length: bytes < 8 }, Ty::Int);
        self.select(is_on_heap, field, short)
    }

    fn short_length(&mut self, text: Value) -> Value {
        let top = self.binary_with(BinOp::Shr, text, 56);
        self.binary_with(BinOp::And, top, abi::SHORT_STRING_CAPACITY as u64)
    }

    /// Goes on unless the string is short and beyond ASCII. Those words are the only ones from that marker up.
    fn unless_short_unicode(&mut self, text: Value, slow: Block) {
        let is_simple = self.compare_with(Compare::UnsignedLt, text, abi::SHORT_UNICODE);
        self.guard(is_simple, slow);
    }

    pub fn string_length(&mut self, text: Var, merge: Merge, slow: Block) {
        let text = self.bits(text);
        self.unless_short_unicode(text, slow);
        let short = self.short_length(text);
        let length = self.either_form(text, string::LENGTH, 4, short);
        self.give(merge, &Held::new(Repr::Int, &[length]));
    }

    pub fn short_byte_length(&mut self, text: Var, merge: Merge, slow: Block) {
        let text = self.bits(text);
        let is_short = self.compare_with(Compare::Lt, text, 0);
        self.guard(is_short, slow);
        let length = self.short_length(text);
        self.give(merge, &Held::new(Repr::Int, &[length]));
    }

    fn ascii_byte(&mut self, args: &[Var], slow: Block) -> Value {
        let (text, index, world) = (self.bits(args[0]), self.bits(args[1]), self.world());
        self.unless_short_unicode(text, slow);
        let short = self.short_length(text);
        let (length, data) =
            (self.either_form(text, string::ASCII_LENGTH, 4, short), self.either_form(text, string::DATA, 8, world));
        let is_inside = self.compare(Compare::UnsignedLt, index, length);
        self.guard(is_inside, slow);
        let (address, bits) = (self.binary(BinOp::Add, data, index), self.binary_with(BinOp::Shl, index, 3));
        let on_heap =
            self.load(address, Access { offset: 0, bytes: 1, places: Places::IMMUTABLE, is_length: true }, Ty::Int);
        let (shifted, is_on_heap) = (self.binary(BinOp::Shr, text, bits), self.is_pointer(text));
        let in_word = self.binary_with(BinOp::And, shifted, 0xFF);
        self.select(is_on_heap, on_heap, in_word)
    }

    pub fn character_code(&mut self, args: &[Var], merge: Merge, slow: Block) {
        let byte = self.ascii_byte(args, slow);
        self.give(merge, &Held::new(Repr::Int, &[byte]));
    }

    pub fn character(&mut self, args: &[Var], merge: Merge, slow: Block) {
        let byte = self.ascii_byte(args, slow);
        let word = self.binary_with(BinOp::Or, byte, ONE_ASCII_CHARACTER);
        self.give(merge, &Held::new(Repr::Word, &[word]));
    }

    pub fn substring(&mut self, args: &[Var], merge: Merge, slow: Block) {
        let (start, end, longer) = (self.bits(args[1]), self.bits(args[2]), self.new_block(&[], false));
        let length = self.binary(BinOp::Sub, end, start);
        let is_one = self.compare_with(Compare::Eq, length, 1);
        self.guard(is_one, longer);
        self.character(args, merge, slow);
        // If the length turns out to be 1, this goes away; if not, the call is no rarity.
        self.enter(longer);
        let args = [args[0], args[1], args[2]].map(|arg| self.bits(arg));
        let piece = self.call_extern("string_substring", &args);
        self.give(merge, &piece);
    }

    /// A short string has one form, so only two strings on the heap need a closer look.
    pub fn string_equal(&mut self, args: &[Var], merge: Merge, slow: Block) {
        let (left, right, decided) = (self.bits(args[0]), self.bits(args[1]), self.new_block(&[], false));
        self.function.blocks[slow].is_cold = false;
        let is_on_heap = self.is_pointer(left);
        self.guard(is_on_heap, decided);
        let is_on_heap = self.is_pointer(right);
        self.branch(is_on_heap, slow, decided);
        self.enter(decided);
        let same = self.compare(Compare::Eq, left, right);
        self.give(merge, &Held::new(Repr::Bool, &[same]));
    }

    /// Two single ASCII characters are ordered as their words are.
    pub fn compare_characters(&mut self, args: &[Var], merge: Merge, slow: Block) {
        self.function.blocks[slow].is_cold = false;
        let [left, right] = [args[0], args[1]].map(|text| {
            let text = self.bits(text);
            let code = self.binary_with(BinOp::Sub, text, ONE_ASCII_CHARACTER);
            let is_character = self.compare_with(Compare::UnsignedLt, code, 0x80);
            self.guard(is_character, slow);
            code
        });
        let order = self.binary(BinOp::Sub, left, right);
        self.give(merge, &Held::new(Repr::Int, &[order]));
    }
}

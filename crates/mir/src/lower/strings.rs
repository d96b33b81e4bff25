//! The inline paths of strings: lengths, single ASCII characters, and comparisons of short strings.

use super::builder::{Held, Lowerer, Merge, access};
use crate::ir::{Access, BinOp, Block, Compare, Places, Ty, Value};
use meguru_cir::ir::Var;
use meguru_cir::types::Repr;
use meguru_runtime::abi::{self, string};

const ONE_ASCII_CHARACTER: u64 = abi::SHORT_ASCII | 1 << 56;

impl Lowerer<'_> {
    fn heap_length(&mut self, text: Value, offset: i32) -> Value {
        self.load(text, Access { offset, bytes: 4, places: Places::IMMUTABLE, is_length: true }, Ty::Int)
    }

    fn short_length(&mut self, text: Value) -> Value {
        let top = self.binary_with(BinOp::Shr, text, 56);
        self.binary_with(BinOp::And, top, abi::SHORT_STRING_CAPACITY as u64)
    }

    /// Runs `on` for a string on the heap, and for a short ASCII one, each with its length at `offset`.
    fn on_both_forms(&mut self, text: Value, offset: i32, slow: Block, on: impl Fn(&mut Self, Value, bool)) {
        let (is_on_heap, short) = (self.is_pointer(text), self.new_block(&[], false));
        self.guard(is_on_heap, short);
        let length = self.heap_length(text, offset);
        on(self, length, true);
        self.enter(short);
        let is_ascii = self.compare_with(Compare::Lt, text, abi::SHORT_UNICODE);
        self.guard(is_ascii, slow);
        let length = self.short_length(text);
        on(self, length, false);
    }

    pub fn string_length(&mut self, text: Var, merge: Merge, slow: Block) {
        let text = self.bits(text);
        self.on_both_forms(text, string::LENGTH, slow, |this, length, _| this.give(merge, &Held::new(Repr::Int, &[length])));
    }

    pub fn short_byte_length(&mut self, text: Var, merge: Merge, slow: Block) {
        let text = self.bits(text);
        let is_short = self.compare_with(Compare::Lt, text, 0);
        self.guard(is_short, slow);
        let length = self.short_length(text);
        self.give(merge, &Held::new(Repr::Int, &[length]));
    }

    fn with_ascii_byte(&mut self, args: &[Var], slow: Block, then: impl Fn(&mut Self, Value)) {
        let (text, index) = (self.bits(args[0]), self.bits(args[1]));
        self.on_both_forms(text, string::ASCII_LENGTH, slow, |this, length, is_on_heap| {
            let is_inside = this.compare(Compare::UnsignedLt, index, length);
            this.guard(is_inside, slow);
            let byte = if is_on_heap {
                let data = this.load(text, access(string::DATA, Places::IMMUTABLE), Ty::Int);
                let address = this.binary(BinOp::Add, data, index);
                this.load(address, Access { offset: 0, bytes: 1, places: Places::IMMUTABLE, is_length: true }, Ty::Int)
            } else {
                let bits = this.binary_with(BinOp::Shl, index, 3);
                let shifted = this.binary(BinOp::Shr, text, bits);
                this.binary_with(BinOp::And, shifted, 0xFF)
            };
            then(this, byte);
        });
    }

    pub fn character_code(&mut self, args: &[Var], merge: Merge, slow: Block) {
        self.with_ascii_byte(args, slow, |this, byte| this.give(merge, &Held::new(Repr::Int, &[byte])));
    }

    pub fn character(&mut self, args: &[Var], merge: Merge, slow: Block) {
        self.with_ascii_byte(args, slow, |this, byte| {
            let word = this.binary_with(BinOp::Or, byte, ONE_ASCII_CHARACTER);
            this.give(merge, &Held::new(Repr::Word, &[word]));
        });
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

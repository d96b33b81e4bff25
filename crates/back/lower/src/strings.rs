//! The inline paths of strings: lengths, single characters, and comparisons of short strings.

use super::builder::{Held, Lowerer, Merge};
use meguru_abi::{self as abi, BuiltinId, decoded, string};
use meguru_cir::ir::Var;
use meguru_cir::types::Repr;
use meguru_mir::build::Build;
use meguru_mir::ir::{Access, BinOp, Block, BoxCall, Compare, Op, Places, Ty, Value};

const ONE_ASCII_CHARACTER: u64 = abi::SHORT_ASCII | 1 << 56;

impl Lowerer<'_> {
    /// A field of a string on the heap, or what stands in for it in the world. Both forms are read without a branch: so
    /// nothing is mispredicted, and a loop over one string can hoist it all.
    fn string_field(&mut self, text: Value, offset: i32, bytes: u8) -> Value {
        const STRIDE_BITS: u64 = 4;
        let (is_on_heap, world, top) = (self.is_pointer(text), self.world(), self.binary_with(BinOp::Shr, text, 56));
        let first_top = (abi::SHORT_ASCII as i64) >> 56;
        let start = i64::from(abi::world::SHORT_FIELDS - string::ASCII_LENGTH) - (first_top << STRIDE_BITS);
        let scaled = self.binary_with(BinOp::Shl, top, STRIDE_BITS);
        let in_world = self.binary(BinOp::Add, world, scaled);
        let stand_in = self.binary_with(BinOp::Add, in_world, start as u64);
        let object = self.select(is_on_heap, text, stand_in);
        self.load(object, Access { offset, bytes, places: Places::IMMUTABLE, is_length: bytes < 8 }, Ty::Int)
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
        let length = self.string_field(text, string::LENGTH, 4);
        self.give(merge, &Held::new(Repr::Int, &[length]));
    }

    pub fn short_byte_length(&mut self, text: Var, merge: Merge, slow: Block) {
        let text = self.bits(text);
        let is_short = self.compare_with(Compare::Lt, text, 0);
        self.guard(is_short, slow);
        let length = self.short_length(text);
        self.give(merge, &Held::new(Repr::Int, &[length]));
    }

    fn ascii_byte(&mut self, place: [Var; 2], slow: Block) -> Value {
        let [text, index] = place.map(|operand| self.bits(operand));
        let (length, data) =
            (self.string_field(text, string::ASCII_LENGTH, 4), self.string_field(text, string::DATA, 8));
        let is_inside = self.compare(Compare::UnsignedLt, index, length);
        self.guard(is_inside, slow);
        let address = self.binary(BinOp::Add, data, index);
        self.emit(Op::BoxCall(BoxCall::StringByte), &[address, text], &[Ty::Int])[0]
    }

    /// The code point from the table of a string beyond ASCII, if it is there and below `limit`.
    fn decoded_code(&mut self, place: [Var; 2], limit: u64, slow: Block) -> Value {
        let [text, index] = place.map(|operand| self.bits(operand));
        let is_on_heap = self.is_pointer(text);
        self.guard(is_on_heap, slow);
        // The bytes of a string without a buffer lie where the table would be.
        let data = self.load(text, Access::word(string::DATA, Places::IMMUTABLE), Ty::Int);
        let tail = self.binary_with(BinOp::Add, text, string::TAIL as u64);
        let has_buffer = self.binary(BinOp::Xor, data, tail);
        self.guard(has_buffer, slow);
        let length = self.load(text, Access { bytes: 4, ..Access::word(decoded::LENGTH, Places::VOLATILE) }, Ty::Int);
        let is_decoded = self.compare(Compare::UnsignedLt, index, length);
        self.guard(is_decoded, slow);
        let units = self.load(text, Access::word(decoded::UNITS, Places::VOLATILE), Ty::Int);
        let offset = self.binary_with(BinOp::Shl, index, 1);
        let address = self.binary(BinOp::Add, units, offset);
        let code = self.load(address, Access { bytes: 2, ..Access::word(0, Places::VOLATILE) }, Ty::Int);
        let is_below = self.compare_with(Compare::UnsignedLt, code, limit);
        self.guard(is_below, slow);
        code
    }

    pub fn character_code(&mut self, place: [Var; 2], merge: Merge, slow: Block) {
        let other = self.cold_block();
        let byte = self.ascii_byte(place, other);
        self.give(merge, &Held::new(Repr::Int, &[byte]));
        self.enter(other);
        let code = self.decoded_code(place, decoded::TOO_WIDE.into(), slow);
        self.give(merge, &Held::new(Repr::Int, &[code]));
    }

    fn give_character(&mut self, merge: Merge, ascii_code: Value) {
        let word = self.binary_with(BinOp::Or, ascii_code, ONE_ASCII_CHARACTER);
        self.give(merge, &Held::new(Repr::Word, &[word]));
    }

    pub fn ascii_character(&mut self, place: [Var; 2], merge: Merge, slow: Block) {
        let byte = self.ascii_byte(place, slow);
        self.give_character(merge, byte);
    }

    pub fn character(&mut self, place: [Var; 2], merge: Merge, slow: Block) {
        let other = self.cold_block();
        self.ascii_character(place, merge, other);
        self.enter(other);
        let code = self.decoded_code(place, 0x80, slow);
        self.give_character(merge, code);
    }

    /// Goes on if the string is one ASCII character, and gives its code.
    fn only_code(&mut self, text: Var, slow: Block) -> Value {
        let text = self.bits(text);
        let code = self.binary_with(BinOp::Sub, text, ONE_ASCII_CHARACTER);
        let is_character = self.compare_with(Compare::UnsignedLt, code, 0x80);
        self.guard(is_character, slow);
        code
    }

    pub fn index_by_table(&mut self, [_, wanted, table]: [Var; 3], merge: Merge, slow: Block) {
        let table = self.bits(table);
        let entries = self.load(table, Access::word(string::DATA, Places::IMMUTABLE), Ty::Int);
        let code = self.only_code(wanted, slow);
        let address = self.binary(BinOp::Add, entries, code);
        let entry = self.load(address, Access { bytes: 1, ..Access::word(0, Places::VOLATILE) }, Ty::Int);
        let position = self.binary_with(BinOp::Sub, entry, 1);
        self.give(merge, &Held::new(Repr::Int, &[position]));
    }

    pub fn substring(&mut self, [text, from, to]: [Var; 3], merge: Merge, slow: Block) {
        let (start, end, longer) = (self.bits(from), self.bits(to), self.new_block(&[], false));
        let length = self.binary(BinOp::Sub, end, start);
        let is_one = self.compare_with(Compare::Eq, length, 1);
        self.guard(is_one, longer);
        self.character([text, from], merge, slow);
        // If the length turns out to be 1, this goes away; if not, the call is no rarity.
        self.enter(longer);
        let args = [self.bits(text), start, end];
        let piece = self.call_extern(BuiltinId::STRING_SUBSTRING, &args);
        self.give(merge, &piece);
    }

    /// A short string has one form, so only two strings on the heap, of one length, need a closer look.
    pub fn string_equal(&mut self, texts: [Var; 2], merge: Merge, slow: Block) {
        let [left, right] = texts.map(|text| self.bits(text));
        let decided = self.new_block(&[], false);
        self.function.blocks[slow].is_cold = false;
        let [left_length, right_length] = [left, right].map(|text| {
            let is_on_heap = self.is_pointer(text);
            self.guard(is_on_heap, decided);
            self.load(
                text,
                Access { offset: string::LENGTH, bytes: 4, places: Places::IMMUTABLE, is_length: true },
                Ty::Int,
            )
        });
        let is_as_long = self.compare(Compare::Eq, left_length, right_length);
        self.guard(is_as_long, decided);
        let same = self.compare(Compare::Eq, left, right);
        self.branch(same, decided, slow);
        self.enter(decided);
        let same = self.compare(Compare::Eq, left, right);
        self.give(merge, &Held::new(Repr::Bool, &[same]));
    }

    /// Two single ASCII characters are ordered as their words are. What is compared with one is nearly always another.
    pub fn compare_characters(&mut self, texts: [Var; 2], merge: Merge, slow: Block) {
        self.function.blocks[slow].is_cold = texts.iter().any(|&text| {
            let text = self.bits(text);
            self.function.bits(text).is_some_and(|word| word >> 56 == ONE_ASCII_CHARACTER >> 56)
        });
        let [left, right] = texts.map(|text| self.only_code(text, slow));
        let order = self.binary(BinOp::Sub, left, right);
        self.give(merge, &Held::new(Repr::Int, &[order]));
    }
}

//! Searches of a constant string, such as `"0123456789abcdef".indexOf(digit)`. For one character, that is a table.

use super::expand::Expander;
use meguru_abi::BuiltinId;
use meguru_cir::ir::{BinaryOp, Emit, Literal, Op, Var};
use meguru_cir::types::Type;

const ASCII_CHARACTERS: u8 = 128;

impl Expander<'_, '_> {
    /// A string with a character for each of ASCII, whose code is one more than the position of that in `text`.
    pub fn table_of_positions(&mut self, text: Var) -> Option<Var> {
        let Some(Literal::String(text)) = self.constants.get(&text) else { return None };
        if text.chars().count() >= ASCII_CHARACTERS.into() {
            return None;
        }
        let entry = |code: u8| text.chars().position(|other| other == code.into()).map_or(0, |at| at as u8 + 1);
        let table = (0..ASCII_CHARACTERS).map(|code| char::from(entry(code))).collect();
        Some(self.literal(Literal::String(table)))
    }

    /// `method` is `indexOf` or `contains`. The operands are the text, what is wanted, and the table.
    pub fn search_by_table(&mut self, method: BuiltinId, operands: [Var; 3]) -> Option<Var> {
        let position = self.giving(Op::builtin(BuiltinId::STRING_INDEX_BY_TABLE), &operands, Type::INT)?;
        if method == BuiltinId::STRING_INDEX_OF {
            return Some(position);
        }
        let missing = self.int(-1);
        Some(self.typed(Op::Integer(BinaryOp::Lt), &[missing, position], Type::BOOL))
    }
}

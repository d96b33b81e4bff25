//! What a branch tells the blocks after it, and the branches that are simpler or decided for what is known.

use super::{Expression, Numbering, Undo, is_top_byte};
use crate::graph::Incoming;
use crate::ir::{BinOp, Block, Compare, Edge, Op, Terminator, Value};

impl Numbering<'_> {
    pub(super) fn learn_from_edge(&mut self, block: Block) {
        let [Incoming { from, .. }] = self.graph.incoming[block][..] else { return };
        let Terminator::Branch { value, ref cases, ref edges } = self.function.blocks[from].terminator else { return };
        // The edges may have changed places since the graph was built.
        let case = cases.iter().zip(edges).find(|(_, edge)| edge.target == block).map(|(&case, _)| case);
        match (case, &cases[..]) {
            (Some(case), _) => self.settle(value, case),
            (None, [0]) if self.is_boolean(value) => self.settle(value, 1),
            (None, &[case]) => {
                let (case, no) = (self.function.int(case), self.function.int(0));
                self.remember(Expression::new(Op::Compare(Compare::Eq), &[value, case]), no);
            }
            _ => {}
        }
    }

    fn settle(&mut self, value: Value, bits: u64) {
        if self.function.values[value].constant.is_some() || self.settled[value].is_some() {
            return;
        }
        self.settled[value] = Some(self.function.int(bits));
        self.undo.push(Undo::Settled(value));
        if bits != 1 {
            return;
        }
        match self.definition(value) {
            Some((Op::Compare(Compare::Eq), &[left, right])) if let Some(constant) = self.function.bits(right) => {
                self.settle(left, constant)
            }
            Some((Op::BinOp(BinOp::And), &[left, right])) if self.is_boolean(value) => {
                self.settle(left, 1);
                self.settle(right, 1);
            }
            _ => {}
        }
    }

    pub(super) fn simplify_branch(&mut self, terminator: &mut Terminator) {
        let Terminator::Branch { value, cases, edges } = terminator else { return };
        let [case] = &mut cases[..] else { return };
        while let Some(operand) = self.branch_on_operand(*value, case, edges) {
            *value = self.resolve(operand);
        }
        if *case == 1 && self.is_boolean(*value) {
            *case = 0;
            edges.swap(0, 1);
        }
        if self.is_known_to_differ(*value, *case) {
            *value = self.function.int(!*case);
        }
    }

    /// Gives an operand of `value` that the branch can test in its place, having changed the case and edges to suit.
    fn branch_on_operand(&self, value: Value, case: &mut u64, edges: &mut [Edge]) -> Option<Value> {
        let (op, &[operand, constant]) = self.definition(value)? else { return None };
        let bits = self.function.bits(constant)?;
        match op {
            Op::BinOp(BinOp::Xor) => *case ^= bits,
            // A character is compared by its byte.
            Op::BinOp(BinOp::Or) if is_top_byte(bits) && *case & bits == bits && self.is_small(operand) => {
                *case ^= bits
            }
            Op::BinOp(BinOp::Add) if self.is_boolean(operand) => *case = case.wrapping_sub(bits),
            Op::Compare(Compare::Eq) if *case <= 1 => {
                if *case == 0 {
                    edges.swap(0, 1);
                }
                *case = bits;
            }
            _ => return None,
        }
        Some(operand)
    }

    fn is_known_to_differ(&mut self, value: Value, case: u64) -> bool {
        let (constant, zero) = (self.function.int(case), self.function.int(0));
        let differs_in_sign = case as i64 <= 0 && self.known_answer(Compare::Lt, zero, value) == Some(true);
        differs_in_sign || self.known(Op::Compare(Compare::Eq), &[value, constant]) == Some(zero)
    }
}

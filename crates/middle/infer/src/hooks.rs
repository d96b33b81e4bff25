//! Expands an operator for the operands whose class defines it.

use super::expand::Expander;
use meguru_abi::ClassId;
use meguru_cir::ir::{BinaryOp, Emit, Error, ErrorKind, Var};
use meguru_cir::program::DefId;
use meguru_cir::rules;
use meguru_cir::types::{Test, Type};

/// How the operator is expanded for all other operands.
type Plain<'a, T> = &'a dyn Fn(&mut T, [Var; 2]) -> Option<Var>;

struct Hook {
    /// Which operand may be of the class.
    side: usize,
    class: ClassId,
    def: DefId,
}

impl Expander<'_, '_> {
    /// A program that makes no object of such a class gets only the code of `plain`.
    pub fn hooked(&mut self, op: BinaryOp, operands: [Var; 2], plain: Plain<Self>) -> Option<Var> {
        let mut hooks = Vec::new();
        for (side, operand) in operands.into_iter().enumerate() {
            if !self.ty(operand).has_objects() {
                continue;
            }
            for (class, def) in self.program.operator_hooks(op) {
                if !self.passing(operand, Test::Native(class)).is_never() {
                    hooks.push(Hook { side, class, def });
                }
            }
        }
        self.try_hooks(op, operands, &hooks, plain)
    }

    fn try_hooks(&mut self, op: BinaryOp, operands: [Var; 2], hooks: &[Hook], plain: Plain<Self>) -> Option<Var> {
        let Some((hook, others)) = hooks.split_first() else { return plain(self, operands) };
        self.split(operands[hook.side], Test::Native(hook.class), |this, narrowed, is_of_class| {
            let mut operands = operands;
            operands[hook.side] = narrowed;
            if !is_of_class {
                return this.try_hooks(op, operands, others, plain);
            }
            let result = this.call_function(hook.def.into(), &operands)?;
            if op == BinaryOp::Eq || !rules::is_comparison(op) {
                return Some(result);
            }
            let error = || Error::new(ErrorKind::TypeError, "an order is a number, not {type}");
            let (order, zero) = (this.require(result, Test::Primitive(Type::NUMBER), error)?, this.int(0));
            this.binary(op, order, zero)
        })
    }
}

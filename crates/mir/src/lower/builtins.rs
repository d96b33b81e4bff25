//! Lowers calls of built-ins. The commonest have a fast path inline, and call the runtime for the rest of their cases.

use super::builder::{Held, Lowerer, Merge};
use crate::ir::{Block, Callee, Op, Ty, TypeOp, Values};
use meguru_cir::ir::{Builtin, Node};
use meguru_cir::types::Repr;
use meguru_runtime::signature;

impl<'m> Lowerer<'m> {
    pub fn builtin(&mut self, node: &'m Node, builtin: &'static Builtin) -> Held {
        let args = &node.args[..];
        let math = |this: &mut Self, steps: &[TypeOp]| {
            steps.iter().fold(this.get(args[0]), |value, &op| match op {
                TypeOp::ToInt => Held::new(Repr::Int, &[this.compute(Op::TypeOp(op), &value.values, Ty::Int)]),
                _ => Held::new(Repr::Float, &[this.compute(Op::TypeOp(op), &value.values, Ty::Float)]),
            })
        };
        match builtin.name {
            // These two are not calls at all: one gives a borrowed element, and the other takes null.
            "array_get" => self.array_get(args[0], args[1], self.wanted(node)),
            "string_equal" => self.fast_path(node, builtin, |this, merge, slow| this.string_equal(args, merge, slow)),
            "array_length" => self.array_length(args[0]),
            _ if !self.wants_fast_paths => self.call_runtime(node, builtin),
            "array_new" if let Some(kind) = node.dst.and_then(|array| self.expected_kind(array)) => {
                let args = [self.int(kind), self.bits(args[0])];
                self.call_extern("array_of_kind", &args)
            }
            "array_is_empty" => self.array_is_empty(args[0]),
            "array_set" => self.fast_path(node, builtin, |this, merge, slow| this.array_set(args, merge, slow)),
            "array_push" => self.fast_path(node, builtin, |this, merge, slow| this.array_push(args, merge, slow)),
            "array_pop" => self.fast_path(node, builtin, |this, merge, slow| this.array_pop(args[0], merge, slow)),
            "string_length" => {
                self.fast_path(node, builtin, |this, merge, slow| this.string_length(args[0], merge, slow))
            }
            "string_char_at" | "string_char_at_byte" => {
                self.fast_path(node, builtin, |this, merge, slow| this.character(args, merge, slow))
            }
            "string_char_code_at" => {
                self.fast_path(node, builtin, |this, merge, slow| this.character_code(args, merge, slow))
            }
            "string_substring" => self.fast_path(node, builtin, |this, merge, slow| this.substring(args, merge, slow)),
            "string_compare" => {
                self.fast_path(node, builtin, |this, merge, slow| this.compare_characters(args, merge, slow))
            }
            "string_byte_length" => {
                self.fast_path(node, builtin, |this, merge, slow| this.short_byte_length(args[0], merge, slow))
            }
            "float_to_float" => math(self, &[]),
            "float_sqrt" => math(self, &[TypeOp::Sqrt]),
            "float_abs" => math(self, &[TypeOp::Abs]),
            "float_to_integer" => math(self, &[TypeOp::ToInt]),
            "float_floor" => math(self, &[TypeOp::Floor, TypeOp::ToInt]),
            "float_ceil" => math(self, &[TypeOp::Ceil, TypeOp::ToInt]),
            _ => self.call_runtime(node, builtin),
        }
    }

    /// `fast` gives the result, or goes to the block that calls the runtime, which is cold unless it says otherwise.
    fn fast_path(
        &mut self,
        node: &'m Node,
        builtin: &'static Builtin,
        fast: impl FnOnce(&mut Self, Merge, Block),
    ) -> Held {
        self.merge(self.wanted(node), |this, merge| {
            let slow = this.cold_block();
            fast(this, merge, slow);
            this.enter(slow);
            let result = this.call_runtime(node, builtin);
            this.give(merge, &result);
        })
    }

    fn call_runtime(&mut self, node: &'m Node, builtin: &'static Builtin) -> Held {
        let mut args = Values::new();
        for (index, param) in builtin.params.iter().enumerate() {
            // The one argument that a node leaves out is its own site.
            let Some(&arg) = node.args.get(index) else {
                args.push(self.site(None));
                continue;
            };
            match param.ty {
                ty if ty.words() == 2 => args.extend(self.get_as(arg, Repr::Pair).values),
                signature::Ty::Bool => args.push(self.get_as(arg, Repr::Bool).bits()),
                _ => args.push(self.get_as(arg, Repr::Pair).bits()),
            }
        }
        self.invoke(node, Callee::Extern(builtin), &args, &[Ty::Int; 2], Repr::Pair)
    }
}

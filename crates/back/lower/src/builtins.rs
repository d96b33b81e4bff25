//! Lowers calls of built-ins. The commonest have a fast path inline, and call the runtime for the rest of their cases.

use super::builder::{Held, Lowerer, Merge};
use meguru_abi::{BuiltinId, signature};
use meguru_cir::ir::{Control, Node, Operands};
use meguru_cir::types::Repr;
use meguru_mir::build::Build;
use meguru_mir::ir::{Block, Op, Places, Safepoint, Ty, TypeOp, Values};

impl<'m> Lowerer<'m> {
    pub fn builtin(&mut self, node: &'m Node, builtin: BuiltinId) -> Held {
        let args = &node.args[..];
        let math = |this: &mut Self, steps: &[TypeOp]| {
            steps.iter().fold(this.get(args.subject()), |value, &op| match op {
                TypeOp::ToInt => Held::new(Repr::Int, &[this.compute(Op::TypeOp(op), &value.values, Ty::Int)]),
                _ => Held::new(Repr::Float, &[this.compute(Op::TypeOp(op), &value.values, Ty::Float)]),
            })
        };
        match builtin {
            // These two are not calls at all: one gives a borrowed element, and the other takes null.
            BuiltinId::ARRAY_GET => self.array_get(args.named(), self.wanted(node)),
            BuiltinId::STRING_EQUAL => {
                self.fast_path(node, builtin, |this, merge, slow| this.string_equal(args.named(), merge, slow))
            }
            BuiltinId::ARRAY_LENGTH => self.array_length(args.subject()),
            _ if !self.wants_fast_paths => self.call_runtime(node, builtin),
            BuiltinId::ARRAY_NEW
                if let Some(array) = node.dst
                    && let Some(kind) = self.expected_kind(array) =>
            {
                self.array_new(node, array, kind)
            }
            BuiltinId::ARRAY_IS_EMPTY => self.array_is_empty(args.subject()),
            BuiltinId::ARRAY_SET => {
                self.fast_path(node, builtin, |this, merge, slow| this.array_set(args.named(), merge, slow))
            }
            BuiltinId::ARRAY_PUSH => {
                self.fast_path(node, builtin, |this, merge, slow| this.array_push(args.named(), merge, slow))
            }
            BuiltinId::ARRAY_POP => {
                self.fast_path(node, builtin, |this, merge, slow| this.array_pop(args.subject(), merge, slow))
            }
            BuiltinId::STRING_LENGTH => {
                self.fast_path(node, builtin, |this, merge, slow| this.string_length(args.subject(), merge, slow))
            }
            BuiltinId::STRING_CHAR_AT => {
                self.fast_path(node, builtin, |this, merge, slow| this.character(args.named(), merge, slow))
            }
            BuiltinId::STRING_CHAR_AT_BYTE => {
                self.fast_path(node, builtin, |this, merge, slow| this.ascii_character(args.named(), merge, slow))
            }
            BuiltinId::STRING_INDEX_BY_TABLE => {
                self.fast_path(node, builtin, |this, merge, slow| this.index_by_table(args.named(), merge, slow))
            }
            BuiltinId::MAP_LENGTH => self.map_length(args.subject()),
            BuiltinId::MAP_IS_EMPTY => self.map_is_empty(args.subject()),
            BuiltinId::MAP_GET_INT | BuiltinId::MAP_GET_STRING => {
                self.fast_path(node, builtin, |this, merge, slow| this.map_get(args.named(), merge, slow))
            }
            BuiltinId::MAP_HAS_INT | BuiltinId::MAP_HAS_STRING => {
                self.fast_path(node, builtin, |this, merge, slow| this.map_has(args.named(), merge, slow))
            }
            BuiltinId::MAP_SET_INT | BuiltinId::MAP_SET_STRING => {
                self.fast_path(node, builtin, |this, merge, slow| this.map_set(args.named(), merge, slow))
            }
            BuiltinId::STRING_CHAR_CODE_AT => {
                self.fast_path(node, builtin, |this, merge, slow| this.character_code(args.named(), merge, slow))
            }
            BuiltinId::STRING_SUBSTRING => {
                self.fast_path(node, builtin, |this, merge, slow| this.substring(args.named(), merge, slow))
            }
            BuiltinId::STRING_COMPARE => {
                self.fast_path(node, builtin, |this, merge, slow| this.compare_characters(args.named(), merge, slow))
            }
            BuiltinId::STRING_BYTE_LENGTH => {
                self.fast_path(node, builtin, |this, merge, slow| this.short_byte_length(args.subject(), merge, slow))
            }
            BuiltinId::FLOAT_TO_FLOAT => math(self, &[]),
            BuiltinId::FLOAT_SQRT => math(self, &[TypeOp::Sqrt]),
            BuiltinId::FLOAT_ABS => math(self, &[TypeOp::Abs]),
            BuiltinId::FLOAT_TO_INTEGER => math(self, &[TypeOp::ToInt]),
            BuiltinId::FLOAT_FLOOR => math(self, &[TypeOp::Floor, TypeOp::ToInt]),
            BuiltinId::FLOAT_CEIL => math(self, &[TypeOp::Ceil, TypeOp::ToInt]),
            _ => self.call_runtime(node, builtin),
        }
    }

    /// `fast` gives the result, or goes to the block that calls the runtime, which is cold unless it says otherwise.
    fn fast_path(&mut self, node: &'m Node, builtin: BuiltinId, fast: impl FnOnce(&mut Self, Merge, Block)) -> Held {
        self.merge(self.wanted(node), |this, merge| {
            let slow = this.cold_block();
            fast(this, merge, slow);
            this.enter(slow);
            let result = this.call_runtime(node, builtin);
            this.give(merge, &result);
        })
    }

    /// The runtime does not collect cycles while it makes an object, so code that has it make tracked ones must.
    pub fn collect_before_making(&mut self, node: &Node) {
        if node.dst.is_some_and(|dst| self.module.may_be_tracked(self.ty(dst))) {
            self.emit(Op::Safepoint(Safepoint::Collect), &[], &[]);
        }
    }

    fn call_runtime(&mut self, node: &'m Node, builtin: BuiltinId) -> Held {
        if !self.module.program.catalog[builtin].result.may_be_element() {
            self.collect_before_making(node);
        }
        let mut args = Values::new();
        for (index, param) in self.module.program.catalog[builtin].params.iter().enumerate() {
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
        let mut call = self.extern_call(builtin);
        if call.writes == Places::ARRAYS {
            call.writes = self.places_of_array(node.subject());
        }
        self.invoke(node, call, &args, &[Ty::Int; 2], Repr::Pair)
    }

    pub fn run_frame(&mut self, node: &'m Node, control: Control) -> Held {
        self.collect_before_making(node);
        let frame = self.bits(node.subject());
        let args: &[_] = match control {
            Control::Reset { tag, multi_shot } => &[frame, self.int(tag.0 as u64), self.int(multi_shot.into())],
            Control::Shift { tag } => &[frame, self.int(tag.0 as u64)],
            Control::Spawn => &[frame],
        };
        self.invoke(node, self.extern_call(control.builtin()), args, &[Ty::Int; 2], Repr::Pair)
    }
}

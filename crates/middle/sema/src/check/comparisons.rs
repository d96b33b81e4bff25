//! Warns of an `==` or `!=` whose answer follows from the types alone.

use super::flow::Walk;
use super::problem::Problem;
use meguru_abi::BuiltinId;
use meguru_cir::ir::{BinaryOp, Member, Node, Op, UnaryOp, Var};
use meguru_cir::types::{Shape, Type};

/// The methods that give null, and not `None`, if there is nothing.
const GIVING_NULL: [&str; 2] = ["get", "pop"];

impl<'p> Walk<'_, 'p> {
    pub fn expect_comparable(&mut self, node: &Node, op: BinaryOp) {
        let [left, right] = node.operands();
        // The resolver explains `not a == b`, and two literals are compared only on purpose.
        let is_negation = matches!(self.source_of(left), Some(Op::Unary(UnaryOp::Not)));
        if is_negation || [left, right].iter().all(|&side| matches!(self.source_of(side), Some(Op::Const(_)))) {
            return;
        }
        if let Some((why, help)) = self.why_unequal(left, right).or_else(|| self.why_unequal(right, left)) {
            self.report(node.span, Problem::Decided { outcome: op == BinaryOp::Ne, why, help });
        }
    }

    fn source_of(&self, operand: Var) -> Option<&'p Op> {
        self.assignments.temporary(operand).map(|node| &node.op)
    }

    fn why_unequal(&mut self, one: Var, other: Var) -> Option<(String, &'static str)> {
        let (ty, other_ty) = (self.types[one], self.types[other]);
        if let Some(kind) = self.new_collection(one) {
            let help = "compare the elements with `a.equals(b)`, or test `isEmpty()`";
            return Some((format!("a new {kind} is equal only to itself"), help));
        }
        if self.is_option(ty) && self.source_of(one).is_some() {
            if let Some(Op::Make(Shape::Variant(id))) = self.source_of(one)
                && self.context.program.variants[*id].fields.is_empty()
                && other_ty.may_be(Type::UNKNOWN)
                && self.is_never_none(other)
            {
                return Some(("nothing here is ever `None`".into(), "what is missing is null: compare with `null`"));
            }
            // An annotated result may be null, though its type does not show it.
            if other_ty == Type::NULL && self.is_library_call(one) {
                return Some(("an Option is never null".into(), "compare with `None`"));
            }
        }
        if !self.are_unrelated(ty, other_ty) {
            return None;
        }
        let help = if self.is_option(ty) || self.is_option(other_ty) {
            "compare with `Some(value)`, or take the value out with `if let Some(value) = ...`"
        } else if ty.with(other_ty).may_be(Type::STRING) && ty.with(other_ty).may_be(Type::NUMBER) {
            "`==` never converts: use `text.toInteger()` or `number.toString()`"
        } else {
            "`==` never converts, so give both sides one type"
        };
        let values = &self.context.values;
        Some((format!("{} is never equal to {}", values.describe(ty), values.describe(other_ty)), help))
    }

    fn new_collection(&self, operand: Var) -> Option<&'static str> {
        let node = self.assignments.temporary(operand).filter(|_| !self.assignments.several(operand))?;
        match (&node.op, node.args.first().and_then(|&copied| self.source_of(copied))) {
            (Op::Copy, Some(Op::Intrinsic(BuiltinId::ARRAY_NEW))) => Some("array"),
            (Op::Copy, Some(Op::Intrinsic(BuiltinId::MAP_NEW))) => Some("map"),
            _ => None,
        }
    }

    fn is_option(&mut self, ty: Type) -> bool {
        let program = self.context.program;
        let option = program.variants[program.library_variant("None")].owner;
        let is_option = |shape: &Shape| matches!(shape, Shape::Variant(id) if program.variants[*id].owner == option);
        !ty.may_be(Type::NULL)
            && self.for_all(ty, |values, atom| is_option(values.table.shape(atom)).then_some(())).is_some()
    }

    fn is_library_call(&self, operand: Var) -> bool {
        matches!(self.source_of(operand), Some(Op::Member(Member::Method(name))) if !self.vocabulary().methods.contains(name))
    }

    fn is_never_none(&self, operand: Var) -> bool {
        let may_make_one = match self.source_of(operand) {
            Some(Op::Member(Member::Method(name))) => !GIVING_NULL.contains(&name.as_str()),
            Some(Op::CallFunction(func)) => self.context.program.in_library(self.context.program.defs[func.def].span),
            _ => false,
        };
        !may_make_one && self.vocabulary().is_whole && !self.vocabulary().keeps_none(self.context.program)
    }

    /// A test for null is left alone, since an annotated place may hold null.
    fn are_unrelated(&self, left: Type, right: Type) -> bool {
        let (program, values) = (self.context.program, &self.context.values);
        let has_own_equality = |&atom| match values.table.shape(atom) {
            Shape::Native(class) => {
                program.catalog.class(*class).has_equality
                    || program.operator_hooks(BinaryOp::Eq).iter().any(|hook| hook.0 == *class)
            }
            Shape::Instance(id) => program.in_library(program.boxes[*id].span),
            _ => false,
        };
        let is_plain = |ty: Type| {
            !ty.is(Type::NULL) && !ty.may_be(Type::UNKNOWN) && !values.table.atoms_of(ty).iter().any(has_own_equality)
        };
        let are_numbers = left.may_be(Type::NUMBER) && right.may_be(Type::NUMBER);
        is_plain(left) && is_plain(right) && !are_numbers && !values.related(left, right)
    }
}

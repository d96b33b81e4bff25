//! Expands operators and conditions.

use super::expand::{Evidence, Expander};
use meguru_abi::{self as abi, BuiltinId, class};
use meguru_cir::ir::{BinaryOp, Emit, Error, ErrorKind, Literal, Member, Op, UnaryOp, Var};
use meguru_cir::program::Helper;
use meguru_cir::rules;
use meguru_cir::rules::CONDITION;
use meguru_cir::types::{Annotation, Shape, Test, Type};

/// Up to here, every integer is a float too.
const EXACT_FLOATS: u64 = 1 << f64::MANTISSA_DIGITS;

/// The errors of operators each describe one operand, in a fixed order, so that no text depends on what is inferred.
fn wrong_operand(op: BinaryOp, side: &str) -> Error {
    let takes = match op {
        BinaryOp::Add => "numbers or a string",
        _ if rules::is_comparison(op) => "numbers, strings or tuples",
        _ if rules::takes_only_integers(op) => "integers",
        _ => "numbers",
    };
    Error::new(ErrorKind::TypeError, format!("`{}` takes {takes}, but its {side} side is {{type}}", op.symbol()))
}

fn incomparable(op: BinaryOp, left: &str) -> Error {
    Error::new(ErrorKind::TypeError, format!("`{}` cannot compare {left} with {{type}}", op.symbol()))
}

impl Expander<'_, '_> {
    pub fn annotated(&mut self, value: Var, annotation: Annotation) -> Option<Var> {
        let passing = self.passing(value, annotation.test).with(self.ty(value).only(Type::NULL));
        self.expect(value, passing, || {
            Error::new(ErrorKind::TypeError, format!("{} must be {}, not {{type}}", annotation.place, annotation.name))
        })
    }

    pub fn truthy(&mut self, value: Var) -> Option<Var> {
        let error =
            || Error::new(ErrorKind::TypeError, "a condition must be a boolean, a number or a string, not {type}");
        let value = self.require(value, Test::Primitive(CONDITION), error)?;
        self.split(value, Test::Primitive(Type::BOOL), |this, value, is_boolean| match this.ty(value) {
            _ if is_boolean => Some(value),
            Type::INT => {
                let zero = this.int(0);
                Some(this.typed(Op::Integer(BinaryOp::Ne), &[value, zero], Type::BOOL))
            }
            _ => this.call_builtin(BuiltinId::TRUTHY, &[value]),
        })
    }

    fn not(&mut self, condition: Var) -> Var {
        if self.ty(condition) != Type::BOOL {
            return self.boolean(self.ty(condition) == Type::FALSE);
        }
        let no = self.boolean(false);
        let result = self.typed(Op::Integer(BinaryOp::Eq), &[condition, no], Type::BOOL);
        if let Some(&Evidence { subject, if_true, if_false }) = self.evidence.get(&condition) {
            self.evidence.insert(result, Evidence { subject, if_true: if_false, if_false: if_true });
        }
        result
    }

    pub fn unary(&mut self, op: UnaryOp, operand: Var) -> Option<Var> {
        let (kinds, takes, binary) = match op {
            UnaryOp::Not => return self.truthy(operand).map(|condition| self.not(condition)),
            UnaryOp::Neg => (Type::NUMBER, "a number", BinaryOp::Mul),
            UnaryOp::BitNot => (Type::INT, "an integer", BinaryOp::BitXor),
        };
        let error = || Error::new(ErrorKind::TypeError, format!("`{}` takes {takes}, not {{type}}", op.symbol()));
        let minus_one = self.literal(Literal::Int(-1));
        self.hooked(binary, [operand, minus_one], &|this, [operand, minus_one]| {
            let operand = this.require(operand, Test::Primitive(kinds), error)?;
            this.on_numbers(binary, operand, minus_one)
        })
    }

    pub fn binary(&mut self, op: BinaryOp, left: Var, right: Var) -> Option<Var> {
        let (a, b) = (self.ty(left), self.ty(right));
        match op {
            BinaryOp::Eq if a == Type::NULL || b == Type::NULL => self.equal(left, right),
            BinaryOp::Eq => self.hooked(op, [left, right], &|this, [left, right]| this.equal(left, right)),
            BinaryOp::Ne => self.binary(BinaryOp::Eq, left, right).map(|equal| self.not(equal)),
            BinaryOp::Add if a == Type::STRING || b == Type::STRING => self.concatenate(left, right),
            BinaryOp::Add if a.may_be(Type::STRING) || b.may_be(Type::STRING) => {
                self.integers_first(op, left, right, |this, left, right| this.call_library(Helper::Add, &[left, right]))
            }
            _ if rules::is_comparison(op) => {
                self.hooked(op, [left, right], &|this, [left, right]| this.order(op, left, right))
            }
            _ => self.hooked(op, [left, right], &|this, [left, right]| {
                let kinds = Test::Primitive(if rules::takes_only_integers(op) { Type::INT } else { Type::NUMBER });
                let left = this.require(left, kinds, || wrong_operand(op, "left"))?;
                let right = this.require(right, kinds, || wrong_operand(op, "right"))?;
                this.on_numbers(op, left, right)
            }),
        }
    }

    fn order(&mut self, op: BinaryOp, left: Var, right: Var) -> Option<Var> {
        let may_be_either = |ty: Type| ty.may_be(Type::NUMBER) && ty.may_be(Type::STRING);
        if may_be_either(self.ty(left)) && may_be_either(self.ty(right)) {
            let name = match op {
                BinaryOp::Lt => Helper::Less,
                BinaryOp::Le => Helper::AtMost,
                BinaryOp::Gt => Helper::Greater,
                _ => Helper::AtLeast,
            };
            return self.integers_first(op, left, right, |this, left, right| this.call_library(name, &[left, right]));
        }
        self.split(left, Test::AnyTuple, |this, left, is_tuple| {
            if !is_tuple {
                return this.order_plain_values(op, left, right);
            }
            let right = this.require(right, Test::AnyTuple, || incomparable(op, "a tuple"))?;
            let order = this.call_builtin(BuiltinId::COMPARE_TUPLES, &[left, right])?;
            let zero = this.literal(Literal::Float(0.0));
            this.float(op, order, zero)
        })
    }

    fn order_plain_values(&mut self, op: BinaryOp, left: Var, right: Var) -> Option<Var> {
        let left =
            self.require(left, Test::Primitive(Type::NUMBER.with(Type::STRING)), || wrong_operand(op, "left"))?;
        self.split(left, Test::Primitive(Type::STRING), |this, left, is_string| {
            let (kind, what) = if is_string { (Type::STRING, "a string") } else { (Type::NUMBER, "a number") };
            let right = this.require(right, Test::Primitive(kind), || incomparable(op, what))?;
            if !is_string {
                return this.on_numbers(op, left, right);
            }
            let (order, zero) = (this.call_builtin(BuiltinId::STRING_COMPARE, &[left, right])?, this.int(0));
            this.integer(op, order, zero)
        })
    }

    fn on_numbers(&mut self, op: BinaryOp, left: Var, right: Var) -> Option<Var> {
        let (a, b) = (self.ty(left), self.ty(right));
        let is_mixed = match op {
            BinaryOp::Div | BinaryOp::Rem => false,
            _ if a.may_be(Type::INT) && b.may_be(Type::INT) => a.with(b).may_be(Type::FLOAT),
            _ => rules::is_comparison(op) && (self.may_round(left) || self.may_round(right)),
        };
        if is_mixed {
            return Some(self.typed(Op::Number(op), &[left, right], rules::binary(op, a, b)));
        }
        self.integers_first(op, left, right, |this, left, right| this.float(op, left, right))
    }

    /// Whether converting the number to a float may change it.
    fn may_round(&self, number: Var) -> bool {
        match self.constants.get(&number) {
            Some(Literal::Int(value)) => value.unsigned_abs() > EXACT_FLOATS,
            _ => self.ty(number).may_be(Type::INT),
        }
    }

    /// Takes the case of two integers inline, and leaves the others to `otherwise`.
    fn integers_first(
        &mut self,
        op: BinaryOp,
        left: Var,
        right: Var,
        otherwise: impl FnOnce(&mut Self, Var, Var) -> Option<Var>,
    ) -> Option<Var> {
        let (a, b) = (self.ty(left), self.ty(right));
        if a == Type::INT && b == Type::INT {
            return self.integer(op, left, right);
        }
        if !a.may_be(Type::INT) || !b.may_be(Type::INT) {
            return otherwise(self, left, right);
        }
        let (done, not_integers) = (self.label(), self.label());
        self.merging(|this, result| {
            this.labelled(done, |this| {
                this.labelled(not_integers, |this| {
                    let [left, right] = [left, right].map(|operand| {
                        let is_integer = this.test(operand, Test::Primitive(Type::INT));
                        this.choose(is_integer, |this, is| if is { Some(()) } else { this.exit(not_integers) });
                        this.narrow(operand, Type::INT)
                    });
                    let value = this.integer(op, left, right);
                    this.give(result, value)?;
                    this.exit(done)
                })?;
                let value = otherwise(this, left, right);
                this.give(result, value)
            })
        })
    }

    fn integer(&mut self, op: BinaryOp, left: Var, right: Var) -> Option<Var> {
        self.check_divisor(op, right, Op::Integer, Literal::Int(0))?;
        if let Some(value) = self.folded(op, left, right) {
            return Some(value);
        }
        Some(self.typed(Op::Integer(op), &[left, right], rules::binary(op, Type::INT, Type::INT)))
    }

    fn float(&mut self, op: BinaryOp, left: Var, right: Var) -> Option<Var> {
        let (left, right) = (self.as_float(left), self.as_float(right));
        self.check_divisor(op, right, Op::Float, Literal::Float(0.0))?;
        if let Some(value) = self.folded(op, left, right) {
            return Some(value);
        }
        if op == BinaryOp::Rem {
            return self.call_builtin(BuiltinId::FLOAT_REMAINDER, &[left, right]);
        }
        Some(self.typed(Op::Float(op), &[left, right], rules::binary(op, Type::FLOAT, Type::FLOAT)))
    }

    /// So that a global computed from constants is a constant in its turn.
    fn folded(&mut self, op: BinaryOp, left: Var, right: Var) -> Option<Var> {
        let value = rules::fold(op, self.constants.get(&left)?, self.constants.get(&right)?)?;
        Some(self.literal(value))
    }

    pub fn as_float(&mut self, number: Var) -> Var {
        match self.constants.get(&number) {
            _ if self.ty(number) == Type::FLOAT => number,
            Some(&Literal::Int(value)) => self.literal(Literal::Float(value as f64)),
            _ => self.typed(Op::ToFloat, &[number], Type::FLOAT),
        }
    }

    fn check_divisor(&mut self, op: BinaryOp, divisor: Var, compare: fn(BinaryOp) -> Op, zero: Literal) -> Option<()> {
        let is_safe = self
            .constants
            .get(&divisor)
            .is_some_and(|constant| *constant != zero && Type::of_literal(constant) == Type::of_literal(&zero));
        if is_safe || !matches!(op, BinaryOp::Div | BinaryOp::Rem) {
            return Some(());
        }
        let zero = self.constant(zero);
        let is_zero = self.typed(compare(BinaryOp::Eq), &[divisor, zero], Type::BOOL);
        let error = Error::new(ErrorKind::DivisionByZero, format!("the right side of `{}` is zero", op.symbol()));
        self.choose(is_zero, |this, is_zero| if is_zero { this.throw(error, &[]).map(drop) } else { Some(()) })
    }

    pub fn text(&mut self, value: Var) -> Option<Var> {
        self.member(Member::Text, &[value], false)
    }

    fn concatenate(&mut self, left: Var, right: Var) -> Option<Var> {
        let is_empty =
            |this: &Self, var| matches!(this.constants.get(&var), Some(Literal::String(text)) if text.is_empty());
        if is_empty(self, left) || is_empty(self, right) {
            return self.text(if is_empty(self, left) { right } else { left });
        }
        let left = self.text(left)?;
        if self.ty(right) == Type::INT {
            return self.call_builtin(BuiltinId::CONCAT_INT, &[left, right]);
        }
        let right = self.text(right)?;
        self.call_builtin(BuiltinId::CONCAT, &[left, right])
    }

    fn equal(&mut self, left: Var, right: Var) -> Option<Var> {
        let (a, b) = (self.ty(left), self.ty(right));
        for (value, other) in [(left, right), (right, left)] {
            let (ty, other_ty) = (self.ty(value), self.ty(other));
            let other_may_be_weak = ty.may_be(Type::NULL) && !self.passing(other, Test::Native(class::WEAK)).is_never();
            if ty == Type::NULL && !other_may_be_weak {
                return Some(self.test(other, Test::Primitive(Type::NULL)));
            }
            let meets_a_float = ty.may_be(Type::INT) && other_ty.may_be(Type::FLOAT);
            if self.is_equal_only_to_itself(value) && !other_may_be_weak && !meets_a_float {
                // A test of the tag merges with the branch that made it, which a comparison of both halves cannot.
                let identical = |this: &mut Self, left, right| {
                    Some(this.typed(Op::Integer(BinaryOp::Eq), &[left, right], Type::BOOL))
                };
                return self.integers_first(BinaryOp::Eq, left, right, |this, left, right| {
                    if ty == Type::INT && other_ty.may_be(Type::INT) {
                        Some(this.boolean(false))
                    } else {
                        identical(this, left, right)
                    }
                });
            }
        }
        match (a, b) {
            _ if a.is(Type::NUMBER) && b.is(Type::NUMBER) => self.on_numbers(BinaryOp::Eq, left, right),
            _ if a.is(Type::STRING.with(Type::NULL)) && b.is(Type::STRING.with(Type::NULL)) => {
                // Generated code compares the words first, so a null never reaches the runtime.
                Some(self.typed(Op::builtin(BuiltinId::STRING_EQUAL), &[left, right], Type::BOOL))
            }
            (Type::STRING, _) | (_, Type::STRING) => {
                let (text, other) = if a == Type::STRING { (left, right) } else { (right, left) };
                self.split(other, Test::Primitive(Type::STRING), |this, other, is_string| {
                    if is_string { this.equal(other, text) } else { Some(this.boolean(false)) }
                })
            }
            _ => self.integers_first(BinaryOp::Eq, left, right, |this, left, right| {
                this.call_builtin(BuiltinId::EQUAL, &[left, right])
            }),
        }
    }

    /// No value with other bits is equal to it, apart from a float and a dropped weak reference.
    fn is_equal_only_to_itself(&self, value: Var) -> bool {
        if let Some(Literal::String(text)) = self.constants.get(&value) {
            return abi::short_string(text).is_some();
        }
        let (ty, types) = (self.ty(value), &self.solver.facts.types);
        let has_identity = |&atom| match types.shape(atom) {
            Shape::Variant(_) => types.atoms[atom].singleton,
            Shape::Tuple(_) | Shape::Record(_) | Shape::Native(class::OPEN_RECORD | class::WORLD) => false,
            Shape::Native(class) => !self.program.catalog.class(*class).has_equality,
            _ => true,
        };
        !ty.may_be(Type::FLOAT.with(Type::STRING).with(Type::UNKNOWN)) && types.atoms_of(ty).iter().all(has_identity)
    }
}

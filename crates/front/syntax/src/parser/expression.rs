//! Operators, by precedence climbing. A chain of any one level is read by a loop.

use super::{Context, Parse, Parser, Place};
use crate::ast::{BinaryOp, Expr, ExprKind, LogicalOp, Name, UnaryOp};
use crate::token::{Kind, Role};
use meguru_base::Diagnostic;

#[derive(Clone, Copy)]
pub(super) enum Infix {
    Binary(BinaryOp),
    Logical(LogicalOp),
}

/// The precedence of the bounds of a range.
pub(super) const SUM: u8 = 9;

impl Parser<'_> {
    pub(super) fn expression(&mut self) -> Parse<Expr> {
        let mut value = self.conditional()?;
        let mut terms = 1;
        while self.eat(Kind::Pipe) {
            self.count_term(&mut terms)?;
            let target = self.conditional()?;
            value = piped(value, target);
        }
        Ok(value)
    }

    pub(super) fn enclosed_expression(&mut self) -> Parse<Expr> {
        self.nested(Context::ENCLOSED, Self::expression)
    }

    pub(super) fn header_expression(&mut self) -> Parse<Expr> {
        self.within(Context::of(Place::Header), Self::expression)
    }

    fn conditional(&mut self) -> Parse<Expr> {
        let mut last = self.binary(0)?;
        let mut branches = Vec::new();
        let mut terms = 1;
        while self.eat(Kind::Question) {
            self.count_term(&mut terms)?;
            let then = self.nested(Context { awaits_colon: true, ..Context::ENCLOSED }, Self::expression)?;
            if !self.eat(Kind::Colon) {
                let help = "`?` before an expression starts `c ? a : b`; to unwrap a value, write `(e?)`";
                return self.expected_with("`:`", help);
            }
            branches.push((std::mem::replace(&mut last, self.binary(0)?), then));
        }
        Ok(branches.into_iter().rfold(last, |otherwise, (condition, then)| Expr {
            span: condition.span.to(otherwise.span),
            kind: ExprKind::Conditional(condition.into(), then.into(), otherwise.into()),
        }))
    }

    /// The operator at `ahead` and its precedence.
    pub(super) fn infix(&self, ahead: usize) -> Option<(Infix, u8)> {
        use {BinaryOp::*, Infix::*};
        Some(match self.kind(ahead) {
            Kind::QuestionQuestion => (Logical(LogicalOp::Coalesce), 1),
            Kind::BarBar | Kind::Or => (Logical(LogicalOp::Or), 2),
            Kind::AmpAmp | Kind::And => (Logical(LogicalOp::And), 3),
            Kind::Bar => (Binary(BitOr), 4),
            Kind::Caret => (Binary(BitXor), 5),
            Kind::Amp => (Binary(BitAnd), 6),
            Kind::Eq => (Binary(Eq), 7),
            Kind::Ne => (Binary(Ne), 7),
            Kind::Gt => match self.angle_operator(ahead) {
                (Gt, true) => (Binary(Ge), 8),
                (Gt, false) => (Binary(Gt), 8),
                (shift, false) => (Binary(shift), 10),
                (_, true) => return None,
            },
            Kind::Lt => (Binary(Lt), 8),
            Kind::Le => (Binary(Le), 8),
            Kind::Plus => (Binary(Add), SUM),
            Kind::Minus => (Binary(Sub), SUM),
            Kind::Shl => (Binary(Shl), 10),
            Kind::Star => (Binary(Mul), 11),
            Kind::Slash => (Binary(Div), 11),
            Kind::Percent => (Binary(Rem), 11),
            _ => return None,
        })
    }

    /// The `>`, `>>` or `>>>` that starts at `ahead`, and whether a `=` is attached to it.
    pub(super) fn angle_operator(&self, ahead: usize) -> (BinaryOp, bool) {
        let further = (ahead..ahead + 2).take_while(|&at| self.at_pair(at, Kind::Gt, Kind::Gt)).count();
        let op = [BinaryOp::Gt, BinaryOp::Shr, BinaryOp::UnsignedShr][further];
        (op, self.at_pair(ahead + further, Kind::Gt, Kind::Assign))
    }

    /// Takes an operator or an assignment's sign. One that starts with `>` is a token for each character.
    pub(super) fn bump_operator(&mut self) {
        if self.at(Kind::Gt) {
            let (op, has_equals) = self.angle_operator(0);
            for _ in 1..op.symbol().len() + usize::from(has_equals) {
                self.bump_as(Role::Prefix);
            }
        }
        self.bump();
    }

    fn operator_belongs_to_context(&self) -> bool {
        match self.kind(0) {
            Kind::Minus => self.begins_next_item(),
            // A map that starts the next statement could not be read as the right side of a remainder.
            Kind::Percent => {
                self.kind(1) == Kind::LBrace && (self.kind(2) == Kind::RBrace || self.kind(3) == Kind::Arrow)
            }
            Kind::Bar => !self.context.awaits_colon && self.at_record_field(1),
            Kind::Lt => self.context.awaits_send_arrow && self.at_pair(0, Kind::Lt, Kind::Minus),
            _ => false,
        }
    }

    pub(super) fn binary(&mut self, loosest: u8) -> Parse<Expr> {
        let mut left = self.unary()?;
        let mut terms = 1;
        while let Some((operator, precedence)) = self.infix(0)
            && precedence >= loosest
            && !self.operator_belongs_to_context()
        {
            self.count_term(&mut terms)?;
            self.reject_increment()?;
            self.bump_operator();
            let right = self.binary(precedence + 1)?;
            let span = left.span.to(right.span);
            let kind = match operator {
                Infix::Binary(op) => ExprKind::Binary(op, left.into(), right.into()),
                Infix::Logical(op) => ExprKind::Logical(op, left.into(), right.into()),
            };
            left = Expr { kind, span };
        }
        Ok(left)
    }

    fn reject_increment(&mut self) -> Parse<()> {
        if self.at_pair(0, Kind::Plus, Kind::Plus) {
            return self.reject("there is no `++` operator", "write `x += 1`");
        }
        if self.at_pair(0, Kind::Minus, Kind::Minus) && !self.expression_on_line(2) {
            return self.reject("there is no `--` operator", "write `x -= 1`");
        }
        Ok(())
    }

    fn unary(&mut self) -> Parse<Expr> {
        let start = self.span();
        let (role, apply): (Role, fn(Box<Expr>) -> ExprKind) = match self.kind(0) {
            Kind::Minus if self.at_negative_number() => {
                self.bump_as(Role::Prefix);
                return Ok(Expr { kind: ExprKind::Literal(self.literal(true)?), span: self.since(start) });
            }
            Kind::Weak if self.at_pair(0, Kind::Weak, Kind::LParen) => {
                return self.reject("`weak` is an operator, not a function", "write `weak x`");
            }
            Kind::Minus => (Role::Prefix, |operand| ExprKind::Unary(UnaryOp::Neg, operand)),
            Kind::Bang => (Role::Prefix, |operand| ExprKind::Unary(UnaryOp::Not, operand)),
            Kind::Tilde => (Role::Prefix, |operand| ExprKind::Unary(UnaryOp::BitNot, operand)),
            Kind::Not => (Role::Spaced, |operand| ExprKind::Unary(UnaryOp::Not, operand)),
            Kind::Await => (Role::Spaced, ExprKind::Await),
            Kind::Weak => (Role::Spaced, ExprKind::Weak),
            _ => return self.postfix(),
        };
        self.bump_as(role);
        let operand = self.nested(self.context, Self::unary)?;
        Ok(Expr { kind: apply(operand.into()), span: self.since(start) })
    }

    /// `-2.abs()` negates the result of the call, so it is not one.
    fn at_negative_number(&self) -> bool {
        matches!(self.kind(1), Kind::Int | Kind::Float) && !matches!(self.kind(2), Kind::Dot | Kind::QuestionDot)
    }

    fn postfix(&mut self) -> Parse<Expr> {
        let start = self.span();
        let mut value = self.primary()?;
        let mut terms = 1;
        loop {
            let kind = match self.kind(0) {
                Kind::Dot if matches!(self.kind(1), Kind::Int | Kind::Float) => self.tuple_fields(value)?,
                Kind::Dot | Kind::QuestionDot => self.selection(value)?,
                Kind::LParen if !self.begins_next_item() => {
                    ExprKind::Call { callee: value.into(), args: self.arguments()? }
                }
                Kind::LBracket if !self.begins_next_item() => {
                    self.bump_as(Role::Suffix);
                    self.reject_slice()?;
                    let index = self.enclosed_expression()?;
                    self.reject_slice()?;
                    self.expect_as(Kind::RBracket, Role::Suffix, "`]`")?;
                    ExprKind::Index(value.into(), index.into())
                }
                Kind::Question if !self.at_conditional() => {
                    self.bump_as(Role::Suffix);
                    ExprKind::Propagate(value.into())
                }
                _ => return Ok(value),
            };
            self.count_term(&mut terms)?;
            value = Expr { kind, span: self.since(start) };
        }
    }

    fn reject_slice(&mut self) -> Parse<()> {
        if matches!(self.kind(0), Kind::Colon | Kind::ColonColon | Kind::DotDot) {
            let help = "write `array.slice(start, end)` or `text.substring(start, end)`";
            return self.reject("`[ ]` takes one index, not a range", help);
        }
        Ok(())
    }

    fn selection(&mut self, object: Expr) -> Parse<ExprKind> {
        let optional = self.at(Kind::QuestionDot);
        let dot = self.bump_as(Role::Tight);
        // The receiver stays in the tree when the name is missing, for an editor to complete its members.
        let name = self.word("a field or method name").unwrap_or(Name { text: "".into(), span: dot });
        Ok(if self.at(Kind::LParen) && !self.begins_next_item() {
            ExprKind::MethodCall { receiver: object.into(), name, args: self.arguments()?, optional }
        } else {
            ExprKind::Field { object: object.into(), name, optional }
        })
    }

    /// `.0`, or `.0.1`, whose digits the lexer took for a float.
    fn tuple_fields(&mut self, mut tuple: Expr) -> Parse<ExprKind> {
        // Without a space, `2 .0` would be a float.
        let follows_number = matches!(tuple.kind, ExprKind::Literal(_));
        self.bump_as(if follows_number { Role::Prefix } else { Role::Tight });
        let mut end = self.span().start - 1;
        for digits in self.spelling(0).split('.') {
            let Ok(index) = digits.parse() else {
                return self.fail(Diagnostic::error(self.span(), "this is not a position in a tuple"));
            };
            end += digits.len() as u32 + 1;
            let span = meguru_base::Span { end, ..tuple.span };
            tuple = Expr { kind: ExprKind::TupleField(tuple.into(), index), span };
        }
        self.bump();
        Ok(tuple.kind)
    }

    pub(super) fn arguments(&mut self) -> Parse<Vec<Expr>> {
        self.call_list(Self::expression)
    }

    /// A list in parentheses that follows a name.
    pub(super) fn call_list<T>(&mut self, element: impl FnMut(&mut Self) -> Parse<T>) -> Parse<Vec<T>> {
        if !self.at(Kind::LParen) {
            return self.expected("`(`");
        }
        self.mark(Role::Suffix);
        self.list(Kind::RParen, element)
    }
}

fn piped(value: Expr, mut target: Expr) -> Expr {
    let span = value.span.to(target.span);
    let kind = match target.kind {
        ExprKind::Call { ref mut args, .. }
        | ExprKind::MethodCall { ref mut args, .. }
        | ExprKind::ParentCall { ref mut args, .. } => {
            args.insert(0, value);
            target.kind
        }
        ExprKind::Field { object, name, optional } => {
            ExprKind::MethodCall { receiver: object, name, args: vec![value], optional }
        }
        _ => ExprKind::Call { callee: target.into(), args: vec![value] },
    };
    Expr { kind, span }
}

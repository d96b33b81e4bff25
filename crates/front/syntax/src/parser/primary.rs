//! The expressions that operators apply to.

use super::declaration::{return_last_expression, unify_constructor_name};
use super::foreign::LAMBDA;
use super::{Context, Parse, Parser, Place};
use crate::ast::*;
use crate::token::{Begins, Kind, Role};
use meguru_base::Diagnostic;

const MAP_HELP: &str = "a map is written `%{\"key\" => value}`, and an empty one `%{}`";

impl Parser<'_> {
    pub(super) fn primary(&mut self) -> Parse<Expr> {
        let start = self.span();
        let kind = match self.kind(0) {
            Kind::Name => self.named()?,
            Kind::Print => ExprKind::Name(self.take_name().text),
            Kind::Me => {
                self.bump();
                ExprKind::Me
            }
            Kind::LParen => return self.parenthesized(),
            Kind::LBracket => ExprKind::Array(self.list(Kind::RBracket, Self::expression)?),
            Kind::LBrace => self.record_or_block()?,
            Kind::Percent if self.kind(1) == Kind::LBrace => self.map()?,
            Kind::FormatStart => self.format_string()?,
            Kind::Bytes => self.bytes()?,
            Kind::New => self.construction()?,
            Kind::From => self.parent_call()?,
            Kind::Function => self.lambda()?,
            Kind::Match => self.match_expression()?,
            Kind::If => return self.reject("`if` is a statement, and gives no value", "write `c ? a : b`"),
            kind if kind.is_literal() => ExprKind::Literal(self.literal(false)?),
            _ => return self.expected("an expression"),
        };
        Ok(Expr { kind, span: self.since(start) })
    }

    fn named(&mut self) -> Parse<ExprKind> {
        match self.spelling(0) {
            _ if self.kind(if self.at_qualified_name() { 3 } else { 1 }) == Kind::ColonColon => self.variant(),
            "externcall" if self.on_line(1, Kind::String) && self.kind(2) == Kind::LParen => {
                self.bump();
                let name = Name { span: self.span(), text: self.string() };
                Ok(ExprKind::ExternCall { name, args: self.arguments()? })
            }
            "reset" | "resetn" | "shift" if self.at_delimited() => self.delimited(),
            "peek" if (self.on_line(1, Kind::Name) || self.on_line(1, Kind::Me)) && !self.at_own_name() => {
                self.reject_foreign_word()
            }
            "include" if self.on_line(1, Kind::String) => self.reject_foreign_word(),
            _ => Ok(ExprKind::Name(self.take_name().text)),
        }
    }

    fn variant(&mut self) -> Parse<ExprKind> {
        let enum_name = self.path(self.at_qualified_name(), "an enum name")?;
        self.bump_as(Role::Tight);
        let name = self.word("a variant name")?;
        let payload = match self.kind(0) {
            Kind::LParen if !self.begins_next_item() => Payload::Positional(self.arguments()?),
            Kind::LBrace if self.at_record_field(1) => Payload::Named(self.record_fields()?),
            _ => Payload::None,
        };
        Ok(ExprKind::Variant(Box::new(VariantExpr { enum_name, name, payload })))
    }

    fn delimited(&mut self) -> Parse<ExprKind> {
        let word = self.take_name().text;
        let tag = self.label()?.map(Box::new);
        Ok(if word == "shift" {
            ExprKind::Shift { tag, continuation: self.take_name().into(), body: self.body()? }
        } else {
            ExprKind::Reset { multi_shot: word == "resetn", tag, body: self.body()? }
        })
    }

    /// `(e)`, `(a = e)` or a tuple.
    fn parenthesized(&mut self) -> Parse<Expr> {
        let start = self.span();
        if self.kind(1) == Kind::Name && self.kind(2) == Kind::Assign {
            self.bump();
            let name = self.take_name();
            self.bump();
            let value = self.enclosed_expression()?;
            self.expect_as(Kind::RParen, Role::Suffix, "`)`")?;
            return Ok(Expr { kind: ExprKind::Assign(name, value.into()), span: self.since(start) });
        }
        let kind = self.group_or_tuple(Self::expression, |inner| inner.kind, ExprKind::Tuple)?;
        Ok(Expr { kind, span: self.since(start) })
    }

    /// One element in parentheses is a tuple only with a comma after it.
    pub(super) fn group_or_tuple<T, K>(
        &mut self,
        element: fn(&mut Self) -> Parse<T>,
        group: fn(T) -> K,
        tuple: fn(Vec<T>) -> K,
    ) -> Parse<K> {
        if self.kind(1) == Kind::RParen {
            let help = if self.kind(2) == Kind::Arrow { LAMBDA } else { "write `null` for no value" };
            return self.reject("there is nothing in these parentheses", help);
        }
        let mut elements = self.list(Kind::RParen, element)?;
        let ends_in_comma = self.tokens[self.position - 2].kind == Kind::Comma;
        Ok(if elements.len() == 1 && !ends_in_comma { group(elements.remove(0)) } else { tuple(elements) })
    }

    fn record_fields(&mut self) -> Parse<Vec<(Name, Expr)>> {
        self.list(Kind::RBrace, |p| {
            let name = p.word("a field name")?;
            p.expect_as(Kind::Colon, Role::Suffix, "`:`")?;
            Ok((name, p.expression()?))
        })
    }

    fn record_or_block(&mut self) -> Parse<ExprKind> {
        if self.at_record_field(1) {
            return Ok(ExprKind::Record { base: None, fields: self.record_fields()? });
        }
        if self.kind(1) == Kind::RBrace {
            return self.reject("`{}` is not a value", MAP_HELP);
        }
        let errors = self.diagnostics.len();
        let kind = self.update_or_block()?;
        if let ExprKind::Block(block) = &kind
            && !matches!(block.stmts.last(), Some(Stmt { kind: StmtKind::Expr(_), .. }))
            && errors == self.diagnostics.len()
        {
            let last = block.stmts.last().map_or(block.span, |stmt| stmt.span);
            self.report(Diagnostic::error(last, "a block that is used as a value must end in an expression"));
        }
        Ok(kind)
    }

    /// `{ base | x: 1 }` looks like a block until its first statement stops at the `|`.
    fn update_or_block(&mut self) -> Parse<ExprKind> {
        if self.kind(1) == Kind::String && matches!(self.kind(2), Kind::Colon | Kind::Arrow) {
            return self.reject("braces alone do not make a map", MAP_HELP);
        }
        let start = self.span();
        let mut stmts = Vec::new();
        self.nested(Context::BLOCK, |p| {
            p.bump();
            // No statement can follow a scope with one of these, so the braces are a value.
            if p.at(Kind::LBrace) && matches!(p.kind(p.past_group(0)), Kind::Bar | Kind::Dot) {
                let base = p.expression()?;
                stmts.push(Stmt { span: base.span, kind: StmtKind::Expr(base) });
            } else if p.kind(0).starts_expression() {
                p.item(|p| p.statement(&mut stmts));
            }
            if p.at(Kind::Bar)
                && let Some(Stmt { kind: StmtKind::Expr(base), .. }) = stmts.pop()
            {
                return Ok(ExprKind::Record { base: Some(base.into()), fields: p.record_fields()? });
            }
            p.items(|p| p.statement(&mut stmts));
            Ok(ExprKind::Block(Block { span: p.close_brace(start)?, stmts }))
        })
    }

    fn map(&mut self) -> Parse<ExprKind> {
        self.bump_as(Role::Prefix);
        let entries = self.list(Kind::RBrace, |p| {
            if !p.at(Kind::String) {
                return p.expected_with("a string as the key", "use `set` for a computed key");
            }
            let key = Name { span: p.span(), text: p.string() };
            p.expect(Kind::Arrow, "`=>`")?;
            Ok((key, p.expression()?))
        })?;
        Ok(ExprKind::Map(entries))
    }

    fn construction(&mut self) -> Parse<ExprKind> {
        self.bump();
        Ok(ExprKind::New { ty: self.ty()?.into(), args: self.arguments()? })
    }

    fn parent_call(&mut self) -> Parse<ExprKind> {
        self.bump();
        let is_qualified = self.at_qualified_name() && self.kind(3) == Kind::Dot;
        let parent = self.path(is_qualified, "the name of a parent box")?.into();
        self.expect_as(Kind::Dot, Role::Tight, "`.` and a method name")?;
        let name = unify_constructor_name(self.word("a method name")?);
        Ok(ExprKind::ParentCall { parent, name, args: self.arguments()? })
    }

    fn lambda(&mut self) -> Parse<ExprKind> {
        let start = self.bump();
        let params = if self.at(Kind::LBrace) { Vec::new() } else { self.call_list(Self::param)? };
        let result = self.annotation()?;
        let body = return_last_expression(self.body()?);
        let name = Name { text: SmolStr::default(), span: start };
        Ok(ExprKind::Lambda(Box::new(Function { name, params, result, body, span: self.since(start) })))
    }

    fn match_expression(&mut self) -> Parse<ExprKind> {
        self.bump();
        let subject = self.nested(self.context, Self::header_expression)?;
        Ok(ExprKind::Match(subject.into(), self.loose_list(Self::match_arm)?))
    }

    fn match_arm(&mut self) -> Parse<MatchArm> {
        let pattern = self.pattern()?;
        let guard = if self.eat(Kind::If) { Some(self.expression()?) } else { None };
        self.expect(Kind::Arrow, "`=>`")?;
        let start = self.span();
        let kind = match self.kind(0) {
            Kind::LBrace if !self.at_record_field(1) => match self.update_or_block()? {
                ExprKind::Block(body) => return Ok(MatchArm { pattern, guard, body }),
                update => update,
            },
            Kind::Return | Kind::Break | Kind::Continue | Kind::Throw => {
                let help = format!("put it in a block: `=> {{ {} ... }}`", self.spelling(0));
                return self.expected_with("an expression", &help);
            }
            _ => self.within(Context::of(Place::Arm), Self::expression)?.kind,
        };
        if self.assignment_operator().is_some() && !self.token(0).starts_line {
            let help = format!("put it in a block: `=> {{ x {} ... }}`", self.spelling(0));
            return self.expected_with("the end of the arm", &help);
        }
        let value = Expr { kind, span: self.since(start) };
        Ok(MatchArm { pattern, guard, body: Block::of(value.span, StmtKind::Expr(value)) })
    }

    /// Skips any attributes, which have no effect. Says whether there were some.
    pub(super) fn attributes(&mut self) -> Parse<bool> {
        let start = self.position;
        while self.at(Kind::At) && !matches!(self.kind(2), Kind::Assign | Kind::Colon) {
            self.bump_as(Role::Prefix);
            if self.eat_word("rune") {
                self.word("the name of a rune")?;
            } else if !["hint", "contract", "intrinsic_candidate"].iter().any(|word| self.eat_word(word)) {
                let help = "the attributes are `@rune`, `@hint`, `@contract` and `@intrinsic_candidate`";
                return self.reject("expected an attribute or `@name = value`", help);
            }
            if self.at(Kind::LParen) {
                self.call_list(|p| if p.kind(0).is_word() { Ok(p.take_name().span) } else { Ok(p.primary()?.span) })?;
            }
            self.mark_beginning(Begins::Element);
        }
        Ok(self.position > start)
    }
}

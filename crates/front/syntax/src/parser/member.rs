//! The members of a box: fields, properties and methods.

use super::declaration::{return_last_expression, unify_constructor_name};
use super::{Context, Parse, Parser};
use crate::ast::*;
use crate::token::{Kind, Role};
use meguru_base::{Diagnostic, Span};

impl Parser<'_> {
    pub(super) fn members(&mut self, owner: &mut BoxDecl) -> Parse<()> {
        self.expect_body()?;
        self.nested(Context::ENCLOSED, |p| {
            let opener = p.bump();
            p.items(|p| {
                p.member(owner)?;
                p.eat_as(Kind::Comma, Role::Suffix);
                Ok(())
            });
            // A box that lacks its `}` is still declared.
            p.close_brace(opener).map(drop).or(Ok(()))
        })
    }

    fn member(&mut self, owner: &mut BoxDecl) -> Parse<()> {
        self.attributes()?;
        let start = self.span();
        let member = match (self.kind(0), self.kind(1)) {
            (Kind::LBrace, _) => self.body_first_property()?,
            (Kind::Static, Kind::LBrace) => {
                self.bump();
                Member::StaticInit(self.body()?)
            }
            (Kind::Init | Kind::Name, Kind::LBrace) if matches!(self.spelling(0), "init" | "private" | "public") => {
                let private = self.take_name().text == "private";
                owner.members.extend(self.loose_list(|p| p.listed_field(private))?);
                return Ok(());
            }
            (Kind::Box | Kind::Enum | Kind::Flow | Kind::Global | Kind::Using, Kind::Name | Kind::String) => {
                return self.declaration().map(drop);
            }
            (Kind::Static | Kind::Interface, Kind::Box) if self.kind(2) == Kind::Name => {
                return self.declaration().map(drop);
            }
            _ => self.named_member(start, owner)?,
        };
        owner.members.push(member);
        Ok(())
    }

    /// Takes `word` if it modifies a member, and is not itself the member's name.
    fn modifier(&mut self, word: &str) -> bool {
        let next = self.token(1);
        let found = self.spelling(0) == word && next.kind.is_word() && !(self.at(Kind::Name) && next.starts_line);
        if found {
            self.bump();
        }
        found
    }

    fn property_kind(&mut self) -> PropertyKind {
        if self.modifier("once") {
            PropertyKind::Once
        } else if self.modifier("birth_once") {
            PropertyKind::BirthOnce
        } else {
            PropertyKind::Computed
        }
    }

    fn named_member(&mut self, start: Span, owner: &BoxDecl) -> Parse<Member> {
        let private = !self.modifier("public") && self.modifier("private");
        let is_static = self.modifier("static");
        let mut is_method = is_static;
        while ["override", "method", "function", "fn"].iter().any(|word| self.modifier(word)) {
            is_method = true;
        }
        if is_method || self.kind(1) == Kind::LParen {
            let method = self.method(start, owner, is_static)?;
            return Ok(if is_static { Member::StaticMethod(method) } else { Member::Method(method) });
        }
        let weak = self.modifier("weak");
        let kind = self.property_kind();
        if !self.at(Kind::Name) && self.kind(1) != Kind::Colon {
            return self.expected("a field or a method");
        }
        let name = self.word("a field or a method")?;
        let result = self.annotation()?;
        let body = if self.eat(Kind::Arrow) {
            let value = self.expression()?;
            Block::of(value.span, StmtKind::Expr(value))
        } else if kind != PropertyKind::Computed || (self.at(Kind::LBrace) && !self.at_body_first_property()) {
            self.body()?
        } else {
            let init = self.initialiser()?;
            return Ok(Member::Field(Field { name, ty: result, init, weak, private, span: self.since(start) }));
        };
        self.property(start, kind, name, result, return_last_expression(body))
    }

    fn method(&mut self, start: Span, owner: &BoxDecl, is_static: bool) -> Parse<Function> {
        let name = unify_constructor_name(self.word("a method name")?);
        if name.text == owner.name.text && owner.kind == BoxKind::Instance {
            let error = Diagnostic::error(name.span, "a constructor is not named after its box");
            self.report(error.with_help("name it `birth`"));
        }
        let params = if is_static || owner.kind == BoxKind::Static {
            self.static_params()?
        } else {
            self.call_list(Self::param)?
        };
        self.function(start, name, params, owner.kind != BoxKind::Interface)
    }

    fn listed_field(&mut self, private: bool) -> Parse<Member> {
        let start = self.span();
        let weak = self.modifier("weak");
        let name = self.word("a field name")?;
        let ty = self.annotation()?;
        if matches!(self.kind(0), Kind::Dot | Kind::Assign | Kind::LParen) {
            return self.reject("these braces hold a list of fields, not code", "put the code in `birth() { }`");
        }
        Ok(Member::Field(Field { name, ty, init: None, weak, private, span: self.since(start) }))
    }

    fn at_body_first_property(&self) -> bool {
        let after = self.past_group(0);
        self.spelling(after) == "as" && self.kind(after + 1).is_word()
    }

    /// `{ body } as once name: T`
    fn body_first_property(&mut self) -> Parse<Member> {
        let start = self.span();
        let body = return_last_expression(self.block()?);
        let body = self.with_handlers(body)?;
        if !self.eat_word("as") {
            return self.expected("`as` and the name of the property");
        }
        let kind = self.property_kind();
        let name = self.word("a property name")?;
        let result = self.annotation()?;
        self.property(start, kind, name, result, body)
    }

    fn property(
        &mut self,
        start: Span,
        kind: PropertyKind,
        name: Name,
        result: Option<Type>,
        body: Block,
    ) -> Parse<Member> {
        let body = self.with_handlers(body)?;
        let getter = Function { name, params: Vec::new(), result, body, span: self.since(start) };
        Ok(Member::Property(Property { kind, getter }))
    }
}

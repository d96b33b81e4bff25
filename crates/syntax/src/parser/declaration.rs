//! Declarations and types. A declaration goes to the file's list wherever it is written.

use super::{Parse, Parser};
use crate::Span;
use crate::ast::*;
use crate::token::{Kind, Role};

impl Parser<'_> {
    /// Parses a declaration if one starts here, and says whether one did.
    pub(super) fn declaration(&mut self) -> Parse<bool> {
        let start = self.span();
        let decl = match (self.kind(0), self.kind(1)) {
            (Kind::Using, _) => return self.using().map(|()| true),
            (Kind::Box, _) => self.box_declaration(start, BoxKind::Instance)?,
            (Kind::Flow, _) => self.box_declaration(start, BoxKind::Static)?,
            (Kind::Static | Kind::Interface, Kind::Box) => {
                let kind = if self.at(Kind::Static) { BoxKind::Static } else { BoxKind::Interface };
                self.bump();
                self.box_declaration(start, kind)?
            }
            (Kind::Enum, _) => self.enum_declaration()?,
            (Kind::Global, _) => self.global()?,
            (Kind::Static, Kind::Function) => self.function_declaration()?,
            (Kind::Function, next) if next.is_word() => self.function_declaration()?,
            (Kind::Name, Kind::LParen) if self.at_bare_main() => self.function_declaration()?,
            (Kind::Static, _) => {
                return self.reject("`static` starts a box or a function", "write `static box Name { }`");
            }
            _ => return Ok(false),
        };
        self.file.decls.push(decl);
        Ok(true)
    }

    fn at_bare_main(&self) -> bool {
        self.depth == 0 && self.at_word("main") && matches!(self.kind(self.past_group(1)), Kind::LBrace | Kind::Colon)
    }

    fn using(&mut self) -> Parse<()> {
        let start = self.bump();
        let first = self.span();
        let text = if self.on_line(0, Kind::String) {
            self.string()
        } else if fits_unquoted_target(self.kind(0)) && !self.token(0).starts_line {
            self.bump();
            while self.is_attached(0) && fits_unquoted_target(self.kind(0)) {
                self.bump_as(Role::Suffix);
            }
            self.text[self.since(first).range()].into()
        } else {
            return self.expected("a module name or a path");
        };
        let target = Name { text, span: self.since(first) };
        let has_alias = self.on_line(0, Kind::Name) && self.eat_word("as");
        let alias = has_alias.then(|| self.name("a name for the module")).transpose()?;
        self.file.usings.push(Using { target, alias, span: self.since(start) });
        Ok(())
    }

    fn global(&mut self) -> Parse<Decl> {
        let start = self.bump();
        let (name, ty, init) = (self.name("a variable name")?, self.annotation()?, self.initialiser()?);
        Ok(Decl::Global(Global { name, ty, init, span: self.since(start) }))
    }

    fn function_declaration(&mut self) -> Parse<Decl> {
        let start = self.span();
        self.eat(Kind::Static);
        self.eat(Kind::Function);
        let name = self.name("a function name")?;
        if !self.eat_as(Kind::Dot, Role::Tight) {
            return Ok(Decl::Function(self.function(start, name, true)?));
        }
        let method = self.word("a method name")?;
        Ok(Decl::StaticMethod { owner: name, function: self.function(start, method, true)? })
    }

    /// What follows the name of a function or method.
    pub(super) fn function(&mut self, start: Span, name: Name, needs_body: bool) -> Parse<Function> {
        let params = self.call_list(Self::param)?;
        let result = self.annotation()?;
        let body = if needs_body {
            let body = self.body()?;
            self.with_handlers(body)?
        } else {
            Block { stmts: Vec::new(), span: name.span }
        };
        Ok(Function { name, params, result, body, span: self.since(start) })
    }

    pub(super) fn param(&mut self) -> Parse<Param> {
        Ok(Param { name: self.name("a parameter name")?, ty: self.annotation()? })
    }

    fn box_declaration(&mut self, start: Span, kind: BoxKind) -> Parse<Decl> {
        self.bump();
        let name = self.name("a box name")?;
        let type_params = self.angled(|p| p.name("a type parameter"))?;
        let (mut parents, mut interfaces) = (Vec::new(), Vec::new());
        loop {
            let names = if self.eat(Kind::From) {
                &mut parents
            } else if self.eat(Kind::Interface) || self.eat_word("implements") {
                &mut interfaces
            } else {
                break;
            };
            names.push(self.ty()?.name);
            while self.eat_as(Kind::Comma, Role::Suffix) && self.at(Kind::Name) && !self.at_word("implements") {
                names.push(self.ty()?.name);
            }
        }
        let mut decl = BoxDecl { kind, name, type_params, parents, interfaces, members: Vec::new(), span: start };
        self.members(&mut decl)?;
        decl.span = self.since(start);
        Ok(Decl::Box(decl))
    }

    fn enum_declaration(&mut self) -> Parse<Decl> {
        let start = self.bump();
        let name = self.name("an enum name")?;
        let type_params = self.angled(|p| p.name("a type parameter"))?;
        let variants = self.loose_list(|p| {
            let name = p.name("a variant name")?;
            let payload = match p.kind(0) {
                Kind::LParen => Payload::Positional(p.call_list(Self::ty)?),
                Kind::LBrace => {
                    Payload::Named(p.loose_list(|p| Ok(Param { name: p.word("a field name")?, ty: p.annotation()? }))?)
                }
                _ => Payload::None,
            };
            Ok(Variant { span: p.since(name.span), name, payload })
        })?;
        Ok(Decl::Enum(EnumDecl { name, type_params, variants, span: self.since(start) }))
    }

    /// An optional `<a, b>`.
    fn angled<T>(&mut self, element: impl FnMut(&mut Self) -> Parse<T>) -> Parse<Vec<T>> {
        if !self.at(Kind::Lt) {
            return Ok(Vec::new());
        }
        self.mark(Role::Tight);
        self.list(Kind::Gt, element)
    }

    /// An optional `: Type`.
    pub(super) fn annotation(&mut self) -> Parse<Option<Type>> {
        self.eat_as(Kind::Colon, Role::Suffix).then(|| self.ty()).transpose()
    }

    pub(super) fn ty(&mut self) -> Parse<Type> {
        let start = self.span();
        let mut name = if self.at(Kind::Null) {
            Name { text: "NullBox".into(), span: self.bump() }
        } else {
            self.name("a type name")?
        };
        while self.eat_as(Kind::Dot, Role::Tight) {
            name = self.word("a type name")?;
        }
        let mut ty = Type { name, args: self.angled(Self::ty)?, span: self.since(start) };
        let mut terms = 1;
        while self.on_line(0, Kind::LBracket) && self.kind(1) == Kind::RBracket {
            self.count_term(&mut terms)?;
            let brackets = self.bump_as(Role::Suffix).to(self.bump_as(Role::Suffix));
            ty = Type {
                name: Name { text: "ArrayBox".into(), span: brackets },
                args: vec![ty],
                span: self.since(start),
            };
        }
        Ok(ty)
    }
}

fn fits_unquoted_target(kind: Kind) -> bool {
    use Kind::*;
    kind.is_word() || matches!(kind, Int | Float | FloatWithoutDot | Dot | DotDot | Slash | Minus)
}

pub(super) fn unify_constructor_name(name: Name) -> Name {
    if name.text == "pack" { Name { text: "birth".into(), ..name } } else { name }
}

pub(super) fn return_last_expression(mut body: Block) -> Block {
    if let Some(Stmt { kind, span }) = body.stmts.pop() {
        let kind = match kind {
            StmtKind::Expr(value) => StmtKind::Return(Some(value)),
            other => other,
        };
        body.stmts.push(Stmt { kind, span });
    }
    body
}

//! Declarations and types. A declaration goes to the file's list wherever it is written.

use super::{Parse, Parser};
use crate::ast::*;
use crate::token::{Kind, Role};
use meguru_base::Span;

impl Parser<'_> {
    /// Parses a declaration if one starts here, and says whether one did.
    pub(super) fn declaration(&mut self) -> Parse<bool> {
        let private = self.at_private_declaration() && self.eat(Kind::Name);
        let start = self.span();
        let kind = match (self.kind(0), self.kind(1)) {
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
        self.file.decls.push(Decl { kind, private });
        Ok(true)
    }

    fn at_private_declaration(&self) -> bool {
        let declares = match (self.kind(1), self.kind(2)) {
            (Kind::Box | Kind::Flow | Kind::Enum | Kind::Global | Kind::Static, _) | (Kind::Interface, Kind::Box) => {
                true
            }
            (Kind::Function, name) => name.is_word(),
            _ => false,
        };
        declares && self.at_word("private") && (!self.token(1).starts_line || !self.at_own_name())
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

    fn global(&mut self) -> Parse<DeclKind> {
        let start = self.bump();
        let name = self.name("a variable name")?;
        let ty = self.annotation()?;
        let init = self.initialiser()?;
        Ok(DeclKind::Global(Global { name, ty, init, span: self.since(start) }))
    }

    fn function_declaration(&mut self) -> Parse<DeclKind> {
        let start = self.span();
        self.eat(Kind::Static);
        self.eat(Kind::Function);
        let name = self.name("a function name")?;
        if !self.eat_as(Kind::Dot, Role::Tight) {
            let params = self.call_list(Self::param)?;
            return Ok(DeclKind::Function(self.function(start, name, params, true)?));
        }
        let method = self.word("a method name")?;
        let params = self.static_params()?;
        Ok(DeclKind::StaticMethod { owner: name, function: self.function(start, method, params, true)? })
    }

    /// What follows the parameters of a function or method.
    pub(super) fn function(
        &mut self,
        start: Span,
        name: Name,
        params: Vec<Param>,
        needs_body: bool,
    ) -> Parse<Function> {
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

    /// Existing programs use reserved words here. Such a parameter takes an argument that no code can name, except
    /// that `me` only spells out the receiver.
    pub(super) fn static_params(&mut self) -> Parse<Vec<Param>> {
        let mut params = self.call_list(|p| Ok(Param { name: p.word("a parameter name")?, ty: p.annotation()? }))?;
        params.retain(|param| !matches!(&*param.name.text, "me" | "this"));
        Ok(params)
    }

    fn box_declaration(&mut self, start: Span, kind: BoxKind) -> Parse<DeclKind> {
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
            names.push(self.ty()?.path);
            while self.eat_as(Kind::Comma, Role::Suffix) && self.at(Kind::Name) && !self.at_word("implements") {
                names.push(self.ty()?.path);
            }
        }
        let mut decl = BoxDecl { kind, name, type_params, parents, interfaces, members: Vec::new(), span: start };
        self.members(&mut decl)?;
        decl.span = self.since(start);
        Ok(DeclKind::Box(decl))
    }

    fn enum_declaration(&mut self) -> Parse<DeclKind> {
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
        Ok(DeclKind::Enum(EnumDecl { name, type_params, variants, span: self.since(start) }))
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

    /// A name, with the module before it if `is_qualified`.
    pub(super) fn path(&mut self, is_qualified: bool, wanted: &str) -> Parse<Path> {
        let first = self.name(wanted)?;
        if !is_qualified {
            return Ok(first.into());
        }
        self.bump_as(Role::Tight);
        Ok(Path { module: Some(first), name: self.name(wanted)? })
    }

    pub(super) fn ty(&mut self) -> Parse<Type> {
        let start = self.span();
        let name = if self.at(Kind::Null) {
            Name { text: "NullBox".into(), span: self.bump() }
        } else {
            self.name("a type name")?
        };
        let mut path = Path::from(name);
        while self.eat_as(Kind::Dot, Role::Tight) {
            path = Path { name: self.word("a type name")?, module: Some(path.name) };
        }
        let mut ty = Type { path, args: self.angled(Self::ty)?, span: self.since(start) };
        let mut terms = 1;
        while self.on_line(0, Kind::LBracket) && self.kind(1) == Kind::RBracket {
            self.count_term(&mut terms)?;
            let brackets = self.bump_as(Role::Suffix).to(self.bump_as(Role::Suffix));
            ty = Type {
                path: Name { text: "ArrayBox".into(), span: brackets }.into(),
                args: vec![ty],
                span: self.since(start),
            };
        }
        Ok(ty)
    }
}

fn fits_unquoted_target(kind: Kind) -> bool {
    use Kind::*;
    kind.is_word() || matches!(kind, Int | Float | Dot | DotDot | Slash | Minus)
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

//! The code of each kind of definition, including those that the program does not write.

use super::Resolver;
use super::functions::FrameKind;
use meguru_cir::ir::{Emit, Var};
use meguru_cir::program::{DefKind, sym};
use meguru_syntax::ast;

impl Resolver<'_> {
    pub(super) fn definition(&mut self) {
        let def = &self.program.defs[self.def];
        self.nested(FrameKind::Definition, def.span, |this| match def.kind {
            DefKind::Function(function) => this.function(function),
            DefKind::Method(function) => {
                this.declare_me();
                this.function(function)
            }
            DefKind::Once(name, compute) => this.once_property(name, compute),
            DefKind::Initialiser(decl) => this.initialisers(decl),
            DefKind::GlobalInitialiser(init) => {
                this.owner = None;
                let (holder, value) = (this.parameter(), this.expr(init));
                this.set_field(holder, "value".into(), value);
                this.null()
            }
            DefKind::Maker => this.static_instance(def.owner.expect("a maker belongs to its box")),
            DefKind::TopLevel(stmts) => {
                this.sequence(stmts, None);
                this.null()
            }
            DefKind::Entry => this.entry(),
        });
    }

    fn initialisers(&mut self, decl: &ast::BoxDecl) -> Var {
        let me = self.declare_me();
        for member in &decl.members {
            match member {
                ast::Member::Field(ast::Field { name, init: Some(init), .. }) => self.temporaries(|this| {
                    let value = this.expr(init);
                    this.set_field(me, sym(name), value);
                }),
                ast::Member::StaticInit(block) => self.statements(block),
                _ => {}
            }
        }
        self.null()
    }
}

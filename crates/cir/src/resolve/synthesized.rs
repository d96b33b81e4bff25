//! The code of each kind of definition, including those that the program does not write.

use super::Resolver;
use super::declare::sym;
use super::functions::FrameKind;
use crate::ir::{BinaryOp, Emit, Literal, Member, Op, Sym, Var};
use crate::program::{DefId, DefKind};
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
            DefKind::Once(name, compute) => this.once(name, compute),
            DefKind::Initialiser(decl) => this.initialisers(decl),
            DefKind::GlobalInitialiser(init) => {
                this.owner = None;
                let (holder, value) = (this.parameter(), this.expr(init));
                this.set_field(holder, "value".into(), value);
                this.null()
            }
            DefKind::Maker => this.value(Op::NewStatic(def.owner.expect("a maker belongs to its box")), &[]),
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

    /// Two hidden fields hold whether the property gave or threw, and what.
    fn once(&mut self, name: Sym, compute: DefId) -> Var {
        let me = self.parameter();
        let [gave, outcome] = ["gave", "outcome"].map(|part| Sym::from(format!("#{name} {part}")));
        let get = |this: &mut Self, name| this.value(Op::Member(Member::Get { name, inside: None }), &[me]);
        let repeat_if_known = |this: &mut Self| {
            for succeeded in [true, false] {
                let (state, wanted) = (get(this, gave), this.constant(Literal::Bool(succeeded)));
                let known = this.value(Op::Binary(BinaryOp::Eq), &[state, wanted]);
                let repeat = |this: &mut Self| match get(this, outcome) {
                    value if succeeded => this.act(Op::Return, &[value]),
                    value => this.throw(value),
                };
                this.if_else(known, repeat, |_| {});
            }
        };
        let record = |this: &mut Self, value, succeeded| {
            // If the body waited, another task may have finished first.
            repeat_if_known(this);
            this.set_field(me, outcome, value);
            let succeeded = this.constant(Literal::Bool(succeeded));
            this.set_field(me, gave, succeeded);
        };
        repeat_if_known(self);
        self.catching(
            |this| {
                let value = this.value(Op::CallFunction(compute.into()), &[me]);
                record(this, value, true);
                this.act(Op::Return, &[value]);
            },
            |this, (_, thrown), _| record(this, thrown, false),
        );
        self.null()
    }
}

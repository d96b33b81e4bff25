//! The code of each kind of definition, including those that the program does not write.

use super::declare::sym;
use super::functions::FrameKind;
use super::{Entity, Resolver};
use crate::ir::{BinaryOp, Emit, Literal, Member, Op, Sym, Var};
use crate::program::{DefId, DefKind};
use crate::types::{OWN_TEXT, Test};
use meguru_syntax::ast::{self, BoxKind};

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
                let (holder, value) = (this.parameter(), this.expr(init));
                this.owner = None;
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

    /// The runtime reports an uncaught failure when no more code can run, so a box gives its own text here.
    fn entry(&mut self) -> Var {
        let run = |this: &mut Self| {
            let code = this.run_program();
            this.act(Op::Return, &[code]);
        };
        self.catching(run, |this, (failure, thrown), _| {
            let has_own_text = this.value(Op::Is(Test::Member(OWN_TEXT.into())), &[thrown]);
            this.if_else(has_own_text, |this| this.act(Op::intrinsic("failure_describe"), &[failure, thrown]), |_| {});
        });
        self.null()
    }

    fn run_program(&mut self) -> Var {
        for &global in &self.program.initialised_globals {
            self.value(Op::Static(global), &[]);
        }
        let result = if self.program.tests.is_empty() { self.call_main() } else { Some(self.call_chosen_test()) };
        let result = result.unwrap_or_else(|| self.null());
        self.call_library("_exit_code", &[result])
    }

    /// What a test returns is no exit code, so this gives null.
    fn call_chosen_test(&mut self) -> Var {
        let program = self.program;
        let (arguments, first) = (self.value(Op::intrinsic("program_arguments"), &[]), self.int(0));
        let chosen = self.value(Op::Member(Member::Index), &[arguments, first]);
        for &test in &program.tests {
            let def = &program.defs[test];
            let name = self.constant(Literal::String(def.name.as_str().into()));
            let is_chosen = self.value(Op::Binary(BinaryOp::Eq), &[chosen, name]);
            let call = |this: &mut Self| {
                let me = def.owner.filter(|_| def.takes_me()).map(|id| this.value(Op::Static(id), &[]));
                this.value(Op::CallFunction(test.into()), me.as_slice());
            };
            self.if_else(is_chosen, call, |_| {});
        }
        self.null()
    }

    fn call_main(&mut self) -> Option<Var> {
        let program = self.program;
        let (file, main) = (program.entry_file, Sym::from("main"));
        let usable = |defs: &mut dyn Iterator<Item = DefId>| {
            defs.filter(|&def| program.defs[def].arity() <= 1).max_by_key(|&def| program.defs[def].arity())
        };
        let main_of = |id| Some((Some(id), usable(&mut program.methods(id, main))?));
        let of_box_main = match program.names.entity(file, "Main".into()) {
            Some(Entity::Box(id)) if program.boxes[id].span.file == file => main_of(id),
            _ => None,
        };
        let of_only_static_box = || {
            let statics =
                program.boxes.iter().filter(|(_, info)| info.kind == BoxKind::Static && info.span.file == file);
            let mut mains = statics.filter_map(|(id, _)| main_of(id));
            mains.next().filter(|_| mains.next().is_none())
        };
        let mut functions =
            program.names.functions(file, main).into_iter().filter(|&def| program.defs[def].span.file == file);
        let plain = program.top_level.or_else(|| usable(&mut functions)).map(|def| (None, def));
        let (owner, def) = of_box_main.or(plain).or_else(of_only_static_box)?;
        let mut args = Vec::new();
        if let Some(id) = owner.filter(|_| program.defs[def].takes_me()) {
            let op = if program.boxes[id].kind == BoxKind::Static { Op::Static(id) } else { Op::New(id) };
            args.push(self.temporary(op, &[]));
        }
        if program.defs[def].arity() == 1 {
            args.push(self.value(Op::intrinsic("program_arguments"), &[]));
        }
        Some(self.value(Op::CallFunction(def.into()), &args))
    }
}

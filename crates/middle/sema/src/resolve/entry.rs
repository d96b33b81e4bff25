//! Where a program starts, and the code that runs it.

use super::failures::Caught;
use super::{Resolver, only};
use meguru_abi::BuiltinId;
use meguru_base::Sym;
use meguru_cir::ir::{BinaryOp, Emit, Literal, Member, Op, Var};
use meguru_cir::program::{BoxId, DefId, Entity, Helper, Program, VariantInfo};
use meguru_cir::types::{Key, OWN_TEXT, Test};
use meguru_syntax::ast::BoxKind;

/// The top-level statements and each `main` of the entry file, with its box. Only the first runs.
pub fn starts(program: &Program) -> Vec<(Option<BoxId>, DefId)> {
    let (file, main) = (program.entry_file, Sym::from("main"));
    let usable = |defs: &mut dyn Iterator<Item = DefId>| {
        defs.filter(|&def| program.defs[def].arity() <= 1).max_by_key(|&def| program.defs[def].arity())
    };
    let main_of = |id| Some((Some(id), usable(&mut program.methods(id, main))?));
    let box_main = program.names.own(file, "Main".into(), Entity::is_box);
    let of_box_main = box_main.and_then(|declaration| main_of(declaration.entity.as_box()?));
    let mut functions: Vec<DefId> = program.own_functions(file, main).collect();
    functions.reverse();
    let plain = program.top_level.into_iter().chain(usable(&mut functions.into_iter())).map(|def| (None, def));
    let statics = program.boxes.iter().filter(|(_, info)| info.kind == BoxKind::Static && info.span.file == file);
    of_box_main.into_iter().chain(plain).chain(only(statics.filter_map(|(id, _)| main_of(id)))).collect()
}

impl Resolver<'_> {
    /// The runtime reports an uncaught failure when no more code can run, so a box gives its own text here.
    pub(super) fn entry(&mut self) -> Var {
        let run = |this: &mut Self| {
            let code = this.run_program();
            this.act(Op::Return, &[code]);
        };
        self.catching(run, |this, Caught { failure, thrown }, _| {
            let has_own_text = this.value(Op::Is(Test::Member(OWN_TEXT.into())), &[thrown]);
            this.if_else(
                has_own_text,
                |this| this.act(Op::Intrinsic(BuiltinId::FAILURE_DESCRIBE), &[failure, thrown]),
                |_| {},
            );
        });
        self.null()
    }

    fn run_program(&mut self) -> Var {
        for &global in &self.program.initialised_globals {
            self.value(Op::Static(global), &[]);
        }
        let result = if self.program.tests.is_empty() { self.call_main() } else { Some(self.call_chosen_test()) };
        let result = result.unwrap_or_else(|| self.null());
        self.throw_if_err(result);
        self.call_library(Helper::ExitCode, &[result])
    }

    /// An `Err` that nothing is left to look at is a failure, of a program's own `Result` too.
    fn throw_if_err(&mut self, result: Var) {
        let is_err = |info: &VariantInfo| info.name.as_str() == "Err" && info.fields.len() == 1;
        for (id, _) in self.program.variants.iter().filter(|(_, info)| is_err(info)) {
            let failed = self.value(Op::Is(Test::Variant(id)), &[result]);
            let throw = |this: &mut Self| {
                let cause = this.value(Op::Member(Member::Part(Key::Index(0))), &[result]);
                this.throw(cause);
            };
            self.if_else(failed, throw, |_| {});
        }
    }

    /// What a test returns is no exit code, so this gives null.
    fn call_chosen_test(&mut self) -> Var {
        let program = self.program;
        let (arguments, first) = (self.value(Op::Intrinsic(BuiltinId::PROGRAM_ARGUMENTS), &[]), self.int(0));
        let chosen = self.value(Op::Member(Member::Index), &[arguments, first]);
        for &test in &program.tests {
            let def = &program.defs[test];
            let name = self.constant(Literal::String(def.name.as_str().into()));
            let is_chosen = self.value(Op::Binary(BinaryOp::Eq), &[chosen, name]);
            let call = |this: &mut Self| {
                let me = def.owner.filter(|_| def.takes_me()).map(|id| this.value(Op::Static(id), &[]));
                let result = this.value(Op::CallFunction(test.into()), me.as_slice());
                this.throw_if_err(result);
            };
            self.if_else(is_chosen, call, |_| {});
        }
        self.null()
    }

    fn call_main(&mut self) -> Option<Var> {
        let program = self.program;
        let (owner, def) = *starts(program).first()?;
        let mut args = Vec::new();
        if let Some(id) = owner.filter(|_| program.defs[def].takes_me()) {
            let op = if program.boxes[id].kind == BoxKind::Static { Op::Static(id) } else { Op::New(id) };
            args.push(self.temporary(op, &[]));
        }
        if program.defs[def].arity() == 1 {
            args.push(self.value(Op::Intrinsic(BuiltinId::PROGRAM_ARGUMENTS), &[]));
        }
        Some(self.value(Op::CallFunction(def.into()), &args))
    }
}

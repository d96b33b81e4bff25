//! `throw`, `try` and `catch`.

use super::Resolver;
use meguru_abi::BuiltinId;
use meguru_base::{Sym, suggest};
use meguru_cir::ir::{Emit, ErrorKind, Label, Member, NodeId, Op, Var};
use meguru_cir::program::sym;
use meguru_cir::types::Type;
use meguru_syntax::ast;

/// What other languages, and so existing programs, call the type of all failures.
const NAMES_FOR_ANY_FAILURE: [&str; 4] = ["Error", "Exception", "BaseException", "Throwable"];

/// A failure that a handler has in hand, and the value that was thrown.
#[derive(Clone, Copy)]
pub struct Caught {
    pub failure: Var,
    pub thrown: Var,
}

impl Resolver<'_> {
    pub(super) fn throw(&mut self, value: Var) {
        let failure = self.value(Op::Intrinsic(BuiltinId::RAISE), &[value]);
        self.act(Op::Throw, &[failure]);
    }

    /// Throwing what a `catch` around the statement has bound goes on with the call chain of that failure.
    pub(super) fn throw_statement(&mut self, thrown: &ast::Expr) {
        let span = self.builder().span;
        let declared =
            thrown.as_name().and_then(|name| self.lookup(sym(&name))).map(|binding| self.declared_at(binding));
        let clause = self.frame().catches.iter().rfind(|(binding, _)| Some(*binding) == declared).copied();
        let value = self.expr(thrown);
        self.at(span);
        let Some((_, caught)) = clause else { return self.throw(value) };
        let failure = self.value(Op::Intrinsic(BuiltinId::RAISE_AGAIN), &[value, caught.failure]);
        self.act(Op::Throw, &[failure]);
    }

    /// `handler` gets a label to leave by if it takes the failure. Otherwise the failure goes on.
    pub(super) fn catching(&mut self, body: impl FnOnce(&mut Self), handler: impl FnOnce(&mut Self, Caught, Label)) {
        let failure = self.builder().body.new_var(Type::NEVER);
        let body = self.region(body);
        let handler = self.region(|this| {
            this.block(|this, taken| {
                let catchable = this.value(Op::Intrinsic(BuiltinId::FAILURE_IS_CATCHABLE), &[failure]);
                let offer = |this: &mut Self| {
                    let thrown = this.value(Op::Intrinsic(BuiltinId::FAILURE_VALUE), &[failure]);
                    handler(this, Caught { failure, thrown }, taken);
                };
                this.if_else(catchable, offer, |_| {});
                this.act(Op::Throw, &[failure]);
            })
        });
        self.push(Op::Try, Some(failure), &[], vec![body, handler]);
    }

    pub(super) fn try_catch(&mut self, body: &ast::Block, catches: &[ast::Catch]) {
        if catches.is_empty() {
            return self.statements(body);
        }
        let clauses = |this: &mut Self, caught: Caught, taken| {
            for catch in catches {
                this.at(catch.span);
                let fits = this.catches(&catch.ty, caught.thrown);
                let run = |this: &mut Self| {
                    this.scope(|this| this.clause(catch, caught));
                    this.act(Op::Exit(taken), &[]);
                };
                this.if_else(fits, run, |_| {});
            }
        };
        self.tried = body.stmts.last().map(|last| last.span);
        self.catching(|this| this.statements(body), clauses);
    }

    fn clause(&mut self, catch: &ast::Catch, caught: Caught) {
        let Some(name) = &catch.binding else { return self.statements(&catch.body) };
        let variable = self.declare(name, None, caught.thrown);
        self.frame().catches.push((name.span, caught));
        let code = self.region(|this| this.statements(&catch.body));
        self.frame().catches.pop();
        if self.may_hand_on(variable, &code) {
            self.act(Op::Intrinsic(BuiltinId::FAILURE_KEEP_ORIGIN), &[caught.failure]);
        }
        self.builder().out.extend(code);
    }

    /// Whether the code may give the variable's value to something that throws it later.
    fn may_hand_on(&mut self, variable: Var, code: &[NodeId]) -> bool {
        let mut hands_on = false;
        self.builder().body.walk_seq(code, &mut |_, node| {
            let looked_at = match node.op {
                Op::Member(Member::Get { .. } | Member::Method(_)) => 1,
                Op::Binary(_) | Op::Is(_) | Op::Intrinsic(_) => node.args.len(),
                _ => 0,
            };
            hands_on |= node.uses()[looked_at..].contains(&variable);
        });
        hands_on
    }

    fn catches(&mut self, ty: &Option<ast::Path>, thrown: Var) -> Var {
        let Some(path @ ast::Path { name, .. }) = ty else { return self.constant(ast::Literal::Bool(true)) };
        let declared = self.type_at(path).map(|test| self.value(Op::Is(test), &[thrown]));
        match (declared, ErrorKind::named(&name.text)) {
            (Some(fits), _) => fits,
            (None, Some(kind)) => {
                let kind = self.int(kind as i64);
                self.value(Op::Intrinsic(BuiltinId::ERROR_IS_KIND), &[thrown, kind])
            }
            (None, None) if !self.program.modules_of(path).is_empty() => {
                self.report(self.program.unknown(name, "box in that module", []));
                self.invalid()
            }
            (None, None) => {
                let kinds = ErrorKind::ALL.map(|kind| Sym::from(format!("{kind:?}")).as_str());
                // A shared `Error` at the end makes no two names alike.
                let is_near = |kind: &&str| match (name.text.strip_suffix("Error"), kind.strip_suffix("Error")) {
                    (Some(written), Some(stem)) => suggest(written, [stem]).is_some(),
                    _ => true,
                };
                let mut unknown = self.program.unknown(name, "box or kind of error", kinds.into_iter().filter(is_near));
                let takes_all = NAMES_FOR_ANY_FAILURE.contains(&&*name.text);
                unknown.message +=
                    if takes_all { ", so this clause takes every failure" } else { ", so this clause takes nothing" };
                if takes_all || unknown.help.is_none() {
                    unknown.help = Some("write `catch (e)` to take every failure".into());
                }
                self.report(unknown.into_warning());
                self.constant(ast::Literal::Bool(takes_all))
            }
        }
    }
}

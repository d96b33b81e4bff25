//! Statements and control flow.

use super::Resolver;
use super::functions::{Enclosing, Fence, FrameKind};
use meguru_abi::Catalog;
use meguru_abi::{BuiltinId, class};
use meguru_base::Span;
use meguru_cir::ir::Control;
use meguru_cir::ir::{BinaryOp, Cleanup, Emit, Error, ErrorKind, Label, Member, Op, UnaryOp, Var};
use meguru_cir::program::{Helper, sym};
use meguru_cir::types::{Test, Type};
use meguru_syntax::ast;
use meguru_syntax::ast::{ExprKind, ForSource, LogicalOp, StmtKind};

/// Each nests the code after it one level deeper.
const MOST_PENDING_FINIS: u32 = 5000;

/// `check` sees the mistake in `0..a.length` only if `a` is certain, so the failure has the advice too.
fn bound_error(catalog: &Catalog, bound: &ast::Expr) -> Error {
    let mut message = String::from("the bounds of a range must be integers, not {type}");
    if let ExprKind::Field { name, .. } = &bound.kind
        && catalog.methods(&name.text).any(|(_, builtin)| builtin.params.len() == 1)
    {
        message += &format!("; if `{0}` is a method, write `{0}()`", name.text);
    }
    Error::new(ErrorKind::TypeError, message)
}

impl Resolver<'_> {
    pub(super) fn statements(&mut self, block: &ast::Block) {
        self.scope(|this| this.sequence(&block.stmts, None));
    }

    /// Assigns the block's last expression, or null, to `result`.
    pub(super) fn block_into(&mut self, block: &ast::Block, result: Var) {
        self.scope(|this| this.sequence(&block.stmts, Some(result)));
    }

    pub(super) fn sequence(&mut self, stmts: &[ast::Stmt], result: Option<Var>) {
        for (index, stmt) in stmts.iter().enumerate() {
            let rest = &stmts[index + 1..];
            self.at(stmt.span);
            match (&stmt.kind, result) {
                (StmtKind::Fini(handler), _) => {
                    return self.fini(handler, |this| this.sequence(rest, result));
                }
                (StmtKind::Expr(expr), Some(result)) if rest.is_empty() => {
                    return self.temporaries(|this| this.expr_into(expr, result));
                }
                _ => {
                    self.warn_if_idle(stmt, stmts[..index].last());
                    self.temporaries(|this| this.statement(stmt));
                }
            }
        }
        if let Some(result) = result {
            self.set(result, Op::Const(ast::Literal::Null), &[]);
        }
    }

    /// A `fini` is a handler around the rest of its block.
    fn fini(&mut self, handler: &ast::Block, rest: impl FnOnce(&mut Self)) {
        if self.pending_finis == MOST_PENDING_FINIS {
            return self.error(handler.span, format!("more than {MOST_PENDING_FINIS} `fini` blocks are pending here"));
        }
        self.pending_finis += 1;
        let (handler, body) = (self.handler(handler), self.region(rest));
        self.pending_finis -= 1;
        self.push(Op::Cleanup(Cleanup::Handler), None, &[], vec![body, handler]);
    }

    fn handler(&mut self, block: &ast::Block) -> Vec<meguru_cir::ir::NodeId> {
        self.region(|this| this.within(Enclosing::Fence(Fence::Handler), |this| this.statements(block)))
    }

    fn statement(&mut self, stmt: &ast::Stmt) {
        match &stmt.kind {
            StmtKind::Expr(expr) => {
                self.expr(expr);
            }
            StmtKind::Local { name, ty, init } => {
                let annotation = self.annotation(ty.as_deref(), || format!("`{}`", name.text));
                let outer = self.unfinished_lambdas.len();
                let is_lambda = matches!(init, Some(ast::Expr { kind: ExprKind::Lambda(_), .. }));
                self.unfinished_lambdas.extend(is_lambda.then(|| sym(name)));
                let value = self.expr_or_null(init);
                self.unfinished_lambdas.truncate(outer);
                self.declare(name, annotation, value);
            }
            StmtKind::Destructure { pattern, init } => {
                let value = self.expr(init);
                self.destructure(pattern, value);
            }
            StmtKind::Assign { target, op, value } => self.assign(target, *op, value, stmt.span),
            StmtKind::Block(block) => self.statements(block),
            StmtKind::If { arms, otherwise } => self.block(|this, done| {
                for arm in arms.iter() {
                    this.if_arm(arm, done);
                }
                for block in otherwise.iter() {
                    this.statements(block);
                }
            }),
            StmtKind::Loop { label: name, condition, body } => self.repeat(|this, label| {
                for condition in condition.iter() {
                    this.temporaries(|this| this.branch(condition, false, label));
                }
                this.within(Enclosing::Loop { name: name.as_ref().map(sym), label, turn: None }, |this| {
                    this.statements(body)
                });
            }),
            StmtKind::For(each) => self.for_loop(each),
            StmtKind::Break(name) => self.jump(stmt.span, "break", name),
            StmtKind::Continue(name) => self.jump(stmt.span, "continue", name),
            StmtKind::Return(value) => {
                let value = self.expr_or_null(value);
                self.leave_function(stmt.span, "return", value);
            }
            StmtKind::Throw(value) => self.throw_statement(value),
            StmtKind::Try { body, catches, cleanup: None } => self.try_catch(body, catches),
            StmtKind::Try { body, catches, cleanup: Some(cleanup) } => {
                let regions = vec![self.region(|this| this.try_catch(body, catches)), self.handler(cleanup)];
                self.push(Op::Cleanup(Cleanup::Handler), None, &[], regions);
            }
            StmtKind::Fini(_) => unreachable!("a sequence wraps what follows a `fini`"),
            StmtKind::Nowait { name, value } => {
                let frame = self.start(FrameKind::Task, value.span, |this| this.expr(value));
                let future = self.value(Op::control(Control::Spawn), &[frame]);
                self.declare(name, None, future);
            }
            StmtKind::Yield(value) => {
                self.note_yield(stmt.span);
                let value = self.unheld(value);
                self.act(Op::Yield(Default::default()), &[value]);
            }
            StmtKind::YieldFrom(source) => {
                self.note_yield(stmt.span);
                self.yield_from(source);
            }
            StmtKind::Send { target, value } => {
                let target = self.expr(target);
                let (target, value) = self.preserving(target, |this| this.unheld(value));
                self.at(stmt.span);
                self.call_library(Helper::Send, &[target, value]);
            }
            StmtKind::TaskScope(body) => self.task_scope(body),
        }
    }

    fn expr_or_null(&mut self, expr: &Option<ast::Expr>) -> Var {
        match expr {
            Some(expr) => self.expr(expr),
            None => self.null(),
        }
    }

    /// A value that the statement hands on, rather than holding it to its end.
    fn unheld(&mut self, expr: &ast::Expr) -> Var {
        let value = self.expr(expr);
        self.frame().temporaries.pop_if(|last| *last == value);
        value
    }

    fn if_arm(&mut self, arm: &ast::IfArm, done: Label) {
        let taken = |this: &mut Self| {
            this.statements(&arm.body);
            this.act(Op::Exit(done), &[]);
        };
        match (&arm.pattern, &arm.value.kind) {
            (Some(pattern), _) => {
                let value = self.expr(&arm.value);
                self.if_let(pattern, value, taken);
            }
            (None, ExprKind::Logical(..) | ExprKind::Unary(UnaryOp::Not, _)) => self.block(|this, skip| {
                this.branch(&arm.value, false, skip);
                taken(this);
            }),
            (None, _) => {
                let condition = self.expr(&arm.value);
                self.if_else(condition, taken, |_| {});
            }
        }
    }

    /// Leaves `label` if the condition is `when`, and otherwise goes on.
    pub(super) fn branch(&mut self, condition: &ast::Expr, when: bool, label: Label) {
        match &condition.kind {
            ExprKind::Unary(UnaryOp::Not, operand) => self.branch(operand, !when, label),
            ExprKind::Logical(op @ (LogicalOp::And | LogicalOp::Or), left, right) => {
                let decisive = *op == LogicalOp::Or;
                if when == decisive {
                    self.branch(left, when, label);
                    self.branch(right, when, label);
                } else {
                    self.block(|this, skip| {
                        this.branch(left, decisive, skip);
                        this.branch(right, when, label);
                    });
                }
            }
            _ => {
                let value = self.expr(condition);
                self.exit_if(value, when, label);
            }
        }
    }

    pub(super) fn repeat(&mut self, turn: impl FnOnce(&mut Self, Label)) {
        let label = self.label();
        let body = self.region(|this| turn(this, label));
        self.push(Op::Loop(label), None, &[], vec![body]);
    }

    fn for_loop(&mut self, each: &ast::For) {
        let body = |this: &mut Self, item, label, turn| {
            this.scope(|this| {
                this.destructure(&each.pattern, item);
                let name = each.label.as_ref().map(sym);
                this.within(Enclosing::Loop { name, label, turn }, |this| this.statements(&each.body));
            })
        };
        match &each.source {
            ForSource::Range(from, to) => {
                let [counter, end] = [from, to].map(|bound| {
                    let value = self.expr(bound);
                    self.value(Op::RangeBound(bound_error(self.program.catalog, bound)), &[value])
                });
                self.at(from.span);
                self.repeat(|this, label| {
                    let more = this.value(Op::Binary(BinaryOp::Lt), &[counter, end]);
                    this.exit_if(more, false, label);
                    this.block(|this, turn| body(this, counter, label, Some(turn)));
                    let one = this.int(1);
                    this.set(counter, Op::Binary(BinaryOp::Add), &[counter, one]);
                });
            }
            ForSource::Each(source) => {
                let source = self.expr(source);
                self.walk(source, |this, item, label| body(this, item, label, None));
            }
        }
    }

    fn walk(&mut self, source: Var, body: impl FnOnce(&mut Self, Var, Label)) {
        let walked = self.temporary(Op::Member(Member::Walk), &[source]);
        let (label, item) = (self.label(), self.builder().body.new_var(Type::NEVER));
        let body = self.region(|this| body(this, item, label));
        self.push(Op::For(label), Some(item), &[walked], vec![body]);
    }

    /// The runtime splices a generator into this one; anything else is walked.
    fn yield_from(&mut self, source: &ast::Expr) {
        let source = self.unheld(source);
        // Only a variable that is assigned once is narrowed by a test.
        let source = self.value(Op::Copy, &[source]);
        let is_generator = self.value(Op::Is(Test::Native(class::GENERATOR)), &[source]);
        self.if_else(
            is_generator,
            |this| this.act(Op::Intrinsic(BuiltinId::GENERATOR_DELEGATE), &[source]),
            |this| this.walk(source, |this, item, _| this.act(Op::Yield(Default::default()), &[item])),
        );
    }

    fn jump(&mut self, span: Span, word: &str, wanted: &Option<ast::Name>) {
        let mut crossed = None;
        let target = self.frame().enclosing.iter().rev().find_map(|enclosing| match *enclosing {
            Enclosing::Loop { name, label, turn } if wanted.is_none() || name == wanted.as_ref().map(sym) => {
                Some((label, turn))
            }
            Enclosing::Fence(fence) if fence != Fence::TaskScope => {
                crossed = Some(fence);
                None
            }
            _ => None,
        });
        match (target, crossed, wanted) {
            (None, _, None) => {
                self.error(span, format!("`{word}` must be inside a loop of the same function or block value"))
            }
            (None, _, Some(name)) => self.error(name.span, format!("no enclosing loop has the label `{}`", name.text)),
            (_, Some(Fence::Handler), _) => self.forbid_in_handler(span, word, "leave"),
            (_, Some(_), _) => self.error(span, format!("`{word}` may not leave a block that is used as a value")),
            (Some((label, _)), ..) if word == "break" => self.act(Op::Exit(label), &[]),
            (Some((label, turn)), ..) => self.act(turn.map_or(Op::Next(label), Op::Exit), &[]),
        }
    }

    fn task_scope(&mut self, block: &ast::Block) {
        let scope = self.value(Op::Intrinsic(BuiltinId::SCOPE_ENTER), &[]);
        let body = self.region(|this| {
            let body = this.region(|this| {
                this.within(Enclosing::Fence(Fence::TaskScope), |this| {
                    this.scope(|this| this.scope_body(&block.stmts, scope))
                })
            });
            let leave = this.region(|this| this.act(Op::Intrinsic(BuiltinId::SCOPE_LEAVE), &[scope]));
            this.push(Op::Cleanup(Cleanup::Handler), None, &[], vec![body, leave]);
        });
        let failure = self.builder().body.new_var(Type::NEVER);
        let translate = self.region(|this| {
            let failure = this.value(Op::Intrinsic(BuiltinId::SCOPE_FAILURE), &[scope, failure]);
            this.act(Op::Throw, &[failure]);
        });
        self.push(Op::Try, Some(failure), &[], vec![body, translate]);
    }

    /// The wait for the tasks comes inside every `fini` of the body.
    fn scope_body(&mut self, stmts: &[ast::Stmt], scope: Var) {
        let fini = stmts.iter().enumerate().find_map(|(at, stmt)| match &stmt.kind {
            StmtKind::Fini(handler) => Some((at, handler)),
            _ => None,
        });
        self.sequence(&stmts[..fini.map_or(stmts.len(), |(at, _)| at)], None);
        let Some((at, handler)) = fini else { return self.act(Op::Intrinsic(BuiltinId::SCOPE_WAIT), &[scope]) };
        self.fini(handler, |this| this.scope_body(&stmts[at + 1..], scope));
    }
}

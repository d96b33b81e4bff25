//! Blocks and statements.

use super::expression::SUM;
use super::{Context, Failed, Parse, Parser, Place};
use crate::ast::*;
use crate::token::{Kind, Role};
use meguru_base::{Diagnostic, Span};

impl Block {
    pub(super) fn of(span: Span, kind: StmtKind) -> Block {
        Block { stmts: vec![Stmt { kind, span }], span }
    }
}

impl Parser<'_> {
    pub(super) fn top_level(&mut self) {
        let mut stmts = Vec::new();
        loop {
            self.items(|p| p.statement(&mut stmts));
            if self.at(Kind::End) {
                break;
            }
            self.report(Diagnostic::error(self.span(), "this `}` closes nothing"));
            // A brace is missing or spare further up, so what follows is read out of context.
            self.silent = true;
            self.bump();
        }
        self.file.stmts = stmts;
    }

    pub(super) fn body(&mut self) -> Parse<Block> {
        self.expect_body()?;
        self.block()
    }

    pub(super) fn block(&mut self) -> Parse<Block> {
        self.nested(Context::BLOCK, |p| {
            let opener = p.bump();
            let mut stmts = Vec::new();
            p.items(|p| p.statement(&mut stmts));
            // A block that lacks its `}` is kept, so that an editor still sees what is in it.
            Ok(Block { stmts, span: p.close_brace(opener).unwrap_or_else(|Failed| p.since(opener)) })
        })
    }

    pub(super) fn statement(&mut self, out: &mut Vec<Stmt>) -> Parse<()> {
        let has_attributes = self.attributes()?;
        if self.declaration()? {
            return Ok(());
        } else if has_attributes {
            return self.expected("a declaration after the attribute");
        }
        let start = self.span();
        let kind = match self.kind(0) {
            Kind::Local | Kind::At => return self.locals(out),
            Kind::If => self.if_statement()?,
            Kind::Loop => self.loop_statement()?,
            Kind::For => self.for_statement()?,
            Kind::Break => StmtKind::Break(self.after_word(Self::label)?),
            Kind::Continue => StmtKind::Continue(self.after_word(Self::label)?),
            Kind::Return => {
                self.bump();
                StmtKind::Return(if self.expression_on_line(0) { Some(self.expression()?) } else { None })
            }
            Kind::Throw => StmtKind::Throw(self.after_word(Self::expression)?),
            Kind::Fini => StmtKind::Fini(self.after_word(Self::body)?),
            Kind::Nowait => self.nowait_statement()?,
            Kind::Try | Kind::LBrace => {
                let body = if self.eat(Kind::Try) { self.body()? } else { self.block()? };
                if self.at_handler() { self.handlers(body)? } else { StmtKind::Block(body) }
            }
            Kind::Name => self.contextual_statement()?,
            kind if kind.starts_expression() => self.expression_statement()?,
            _ => return self.expected("a statement"),
        };
        out.push(Stmt { kind, span: self.since(start) });
        Ok(())
    }

    fn after_word<T>(&mut self, rule: impl FnOnce(&mut Self) -> Parse<T>) -> Parse<T> {
        self.bump();
        rule(self)
    }

    fn contextual_statement(&mut self) -> Parse<StmtKind> {
        match self.spelling(0) {
            "yield" if self.at_yield() => {
                self.bump();
                let statement = if self.eat(Kind::From) { StmtKind::YieldFrom } else { StmtKind::Yield };
                Ok(statement(self.expression()?))
            }
            "send" if self.at_send() => self.send_statement(),
            "task_scope" if self.at_task_scope() => Ok(StmtKind::TaskScope(self.after_word(Self::body)?)),
            "let" | "var" | "const" if self.on_line(1, Kind::Name) && !self.at_own_name() => self.reject_foreign_word(),
            _ if self.at_record_field(0) && self.kind(2) != Kind::Assign => self.reject_name_and_colon(),
            _ => {
                self.note_foreign_statement();
                self.expression_statement()
            }
        }
    }

    fn reject_name_and_colon(&mut self) -> Parse<StmtKind> {
        let opens_block = self.position > 0 && self.tokens[self.position - 1].kind == Kind::LBrace;
        if opens_block && !matches!(self.kind(2), Kind::Loop | Kind::For) && self.kind(3) != Kind::Assign {
            let message = "a `{` that starts a statement or a body opens a block, not a record";
            return self.reject(message, "to give a record, write `return { x: 1 }`; an instance is `new Name(1)`");
        }
        let error = Diagnostic::error(self.span(), format!("a statement cannot start with `{}:`", self.spelling(0)));
        let help = "a typed variable is written `local x: T = 1`, and a label `loop :outer { }`";
        self.fail(self.explained(error.with_help(help)))
    }

    fn nowait_statement(&mut self) -> Parse<StmtKind> {
        self.bump();
        if self.kind(1) != Kind::Assign {
            return self
                .reject("`nowait` needs a name for its future", "write `nowait f = work()`, and later `await f`");
        }
        let name = self.name("a name for the future")?;
        Ok(StmtKind::Nowait { name, value: self.after_word(Self::expression)? })
    }

    fn send_statement(&mut self) -> Parse<StmtKind> {
        self.bump();
        let target = self.within(Context { awaits_send_arrow: true, ..self.context }, Self::expression)?;
        if !self.at_pair(0, Kind::Lt, Kind::Minus) {
            return self.expected("`<-`");
        }
        self.bump_as(Role::Prefix);
        Ok(StmtKind::Send { target: target.into(), value: self.after_word(Self::expression)? })
    }

    /// If an assignment's sign is the current token, the operator that it applies, if any.
    pub(super) fn assignment_operator(&self) -> Option<Option<BinaryOp>> {
        Some(match self.kind(0) {
            Kind::Assign => None,
            Kind::PlusAssign => Some(BinaryOp::Add),
            Kind::MinusAssign => Some(BinaryOp::Sub),
            Kind::StarAssign => Some(BinaryOp::Mul),
            Kind::SlashAssign => Some(BinaryOp::Div),
            Kind::PercentAssign => Some(BinaryOp::Rem),
            Kind::AmpAssign => Some(BinaryOp::BitAnd),
            Kind::BarAssign => Some(BinaryOp::BitOr),
            Kind::CaretAssign => Some(BinaryOp::BitXor),
            Kind::ShlAssign => Some(BinaryOp::Shl),
            Kind::Gt if let (shift @ (BinaryOp::Shr | BinaryOp::UnsignedShr), true) = self.angle_operator(0) => {
                Some(shift)
            }
            _ => return None,
        })
    }

    fn expression_statement(&mut self) -> Parse<StmtKind> {
        let target = self.expression()?;
        if self.at_handler() {
            return self.handlers(Block::of(target.span, StmtKind::Expr(target)));
        }
        let Some(op) = self.assignment_operator() else { return Ok(StmtKind::Expr(target)) };
        self.check_target(&target, op)?;
        self.bump_operator();
        Ok(StmtKind::Assign { target: target.into(), op, value: self.expression()? })
    }

    fn check_target(&mut self, target: &Expr, op: Option<BinaryOp>) -> Parse<()> {
        use ExprKind::{Field, Index, Name, Tuple, TupleField};
        match &target.kind {
            Name(_) | Field { optional: false, .. } | TupleField(..) | Index(..) => Ok(()),
            Tuple(parts) if op.is_none() => parts.iter().try_for_each(|part| self.check_target(part, op)),
            _ => self.fail(Diagnostic::error(target.span, "only a variable, a field or an element can be assigned")),
        }
    }

    fn locals(&mut self, out: &mut Vec<Stmt>) -> Parse<()> {
        let mut start = self.bump_as(if self.at(Kind::At) { Role::Prefix } else { Role::Spaced });
        loop {
            self.local(start, out)?;
            if !self.eat_as(Kind::Comma, Role::Suffix) || !self.at(Kind::Name) {
                break;
            }
            start = self.span();
        }
        if self.on_line(0, Kind::Fini) {
            let start = self.bump();
            out.push(Stmt { kind: StmtKind::Fini(self.body()?), span: self.since(start) });
        }
        Ok(())
    }

    fn local(&mut self, start: Span, out: &mut Vec<Stmt>) -> Parse<()> {
        let at_variant = self.kind(1) == Kind::ColonColon
            || (self.kind(1).is_opener()
                && !self.token(1).starts_line
                && self.kind(self.past_group(1)) == Kind::Assign);
        if self.kind(0).is_opener() || at_variant {
            let pattern = self.pattern()?.into();
            self.expect(Kind::Assign, "`=`")?;
            out.push(Stmt {
                kind: StmtKind::Destructure { pattern, init: self.expression()? },
                span: self.since(start),
            });
            return Ok(());
        }
        let name = self.name("a variable name")?;
        let ty = self.annotation()?.map(Box::new);
        // The variable is declared even if its initialiser fails, so that its uses are not errors too.
        let (init, outcome) = match self.initialiser() {
            Ok(init) => (init, Ok(())),
            Err(Failed) => (Some(Expr { kind: ExprKind::Error, span: name.span }), Err(Failed)),
        };
        out.push(Stmt { kind: StmtKind::Local { name, ty, init }, span: self.since(start) });
        outcome
    }

    pub(super) fn initialiser(&mut self) -> Parse<Option<Expr>> {
        self.eat(Kind::Assign).then(|| self.expression()).transpose()
    }

    fn if_statement(&mut self) -> Parse<StmtKind> {
        let mut arms = Vec::new();
        while self.eat(Kind::If) {
            let mut pattern = None;
            if self.at_if_let() {
                pattern = Some(self.after_word(Self::pattern)?);
                self.expect(Kind::Assign, "`=`")?;
            }
            arms.push(IfArm { pattern, value: self.header_expression()?, body: self.body()? });
            if !self.eat_as(Kind::Else, Role::Clause) {
                return Ok(StmtKind::If { arms, otherwise: None });
            }
        }
        Ok(StmtKind::If { arms, otherwise: Some(self.body()?) })
    }

    pub(super) fn label(&mut self) -> Parse<Option<Name>> {
        self.eat_as(Kind::Colon, Role::Prefix).then(|| self.name("a label")).transpose()
    }

    fn loop_statement(&mut self) -> Parse<StmtKind> {
        let needs_condition = self.spelling(0) == "while";
        let label = self.after_word(Self::label)?;
        if !needs_condition && label.is_none() && self.at(Kind::LParen) && self.kind(self.past_group(0)) == Kind::LBrace
        {
            self.mark(Role::Suffix);
        }
        let condition =
            if self.at(Kind::LBrace) && !needs_condition { None } else { Some(self.header_expression()?.into()) };
        Ok(StmtKind::Loop { label, condition, body: self.body()? })
    }

    fn for_statement(&mut self) -> Parse<StmtKind> {
        let label = self.after_word(Self::label)?;
        let (pattern, source) = if self.at_for_pattern() {
            let pattern = self.pattern()?;
            self.expect(Kind::In, "`in`")?;
            (pattern, self.for_source()?)
        } else {
            (Pattern { kind: PatternKind::Wildcard, span: self.span() }, self.bare_for_source()?)
        };
        Ok(StmtKind::For(Box::new(For { label, pattern, source, body: self.body()? })))
    }

    /// `for xs { }` is rare, so a header that fails as one is most likely another language's.
    fn bare_for_source(&mut self) -> Parse<ForSource> {
        let (start, errors) = (self.span(), self.diagnostics.len());
        let source = self.for_source().and_then(|source| self.expect_body().map(|()| source));
        if source.is_err() && self.diagnostics.len() == errors + 1 && !self.silent {
            let help = "write `for i in 0..n { }`, `for x in xs { }` or `for (k, v) in pairs { }`; `loop c { }` tests";
            self.diagnostics[errors] = Diagnostic::error(start, "expected `name in` after `for`").with_help(help);
        }
        source
    }

    fn for_source(&mut self) -> Parse<ForSource> {
        let first = self.header_expression()?;
        Ok(if self.eat_as(Kind::DotDot, Role::Tight) {
            ForSource::Range(first, self.within(Context::of(Place::Header), |p| p.binary(SUM))?)
        } else {
            ForSource::Each(first)
        })
    }

    fn at_cleanup(&self) -> bool {
        // `cleanup() { }` after a method is another method.
        self.at(Kind::Cleanup) && self.kind(1) != Kind::LParen
    }

    fn at_finally(&self) -> bool {
        self.at_word("finally") && self.kind(1) == Kind::LBrace
    }

    fn at_handler(&self) -> bool {
        self.at(Kind::Catch) || self.at_cleanup() || self.at_finally()
    }

    /// A function's body with the handlers that follow it.
    pub(super) fn with_handlers(&mut self, body: Block) -> Parse<Block> {
        if !self.at_handler() {
            return Ok(body);
        }
        let start = body.span;
        let guarded = self.handlers(body)?;
        Ok(Block::of(self.since(start), guarded))
    }

    fn handlers(&mut self, body: Block) -> Parse<StmtKind> {
        let mut catches = Vec::new();
        while self.at(Kind::Catch) {
            catches.push(self.catch()?);
        }
        if self.at_finally() {
            return self.reject_foreign_word();
        }
        let mut cleanup = None;
        if self.at_cleanup() {
            self.bump_as(Role::Clause);
            cleanup = Some(self.body()?);
        }
        Ok(StmtKind::Try { body, catches, cleanup })
    }

    fn catch(&mut self) -> Parse<Catch> {
        let start = self.bump_as(Role::Clause);
        let (mut ty, mut binding) = (None, None);
        let help = "write `catch (e)` or `catch (Type e)`";
        if self.at(Kind::Name) {
            return self.expected_with("`(`", help);
        }
        if self.eat(Kind::LParen) {
            if self.at(Kind::Name) && self.kind(1) != Kind::RParen && self.kind(1) != Kind::Colon {
                ty = Some(self.ty()?.path);
            }
            if !self.at(Kind::RParen) {
                binding = Some(self.name("a name for the failure")?);
            }
            if !self.eat_as(Kind::RParen, Role::Suffix) {
                return self.expected_with("`)`", help);
            }
        }
        Ok(Catch { ty, binding, body: self.body()?, span: self.since(start) })
    }
}

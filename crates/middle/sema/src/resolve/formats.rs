//! Formatted strings.

use super::Resolver;
use meguru_abi::format::Spec;
use meguru_base::Diagnostic;
use meguru_cir::ir::{BinaryOp, Emit, Literal, Op, Var};
use meguru_cir::program::Helper;
use meguru_syntax::ast;
use meguru_syntax::ast::ExprKind;

impl Resolver<'_> {
    pub(super) fn joined_texts(&mut self, parts: &[ast::Expr]) -> Var {
        let empty = self.constant(Literal::String("".into()));
        parts.iter().fold(empty, |text, part| {
            let part = match &part.kind {
                // Its braces were doubled on purpose, so it is not warned of as a plain string would be.
                ExprKind::Literal(literal @ Literal::String(_)) => {
                    self.warn_of_foreign_escape(part.span);
                    self.at(part.span);
                    self.constant(literal.clone())
                }
                _ => self.expr(part),
            };
            self.value(Op::Binary(BinaryOp::Add), &[text, part])
        })
    }

    pub(super) fn formatted(&mut self, value: &ast::Expr, spec: &[ast::Expr]) -> Var {
        let mut spec = spec.to_vec();
        let mut value = self.expr(value);
        // A last `?` is settled here, so that other formats do not bring `inspect` into the program.
        if let Some(ast::Expr { kind: ExprKind::Literal(Literal::String(last)), .. }) = spec.last_mut()
            && let Some(before) = last.strip_suffix('?')
        {
            *last = before.into();
            value = self.call_library(Helper::Inspect, &[value]);
        }
        let (value, spec) = self.preserving(value, |this| match &spec[..] {
            [written @ ast::Expr { kind: ExprKind::Literal(Literal::String(text)), span }] => {
                if let Err(problem) = Spec::parse(text) {
                    let error = Diagnostic::error(*span, format!("`{text}` is not a format: {problem}"));
                    this.report(error.with_help("formats look like `>8.2f`, `08x`, `,`, `<10` and `?`"));
                }
                this.expr(written)
            }
            parts => this.joined_texts(parts),
        });
        self.call_library(Helper::Format, &[value, spec])
    }
}

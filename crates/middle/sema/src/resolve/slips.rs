//! Valid text that is almost surely not what was meant, as far as that shows without types. All of these are warnings.

use super::Resolver;
use meguru_abi::format::Spec;
use meguru_base::{Diagnostic, Span};
use meguru_cir::program::{Entity, sym};
use meguru_cir::rules::is_comparison;
use meguru_syntax::ast;
use meguru_syntax::ast::{BinaryOp, ExprKind, Literal, StmtKind, UnaryOp};

fn expression(stmt: &ast::Stmt) -> Option<&ast::Expr> {
    if let StmtKind::Expr(expr) = &stmt.kind { Some(expr) } else { None }
}

fn is_name_character(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

impl Resolver<'_> {
    /// Warns of a statement that only computes a value.
    pub(super) fn warn_if_idle(&mut self, stmt: &ast::Stmt, previous: Option<&ast::Stmt>) {
        let Some(expr) = expression(stmt) else { return };
        self.warn_if_uncalled(expr);
        // After a bare name, such as the `print` of `print "text"`, the name is what is wrong.
        let follows_name = previous.and_then(expression).is_some_and(|previous| previous.as_name().is_some());
        if follows_name || self.tried == Some(stmt.span) || !self.only_computes(expr) {
            return;
        }
        let help = match &expr.kind {
            ExprKind::Unary(UnaryOp::Neg, inner) if matches!(inner.kind, ExprKind::Unary(UnaryOp::Neg, _)) => {
                "there is no `--` operator; write `x -= 1`"
            }
            _ if previous.is_some() && self.program.sources.text(expr.span).starts_with('-') => {
                "a line that starts with `-` is a new statement; to go on with the one before, end that line in `-`"
            }
            ExprKind::Binary(BinaryOp::Eq, ..) => "assign with `=`, or give it as the result with `return`",
            _ => "to give it as the result, write `return` before it",
        };
        self.report(Diagnostic::warning(expr.span, "this value is computed and dropped").with_help(help));
    }

    fn only_computes(&self, expr: &ast::Expr) -> bool {
        match &expr.kind {
            ExprKind::Name(name) => self.is_local(name.as_str().into()),
            ExprKind::Field { object, name, .. } => {
                matches!(object.kind, ExprKind::Me)
                    && self.owner.is_some_and(|owner| self.program.field(owner, sym(name)).is_some())
            }
            ExprKind::Conditional(_, then, otherwise) => self.only_computes(then) && self.only_computes(otherwise),
            ExprKind::Logical(_, _, right) => self.only_computes(right),
            // `!f()` and `(f(), g())` may be there for their calls.
            ExprKind::Unary(_, operand) => self.only_computes(operand),
            ExprKind::Tuple(parts) | ExprKind::Array(parts) => parts.iter().all(|part| self.only_computes(part)),
            ExprKind::Literal(literal) => *literal != Literal::Null,
            ExprKind::Binary(_, left, right) => {
                [left, right].iter().all(|side| !matches!(side.kind, ExprKind::Assign(..)))
            }
            ExprKind::Format(_) | ExprKind::Index(..) | ExprKind::TupleField(..) => true,
            _ => false,
        }
    }

    /// `print "text"` and `println!("text")` are each two valid statements that do nothing.
    fn warn_if_uncalled(&mut self, statement: &ast::Expr) {
        let Some(name) = statement.as_name().filter(|name| !self.is_local(sym(name))) else { return };
        let is_function = match self.program.find(self.file, sym(&name), Entity::is_value) {
            Ok(Some(found)) => found.entity.is_function(),
            _ => self.program.catalog.functions(&name.text).next().is_some(),
        };
        if is_function {
            let warning = Diagnostic::warning(name.span, format!("this names `{}` but does not call it", name.text));
            self.report(warning.with_help(format!("write `{}(...)`", name.text)));
        }
    }

    /// Warns of `not a == b`, unless `b` shows that two booleans are compared.
    pub(super) fn warn_if_negation_binds_first(&mut self, op: BinaryOp, left: &ast::Expr, right: &ast::Expr) {
        let ExprKind::Unary(UnaryOp::Not, operand) = &left.kind else { return };
        let is_boolean = matches!(right.kind, ExprKind::Literal(Literal::Bool(_)) | ExprKind::Unary(UnaryOp::Not, _));
        let is_parenthesized = left.span.end != operand.span.end;
        if is_comparison(op) && !is_boolean && !is_parenthesized {
            let word = if self.program.sources.text(left.span).starts_with('!') { "!" } else { "not " };
            let message = format!("`{}` applies only to the left side of `{}`", word.trim_end(), op.symbol());
            let help = format!("to negate the comparison, write `{word}(a {} b)`", op.symbol());
            self.report(Diagnostic::warning(left.span, message).with_help(help));
        }
    }

    /// Warns of the escapes of other languages, which stay as they are written.
    pub(super) fn warn_of_foreign_escape(&mut self, string: Span) {
        let mut rest = self.program.sources.text(string);
        while let Some((_, after)) = rest.split_once('\\') {
            let digits = after.get(1..3).filter(|digits| digits.bytes().all(|digit| digit.is_ascii_hexdigit()));
            if let Some(digits) = digits.filter(|_| after.starts_with('x')) {
                let message = format!("`\\x{digits}` is no escape, so the string holds these four characters");
                let help = format!(
                    "write `\\u00{digits}` for the character, `b\"\\x{digits}\"` for the byte, or `\\\\x{digits}` to keep the backslash"
                );
                return self.report(Diagnostic::warning(string, message).with_help(help));
            }
            rest = after.strip_prefix('\\').unwrap_or(after);
        }
    }

    /// Warns of `"{name}"` with a variable of that name, unless the file shows it to be a template.
    pub(super) fn warn_of_missing_f(&mut self, text: &str, string: Span) {
        let file = &self.program.sources[string.file].text;
        if text.contains("{{") {
            return;
        }
        for after in text.split('{').skip(1) {
            let Some((hole, _)) = after.split_once('}') else { continue };
            let (name, rest) =
                hole.split_at(hole.find(|character| !is_name_character(character)).unwrap_or(hole.len()));
            let goes_on_as_code =
                rest.is_empty() || rest.starts_with(['.', '[']) || rest.strip_prefix(':').is_some_and(is_format);
            let is_template = || {
                let forms = |quote| {
                    [
                        format!("{quote}{{{name}}}{quote},"),
                        format!("{quote}${{{name}}}{quote},"),
                        format!("{quote}{name}{quote}"),
                    ]
                };
                ['"', '\''].into_iter().flat_map(forms).any(|form| file.contains(&form))
            };
            if goes_on_as_code && self.is_local(name.into()) && !is_template() {
                let message = format!("`{{{hole}}}` stays as it is, because this string has no `f`");
                return self
                    .report(Diagnostic::warning(string, message).with_help(format!("write `f\"...{{{hole}}}...\"`")));
            }
        }
    }
}

/// `{x:1}` is more likely data than a format.
fn is_format(text: &str) -> bool {
    Spec::parse(text).is_ok_and(|spec| spec.align.is_some() || spec.style.is_some() || spec.grouping.is_some())
}

//! Assignments to variables, fields, elements and tuples of these.

use super::Resolver;
use super::names::Selection;
use meguru_base::Span;
use meguru_cir::ir::{BinaryOp, Emit, Error, ErrorKind, Member, Op, Var};
use meguru_cir::program::{Declaration, Entity, sym};
use meguru_syntax::ast;
use meguru_syntax::ast::ExprKind;

impl Resolver<'_> {
    pub(super) fn assign(&mut self, target: &ast::Expr, op: Option<BinaryOp>, value: &ast::Expr, span: Span) {
        if let ExprKind::Tuple(targets) = &target.kind {
            let parts = self.parts_for(targets, value);
            return self.assign_each(targets, &parts);
        }
        self.store(target, span, |this, old| {
            let Some(op) = op else { return this.expr(value) };
            let old = old(this);
            let (old, change) = this.preserving(old, |this| this.expr(value));
            this.at(span);
            this.value(Op::Binary(op), &[old, change])
        });
    }

    /// A tuple that is written out is never built.
    fn parts_for(&mut self, targets: &[ast::Expr], value: &ast::Expr) -> Vec<Var> {
        let ExprKind::Tuple(written) = &value.kind else {
            let tuple = self.expr(value);
            return self.take_apart(tuple, targets.len());
        };
        if written.len() != targets.len() {
            self.error(value.span, format!("this tuple must have {} parts, one for each target", targets.len()));
        }
        // A part may be one of the variables that are about to be assigned.
        self.operands(written).into_iter().map(|part| self.temporary(Op::Copy, &[part])).collect()
    }

    fn assign_each(&mut self, targets: &[ast::Expr], parts: &[Var]) {
        for (target, &part) in targets.iter().zip(parts) {
            self.at(target.span);
            match &target.kind {
                ExprKind::Name(name) if name == "_" => {}
                ExprKind::Tuple(inner) => {
                    let parts = self.take_apart(part, inner.len());
                    self.assign_each(inner, &parts);
                }
                _ => self.store(target, target.span, |_, _| part),
            }
        }
    }

    /// Evaluates the place and then `new_value`, which is given a way to read the old one.
    fn store(
        &mut self,
        target: &ast::Expr,
        span: Span,
        new_value: impl Fn(&mut Self, &dyn Fn(&mut Self) -> Var) -> Var,
    ) {
        match &target.kind {
            ExprKind::Name(text) => {
                let name = ast::Name { text: text.clone(), span: target.span };
                let value = new_value(self, &|this| this.known_name(&name).unwrap_or_else(|| this.invalid()));
                self.assign_name(&name, value);
            }
            ExprKind::Field { object, name, optional } => {
                let selection = self.select(object, name, None);
                if let Selection::Declared(Declaration { entity, .. }) = selection {
                    let Entity::Global(id) = entity else {
                        return self
                            .error(name.span, format!("`{}` is no global, so it cannot be assigned", name.text));
                    };
                    let value = new_value(self, &|this| this.read_global(id));
                    return self.write_global(id, value);
                }
                let object = self.receiver(object, name, &selection);
                self.on_member(object, name, *optional, |this, object| {
                    let (object, value) =
                        this.preserving(object, |this| new_value(this, &|this| this.get_field(object, sym(name))));
                    this.at(name.span);
                    this.set_field(object, sym(name), value);
                    value
                });
            }
            ExprKind::Index(container, index) => {
                let place = self.operands([&**container, &**index]);
                let marks = [self.mark(place[0]), self.mark(place[1])];
                let value = new_value(self, &|this| this.temporary(Op::Member(Member::Index), &place));
                let [container, index] = marks.map(|mark| self.value_at(mark));
                self.at(span);
                self.act(Op::Member(Member::SetIndex), &[container, index, value]);
            }
            _ => {
                let old = self.expr(target);
                new_value(self, &|_| old);
                self.fail(Error::new(ErrorKind::TypeError, "a tuple cannot be changed"), &[]);
            }
        }
    }
}

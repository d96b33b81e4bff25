//! Assigning to an undeclared name in top-level statements declares a global.

use super::declare::{declare_name, new_global};
use meguru_cir::program::{Entity, Program, sym};
use meguru_syntax::ast::{Block, Expr, ExprKind, Pattern, PatternKind, Payload, Stmt, StmtKind};
use rustc_hash::FxHashSet;

pub fn declare_assigned(program: &mut Program, stmts: &[Stmt]) {
    Finder { program, locals: FxHashSet::default(), declared: Vec::new() }.statements(stmts);
}

struct Finder<'f, 'p> {
    program: &'f mut Program<'p>,
    locals: FxHashSet<&'f str>,
    /// The same names, innermost last.
    declared: Vec<&'f str>,
}

impl<'f> Finder<'f, '_> {
    fn local(&mut self, name: &'f str) {
        self.declared.extend(self.locals.insert(name).then_some(name));
    }

    fn pattern(&mut self, pattern: &'f Pattern) {
        match &pattern.kind {
            PatternKind::Name(name) => self.local(name),
            PatternKind::Bind(name, inner) => {
                self.local(&name.text);
                self.pattern(inner);
            }
            PatternKind::Or(parts)
            | PatternKind::Tuple(parts)
            | PatternKind::Constructor { payload: Payload::Positional(parts), .. } => {
                for part in parts.iter() {
                    self.pattern(part);
                }
            }
            PatternKind::Record(fields) | PatternKind::Constructor { payload: Payload::Named(fields), .. } => {
                for field in fields.iter() {
                    self.pattern(&field.1);
                }
            }
            PatternKind::Array { elements, rest } => {
                for part in elements.iter().chain(rest.as_deref()) {
                    self.pattern(part);
                }
            }
            PatternKind::Wildcard | PatternKind::Literal(_) | PatternKind::Constructor { .. } => {}
        }
    }

    /// A scope that starts with the variables that `bind` declares.
    fn scope(&mut self, block: &'f Block, bind: impl FnOnce(&mut Self)) {
        let outer = self.declared.len();
        bind(self);
        self.statements(&block.stmts);
        for name in self.declared.drain(outer..) {
            self.locals.remove(name);
        }
    }

    fn block(&mut self, block: &'f Block) {
        self.scope(block, |_| {});
    }

    /// The statements of a value that is written as a block.
    fn value(&mut self, value: &'f Expr) {
        match &value.kind {
            ExprKind::Match(_, arms) => {
                for arm in arms.iter() {
                    self.scope(&arm.body, |this| this.pattern(&arm.pattern));
                }
            }
            ExprKind::Block(body) | ExprKind::Reset { body, .. } => self.block(body),
            _ => {}
        }
    }

    fn assignment(&mut self, target: &Expr) {
        if let ExprKind::Tuple(targets) = &target.kind {
            for target in targets.iter().filter(|target| target.as_name().is_none_or(|name| name.text != "_")) {
                self.assignment(target);
            }
        } else if let Some(name) = target.as_name()
            && !self.locals.contains(&*name.text)
            && self.program.names.imported(name.span.file, sym(&name), Entity::is_global).is_none()
        {
            let global = new_global(self.program, &name);
            declare_name(self.program, &name, global, false);
        }
    }

    fn statements(&mut self, stmts: &'f [Stmt]) {
        for stmt in stmts {
            match &stmt.kind {
                StmtKind::Expr(value) => self.value(value),
                StmtKind::Local { name, init, .. } => {
                    for init in init.iter() {
                        self.value(init);
                    }
                    self.local(&name.text);
                }
                StmtKind::Nowait { name, .. } => self.local(&name.text),
                StmtKind::Destructure { pattern, init } => {
                    self.value(init);
                    self.pattern(pattern);
                }
                StmtKind::Assign { target, op: None, value } => {
                    self.value(value);
                    self.assignment(target);
                }
                StmtKind::Block(body)
                | StmtKind::Loop { body, .. }
                | StmtKind::Fini(body)
                | StmtKind::TaskScope(body) => self.block(body),
                StmtKind::For(each) => self.scope(&each.body, |this| this.pattern(&each.pattern)),
                StmtKind::If { arms, otherwise } => {
                    for arm in arms {
                        self.scope(&arm.body, |this| {
                            for pattern in arm.pattern.iter() {
                                this.pattern(pattern);
                            }
                        });
                    }
                    for block in otherwise.iter() {
                        self.block(block);
                    }
                }
                StmtKind::Try { body, catches, cleanup } => {
                    for catch in catches {
                        self.scope(&catch.body, |this| {
                            for name in catch.binding.iter() {
                                this.local(&name.text);
                            }
                        });
                    }
                    for block in [body].into_iter().chain(cleanup) {
                        self.block(block);
                    }
                }
                _ => {}
            }
        }
    }
}

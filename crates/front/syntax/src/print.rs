//! Prints a syntax tree as S-expressions, one statement or member to a line, without spans.

use crate::ast::*;
use std::fmt::{Debug, Write};

pub fn print_ast(file: &File) -> String {
    let mut printer = Printer { out: String::new(), depth: 0 };
    printer.lines(&file.usings);
    printer.lines(&file.decls);
    printer.lines(&file.stmts);
    printer.out.push('\n');
    printer.out.trim_start().to_string()
}

struct Printer {
    out: String,
    depth: usize,
}

impl Printer {
    fn word(&mut self, word: &str) {
        if !self.out.ends_with([' ', '(', '[', '\n']) {
            self.out.push(' ');
        }
        self.out.push_str(word);
    }

    fn debug(&mut self, value: &dyn Debug) {
        self.word("");
        write!(self.out, "{value:?}").expect("writing to a string cannot fail");
    }

    fn node(&mut self, head: &str, parts: &[&dyn Print]) {
        self.word("(");
        self.out.push_str(head);
        for part in parts {
            part.print(self);
        }
        self.out.push(')');
    }

    fn lines<T: Print>(&mut self, items: &[T]) {
        for item in items {
            self.out.push('\n');
            self.out.extend(std::iter::repeat_n("  ", self.depth));
            item.print(self);
        }
    }
}

trait Print {
    fn print(&self, p: &mut Printer);
}

/// Items that are printed indented, each on its own line.
struct Lines<'a, T>(&'a [T]);

impl<T: Print> Print for Lines<'_, T> {
    fn print(&self, p: &mut Printer) {
        p.depth += 1;
        p.lines(self.0);
        p.depth -= 1;
    }
}

/// A part that is printed under a head of its own, if it is there.
struct Tagged<'a, T>(&'a str, &'a Option<T>);

impl<T: Print> Print for Tagged<'_, T> {
    fn print(&self, p: &mut Printer) {
        if let Tagged(head, Some(part)) = self {
            p.node(head, &[part]);
        }
    }
}

impl<T: Print> Print for Vec<T> {
    fn print(&self, p: &mut Printer) {
        for item in self {
            item.print(p);
        }
    }
}

impl<T: Print> Print for Option<T> {
    fn print(&self, p: &mut Printer) {
        if let Some(item) = self {
            item.print(p);
        }
    }
}

impl<T: Print> Print for Box<T> {
    fn print(&self, p: &mut Printer) {
        T::print(self, p);
    }
}

impl<T: Print> Print for (Name, T) {
    fn print(&self, p: &mut Printer) {
        p.node(&self.0.text.escape_debug().to_string(), &[&self.1]);
    }
}

impl<A: Print, B: Print> Print for Payload<A, B> {
    fn print(&self, p: &mut Printer) {
        match self {
            Payload::None => {}
            Payload::Positional(items) => p.node("of", &[items]),
            Payload::Named(fields) => p.node("fields", &[fields]),
        }
    }
}

impl Print for &str {
    fn print(&self, p: &mut Printer) {
        p.word(self);
    }
}

impl Print for Name {
    fn print(&self, p: &mut Printer) {
        p.word(&self.text);
    }
}

fn non_empty<T: Clone>(items: &[T]) -> Option<Vec<T>> {
    (!items.is_empty()).then(|| items.to_vec())
}

impl Print for Using {
    fn print(&self, p: &mut Printer) {
        p.node("using", &[&self.target, &self.alias]);
    }
}

impl Print for Path {
    fn print(&self, p: &mut Printer) {
        p.word(&dotted(self));
    }
}

fn dotted(path: &Path) -> String {
    match &path.module {
        Some(module) => format!("{}.{}", module.text, path.name.text),
        None => path.name.text.to_string(),
    }
}

impl Print for Decl {
    fn print(&self, p: &mut Printer) {
        if self.private { p.node("private", &[&self.kind]) } else { self.kind.print(p) }
    }
}

impl Print for DeclKind {
    fn print(&self, p: &mut Printer) {
        match self {
            DeclKind::Box(decl) => p.node(
                match decl.kind {
                    BoxKind::Instance => "box",
                    BoxKind::Static => "static-box",
                    BoxKind::Interface => "interface",
                },
                &[
                    &decl.name,
                    &decl.type_params,
                    &Tagged("from", &non_empty(&decl.parents)),
                    &Tagged("implements", &non_empty(&decl.interfaces)),
                    &Lines(&decl.members),
                ],
            ),
            DeclKind::Enum(decl) => p.node("enum", &[&decl.name, &decl.type_params, &Lines(&decl.variants)]),
            DeclKind::Function(function) => p.node("function", &[function]),
            DeclKind::StaticMethod { owner, function } => p.node("static-method", &[owner, function]),
            DeclKind::Global(global) => p.node("global", &[&global.name, &Tagged(":", &global.ty), &global.init]),
        }
    }
}

impl Print for Variant {
    fn print(&self, p: &mut Printer) {
        p.node("variant", &[&self.name, &self.payload]);
    }
}

impl Print for Member {
    fn print(&self, p: &mut Printer) {
        match self {
            Member::Field(Field { name, ty, init, weak, private, .. }) => {
                p.node(
                    "field",
                    &[&private.then_some("private"), &weak.then_some("weak"), name, &Tagged(":", ty), init],
                );
            }
            Member::Property(Property { kind, getter }) => p.node(
                match kind {
                    PropertyKind::Computed => "property",
                    PropertyKind::Once => "once",
                    PropertyKind::BirthOnce => "birth-once",
                },
                &[getter],
            ),
            Member::Method(function) => p.node("method", &[function]),
            Member::StaticMethod(function) => p.node("static-method", &[function]),
            Member::StaticInit(body) => p.node("static", &[body]),
        }
    }
}

impl Print for Function {
    fn print(&self, p: &mut Printer) {
        self.name.print(p);
        p.node("", &[&self.params]);
        Tagged(":", &self.result).print(p);
        self.body.print(p);
    }
}

impl Print for Param {
    fn print(&self, p: &mut Printer) {
        self.name.print(p);
        Tagged(":", &self.ty).print(p);
    }
}

impl Print for Type {
    fn print(&self, p: &mut Printer) {
        if self.args.is_empty() { self.path.print(p) } else { p.node(&dotted(&self.path), &[&self.args]) }
    }
}

impl Print for Block {
    fn print(&self, p: &mut Printer) {
        Lines(&self.stmts).print(p);
    }
}

impl Print for Stmt {
    fn print(&self, p: &mut Printer) {
        match &self.kind {
            StmtKind::Expr(value) => value.print(p),
            StmtKind::Local { name, ty, init } => p.node("local", &[name, &Tagged(":", ty), init]),
            StmtKind::Destructure { pattern, init } => p.node("destructure", &[pattern, init]),
            StmtKind::Assign { target, op, value } => p.node("assign", &[&op.map(BinaryOp::symbol), target, value]),
            StmtKind::Block(body) => p.node("scope", &[body]),
            StmtKind::If { arms, otherwise } => p.node("if", &[arms, &Tagged("else", otherwise)]),
            StmtKind::Loop { label, condition, body } => {
                p.node("loop", &[&Tagged("label", label), &Tagged("while", condition), body]);
            }
            StmtKind::For(each) => {
                p.node("for", &[&Tagged("label", &each.label), &each.pattern, &each.source, &each.body])
            }
            StmtKind::Break(label) => p.node("break", &[label]),
            StmtKind::Continue(label) => p.node("continue", &[label]),
            StmtKind::Return(value) => p.node("return", &[value]),
            StmtKind::Throw(value) => p.node("throw", &[value]),
            StmtKind::Try { body, catches, cleanup } => {
                p.node("try", &[body, &Lines(catches), &Tagged("cleanup", cleanup)]);
            }
            StmtKind::Fini(body) => p.node("fini", &[body]),
            StmtKind::Nowait { name, value } => p.node("nowait", &[name, value]),
            StmtKind::Yield(value) => p.node("yield", &[value]),
            StmtKind::YieldFrom(value) => p.node("yield-from", &[value]),
            StmtKind::Send { target, value } => p.node("send", &[target, value]),
            StmtKind::TaskScope(body) => p.node("task-scope", &[body]),
        }
    }
}

impl Print for IfArm {
    fn print(&self, p: &mut Printer) {
        p.node("when", &[&Tagged("let", &self.pattern), &self.value, &self.body]);
    }
}

impl Print for ForSource {
    fn print(&self, p: &mut Printer) {
        match self {
            ForSource::Range(start, end) => p.node("..", &[start, end]),
            ForSource::Each(value) => value.print(p),
        }
    }
}

impl Print for Catch {
    fn print(&self, p: &mut Printer) {
        p.node("catch", &[&self.binding, &Tagged(":", &self.ty), &self.body]);
    }
}

impl Print for Literal {
    fn print(&self, p: &mut Printer) {
        match self {
            Literal::Null => p.word("null"),
            Literal::Bool(value) => p.debug(value),
            Literal::Int(value) => p.debug(value),
            Literal::Float(value) => p.debug(value),
            Literal::String(value) => p.debug(value),
        }
    }
}

impl Print for Expr {
    fn print(&self, p: &mut Printer) {
        match &self.kind {
            ExprKind::Error => p.node("error", &[]),
            ExprKind::Literal(literal) => literal.print(p),
            ExprKind::Bytes(bytes) => p.debug(&format_args!("b\"{}\"", bytes.escape_ascii())),
            ExprKind::Format(parts) => p.node("format", &[parts]),
            ExprKind::Formatted { value, spec } => p.node("formatted", &[value, spec]),
            ExprKind::Name(name) => p.word(name),
            ExprKind::Me => p.word("me"),
            ExprKind::Array(elements) => p.node("array", &[elements]),
            ExprKind::Map(entries) => p.node("map", &[entries]),
            ExprKind::Tuple(elements) => p.node("tuple", &[elements]),
            ExprKind::Record { base: None, fields } => p.node("record", &[fields]),
            ExprKind::Record { base, fields } => p.node("update", &[base, fields]),
            ExprKind::Variant(variant) => p.node("::", &[&variant.enum_name, &variant.name, &variant.payload]),
            ExprKind::New { ty, args } => p.node("new", &[ty, args]),
            ExprKind::Unary(op, operand) => p.node(op.symbol(), &[operand]),
            ExprKind::Binary(op, left, right) => p.node(op.symbol(), &[left, right]),
            ExprKind::Logical(op, left, right) => p.node(op.symbol(), &[left, right]),
            ExprKind::Conditional(condition, then, otherwise) => p.node("?:", &[condition, then, otherwise]),
            ExprKind::Field { object, name, optional } => p.node(if *optional { "?." } else { "." }, &[object, name]),
            ExprKind::TupleField(tuple, index) => p.node(".", &[tuple, &Literal::Int((*index).into())]),
            ExprKind::Index(object, index) => p.node("index", &[object, index]),
            ExprKind::Call { callee, args } => p.node("call", &[callee, args]),
            ExprKind::MethodCall { receiver, name, args, optional } => {
                p.node(if *optional { "?.call" } else { ".call" }, &[receiver, name, args]);
            }
            ExprKind::ParentCall { parent, name, args } => p.node("from", &[parent, name, args]),
            ExprKind::ExternCall { name, args } => p.node("externcall", &[name, args]),
            ExprKind::Await(future) => p.node("await", &[future]),
            ExprKind::Weak(value) => p.node("weak", &[value]),
            ExprKind::Propagate(value) => p.node("?", &[value]),
            ExprKind::Assign(name, value) => p.node("=", &[name, value]),
            ExprKind::Block(body) => p.node("block", &[body]),
            ExprKind::Lambda(function) => p.node("fn", &[function]),
            ExprKind::Match(subject, arms) => p.node("match", &[subject, &Lines(arms)]),
            ExprKind::Reset { multi_shot, tag, body } => {
                p.node(if *multi_shot { "resetn" } else { "reset" }, &[tag, body])
            }
            ExprKind::Shift { tag, continuation, body } => p.node("shift", &[tag, continuation, body]),
        }
    }
}

impl Print for MatchArm {
    fn print(&self, p: &mut Printer) {
        p.node("case", &[&self.pattern, &Tagged("if", &self.guard), &self.body]);
    }
}

impl Print for Pattern {
    fn print(&self, p: &mut Printer) {
        match &self.kind {
            PatternKind::Wildcard => p.word("_"),
            PatternKind::Literal(literal) => literal.print(p),
            PatternKind::Name(name) => p.word(name),
            PatternKind::Bind(name, pattern) => p.node("@", &[name, pattern]),
            PatternKind::Or(alternatives) => p.node("|", &[alternatives]),
            PatternKind::Tuple(elements) => p.node("tuple", &[elements]),
            PatternKind::Record(fields) => p.node("record", &[fields]),
            PatternKind::Constructor { enum_name, name, payload } => p.node("::", &[enum_name, name, payload]),
            PatternKind::Array { elements, rest } => p.node("array", &[elements, &Tagged("..", rest)]),
        }
    }
}

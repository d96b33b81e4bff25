//! Functions, and the nested functions made for lambdas, generators, tasks, `reset` and `shift`.

use super::Resolver;
use super::bindings::{Capture, Scope};
use super::failures::Caught;
use meguru_abi::BuiltinId;
use meguru_base::{Span, Sym};
use meguru_cir::ir::{Body, Builder, Emit, Label, Member, Op, Seq, Var};
use meguru_cir::program::FuncId;
use meguru_cir::types::{Annotation, Key, Shape};
use meguru_syntax::ast;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FrameKind {
    Definition,
    Lambda,
    Generator,
    Task,
    Reset { multi_shot: bool },
    Shift,
}

/// A construct that some jumps and suspensions may not cross.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fence {
    Handler,
    BlockExpression,
    TaskScope,
}

pub enum Enclosing {
    Fence(Fence),
    /// `continue` leaves `turn` if there is one, and otherwise repeats the loop.
    Loop {
        name: Option<Sym>,
        label: Label,
        turn: Option<Label>,
    },
}

pub struct Frame {
    pub kind: FrameKind,
    pub builder: Builder,
    /// Runs first, though it is only known last.
    pub prologue: Seq,
    pub captures: Vec<Capture>,
    pub scopes: Vec<Scope>,
    pub temporaries: Vec<Var>,
    /// Each variable assigned so far, in order.
    pub assignments: Vec<Var>,
    pub enclosing: Vec<Enclosing>,
    /// The `catch` clauses around the code, by the place of the name that each binds.
    pub catches: Vec<(Span, Caught)>,
    pub result: Option<Annotation>,
    /// The written function that a `yield` here belongs to.
    pub function: Option<Span>,
}

impl Resolver<'_> {
    /// Resolves a function whose code gives its result. Returns it with the values that it captures.
    pub(super) fn nested(
        &mut self,
        kind: FrameKind,
        span: Span,
        code: impl FnOnce(&mut Self) -> Var,
    ) -> (FuncId, Vec<Var>) {
        let func = FuncId { def: self.def, part: self.unit.parts.len() as u32 };
        let name = self.program.defs[self.def].name;
        let name = if kind == FrameKind::Lambda { format!("fn in {name}").into() } else { name };
        self.unit.parts.push(Body::new(name, span));
        self.frames.push(Frame {
            kind,
            builder: Builder::new(Body::new(name, span)),
            prologue: Seq::new(),
            captures: Vec::new(),
            scopes: Vec::new(),
            temporaries: Vec::new(),
            assignments: Vec::new(),
            enclosing: Vec::new(),
            catches: Vec::new(),
            result: None,
            function: None,
        });
        let closure = (kind == FrameKind::Lambda).then(|| self.parameter());
        self.scope(|this| {
            this.temporaries(|this| {
                let result = code(this);
                this.act(Op::Return, &[result]);
            })
        });
        let Frame { mut builder, prologue, captures, .. } = self.frames.pop().expect("pushed above");
        let code = std::mem::take(&mut builder.out);
        for (index, capture) in captures.iter().enumerate() {
            match closure {
                Some(closure) => {
                    builder.set(capture.received, Op::Member(Member::Part(Key::Index(index as u32))), &[closure])
                }
                None => builder.body.params.push(capture.received),
            }
        }
        builder.out.extend(prologue.into_iter().chain(code));
        self.unit.parts[func.part as usize] = builder.finish();
        (func, captures.iter().map(|capture| self.captured_value(capture)).collect())
    }

    pub(super) fn parameter(&mut self) -> Var {
        let body = &mut self.builder().body;
        let var = body.new_var(Default::default());
        body.params.push(var);
        var
    }

    pub(super) fn declare_me(&mut self) -> Var {
        let (me, span) = (self.parameter(), self.builder().span);
        self.declare(&ast::Name { text: "me".into(), span: Span { end: span.start, ..span } }, None, me);
        me
    }

    /// The parameters and body of a written function. Gives what it returns at its end.
    pub(super) fn function(&mut self, function: &ast::Function) -> Var {
        for param in &function.params {
            self.at(param.name.span);
            let annotation = self.annotation(param.ty.as_ref(), || format!("parameter `{}`", param.name.text));
            let value = self.parameter();
            self.declare(&param.name, annotation, value);
        }
        self.at(function.name.span);
        let body = |this: &mut Self| {
            this.frame().function = Some(function.span);
            this.statements(&function.body);
            this.null()
        };
        let result = self.annotation(function.result.as_ref(), || "the result".into());
        if !self.known.generators.contains(&function.span) {
            self.frame().result = result;
            return body(self);
        }
        let frame = self.start(FrameKind::Generator, function.span, |this| {
            this.take_over_parameters();
            body(this)
        });
        self.value(Op::Intrinsic(BuiltinId::GENERATOR_NEW), &[frame])
    }

    pub(super) fn lambda(&mut self, function: &ast::Function) -> Var {
        let (func, captured) = self.nested(FrameKind::Lambda, function.span, |this| this.function(function));
        self.temporary(Op::Make(Shape::Closure(func)), &captured)
    }

    /// A frame that will run `code`.
    pub(super) fn start(&mut self, kind: FrameKind, span: Span, code: impl FnOnce(&mut Self) -> Var) -> Var {
        let (func, captured) = self.nested(kind, span, code);
        self.value(Op::Start(func), &captured)
    }

    pub(super) fn within<T>(&mut self, enclosing: Enclosing, resolve: impl FnOnce(&mut Self) -> T) -> T {
        self.frame().enclosing.push(enclosing);
        let result = resolve(self);
        self.frame().enclosing.pop();
        result
    }

    pub(super) fn is_within(&mut self, fence: Fence) -> bool {
        self.frame().enclosing.iter().any(|enclosing| matches!(enclosing, Enclosing::Fence(found) if *found == fence))
    }

    pub(super) fn forbid_in_handler(&mut self, span: Span, what: &str, does: &str) {
        if self.is_within(Fence::Handler) {
            self.error(span, format!("`{what}` may not {does} a `cleanup` or `fini` block"));
        }
    }

    /// `what` is `return` or `?`.
    pub(super) fn leave_function(&mut self, span: Span, what: &str, value: Var) {
        self.forbid_in_handler(span, what, "leave");
        let in_block = what == "return" && self.is_within(Fence::BlockExpression);
        if in_block || matches!(self.frame().kind, FrameKind::Reset { .. } | FrameKind::Shift) {
            self.error(span, format!("`{what}` may not leave a block that is used as a value"));
        }
        let result = self.frame().result;
        let value = self.checked(result, value);
        self.act(Op::Return, &[value]);
    }

    pub(super) fn note_yield(&mut self, span: Span) {
        self.forbid_in_handler(span, "yield", "suspend");
        let (function, kind) = (self.frame().function, self.frame().kind);
        match function {
            Some(_) if self.is_within(Fence::TaskScope) => {
                self.error(span, "`yield` may not be used inside `task_scope`")
            }
            Some(function) => {
                self.found_generators.insert(function);
            }
            None if kind == FrameKind::Definition => self.error(span, "`yield` must be inside a function"),
            None => self.error(span, "`yield` may not be used inside `reset`, `shift` or `nowait`"),
        }
    }
}

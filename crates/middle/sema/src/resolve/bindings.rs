//! Local variables: their scopes, and their capture by nested functions.

use super::Resolver;
use super::functions::FrameKind;
use meguru_base::{Diagnostic, Span, Sym};
use meguru_cir::ir::{Emit, Member, Op, Var};
use meguru_cir::program::sym;
use meguru_cir::types::{Annotation, Key, Shape};
use meguru_syntax::ast;
use rustc_hash::FxHashMap;

/// Where a variable is declared, and how deep its function is nested. It is the same each time a definition is resolved.
pub type BindingKey = (Span, usize);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Sharing {
    None,
    /// Only the blocks of `shift` and `reset` name it, so each call of a multi-shot continuation has its own.
    PerResumption,
    Shared,
}

#[derive(Clone)]
pub struct Binding {
    name: Sym,
    span: Span,
    frame: usize,
    scope: usize,
    var: Var,
    /// The binding that this one captures by reference, or itself.
    root: usize,
    annotation: Option<Annotation>,
    assigned: bool,
    sharing: Sharing,
}

pub struct Scope {
    names: Vec<Sym>,
    /// The variables whose values live until the scope is left.
    held: Vec<Var>,
}

impl Resolver<'_> {
    /// Resolves code whose locals and temporaries end with it.
    pub(super) fn scope<T>(&mut self, resolve: impl FnOnce(&mut Self) -> T) -> T {
        self.frame().scopes.push(Scope { names: Vec::new(), held: Vec::new() });
        let start = self.builder().out.len();
        let result = resolve(self);
        let scope = self.frame().scopes.pop().expect("pushed above");
        for name in scope.names {
            self.in_scope.get_mut(&name).and_then(Vec::pop);
        }
        self.close_scope(start, &scope.held);
        result
    }

    /// Resolves code whose temporaries end with it, while what it declares stays.
    pub(super) fn temporaries<T>(&mut self, resolve: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::take(&mut self.frame().temporaries);
        let start = self.builder().out.len();
        let result = resolve(self);
        let held = std::mem::replace(&mut self.frame().temporaries, outer);
        self.close_scope(start, &held);
        result
    }

    fn close_scope(&mut self, start: usize, held: &[Var]) {
        if !held.is_empty() {
            let region = self.builder().out.split_off(start);
            self.push(Op::Scope, None, held, vec![region]);
        }
    }

    /// A value that lives to the end of the statement.
    pub(super) fn temporary(&mut self, op: Op, args: &[Var]) -> Var {
        let var = self.value(op, args);
        self.frame().temporaries.push(var);
        var
    }

    pub(super) fn declare(&mut self, name: &ast::Name, annotation: Option<Annotation>, value: Var) -> Var {
        let (frame, scope) = (self.frames.len() - 1, self.frame().scopes.len());
        let earlier = self.in_scope.get(&sym(name)).and_then(|stack| stack.last()).map(|&index| &self.bindings[index]);
        if let Some(earlier) = earlier.filter(|earlier| (earlier.frame, earlier.scope) == (frame, scope)) {
            let error = Diagnostic::error(name.span, format!("`{}` is declared twice in this block", name.text));
            self.report(error.with_note(earlier.span, "the first declaration"));
        }
        let value = self.checked(annotation, value);
        let index = self.bind(sym(name), name.span, frame, value, annotation);
        self.refer(name.span, name.span);
        self.add_to_scope(index);
        self.bindings[index].var
    }

    fn add_to_scope(&mut self, index: usize) {
        self.bindings[index].scope = self.frame().scopes.len();
        let Binding { name, var, .. } = self.bindings[index];
        self.in_scope.entry(name).or_default().push(index);
        let scope = self.frame().scopes.last_mut().expect("a function body is a scope");
        scope.names.push(name);
        scope.held.push(var);
    }

    /// Makes the parameters of the function that starts this generator its own, to live until its body ends.
    pub(super) fn take_over_parameters(&mut self) {
        let frame = self.frames.len() - 1;
        for name in self.frames[frame - 1].scopes[0].names.clone() {
            let outer = *self.in_scope[&name].last().expect("a parameter is in scope");
            let Binding { span, annotation, .. } = self.bindings[outer];
            let received = self.builder().body.new_var(Default::default());
            let inner = self.bind(name, span, frame, received, annotation);
            self.frame().captures.push(Capture { outer, inner, received, by_value: true });
            self.add_to_scope(inner);
        }
    }

    /// Makes a new variable in the current region of `frame`.
    fn bind(&mut self, name: Sym, span: Span, frame: usize, value: Var, annotation: Option<Annotation>) -> usize {
        let op = match self.known.cells.get(&(span, frame)) {
            Some(&sharing) => Op::Make(Shape::Cell { per_resumption: sharing == Sharing::PerResumption }),
            None => Op::Copy,
        };
        let builder = &mut self.frames[frame].builder;
        let var = builder.value(op, &[value]);
        (builder.body.vars[var].name, builder.body.vars[var].span) = (Some(name), span);
        let root = self.bindings.len();
        self.bindings.push(Binding {
            name,
            span,
            frame,
            scope: 0,
            var,
            root,
            annotation,
            assigned: false,
            sharing: Sharing::None,
        });
        root
    }

    pub(super) fn checked(&mut self, annotation: Option<Annotation>, value: Var) -> Var {
        annotation.map_or(value, |annotation| self.value(Op::Annotated(annotation), &[value]))
    }

    pub(super) fn is_local(&self, name: Sym) -> bool {
        self.in_scope.get(&name).is_some_and(|stack| !stack.is_empty())
    }

    /// The binding of `name` in the current function, captured through each function between it and its declaration.
    pub(super) fn lookup(&mut self, name: Sym) -> Option<usize> {
        let mut index = *self.in_scope.get(&name)?.last()?;
        for frame in self.bindings[index].frame + 1..self.frames.len() {
            let captured = self.frames[frame].captures.iter().find(|capture| capture.outer == index);
            index = captured.map(|capture| capture.inner).unwrap_or_else(|| self.capture(index, frame));
        }
        Some(index)
    }

    fn capture(&mut self, outer: usize, frame: usize) -> usize {
        let binding = self.bindings[outer].clone();
        let sharing = match self.frames[frame].kind {
            FrameKind::Task => Sharing::None,
            FrameKind::Shift | FrameKind::Reset { multi_shot: false } => Sharing::PerResumption,
            _ => Sharing::Shared,
        };
        let received = self.frames[frame].builder.body.new_var(Default::default());
        let inner = if sharing == Sharing::None {
            self.swap_prologue(frame);
            let inner = self.bind(binding.name, binding.span, frame, received, binding.annotation);
            self.swap_prologue(frame);
            inner
        } else {
            let root = &mut self.bindings[binding.root];
            root.sharing = root.sharing.max(sharing);
            let info = &mut self.frames[frame].builder.body.vars[received];
            (info.name, info.span) = (Some(binding.name), binding.span);
            self.bindings.push(Binding { frame, var: received, ..binding });
            self.bindings.len() - 1
        };
        self.frames[frame].captures.push(Capture { outer, inner, received, by_value: sharing == Sharing::None });
        inner
    }

    fn swap_prologue(&mut self, frame: usize) {
        let frame = &mut self.frames[frame];
        std::mem::swap(&mut frame.builder.out, &mut frame.prologue);
    }

    /// What the enclosing function hands over for a capture.
    pub(super) fn captured_value(&mut self, capture: &Capture) -> Var {
        if capture.by_value { self.read(capture.outer) } else { self.bindings[capture.outer].var }
    }

    fn is_cell(&self, index: usize) -> bool {
        let root = &self.bindings[self.bindings[index].root];
        self.known.cells.contains_key(&(root.span, root.frame))
    }

    pub(super) fn read(&mut self, index: usize) -> Var {
        let var = self.bindings[index].var;
        if self.is_cell(index) { self.temporary(Op::Member(Member::Part(Key::Index(0))), &[var]) } else { var }
    }

    pub(super) fn write(&mut self, index: usize, value: Var) {
        let Binding { var, root, annotation, .. } = self.bindings[index];
        let value = self.checked(annotation, value);
        self.bindings[root].assigned = true;
        if self.is_cell(index) {
            self.act(Op::SetCell, &[var, value]);
        } else {
            self.set(var, Op::Copy, &[value]);
            self.frame().assignments.push(var);
        }
    }

    pub(super) fn declared_at(&self, index: usize) -> Span {
        self.bindings[index].span
    }

    /// The variables that must live in cells: those both captured by reference and assigned.
    pub(super) fn cells(&self) -> FxHashMap<BindingKey, Sharing> {
        let cells = self.bindings.iter().filter(|binding| binding.assigned && binding.sharing != Sharing::None);
        cells.map(|binding| ((binding.span, binding.frame), binding.sharing)).collect()
    }

    /// Evaluates `rest` after `first`. If that assigns the variable, the value that it had before is returned for it.
    pub(super) fn preserving<T>(&mut self, first: Var, rest: impl FnOnce(&mut Self) -> T) -> (Var, T) {
        let mark = self.mark(first);
        let result = rest(self);
        (self.value_at(mark), result)
    }

    pub(super) fn mark(&mut self, var: Var) -> Mark {
        Mark { var, position: self.builder().out.len(), assignments: self.frame().assignments.len() }
    }

    /// The value that a variable had at a mark. Of several marks, the latest must be asked for first.
    pub(super) fn value_at(&mut self, mark: Mark) -> Var {
        if !self.frame().assignments[mark.assignments..].contains(&mark.var) {
            return mark.var;
        }
        let copy = self.temporary(Op::Copy, &[mark.var]);
        self.builder().out[mark.position..].rotate_right(1);
        copy
    }
}

pub struct Mark {
    var: Var,
    position: usize,
    assignments: usize,
}

pub struct Capture {
    outer: usize,
    inner: usize,
    /// The variable in which the nested function receives it.
    pub received: Var,
    by_value: bool,
}

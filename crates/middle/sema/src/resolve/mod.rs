//! Turns the syntax tree into CIR, with every name resolved.

mod assignments;
mod bindings;
mod calls;
mod declare;
mod entry;
mod expressions;
mod failures;
mod formats;
mod functions;
mod globals;
mod names;
mod once;
mod patterns;
mod slips;
mod statements;
mod synthesized;
mod unknown;

pub(crate) use calls::arguments;
pub use declare::declare;
pub(crate) use entry::starts;

use bindings::{Binding, BindingKey, Sharing};
use functions::Frame;
use meguru_base::{Diagnostic, FileId, Span, Sym};
use meguru_cir::ir::{Builder, Emit};
use meguru_cir::program::{BoxId, DefId, Program, Unit};
use meguru_cir::types::Annotation;
use meguru_syntax::ast;
use rustc_hash::{FxHashMap, FxHashSet};

/// What only the end of a definition tells, but its start must know.
#[derive(Default, PartialEq)]
struct Foresight {
    generators: FxHashSet<Span>,
    cells: FxHashMap<BindingKey, Sharing>,
}

struct Resolver<'p> {
    program: &'p Program<'p>,
    def: DefId,
    owner: Option<BoxId>,
    file: FileId,
    known: &'p Foresight,
    found_generators: FxHashSet<Span>,
    /// The function being resolved, after those around it.
    frames: Vec<Frame>,
    bindings: Vec<Binding>,
    /// For each name, the bindings in scope, innermost last.
    in_scope: FxHashMap<Sym, Vec<usize>>,
    /// Each `f` whose `local f = fn ...` surrounds the code.
    unfinished_lambdas: Vec<Sym>,
    pending_finis: u32,
    /// The last statement of the latest `try`, which may be there only to see whether it throws.
    tried: Option<Span>,
    /// Set once further diagnostics could only be echoes.
    silent: bool,
    unit: Unit,
}

/// Few definitions have generators or assigned captures. Those are resolved again once that is known.
pub(crate) fn resolve_def(program: &Program, def: DefId) -> Unit {
    let mut known = Foresight::default();
    loop {
        let mut resolver = Resolver {
            program,
            def,
            owner: program.defs[def].owner,
            file: program.defs[def].span.file,
            known: &known,
            found_generators: FxHashSet::default(),
            frames: Vec::new(),
            bindings: Vec::new(),
            in_scope: FxHashMap::default(),
            unfinished_lambdas: Vec::new(),
            pending_finis: 0,
            tried: None,
            silent: false,
            unit: Unit { parts: Vec::new(), diagnostics: Vec::new(), references: Vec::new() },
        };
        resolver.definition();
        let found = Foresight { cells: resolver.cells(), generators: resolver.found_generators };
        if found == known {
            return resolver.unit;
        }
        known = found;
    }
}

fn only<T>(mut items: impl Iterator<Item = T>) -> Option<T> {
    items.next().filter(|_| items.next().is_none())
}

impl Emit for Resolver<'_> {
    fn builder(&mut self) -> &mut Builder {
        &mut self.frame().builder
    }
}

impl Resolver<'_> {
    fn frame(&mut self) -> &mut Frame {
        self.frames.last_mut().expect("code is only resolved inside a function")
    }

    fn at(&mut self, span: Span) {
        self.builder().span = span;
    }

    fn report(&mut self, diagnostic: Diagnostic) {
        if !self.silent {
            self.unit.diagnostics.push(diagnostic);
        }
    }

    fn error(&mut self, span: Span, message: impl Into<String>) {
        self.report(Diagnostic::error(span, message));
    }

    fn refer(&mut self, usage: Span, declaration: Span) {
        self.unit.references.push((usage, declaration));
    }

    fn annotation(&mut self, ty: Option<&ast::Type>, place: impl FnOnce() -> String) -> Option<Annotation> {
        let type_params = self.owner.map_or(&[][..], |owner| &self.program.boxes[owner].type_params);
        self.program.annotation(ty?, type_params, &place()).unwrap_or_else(|problem| {
            self.report(*problem);
            None
        })
    }
}

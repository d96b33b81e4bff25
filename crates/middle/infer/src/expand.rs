//! The walk over one clone: its variables, their narrowing by tests, and the dispatch to each operation's expansion.

use super::prepare::Prepared;
use super::{Fact, Facts, Solver, Source};
use cranelift_entity::{EntitySet, SecondaryMap};
use meguru_cir::ir::{Body, Builder, CloneId, Emit, Error, Label, Literal, Node, NodeId, Op, Operands, Seq, Var};
use meguru_cir::program::Program;
use meguru_cir::types::{Test, Type};
use rustc_hash::FxHashMap;

/// What a boolean tells of another variable.
#[derive(Clone, Copy)]
pub struct Evidence {
    pub subject: Var,
    pub if_true: Type,
    pub if_false: Type,
}

/// An expansion gives None once control cannot go on.
pub struct Expander<'s, 'p> {
    pub solver: &'s mut Solver<'p>,
    pub program: &'p Program<'p>,
    pub id: CloneId,
    pub source: &'s Prepared,
    /// The node of the source being expanded.
    pub node: NodeId,
    builder: Builder,
    /// A variable of the source that is assigned once is simply the value assigned.
    values: SecondaryMap<Var, Option<Var>>,
    reassigned: EntitySet<Var>,
    read: EntitySet<Var>,
    /// The same value with a narrower type, valid until its entry of `narrowings` is undone.
    narrowed: SecondaryMap<Var, Option<Var>>,
    narrowings: Vec<Var>,
    pub constants: FxHashMap<Var, Literal>,
    pub evidence: FxHashMap<Var, Evidence>,
    pub exited: EntitySet<Label>,
    /// For a variable of the source, what keeps its value alive to the end of its scope.
    pub holders: FxHashMap<Var, Var>,
}

impl Emit for Expander<'_, '_> {
    fn builder(&mut self) -> &mut Builder {
        &mut self.builder
    }
}

pub fn expand(solver: &mut Solver, id: CloneId, source: &Prepared) -> Body {
    let mut expander = Expander {
        program: solver.program,
        solver,
        id,
        source,
        node: NodeId::from_u32(0),
        builder: Builder::new(Body {
            label_count: source.body.label_count,
            ..Body::new(source.body.name, source.body.span)
        }),
        values: SecondaryMap::with_capacity(source.body.vars.len()),
        reassigned: EntitySet::new(),
        read: EntitySet::new(),
        narrowed: SecondaryMap::new(),
        narrowings: Vec::new(),
        constants: FxHashMap::default(),
        evidence: FxHashMap::default(),
        exited: EntitySet::new(),
        holders: FxHashMap::default(),
    };
    for (index, &param) in source.body.params.iter().enumerate() {
        let ty = expander.solver.facts.renamed(expander.solver.clones[id].params[index]);
        let value = expander.builder.body.new_var(ty);
        expander.builder.body.params.push(value);
        expander.name(value, param);
        expander.values[param] = Some(value);
    }
    if expander.ready_plain_statics().is_some() {
        expander.seq(&source.body.root);
    } else {
        expander.stop();
    }
    expander.builder.finish()
}

impl Expander<'_, '_> {
    pub fn facts(&mut self) -> &mut Facts {
        &mut self.solver.facts
    }

    pub fn ty(&self, var: Var) -> Type {
        self.builder.body.ty(var)
    }

    pub fn is_dispatcher(&self) -> bool {
        matches!(self.solver.clones[self.id].source, Source::Dispatcher(..))
    }

    /// The narrowest variable known to hold the same value.
    pub fn current(&self, mut var: Var) -> Var {
        while let Some(narrower) = self.narrowed[var] {
            var = narrower;
        }
        var
    }

    fn operand(&mut self, source: Var) -> Option<Var> {
        let var = if self.source.assignments[source] > 1 { self.variable(source) } else { self.values[source]? };
        self.read.insert(source);
        Some(self.current(var)).filter(|&var| !self.ty(var).is_never())
    }

    fn variable(&mut self, source: Var) -> Var {
        self.values[source].unwrap_or_else(|| {
            let ty = self.solver.facts.renamed(self.solver.clones[self.id].variables[source]);
            let var = self.builder.body.new_var(ty);
            self.name(var, source);
            self.reassigned.insert(var);
            *self.values[source].insert(var)
        })
    }

    fn name(&mut self, var: Var, source: Var) {
        let (info, written) = (&mut self.builder.body.vars[var], self.source.body.vars[source]);
        if info.name.is_none() {
            (info.name, info.span) = (written.name, written.span);
        }
    }

    pub fn define(&mut self, source: Var, mut value: Var) {
        let ty = self.solver.general(self.ty(value));
        let is_reassigned = self.source.assignments[source] > 1;
        if is_reassigned {
            let var = self.variable(source);
            let joined = self.solver.facts.join(self.ty(var), ty);
            if joined != self.ty(var) {
                (self.builder.body.vars[var].ty, self.solver.clones[self.id].variables[source]) = (joined, joined);
                if self.read.contains(source) {
                    self.solver.facts.invalidate(self.id);
                }
            }
            self.set(var, Op::Copy, &[value]);
        } else {
            if self.reassigned.contains(value) || ty != self.ty(value) {
                let constant = self.constants.get(&value).cloned();
                value = self.typed(Op::Copy, &[value], ty);
                self.constants.extend(constant.map(|literal| (value, literal)));
            }
            self.name(value, source);
            self.values[source] = Some(value);
        }
        let whole = self.source.part_of[source];
        let changes_what_is_held = is_reassigned || whole.is_some() || ty.is_counted();
        if let Some(&holder) = self.holders.get(&whole.unwrap_or(source)).filter(|_| changes_what_is_held) {
            self.builder.body.vars[holder].ty = self.solver.facts.join(self.ty(holder), ty);
            self.set(holder, Op::Hold, &[value]);
        }
    }

    /// Remembers that `narrower` holds the value of `var`, to the end of the current branch.
    fn remember(&mut self, var: Var, narrower: Var) {
        if !self.reassigned.contains(var) {
            self.narrowed[var] = Some(narrower);
            self.narrowings.push(var);
        }
    }

    /// The value, which is known to be of the type.
    pub fn narrow(&mut self, var: Var, ty: Type) -> Var {
        let (var, ty) = (self.current(var), self.facts().widened(ty));
        if ty == self.ty(var) {
            return var;
        }
        let narrower = self.typed(Op::Copy, &[var], ty);
        self.remember(var, narrower);
        narrower
    }

    /// The value, after throwing the error unless it is among the `passing` part of its type.
    pub fn expect(&mut self, var: Var, passing: Type, error: impl FnOnce() -> Error) -> Option<Var> {
        let var = self.current(var);
        if passing == self.ty(var) {
            return Some(var);
        }
        if passing.is_never() {
            return self.throw(error(), &[var]);
        }
        let ty = self.facts().widened(passing);
        let narrower = self.typed(Op::Expect(passing, error()), &[var], ty);
        self.remember(var, narrower);
        Some(narrower)
    }

    pub fn passing(&mut self, var: Var, test: Test) -> Type {
        let ty = self.ty(self.current(var));
        self.facts().passing(ty, test)
    }

    pub fn require(&mut self, var: Var, test: Test, error: impl FnOnce() -> Error) -> Option<Var> {
        let passing = self.passing(var, test);
        self.expect(var, passing, error)
    }

    pub fn throw(&mut self, error: Error, operands: &[Var]) -> Option<Var> {
        self.fail(error, operands);
        None
    }

    /// Emits an operation whose result has the type. With no possible result it does not return.
    pub fn giving(&mut self, op: Op, args: &[Var], ty: Type) -> Option<Var> {
        if ty.is_never() {
            self.act(op, args);
            return None;
        }
        Some(self.typed(op, args, ty))
    }

    pub fn literal(&mut self, literal: Literal) -> Var {
        let var = self.constant(literal.clone());
        self.constants.insert(var, literal);
        var
    }

    pub fn boolean(&mut self, value: bool) -> Var {
        self.constant(Literal::Bool(value))
    }

    pub fn test(&mut self, var: Var, test: Test) -> Var {
        let var = self.current(var);
        let (ty, if_true) = (self.ty(var), self.passing(var, test));
        let if_false = self.facts().types.subtract(ty, if_true);
        if if_true.is_never() || if_false.is_never() {
            return self.boolean(if_false.is_never());
        }
        let result = self.typed(Op::Test(if_true), &[var], Type::BOOL);
        if !self.reassigned.contains(var) {
            self.evidence.insert(result, Evidence { subject: var, if_true, if_false });
        }
        result
    }

    /// A region of its own, and whether control reaches its end. What it narrows stays inside it.
    pub fn branch(&mut self, expand: impl FnOnce(&mut Self) -> Option<()>) -> (Seq, bool) {
        let known = self.narrowings();
        let branch = self.straight(expand);
        self.forget(known);
        branch
    }

    /// The same, for a region that is always run, and left only at its end or for good.
    pub fn straight(&mut self, expand: impl FnOnce(&mut Self) -> Option<()>) -> (Seq, bool) {
        let mut goes_on = false;
        let region = self.region(|this| {
            goes_on = expand(this).is_some();
            if !goes_on {
                this.stop();
            }
        });
        (region, goes_on)
    }

    pub fn narrowings(&self) -> usize {
        self.narrowings.len()
    }

    pub fn forget(&mut self, keep: usize) {
        for var in self.narrowings.drain(keep..) {
            self.narrowed[var] = None;
        }
    }

    fn stop(&mut self) {
        if !self.builder.body.diverges(&self.builder.out) {
            self.act(Op::Unreachable, &[]);
        }
    }

    pub fn seq(&mut self, seq: &[NodeId]) -> Option<()> {
        let source = self.source;
        let goes_on = seq.iter().try_for_each(|&id| {
            let node = &source.body.nodes[id];
            (self.node, self.builder.span) = (id, node.span);
            let args = node.uses().iter().map(|&arg| self.operand(arg)).collect::<Option<meguru_cir::ir::Vars>>()?;
            if !node.regions.is_empty() || node.op.diverges() {
                return self.control(node, &args);
            }
            let value = self.operation(node, &args)?;
            if let Some(dst) = node.dst {
                self.define(dst, value);
            }
            Some(())
        });
        if goes_on.is_none() {
            self.stop();
        }
        goes_on
    }

    fn operation(&mut self, node: &Node, args: &[Var]) -> Option<Var> {
        match &node.op {
            Op::Const(literal) => Some(self.literal(literal.clone())),
            Op::Copy => Some(args.subject()),
            Op::Failure(_) => Some(self.typed(node.op.clone(), args, Type::FAILURE)),
            Op::Unary(op) => self.unary(*op, args.subject()),
            Op::Binary(op) => {
                let [left, right] = args.named();
                self.binary(*op, left, right)
            }
            Op::Member(member) => self.member(*member, args, self.is_dispatcher()),
            Op::Is(test) => Some(self.test(args.subject(), *test)),
            Op::Assume(test) => {
                let ty = self.passing(args.subject(), *test);
                (!ty.is_never()).then(|| self.narrow(args.subject(), ty))
            }
            Op::Annotated(annotation) => self.annotated(args.subject(), *annotation),
            Op::Require(test, error) => self.require(args.subject(), *test, || *error),
            Op::RangeBound(error) => self.require(args.subject(), Test::Primitive(Type::INT), || *error),
            Op::CallFunction(func) => self.call_function(*func, args),
            Op::Intrinsic(builtin) => self.call_builtin(*builtin, args),
            Op::Control(control, _) => self.run_frame(*control, args.subject()),
            Op::New(id) => self.new_instance(*id, args),
            Op::Initialise(id) => self.initialise_static(*id, args.subject()),
            Op::Static(id) => self.static_instance(*id),
            Op::Make(shape) => Some(self.make(shape.clone(), args)),
            Op::SetCell => self.set_cell(args.subject(), args.stored()),
            Op::Update(names) => self.update(names, args.subject(), args.arguments()),
            Op::Start(func) => Some(self.start(*func, args)),
            Op::Continuation => Some(self.continuation()),
            Op::Spent => {
                self.act(Op::Spent, args);
                Some(args.subject())
            }
            Op::Yield(_) => {
                self.solver.facts.flow(Fact::Yields(self.id), self.builder.body.ty(args.subject()));
                self.act(node.op.clone(), args);
                Some(args.subject())
            }
            other => unreachable!("specialize cannot expand {other:?}"),
        }
    }
}

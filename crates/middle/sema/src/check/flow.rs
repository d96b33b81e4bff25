//! The context of an SCC, and one walk over each of its bodies.
//!
//! A variable that is assigned again is not certain, so no type flows along a loop's back edge and one walk is enough.

use super::continuations::{Pending, Resumption};
use super::outline::Assignments;
use super::problem::Problem;
use super::values::{Summary, Values};
use super::{Certain, Known};
use crate::matching::check_coverage;
use cranelift_entity::SecondaryMap;
use meguru_abi::{BuiltinId, class};
use meguru_abi::{ClassId, signature::Ty};
use meguru_base::{Diagnostic, Span};
use meguru_cir::ir::Control;
use meguru_cir::ir::pattern::{Check, Pattern, PatternKind, Step};
use meguru_cir::ir::{Arm, BinaryOp, Label, Literal, Member, Node, NodeId, Op, UnaryOp, Var};
use meguru_cir::program::{DefId, DefKind, FuncId, Program};
use meguru_cir::rules;
use meguru_cir::rules::Provided;
use meguru_cir::types::{Annotation, Key, Shape, Test, Type};
use rustc_hash::{FxHashMap, FxHashSet};

pub struct Context<'p> {
    pub program: &'p Program<'p>,
    pub known: &'p Known,
    pub values: Values<'p>,
    pub knowledge: Knowledge,
    /// The code calls the library, so knowing what that gives may show more.
    pub calls_library: bool,
    /// Of the SCC's own functions and lambdas, and of the definitions whose summaries have been read.
    pub results: FxHashMap<FuncId, Type>,
    /// The delimiters and handlers that certainly surround the code being walked, innermost last.
    pub pending: Vec<Pending>,
    /// Each continuation that a `reset` delimits has a type of its own.
    pub one_shot: FxHashSet<Type>,
    diagnostics: Vec<Diagnostic>,
    inspected: Option<Certain>,
}

/// What a walk takes the types from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Knowledge {
    Certain,
    /// Also what the library gives.
    OfLibrary,
    /// The same, in a walk over the library's own code.
    InsideLibrary,
}

/// Whether control comes to a point.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Reach {
    #[default]
    Never,
    /// Only past a test that the types decide the other way. Such code gets errors, but no warning that it throws.
    Guarded,
    Possible,
}

/// The jumps that leave a label.
#[derive(Clone, Copy, Default)]
struct Exits {
    count: u32,
    reach: Reach,
}

/// The walk over one body.
pub struct Walk<'c, 'p> {
    pub context: &'c mut Context<'p>,
    pub def: DefId,
    pub assignments: Assignments<'p>,
    pub types: SecondaryMap<Var, Type>,
    /// The `k` of the `shift` whose body this is.
    continuation: Type,
    /// The calls of one-shot continuations that lead here with no way to turn aside.
    pub resumed: Vec<Resumption>,
    reach: Reach,
    exits: SecondaryMap<Label, Exits>,
    /// How many jumps have not yet met their target.
    open_jumps: u32,
    result: Type,
}

impl<'p> Context<'p> {
    pub fn new(program: &'p Program<'p>, known: &'p Known) -> Context<'p> {
        let (results, pending, one_shot, diagnostics) = Default::default();
        let values = Values::new(program, known);
        let (knowledge, calls_library) = (Knowledge::Certain, false);
        Context {
            program,
            known,
            values,
            knowledge,
            calls_library,
            results,
            pending,
            one_shot,
            diagnostics,
            inspected: None,
        }
    }

    /// Gives the result of each definition, and the diagnostics.
    pub fn solve(mut self, scc: &[DefId]) -> (Vec<Summary>, Vec<Diagnostic>) {
        // The first round knows only the annotations of a recursive callee. Each round's results are upper bounds.
        let is_recursive = scc.len() > 1 || self.known.outlines[scc[0]].callees.contains(&scc[0]);
        let mut results = Vec::new();
        for _ in 0..=usize::from(is_recursive) {
            self.diagnostics.clear();
            results = scc.iter().map(|&def| self.definition(def)).collect();
            self.results.extend(scc.iter().map(|&def| def.into()).zip(results.iter().copied()));
        }
        let summaries = results.into_iter().map(|result| self.values.export(result)).collect();
        let mut diagnostics = std::mem::take(&mut self.diagnostics);
        if self.calls_library {
            self.knowledge = Knowledge::OfLibrary;
            for &def in scc {
                self.definition(def);
            }
            let reported: FxHashSet<Span> = diagnostics.iter().map(|found| found.span).collect();
            let is_new_warning = |found: &Diagnostic| !found.is_error() && !reported.contains(&found.span);
            diagnostics.extend(self.diagnostics.into_iter().filter(is_new_warning));
        }
        (summaries, diagnostics)
    }

    pub fn inspect(mut self, def: DefId) -> Certain {
        self.inspected = Some(Certain::default());
        self.definition(def);
        Certain { table: self.values.table, ..self.inspected.unwrap_or_default() }
    }

    pub fn definition(&mut self, def: DefId) -> Type {
        let info = &self.program.defs[def];
        let owner = info.owner.filter(|_| !matches!(info.kind, DefKind::Function(_)));
        let me = owner.map(|owner| self.values.of_test(self.program.boxes[owner].extends.unwrap_or(Test::Box(owner))));
        self.body(def.into(), me.as_slice(), Type::ANY)
    }

    /// `params` has the types of the first parameters. Gives the result.
    pub fn body(&mut self, func: FuncId, params: &[Type], continuation: Type) -> Type {
        let body = self.program.body(func);
        let mut walk = Walk {
            context: self,
            def: func.def,
            assignments: Assignments::new(body),
            types: SecondaryMap::with_capacity(body.vars.len()),
            continuation,
            resumed: Vec::new(),
            reach: Reach::Possible,
            exits: SecondaryMap::new(),
            open_jumps: 0,
            result: Type::NEVER,
        };
        for (at, &param) in body.params.iter().enumerate() {
            walk.types[param] = params.get(at).copied().unwrap_or(Type::ANY);
        }
        walk.sequence(&body.root);
        walk.result
    }
}

impl<'p> Walk<'_, 'p> {
    pub fn values(&mut self) -> &mut Values<'p> {
        &mut self.context.values
    }

    /// Gives the type of what has been reported, from which nothing more follows.
    pub fn report(&mut self, span: Span, problem: Problem) -> Type {
        let diagnostic = problem.word(span, &self.context.values);
        if diagnostic.is_error() || self.reach == Reach::Possible {
            self.context.diagnostics.push(diagnostic);
        }
        Type::ANY
    }

    /// Where the operand is written. The use of a variable has no node, so the operation stands for it.
    pub fn span_of(&self, operand: Var, node: &Node) -> Span {
        self.assignments.temporary(operand).unwrap_or(node).span
    }

    pub fn operand_types(&self, operands: &[Var]) -> Vec<Type> {
        operands.iter().map(|&operand| self.types[operand]).collect()
    }

    pub fn note_receiver(&mut self, node: &Node) {
        if let Some(certain) = &mut self.context.inspected {
            certain.receivers.push((node.span, self.types[node.subject()]));
        }
    }

    /// Warns if the first operand passes none of the tests.
    pub fn expect(&mut self, node: &Node, tests: &[Test], rule: &'static str) {
        let found = self.types[node.subject()];
        if self.values().fails(found, tests) {
            self.report(node.span, Problem::WrongType(rule, found));
        }
    }

    pub fn sequence(&mut self, seq: &[NodeId]) {
        let body = self.assignments.body;
        for node in seq.iter().map(|&id| &body.nodes[id]) {
            if !node.regions.is_empty() {
                self.construct(node);
            } else if node.op.diverges() {
                self.jump(node);
            } else {
                let ty = self.operation(node);
                self.assign(node, ty);
            }
        }
    }

    fn assign(&mut self, node: &Node, mut ty: Type) {
        let Some(var) = node.dst else { return };
        let info = self.assignments.body.vars[var];
        let is_cell = matches!(node.op, Op::Make(Shape::Cell { .. }));
        if info.name.is_none() {
            return self.merge(var, ty);
        }
        let declaration = self.assignments.first(var).expect("this node assigns it");
        if is_cell || self.assignments.several(var) {
            let annotation = self.assignments.annotation(declaration.subject());
            ty = self.values().of_annotation(annotation);
        }
        if let Some(certain) = self.context.inspected.as_mut().filter(|_| std::ptr::eq(node, declaration)) {
            certain.variables.push((info.span, ty));
        }
        self.types[var] = match &node.op {
            Op::Make(cell @ Shape::Cell { .. }) => self.values().object(cell.clone(), vec![ty]),
            _ => ty,
        };
    }

    /// A temporary is assigned on each of several paths before it is read.
    fn merge(&mut self, var: Var, ty: Type) {
        self.types[var] = self.context.values.union(self.types[var], ty);
    }

    fn jump(&mut self, node: &Node) {
        let reach = std::mem::take(&mut self.reach);
        if reach != Reach::Never {
            match node.op {
                Op::Return => self.result = self.context.values.union(self.result, self.types[node.subject()]),
                Op::Exit(label) => {
                    self.exits[label].count += 1;
                    self.exits[label].reach = self.exits[label].reach.max(reach);
                }
                _ => {}
            }
            self.open_jumps += 1;
        }
        self.resumed.clear();
    }

    /// Walks a region that may not run, and tells whether its end is reached.
    fn branch(&mut self, region: &[NodeId], reach: Reach) -> Reach {
        self.resumed.clear();
        self.reach = reach;
        self.sequence(region);
        self.reach
    }

    fn construct(&mut self, node: &Node) {
        if matches!(node.op, Op::Scope) {
            return self.sequence(&node.regions[0]);
        }
        let (entered, resumed, open_jumps) = (self.reach, self.resumed.clone(), self.open_jumps);
        if let Some(var) = node.dst {
            self.types[var] = Type::ANY;
        }
        self.reach = match &node.op {
            Op::If => self.conditional(node),
            Op::Block(label) | Op::Loop(label) => {
                self.sequence(&node.regions[0]);
                let exits = self.exits[*label];
                self.open_jumps -= exits.count;
                if matches!(node.op, Op::Block(_)) { exits.reach.max(self.reach) } else { exits.reach }
            }
            Op::For(label) => {
                self.branch(&node.regions[0], entered);
                self.open_jumps -= self.exits[*label].count;
                entered
            }
            Op::Try => {
                self.sequence(&node.regions[0]);
                self.reach.max(self.branch(&node.regions[1], entered))
            }
            Op::Cleanup(_) => {
                self.handled(node);
                self.reach.min(self.apart(|this| this.branch(&node.regions[1], entered)))
            }
            Op::Match(arms) => self.matching(node, arms),
            _ => node.regions.iter().map(|region| self.branch(region, entered)).max().unwrap_or(entered),
        };
        self.resumed = if self.open_jumps == open_jumps { resumed } else { Vec::new() };
    }

    fn matching(&mut self, node: &Node, arms: &[Arm]) -> Reach {
        if self.context.knowledge == Knowledge::Certain {
            self.context.diagnostics.extend(check_coverage(self.context.program, arms, node.span));
        }
        let (entered, subject, mut passed) = (self.reach, self.types[node.subject()], Reach::Never);
        for (arm, regions) in arms.iter().zip(node.regions.chunks(2)) {
            if let Some((pattern, _)) = &arm.guard {
                self.bind(pattern, subject);
            }
            self.bind(&arm.pattern, subject);
            let never_fits = match &arm.pattern.kind {
                PatternKind::Check(checks, _) => {
                    matches!(checks[0], Check::Is(test) if self.values().fails(subject, &[test]))
                }
                _ => false,
            };
            let reach = if never_fits { entered.min(Reach::Guarded) } else { entered };
            self.branch(&regions[0], reach);
            passed = passed.max(self.branch(&regions[1], reach));
        }
        passed
    }

    fn conditional(&mut self, node: &Node) -> Reach {
        let found = self.types[node.subject()];
        self.expect_called(node.subject());
        if self.values().fails(found, &[Test::Primitive(rules::CONDITION)]) {
            self.report(node.span, Problem::Condition(found));
        }
        let decided = self.outcome(node.subject());
        let [then, otherwise] =
            [true, false].map(|way| if decided == Some(!way) { self.reach.min(Reach::Guarded) } else { self.reach });
        // `?.` and `??` test a temporary of their own for null.
        let tested = self.assignments.first(node.subject()).and_then(|test| match test.op {
            Op::Is(Test::Primitive(Type::NULL)) => Some(test.subject()),
            _ => None,
        });
        let Some(var) = tested.filter(|&var| self.assignments.body.vars[var].name.is_none()) else {
            return self.branch(&node.regions[0], then).max(self.branch(&node.regions[1], otherwise));
        };
        let whole = std::mem::replace(&mut self.types[var], Type::NULL);
        let passed = self.branch(&node.regions[0], then);
        self.types[var] = whole.without(Type::NULL);
        let passed = passed.max(self.branch(&node.regions[1], otherwise));
        self.types[var] = whole;
        passed
    }

    /// The value of a condition, if the certain types decide it.
    fn outcome(&mut self, condition: Var) -> Option<bool> {
        let ty = self.types[condition];
        if ty == Type::TRUE || ty == Type::FALSE {
            return Some(ty == Type::TRUE);
        }
        let test = self.assignments.first(condition).filter(|_| !self.assignments.several(condition))?;
        match (&test.op, &test.args[..]) {
            (Op::Copy, &[other]) => self.outcome(other),
            (Op::Unary(UnaryOp::Not), &[other]) => self.outcome(other).map(|holds| !holds),
            (&Op::Is(wanted), &[value]) => self.passes(self.types[value], wanted),
            (Op::Member(Member::Method(name)), &[value, written]) if Provided::find(*name, 1) == Some(Provided::Is) => {
                let Literal::String(written) = self.assignments.literal(written)? else { return None };
                self.passes(self.types[value], self.context.program.type_named(test.span.file, written)?)
            }
            (&Op::Binary(op @ (BinaryOp::Eq | BinaryOp::Ne)), &[left, right]) => {
                let other = match (self.types[left], self.types[right]) {
                    (Type::NULL, other) | (other, Type::NULL) => other,
                    _ => return None,
                };
                (other == Type::NULL).then_some(op == BinaryOp::Eq)
            }
            _ => None,
        }
    }

    fn passes(&mut self, ty: Type, test: Test) -> Option<bool> {
        if self.values().fails(ty, &[test]) {
            return Some(false);
        }
        (!ty.may_be(Type::UNKNOWN) && self.values().narrow(ty, test) == ty).then_some(true)
    }

    fn bind(&mut self, pattern: &Pattern, ty: Type) {
        match &pattern.kind {
            PatternKind::Any | PatternKind::Invalid => {}
            PatternKind::Bind(var, inner) => {
                self.merge(*var, ty);
                self.bind(inner, ty);
            }
            PatternKind::Or(alternatives) => {
                for pattern in alternatives.iter() {
                    self.bind(pattern, ty);
                }
            }
            PatternKind::Check(checks, parts) => {
                let Check::Is(test) = checks[0] else { return };
                let passing = self.values().narrow(ty, test);
                for (step, part) in parts {
                    let part_type = match *step {
                        Step::Itself if !ty.may_be(Type::UNKNOWN) => passing,
                        Step::Part(Key::Index(at)) => self.part(passing, at),
                        Step::Field(name) => self.values().across(passing, |values, atom| values.field(atom, name)),
                        _ => Type::ANY,
                    };
                    self.bind(part, part_type);
                }
            }
        }
    }

    fn part(&mut self, ty: Type, at: u32) -> Type {
        self.values().across(ty, |values, atom| values.part(atom, at as usize))
    }

    fn operation(&mut self, node: &Node) -> Type {
        let first = node.args.first().map_or(Type::NEVER, |&var| self.types[var]);
        match &node.op {
            Op::Const(literal) => Type::of_literal(literal),
            Op::Copy => first,
            Op::Is(_) => Type::BOOL,
            Op::Unary(_) | Op::Binary(_) if let Some(ty) = self.hooked_operator(node) => ty,
            Op::Member(member) if self.is_hooked_member(*member, first) => Type::ANY,
            Op::Unary(op) => match rules::unary(*op, first) {
                Type::NEVER if !first.is_never() => self.report(node.span, Problem::Unary(*op, first)),
                ty => ty,
            },
            Op::Binary(op) => self.binary(node, *op),
            Op::Annotated(annotation) => self.annotated(node, *annotation),
            Op::Require(test, _) => self.values().of_test(*test),
            Op::RangeBound(_) => {
                self.expect_called(node.subject());
                self.expect(node, &[Test::Primitive(Type::INT)], "the bounds of a range must be integers");
                Type::INT
            }
            Op::Make(Shape::Cell { .. }) => Type::ANY,
            Op::Make(shape) => {
                let parts = self.operand_types(&node.args);
                let ty = self.values().object(shape.clone(), parts);
                if let Shape::Closure(func) = *shape {
                    let result = self.apart(|this| this.context.body(func, &[ty], Type::ANY));
                    self.context.results.insert(func, result);
                }
                ty
            }
            Op::Update(names) => self.update(node, names),
            Op::Static(id) => self.values().object(Shape::Instance(*id), Vec::new()),
            Op::New(id) => self.new_instance(node, *id),
            Op::Continuation => self.continuation,
            Op::CallFunction(func) => self.call_function(node, *func),
            Op::Intrinsic(builtin) => {
                if self.context.program.catalog[*builtin].params.first().is_some_and(|param| param.ty == Ty::Text) {
                    self.expect_called(node.subject());
                }
                self.intrinsic(node, *builtin)
            }
            Op::Control(Control::Reset { tag, multi_shot }, _) => self.reset(node, *tag, *multi_shot),
            Op::Control(Control::Shift { tag }, _) => self.shift(node, *tag),
            Op::Control(Control::Spawn, _) => self.running_apart(node, class::FUTURE),
            Op::Member(member) => self.member(node, *member),
            _ => Type::ANY,
        }
    }

    fn binary(&mut self, node: &Node, op: BinaryOp) -> Type {
        let [first, second] = node.operands();
        let (left, right) = (self.types[first], self.types[second]);
        for (operand, other) in [(first, right), (second, left)] {
            // Comparing a method with null tests whether it is there.
            if !matches!(op, BinaryOp::Eq | BinaryOp::Ne) || other.is(rules::CONDITION) {
                self.expect_called(operand);
            }
        }
        if matches!(op, BinaryOp::Eq | BinaryOp::Ne) {
            self.expect_comparable(node, op);
        }
        let divides_by_zero = matches!(op, BinaryOp::Div | BinaryOp::Rem)
            && self
                .assignments
                .literal(second)
                .is_some_and(|zero| matches!(zero, Literal::Int(0) | Literal::Float(0.0)));
        match rules::binary(op, left, right) {
            _ if left.is_never() || right.is_never() => Type::NEVER,
            Type::NEVER if rules::is_comparison(op) && self.may_be_tuple(left) && self.may_be_tuple(right) => {
                Type::BOOL
            }
            Type::NEVER => self.report(node.span, Problem::Binary(op, left, right)),
            _ if divides_by_zero => self.report(node.span, Problem::ZeroDivisor),
            ty => ty,
        }
    }

    fn may_be_tuple(&mut self, ty: Type) -> bool {
        !self.values().fails(ty, &[Test::AnyTuple])
    }

    fn annotated(&mut self, node: &Node, annotation: Annotation) -> Type {
        let found = self.types[node.subject()];
        if self.values().misfits(found, annotation.test) {
            self.report(self.span_of(node.subject(), node), Problem::Mismatch { annotation, found });
        } else if !found.may_be(Type::UNKNOWN) {
            return self.values().narrow(found, annotation.test).with(found.only(Type::NULL));
        }
        self.values().of_test(annotation.test)
    }

    /// What a built-in gives is certain only if the language spells it as a constructor.
    fn intrinsic(&mut self, node: &Node, builtin: BuiltinId) -> Type {
        let class = match builtin {
            BuiltinId::UNSHARED => return self.types[node.subject()],
            BuiltinId::ARRAY_NEW => class::ARRAY,
            BuiltinId::MAP_NEW => class::MAP,
            BuiltinId::CHANNEL_NEW => class::CHANNEL,
            BuiltinId::WEAK_NEW => class::WEAK,
            BuiltinId::GENERATOR_NEW => return self.running_apart(node, class::GENERATOR),
            _ if self.context.knowledge == Knowledge::Certain => return Type::ANY,
            _ => {
                let builtin = &self.context.program.catalog[builtin];
                return self.values().result_of_builtin(builtin);
            }
        };
        self.values().native(class)
    }

    /// An object of the class, which runs the node's frame under no delimiter that is written around it.
    fn running_apart(&mut self, node: &Node, class: ClassId) -> Type {
        self.apart(|this| this.started(node, Type::ANY));
        self.values().native(class)
    }

    fn member(&mut self, node: &Node, member: Member) -> Type {
        let receiver = self.types[node.subject()];
        let containers = [Test::Native(class::ARRAY), Test::Native(class::MAP)];
        match member {
            Member::Get { name, inside } => return self.get_field(node, name, inside),
            Member::Method(name) => return self.call_method(node, name),
            Member::Call => return self.call_value(node),
            Member::Part(Key::Index(at)) => return self.part(receiver, at),
            Member::Position(at) => {
                self.expect(node, &[Test::AnyTuple], "only a tuple has numbered parts");
                let tuples = self.values().narrow(receiver, Test::AnyTuple);
                return self.part(tuples, at);
            }
            Member::Set { name, inside } => self.set_field(node, name, inside),
            Member::Index | Member::SetIndex => self.expect(node, &containers, "`[ ]` takes an array or a map"),
            Member::Walk => {
                let others = [Test::Native(class::GENERATOR), Test::Native(class::CHANNEL), Test::Native(class::WORLD)];
                let walkable = [&containers[..], &others, &[Test::Primitive(Type::STRING), Test::Instance]].concat();
                self.expect(node, &walkable, "`for` walks a collection, a generator, a channel or a box with `next()`");
                self.expect_next(node);
            }
            _ => {}
        }
        Type::ANY
    }
}

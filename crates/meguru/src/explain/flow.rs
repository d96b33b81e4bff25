//! The paths that values take through the specialized program, to find where a dynamic value's types come from.
//!
//! Inference keeps only the union at each place. Each member of it is followed backwards, through every place that is
//! itself a mixture, to the statement that puts in a value of that one kind.

use meguru_abi::BuiltinId;
use meguru_abi::signature::{Builtin, Ty};
use meguru_base::Span;
use meguru_cir::ir::{CloneId, Node, Op, Operands, Var};
use meguru_cir::types::{Atom, Key, Repr, Shape, Test, Type};
use meguru_infer::Fact;
use meguru_passes::module::{Function, Module};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::VecDeque;

/// Keeps the search linear in a program where everything reaches everything.
const MOST_PLACES_SEARCHED: usize = 2000;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Place {
    Variable(CloneId, Var),
    Fact(Fact),
}

/// How a value gets into a place.
#[derive(Clone, Copy)]
pub enum Step {
    Assigned,
    Passed(CloneId),
    Returned,
    Yielded,
    Thrown,
    /// The errors of the language's own checks reach every `catch`.
    Caught,
    Stored(Atom, Key),
    /// A field that some construction does not set.
    LeftUnset(Atom, Key),
    /// A read that finds no element.
    Missing,
    GivenBy(BuiltinId),
    GivenByLibrary,
}

#[derive(Clone, Copy)]
pub struct Origin {
    pub step: Step,
    pub span: Span,
    pub ty: Type,
}

struct Inflow {
    /// None if the value starts here.
    from: Option<Place>,
    origin: Origin,
}

/// The parts of a type that differ in representation.
pub fn kinds(ty: Type) -> impl Iterator<Item = Type> {
    let primitives =
        [Type::BOOL, Type::INT, Type::FLOAT, Type::STRING].into_iter().filter(move |&kind| ty.may_be(kind));
    primitives.chain(ty.has_objects().then_some(Type::UNKNOWN)).chain(ty.may_be(Type::NULL).then_some(Type::NULL))
}

/// Its class must be tested at run time. A reference that may be null is only a pointer.
pub fn is_dynamic(ty: Type) -> bool {
    matches!(ty.without(Type::END).repr(), Repr::Pair | Repr::Number) || is_mixture(ty)
}

fn is_mixture(ty: Type) -> bool {
    ty.may_be(Type::UNKNOWN) || kinds(ty.without(Type::NULL)).count() > 1
}

pub struct Field {
    pub name: String,
    /// Its declaration, or that of its box.
    pub span: Span,
}

/// None unless the part is a field of an instance, or a global.
pub fn field(module: &Module, atom: Atom, key: Key) -> Option<Field> {
    let (&Shape::Instance(id), Key::Name(name)) = (module.facts.types.shape(atom), key) else { return None };
    let owner = &module.program.boxes[id];
    let declared = module.program.field(id, name).map(|(_, field)| field.span);
    // A global is the only field of a box of its name, declared at the same place.
    let shown = if declared == Some(owner.span) {
        owner.name.to_string()
    } else {
        let origin = module.program.origin(owner.name, owner.span).map(|origin| format!(" of {origin}"));
        format!("{}.{name}{}", owner.name, origin.unwrap_or_default())
    };
    (!name.as_str().starts_with('#')).then_some(Field { name: shown, span: declared.unwrap_or(owner.span) })
}

fn gives_element(result: Ty) -> bool {
    result == Ty::Element || matches!(result, Ty::Or(kinds) if kinds.contains(&Ty::Element))
}

pub struct Flow<'m> {
    module: &'m Module<'m>,
    inflows: FxHashMap<Place, Vec<Inflow>>,
    /// One case of a mixture, after a test, or what is computed from that. Its cause lies further back.
    cases: FxHashSet<Place>,
}

impl<'m> Flow<'m> {
    pub fn new(module: &'m Module<'m>) -> Flow<'m> {
        let mut flow = Flow { module, inflows: FxHashMap::default(), cases: FxHashSet::default() };
        for function in module.functions() {
            function.body.walk(|_, node| Recorder { flow: &mut flow, function, node }.record());
        }
        for atom in module.facts.types.atoms.keys() {
            flow.unset_fields(atom);
        }
        flow
    }

    fn unset_fields(&mut self, atom: Atom) {
        let facts = &self.module.facts.atoms[atom];
        for &key in &facts.keys {
            if let Key::Name(name) = key
                && facts.initialised.as_ref().is_some_and(|always_set| !always_set.contains(&name))
                && let Some(Field { span, .. }) = field(self.module, atom, key)
            {
                let origin = Origin { step: Step::LeftUnset(atom, key), span, ty: Type::NULL };
                self.inflows.entry(Place::Fact(Fact::Part(atom, key))).or_default().push(Inflow { from: None, origin });
            }
        }
    }

    /// The statements outside the library that bring one of the [`kinds`] to these places, nearest first.
    pub fn origins(&self, places: &[Place], kind: Type) -> Vec<Origin> {
        let of_kind = |ty: Type| if kind == Type::UNKNOWN { ty.objects() } else { ty.only(kind) };
        let mut seen: FxHashSet<Place> = places.iter().copied().collect();
        let mut pending: VecDeque<(Place, Option<Origin>)> = places.iter().map(|&place| (place, None)).collect();
        let mut found = Vec::new();
        while let Some((place, nearest_written)) = pending.pop_front() {
            for inflow in self.inflows.get(&place).into_iter().flatten() {
                let Origin { span, ty, .. } = inflow.origin;
                if of_kind(ty).is_never() {
                    continue;
                }
                // What happens inside the library is put down to the program's call of it.
                let written = match nearest_written {
                    _ if !self.module.program.in_library(span) => Some(inflow.origin),
                    Some(call @ Origin { step: Step::Assigned, .. }) => {
                        Some(Origin { step: Step::GivenByLibrary, ..call })
                    }
                    call => call,
                };
                let is_open = |from: &Place| is_dynamic(ty) || kinds(ty).count() > 1 || self.cases.contains(from);
                match inflow.from.filter(|from| is_open(from) && self.inflows.contains_key(from)) {
                    Some(from) if seen.len() < MOST_PLACES_SEARCHED => {
                        if seen.insert(from) {
                            pending.push_back((from, written));
                        }
                    }
                    _ => found.extend(written.map(|origin| Origin { ty: of_kind(ty), ..origin })),
                }
            }
        }
        found
    }
}

/// Adds to the flow what one node moves.
struct Recorder<'a, 'm> {
    flow: &'a mut Flow<'m>,
    function: &'m Function,
    node: &'a Node,
}

impl<'m> Recorder<'_, 'm> {
    fn record(mut self) {
        let (module, node) = (self.flow.module, self.node);
        match node.op {
            Op::Copy | Op::Expect(..) => self.derive_from(node.subject()),
            Op::Integer(_) | Op::Float(_) | Op::Number(_) => {
                for &operand in &node.args {
                    if self.flow.cases.contains(&self.variable(operand)) {
                        self.derive_from(operand);
                    }
                }
            }
            Op::Return => self.write(Fact::Result(self.function.id), node.subject(), Step::Returned),
            Op::Yield(_) => self.write(Fact::Yields(self.function.id), node.subject(), Step::Yielded),
            Op::Load(key) => self.load(self.atoms_of(node.subject()), key),
            Op::Element | Op::Each(_) => self.load(self.atoms_of(node.subject()), Key::Element),
            Op::Store { key, .. } => self.store(self.atoms_of(node.subject()), key, node.args.stored()),
            Op::Construct { atom, .. } => {
                for (&key, &part) in module.facts.atoms[atom].keys.iter().zip(&node.args) {
                    self.store(&[atom], key, part);
                }
            }
            Op::Call(callee, _) => {
                self.pass_arguments(callee);
                self.read(Fact::Result(callee));
            }
            Op::Frame(callee) => self.pass_arguments(callee),
            Op::Builtin(BuiltinId::RAISE | BuiltinId::RAISE_AGAIN, _) => {
                self.write(Fact::Thrown, node.subject(), Step::Thrown)
            }
            Op::Builtin(BuiltinId::FAILURE_VALUE, _) => {
                self.add(Place::Fact(Fact::Thrown), None, Step::Caught, module.facts.get(Fact::Thrown).objects());
                self.read(Fact::Thrown);
            }
            ref op if let Some(id) = op.runtime_call() => self.call_runtime(id),
            _ => {}
        }
    }

    fn call_runtime(&mut self, id: BuiltinId) {
        let builtin = &self.flow.module.program.catalog[id];
        let containers = self.containers(builtin);
        for (param, &argument) in builtin.params.iter().zip(&self.node.args) {
            if param.ty == Ty::Element {
                self.store(&containers, Key::Element, argument);
            }
        }
        let Some(dst) = self.node.dst else { return };
        if gives_element(builtin.result) {
            if matches!(builtin.result, Ty::Or(kinds) if kinds.contains(&Ty::Null)) {
                self.add(self.variable(dst), None, Step::Missing, Type::NULL);
            }
            return self.load(&containers, Key::Element);
        }
        self.add(self.variable(dst), None, Step::GivenBy(id), self.function.body.ty(dst));
        if id != BuiltinId::ARRAY_NEW && id != BuiltinId::MAP_NEW && builtin.result != Ty::Same {
            for &container in self.atoms_of(dst) {
                self.fill(container, id);
            }
        }
    }

    /// What the built-in's first argument may be, if that is of a class of the runtime.
    fn containers(&self, builtin: &Builtin) -> Vec<Atom> {
        let Some(Ty::Native(class)) = builtin.params.first().map(|param| param.ty) else { return Vec::new() };
        self.flow.module.facts.atoms_passing(self.function.body.ty(self.node.subject()), Test::Native(class)).to_vec()
    }

    /// The elements of a container that a built-in gives come from the code that runs in it, or else from the built-in.
    fn fill(&mut self, container: Atom, builtin: BuiltinId) {
        let facts = &self.flow.module.facts;
        let elements = Fact::Part(container, Key::Element);
        let coroutines = &facts.atoms[container].coroutines;
        for &coroutine in coroutines {
            let yields = Fact::Yields(coroutine);
            self.add(Place::Fact(elements), Some(Place::Fact(yields)), Step::Yielded, facts.get(yields));
        }
        if coroutines.is_empty() && matches!(facts.types.shape(container), Shape::Native(_)) {
            self.add(Place::Fact(elements), None, Step::GivenBy(builtin), facts.get(elements));
        }
    }

    fn pass_arguments(&mut self, id: CloneId) {
        let Some(callee) = self.flow.module.function(id) else { return };
        for (&param, &argument) in callee.body.params.iter().zip(&self.node.args) {
            self.copy(Place::Variable(id, param), argument, Step::Passed(id));
        }
    }

    fn load(&mut self, objects: &[Atom], key: Key) {
        for &object in objects {
            self.read(Fact::Part(object, key));
        }
    }

    fn store(&mut self, objects: &[Atom], key: Key, value: Var) {
        for &object in objects {
            self.write(Fact::Part(object, key), value, Step::Stored(object, key));
        }
    }

    /// The node's result comes from the fact.
    fn read(&mut self, fact: Fact) {
        if let Some(dst) = self.node.dst {
            self.add(self.variable(dst), Some(Place::Fact(fact)), Step::Assigned, self.flow.module.facts.get(fact));
        }
    }

    fn write(&mut self, fact: Fact, value: Var, step: Step) {
        self.copy(Place::Fact(fact), value, step);
    }

    /// The node's result comes from the operand.
    fn derive_from(&mut self, operand: Var) {
        let Some(dst) = self.node.dst else { return };
        self.copy(self.variable(dst), operand, Step::Assigned);
        if is_mixture(self.function.body.ty(operand)) || self.flow.cases.contains(&self.variable(operand)) {
            self.flow.cases.insert(self.variable(dst));
        }
    }

    fn copy(&mut self, to: Place, value: Var, step: Step) {
        self.add(to, Some(self.variable(value)), step, self.function.body.ty(value));
    }

    fn add(&mut self, to: Place, from: Option<Place>, step: Step, ty: Type) {
        let origin = Origin { step, span: self.node.span, ty };
        self.flow.inflows.entry(to).or_default().push(Inflow { from, origin });
    }

    fn variable(&self, var: Var) -> Place {
        Place::Variable(self.function.id, var)
    }

    fn atoms_of(&self, var: Var) -> &'m [Atom] {
        self.flow.module.facts.types.atoms_of(self.function.body.ty(var))
    }
}

//! The paths that values take through the specialized program, to find where a dynamic value's types come from.
//!
//! Inference keeps only the union at each place. Each member of it is followed backwards, through every place that is
//! itself a mixture, to the statement that puts in a value of that one kind.

use meguru_abi::BuiltinId;
use meguru_abi::signature::Ty;
use meguru_base::Span;
use meguru_cir::ir::{Body, CloneId, Node, Op, Var};
use meguru_cir::types::{Atom, Key, Repr, Shape, Test, Type};
use meguru_infer::Fact;
use meguru_passes::module::Module;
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
    let (owner, declared) = (&module.program.boxes[id], module.program.field(id, name).map(|(_, field)| field.span));
    // A global is the only field of a box of its name, declared at the same place.
    let shown = if declared == Some(owner.span) { owner.name.to_string() } else { format!("{}.{name}", owner.name) };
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
            function.body.walk(|_, node| flow.node(function.id, &function.body, node));
        }
        module.facts.types.atoms.keys().for_each(|atom| flow.unset_fields(atom));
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

    fn node(&mut self, id: CloneId, body: &Body, node: &Node) {
        let (module, span) = (self.module, node.span);
        let facts = &module.facts;
        let mut add = |to: Place, from: Option<Place>, step: Step, ty: Type| {
            self.inflows.entry(to).or_default().push(Inflow { from, origin: Origin { step, span, ty } });
        };
        let variable = |var: Var| Place::Variable(id, var);
        let parts = |atoms: &[Atom], key: Key| atoms.iter().map(|&atom| Fact::Part(atom, key)).collect::<Vec<_>>();
        let parts_of_first = |key: Key| parts(facts.types.atoms_of(body.ty(node.args[0])), key);
        let (mut writes, mut reads, mut operands) = (Vec::new(), Vec::new(), Vec::new());
        let mut write = |targets: &[Fact], value: Var| {
            let step = |fact| match fact {
                Fact::Part(atom, key) => Step::Stored(atom, key),
                Fact::Yields(_) => Step::Yielded,
                Fact::Thrown => Step::Thrown,
                _ => Step::Returned,
            };
            writes.extend(targets.iter().map(|&fact| (Place::Fact(fact), value, step(fact))));
        };
        match node.op {
            Op::Copy | Op::Expect(..) => operands.push(node.args[0]),
            Op::Integer(_) | Op::Float(_) | Op::Number(_) => {
                operands.extend(node.args.iter().filter(|&&arg| self.cases.contains(&variable(arg))))
            }
            Op::Return => write(&[Fact::Result(id)], node.args[0]),
            Op::Yield(_) => write(&[Fact::Yields(id)], node.args[0]),
            Op::Load(key) => reads = parts_of_first(key),
            Op::Element | Op::Each(_) => reads = parts_of_first(Key::Element),
            Op::Store { key, .. } => write(&parts_of_first(key), node.args[1]),
            Op::Construct { atom, .. } => {
                facts.atoms[atom]
                    .keys
                    .iter()
                    .zip(&node.args)
                    .for_each(|(&key, &part)| write(&parts(&[atom], key), part));
            }
            Op::Call(callee, _) | Op::Frame(callee) => {
                let params = module.function(callee).into_iter().flat_map(|callee| &callee.body.params);
                writes.extend(
                    params
                        .zip(&node.args)
                        .map(|(&param, &arg)| (Place::Variable(callee, param), arg, Step::Passed(callee))),
                );
                reads.extend(matches!(node.op, Op::Call(..)).then_some(Fact::Result(callee)));
            }
            Op::Builtin(BuiltinId::RAISE | BuiltinId::RAISE_AGAIN, _) => write(&[Fact::Thrown], node.args[0]),
            Op::Builtin(BuiltinId::FAILURE_VALUE, _) => {
                add(Place::Fact(Fact::Thrown), None, Step::Caught, facts.get(Fact::Thrown).objects());
                reads.push(Fact::Thrown);
            }
            ref op if let Some(id) = op.runtime_call() => {
                let builtin = &module.program.catalog[id];
                let elements = match builtin.params.first().map(|param| param.ty) {
                    Some(Ty::Native(class)) => {
                        parts(&facts.atoms_passing(body.ty(node.args[0]), Test::Native(class)), Key::Element)
                    }
                    _ => Vec::new(),
                };
                for (_, &stored) in builtin.params.iter().zip(&node.args).filter(|(param, _)| param.ty == Ty::Element) {
                    write(&elements, stored);
                }
                match node.dst {
                    Some(dst) if gives_element(builtin.result) => {
                        if matches!(builtin.result, Ty::Or(kinds) if kinds.contains(&Ty::Null)) {
                            add(variable(dst), None, Step::Missing, Type::NULL);
                        }
                        reads = elements;
                    }
                    Some(dst) => {
                        add(variable(dst), None, Step::GivenBy(id), body.ty(dst));
                        let is_filled =
                            id != BuiltinId::ARRAY_NEW && id != BuiltinId::MAP_NEW && builtin.result != Ty::Same;
                        for &atom in facts.types.atoms_of(body.ty(dst)).iter().filter(|_| is_filled) {
                            let (elements, coroutines) =
                                (Fact::Part(atom, Key::Element), &facts.atoms[atom].coroutines);
                            for yields in coroutines.iter().map(|&coroutine| Fact::Yields(coroutine)) {
                                add(Place::Fact(elements), Some(Place::Fact(yields)), Step::Yielded, facts.get(yields));
                            }
                            if coroutines.is_empty() && matches!(facts.types.shape(atom), Shape::Native(_)) {
                                add(Place::Fact(elements), None, Step::GivenBy(id), facts.get(elements));
                            }
                        }
                    }
                    None => {}
                }
            }
            _ => {}
        }
        writes.into_iter().for_each(|(to, value, step)| add(to, Some(variable(value)), step, body.ty(value)));
        let Some(dst) = node.dst else { return };
        reads.into_iter().for_each(|fact| add(variable(dst), Some(Place::Fact(fact)), Step::Assigned, facts.get(fact)));
        for operand in operands {
            add(variable(dst), Some(variable(operand)), Step::Assigned, body.ty(operand));
            if is_mixture(body.ty(operand)) || self.cases.contains(&variable(operand)) {
                self.cases.insert(variable(dst));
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
            for inflow in
                self.inflows.get(&place).into_iter().flatten().filter(|inflow| !of_kind(inflow.origin.ty).is_never())
            {
                let Origin { span, ty, .. } = inflow.origin;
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
                        pending.extend(seen.insert(from).then_some((from, written)))
                    }
                    _ => found.extend(written.map(|origin| Origin { ty: of_kind(ty), ..origin })),
                }
            }
        }
        found
    }
}

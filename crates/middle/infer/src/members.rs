//! Expands an operation on a member into a switch over the kinds of receiver, with one direct action for each.

use super::expand::Expander;
use super::facts::{NATIVE, position_name};
use super::{Fact, Source};
use meguru_abi::signature::Ty;
use meguru_abi::{BuiltinId, class};
use meguru_base::Sym;
use meguru_cir::ir::{Emit, Error, ErrorKind, Literal, Member, Op, Operands, Var};
use meguru_cir::program::{BoxId, DefId, Helper, WALK_METHOD};
use meguru_cir::rules::Provided;
use meguru_cir::types::{Atom, Key, OWN_TEXT, Shape, Test, Type};

#[derive(Clone)]
pub enum Receiver {
    Primitive(Type),
    Object(Atom, Shape),
    /// The unknown objects that are not listed under the member.
    Rest,
}

/// What to do for a receiver. Receivers with equal plans share their code.
#[derive(Clone, Copy, PartialEq)]
pub enum Plan {
    Fail(Error),
    Null,
    Itself,
    Boolean(bool),
    Load(Key),
    /// With the box whose declaration restricts the value.
    Store(Sym, Option<BoxId>),
    /// For a field outside the layout.
    GetByName(Sym),
    SetByName(Sym),
    /// A key of a map, or else the method.
    GetKey(Sym, bool),
    SetKey(Sym),
    OpenRecordField(Sym),
    OpenRecordHas(Sym),
    Bind(Sym),
    FieldOrMethod(Sym, Atom),
    /// Assigns a field that has the name of a method.
    HideMethod(Sym),
    /// A definition, with the receiver if it takes one.
    Call(DefId, Option<Atom>),
    Closure(Atom),
    Bound(Sym),
    CallField(Sym),
    /// No method of the name takes these arguments, so only a field that hides it, or a key of a map, can be called.
    CallHidingField(Sym, Atom),
    CallKey(Sym),
    Builtin(BuiltinId),
    Library(Helper),
    OwnText(DefId, Atom),
    Provided(Provided),
}

fn type_error(message: impl AsRef<str>) -> Plan {
    Plan::Fail(Error::new(ErrorKind::TypeError, message))
}

fn wrong_count(arity: usize) -> Plan {
    type_error(format!("this function does not take {arity} argument{}", if arity == 1 { "" } else { "s" }))
}

pub fn no_method(name: Sym, arity: usize) -> Error {
    let plural = if arity == 1 { "" } else { "s" };
    Error::new(ErrorKind::NameError, format!("{{type}} has no method `{name}` that takes {arity} argument{plural}"))
}

impl Expander<'_, '_> {
    /// Only with `enumerates` are the unknown objects gone through here, and not in the member's dispatcher.
    pub fn member(&mut self, member: Member, args: &[Var], enumerates: bool) -> Option<Var> {
        let mut receiver = self.current(args.subject());
        if let Member::Get { name, .. } | Member::Set { name, .. } | Member::Method(name) = member {
            let what = if let Member::Method(_) = member { "method" } else { "field" };
            let error = || Error::new(ErrorKind::TypeError, format!("null has no {what} `{name}`"));
            receiver = self.expect(receiver, self.ty(receiver).without(Type::NULL), error)?;
        }
        let with_receiver =
            |receiver| -> Vec<Var> { [receiver].into_iter().chain(args.arguments().iter().copied()).collect() };
        let ty = self.ty(receiver);
        if ty.may_be(Type::UNKNOWN) && !enumerates {
            let provided = match member {
                Member::Method(name) if !self.program.member_names.contains(&name) => {
                    Provided::find(name, args.len() - 1)
                }
                _ => None,
            };
            let dispatcher = Source::Dispatcher(member, args.len());
            return match (provided, args) {
                (Some(method @ (Provided::Is | Provided::TypeName)), _) => {
                    self.check_not_finalised(receiver, &[])?;
                    self.provided(method, &with_receiver(receiver))
                }
                // The dispatcher would know neither a name that is written here, nor the box that this is in.
                (Some(method @ (Provided::GetField | Provided::SetField)), [_, field, ..])
                    if self.constants.contains_key(field) || self.sees_private_fields() =>
                {
                    self.split(receiver, Test::Instance, |this, receiver, is_instance| {
                        let args = with_receiver(receiver);
                        if is_instance { this.provided(method, &args) } else { this.call(dispatcher, &args) }
                    })
                }
                _ => self.call(dispatcher, &with_receiver(receiver)),
            };
        }
        let mut arms: Vec<(Type, Vec<Atom>, Plan)> = Vec::new();
        let mut rest = None;
        let receivers = self.receivers(member, args.len() - 1, ty);
        // Atoms of one shape may share a class, so they must share a plan.
        let holds_own_text = member == Member::Text && receivers.iter().any(|kind| self.may_hold_own_text(kind));
        for kind in receivers {
            let plan = match (self.plan(member, args.len() - 1, &kind), &kind) {
                (Plan::Builtin(BuiltinId::TEXT), Receiver::Object(..) | Receiver::Rest) if holds_own_text => {
                    Plan::Library(Helper::TextOfParts)
                }
                (plan, _) => plan,
            };
            let at = arms.iter().rposition(|arm| arm.2 == plan).unwrap_or_else(|| {
                arms.push((Type::NEVER, Vec::new(), plan));
                arms.len() - 1
            });
            match kind {
                Receiver::Primitive(primitive) => arms[at].0 = arms[at].0.with(primitive),
                Receiver::Object(atom, _) => arms[at].1.push(atom),
                Receiver::Rest => rest = Some(at),
            }
        }
        if let Some(at) = rest {
            arms[at].0 = arms[at].0.with(Type::UNKNOWN);
            arms[at..].rotate_left(1);
        }
        let arm = |(primitives, atoms, plan): (Type, Vec<Atom>, Plan)| {
            (self.facts().types.of_atoms(atoms.iter().copied()).with(primitives), (atoms, plan))
        };
        let arms = arms.into_iter().map(arm).collect();
        self.dispatch(receiver, arms, |this, receiver, (atoms, plan)| {
            if matches!(member, Member::Get { .. } | Member::Set { .. } | Member::Method(_) | Member::BoundMethod(_))
                && plan != Plan::Library(Helper::Finalise)
            {
                this.check_not_finalised(receiver, &atoms)?;
            }
            this.follow(plan, &atoms, &with_receiver(receiver))
        })
    }

    fn receivers(&mut self, member: Member, arity: usize, ty: Type) -> Vec<Receiver> {
        let primitives = [Type::INT, Type::FLOAT, Type::STRING, Type::BOOL, Type::NULL, Type::END];
        let mut receivers: Vec<Receiver> = primitives
            .into_iter()
            .filter(|&kind| ty.may_be(kind))
            .map(|kind| Receiver::Primitive(ty.only(kind)))
            .collect();
        let mut atoms = self.facts().types.atoms_of(ty).to_vec();
        if ty.may_be(Type::UNKNOWN) {
            let native = Test::Member(NATIVE.into());
            let tests = match member {
                Member::Get { name, .. } | Member::Has(name) => vec![Test::Member(name), Test::Record, native],
                Member::Method(name) | Member::BoundMethod(name)
                    if Provided::find(name, arity)
                        .is_some_and(|method| Provided::OF_EVERY_INSTANCE.contains(&method)) =>
                {
                    vec![Test::Instance, native]
                }
                Member::Set { name, .. } | Member::Method(name) | Member::BoundMethod(name) => {
                    vec![Test::Member(name), native]
                }
                Member::Call => vec![Test::Function, native],
                Member::Index | Member::SetIndex => vec![native],
                Member::Position(position) | Member::Part(Key::Index(position)) => {
                    vec![Test::Member(position_name(position))]
                }
                Member::Part(_) => Vec::new(),
                Member::Text => vec![Test::Member(OWN_TEXT.into())],
                Member::Walk => vec![Test::Member("next".into()), Test::Member(WALK_METHOD.into()), native],
                Member::OwnFini => vec![Test::Member("fini".into())],
            };
            for test in tests {
                self.facts().read(Fact::Escapes(test));
                atoms.extend(self.facts().escaped(test));
            }
            atoms.sort_unstable();
            atoms.dedup();
        }
        receivers
            .extend(atoms.into_iter().map(|atom| Receiver::Object(atom, self.solver.facts.types.shape(atom).clone())));
        receivers.extend(ty.may_be(Type::UNKNOWN).then_some(Receiver::Rest));
        receivers
    }

    fn plan(&mut self, member: Member, arity: usize, receiver: &Receiver) -> Plan {
        use Receiver::{Object, Primitive};
        let program = self.program;
        match (member, receiver) {
            (Member::Get { name, inside }, _) => self.plan_get(name, inside, receiver),
            (Member::Set { name, inside }, _) => self.plan_set(name, inside, receiver),
            (Member::Method(name), _) => self.plan_method(name, arity, receiver),
            (Member::BoundMethod(name), _) => match self.plan_method(name, arity, receiver) {
                Plan::Fail(_) | Plan::CallField(_) | Plan::CallHidingField(..) | Plan::CallKey(_) => wrong_count(arity),
                method => method,
            },
            (Member::Call, _) => self.plan_call(arity, receiver),
            (_, Object(_, Shape::Native(class))) if let Some(def) = program.member_hook(*class, member) => {
                Plan::Call(def, None)
            }
            (Member::Index, Object(_, Shape::Native(class::ARRAY))) => Plan::Builtin(BuiltinId::ARRAY_GET),
            (Member::Index, Object(_, Shape::Native(class::MAP))) => Plan::Builtin(BuiltinId::MAP_GET),
            (Member::SetIndex, Object(_, Shape::Native(class::ARRAY))) => Plan::Builtin(BuiltinId::ARRAY_SET),
            (Member::SetIndex, Object(_, Shape::Native(class::MAP))) => Plan::Builtin(BuiltinId::MAP_SET),
            (Member::Index | Member::SetIndex, _) => type_error("only an array or a map can be indexed, not {type}"),
            (Member::Position(position), Object(_, Shape::Tuple(length))) if position < *length => {
                Plan::Load(Key::Index(position))
            }
            (Member::Position(position), _) => type_error(format!("{{type}} has no part {position}")),
            (Member::Part(key), Object(atom, _)) if self.solver.facts.atoms[*atom].keys.contains(&key) => {
                Plan::Load(key)
            }
            (Member::Part(_), _) => type_error("{type} has no such part"),
            (Member::Has(name), Object(_, Shape::Record(names))) => Plan::Boolean(names.contains(&name)),
            (Member::Has(name), Object(_, Shape::Native(class::OPEN_RECORD))) => Plan::OpenRecordHas(name),
            (Member::Has(_), _) => Plan::Boolean(false),
            (Member::Text, Primitive(Type::STRING)) => Plan::Itself,
            (Member::Text, Primitive(Type::INT)) => Plan::Builtin(BuiltinId::INT_TEXT),
            (Member::Text, Object(atom, Shape::Instance(id))) if let Some(def) = program.text_method(*id) => {
                Plan::OwnText(def, *atom)
            }
            (Member::Text, _) => Plan::Builtin(BuiltinId::TEXT),
            (
                Member::Walk,
                Primitive(Type::STRING) | Object(_, Shape::Native(class::ARRAY | class::GENERATOR | class::CHANNEL)),
            ) => Plan::Itself,
            (Member::Walk, Object(_, Shape::Native(class::MAP))) => Plan::Builtin(BuiltinId::MAP_WALK),
            (Member::Walk, Object(_, Shape::Instance(id))) if program.method(*id, "next".into(), 0).is_some() => {
                Plan::Library(Helper::WalkBox)
            }
            (Member::Walk, Object(atom, Shape::Instance(id))) if let Some(def) = program.walk_method(*id) => {
                Plan::Call(def, Some(*atom))
            }
            (Member::Walk, _) => type_error("`for` cannot walk {type}"),
            (Member::OwnFini, Object(atom, Shape::Instance(id)))
                if let Some(def) = program.method(*id, "fini".into(), 0) =>
            {
                Plan::Call(def, Some(*atom))
            }
            (Member::OwnFini, _) => Plan::Null,
        }
    }

    fn may_hold_own_text(&mut self, receiver: &Receiver) -> bool {
        let facts = self.facts();
        let holds_objects = match receiver {
            Receiver::Primitive(_) | Receiver::Object(_, Shape::Instance(_) | Shape::Native(class::MAP)) => false,
            Receiver::Object(atom, _) => {
                let keys: Vec<Key> = facts.atoms[*atom].keys.iter().copied().chain([Key::Element]).collect();
                keys.into_iter().any(|key| facts.read(Fact::Part(*atom, key)).has_objects())
            }
            Receiver::Rest => true,
        };
        holds_objects && facts.holds(Fact::OwnText)
    }

    /// The library's and the runtime's methods of a built-in type.
    pub fn built_in_methods(&self, name: Sym, receiver: &Receiver) -> impl Iterator<Item = (usize, Plan)> + use<'_> {
        let (test, ty) = match *receiver {
            Receiver::Primitive(Type::INT) => (Test::Primitive(Type::INT), Ty::Int),
            Receiver::Primitive(Type::FLOAT) => (Test::Primitive(Type::FLOAT), Ty::Float),
            Receiver::Primitive(Type::STRING) => (Test::Primitive(Type::STRING), Ty::Str),
            Receiver::Primitive(_) => (Test::Primitive(Type::BOOL), Ty::Bool),
            Receiver::Object(_, Shape::Native(class)) => (Test::Native(class), Ty::Native(class)),
            _ => (Test::Instance, Ty::Never),
        };
        let (program, text) = (self.program, name.as_str());
        let written = program.names.extensions.get(&test).into_iter().flat_map(move |&id| program.methods(id, name));
        let native = program.catalog.methods(text).filter(move |(_, builtin)| builtin.params[0].ty == ty);
        written
            .map(|def| (program.defs[def].arity(), Plan::Call(def, None)))
            .chain(native.map(|(id, builtin)| (builtin.params.len() - 1, Plan::Builtin(id))))
    }

    fn plan_method(&mut self, name: Sym, arity: usize, receiver: &Receiver) -> Plan {
        let call_field = |is_possible: bool| is_possible.then_some(Plan::CallField(name));
        let provided = Provided::find(name, arity);
        let of_field = match receiver {
            Receiver::Object(_, Shape::Instance(_)) if provided == Some(Provided::Fini) => {
                return Plan::Library(Helper::Finalise);
            }
            Receiver::Object(atom, Shape::Instance(id)) => match self.program.method(*id, name, arity) {
                Some(def) => return Plan::Call(def, Some(*atom)),
                None => match self.plan_get(name, None, receiver) {
                    Plan::FieldOrMethod(..) => {
                        self.may_have_field(*atom, name).then_some(Plan::CallHidingField(name, *atom))
                    }
                    plan => call_field(plan != Plan::Null),
                },
            },
            Receiver::Object(_, Shape::Record(names)) => call_field(names.contains(&name)),
            Receiver::Object(_, Shape::Native(class::MAP)) => Some(Plan::CallKey(name)),
            Receiver::Object(_, Shape::Native(class::OPEN_RECORD)) => call_field(true),
            Receiver::Rest => call_field(self.plan_get(name, None, receiver) != Plan::Null),
            _ => None,
        };
        let has_named_fields = matches!(receiver, Receiver::Object(_, Shape::Instance(_) | Shape::Native(class::MAP)));
        match provided {
            _ if let Some((_, plan)) = self.built_in_methods(name, receiver).find(|method| method.0 == arity) => plan,
            Some(method) if Provided::OF_EVERY_VALUE.contains(&method) => Plan::Provided(method),
            Some(method @ (Provided::GetField | Provided::SetField)) if has_named_fields => Plan::Provided(method),
            _ => of_field.unwrap_or_else(|| Plan::Fail(no_method(name, arity))),
        }
    }

    fn plan_call(&mut self, arity: usize, receiver: &Receiver) -> Plan {
        let program = self.program;
        match receiver {
            Receiver::Object(atom, Shape::Closure(func)) if program.body(*func).params.len() == arity + 1 => {
                Plan::Closure(*atom)
            }
            Receiver::Object(_, Shape::Functions(funcs)) => funcs
                .iter()
                .find(|func| program.defs[func.def].arity() == arity)
                .map_or_else(|| wrong_count(arity), |func| Plan::Call(func.def, None)),
            Receiver::Object(_, Shape::Bound(name)) => Plan::Bound(*name),
            Receiver::Object(_, Shape::Native(class::CONTINUATION)) if arity <= 1 => {
                Plan::Builtin(BuiltinId::CONTINUATION_RESUME)
            }
            Receiver::Object(_, Shape::Closure(_) | Shape::Native(class::CONTINUATION)) => wrong_count(arity),
            _ => type_error("{type} is not a function"),
        }
    }

    /// `atoms` are those that the receiver, the first of `args`, may have.
    fn follow(&mut self, plan: Plan, atoms: &[Atom], args: &[Var]) -> Option<Var> {
        let receiver = args.subject();
        let with_first = |first| -> Vec<Var> { [first].into_iter().chain(args.arguments().iter().copied()).collect() };
        match plan {
            Plan::Fail(error) => self.throw(error, &[receiver]),
            Plan::Null => Some(self.null()),
            Plan::Itself => Some(receiver),
            Plan::Boolean(value) => Some(self.boolean(value)),
            Plan::Load(key) => self.load(receiver, atoms, key),
            Plan::Store(name, declared_by) => self.store(receiver, atoms, name, declared_by, args.stored()),
            Plan::GetByName(name) => self.get_by_name(receiver, atoms, name),
            Plan::SetByName(name) => self.set_by_name(receiver, name, args.stored()),
            Plan::GetKey(name, is_method) => {
                let key = self.name_literal(name);
                let present = if is_method {
                    self.call_builtin(BuiltinId::MAP_HAS, &[receiver, key])?
                } else {
                    self.boolean(true)
                };
                self.select(present, |this, present| {
                    if present {
                        this.call_builtin(BuiltinId::MAP_GET, &[receiver, key])
                    } else {
                        Some(this.make(Shape::Bound(name), &[receiver]))
                    }
                })
            }
            Plan::SetKey(name) => {
                let key = self.name_literal(name);
                self.call_builtin(BuiltinId::MAP_SET, &[receiver, key, args.stored()])
            }
            Plan::OpenRecordField(name) => self.open_record_field(receiver, name),
            Plan::OpenRecordHas(name) => {
                let name = self.name_literal(name);
                self.call_builtin(BuiltinId::HAS_FIELD, &[receiver, name])
            }
            Plan::Bind(name) => Some(self.make(Shape::Bound(name), &[receiver])),
            Plan::FieldOrMethod(name, atom) => {
                self.field_over_method(receiver, atom, name, |this| this.make(Shape::Bound(name), &[receiver]))
            }
            Plan::HideMethod(name) => self.hide_method(receiver, atoms, name, args.stored()),
            Plan::Call(def, atom) => {
                let takes_receiver = !matches!(self.program.defs[def].kind, meguru_cir::program::DefKind::Function(_));
                self.call(
                    Source::Function(def.into(), atom.filter(|_| takes_receiver)),
                    &args[usize::from(!takes_receiver)..],
                )
            }
            Plan::Closure(atom) => {
                let Shape::Closure(func) = *self.facts().types.shape(atom) else {
                    unreachable!("planned for a closure")
                };
                self.call(Source::Function(func, Some(atom)), args)
            }
            Plan::Bound(name) => {
                let owner = self.load(receiver, atoms, Key::Index(0))?;
                self.call(Source::Dispatcher(Member::BoundMethod(name), args.len()), &with_first(owner))
            }
            Plan::CallField(name) | Plan::CallHidingField(name, _) | Plan::CallKey(name) => {
                let field = match plan {
                    Plan::CallHidingField(_, atom) => self.field_over_method(receiver, atom, name, |this| this.null()),
                    Plan::CallKey(_) => self.follow(Plan::GetKey(name, false), atoms, args),
                    _ => self.member(Member::Get { name, inside: self.enclosing_private(name) }, &[receiver], false),
                }?;
                let is_absent = self.test(field, Test::Primitive(Type::NULL));
                self.choose(is_absent, |this, absent| {
                    if absent { this.throw(no_method(name, args.len() - 1), &[receiver]).map(drop) } else { Some(()) }
                })?;
                self.member(Member::Call, &with_first(field), false)
            }
            Plan::Builtin(BuiltinId::CONTINUATION_RESUME) if args.len() == 1 => {
                let null = self.null();
                self.call_builtin(BuiltinId::CONTINUATION_RESUME, &[receiver, null])
            }
            Plan::Builtin(name) => self.call_builtin(name, args),
            Plan::Library(name) => self.call_library(name, args),
            Plan::OwnText(def, atom) => {
                let finalised = self.is_finalised(receiver, atoms);
                let own = self.select(finalised, |this, finalised| {
                    if finalised {
                        this.call_builtin(BuiltinId::TEXT, args)
                    } else {
                        this.follow(Plan::Call(def, Some(atom)), atoms, args)
                    }
                })?;
                if self.ty(own) == Type::STRING {
                    Some(own)
                } else {
                    self.call(Source::Dispatcher(Member::Text, 1), &[own])
                }
            }
            Plan::Provided(method) => self.provided(method, args),
        }
    }

    pub fn name_literal(&mut self, name: Sym) -> Var {
        self.literal(Literal::String(name.as_str().into()))
    }

    /// The box that declares this private field, if the code being expanded is inside it.
    pub fn enclosing_private(&self, name: Sym) -> Option<BoxId> {
        self.program.private_owner(self.enclosing_box()?, name)
    }

    fn sees_private_fields(&self) -> bool {
        let boxes = &self.program.boxes;
        let lineage = self.enclosing_box().into_iter().flat_map(|id| &boxes[id].lineage);
        lineage.flat_map(|&id| &boxes[id].fields).any(|field| field.private)
    }

    fn enclosing_box(&self) -> Option<BoxId> {
        let Source::Function(func, _) = self.solver.clones[self.id].source else { return None };
        self.program.defs[func.def].owner
    }

    fn provided(&mut self, method: Provided, args: &[Var]) -> Option<Var> {
        let (receiver, file) = (args.subject(), self.builder().span.file);
        let written = args.get(1).and_then(|name| match self.constants.get(name) {
            Some(Literal::String(text)) => Some(Sym::from(text.as_str())),
            _ => None,
        });
        let program = self.program;
        let named_type = || Some((program.type_named(file, written?.as_str())?, written?));
        match method {
            Provided::ToString => self.text(receiver),
            Provided::TypeName => self.call_builtin(BuiltinId::TYPE_NAME, args),
            Provided::Is if let Some((test, _)) = named_type() => Some(self.test(receiver, test)),
            Provided::Is => self.call_builtin(BuiltinId::IS_TYPE, args),
            Provided::As if let Some((test, name)) = named_type() => {
                self.require(receiver, test, || program.conversion_error(test, name.as_str()))
            }
            Provided::As => self.call_library(Helper::AsType, args),
            Provided::GetField | Provided::SetField => self.field_by_name(written, args),
            Provided::Fini => self.call_library(Helper::Finalise, args),
        }
    }

    pub fn is_finalised(&mut self, receiver: Var, atoms: &[Atom]) -> Var {
        let is_instance = |this: &Self, atom| matches!(this.solver.facts.types.shape(atom), Shape::Instance(_));
        let is_listed =
            atoms.iter().any(|&atom| is_instance(self, atom) && self.facts().holds(Fact::Finalisable(atom)));
        if !is_listed && !self.ty(receiver).may_be(Type::UNKNOWN) {
            return self.boolean(false);
        }
        let finalised = self.split(receiver, Test::Instance, |this, receiver, is_instance| {
            Some(if is_instance { this.typed(Op::IsFinalised, &[receiver], Type::BOOL) } else { this.boolean(false) })
        });
        finalised.unwrap_or_else(|| self.boolean(false))
    }

    fn check_not_finalised(&mut self, receiver: Var, atoms: &[Atom]) -> Option<()> {
        let finalised = self.is_finalised(receiver, atoms);
        let error = || Error::new(ErrorKind::UseAfterFini, "this {type} has been finalised");
        self.choose(
            finalised,
            |this, finalised| if finalised { this.throw(error(), &[receiver]).map(drop) } else { Some(()) },
        )
    }
}

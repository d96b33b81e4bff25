//! Expands reads and writes of fields.

use super::Fact;
use super::expand::Expander;
use super::members::{Plan, Receiver};
use meguru_abi::{BuiltinId, class};
use meguru_base::Sym;
use meguru_cir::ir::{Emit, Error, ErrorKind, Literal, Op, Var};
use meguru_cir::program::BoxId;
use meguru_cir::types::{Atom, Key, Shape, Test, Type};

fn no_record_field(name: Sym) -> Error {
    Error::new(ErrorKind::NameError, format!("this record has no field `{name}`"))
}

/// Tells a null that was assigned over a method from a field that never was.
fn assignment_mark(name: Sym) -> Key {
    Key::Name(format!("#{name} assigned").into())
}

impl Expander<'_, '_> {
    fn private_error(&self, id: BoxId, name: Sym, inside: Option<BoxId>) -> Option<Plan> {
        let owner = self.program.private_owner(id, name).filter(|&owner| inside != Some(owner))?;
        Some(Plan::Fail(Error::new(
            ErrorKind::NameError,
            format!("the field `{name}` is private to {}", self.program.boxes[owner].name),
        )))
    }

    pub fn plan_get(&mut self, name: Sym, inside: Option<BoxId>, receiver: &Receiver) -> Plan {
        let program = self.program;
        let is_built_in_method = self.built_in_methods(name, receiver).next().is_some();
        match receiver {
            Receiver::Object(atom, Shape::Instance(id)) => match program.property(*id, name) {
                Some(getter) => Plan::Call(getter, Some(*atom)),
                None if let Some(error) = self.private_error(*id, name, inside) => error,
                None if self.may_hide_method(*id, name) => Plan::FieldOrMethod(name, *atom),
                None if self.facts().holds(Fact::Placed(*atom, name)) => Plan::Load(Key::Name(name)),
                None if !self.outside_layout(&[*atom], false, name).is_never() => Plan::GetByName(name),
                None => Plan::Null,
            },
            Receiver::Object(_, Shape::Record(names)) if names.contains(&name) => Plan::Load(Key::Name(name)),
            Receiver::Object(_, Shape::Variant(id))
                if let Some(at) = program.variants[*id].fields.iter().position(|field| field.name == name) =>
            {
                Plan::Load(Key::Index(at as u32))
            }
            Receiver::Object(_, Shape::Record(_)) => Plan::Fail(no_record_field(name)),
            Receiver::Object(_, Shape::Native(class::OPEN_RECORD)) => Plan::OpenRecordField(name),
            Receiver::Object(_, Shape::Native(class::MAP)) => Plan::GetKey(name, is_built_in_method),
            Receiver::Rest if !self.outside_layout(&[], true, name).is_never() => Plan::GetByName(name),
            _ if is_built_in_method => Plan::Bind(name),
            _ => Plan::Null,
        }
    }

    fn may_hide_method(&self, id: BoxId, name: Sym) -> bool {
        self.program.field(id, name).is_none() && self.program.methods(id, name).next().is_some()
    }

    /// Whether an instance may have been given a field of this name, which its box does not declare.
    pub fn may_have_field(&mut self, atom: Atom, name: Sym) -> bool {
        self.facts().holds(Fact::Placed(atom, name)) || !self.outside_layout(&[atom], false, name).is_never()
    }

    /// The field that has been assigned over a method, or else `unassigned`.
    pub fn field_over_method(
        &mut self,
        object: Var,
        atom: Atom,
        name: Sym,
        unassigned: impl Fn(&mut Self) -> Var,
    ) -> Option<Var> {
        let is_placed = self.facts().holds(Fact::Placed(atom, name));
        let is_assigned = if is_placed {
            let mark = self.load(object, &[atom], assignment_mark(name))?;
            self.test(mark, Test::Primitive(Type::BOOL))
        } else if self.may_have_field(atom, name) {
            let key = self.name_literal(name);
            self.call_builtin(BuiltinId::HAS_FIELD, &[object, key])?
        } else {
            self.boolean(false)
        };
        self.select(is_assigned, |this, is_assigned| match (is_assigned, is_placed) {
            (true, true) => this.load(object, &[atom], Key::Name(name)),
            (true, false) => this.get_by_name(object, &[atom], name),
            (false, _) => Some(unassigned(this)),
        })
    }

    pub fn hide_method(&mut self, object: Var, atoms: &[Atom], name: Sym, value: Var) -> Option<Var> {
        let assigned = self.boolean(true);
        self.store_key(object, atoms, assignment_mark(name), assigned)?;
        self.store_key(object, atoms, Key::Name(name), value)
    }

    pub fn plan_set(&mut self, name: Sym, inside: Option<BoxId>, receiver: &Receiver) -> Plan {
        let refuse = |message: String| Plan::Fail(Error::new(ErrorKind::TypeError, message));
        match receiver {
            Receiver::Object(_, Shape::Instance(id)) => match self.program.field(*id, name) {
                _ if self.program.property(*id, name).is_some() => {
                    refuse(format!("the property `{name}` cannot be assigned"))
                }
                _ if let Some(error) = self.private_error(*id, name, inside) => error,
                _ if self.may_hide_method(*id, name) => Plan::HideMethod(name),
                field => Plan::Store(
                    name,
                    field.filter(|(_, field)| field.weak || field.annotation.is_some()).map(|(owner, _)| owner),
                ),
            },
            Receiver::Object(_, Shape::Native(class::MAP)) => Plan::SetKey(name),
            Receiver::Rest => Plan::SetByName(name),
            _ => refuse(format!("the field `{name}` of {{type}} cannot be assigned")),
        }
    }

    /// What may be stored under the name in these instances, or in `unknown` ones, without a place in their layout.
    fn outside_layout(&mut self, atoms: &[Atom], unknown: bool, name: Sym) -> Type {
        let facts = self.facts();
        let mut sources: Vec<Fact> = atoms.iter().map(|&atom| Fact::Part(atom, Key::Element)).collect();
        if unknown || atoms.iter().any(|&atom| facts.holds(Fact::HasEscaped(atom))) {
            sources.push(Fact::Loose(name));
        }
        sources.extend(unknown.then_some(Fact::Computed));
        self.joined(sources)
    }

    pub fn joined(&mut self, sources: impl IntoIterator<Item = Fact>) -> Type {
        let facts = self.facts();
        sources.into_iter().fold(Type::NEVER, |all, fact| {
            let ty = facts.read(fact);
            facts.join(all, ty)
        })
    }

    /// The operand of a load or store lists its atoms, however many, since they decide the offset.
    fn with_atoms(&mut self, object: Var, atoms: &[Atom]) -> Var {
        let ty = self.facts().types.of_atoms(atoms.iter().copied());
        if ty == self.ty(object) { object } else { self.typed(Op::Copy, &[object], ty) }
    }

    pub fn load(&mut self, object: Var, atoms: &[Atom], key: Key) -> Option<Var> {
        let ty = Some(self.joined(atoms.iter().map(|&atom| Fact::Part(atom, key)))).filter(|ty| !ty.is_never())?;
        if let [only] = *atoms
            && let Some(value) = self.facts().constant(Fact::Part(only, key))
        {
            return Some(self.literal(value));
        }
        let object = self.with_atoms(object, atoms);
        Some(self.typed(Op::Load(key), &[object], ty))
    }

    pub fn store_key(&mut self, object: Var, atoms: &[Atom], key: Key, value: Var) -> Option<Var> {
        let ty = self.ty(value);
        for &atom in atoms {
            self.facts().place(atom, key);
            match self.constants.get(&value).cloned() {
                // Any instance could have constants, but following them would expand most methods once more.
                Some(constant @ (Literal::Int(_) | Literal::Float(_) | Literal::Bool(_))) if self.is_static(atom) => {
                    self.facts().flow_constant(Fact::Part(atom, key), constant)
                }
                _ => self.facts().flow(Fact::Part(atom, key), ty),
            }
        }
        let object = self.with_atoms(object, atoms);
        self.act(Op::Store { key, initializes: false }, &[object, value]);
        Some(self.null())
    }

    pub fn store(
        &mut self,
        object: Var,
        atoms: &[Atom],
        name: Sym,
        declared_by: Option<BoxId>,
        mut value: Var,
    ) -> Option<Var> {
        if let Some((_, field)) = declared_by.and_then(|owner| self.program.field(owner, name)) {
            value = match field.annotation {
                Some(annotation) if !field.weak => self.annotated(value, annotation)?,
                _ => {
                    let passing = self.passing(value, Test::Native(class::WEAK)).with(self.ty(value).only(Type::NULL));
                    let message = format!("the weak field `{name}` takes a weak reference or null, not {{type}}");
                    self.expect(value, passing, || Error::new(ErrorKind::TypeError, message))?
                }
            };
        }
        self.store_key(object, atoms, Key::Name(name), value)
    }

    pub fn get_by_name(&mut self, object: Var, atoms: &[Atom], name: Sym) -> Option<Var> {
        let ty = self.outside_layout(atoms, self.ty(object).may_be(Type::UNKNOWN), name).with(Type::NULL);
        let name = self.name_literal(name);
        self.giving(Op::builtin(BuiltinId::GET_FIELD), &[object, name], ty)
    }

    pub fn set_by_name(&mut self, object: Var, name: Sym, value: Var) -> Option<Var> {
        let error = || Error::new(ErrorKind::TypeError, format!("the field `{name}` of {{type}} cannot be assigned"));
        let (object, ty) = (self.require(object, Test::Instance, error)?, self.ty(value));
        self.facts().flow(Fact::Loose(name), ty);
        self.facts().flow(Fact::AnyLoose, ty);
        let name = self.name_literal(name);
        self.giving(Op::builtin(BuiltinId::SET_FIELD), &[object, name, value], Type::NULL)
    }

    pub fn open_record_field(&mut self, record: Var, name: Sym) -> Option<Var> {
        let key = self.name_literal(name);
        let present = self.call_builtin(BuiltinId::HAS_FIELD, &[record, key])?;
        self.choose(
            present,
            |this, present| if present { Some(()) } else { this.throw(no_record_field(name), &[]).map(drop) },
        )?;
        let ty = self.elements(record, class::OPEN_RECORD);
        self.giving(Op::builtin(BuiltinId::GET_FIELD), &[record, key], ty)
    }

    /// The type of every field that the atoms have or may be given.
    pub fn all_fields(&mut self, atoms: &[Atom]) -> Type {
        let mut sources = Vec::new();
        for &atom in atoms {
            let facts = self.facts();
            facts.read(Fact::Layout(atom));
            sources.extend(facts.atoms[atom].keys.iter().chain([&Key::Element]).map(|&key| Fact::Part(atom, key)));
            sources.extend(facts.holds(Fact::HasEscaped(atom)).then_some(Fact::AnyLoose));
        }
        self.joined(sources)
    }
}

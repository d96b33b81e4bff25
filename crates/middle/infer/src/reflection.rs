//! Expands `getField` and `setField`, which act as `o.name` does even if the name is computed.

use super::Fact;
use super::expand::Expander;
use super::members::{Plan, Receiver};
use meguru_abi::{BuiltinId, class};
use meguru_base::Sym;
use meguru_cir::ir::{BinaryOp, Emit, Error, ErrorKind, Member, Op, Var};
use meguru_cir::types::{Atom, Key, Shape, Test, Type};

impl Expander<'_, '_> {
    /// `args` are a map or an instance, the name, and for `setField` the value.
    pub fn field_by_name(&mut self, written: Option<Sym>, args: &[Var]) -> Option<Var> {
        let (object, name, value) = match *args {
            [object, name] => (object, name, None),
            [object, name, value] => (object, name, Some(value)),
            _ => unreachable!("planned for these arities"),
        };
        self.split(object, Test::Native(class::MAP), |this, object, is_map| match written {
            _ if is_map => this.call_builtin(
                if value.is_some() { BuiltinId::MAP_SET } else { BuiltinId::MAP_GET },
                &[object, name].into_iter().chain(value).collect::<Vec<_>>(),
            ),
            Some(name) => this.access(object, name, value),
            None => this.computed_field(object, name, value),
        })
    }

    fn access(&mut self, object: Var, name: Sym, value: Option<Var>) -> Option<Var> {
        let inside = self.enclosing_private(name);
        match value {
            Some(value) => self.member(Member::Set { name, inside }, &[object, value], false),
            None => self.member(Member::Get { name, inside }, &[object], false),
        }
    }

    fn computed_field(&mut self, object: Var, name: Var, value: Option<Var>) -> Option<Var> {
        let error = || Error::new(ErrorKind::TypeError, "the name of a field must be a string, not {type}");
        let name = self.require(name, Test::Primitive(Type::STRING), error)?;
        let instances = self.passing(object, Test::Instance);
        let atoms = self.facts().types.atoms_of(instances).clone();
        let arms = atoms.iter().map(|&atom| (self.type_of(atom), atom)).collect();
        self.dispatch(object, arms, |this, object, atom| {
            let (ruled, done) = (this.names_with_rules(atom, value.is_some()), this.label());
            this.merging(|this, result| {
                this.labelled(done, |this| {
                    for &known in &ruled {
                        let written = this.name_literal(known);
                        let is_it = this.binary(BinaryOp::Eq, name, written)?;
                        this.choose(is_it, |this, is_it| {
                            if is_it {
                                let given = this.access(object, known, value);
                                this.give(result, given)?;
                                this.exit(done)?;
                            }
                            Some(())
                        })?;
                    }
                    let given = this.stored_field(object, atom, name, value, &ruled);
                    this.give(result, given)
                })
            })
        })
    }

    /// The names under which an instance does more than read or write what it stores.
    fn names_with_rules(&mut self, atom: Atom, is_assignment: bool) -> Vec<Sym> {
        let (program, shape) = (self.program, self.solver.facts.types.shape(atom).clone());
        let Shape::Instance(id) = shape else { unreachable!("only instances have fields by name") };
        let boxes = program.boxes[id].lineage.iter().map(|&id| &program.boxes[id]);
        let mut names: Vec<Sym> = boxes
            .flat_map(|info| {
                info.fields.iter().map(|field| &field.name).chain(info.properties.keys()).chain(info.methods.keys())
            })
            .copied()
            .collect();
        names.sort_by_key(Sym::as_str);
        names.dedup();
        let receiver = Receiver::Object(atom, shape);
        names.retain(|&name| {
            let inside = self.enclosing_private(name);
            match if is_assignment {
                self.plan_set(name, inside, &receiver)
            } else {
                self.plan_get(name, inside, &receiver)
            } {
                Plan::Load(_) | Plan::Store(_, None) => false,
                // Giving every method a place would only grow the instance.
                Plan::HideMethod(_) => self.facts().holds(Fact::Placed(atom, name)),
                _ => true,
            }
        });
        names
    }

    /// Reads or writes a field that is none of the `ruled` ones. Any of the others may now hold the value.
    fn stored_field(&mut self, object: Var, atom: Atom, name: Var, value: Option<Var>, ruled: &[Sym]) -> Option<Var> {
        let fields = self.all_fields(&[atom]);
        let Some(value) = value else {
            return self.giving(Op::builtin(BuiltinId::GET_FIELD), &[object, name], fields.with(Type::NULL));
        };
        let (ty, mut keys) = (self.ty(value), self.facts().atoms[atom].keys.clone());
        keys.retain(|key| !matches!(key, Key::Name(name) if ruled.contains(name) || name.as_str().starts_with('#')));
        for key in keys.into_iter().chain([Key::Element]) {
            self.facts().flow(Fact::Part(atom, key), ty);
        }
        self.facts().flow(Fact::Computed, ty);
        self.giving(Op::builtin(BuiltinId::SET_FIELD), &[object, name, value], Type::NULL)
    }
}

//! Expands calls of built-ins: checks their arguments, and types their results from their declarations.

use super::expand::Expander;
use super::{Fact, Source};
use meguru_abi::signature::{Builtin, Param, Ty};
use meguru_abi::{BuiltinId, ClassId, class};
use meguru_cir::ir::{Control, Error, ErrorKind, Op, Operands, Var};
use meguru_cir::types::{Atom, Key, Shape, Test, Type};

/// The form of a map's method that takes only keys of this one kind.
fn for_key(method: BuiltinId, key: Type) -> Option<BuiltinId> {
    Some(match (method, key) {
        (BuiltinId::MAP_GET, Type::INT) => BuiltinId::MAP_GET_INT,
        (BuiltinId::MAP_SET, Type::INT) => BuiltinId::MAP_SET_INT,
        (BuiltinId::MAP_HAS, Type::INT) => BuiltinId::MAP_HAS_INT,
        (BuiltinId::MAP_GET, Type::STRING) => BuiltinId::MAP_GET_STRING,
        (BuiltinId::MAP_SET, Type::STRING) => BuiltinId::MAP_SET_STRING,
        (BuiltinId::MAP_HAS, Type::STRING) => BuiltinId::MAP_HAS_STRING,
        _ => return None,
    })
}

fn stores_key(method: BuiltinId) -> bool {
    matches!(
        method,
        BuiltinId::MAP_SET | BuiltinId::MAP_SET_INT | BuiltinId::MAP_SET_STRING | BuiltinId::MAP_SET_MEMBER
    )
}

impl Expander<'_, '_> {
    pub fn run_frame(&mut self, control: Control, frame: Var) -> Option<Var> {
        let body = self.started(frame);
        let result = self.facts().read(Fact::Result(body));
        let ty = match control {
            Control::Reset { .. } => {
                self.facts().flow(Fact::Answers, result);
                self.facts().read(Fact::Answers)
            }
            Control::Shift { .. } => {
                self.facts().flow(Fact::Answers, result);
                self.facts().raise(Fact::Observing);
                self.facts().raise(Fact::Cancels);
                let continuation = self.continuation_atom(body);
                self.elements_of(&[continuation])
            }
            Control::Spawn => {
                self.facts().raise(Fact::Tasks);
                self.container_of(class::FUTURE, result)
            }
        };
        self.giving(Op::control(control), &[frame], ty)
    }

    pub fn call_builtin(&mut self, id: BuiltinId, args: &[Var]) -> Option<Var> {
        if let [_, key, ..] = *args
            && let Some(narrower) = for_key(id, self.ty(key).without(Type::NULL))
        {
            let error = || Error::new(ErrorKind::TypeError, "a key cannot be {type}");
            self.expect(key, self.ty(key).without(Type::NULL), error)?;
            return self.call_builtin(narrower, args);
        }
        let builtin = &self.program.catalog[id];
        let args: Vec<Var> = builtin
            .params
            .iter()
            .zip(args)
            .map(|(param, &arg)| self.argument(builtin, param, arg))
            .collect::<Option<_>>()?;
        let container = match builtin.params.first() {
            Some(Param { ty: Ty::Native(class), .. }) => self.containers(args.subject(), *class),
            _ => Vec::new(),
        };
        for (_, &stored) in builtin.params.iter().zip(&args).filter(|(param, _)| param.ty == Ty::Element) {
            let ty = self.ty(stored);
            for &atom in &container {
                self.stored_in(atom, ty);
            }
        }
        if let (BuiltinId::STRING_INDEX_OF | BuiltinId::STRING_CONTAINS, &[text, wanted]) = (id, &args[..])
            && let Some(table) = self.table_of_positions(text)
        {
            return self.search_by_table(id, [text, wanted, table]);
        }
        if let (true, &[_, key, _]) = (stores_key(id), &args[..]) {
            let ty = self.ty(key).without(Type::NULL);
            for &atom in &container {
                self.facts().flow(Fact::Part(atom, Key::MapKey), ty);
            }
        }
        let ty = match self.special_result(id, &args, &container) {
            Some(ty) => ty,
            None => self.declared_result(builtin.result, &args, &container),
        };
        self.giving(Op::builtin(id), &args, ty)
    }

    fn stored_in(&mut self, container: Atom, element: Type) {
        self.facts().flow(Fact::Part(container, Key::Element), element);
        if element == Type::NULL {
            self.facts().raise(Fact::HoldsNull(container));
        }
    }

    fn argument(&mut self, builtin: &Builtin, param: &Param, arg: Var) -> Option<Var> {
        let (test, wanted) = match param.ty {
            Ty::Int => (Test::Primitive(Type::INT), "an integer"),
            Ty::Float => (Test::Primitive(Type::NUMBER), "a number"),
            Ty::Bool => (Test::Primitive(Type::BOOL), "a boolean"),
            Ty::Str => (Test::Primitive(Type::STRING), "a string"),
            Ty::Native(class) if class != class::FAILURE => {
                (Test::Native(class), self.program.catalog.class(class).name)
            }
            Ty::Text => return self.text(arg),
            _ => return Some(self.current(arg)),
        };
        let callee = self.name_for_programs(builtin);
        let error = || {
            let (param, of) = (param.name.replace('_', " "), callee.map(|name| format!(" of `{name}`")));
            let message = format!("the {}{} must be {wanted}, not {{type}}", param.trim(), of.unwrap_or_default());
            Error::new(ErrorKind::TypeError, message)
        };
        let arg = self.require(arg, test, error)?;
        Some(if param.ty == Ty::Float { self.as_float(arg) } else { arg })
    }

    /// A built-in that only the library can name goes by the function that calls it, unless that is internal too.
    fn name_for_programs(&self, builtin: &Builtin) -> Option<&'static str> {
        if let Some(&name) = builtin.methods.iter().chain(builtin.functions).next() {
            return Some(name);
        }
        let Source::Function(func, _) = self.solver.clones[self.id].source else { return None };
        let def = &self.program.defs[func.def];
        let name = def.name.as_str();
        let is_public = self.program.in_library(def.span) && !name.starts_with('_') && !name.contains("._");
        (is_public && !def.is_constructor()).then_some(name)
    }

    fn containers(&mut self, value: Var, class: ClassId) -> Vec<Atom> {
        let ty = self.passing(value, Test::Native(class));
        self.facts().types.atoms_of(ty).to_vec()
    }

    fn elements_of(&mut self, containers: &[Atom]) -> Type {
        self.joined(containers.iter().map(|&atom| Fact::Part(atom, Key::Element)))
    }

    fn keys_of(&mut self, maps: &[Atom]) -> Type {
        self.joined(maps.iter().map(|&atom| Fact::Part(atom, Key::MapKey)))
    }

    pub fn elements(&mut self, container: Var, class: ClassId) -> Type {
        let containers = self.containers(container, class);
        self.elements_of(&containers)
    }

    /// A new container made by the current node, which holds at least these elements.
    fn container_of(&mut self, class: ClassId, elements: Type) -> Type {
        let atom = self.atom_here(Shape::Native(class));
        self.facts().flow(Fact::Part(atom, Key::Element), elements);
        self.type_of(atom)
    }

    /// A new map made by the current node, whose keys are strings.
    fn map_by_names(&mut self, values: Type) -> Type {
        let atom = self.atom_here(Shape::Native(class::MAP));
        self.facts().flow(Fact::Part(atom, Key::MapKey), Type::STRING);
        self.container_of(class::MAP, values)
    }

    fn only_atom(&mut self, class: ClassId) -> Atom {
        if self.program.catalog.class(class).observable {
            self.facts().raise(Fact::Observing);
        }
        self.solver.facts.native(self.program, class)
    }

    fn declared_result(&mut self, declared: Ty, args: &[Var], container: &[Atom]) -> Type {
        match declared {
            Ty::Int => Type::INT,
            Ty::Float => Type::FLOAT,
            Ty::Bool => Type::BOOL,
            Ty::Str => Type::STRING,
            Ty::Null => Type::NULL,
            Ty::End => Type::END,
            Ty::Never => Type::NEVER,
            Ty::Native(class::FAILURE) => Type::FAILURE,
            Ty::Native(class @ (class::ARRAY | class::MAP | class::CHANNEL)) => self.container_of(class, Type::NEVER),
            Ty::Native(class) => {
                let atom = self.only_atom(class);
                self.type_of(atom)
            }
            Ty::Element => self.elements_of(container),
            Ty::Key => self.keys_of(container),
            Ty::Same => self.ty(args.subject()),
            Ty::ArrayOf(element) => {
                // An array of arrays has one atom for both levels.
                let element = self.declared_result(*element, args, container);
                self.container_of(class::ARRAY, element)
            }
            Ty::MapOf(element) => {
                let element = self.declared_result(*element, args, container);
                self.map_by_names(element)
            }
            Ty::Json => {
                let [array, map] = [class::ARRAY, class::MAP].map(|class| self.container_of(class, Type::NEVER));
                let json = self.facts().join(array, map).with(Type::ANY.primitives());
                self.container_of(class::ARRAY, json);
                self.map_by_names(json);
                json
            }
            Ty::Or(kinds) => kinds.iter().fold(Type::NEVER, |all, &kind| {
                let ty = self.declared_result(kind, args, container);
                self.facts().join(all, ty)
            }),
            Ty::Text | Ty::Raw | Ty::Frame | Ty::Any => {
                unreachable!("no built-in that a program calls gives {declared:?}")
            }
        }
    }

    /// Values that travel through the runtime in ways that a declaration cannot say.
    fn special_result(&mut self, id: BuiltinId, args: &[Var], container: &[Atom]) -> Option<Type> {
        let first = args.first().map_or(Type::NEVER, |&first| self.ty(first));
        Some(match id {
            BuiltinId::RAISE | BuiltinId::RAISE_AGAIN => {
                self.facts().flow(Fact::Thrown, first);
                Type::FAILURE
            }
            BuiltinId::FAILURE_VALUE => {
                let error = self.declared_result(Ty::Native(class::ERROR), args, container);
                self.facts().flow(Fact::Thrown, error);
                self.facts().read(Fact::Thrown)
            }
            BuiltinId::ARRAY_FILLED => {
                let (atom, value) = (self.atom_here(Shape::Native(class::ARRAY)), self.ty(args.stored()));
                self.stored_in(atom, value);
                self.type_of(atom)
            }
            BuiltinId::WEAK_NEW => {
                self.facts().raise(Fact::Observing);
                self.container_of(class::WEAK, first.objects())
            }
            BuiltinId::MAP_WALK => {
                self.facts().raise(Fact::Observing);
                let keys = self.keys_of(container);
                self.container_of(class::MAP_WALK, keys)
            }
            BuiltinId::TEXT_PARTS => {
                let parts = self.facts().instances_with_own_text().with(Type::STRING);
                self.container_of(class::ARRAY, parts)
            }
            BuiltinId::BEGIN_FINI | BuiltinId::HELD_INSTANCES => {
                let instances = self.passing(args.subject(), Test::Instance);
                let atoms = self.facts().types.atoms_of(instances).clone();
                for &atom in atoms.iter() {
                    self.facts().raise(Fact::Finalisable(atom));
                }
                let fields = self.all_fields(&atoms);
                let held = self.facts().passing(fields, Test::Instance);
                if id == BuiltinId::BEGIN_FINI { Type::BOOL } else { self.container_of(class::ARRAY, held) }
            }
            BuiltinId::GENERATOR_NEW => {
                let body = self.started(args.subject());
                let (atom, yields) =
                    (self.atom_here(Shape::Native(class::GENERATOR)), self.facts().read(Fact::Yields(body)));
                self.facts().add_coroutine(atom, body);
                if self
                    .solver
                    .prepared(self.solver.clones[body].source)
                    .body
                    .any(|node| matches!(node.op, Op::Cleanup(_)))
                {
                    self.facts().raise(Fact::Observing);
                    self.facts().raise(Fact::Cancels);
                }
                self.container_of(class::GENERATOR, yields)
            }
            BuiltinId::GENERATOR_DELEGATE => {
                let (id, yields) = (self.id, self.elements_of(container));
                self.facts().flow(Fact::Yields(id), yields);
                Type::NULL
            }
            BuiltinId::CONTINUATION_RESUME => self.facts().read(Fact::Answers),
            BuiltinId::WORLD_SPAWN => {
                let body = self.started(args.subject());
                let result = self.facts().read(Fact::Result(body));
                self.facts().flow(Fact::WorldResults, result);
                self.facts().raise(Fact::Worlds);
                return None;
            }
            BuiltinId::WORLD_AWAIT => self.facts().read(Fact::WorldResults),
            BuiltinId::WORLD_INBOX => {
                let [world, inbox] = [class::WORLD, class::CHANNEL].map(|class| self.only_atom(class));
                let messages = self.elements_of(&[world, inbox]);
                for atom in [world, inbox] {
                    self.facts().flow(Fact::Part(atom, Key::Element), messages);
                }
                self.type_of(inbox)
            }
            _ => return None,
        })
    }
}

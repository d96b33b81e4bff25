//! The members that a type declares, for the warning about a missing one and for editors.

use meguru_abi::class;
use meguru_abi::signature::{Builtin, Ty};
use meguru_base::{Span, Sym};
use meguru_cir::program::{BoxId, Program};
use meguru_cir::rules::Provided;
use meguru_cir::types::{Shape, Test, Type, TypeTable};

#[derive(Clone, Copy, Debug)]
pub struct MemberInfo {
    pub name: &'static str,
    /// None for a field or property.
    pub arity: Option<usize>,
    /// Where Hako source declares it.
    pub span: Option<Span>,
    pub builtin: Option<&'static Builtin>,
}

struct Members<'p> {
    program: &'p Program<'p>,
    wanted: Option<Sym>,
    found: Vec<MemberInfo>,
}

/// Those that some value of `ty` may have, in the order of lookup; with `wanted`, only those of that name.
pub fn members(program: &Program, table: &TypeTable, ty: Type, wanted: Option<Sym>) -> Vec<MemberInfo> {
    let mut members = Members { program, wanted, found: Vec::new() };
    let primitives = [(Type::BOOL, Ty::Bool), (Type::INT, Ty::Int), (Type::FLOAT, Ty::Float), (Type::STRING, Ty::Str)];
    for (kind, receiver) in primitives.into_iter().filter(|&(kind, _)| ty.may_be(kind)) {
        members.of_built_in(Test::Primitive(kind), receiver);
    }
    if ty.may_be(Type::UNKNOWN) {
        members.of_any_object();
    }
    for &atom in table.atoms_of(ty).iter() {
        match table.shape(atom) {
            Shape::Instance(id) => {
                members.of_box(*id);
                members.provided(&Provided::OF_EVERY_INSTANCE);
            }
            Shape::Record(names) => {
                for name in names.iter() {
                    members.add(name.as_str(), None, None, None);
                }
            }
            Shape::Native(class::OPEN_RECORD) => {}
            Shape::Native(class) => members.of_built_in(Test::Native(*class), Ty::Native(*class)),
            _ => {}
        }
    }
    if !ty.is(Type::NULL) {
        members.provided(&Provided::OF_EVERY_VALUE);
    }
    members.found
}

impl Members<'_> {
    fn add(&mut self, name: &'static str, arity: Option<usize>, span: Option<Span>, builtin: Option<&'static Builtin>) {
        let is_internal = name.starts_with('_') && span.is_some_and(|span| self.program.in_library(span));
        if !is_internal && self.wanted.is_none_or(|wanted| wanted.as_str() == name) {
            self.found.push(MemberInfo { name, arity, span, builtin });
        }
    }

    fn provided(&mut self, methods: &[Provided]) {
        for (name, arity) in methods.iter().map(|method| method.signature()) {
            self.add(name, Some(arity), None, None);
        }
    }

    fn of_any_object(&mut self) {
        let program = self.program;
        for (id, _) in program.boxes.iter().filter(|(_, info)| info.extends.is_none() && !info.is_global) {
            self.of_box(id);
        }
        for (class, _) in program.catalog.public_classes() {
            self.of_built_in(Test::Native(class), Ty::Native(class));
        }
        self.provided(&Provided::OF_EVERY_INSTANCE);
    }

    fn of_box(&mut self, id: BoxId) {
        let program = self.program;
        for info in program.boxes[id].lineage.iter().map(|&id| &program.boxes[id]) {
            let names: Vec<Sym> = match self.wanted {
                Some(name) => vec![name],
                None => info.methods.keys().chain(info.properties.keys()).copied().collect(),
            };
            for name in names {
                for def in info.methods.get(&name).into_iter().flatten().map(|&def| &program.defs[def]) {
                    self.add(name.as_str(), Some(def.arity()), Some(def.span), None);
                }
                if let Some(&getter) = info.properties.get(&name) {
                    self.add(name.as_str(), None, Some(program.defs[getter].span), None);
                }
            }
            for field in info.fields.iter() {
                self.add(field.name.as_str(), None, Some(field.span), None);
            }
        }
    }

    fn of_built_in(&mut self, test: Test, receiver: Ty) {
        if let Some(&extension) = self.program.names.extensions.get(&test) {
            self.of_box(extension);
        }
        for (_, builtin) in self.program.catalog.builtins().filter(|(_, builtin)| !builtin.methods.is_empty()) {
            if builtin.params[0].ty == receiver {
                for name in builtin.methods.iter() {
                    self.add(name, Some(builtin.params.len() - 1), None, Some(builtin));
                }
            }
        }
    }
}

//! The members that a type declares, for the warning about a missing one and for editors.

use crate::ir::Sym;
use crate::program::{BoxId, Program};
use crate::types::{Shape, Test, Type, TypeTable};
use meguru_runtime::abi::class;
use meguru_runtime::builtins;
use meguru_runtime::signature::Ty;
use meguru_syntax::Span;

/// The methods that the compiler itself provides, with their numbers of parameters.
const OF_EVERY_VALUE: &[(&str, usize)] = &[("toString", 0), ("type_name", 0), ("is", 1), ("as", 1)];
const OF_EVERY_INSTANCE: &[(&str, usize)] = &[("getField", 1), ("setField", 2), ("fini", 0)];

#[derive(Clone, Copy, Debug)]
pub struct MemberInfo {
    pub name: &'static str,
    /// None for a field or property.
    pub arity: Option<usize>,
    /// Where Hako source declares it.
    pub span: Option<Span>,
    /// The manual's entry for a built-in.
    pub doc: &'static str,
}

struct Members<'p> {
    program: &'p Program<'p>,
    wanted: Option<Sym>,
    found: Vec<MemberInfo>,
}

/// Those that some listed value of `ty` has, in the order of lookup; with `wanted`, only those of that name.
pub fn members(program: &Program, table: &TypeTable, ty: Type, wanted: Option<Sym>) -> Vec<MemberInfo> {
    let mut members = Members { program, wanted, found: Vec::new() };
    let primitives = [(Type::BOOL, Ty::Bool), (Type::INT, Ty::Int), (Type::FLOAT, Ty::Float), (Type::STRING, Ty::Str)];
    for (kind, receiver) in primitives.into_iter().filter(|&(kind, _)| ty.may_be(kind)) {
        members.of_built_in(Test::Primitive(kind), receiver);
    }
    for &atom in table.atoms_of(ty).iter() {
        match table.shape(atom) {
            Shape::Instance(id) => {
                members.of_box(*id);
                members.provided(OF_EVERY_INSTANCE);
            }
            Shape::Record(names) => names.iter().for_each(|name| members.add(name.as_str(), None, None, "")),
            Shape::Native(class::OPEN_RECORD) => {}
            Shape::Native(class) => members.of_built_in(Test::Native(*class), Ty::Native(*class)),
            _ => {}
        }
    }
    if !ty.is(Type::NULL) {
        members.provided(OF_EVERY_VALUE);
    }
    members.found
}

impl Members<'_> {
    fn add(&mut self, name: &'static str, arity: Option<usize>, span: Option<Span>, doc: &'static str) {
        let is_internal = name.starts_with('_') && span.is_some_and(|span| self.program.in_library(span));
        if !is_internal && self.wanted.is_none_or(|wanted| wanted.as_str() == name) {
            self.found.push(MemberInfo { name, arity, span, doc });
        }
    }

    fn provided(&mut self, methods: &[(&'static str, usize)]) {
        methods.iter().for_each(|&(name, arity)| self.add(name, Some(arity), None, ""));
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
                    self.add(name.as_str(), Some(def.arity()), Some(def.span), "");
                }
                if let Some(&getter) = info.properties.get(&name) {
                    self.add(name.as_str(), None, Some(program.defs[getter].span), "");
                }
            }
            info.fields.iter().for_each(|field| self.add(field.name.as_str(), None, Some(field.span), ""));
        }
    }

    fn of_built_in(&mut self, test: Test, receiver: Ty) {
        if let Some(&extension) = self.program.names.extensions.get(&test) {
            self.of_box(extension);
        }
        for builtin in builtins::all().iter().filter(|builtin| !builtin.methods.is_empty()) {
            if builtin.params[0].ty == receiver {
                builtin
                    .methods
                    .iter()
                    .for_each(|name| self.add(name, Some(builtin.params.len() - 1), None, builtin.doc));
            }
        }
    }
}

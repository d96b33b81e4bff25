//! Reading and writing the fields of instances and records.

use super::flow::Walk;
use super::problem::Problem;
use super::unanimous;
use super::values::Values;
use meguru_abi::class;
use meguru_base::{Sym, suggest};
use meguru_cir::ir::Node;
use meguru_cir::program::{BoxId, FieldInfo};
use meguru_cir::types::{Atom, Shape, Test, Type};
use std::collections::BTreeMap;

impl<'p> Values<'p> {
    /// With the box that declares it.
    pub fn declared_field(&self, atom: Atom, name: Sym) -> Option<(BoxId, &'p FieldInfo)> {
        let Shape::Instance(id) = *self.table.shape(atom) else { return None };
        self.program.field(id, name).filter(|_| self.program.property(id, name).is_none())
    }

    pub fn field(&mut self, atom: Atom, name: Sym) -> Type {
        if let Shape::Record(names) = self.table.shape(atom) {
            return names.iter().position(|&field| field == name).map_or(Type::ANY, |at| self.part(atom, at));
        }
        let field = self.declared_field(atom, name).map(|(_, field)| field);
        let is_typed = |field: &&FieldInfo| !field.weak && !self.program.in_library(field.span);
        self.of_annotation(field.filter(is_typed).and_then(|field| field.annotation))
    }
}

impl<'p> Walk<'_, 'p> {
    /// What `find` gives for the first atom of the receiver, if it gives something for each.
    pub fn for_all<T>(
        &mut self,
        receiver: Type,
        mut find: impl FnMut(&mut Values<'p>, Atom) -> Option<T>,
    ) -> Option<T> {
        let values = self.values();
        unanimous(values.listed(receiver)?.into_iter().map(|atom| find(values, atom)))
    }

    /// What keeps any access to the field from working.
    fn unreachable_field(&mut self, receiver: Type, name: Sym, inside: Option<BoxId>) -> Option<Problem> {
        if receiver == Type::NULL {
            return Some(Problem::NoField { receiver, name, likely: None });
        }
        self.for_all(receiver, |values, atom| {
            let (_, field) = values.declared_field(atom, name)?;
            (field.private && inside.is_none()).then_some(Problem::Private { field: name, declared: field.span })
        })
    }

    pub fn get_field(&mut self, node: &Node, name: Sym, inside: Option<BoxId>) -> Type {
        self.note_receiver(node);
        let (program, receiver) = (self.context.program, self.types[node.subject()]);
        let problem = self.unreachable_field(receiver, name, inside).or_else(|| {
            self.for_all(receiver, |values, atom| match values.table.shape(atom) {
                Shape::Record(names) if super::members(program, &values.table, receiver, Some(name)).is_empty() => {
                    let likely = suggest(name.as_str(), names.iter().map(Sym::as_str));
                    Some(Problem::NoField { receiver, name, likely })
                }
                _ => None,
            })
        });
        if let Some(problem) = problem {
            return self.report(node.span, problem);
        }
        self.expect_set(node, receiver, name);
        let Some(atoms) = self.values().listed(receiver) else { return Type::ANY };
        atoms.into_iter().fold(Type::NEVER, |all, atom| {
            let getter = match self.values().table.shape(atom) {
                Shape::Instance(id) => program.property(*id, name),
                _ => None,
            };
            let ty = match getter {
                Some(getter) => self.result_of(getter.into()),
                None => self.values().field(atom, name),
            };
            self.values().union(all, ty)
        })
    }

    pub fn set_field(&mut self, node: &Node, name: Sym, inside: Option<BoxId>) {
        self.note_receiver(node);
        let [object, value] = node.operands();
        let (program, receiver, found) = (self.context.program, self.types[object], self.types[value]);
        let misfit = self.for_all(receiver, |values, atom| {
            let (_, field) = values.declared_field(atom, name).filter(|(_, field)| !program.in_library(field.span))?;
            if field.weak {
                let problem = Problem::NotWeak { field: name, declared: field.span, found };
                return values.misfits(found, Test::Native(class::WEAK)).then_some(problem);
            }
            let annotation = field.annotation?;
            values.misfits(found, annotation.test).then_some(Problem::Mismatch { annotation, found })
        });
        let read_only = self.for_all(receiver, |values, atom| {
            let is_read_only = match values.table.shape(atom) {
                Shape::Instance(id) => program.property(*id, name).is_some(),
                shape => matches!(shape, Shape::Record(_) | Shape::Native(class::OPEN_RECORD)),
            };
            is_read_only.then_some(Problem::ReadOnly { receiver, name })
        });
        if let Some(problem) = misfit {
            self.report(self.span_of(value, node), problem);
        } else if let Some(problem) = read_only.or_else(|| self.unreachable_field(receiver, name, inside)) {
            self.report(node.span, problem);
        } else {
            self.expect_read(node, receiver, name);
        }
    }

    /// `{ base | name: value }`
    pub fn update(&mut self, node: &Node, names: &[Sym]) -> Type {
        self.expect(node, &[Test::Record], "only a record can be updated");
        let (base, changed) = (self.types[node.subject()], self.operand_types(node.arguments()));
        let records = self.values().narrow(base, Test::Record);
        self.values().across(records, |values, atom| {
            let Shape::Record(kept) = values.table.shape(atom).clone() else { return values.of_test(Test::Record) };
            let kept = kept.iter().enumerate().map(|(at, name)| (name.as_str(), values.part(atom, at)));
            let fields: BTreeMap<&str, Type> = kept.chain(names.iter().map(Sym::as_str).zip(changed.clone())).collect();
            let shape = Shape::Record(fields.keys().map(|&name| name.into()).collect());
            values.object(shape, fields.into_values().collect())
        })
    }
}

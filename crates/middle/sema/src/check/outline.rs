//! What can be read off a definition without types: its annotations and what it refers to.

use super::values::MAX_ATOMS;
use cranelift_entity::SecondaryMap;
use meguru_base::Sym;
use meguru_cir::ir::{Body, Literal, Member, Node, NodeId, Op, Var};
use meguru_cir::program::{BoxId, DefId, Program};
use meguru_cir::rules::Provided;
use meguru_cir::types::{Annotation, Shape, Test};

#[derive(Clone, Default)]
pub struct Outline {
    /// One for each part.
    pub signatures: Vec<Signature>,
    /// In order. Only their summaries are read, so what is certain does not depend on the schedule.
    pub callees: Vec<DefId>,
    pub assigned_fields: Vec<Sym>,
    pub assigns_computed_field: bool,
}

#[derive(Clone, Default)]
pub struct Signature {
    /// With `me`, or the closure itself, where there is one.
    pub params: Vec<Option<Annotation>>,
    pub result: Option<Annotation>,
}

/// The nodes that assign the variables of a body.
pub struct Assignments<'b> {
    pub body: &'b Body,
    /// The first, and whether there is another.
    by_var: SecondaryMap<Var, (Option<NodeId>, bool)>,
}

impl<'b> Assignments<'b> {
    pub fn new(body: &'b Body) -> Assignments<'b> {
        let mut by_var = SecondaryMap::<Var, (Option<NodeId>, bool)>::with_capacity(body.vars.len());
        for (id, dst) in body.nodes.iter().filter_map(|(id, node)| Some((id, node.dst?))) {
            let first = by_var[dst].0;
            by_var[dst] = (first.or(Some(id)), first.is_some());
        }
        Assignments { body, by_var }
    }

    pub fn first(&self, var: Var) -> Option<&'b Node> {
        self.by_var[var].0.map(|id| &self.body.nodes[id])
    }

    pub fn several(&self, var: Var) -> bool {
        self.by_var[var].1
    }

    /// The node that computes a value which has no name.
    pub fn temporary(&self, var: Var) -> Option<&'b Node> {
        self.first(var).filter(|_| self.body.vars[var].name.is_none())
    }

    pub fn literal(&self, var: Var) -> Option<&'b Literal> {
        match &self.first(var)?.op {
            Op::Const(literal) if !self.several(var) => Some(literal),
            _ => None,
        }
    }

    /// What the value has just been checked against.
    pub fn annotation(&self, var: Var) -> Option<Annotation> {
        if let Op::Annotated(annotation) = self.first(var)?.op { Some(annotation) } else { None }
    }
}

impl Outline {
    pub fn new(program: &Program, families: &SecondaryMap<BoxId, Vec<BoxId>>, def: DefId) -> Outline {
        let mut outline = Outline::default();
        for body in &program.unit(def).parts {
            let assignments = Assignments::new(body);
            let mut signature = Signature { params: vec![None; body.params.len()], result: None };
            // The box that a variable evidently holds, which tells the methods that a call on it may reach.
            let mut boxes = SecondaryMap::<Var, Option<BoxId>>::new();
            for node in body.nodes.values() {
                let box_of = |var: Var| match body.vars[var].name {
                    Some(name) if name.as_str() == "me" => program.defs[def].owner,
                    _ => boxes[var],
                };
                let mut holds = None;
                match &node.op {
                    Op::New(id) | Op::Static(id) => holds = Some(*id),
                    Op::Copy => holds = box_of(node.subject()),
                    Op::Annotated(annotation) => {
                        if let Some(at) = body.params.iter().position(|&param| param == node.subject()) {
                            signature.params[at] = Some(*annotation);
                        }
                        if let Test::Box(id) = annotation.test {
                            holds = Some(id);
                        }
                    }
                    Op::Return => signature.result = signature.result.or(assignments.annotation(node.subject())),
                    Op::CallFunction(func) => outline.callees.push(func.def),
                    Op::Make(Shape::Functions(funcs)) => outline.callees.extend(funcs.iter().map(|func| func.def)),
                    Op::Member(Member::Set { name, .. }) => outline.assigned_fields.push(*name),
                    Op::Member(Member::Method(name)) => {
                        let family = box_of(node.subject()).into_iter().flat_map(|id| &families[id]).take(MAX_ATOMS);
                        outline
                            .callees
                            .extend(family.filter_map(|&id| program.method(id, *name, node.arguments().len())));
                        if let &[_, field, _] = &node.args[..]
                            && Provided::find(*name, 2) == Some(Provided::SetField)
                        {
                            match assignments.literal(field) {
                                Some(Literal::String(field)) => outline.assigned_fields.push(field.as_str().into()),
                                _ => outline.assigns_computed_field = true,
                            }
                        }
                    }
                    _ => {}
                }
                if let (Some(dst), Some(id)) = (node.dst, holds) {
                    boxes[dst] = Some(id);
                }
            }
            outline.signatures.push(signature);
        }
        outline.callees.retain(|&callee| !program.in_library(program.defs[callee].span));
        outline.callees.sort_unstable();
        outline.callees.dedup();
        outline
    }
}

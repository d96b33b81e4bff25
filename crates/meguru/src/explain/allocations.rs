//! Where each object that the program makes was put.

use super::report::{Report, Topic};
use meguru_abi::class;
use meguru_abi::signature::Ty;
use meguru_base::Span;
use meguru_cir::ir::{Body, Node, Op};
use meguru_cir::types::Shape;
use meguru_passes::module::{Decision, Module};
use rustc_hash::FxHashMap;

/// What is made at each place, before any of it is optimized away.
pub type Made = FxHashMap<Span, String>;

/// The name of the object that the node allocates.
fn object(module: &Module, node: &Node) -> Option<String> {
    match node.op {
        Op::Allocate(atom) | Op::Construct { atom, .. } => {
            let info = &module.facts.types.atoms[atom];
            let name = if let Shape::Closure(_) = info.shape {
                "closure".into()
            } else {
                module.program.shape_name(&info.shape)
            };
            (!info.singleton).then_some(name)
        }
        ref op if let Some(id) = op.runtime_call() => match module.program.catalog[id].result {
            Ty::Native(class @ (class::ARRAY | class::MAP | class::GENERATOR | class::FUTURE | class::CHANNEL)) => {
                Some(module.program.catalog.class(class).name.into())
            }
            Ty::ArrayOf(_) => Some(module.program.catalog.class(class::ARRAY).name.into()),
            _ => None,
        },
        _ => None,
    }
}

fn home(body: &Body, node: &Node) -> &'static str {
    match node.op {
        Op::Construct { reuses: true, .. } => {
            "reused: built in the cell of a value that dies here, unless that is shared"
        }
        _ if node.dst.is_some_and(|dst| body.vars[dst].in_arena) => {
            "arena: it does not escape, so it is in the stack frame"
        }
        _ => "heap",
    }
}

pub fn survey(module: &Module) -> Made {
    let mut made = Made::default();
    for function in module.functions() {
        function.body.walk(|_, node| {
            if let Some(name) = object(module, node) {
                made.insert(node.span, name);
            }
        });
    }
    made
}

pub fn explain(module: &Module, made: &Made, report: &mut Report) {
    for function in module.functions() {
        for &(span, _) in function.decisions.iter().filter(|(_, decision)| *decision == Decision::ReplacedByFields) {
            if let Some(name) = made.get(&span) {
                report.add(
                    span,
                    Topic::Allocation,
                    format!("{name} -> fields: replaced by them, so nothing is allocated"),
                );
            }
        }
        for body in function.resumption.iter().chain([&function.body]) {
            body.walk(|_, node| {
                if let Some(name) = object(module, node) {
                    report.add(node.span, Topic::Allocation, format!("{name} -> {}", home(body, node)));
                }
            });
        }
    }
}

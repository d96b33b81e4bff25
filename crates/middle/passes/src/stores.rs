//! Classifies stores. One into a fresh object has nothing to release and cannot close a cycle; before any other that
//! might close one, the collector is told of the container.

use super::Pass;
use crate::module::{Module, Scc};
use meguru_abi::BuiltinId;
use meguru_abi::signature::{Effects, Ty};
use meguru_cir::ir::{Builder, Control, Emit, Op, Seq, Var};
use meguru_cir::types::Key;
use rustc_hash::FxHashMap;

pub const PASS: Pass = Pass { name: "stores", consumes: &[], produces: &[], run };

struct Fresh {
    /// The depth of the region that made it. A store in a nested one may run many times, or never.
    depth: usize,
    stored: Vec<Key>,
}

fn run(module: &Module, scc: &mut Scc) {
    for function in &mut scc.functions {
        function.body.rebuild(|builder, root| seq(module, builder, root, 0, &mut FxHashMap::default()));
    }
}

fn seq(module: &Module, builder: &mut Builder, ids: Seq, depth: usize, fresh: &mut FxHashMap<Var, Fresh>) -> Seq {
    let mut made = Vec::new();
    let region = builder.region(|builder| {
        for id in ids {
            builder.locate(id);
            let (body, node) = (&builder.body, &builder.body.nodes[id]);
            let stored = match node.op {
                Op::Store { .. } => Some(1),
                Op::Builtin(id, _)
                    if let builtin = &module.program.catalog[id]
                        && builtin.effects.has(Effects::MUTATES) =>
                {
                    builtin.params.iter().position(|param| param.ty == Ty::Element)
                }
                _ => None,
            };
            let only_touches_first = stored.is_some() || matches!(node.op, Op::Load(_));
            for var in node.uses().iter().skip(usize::from(only_touches_first)) {
                fresh.remove(var);
            }
            let container = stored.and_then(|_| fresh.get_mut(&node.subject()));
            let is_fresh = container.as_ref().is_some_and(|container| container.depth == depth);
            let may_close_cycle = stored.is_some_and(|at| {
                !is_fresh && module.heap.may_close_cycle(&module.facts, body.ty(node.subject()), body.ty(node.args[at]))
            });
            let runs_later =
                node.op.is_builtin(BuiltinId::GENERATOR_NEW) || matches!(node.op, Op::Control(Control::Spawn, _));
            let changing = node.dst.filter(|&dst| runs_later && module.heap.is_on_cycle(&module.facts, body.ty(dst)));
            let is_new = matches!(node.op, Op::Allocate(_))
                || node.op.is_builtin(BuiltinId::ARRAY_NEW)
                || node.op.is_builtin(BuiltinId::MAP_NEW);
            let (dst, first) = (node.dst, node.args.first().copied());
            if let (Op::Store { key, initializes }, Some(container)) = (&mut builder.body.nodes[id].op, container) {
                *initializes = is_fresh && !container.stored.contains(key);
                container.stored.push(*key);
            }
            if let Some(dst) = dst.filter(|_| is_new) {
                fresh.insert(dst, Fresh { depth, stored: Vec::new() });
                made.push(dst);
            }
            if let Some(container) = first.filter(|_| may_close_cycle) {
                builder.act(Op::Suspect, &[container]);
            }
            builder.map_regions(id, |builder, region| seq(module, builder, region, depth + 1, fresh));
            builder.keep(id);
            if let Some(object) = changing {
                builder.act(Op::Suspect, &[object]);
            }
        }
    });
    for var in made.iter() {
        fresh.remove(var);
    }
    region
}

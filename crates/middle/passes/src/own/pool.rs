//! Every error edge releases all that is live, which would be quadratic in a function with thousands of long-lived
//! values. Such a function hands them to one pool, borrows them from it, and releases only that.

use crate::module::{Function, Module};
use meguru_abi::BuiltinId;
use meguru_cir::ir::{Body, Builder, Emit, Liveness, Op, Seq, Var, VarSet};
use meguru_cir::types::Type;

/// More counted values than this at one error edge go into the pool.
const MOST_RELEASED_ONE_BY_ONE: usize = 100;

pub fn pool_crowded_values(module: &Module, function: &mut Function) {
    let body = &mut function.body;
    // Nothing can be borrowed across a suspension.
    if body.vars.len() <= MOST_RELEASED_ONE_BY_ONE
        || function.summary.effects.suspends()
        || body.any(|node| matches!(node.op, Op::Yield(_)))
    {
        return;
    }
    let crowded = crowded(module, body);
    if crowded.iter().next().is_none() {
        return;
    }
    body.rebuild(|builder, root| {
        builder.region(|builder| {
            let pool = builder.typed(Op::builtin(BuiltinId::POOL_NEW), &[], Type::UNKNOWN);
            let code = with_pool(builder, root, pool, &crowded);
            builder.out.extend(code);
        })
    });
}

fn crowded(module: &Module, body: &Body) -> VarSet {
    let assignments = body.def_counts();
    let can_wait =
        |ty: Type| ty.is_counted() && !ty.may_be(Type::FAILURE) && !module.heap.is_observable(&module.facts, ty);
    let candidates: Vec<bool> =
        body.vars.iter().map(|(var, info)| assignments[var] == 1 && can_wait(info.ty)).collect();
    let mut crowded = VarSet::default();
    if candidates.iter().filter(|&&is_one| is_one).count() > MOST_RELEASED_ONE_BY_ONE {
        let liveness = Liveness::new(body, |var| candidates[var.as_u32() as usize].then_some(var));
        body.walk(|id, node| {
            if !node.regions.is_empty() && liveness.before[id].iter().nth(MOST_RELEASED_ONE_BY_ONE).is_some() {
                crowded.add_all(&liveness.before[id]);
            }
        });
    }
    crowded
}

/// A loop is left alone, since the pool would grow with each turn.
fn with_pool(builder: &mut Builder, seq: Seq, pool: Var, crowded: &VarSet) -> Seq {
    builder.region(|builder| {
        for id in seq {
            builder.locate(id);
            if !matches!(builder.body.nodes[id].op, Op::Loop(_)) {
                builder.map_regions(id, |builder, region| with_pool(builder, region, pool, crowded));
            }
            builder.keep(id);
            if let Some(var) = builder.body.nodes[id].dst.filter(|&var| crowded.contains(var)) {
                let fresh = builder.body.new_var(builder.body.ty(var));
                builder.body.nodes[id].dst = Some(fresh);
                builder.set(var, Op::builtin(BuiltinId::POOL_ADD), &[pool, fresh]);
            }
        }
    })
}

//! Escape analysis. An object that is only looked at, here and in what it is lent to, lives in the arena of its call:
//! a place in the stack frame for each node that makes one, which every turn of a loop uses again.

use super::{Pass, effects};
use crate::module::{Function, Module, Scc};
use cranelift_entity::EntitySet;
use meguru_cir::ir::{Body, CloneId, Liveness, Op, Var, VarSet};

pub const PASS: Pass = Pass { name: "arena", consumes: &[], produces: &[], run };

type Confined = rustc_hash::FxHashMap<CloneId, Vec<bool>>;

fn run(module: &Module, scc: &mut Scc) {
    // Within the SCC each borrowed parameter counts as confined until it is seen to escape.
    let mut confined: Confined = scc
        .functions
        .iter()
        .map(|function| (function.id, function.summary.owned.iter().map(|owned| !owned).collect()))
        .collect();
    let escaping = loop {
        let escaping: Vec<EntitySet<Var>> =
            scc.functions.iter().map(|function| escaping(module, &confined, &function.body)).collect();
        let mut changed = false;
        for (function, escaping) in scc.functions.iter().zip(&escaping) {
            let params = confined.get_mut(&function.id).into_iter().flatten().zip(&function.body.params);
            for (is_confined, _) in params.filter(|(_, param)| escaping.contains(**param)) {
                changed |= std::mem::take(is_confined);
            }
        }
        if !changed || !scc.functions[0].summary.is_recursive {
            break escaping;
        }
    };
    for (function, mut escaping) in scc.functions.iter_mut().zip(escaping) {
        function.summary.confined = confined[&function.id].clone();
        let body = &function.body;
        if function.summary.effects.suspends() || function.summary.is_coroutine {
            escaping.extend(live_across_suspensions(module, function).iter());
        }
        let (assignments, mut placed) = (body.def_counts(), Vec::new());
        body.walk(|_, node| {
            if let (Op::Allocate(atom) | Op::Construct { atom, reuses: false }, Some(var)) = (&node.op, node.dst) {
                placed.extend(
                    (module.layouts.of[*atom].size > 0 && assignments[var] == 1 && !escaping.contains(var))
                        .then_some(var),
                );
            }
        });
        for var in placed {
            function.body.vars[var].in_arena = true;
        }
    }
}

/// A suspension leaves the stack, and these must outlast that.
fn live_across_suspensions(module: &Module, function: &Function) -> VarSet {
    let (body, mut live) = (&function.body, VarSet::default());
    let liveness = Liveness::new(body, Some);
    body.walk(|id, node| {
        if effects::is_suspension(module, function.summary.effects, body, node) {
            live.add_all(&liveness.before[id]);
        }
    });
    live
}

/// The variables whose object may get another count, or be known to the runtime.
fn escaping(module: &Module, own: &Confined, body: &Body) -> EntitySet<Var> {
    let (mut nodes, mut escaping) = (Vec::new(), EntitySet::new());
    body.walk(|_, node| nodes.push(node));
    for node in nodes.into_iter().rev() {
        let only_looks = |index: usize| match &node.op {
            Op::Load(_) | Op::Store { .. } => index == 0,
            Op::Test(_)
            | Op::Switch(_)
            | Op::Integer(_)
            | Op::IsFinalised
            | Op::Failure(_)
            | Op::Keep
            | Op::Release => true,
            Op::Copy => node.dst.is_some_and(|dst| body.vars[dst].borrowed && !escaping.contains(dst)),
            Op::Call(callee, _) => {
                module.function(*callee).map_or_else(|| own[callee][index], |callee| callee.summary.confined[index])
            }
            Op::Builtin(builtin, _) => module.program.catalog[*builtin].keeps_nothing(),
            _ => false,
        };
        let lost: Vec<Var> =
            node.uses().iter().enumerate().filter(|(index, _)| !only_looks(*index)).map(|(_, &var)| var).collect();
        for var in lost {
            escaping.insert(var);
        }
    }
    escaping
}

//! Escape analysis. An object that is only looked at, here and in what it is lent to, lives in the arena of its call:
//! a place in the stack frame for each node that makes one, which every turn of a loop uses again.

use super::Pass;
use crate::ir::{Body, Op, Var};
use crate::module::{Module, Scc};
use cranelift_entity::EntitySet;

pub const PASS: Pass = Pass { name: "arena", consumes: &[], produces: &[], run };

fn run(module: &Module, scc: &mut Scc) {
    for function in &mut scc.functions {
        let (body, escaping) = (&function.body, escaping(module, &function.body));
        let is_confined = |(&param, &is_owned): (&Var, &bool)| !is_owned && !escaping.contains(param);
        function.summary.confined = body.params.iter().zip(&function.summary.owned).map(is_confined).collect();
        // A suspension leaves the stack, and what is live across it must outlast that.
        if function.summary.effects.suspends() || function.summary.is_coroutine {
            continue;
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
        placed.into_iter().for_each(|var| function.body.vars[var].in_arena = true);
    }
}

/// The variables whose object may get another count, or be known to the runtime.
fn escaping(module: &Module, body: &Body) -> EntitySet<Var> {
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
            Op::Call(callee, _) => module.function(*callee).is_some_and(|callee| callee.summary.confined[index]),
            Op::Builtin(builtin, _) => matches!(builtin.name, "equal" | "text" | "type_name" | "is_type"),
            _ => false,
        };
        let lost: Vec<Var> =
            node.uses().iter().enumerate().filter(|(index, _)| !only_looks(*index)).map(|(_, &var)| var).collect();
        lost.into_iter().for_each(|var| _ = escaping.insert(var));
    }
    escaping
}

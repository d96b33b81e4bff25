//! The one lowering behind generators, tasks and continuations. Only a function that may suspend is touched.
//!
//! Each suspension is a state. Its edge saves the live variables in a frame and passes the suspension on, so a frame
//! exists only once a call has really been suspended. A second copy of the function takes a frame, dispatches on its
//! state through the header of each enclosing loop, restores the variables, and goes on with the value or the failure
//! (or `Cancel`) that it was resumed with.

use super::copy::duplicate;
use super::{Pass, effects};
use crate::module::{Module, Scc, State};
use meguru_cir::ir::{Body, Builder, Emit, Family, Label, Literal, Liveness, NodeId, Op, Seq, Var};
use meguru_cir::types::Type;
use rustc_hash::FxHashMap;
use std::ops::Range;

pub const PASS: Pass = Pass { name: "suspend", consumes: &[Family::Yield], produces: &[Family::Resume], run };

/// The state of each suspension, and the variables that live across it.
type Suspensions = FxHashMap<NodeId, (u32, Vec<Var>)>;
/// Where to enter a region for each range of states, in order.
type Entries = Vec<(Range<u32>, Label)>;

fn run(module: &Module, scc: &mut Scc) {
    for function in
        scc.functions.iter_mut().filter(|function| function.summary.is_coroutine || function.summary.effects.suspends())
    {
        let body = &function.body;
        let state = |vars: &[Var], has_handlers| State {
            fields: vars.iter().map(|&var| body.ty(var).repr()).collect(),
            has_handlers,
        };
        function.states.push(state(if function.summary.is_coroutine { &body.params } else { &[] }, false));
        let (liveness, mut suspensions) = (Liveness::new(body, Some), Suspensions::default());
        body.walk(|id, node| {
            let Some(surroundings) = node.op.surroundings() else { return };
            if surroundings.barred || !effects::is_suspension(module, function.summary.effects, body, node) {
                return;
            }
            let mut live = liveness.after[id].clone();
            if let Some(dst) = node.dst {
                live.remove(dst);
            }
            live.add_all(liveness.entering(id, &node.regions[0]));
            let live: Vec<Var> = live.iter().collect();
            function.states.push(state(&live, surroundings.handled));
            suspensions.insert(id, (function.states.len() as u32 - 1, live));
        });
        function.resumption = Some(resumption(body.clone(), &suspensions, function.summary.is_coroutine));
        if function.summary.is_coroutine {
            function.body.root.clear();
        }
        function.body.rewrite(|builder, id| match suspensions.get(&id) {
            Some((state, live)) => suspend(builder, id, *state, live),
            None => builder.keep(id),
        });
    }
}

fn suspend(builder: &mut Builder, id: NodeId, state: u32, live: &[Var]) {
    if let Op::Yield(_) = builder.body.nodes[id].op {
        let saved = [live, &builder.body.nodes[id].args].concat();
        return builder.act(Op::Save { state, yields: true }, &saved);
    }
    let edge = builder.region(|builder| builder.act(Op::Save { state, yields: false }, live));
    builder.body.nodes[id].regions.push(edge);
    builder.keep(id);
}

fn resumption(mut body: Body, suspensions: &Suspensions, starts_here: bool) -> Body {
    body.rebuild(|builder, root| {
        builder.region(|builder| {
            let state = builder.typed(Op::State, &[], Type::INT);
            let (code, entries) = with_entries(builder, root, suspensions, state);
            builder.act(Op::Dispatch(entries), &[state]);
            if starts_here {
                let params = std::mem::take(&mut builder.body.params);
                builder.act(Op::Restore(0), &params);
            } else {
                builder.act(Op::Unreachable, &[]);
                for param in std::mem::take(&mut builder.body.params) {
                    builder.set(param, Op::Unset, &[]);
                }
            }
            builder.out.extend(code);
        })
    });
    body
}

/// `state` is the state being resumed, and 0 once it has been reached.
fn with_entries(builder: &mut Builder, seq: Seq, suspensions: &Suspensions, state: Var) -> (Seq, Entries) {
    let mut entries = Entries::new();
    let code = builder.region(|builder| {
        for id in seq {
            builder.locate(id);
            if let Some((number, live)) = suspensions.get(&id) {
                let (entry, node) = (builder.label(), builder.body.nodes[id].clone());
                entries.push((*number..number + 1, entry));
                builder.block(|builder, done| {
                    suspend(builder, id, *number, live);
                    builder.act(Op::Exit(done), &[]);
                    builder.act(Op::Entry(entry), &[]);
                    builder.act(Op::Restore(*number), live);
                    builder.set(state, Op::Const(Literal::Int(0)), &[]);
                    let on_error = duplicate(builder, &node.regions[0], &FxHashMap::default(), &mut |_, _| false);
                    builder.push(Op::Resumed, node.dst, &[], vec![on_error]);
                });
                continue;
            }
            let mut inner = Entries::new();
            builder.map_regions(id, |builder, region| {
                let (region, found) = with_entries(builder, region, suspensions, state);
                inner.extend(found);
                region
            });
            if let (Op::Loop(_), Some(first), Some(last)) = (&builder.body.nodes[id].op, inner.first(), inner.last()) {
                let (states, entry) = (first.0.start..last.0.end, builder.label());
                let dispatch =
                    builder.region(|builder| builder.act(Op::Dispatch(std::mem::take(&mut inner)), &[state]));
                builder.body.nodes[id].regions[0].splice(..0, dispatch);
                builder.act(Op::Entry(entry), &[]);
                entries.push((states, entry));
            }
            entries.extend(inner);
            builder.keep(id);
        }
    });
    (code, entries)
}

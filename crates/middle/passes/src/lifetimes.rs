//! Keeps each observable value alive to the end of its scope. All others are released at their last use.

use super::Pass;
use crate::module::{Module, Scc};
use meguru_abi::signature::Effects;
use meguru_cir::ir::{Cleanup, Emit, Family, Op, Var};
use meguru_cir::types::Type;
use meguru_infer::Fact;

pub const PASS: Pass = Pass { name: "lifetimes", consumes: &[Family::Lifetime], produces: &[], run };

fn run(module: &Module, scc: &mut Scc) {
    if module.facts.get(Fact::Observing).is_never() {
        return;
    }
    let observable = |ty| module.heap.is_observable(&module.facts, ty);
    let cancellable = |ty| module.heap.is_cancellable(&module.facts, ty);
    for function in &mut scc.functions {
        function.body.rewrite(|builder, id| {
            let (body, node) = (&builder.body, &builder.body.nodes[id]);
            let releases_part_of_first = match node.op {
                Op::Store { .. } => true,
                Op::Builtin(id, _) => {
                    let builtin = &module.program.catalog[id];
                    builtin.effects.has(Effects::MUTATES) && !builtin.effects.has(Effects::REENTERS)
                }
                _ => false,
            };
            match (&node.op, node.dst) {
                (Op::Hold, Some(holder)) if observable(body.ty(holder)) => {
                    let (value, may_cancel) = (node.subject(), cancellable(body.ty(holder)));
                    builder.act(Op::Keep, &[holder]);
                    builder.set(holder, Op::Copy, &[value]);
                    if may_cancel {
                        builder.act(Op::RunCancellations, &[]);
                    }
                }
                (Op::Hold, _) => {}
                (Op::Scope, _) => {
                    let holders: Vec<Var> =
                        node.args.iter().copied().filter(|&holder| observable(body.ty(holder))).collect();
                    let region = builder.take_regions(id).remove(0);
                    if holders.is_empty() {
                        return builder.out.extend(region);
                    }
                    for &holder in &holders {
                        builder.body.vars[holder].ty = builder.body.ty(holder).with(Type::UNSET);
                        builder.set(holder, Op::Unset, &[]);
                    }
                    let release = builder.region(|builder| {
                        for &holder in holders.iter().rev() {
                            builder.act(Op::Keep, &[holder]);
                            if cancellable(builder.body.ty(holder)) {
                                builder.act(Op::RunCancellations, &[]);
                            }
                        }
                    });
                    builder.push(Op::Cleanup(Cleanup::Release), None, &[], vec![region, release]);
                }
                _ if releases_part_of_first && node.args.first().is_some_and(|&first| cancellable(body.ty(first))) => {
                    builder.keep(id);
                    builder.act(Op::RunCancellations, &[]);
                }
                _ => builder.keep(id),
            }
        });
    }
}

//! Replaces calls by the code of their callees, the more readily the more often they may run.

use super::Pass;
use super::copy::splice;
use super::simplify::simplify;
use crate::module::{Module, Scc};
use cranelift_entity::EntitySet;
use meguru_cir::ir::{Body, Builder, CloneId, Emit, NodeId, Op, Seq, Var};
use meguru_cir::types::Shape;

pub const PASS: Pass = Pass { name: "inline", consumes: &[], produces: &[], run };

/// No larger than the call itself, with its error edge.
const TRIVIAL: usize = 5;
const WORTH_IT_WHEN_HOT: usize = 40;
const WORTH_IT_IN_A_LOOP: usize = 100;
/// An object that a call makes or takes can only be replaced by its fields once both sides are in sight.
const WORTH_IT_FOR_AN_OBJECT: usize = 120;
const WORTH_IT_WHEN_ONLY_CALL: usize = 300;
/// A recursive function this small gets one level of itself.
const WORTH_UNROLLING: usize = 30;
/// Past this, a caller only takes trivial callees.
const LARGEST_CALLER: usize = 1500;

fn run(module: &Module, scc: &mut Scc) {
    for function in &mut scc.functions {
        let (is_hot, mut size) = (function.summary.is_hot, function.body.size(&function.body.root));
        inline_calls(&mut function.body, &mut |callee, in_loop| {
            let callee =
                module.function(callee).filter(|callee| !callee.summary.is_recursive && !module.is_rare(callee.id))?;
            let cost = callee.body.size(&callee.body.root);
            // Its stores initialise the new instance only where the allocation is in sight.
            let is_constructor = module.definition(callee.id).is_some_and(|def| def.is_constructor() && def.takes_me());
            let budget = match () {
                _ if size > LARGEST_CALLER || !is_hot && !in_loop => TRIVIAL,
                _ if callee.summary.call_sites == 1 => WORTH_IT_WHEN_ONLY_CALL,
                _ if gives_new_object(&callee.body) || takes_closure(module, &callee.body) => WORTH_IT_FOR_AN_OBJECT,
                _ if in_loop || is_constructor => WORTH_IT_IN_A_LOOP,
                _ => WORTH_IT_WHEN_HOT,
            };
            (cost <= budget).then(|| {
                size += cost;
                &callee.body
            })
        });
        simplify(&mut function.body, module);
    }
    if !scc.functions[0].summary.is_recursive {
        return;
    }
    let is_small = |body: &Body| body.size(&body.root) <= WORTH_UNROLLING;
    let small: rustc_hash::FxHashMap<CloneId, Body> = scc
        .functions
        .iter()
        .filter(|function| is_small(&function.body))
        .map(|function| (function.id, function.body.clone()))
        .collect();
    for function in &mut scc.functions {
        let mut size = function.body.size(&function.body.root);
        inline_calls(&mut function.body, &mut |callee, _| {
            size += WORTH_UNROLLING;
            small.get(&callee).filter(|_| size <= WORTH_IT_WHEN_ONLY_CALL)
        });
        simplify(&mut function.body, module);
    }
}

/// Every result is an object that the function has just made.
fn gives_new_object(body: &Body) -> bool {
    let (mut made, mut gives_other, mut returns) = (EntitySet::new(), false, false);
    body.walk(|_, node| match node.op {
        Op::Allocate(_) | Op::Construct { .. } => made.extend(node.dst),
        Op::Copy if made.contains(node.subject()) => made.extend(node.dst),
        Op::Return => (returns, gives_other) = (true, gives_other || !made.contains(node.subject())),
        _ => {}
    });
    returns && !gives_other
}

fn takes_closure(module: &Module, body: &Body) -> bool {
    let types = &module.facts.types;
    let is_one_closure = |&param: &Var| matches!(types.atoms_of(body.ty(param))[..], [atom] if matches!(types.shape(atom), Shape::Closure(_)));
    body.params.iter().any(is_one_closure)
}

/// `choose` is told whether the call is in a loop.
fn inline_calls<'b>(body: &mut Body, choose: &mut impl FnMut(CloneId, bool) -> Option<&'b Body>) {
    fn seq<'b>(
        builder: &mut Builder,
        ids: Seq,
        in_loop: bool,
        choose: &mut impl FnMut(CloneId, bool) -> Option<&'b Body>,
    ) -> Seq {
        builder.region(|builder| {
            for id in ids {
                let op = &builder.body.nodes[id].op;
                if let Op::Call(callee, _) = *op
                    && let Some(callee) = choose(callee, in_loop)
                {
                    inline_call(builder, id, callee);
                    continue;
                }
                let in_loop = in_loop || matches!(op, Op::Loop(_) | Op::Each(_));
                builder.map_regions(id, |builder, region| seq(builder, region, in_loop, choose));
                builder.keep(id);
            }
        })
    }
    body.rebuild(|builder, root| seq(builder, root, false, choose));
}

pub fn inline_call(builder: &mut Builder, call: NodeId, callee: &Body) {
    builder.locate(call);
    let (dst, args) = (builder.body.nodes[call].dst, builder.body.nodes[call].args.clone());
    builder.block(|builder, done| {
        splice(builder, callee, &args, &mut |builder, node| {
            let returns = matches!(node.op, Op::Return);
            if returns {
                if let Some(dst) = dst {
                    builder.set(dst, Op::Copy, &node.args);
                }
                builder.act(Op::Exit(done), &[]);
            }
            returns
        })
    });
}

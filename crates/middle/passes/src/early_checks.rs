//! Moves a check up to the read that may give null, where it can merge with the test of the index.
//!
//! A check that passes others takes a copy of them along. It runs that before it fails, so the same error wins.

use super::Pass;
use super::copy::duplicate;
use super::simplify::is_pure;
use crate::module::{Module, Scc};
use meguru_cir::ir::{Builder, Emit, Node, NodeId, Op};
use rustc_hash::FxHashMap;

pub const PASS: Pass = Pass { name: "early-checks", consumes: &[], produces: &[], run };

/// How many nodes a check may pass, those that other checks have taken along included.
const FURTHEST: usize = 32;

fn run(module: &Module, scc: &mut Scc) {
    for function in &mut scc.functions {
        if function.summary.is_hot || function.body.any(|node| matches!(node.op, Op::Loop(_) | Op::Each(_))) {
            function.body.rewrite(|builder, id| match builder.body.nodes[id].op {
                Op::Expect(..) => move_up(module, builder, id),
                _ => builder.keep(id),
            });
        }
    }
}

fn move_up(module: &Module, builder: &mut Builder, check: NodeId) {
    let Some(at) = after_its_operand(module, builder, check) else { return builder.keep(check) };
    let is_check = |id: &NodeId| matches!(builder.body.nodes[*id].op, Op::Expect(..));
    if let Some(last) = builder.out[at..].iter().rposition(is_check) {
        let passed = builder.out[at..=at + last].to_vec();
        let mut results = Vec::new();
        builder.body.walk_seq(&passed, &mut |_, node| results.extend(node.dst));
        let vars = &mut builder.body.vars;
        let renamed: FxHashMap<_, _> = results.into_iter().map(|var| (var, vars.push(vars[var]))).collect();
        let earlier_checks = duplicate(builder, &passed, &renamed, &mut |_, _| false);
        builder.body.nodes[check].regions.push(earlier_checks);
    }
    builder.out.insert(at, check);
}

/// The position just after the node that computes what is checked, if the check can go there.
fn after_its_operand(module: &Module, builder: &Builder, check: NodeId) -> Option<usize> {
    let body = &builder.body;
    let operand = body.nodes[check].subject();
    // An assignment to a variable is seen by handlers, so only temporaries are passed.
    let may_pass = |node: &Node| match node.op {
        Op::Expect(..) => true,
        Op::Copy => false,
        _ => is_pure(module, node) && node.dst.is_some_and(|dst| !node.args.contains(&dst)),
    };
    let mut distance = 0;
    for (at, &id) in builder.out.iter().enumerate().rev() {
        let node = &body.nodes[id];
        if node.dst == Some(operand) {
            return Some(at + 1);
        }
        body.walk_seq(&[id], &mut |_, _| distance += 1);
        if !may_pass(node) || distance > FURTHEST {
            break;
        }
    }
    None
}

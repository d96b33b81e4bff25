//! Keeps the code by which tasks wait for an initialiser only where that initialiser can let another task run.
//! Otherwise every use of a global would make its function a state machine.

use super::{Pass, effects};
use crate::module::{Module, Scc};
use meguru_cir::ir::{Body, Emit, Family, NodeId, Op};

pub const PASS: Pass = Pass { name: "contention", consumes: &[Family::Contention], produces: &[], run };

fn run(module: &Module, scc: &mut Scc) {
    let is_contended = |body: &Body| body.any(|node| matches!(node.op, Op::Contended));
    if scc.functions.iter().any(|function| is_contended(&function.body)) {
        let interleaves = scc.functions.iter().any(|function| interleaves(module, &function.body, &function.body.root));
        for function in &mut scc.functions {
            function.body.rewrite(|builder, id| match builder.body.nodes[id].op {
                Op::Contended if interleaves => {
                    let code = builder.take_regions(id).remove(0);
                    builder.out.extend(code);
                }
                Op::Contended => {}
                _ => builder.keep(id),
            });
        }
    }
    effects::infer(module, scc);
}

fn interleaves(module: &Module, body: &Body, seq: &[NodeId]) -> bool {
    let mut uncontended = seq.iter().map(|&id| &body.nodes[id]).filter(|node| !matches!(node.op, Op::Contended));
    uncontended.any(|node| {
        let effects = effects::of_node(module, Default::default(), body, node);
        effects.suspends() || effects.runs_tasks || node.regions.iter().any(|region| interleaves(module, body, region))
    })
}

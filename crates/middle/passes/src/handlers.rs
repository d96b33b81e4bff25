//! Inlines the functions that the body of a `shift` passes its continuation to. What a handler of the caller's choosing
//! does with it is then in sight of the passes that run the body in place or make a tail call.

use super::Pass;
use super::inline::inline_call;
use super::simplify::simplify;
use crate::module::{Module, Scc};
use meguru_cir::ir::{Body, Emit, Op};

pub const PASS: Pass = Pass { name: "inline-handlers", consumes: &[], produces: &[], run };

/// A handler may pass the continuation on.
const DEEPEST: usize = 4;
const LARGEST_BODY: usize = 600;

fn run(module: &Module, scc: &mut Scc) {
    for function in scc.functions.iter_mut().filter(|function| function.summary.is_coroutine) {
        for _ in 0..DEEPEST {
            if !inline_handlers(module, &mut function.body) {
                break;
            }
            simplify(&mut function.body, module);
        }
    }
}

fn inline_handlers(module: &Module, body: &mut Body) -> bool {
    let resumed = body.nodes.values().find(|node| matches!(node.op, Op::Resumed));
    let Some(continuation) = resumed.and_then(|node| node.dst) else { return false };
    let (mut size, mut changed) = (body.size(&body.root), false);
    body.rewrite(|builder, id| {
        let node = &builder.body.nodes[id];
        if let Op::Call(callee, _) = node.op
            && node.args.contains(&continuation)
            && let Some(handler) = module.function(callee).filter(|handler| !handler.summary.is_recursive)
            && size + handler.body.size(&handler.body.root) <= LARGEST_BODY
        {
            size += handler.body.size(&handler.body.root);
            changed = true;
            return inline_call(builder, id, &handler.body);
        }
        builder.keep(id);
    });
    changed
}

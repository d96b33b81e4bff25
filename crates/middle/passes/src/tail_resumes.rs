//! Makes a tail call of a `k(v)` that is the last act of its `shift`. The body leaves for its delimiter, which resumes
//! `k` in its place, so that any number of such shifts take no stack.

use super::Pass;
use super::tail_position::in_tail_position;
use crate::module::{Module, Scc};
use cranelift_entity::EntitySet;
use meguru_abi::BuiltinId;
use meguru_cir::ir::{Body, NodeId, Op, Var};

pub const PASS: Pass = Pass { name: "tail-resumes", consumes: &[], produces: &[], run };

/// How the body of a `shift` uses its continuation.
#[derive(Default)]
pub struct Resumptions {
    pub last: Vec<NodeId>,
    pub has_other_uses: bool,
    /// Its variables have to last until the rest of the computation has ended.
    pub holds_observables: bool,
}

impl Resumptions {
    pub fn of(module: &Module, body: &Body) -> Resumptions {
        let (in_tail, mut found) = (in_tail_position(body), Resumptions::default());
        let (mut continuation, mut answers) = (None, EntitySet::<Var>::new());
        body.walk(|id, node| {
            let names_continuation = |vars: &[Var]| vars.iter().any(|&var| Some(var) == continuation);
            match node.op {
                Op::Resumed => continuation = node.dst,
                Op::Builtin(BuiltinId::CONTINUATION_RESUME, _)
                    if Some(node.subject()) == continuation && in_tail.contains(id) =>
                {
                    found.last.push(id);
                    found.has_other_uses |= names_continuation(node.arguments());
                    answers.extend(node.dst);
                }
                Op::Copy if answers.contains(node.subject()) => answers.extend(node.dst),
                Op::Hold if names_continuation(node.uses()) || answers.contains(node.subject()) => {}
                Op::Hold => {
                    found.holds_observables |= module.heap.is_observable(&module.facts, body.ty(node.subject()))
                }
                _ => found.has_other_uses |= names_continuation(node.uses()),
            }
        });
        found
    }
}

fn run(module: &Module, scc: &mut Scc) {
    for function in scc.functions.iter_mut().filter(|function| function.summary.is_coroutine) {
        let resumptions = Resumptions::of(module, &function.body);
        if !resumptions.holds_observables {
            for id in resumptions.last {
                function.body.nodes[id].op = Op::builtin(BuiltinId::CONTINUATION_RESUME_LAST);
            }
        }
    }
}

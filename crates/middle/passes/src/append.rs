//! Lets `o.text = o.text + more` append in place: the field gives up its reference just before, since nothing can
//! look at it until the result is stored there.

use super::{Pass, is_load};
use crate::module::{Module, Scc};
use meguru_abi::BuiltinId;
use meguru_cir::ir::{Body, Builder, Emit, Literal, Node, NodeId, Op, Seq};
use meguru_cir::types::Type;

pub const PASS: Pass = Pass { name: "append-in-place", consumes: &[], produces: &[], run };

/// How far back from a store its concatenation is looked for.
const FURTHEST: usize = 32;

fn run(_: &Module, scc: &mut Scc) {
    for function in scc.functions.iter_mut().filter(|function| function.body.any(is_concatenation)) {
        let assignments = function.body.def_counts();
        function.body.rewrite(|builder: &mut Builder, id| {
            let store = builder.body.nodes[id].clone();
            if let Op::Store { .. } = store.op
                && assignments[store.subject()] == 1
                && let Some(at) = first_concatenation(&builder.body, &builder.out, &store)
            {
                let emptying = builder.region(|builder| {
                    let empty = builder.constant(Literal::String("".into()));
                    builder.act(store.op.clone(), &[store.subject(), empty]);
                });
                builder.out.splice(at..at, emptying);
            }
            builder.keep(id);
        });
    }
}

fn is_concatenation(node: &Node) -> bool {
    node.op.is_builtin(BuiltinId::CONCAT) || node.op.is_builtin(BuiltinId::CONCAT_INT)
}

/// The position of the concatenation that starts the stored text from the field's own, if nothing after it can fail or
/// read the field.
fn first_concatenation(body: &Body, before: &Seq, store: &Node) -> Option<usize> {
    let Op::Store { key, .. } = store.op else { return None };
    let [object, mut text] = store.operands();
    let mut first = None;
    let recent =
        before.iter().enumerate().rev().take(FURTHEST).map(|(at, &id): (usize, &NodeId)| (at, &body.nodes[id]));
    let mut is_harmless = true;
    for (at, node) in recent {
        match node.op {
            _ if node.dst == Some(object) => return None,
            Op::Load(loaded) if node.dst == Some(text) => {
                return first.filter(|_| loaded == key && body.ty(text).may_be(Type::STRING));
            }
            _ if node.dst == Some(text) && is_concatenation(node) && is_harmless => {
                (text, first) = (node.subject(), Some(at))
            }
            Op::Load(loaded) => is_harmless &= loaded != key,
            Op::Integer(_) | Op::Float(_) | Op::Number(_) => {}
            ref op => {
                is_harmless &= is_load(op)
                    || op.is_builtin(BuiltinId::INT_TEXT)
                    || op.is_builtin(BuiltinId::STRING_SUBSTRING)
                    || op.is_builtin(BuiltinId::STRING_CHAR_AT)
            }
        }
    }
    None
}

//! Precise reference counting, after Perceus (Reinking, Xie, de Moura and Leijen, 2021), in four steps: offer the cells
//! of spent values for reuse, find which parameters are consumed, find which variables can borrow, and count the rest.

mod borrow;
mod count;
mod pool;
mod reuse;
mod unset;
mod usage;

use super::Pass;
use crate::module::{Module, Scc};
use meguru_abi::BuiltinId;
use meguru_abi::signature::Ty;
use meguru_cir::ir::{Family, Node, Op};

pub const PASS: Pass = Pass { name: "own", consumes: &[Family::Hint], produces: &[Family::Ownership], run };

fn run(module: &Module, scc: &mut Scc) {
    for function in &mut scc.functions {
        unset::start_unset(&mut function.body);
        pool::pool_crowded_values(module, function);
        if module.options.optimize {
            reuse::offer_cells(module, function);
        }
    }
    let (owned, consumed) = usage::infer(module, scc);
    for (function, consumed) in scc.functions.iter_mut().zip(consumed) {
        function.summary.owned = owned[&function.id].clone();
        let roots = borrow::infer(module, function, &consumed);
        count::insert(module, &mut function.body, &roots, &|node, index| owned.consumes(module, node, index));
    }
}

/// Its result is a value that something else holds, without a count of its own.
pub fn is_load(op: &Op) -> bool {
    matches!(op, Op::Const(_) | Op::Copy | Op::Load(_) | Op::LoadStatic(_) | Op::Element)
        || op.is_builtin(BuiltinId::ARRAY_GET)
        || op.is_builtin(BuiltinId::POOL_ADD)
}

/// Whether the node takes over a reference to this operand, on its error edge too. A call asks its callee's summary.
pub fn consumes(module: &Module, node: &Node, index: usize) -> bool {
    match &node.op {
        Op::Call(callee, _) => module.function(*callee).is_some_and(|callee| callee.summary.owned[index]),
        Op::Builtin(id, _) => {
            let param = module.program.catalog[*id].params[index];
            param.owned || param.ty == Ty::Frame
        }
        Op::Store { .. } => index == 1,
        Op::Dismantle(_) => index == 0,
        Op::Construct { .. } | Op::Frame(_) | Op::Control(..) | Op::Yield(_) | Op::Leave { .. } | Op::Save { .. } => {
            true
        }
        Op::Move | Op::Release | Op::FreeCell(_) => true,
        _ => false,
    }
}

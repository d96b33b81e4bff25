//! Usage analysis: which variables some path consumes, and so which parameters take over the caller's reference.

use crate::module::{Module, Scc};
use cranelift_entity::EntitySet;
use meguru_cir::ir::{Body, CloneId, Node, Op, Var};
use rustc_hash::FxHashMap;

/// Which parameters are owned, for the functions of the SCC in hand.
pub struct Owned(FxHashMap<CloneId, Vec<bool>>);

impl std::ops::Index<&CloneId> for Owned {
    type Output = Vec<bool>;

    fn index(&self, id: &CloneId) -> &Vec<bool> {
        &self.0[id]
    }
}

impl Owned {
    pub fn consumes(&self, module: &Module, node: &Node, index: usize) -> bool {
        match &node.op {
            Op::Call(callee, _) if let Some(owned) = self.0.get(callee) => owned[index],
            _ => super::consumes(module, node, index),
        }
    }
}

/// Parameters start as borrowed, and become owned until nothing changes. Also gives each function's consumed variables.
pub fn infer(module: &Module, scc: &Scc) -> (Owned, Vec<EntitySet<Var>>) {
    // A frame must own all that it holds.
    let initial = scc.functions.iter().map(|function| {
        (
            function.id,
            vec![function.summary.is_coroutine || function.summary.effects.suspends(); function.body.params.len()],
        )
    });
    let mut owned = Owned(initial.collect());
    loop {
        let mut changed = false;
        let each = scc.functions.iter().map(|function| {
            let consumed = consumed(module, &owned, &function.body);
            let params = owned.0.get_mut(&function.id).expect("listed above");
            for (is_owned, &param) in params.iter_mut().zip(&function.body.params) {
                changed |= consumed.contains(param) && !std::mem::replace(is_owned, true);
            }
            consumed
        });
        let consumed = each.collect();
        if !changed || !scc.functions[0].summary.is_recursive {
            return (owned, consumed);
        }
    }
}

fn consumed(module: &Module, owned: &Owned, body: &Body) -> EntitySet<Var> {
    let (assignments, mut nodes) = (body.def_counts(), Vec::new());
    body.walk(|_, node| nodes.push(node));
    let (mut consumed, mut reused) = (EntitySet::new(), EntitySet::new());
    for node in nodes.into_iter().rev() {
        match (&node.op, node.dst) {
            (Op::Copy, Some(dst)) if body.ty(dst).is_counted() && (consumed.contains(dst) || assignments[dst] > 1) => {
                consumed.insert(node.subject());
            }
            (Op::Spent, Some(_)) => {
                consumed.insert(node.subject());
                reused.insert(node.subject());
            }
            // A part that is reused in its turn is only unique if the whole is given up.
            (Op::Load(_), Some(dst))
                if reused.contains(dst) && super::borrow::place(module, body, node) == crate::places::Places::NONE =>
            {
                consumed.insert(node.subject());
            }
            _ => {
                for index in (0..node.uses().len()).filter(|&index| owned.consumes(module, node, index)) {
                    consumed.insert(node.args[index]);
                }
            }
        }
        if let (Op::Copy, Some(dst)) = (&node.op, node.dst)
            && reused.contains(dst)
        {
            reused.insert(node.subject());
        }
    }
    consumed
}

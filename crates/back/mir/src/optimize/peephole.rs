//! Removes the instructions of a block that later ones in it undo.

use crate::ir::{Barrier, BoxCall, Inst, Location, Op, Places};

/// It keeps the work linear in the length of a block.
const MOST_REMEMBERED: usize = 24;

/// A new instance is zeroed, and most of it is then set before anything could look.
pub fn drop_overwritten_stores(insts: &mut Vec<Inst>) {
    let mut later: Vec<Location> = Vec::new();
    insts.reverse();
    insts.retain(|inst| {
        match (inst.op, &inst.args[..]) {
            (Op::BoxCall(BoxCall::Store(access)), &[address, _]) => {
                let location = Location { address, access };
                if later.contains(&location) {
                    return false;
                }
                if later.len() < MOST_REMEMBERED {
                    later.push(location);
                }
            }
            (Op::BoxCall(BoxCall::Load(access)), _) if access.places == Places::IMMUTABLE => later.clear(),
            (Op::BoxCall(BoxCall::Load(access)), _) => {
                later.retain(|store| !store.access.places.overlaps(access.places))
            }
            (Op::Barrier(Barrier::Retain { .. }), _) => {}
            (op, _) if op.is_arithmetic() => {}
            _ => later.clear(),
        }
        true
    });
    insts.reverse();
}

/// Reading a field and then replacing it retains and releases one value, with nothing between that could free it.
pub fn cancel_counts(insts: &mut Vec<Inst>) {
    let (mut retains, mut cancelled): (Vec<usize>, Vec<usize>) = Default::default();
    for (index, inst) in insts.iter().enumerate() {
        match inst.op {
            Op::Barrier(Barrier::Retain { .. }) if retains.len() < MOST_REMEMBERED => retains.push(index),
            Op::Barrier(Barrier::Release { .. })
                if let Some(at) = retains.iter().position(|&retain| insts[retain].args == inst.args) =>
            {
                cancelled.extend([retains.remove(at), index])
            }
            Op::BoxCall(BoxCall::Load(access) | BoxCall::Store(access)) if access.places != Places::VOLATILE => {}
            op if op.is_arithmetic() => {}
            _ => retains.clear(),
        }
    }
    cancelled.sort_unstable();
    let mut indexes = 0..;
    insts.retain(|_| indexes.next().is_some_and(|index| cancelled.binary_search(&index).is_err()));
}

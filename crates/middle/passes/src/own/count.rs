//! Inserts the retains and releases. An owned variable holds one count while it is live: a consuming use moves that
//! count if it is the last, and the variable is released on each edge where it dies.

use super::borrow::Roots;
use super::is_load;
use super::reuse::cell_size;
use crate::module::Module;
use cranelift_entity::EntitySet;
use meguru_cir::ir::{Body, Builder, Emit, Liveness, Node, NodeId, Op, Seq, Var, VarSet};
use meguru_cir::types::Key;
use rustc_hash::FxHashMap;

type Consumes<'c> = &'c dyn Fn(&Node, usize) -> bool;

struct Counter<'c> {
    roots: &'c Roots,
    consumes: Consumes<'c>,
    liveness: Liveness,
    /// The size of each spare cell.
    cells: FxHashMap<Var, u32>,
    /// The loads whose count a `Dismantle` takes.
    dismantled: EntitySet<NodeId>,
}

pub fn insert(module: &Module, body: &mut Body, roots: &Roots, consumes: Consumes) {
    let liveness = Liveness::new(body, |var| roots.of[var]);
    let mut counter = Counter { roots, consumes, liveness, cells: FxHashMap::default(), dismantled: EntitySet::new() };
    body.rebuild(|builder, root| {
        let mut held = VarSet::default();
        for param in builder.body.params.iter().filter_map(|&param| roots.of[param]) {
            held.insert(param);
        }
        builder.region(|builder| {
            counter.release(builder, &held.without(&counter.liveness.at_entry));
            counter.seq(module, builder, root);
        })
    });
}

/// The loads from the operand of the `Spent` at `index` that directly precede it.
pub fn parts_read_before<'b>(
    body: &'b Body,
    seq: &'b [NodeId],
    index: usize,
) -> impl Iterator<Item = (NodeId, Key, Var)> + 'b {
    let whole = body.nodes[seq[index]].subject();
    seq[..index].iter().rev().map_while(move |&id| match body.nodes[id] {
        ref node @ Node { op: Op::Load(key), dst: Some(part), .. } if node.subject() == whole => Some((id, key, part)),
        _ => None,
    })
}

impl Counter<'_> {
    fn is_owned(&self, var: Var) -> bool {
        self.roots.of[var] == Some(var)
    }

    /// Makes an operand that stands for its owner take the owner's count.
    fn hand_over(&self, builder: &mut Builder, id: NodeId, index: usize) {
        let operand = builder.body.nodes[id].args[index];
        if let Some(owner) = self.roots.owner(operand).filter(|&owner| owner != operand) {
            builder.body.nodes[id].args[index] = builder.typed(Op::Move, &[owner], builder.body.ty(operand));
        }
    }

    /// Newest first.
    fn release(&self, builder: &mut Builder, dead: &VarSet) {
        for var in dead.iter().collect::<Vec<_>>().into_iter().rev() {
            builder.act(self.cells.get(&var).map_or(Op::Release, |&size| Op::FreeCell(size)), &[var]);
        }
    }

    fn seq(&mut self, module: &Module, builder: &mut Builder, seq: Seq) {
        for index in 0..seq.len() {
            self.settle_spent(module, &mut builder.body, &seq, index);
        }
        for id in seq {
            builder.locate(id);
            match builder.body.nodes[id].op {
                Op::Spent => {
                    // Its operand lives on, or is held by something else.
                    builder.body.nodes[id].op = Op::Keep;
                    if let Some(cell) = builder.body.nodes[id].dst.take() {
                        builder.set(cell, Op::Unset, &[]);
                    }
                    self.operation(module, builder, id);
                }
                Op::Dismantle(_) => {
                    self.hand_over(builder, id, 0);
                    builder.keep(id);
                }
                Op::If | Op::Switch(_) | Op::Block(_) | Op::Loop(_) => {
                    builder.map_regions(id, |builder, region| {
                        let dead = self.liveness.before[id].without(self.liveness.entering(id, &region));
                        builder.region(|builder| {
                            self.release(builder, &dead);
                            self.seq(module, builder, region);
                        })
                    });
                    builder.keep(id);
                }
                Op::Exit(_) | Op::Next(_) => builder.keep(id),
                _ => self.operation(module, builder, id),
            }
        }
    }

    /// A spent value that dies here is dismantled: if it is unique, the counts of its parts simply change hands.
    fn settle_spent(&mut self, module: &Module, body: &mut Body, seq: &[NodeId], index: usize) {
        let (id, node) = (seq[index], &body.nodes[seq[index]]);
        let Op::Spent = node.op else { return };
        let (whole, after) = (node.subject(), &self.liveness.after[id]);
        let Some(size) = cell_size(module, body.ty(whole)) else { return };
        self.cells.extend(node.dst.map(|cell| (cell, size)));
        if self.roots.owner(whole).is_none_or(|owner| after.contains(owner)) || !module.options.optimize {
            return;
        }
        let mut parts: Vec<(NodeId, Key, Var)> = Vec::new();
        for part in parts_read_before(body, seq, index).filter(|part| self.is_owned(part.2) && after.contains(part.2)) {
            parts.extend(parts.iter().all(|known| known.1 != part.1).then_some(part));
        }
        for part in parts.iter() {
            self.dismantled.insert(part.0);
        }
        let node = &mut body.nodes[id];
        node.dst = node.dst.filter(|&cell| after.contains(cell));
        node.op = Op::Dismantle(parts.iter().map(|part| part.1).collect());
        node.args.extend(parts.iter().map(|part| part.2));
    }

    fn operation(&mut self, module: &Module, builder: &mut Builder, id: NodeId) {
        let on_error = builder.take_regions(id).pop();
        let node = builder.body.nodes[id].clone();
        let owned_dst = node.dst.filter(|&dst| self.is_owned(dst));
        if matches!(node.op, Op::Copy) && node.dst == Some(node.subject()) {
            let dying = self.roots.of[node.subject()].filter(|&root| !self.liveness.after[id].contains(root));
            return self.release(builder, &dying.into_iter().collect());
        }
        let mut survivors = self.liveness.after[id].clone();
        let is_dst_live = owned_dst.is_some_and(|dst| survivors.contains(dst));
        if let Some(dst) = node.dst {
            survivors.remove(dst);
        }
        // What must still hold a count once the operation has run.
        let mut held = survivors.clone();
        for region in on_error.iter() {
            held.add_all(self.liveness.entering(id, region));
        }

        let moves = matches!(node.op, Op::Copy)
            && match (self.roots.owner(node.subject()), builder.body.ty(node.subject()).is_counted()) {
                // A value that turns out not to be counted needs no release either.
                (Some(owner), _) => {
                    !held.contains(owner)
                        && (is_dst_live || node.dst.is_some_and(|dst| !builder.body.ty(dst).is_counted()))
                }
                (_, is_counted) => !is_counted && is_dst_live,
            };
        let consumes = |index: usize| moves || (self.consumes)(&node, index);
        for (index, &arg) in node.args.iter().enumerate() {
            if let Some(root) = self.roots.of[arg].filter(|_| self.roots.owner(arg).is_none() || !consumes(index)) {
                held.insert(root);
            }
        }
        let mut moved = VarSet::default();
        for (index, &arg) in node.args.iter().enumerate().filter(|(index, _)| consumes(*index)) {
            if let Some(owner) = self.roots.owner(arg).filter(|&owner| !held.contains(owner) && !moved.contains(owner))
            {
                moved.insert(owner);
                self.hand_over(builder, id, index);
            } else if builder.body.ty(arg).is_counted() {
                builder.act(Op::Retain, &[arg]);
            }
        }
        if moves {
            builder.body.nodes[id].op = Op::Move;
        }
        if let Some(region) = on_error {
            let dead = held.without(self.liveness.entering(id, &region));
            let region = builder.region(|builder| {
                self.release(builder, &dead);
                self.seq(module, builder, region);
            });
            builder.body.nodes[id].regions.push(region);
        }
        let is_uncounted_load = is_load(&node.op) && !moves;
        // The old value of the result may still be held, for the error edge, and has to be released first.
        let result =
            owned_dst.map(|dst| if held.contains(dst) { builder.body.new_var(builder.body.ty(dst)) } else { dst });
        builder.body.nodes[id].dst = result.or(node.dst);
        if node.op.diverges() {
            self.release(builder, &held);
            return builder.keep(id);
        }
        builder.keep(id);
        match result {
            Some(result) if is_uncounted_load && is_dst_live && !self.dismantled.contains(id) => {
                builder.act(Op::Retain, &[result])
            }
            Some(result) if !is_uncounted_load && !is_dst_live => {
                self.release(builder, &[result].into_iter().collect())
            }
            _ => {}
        }
        self.release(builder, &held.without(&survivors));
        if let Some((dst, result)) = owned_dst.zip(result).filter(|(dst, result)| dst != result && is_dst_live) {
            builder.set(dst, Op::Move, &[result]);
        }
    }
}

//! Which variables are live at each node, once handlers have become plain jumps.

use super::{Body, Label, NodeId, Op, Var, VarSet};
use cranelift_entity::{EntitySet, SecondaryMap};

#[derive(Default)]
pub struct Liveness {
    pub before: SecondaryMap<NodeId, VarSet>,
    /// On the path that goes on to the next node.
    pub after: SecondaryMap<NodeId, VarSet>,
    pub at_entry: VarSet,
    at_exit: SecondaryMap<Label, VarSet>,
    at_header: SecondaryMap<Label, VarSet>,
    /// What each loop assigns, and the regions that some path leaves.
    assigned: SecondaryMap<Label, VarSet>,
    exited: EntitySet<Label>,
    changed: bool,
}

impl Liveness {
    /// A use of a variable counts as a use of the one that `stands_for` gives.
    pub fn new(body: &Body, stands_for: impl Fn(Var) -> Option<Var>) -> Liveness {
        let mut liveness = Liveness { changed: true, ..Liveness::default() };
        liveness.before.resize(body.nodes.len());
        liveness.after.resize(body.nodes.len());
        liveness.survey(body, &body.root, true, &mut None);
        while std::mem::take(&mut liveness.changed) {
            liveness.at_entry = liveness.seq(body, &body.root, VarSet::default(), &stands_for);
        }
        liveness
    }

    /// `assigned` belongs to the innermost loop. Tells whether control can get from the start to the end.
    fn survey(&mut self, body: &Body, seq: &[NodeId], mut is_reached: bool, assigned: &mut Option<VarSet>) -> bool {
        for node in seq.iter().map(|&id| &body.nodes[id]) {
            for assigned in assigned.iter_mut() {
                for &var in node.defs().iter() {
                    assigned.insert(var);
                }
            }
            is_reached = match node.op {
                Op::Exit(label) if is_reached => {
                    self.exited.insert(label);
                    false
                }
                Op::Block(label) => {
                    self.survey(body, &node.regions[0], is_reached, assigned) || self.exited.contains(label)
                }
                Op::Loop(label) => {
                    let mut own = Some(VarSet::default());
                    self.survey(body, &node.regions[0], is_reached, &mut own);
                    self.assigned[label] = own.unwrap_or_default();
                    for assigned in assigned.iter_mut() {
                        assigned.add_all(&self.assigned[label]);
                    }
                    self.exited.contains(label)
                }
                _ => {
                    let open_ends =
                        node.regions.iter().filter(|region| self.survey(body, region, is_reached, assigned)).count();
                    if matches!(node.op, Op::If | Op::Switch(_)) {
                        open_ends > 0
                    } else {
                        is_reached && !node.op.diverges()
                    }
                }
            };
        }
        is_reached
    }

    /// At the start of a region of the node.
    pub fn entering(&self, node: NodeId, region: &[NodeId]) -> &VarSet {
        region.first().map_or(&self.after[node], |&first| &self.before[first])
    }

    fn seq(
        &mut self,
        body: &Body,
        seq: &[NodeId],
        mut live: VarSet,
        stands_for: &impl Fn(Var) -> Option<Var>,
    ) -> VarSet {
        for &id in seq.iter().rev() {
            let node = &body.nodes[id];
            let after = if node.op.diverges() { VarSet::default() } else { live };
            live = match node.op {
                Op::Exit(label) => self.at_exit[label].clone(),
                Op::Next(label) => self.at_header[label].clone(),
                Op::Block(label) => {
                    self.at_exit[label] = after.clone();
                    self.seq(body, &node.regions[0], after.clone(), stands_for)
                }
                Op::Loop(label) => {
                    self.at_exit[label] = after.clone();
                    // What passes through untouched is live at the header, which saves a pass for each level.
                    if self.exited.contains(label) {
                        self.at_header[label].add_all(&after.without(&self.assigned[label]));
                    }
                    let header = self.seq(body, &node.regions[0], self.at_header[label].clone(), stands_for);
                    self.changed |= header != self.at_header[label];
                    self.at_header[label] = header.clone();
                    header
                }
                _ => {
                    let mut live =
                        if matches!(node.op, Op::If | Op::Switch(_)) { VarSet::default() } else { after.clone() };
                    for &var in node.defs().iter() {
                        live.remove(var);
                    }
                    for region in &node.regions {
                        live.add_all(&self.seq(body, region, after.clone(), stands_for));
                    }
                    for var in node.uses().iter().filter_map(|&var| stands_for(var)) {
                        live.insert(var);
                    }
                    live
                }
            };
            (self.before[id], self.after[id]) = (live.clone(), after);
        }
        live
    }
}

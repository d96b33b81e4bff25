//! Splits each variable that is assigned more than once into *webs*: the sets of assignments that some read cannot
//! tell apart. Each web is a variable of its own, so `x = "12"; x = x.toInteger()` leaves an integer, and the null of
//! `local x; x = 1` reaches nothing.

use cranelift_entity::{EntityRef, SecondaryMap};
use meguru_cir::ir::{Body, Label, Node, NodeId, Op, Var, VarSet};
use petgraph::unionfind::UnionFind;
use rustc_hash::FxHashMap;
use std::ops::Range;

/// Gives the variable of the source that each web is a part of.
pub fn split_variables(body: &mut Body) -> SecondaryMap<Var, Option<Var>> {
    let numbering = Numbering::new(body);
    if numbering.assigned_by.is_empty() {
        return SecondaryMap::new();
    }
    let mut search = Search {
        body,
        numbering: &numbering,
        webs: UnionFind::new(body.vars.len()),
        read: FxHashMap::default(),
        at_exits: FxHashMap::default(),
        at_turn_ends: FxHashMap::default(),
        guarded: Vec::new(),
        has_grown: true,
    };
    while std::mem::take(&mut search.has_grown) {
        search.seq(&body.root, &mut VarSet::default());
    }
    let Search { webs, read, .. } = search;
    let web_of = |assignment: Var| Var::new(webs.find(assignment.index()));
    for (&id, &assignment) in &numbering.assigned_by {
        body.nodes[id].dst = Some(web_of(assignment));
    }
    for ((id, position), assignment) in read {
        body.nodes[id].args[position] = web_of(assignment);
    }
    numbering.part_of
}

/// A new variable for each assignment.
#[derive(Default)]
struct Numbering {
    assignments_of: SecondaryMap<Var, Range<u32>>,
    assigned_by: FxHashMap<NodeId, Var>,
    part_of: SecondaryMap<Var, Option<Var>>,
}

impl Numbering {
    fn new(body: &mut Body) -> Numbering {
        let mut assigners = SecondaryMap::<Var, Vec<NodeId>>::new();
        let mut stays_whole: VarSet = body.params.iter().copied().collect();
        body.walk(|id, node| {
            if let Some(dst) = node.dst {
                assigners[dst].push(id);
            }
            // What a handler assigns goes on along every way out of its region.
            if let (Op::Cleanup(_), [_, handler]) = (&node.op, &node.regions[..]) {
                body.walk_seq(handler, &mut |_, node| stays_whole.extend(node.dst));
            }
        });
        let mut numbering = Numbering::default();
        for (var, assigners) in assigners.iter().filter(|(var, ids)| ids.len() > 1 && !stays_whole.contains(*var)) {
            let first = body.vars.len() as u32;
            for &id in assigners {
                let assignment = body.vars.push(body.vars[var]);
                numbering.assigned_by.insert(id, assignment);
                numbering.part_of[assignment] = Some(var);
            }
            numbering.assignments_of[var] = first..body.vars.len() as u32;
        }
        numbering
    }
}

/// Follows the assignments that may still be current.
struct Search<'b> {
    body: &'b Body,
    numbering: &'b Numbering,
    webs: UnionFind<usize>,
    /// An assignment that reaches each operand.
    read: FxHashMap<(NodeId, usize), Var>,
    at_exits: FxHashMap<Label, VarSet>,
    at_turn_ends: FxHashMap<Label, VarSet>,
    /// For each enclosing region with a handler, the assignments that may be current when it is left.
    guarded: Vec<VarSet>,
    /// The end of some turn has more than its start was given.
    has_grown: bool,
}

impl Search<'_> {
    fn seq(&mut self, seq: &[NodeId], current: &mut VarSet) {
        let body = self.body;
        for &id in seq {
            let node = &body.nodes[id];
            for (position, &var) in node.uses().iter().enumerate() {
                if let Some(assignment) = self.unite(var, current) {
                    self.read.insert((id, position), assignment);
                }
            }
            self.node(id, node, current);
        }
    }

    /// One assignment then stands for all that reach the read.
    fn unite(&mut self, var: Var, current: &mut VarSet) -> Option<Var> {
        let reaching = current.take_range(self.numbering.assignments_of[var].clone());
        let first = reaching.iter().next()?;
        for other in reaching.iter() {
            self.webs.union(first.index(), other.index());
        }
        current.insert(first);
        Some(first)
    }

    fn assign(&mut self, id: NodeId, current: &mut VarSet) {
        let Some((var, &assignment)) = self.body.nodes[id].dst.zip(self.numbering.assigned_by.get(&id)) else { return };
        current.take_range(self.numbering.assignments_of[var].clone());
        current.insert(assignment);
        if let Some(guarded) = self.guarded.last_mut() {
            guarded.insert(assignment);
        }
    }

    fn node(&mut self, id: NodeId, node: &Node, current: &mut VarSet) {
        match (&node.op, &node.regions[..]) {
            (&Op::Exit(label), _) => self.at_exits.entry(label).or_default().add_all(&std::mem::take(current)),
            (&Op::Next(label), _) => self.end_turn(label, &std::mem::take(current)),
            (op, _) if op.diverges() => *current = VarSet::default(),
            (_, []) => self.assign(id, current),
            (&Op::Block(label), [region]) => {
                self.seq(region, current);
                current.add_all(&self.at_exits.remove(&label).unwrap_or_default());
            }
            (&(Op::Loop(label) | Op::For(label)), [turn]) => self.repeat(id, label, turn, current),
            (Op::Try | Op::Cleanup(_), [guarded, handler]) => self.handle(id, guarded, handler, current),
            (op, regions) => {
                let before = if matches!(op, Op::Contended) { current.clone() } else { std::mem::take(current) };
                for region in regions {
                    let mut after = before.clone();
                    self.seq(region, &mut after);
                    current.add_all(&after);
                }
            }
        }
    }

    fn repeat(&mut self, id: NodeId, label: Label, turn: &[NodeId], current: &mut VarSet) {
        current.add_all(self.at_turn_ends.entry(label).or_default());
        let mut at_end = current.clone();
        self.assign(id, &mut at_end);
        self.seq(turn, &mut at_end);
        self.end_turn(label, &at_end);
        // Only a `for` ends of itself.
        if matches!(self.body.nodes[id].op, Op::Loop(_)) {
            *current = VarSet::default();
        }
        current.add_all(&self.at_exits.remove(&label).unwrap_or_default());
    }

    fn end_turn(&mut self, label: Label, current: &VarSet) {
        let known = self.at_turn_ends.entry(label).or_default();
        self.has_grown |= current.without(known) != VarSet::default();
        known.add_all(current);
    }

    fn handle(&mut self, id: NodeId, guarded: &[NodeId], handler: &[NodeId], current: &mut VarSet) {
        self.guarded.push(current.clone());
        self.seq(guarded, current);
        let mut in_handler = self.guarded.pop().expect("pushed above");
        if let Some(outer) = self.guarded.last_mut() {
            outer.add_all(&in_handler);
        }
        self.assign(id, &mut in_handler);
        self.seq(handler, &mut in_handler);
        if matches!(self.body.nodes[id].op, Op::Try) {
            current.add_all(&in_handler);
        }
    }
}

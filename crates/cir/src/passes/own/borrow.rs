//! Finds the variables that need no count, because something else holds their value for as long as they are used.
//!
//! Nodes are numbered in order, so that everything which can run between an assignment and a use lies in one interval.
//! A value read from a place can be borrowed if nothing in its interval may overwrite such a place or suspend. The
//! owned variable at the root of the borrow is then kept alive in its stead.

use crate::ir::{Body, Node, NodeId, Op, Var};
use crate::module::{Function, Module};
use crate::passes::{Effects, effects, is_load};
use crate::types::Shape;
use cranelift_entity::{EntitySet, SecondaryMap};

#[derive(Default)]
pub struct Roots {
    /// For each variable, the owned one that a use of it keeps alive.
    pub of: SecondaryMap<Var, Option<Var>>,
    /// Those whose value is their root's own, and not a part of it.
    whole: EntitySet<Var>,
}

impl Roots {
    /// The owned variable whose count a consuming use can take.
    pub fn owner(&self, var: Var) -> Option<Var> {
        self.of[var].filter(|&root| root == var || self.whole.contains(var))
    }
}

/// The groups of places that a load reads, or none if what it reads never changes.
pub fn place(module: &Module, body: &Body, load: &Node) -> u64 {
    let types = &module.facts.types;
    let is_mutable = |&atom| matches!(types.shape(atom), Shape::Instance(_) | Shape::Cell { .. });
    match load.op {
        Op::Load(key) if types.atoms_of(body.ty(load.args[0])).iter().any(is_mutable) => effects::field_group(key),
        Op::Builtin(builtin, _) if builtin.name == "pool_add" => 0,
        Op::Element | Op::Builtin(..) => effects::array_groups(module, body, load.args[0]),
        _ => 0,
    }
}

struct Timeline<'b> {
    module: &'b Module<'b>,
    own: Effects,
    body: &'b Body,
    nodes: Vec<&'b Node>,
    /// The open loops: where each starts, and the variables from outside that it uses.
    loops: Vec<(usize, Vec<Var>)>,
    assignments: SecondaryMap<Var, Vec<usize>>,
    last_use: SecondaryMap<Var, usize>,
    /// Where the region ends that first assigns each variable.
    scope_end: SecondaryMap<Var, usize>,
    overwrites: [Vec<usize>; 64],
    suspensions: Vec<usize>,
    /// The parts that are read just before their whole is given up for reuse.
    taken_out: EntitySet<Var>,
}

impl<'b> Timeline<'b> {
    fn seq(&mut self, seq: &[NodeId]) {
        let (body, mut declared) = (self.body, Vec::new());
        for (index, node) in seq.iter().map(|&id| &body.nodes[id]).enumerate() {
            self.nodes.push(node);
            let now = self.nodes.len();
            for &var in node.uses() {
                self.last_use[var] = now;
                let assigned = self.assignments[var].first().copied().unwrap_or(0);
                let outermost = self.loops.partition_point(|open| open.0 < assigned);
                self.loops.get_mut(outermost).into_iter().for_each(|open| open.1.push(var));
            }
            declared.extend(node.defs().iter().filter(|&&var| self.assignments[var].is_empty()));
            node.defs().iter().for_each(|&var| self.assignments[var].push(now));
            let groups = effects::of_node(self.module, self.own, body, node).overwrites;
            (0..64)
                .take_while(|group| groups >> group != 0)
                .filter(|group| groups >> group & 1 != 0)
                .for_each(|group| self.overwrites[group].push(now));
            if effects::is_suspension(self.module, self.own, body, node) {
                self.suspensions.push(now);
            }
            if let (Op::Spent, Some(_)) = (&node.op, node.dst) {
                super::count::parts_read_before(body, seq, index)
                    .for_each(|(_, _, part)| _ = self.taken_out.insert(part));
            }
            let is_loop = matches!(node.op, Op::Loop(_));
            self.loops.extend(is_loop.then_some((now, Vec::new())));
            node.regions.iter().for_each(|region| self.seq(region));
            for var in self.loops.pop_if(|_| is_loop).into_iter().flat_map(|open| open.1) {
                self.last_use[var] = self.nodes.len();
            }
        }
        declared.into_iter().for_each(|var: Var| self.scope_end[var] = self.nodes.len());
    }

    /// The one root that all values of the variable come from, and the places on the way. A variable that is assigned
    /// again, as a cursor in a list is, qualifies if each value is read from that root or from its own last value.
    fn sources(&self, var: Var, roots: &Roots, places: &SecondaryMap<Var, u64>) -> Option<(Option<Var>, u64)> {
        let (start, mut root, mut groups) = (self.assignments[var][0], None, 0);
        for &time in &self.assignments[var] {
            // The root is only known to have a value where the first assignment has been passed.
            if time > self.scope_end[var] {
                return None;
            }
            let mut load = self.nodes[time - 1];
            loop {
                if !is_load(&load.op) {
                    return None;
                }
                groups |= place(self.module, self.body, load);
                let Some(&whole) = load.args.first().filter(|&&whole| whole != var && self.body.ty(whole).is_counted())
                else {
                    break;
                };
                match self.assignments[whole][..] {
                    [only] if only > start => load = self.nodes[only - 1],
                    [first, ..] if first > start => return None,
                    _ if (root.is_some() || time > start)
                        && roots.of[whole].is_some_and(|other| Some(other) != root) =>
                    {
                        return None;
                    }
                    _ => {
                        (root, groups) = (root.or(roots.of[whole]), groups | places[whole]);
                        break;
                    }
                }
            }
        }
        Some((root, groups))
    }
}

pub fn infer(module: &Module, function: &mut Function, consumed: &EntitySet<Var>) -> Roots {
    let body = &function.body;
    let (nodes, loops, assignments, last_use, scope_end, suspensions, taken_out) = Default::default();
    let overwrites = std::array::from_fn(|_| Vec::new());
    let mut timeline = Timeline {
        module,
        own: function.summary.effects,
        body,
        nodes,
        loops,
        assignments,
        last_use,
        scope_end,
        overwrites,
        suspensions,
        taken_out,
    };
    timeline.seq(&body.root);

    let mut roots = Roots::default();
    let (mut borrowed, mut places) = (EntitySet::<Var>::new(), SecondaryMap::<Var, u64>::new());
    for (var, info) in body.vars.iter() {
        roots.of[var] = (info.ty.is_counted() || info.ty.may_be(crate::types::Type::SPARE_CELL)).then_some(var);
    }
    for (&param, _) in body.params.iter().zip(&function.summary.owned).filter(|(_, owned)| !**owned) {
        roots.of[param] = None;
        borrowed.insert(param);
    }
    for (node, now) in
        timeline.nodes.iter().zip(1..).filter(|(node, _)| {
            if module.options.optimize { is_load(&node.op) } else { node.op.is_builtin("pool_add") }
        })
    {
        let Some(var) = node.dst.filter(|&var| timeline.assignments[var][0] == now && roots.of[var].is_some()) else {
            continue;
        };
        let Some((root, groups)) = timeline.sources(var, &roots, &places) else { continue };
        let end = timeline.last_use[var].max(timeline.assignments[var].last().copied().unwrap_or(0));
        let during =
            |times: &[usize]| times.get(times.partition_point(|&time| time <= now)).is_some_and(|&time| time <= end);
        let is_threatened = during(&timeline.suspensions)
            || root.is_some_and(|root| during(&timeline.assignments[root]))
            || (0..64).any(|group| groups >> group & 1 != 0 && during(&timeline.overwrites[group]));
        let is_cursor = |var: Var| timeline.assignments[var].len() > 1;
        let is_part = is_cursor(var)
            || matches!(node.op, Op::Load(_)) && !(is_cursor(node.args[0]) && borrowed.contains(node.args[0]));
        // Taking a count at once lets the root go, so that the value can be unique by the time it is consumed.
        let outlives_root =
            root.is_some() && groups == 0 && is_part && (consumed.contains(var) || timeline.taken_out.contains(var));
        if !is_threatened && !outlives_root {
            (roots.of[var], places[var]) = (root, groups);
            borrowed.insert(var);
            if matches!(node.op, Op::Copy) && !is_cursor(var) && roots.owner(node.args[0]).is_some() {
                roots.whole.insert(var);
            }
        }
    }
    borrowed.iter().for_each(|var| function.body.vars[var].borrowed = true);
    roots
}

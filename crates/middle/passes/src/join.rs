//! JoinIR: each loop becomes a step function over its carriers, and each merge a continuation. A parameter is a
//! variable that the region assigns and that is live where control arrives, so values now travel only on jumps.

use super::Pass;
use crate::module::{Module, Scc};
use cranelift_entity::SecondaryMap;
use meguru_cir::ir::{Body, Builder, Emit, Family, Label, Liveness, NodeId, Op, Seq, Var, VarSet, Vars};
use std::ops::Range;

pub const PASS: Pass = Pass { name: "joinir", consumes: &[Family::Structured], produces: &[Family::Join], run };

fn run(_: &Module, scc: &mut Scc) {
    for function in &mut scc.functions {
        join(&mut function.body);
        if let Some(resumption) = &mut function.resumption {
            join(resumption);
        }
    }
}

struct Joiner {
    liveness: Liveness,
    /// Nodes are numbered in order, so a region assigns a variable if one of these numbers is in its extent.
    assignments: SecondaryMap<Var, Vec<usize>>,
    extents: SecondaryMap<NodeId, Range<usize>>,
    /// The continuation of each block and loop, and the step function of each loop, with their parameters.
    exits: SecondaryMap<Label, Vars>,
    steps: SecondaryMap<Label, Option<(Label, Vars)>>,
}

fn join(body: &mut Body) {
    let (assignments, extents, exits, steps) = Default::default();
    let mut joiner = Joiner { liveness: Liveness::new(body, Some), assignments, extents, exits, steps };
    joiner.number(body, &body.root, &mut 0);
    body.rebuild(|builder, root| joiner.seq(builder, root).0);
}

impl Joiner {
    fn number(&mut self, body: &Body, seq: &[NodeId], next: &mut usize) {
        for &id in seq {
            let (node, start) = (&body.nodes[id], *next);
            *next += 1;
            for &var in node.defs().iter() {
                self.assignments[var].push(start);
            }
            if let Op::Entry(_) = node.op {
                for var in self.liveness.after[id].iter() {
                    self.assignments[var].push(start);
                }
            }
            for region in node.regions.iter() {
                self.number(body, region, next);
            }
            self.extents[id] = start..*next;
        }
    }

    fn assigned_in(&self, id: NodeId, live: &VarSet) -> Vars {
        let extent = &self.extents[id];
        let is_assigned = |&var: &Var| {
            let times = &self.assignments[var];
            times.get(times.partition_point(|&time| time < extent.start)).is_some_and(|&time| time < extent.end)
        };
        live.iter().filter(is_assigned).collect()
    }

    /// Also tells whether control reaches the end.
    fn seq(&mut self, builder: &mut Builder, seq: Seq) -> (Seq, bool) {
        let mut goes_on = true;
        let code = builder.region(|builder| {
            for id in seq {
                builder.locate(id);
                goes_on = self.node(builder, id);
            }
        });
        (code, goes_on)
    }

    /// Makes a region that runs to its end jump instead.
    fn close(builder: &mut Builder, (mut code, goes_on): (Seq, bool), target: Label, args: &[Var]) -> Seq {
        if goes_on {
            code.extend(builder.region(|builder| builder.act(Op::Jump(target), args)));
        }
        code
    }

    fn node(&mut self, builder: &mut Builder, id: NodeId) -> bool {
        let mut regions = builder.take_regions(id);
        match builder.body.nodes[id].op {
            Op::Block(label) => {
                self.exits[label] = self.assigned_in(id, &self.liveness.after[id]);
                let code = self.seq(builder, regions.remove(0));
                let code = Self::close(builder, code, label, &self.exits[label]);
                builder.push(Op::Join(label), None, &self.exits[label], vec![code]);
            }
            Op::Loop(label) => {
                let (step, carriers) = (builder.label(), self.assigned_in(id, &self.liveness.before[id]));
                self.exits[label] = self.assigned_in(id, &self.liveness.after[id]);
                self.steps[label] = Some((step, carriers.clone()));
                let turn = self.seq(builder, regions.remove(0));
                let turn = Self::close(builder, turn, step, &carriers);
                let code = builder.region(|builder| _ = builder.push(Op::Step(step), None, &carriers, vec![turn]));
                builder.push(Op::Join(label), None, &self.exits[label], vec![code]);
            }
            Op::Exit(label) => builder.act(Op::Jump(label), &self.exits[label]),
            Op::Next(label) => {
                for (step, carriers) in self.steps[label].iter() {
                    builder.act(Op::Jump(*step), carriers);
                }
            }
            Op::If | Op::Switch(_) => {
                let branches: Vec<(Seq, bool)> = regions.into_iter().map(|region| self.seq(builder, region)).collect();
                let open_ends = branches.iter().filter(|branch| branch.1).count();
                if open_ends <= 1 {
                    builder.body.nodes[id].regions = branches.into_iter().map(|branch| branch.0).collect();
                    builder.keep(id);
                    return open_ends == 1;
                }
                let (merge, params) = (builder.label(), self.assigned_in(id, &self.liveness.after[id]));
                builder.body.nodes[id].regions =
                    branches.into_iter().map(|branch| Self::close(builder, branch, merge, &params)).collect();
                builder.push(Op::Join(merge), None, &params, vec![vec![id]]);
            }
            _ => {
                builder.body.nodes[id].regions = regions.into_iter().map(|edge| self.seq(builder, edge).0).collect();
                if let Op::Entry(_) = builder.body.nodes[id].op {
                    builder.body.nodes[id].args = self.liveness.after[id].iter().collect();
                }
                builder.keep(id);
            }
        }
        !builder.body.diverges(&builder.out)
    }
}

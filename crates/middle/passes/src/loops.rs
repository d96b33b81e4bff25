//! Finds the facts of each loop, and turns the `for` loops over generators that were not fused into resumptions.

use super::{Effects, Pass, effects};
use crate::module::{Module, Scc};
use cranelift_entity::SecondaryMap;
use meguru_abi::BuiltinId;
use meguru_base::{Span, Sym};
use meguru_cir::ir::{BinaryOp, Body, Emit, Family, Label, NodeId, Op, Var};
use meguru_cir::types::Type;

pub const PASS: Pass = Pass { name: "loops", consumes: &[Family::Loop], produces: &[], run };

/// Why control does not stay inside a loop.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ControlAware {
    ExitsOuterRegion,
    Returns,
    ResumesGenerator,
    Waits,
    Yields,
    UsesContinuation,
}

#[derive(Clone, Debug)]
pub struct LoopFacts {
    pub span: Span,
    /// An index into the function's loops.
    pub parent: Option<usize>,
    pub depth: usize,
    /// None for a plain loop.
    pub control_aware: Option<ControlAware>,
    /// The named variables from outside that it assigns.
    pub carriers: Vec<Sym>,
    /// The carrier that only ever changes by adding or subtracting.
    pub induction: Option<Sym>,
}

fn run(module: &Module, scc: &mut Scc) {
    for function in &mut scc.functions {
        let (declared_at, label_depths, stepped_from) = Default::default();
        let mut survey = Survey {
            module,
            own: function.summary.effects,
            body: &function.body,
            loops: Vec::new(),
            open: Vec::new(),
            declared_at,
            label_depths,
            stepped_from,
        };
        survey.seq(&function.body.root);
        function.loops = survey.loops;
        function.body.rewrite(|builder, id| {
            let node = &builder.body.nodes[id];
            let (&Op::Each(label), Some(element), Some(&generator)) = (&node.op, node.dst, node.args.first()) else {
                return builder.keep(id);
            };
            let body = builder.take_regions(id).remove(0);
            let turn = builder.region(|builder| {
                let next = builder.typed(
                    Op::builtin(BuiltinId::GENERATOR_NEXT),
                    &[generator],
                    builder.body.ty(element).with(Type::END),
                );
                let ended = builder.typed(Op::Test(Type::END), &[next], Type::BOOL);
                builder.exit_if(ended, true, label);
                builder.set(element, Op::Copy, &[next]);
                builder.out.extend(body);
            });
            builder.push(Op::Loop(label), None, &[], vec![turn]);
        });
    }
}

struct Survey<'m> {
    module: &'m Module<'m>,
    own: Effects,
    body: &'m Body,
    loops: Vec<LoopFacts>,
    /// The loops around the current node, outermost first.
    open: Vec<usize>,
    /// How many loops were open where each variable was first assigned, and inside each labelled region.
    declared_at: SecondaryMap<Var, Option<usize>>,
    label_depths: SecondaryMap<Label, usize>,
    /// The variable that each sum or difference starts from.
    stepped_from: SecondaryMap<Var, Option<Var>>,
}

impl Survey<'_> {
    /// Marks the open loops from this depth inwards.
    fn mark(&mut self, from: usize, reason: ControlAware) {
        for &index in self.open[from..].iter().rev() {
            let known = &mut self.loops[index].control_aware;
            *known = (*known).max(Some(reason));
        }
    }

    fn seq(&mut self, seq: &[NodeId]) {
        for node in seq.iter().map(|&id| &self.body.nodes[id]) {
            let is_loop = matches!(node.op, Op::Loop(_) | Op::Each(_));
            if is_loop {
                let (parent, depth) = (self.open.last().copied(), self.open.len() + 1);
                self.open.push(self.loops.len());
                self.loops.push(LoopFacts {
                    span: node.span,
                    parent,
                    depth,
                    control_aware: None,
                    carriers: Vec::new(),
                    induction: None,
                });
            }
            let effects = effects::of_node(self.module, self.own, self.body, node);
            match node.op {
                Op::Block(label) | Op::Loop(label) | Op::Each(label) => self.label_depths[label] = self.open.len(),
                Op::Exit(label) | Op::Next(label) => {
                    self.mark(self.label_depths[label], ControlAware::ExitsOuterRegion)
                }
                Op::Return => self.mark(0, ControlAware::Returns),
                Op::Yield(_) => self.mark(0, ControlAware::Yields),
                Op::Integer(BinaryOp::Add | BinaryOp::Sub) => {
                    if let Some(dst) = node.dst {
                        self.stepped_from[dst] = Some(node.subject());
                    }
                }
                _ if effects.shifts || node.op.is_builtin(BuiltinId::CONTINUATION_RESUME) => {
                    self.mark(0, ControlAware::UsesContinuation)
                }
                _ if effects.waits => self.mark(0, ControlAware::Waits),
                _ => {}
            }
            if let Op::Each(_) = node.op {
                self.mark(self.open.len() - 1, ControlAware::ResumesGenerator);
            }
            if let Some((dst, name)) = node.dst.and_then(|dst| Some((dst, self.body.vars[dst].name?))) {
                let declared = (*self.declared_at[dst].get_or_insert(self.open.len())).min(self.open.len());
                let is_step = node.args.first().is_some_and(|&value| self.stepped_from[value] == Some(dst))
                    || self.stepped_from[dst] == Some(dst);
                for &index in &self.open[declared..] {
                    let facts = &mut self.loops[index];
                    if !facts.carriers.contains(&name) {
                        facts.carriers.push(name);
                        facts.induction = if is_step { Some(name) } else { facts.induction };
                    } else if !is_step && facts.induction == Some(name) {
                        facts.induction = None;
                    }
                }
            }
            for region in node.regions.iter() {
                self.seq(region);
            }
            if is_loop {
                self.open.pop();
            }
        }
    }
}

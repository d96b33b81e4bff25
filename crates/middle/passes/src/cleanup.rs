//! The cleanup normalizer. Each way out of a region with handlers notes its signal in a tag and goes to one entry.
//! The handlers follow, once, and then one dispatch gives the signal again.

use super::Pass;
use super::loopform::Regions;
use crate::module::{Decision, Module, Scc};
use meguru_base::Span;
use meguru_cir::ir::{BinaryOp, Builder, Emit, Label, Literal, NodeId, Op, Seq, Signal, SignalKind, Var};
use meguru_cir::types::Type;
use std::collections::BTreeSet;

pub const PASS: Pass = Pass { name: "normalize-cleanup", consumes: &[], produces: &[], run };

struct Entry {
    label: Label,
    tag: Var,
    /// The signals that leave the region, numbered by their position.
    signals: Vec<Signal>,
}

struct Normalizer<'b> {
    builder: &'b mut Builder,
    is_direct: bool,
    given: BTreeSet<Signal>,
    /// Of the innermost region with handlers.
    entry: Option<Entry>,
    decisions: &'b mut Vec<(Span, Decision)>,
}

impl Emit for Normalizer<'_> {
    fn builder(&mut self) -> &mut Builder {
        self.builder
    }
}

impl Regions for Normalizer<'_> {
    fn given(&mut self) -> &mut BTreeSet<Signal> {
        &mut self.given
    }

    fn is_direct(&self) -> bool {
        self.is_direct
    }
}

fn run(module: &Module, scc: &mut Scc) {
    for function in &mut scc.functions {
        if function.body.nodes.values().any(|node| matches!(node.op, Op::LoopEnd) && !node.regions[0].is_empty()) {
            function.body.rebuild(|builder, root| {
                let is_direct = !module.options.loop_signal_ir;
                Normalizer {
                    builder,
                    is_direct,
                    given: BTreeSet::new(),
                    entry: None,
                    decisions: &mut function.decisions,
                }
                .region(|this| this.seq(root))
            });
        }
    }
}

impl Normalizer<'_> {
    fn seq(&mut self, seq: Seq) {
        for id in seq {
            self.locate(id);
            match self.builder.body.nodes[id].op {
                Op::Signal(signal) => self.route(signal),
                Op::LoopBegin(label) => self.rebuild_region(id, label),
                Op::Block(label) | Op::Loop(label) => {
                    let turn = self.take_regions(id).remove(0);
                    self.plain_region(label, SignalKind::Break, |this| this.seq(turn));
                }
                _ => {
                    self.map_regions(id, |this, region| this.region(|this| this.seq(region)));
                    self.keep(id);
                }
            }
        }
    }

    fn route(&mut self, signal: Signal) {
        let routed = self
            .entry
            .as_ref()
            .and_then(|entry| Some((entry.label, entry.tag, entry.signals.binary_search(&signal).ok()?)));
        let Some((entry, tag, number)) = routed else { return self.signal(signal.kind, signal.target) };
        self.set(tag, Op::Const(Literal::Int(number as i64)), &[]);
        self.signal(SignalKind::Break, entry);
    }

    fn rebuild_region(&mut self, id: NodeId, label: Label) {
        let parts = self.take_regions(id).remove(0);
        let (turn, handlers) = (self.take_regions(parts[0]).remove(0), self.take_regions(parts[2]).remove(0));
        let Op::LoopBranch(signals) = self.builder.body.nodes[parts[1]].op.clone() else {
            unreachable!("a region has a dispatch")
        };
        self.plain_region(label, SignalKind::Break, |this| {
            if handlers.is_empty() {
                return this.seq(turn);
            }
            if signals.len() > 1 {
                this.decisions.push((this.builder.span, Decision::RegionKeptSignal));
            }
            // A payload waits while the handlers run, whichever way the region was left.
            for payload in this.builder.body.nodes[parts[2]].args.clone() {
                this.builder.body.vars[payload].ty = this.builder.body.ty(payload).with(Type::UNSET);
                this.set(payload, Op::Unset, &[]);
            }
            let (entry, tag) = (this.label(), this.builder.body.new_var(Type::INT));
            let outer = this.entry.replace(Entry { label: entry, tag, signals: signals.clone() });
            this.plain_region(entry, SignalKind::Break, |this| this.seq(turn));
            this.entry = outer;
            this.seq(handlers);
            let Some((&last, others)) = signals.split_last() else { return this.act(Op::Unreachable, &[]) };
            for (&signal, number) in others.iter().zip(0..) {
                let number = this.int(number);
                let was_given = this.typed(Op::Integer(BinaryOp::Eq), &[tag, number], Type::BOOL);
                this.if_else(was_given, |this| this.route(signal), |_| {});
            }
            this.route(last);
        });
    }
}

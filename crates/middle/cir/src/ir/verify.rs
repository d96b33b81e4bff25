//! The rules that a body obeys between passes:
//!
//! - it has only nodes of the families that its stage allows, so no `yield` remains after `suspend`;
//! - each variable that is read is assigned somewhere;
//! - each jump or signal names a region around it, and passes as many values as that takes;
//! - a LoopForm region is a turn, a dispatch and an end; the turn always ends in a signal, and the dispatch lists it;
//! - in JoinIR, values merge only at continuations: no two branches run on into what follows;
//! - the dispatch of a state machine covers each state that is saved.

use super::{Body, Family, Label, NodeId, Op, Signal, Var};
use cranelift_entity::SecondaryMap;
use meguru_base::Span;

#[derive(Debug, PartialEq, Eq)]
pub enum Violation {
    FamilyNotAllowed(Family),
    NeverAssigned(Var),
    NoEnclosingRegion(Label),
    JumpArity { target: Label, wanted: usize, given: usize },
    MalformedRegion(Label),
    TurnWithoutSignal(Label),
    SignalNotDispatched(Signal),
    HandlerNotNormalized,
    MergeWithoutContinuation,
    StateNotDispatched(u32),
}

/// The first rule alone, which is cheap enough for every compilation.
pub fn verify_families(body: &Body, allowed: &[Family]) -> Vec<(Span, Violation)> {
    let (allowed, mut found) = (allowed.iter().fold(0u32, |set, &family| set | 1 << family as u32), Vec::new());
    body.walk(|_, node| {
        if allowed & 1 << node.op.family() as u32 == 0 {
            found.push((node.span, Violation::FamilyNotAllowed(node.op.family())));
        }
    });
    found
}

/// `handlers_remain` until the cleanup normalizer has run.
pub fn verify(body: &Body, allowed: &[Family], handlers_remain: bool) -> Vec<(Span, Violation)> {
    let mut verifier = Verifier {
        body,
        allowed,
        handlers_remain,
        assignments: body.def_counts(),
        enclosing: SecondaryMap::new(),
        dispatched: None,
        found: verify_families(body, allowed),
    };
    verifier.seq(&body.root);
    verifier.states();
    verifier.found
}

struct Verifier<'b> {
    body: &'b Body,
    allowed: &'b [Family],
    handlers_remain: bool,
    assignments: SecondaryMap<Var, u32>,
    /// The number of parameters of each region around the current node.
    enclosing: SecondaryMap<Label, Option<usize>>,
    /// What the innermost LoopForm region dispatches.
    dispatched: Option<&'b [Signal]>,
    found: Vec<(Span, Violation)>,
}

impl<'b> Verifier<'b> {
    fn report(&mut self, id: NodeId, violation: Violation) {
        self.found.push((self.body.nodes[id].span, violation));
    }

    /// Whether control can reach its end.
    fn seq(&mut self, seq: &[NodeId]) -> bool {
        seq.iter().fold(true, |_, &id| self.node(id))
    }

    fn node(&mut self, id: NodeId) -> bool {
        let node = &self.body.nodes[id];
        // Until `own` starts it as unset, a variable may be read after a dispatch that none of its assignments reach.
        let is_settled = self.handlers_remain || self.allowed.contains(&Family::Ownership);
        if let Some(&var) = node.uses().iter().find(|&&var| is_settled && self.assignments[var] == 0) {
            self.report(id, Violation::NeverAssigned(var));
        }
        let defined = match node.op {
            Op::Block(label) | Op::Loop(label) | Op::Each(label) | Op::LoopBegin(label) => Some((label, 0)),
            Op::Join(label) | Op::Step(label) => Some((label, node.args.len())),
            _ => None,
        };
        if let Some((label, params)) = defined {
            self.enclosing[label] = Some(params);
        }
        match node.op {
            Op::Exit(label) | Op::Next(label) | Op::Jump(label) => self.jump(id, label, node.args.len()),
            Op::Signal(signal) => self.signal(id, signal),
            _ => {}
        }
        let open_ends = match node.op {
            Op::LoopBegin(label) => self.region(id, label),
            _ => node.regions.iter().filter(|region| self.seq(region)).count(),
        };
        let merges = match node.op {
            Op::If | Op::Switch(_) => open_ends > 1,
            _ => open_ends > 0,
        };
        if merges && self.allowed.contains(&Family::Join) {
            self.report(id, Violation::MergeWithoutContinuation);
        }
        if let Some((label, _)) = defined {
            self.enclosing[label] = None;
        }
        !node.op.diverges() && (open_ends > 0 || !matches!(node.op, Op::If | Op::Switch(_)))
    }

    fn jump(&mut self, id: NodeId, target: Label, given: usize) {
        match self.enclosing[target] {
            None => self.report(id, Violation::NoEnclosingRegion(target)),
            Some(wanted) if wanted != given => self.report(id, Violation::JumpArity { target, wanted, given }),
            Some(_) => {}
        }
    }

    fn signal(&mut self, id: NodeId, signal: Signal) {
        self.jump(id, signal.target, 0);
        // Without LoopForm for plain regions, a signal may be aimed at a block inside the innermost dispatch.
        let may_be_direct = self.allowed.contains(&Family::Structured);
        if !may_be_direct && self.dispatched.is_some_and(|signals| !signals.contains(&signal)) {
            self.report(id, Violation::SignalNotDispatched(signal));
        }
    }

    fn region(&mut self, id: NodeId, label: Label) -> usize {
        let nodes = &self.body.nodes;
        let parts: Vec<_> =
            nodes[id].regions.iter().flatten().map(|&part| (&nodes[part].op, &nodes[part].regions[..])).collect();
        let [(Op::LoopIter, [turn]), (Op::LoopBranch(signals), []), (Op::LoopEnd, [handlers])] = parts[..] else {
            self.report(id, Violation::MalformedRegion(label));
            return 0;
        };
        let outer = self.dispatched.replace(signals);
        if self.seq(turn) {
            self.report(id, Violation::TurnWithoutSignal(label));
        }
        self.dispatched = outer;
        for &signal in signals.iter().filter(|signal| signal.target != label) {
            self.signal(id, signal);
        }
        if !handlers.is_empty() && !self.handlers_remain {
            self.report(id, Violation::HandlerNotNormalized);
        }
        self.seq(handlers);
        0
    }

    fn states(&mut self) {
        let body = self.body;
        let first_dispatch = body.nodes.values().find(|node| matches!(node.op, Op::State)).and_then(|_| {
            body.root
                .iter()
                .find_map(|&id| if let Op::Dispatch(entries) = &body.nodes[id].op { Some(entries) } else { None })
        });
        let Some(entries) = first_dispatch else { return };
        body.walk(|id, node| {
            if let Op::Save { state, .. } = node.op
                && entries
                    .get(entries.partition_point(|entry| entry.0.end <= state))
                    .is_none_or(|entry| !entry.0.contains(&state))
            {
                self.report(id, Violation::StateNotDispatched(state));
            }
        });
    }
}

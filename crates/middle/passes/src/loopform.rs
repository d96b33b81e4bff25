//! Puts a function into LoopForm: each loop, block, branch and handler, and the function itself, becomes a region
//! whose turn ends in a signal. Error edges become explicit here, as `Throw` signals.

use super::{Effects, Pass, effects};
use crate::module::{Module, Scc};
use meguru_abi::BuiltinId;
use meguru_cir::ir::{
    Builder, Cleanup, Emit, Error, Family, Label, NodeId, Op, Seq, Signal, SignalKind, Surroundings, Var,
};
use meguru_cir::types::Type;
use std::collections::BTreeSet;

pub const PASS: Pass =
    Pass { name: "loopform", consumes: &[Family::Handler, Family::Structured], produces: &[Family::LoopForm], run };

/// Builds regions, and keeps track of the signals that reach the dispatch of each.
pub trait Regions: Emit {
    /// The signals given so far in the innermost region.
    fn given(&mut self) -> &mut BTreeSet<Signal>;

    /// Whether a region without handlers is a plain block or loop instead.
    fn is_direct(&self) -> bool;

    fn signal(&mut self, kind: SignalKind, target: Label) {
        self.given().insert(Signal { kind, target });
        self.act(Op::Signal(Signal { kind, target }), &[]);
    }

    /// One turn, which gives `at_end` if it gets that far, and the signals that it can give.
    fn turn(&mut self, label: Label, at_end: SignalKind, turn: impl FnOnce(&mut Self)) -> (Seq, BTreeSet<Signal>) {
        let outer = std::mem::take(self.given());
        let code = self.region(|this| {
            turn(this);
            let builder = this.builder();
            if !builder.body.diverges(&builder.out) {
                this.signal(at_end, label);
            }
        });
        let signals = std::mem::replace(self.given(), outer);
        self.given().extend(signals.iter().filter(|signal| signal.target != label));
        (code, signals)
    }

    fn finish_region(
        &mut self,
        label: Label,
        (turn, signals): (Seq, BTreeSet<Signal>),
        handlers: Seq,
        payloads: &[Var],
    ) {
        if self.is_direct() && handlers.is_empty() {
            let repeats = signals.contains(&Signal { kind: SignalKind::Next, target: label });
            self.push(if repeats { Op::Loop(label) } else { Op::Block(label) }, None, &[], vec![turn]);
            return;
        }
        let parts = self.region(|this| {
            this.push(Op::LoopIter, None, &[], vec![turn]);
            this.act(Op::LoopBranch(signals.into_iter().collect()), &[]);
            this.push(Op::LoopEnd, None, payloads, vec![handlers]);
        });
        self.push(Op::LoopBegin(label), None, &[], vec![parts]);
    }

    fn plain_region(&mut self, label: Label, at_end: SignalKind, turn: impl FnOnce(&mut Self)) {
        let turn = self.turn(label, at_end, turn);
        self.finish_region(label, turn, Seq::new(), &[]);
    }

    /// A Loop1: a region that runs once.
    fn once(&mut self, turn: impl FnOnce(&mut Self, Label)) {
        let label = self.label();
        self.plain_region(label, SignalKind::Break, |this| turn(this, label));
    }
}

/// The region that a signal leaves, and the variable that holds its payload.
#[derive(Clone, Copy)]
struct Target {
    label: Label,
    payload: Var,
}

struct Former<'b> {
    module: &'b Module<'b>,
    own: Effects,
    builder: &'b mut Builder,
    given: BTreeSet<Signal>,
    returns: Target,
    throws: Target,
    surroundings: Surroundings,
    /// What the scopes around the code keep alive.
    held: Vec<Var>,
}

impl Emit for Former<'_> {
    fn builder(&mut self) -> &mut Builder {
        self.builder
    }
}

impl Regions for Former<'_> {
    fn given(&mut self) -> &mut BTreeSet<Signal> {
        &mut self.given
    }

    fn is_direct(&self) -> bool {
        !self.module.options.loop_signal_ir
    }
}

fn run(module: &Module, scc: &mut Scc) {
    for function in &mut scc.functions {
        let summary = &function.summary;
        function.body.rebuild(|builder, root| {
            let returns = Target { label: builder.label(), payload: builder.body.new_var(summary.result) };
            let (given, surroundings, held) = Default::default();
            let mut former =
                Former { module, own: summary.effects, builder, given, returns, throws: returns, surroundings, held };
            former.region(|former| {
                let body = former.turn(returns.label, SignalKind::Break, |former| {
                    let failure = former.builder.body.new_var(Type::FAILURE);
                    let throws = former.catching(failure, |former| {
                        if summary.is_recursive {
                            former.check_stack();
                        }
                        former.seq(root);
                    });
                    former.leave(throws, true, failure);
                });
                let returned = body.1.iter().any(|signal| signal.kind == SignalKind::Return);
                former.finish_region(returns.label, body, Seq::new(), &[]);
                former.leave(returned, false, returns.payload);
            })
        });
    }
}

impl Former<'_> {
    fn check_stack(&mut self) {
        let exhausted = self.typed(Op::StackExhausted, &[], Type::BOOL);
        self.if_else(exhausted, |this| this.throw(Op::Failure(Error::stack_overflow()), &[]), |_| {});
    }

    fn leave(&mut self, is_reached: bool, fails: bool, payload: Var) {
        if is_reached { self.act(Op::Leave { fails }, &[payload]) } else { self.act(Op::Unreachable, &[]) }
    }

    /// A region that is left when `body` throws, with the failure in `failure`. Tells whether it can.
    fn catching(&mut self, failure: Var, body: impl FnOnce(&mut Self)) -> bool {
        let label = self.label();
        let outer = std::mem::replace(&mut self.throws, Target { label, payload: failure });
        let turn = self.turn(label, SignalKind::Break, body);
        self.throws = outer;
        let throws = turn.1.contains(&Signal { kind: SignalKind::Throw, target: label });
        self.finish_region(label, turn, Seq::new(), &[]);
        throws
    }

    fn attempt(&mut self, failure: Var, body: Seq, handler: impl FnOnce(&mut Self)) {
        self.once(|this, done| {
            let throws = this.catching(failure, |this| {
                this.seq(body);
                this.signal(SignalKind::Break, done);
            });
            if throws {
                handler(this);
            }
        });
    }

    fn throw(&mut self, op: Op, args: &[Var]) {
        self.set(self.throws.payload, op, args);
        self.signal(SignalKind::Throw, self.throws.label);
    }

    fn seq(&mut self, seq: Seq) {
        for id in seq {
            self.locate(id);
            self.node(id);
        }
    }

    fn node(&mut self, id: NodeId) {
        let mut regions = self.take_regions(id);
        let node = self.builder.body.nodes[id].clone();
        match (node.op, node.dst) {
            (Op::Block(label), _) => self.plain_region(label, SignalKind::Break, |this| this.seq(regions.remove(0))),
            (Op::Loop(label), _) => self.plain_region(label, SignalKind::Next, |this| {
                this.keep_held();
                this.seq(regions.remove(0));
            }),
            (Op::Unreachable, _) => {
                self.keep_held();
                self.keep(id);
            }
            (Op::Exit(label), _) => self.signal(SignalKind::Break, label),
            (Op::Next(label), _) => self.signal(SignalKind::Next, label),
            (Op::If | Op::Switch(_), _) => self.once(|this, _| {
                this.builder.body.nodes[id].regions =
                    regions.into_iter().map(|region| this.region(|this| this.seq(region))).collect();
                this.keep(id);
            }),
            (Op::Return, _) => {
                self.set(self.returns.payload, Op::Copy, &node.args);
                self.signal(SignalKind::Return, self.returns.label);
            }
            (Op::Throw, _) => self.throw(Op::Copy, &node.args),
            (Op::Expect(ty, error), Some(dst)) => {
                let passes = self.typed(Op::Test(ty), &node.args, Type::BOOL);
                let fail = |this: &mut Self| {
                    this.seq(regions.pop().unwrap_or_default());
                    this.locate(id);
                    this.throw(Op::Failure(error), &node.args);
                };
                self.if_else(passes, |_| {}, fail);
                self.set(dst, Op::Copy, &node.args);
            }
            (Op::Try, Some(failure)) => self.attempt(failure, regions.remove(0), |this| this.seq(regions.remove(0))),
            (Op::Cleanup(kind), _) => self.cleanup(kind, regions.remove(0), regions.remove(0)),
            _ => {
                if effects::of_node(self.module, self.own, &self.builder.body, &self.builder.body.nodes[id]).throws {
                    let on_error = self.region(|this| this.throw(Op::Caught, &[]));
                    let node = &mut self.builder.body.nodes[id];
                    node.regions.push(on_error);
                    node.op.surround(self.surroundings);
                }
                self.keep(id);
            }
        }
    }

    /// A path that stops the program, or loops for ever, never gets to where its scopes end.
    fn keep_held(&mut self) {
        if !self.held.is_empty() {
            self.builder.act(Op::Keep, &self.held);
        }
    }

    fn cleanup(&mut self, kind: Cleanup, body: Seq, handler: Seq) {
        let (label, outer, held_outside) = (self.label(), self.surroundings, self.held.len());
        self.surroundings.handled |= kind != Cleanup::Release;
        let kept = handler.iter().map(|&id| &self.builder.body.nodes[id]).filter(|node| matches!(node.op, Op::Keep));
        self.held.extend(kept.flat_map(|node| &node.args));
        let turn = self.turn(label, SignalKind::Break, |this| this.seq(body));
        self.held.truncate(held_outside);
        self.surroundings = Surroundings { barred: true, ..outer };
        let pending = self.throws.payload;
        let handlers = self.region(|this| {
            let failure = this.builder.body.new_var(Type::FAILURE);
            this.attempt(failure, handler, |this| {
                this.throw(Op::builtin(BuiltinId::FAILURE_REPLACE), &[failure, pending])
            });
        });
        self.surroundings = outer;
        let returns = turn.1.iter().any(|signal| signal.kind == SignalKind::Return);
        let payloads: Vec<Var> = [pending].into_iter().chain(returns.then_some(self.returns.payload)).collect();
        self.finish_region(label, turn, handlers, &payloads);
    }
}

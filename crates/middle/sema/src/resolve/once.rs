//! Code that runs once for an instance: the body of a `once` property, and the initialisers of a static box.
//!
//! A hidden field holds the state: null before an attempt, `false` during one, `true` after a success, and a tuple of
//! the thrown value after a failure. A cancelled attempt leaves null. Other tasks wait for an attempt to end.

use super::Resolver;
use meguru_abi::BuiltinId;
use meguru_base::Sym;
use meguru_cir::ir::{Cleanup, Emit, Error, ErrorKind, Literal, Member, Op, Var};
use meguru_cir::program::{BoxId, DefId, Helper};
use meguru_cir::types::{STATIC_STATE, Shape, Test, Type};

/// The instance, and the names of its hidden fields.
#[derive(Clone, Copy)]
struct Gate {
    me: Var,
    state: Sym,
    /// What other tasks wait on during an attempt.
    turn: Sym,
}

impl Resolver<'_> {
    pub(super) fn once_property(&mut self, name: Sym, compute: DefId) -> Var {
        let me = self.parameter();
        let [state, turn, result] = ["state", "turn", "result"].map(|part| Sym::from(format!("#{name} {part}")));
        let reads_itself = Error::new(ErrorKind::StateError, format!("the property `{name}` depends on itself"));
        let attempt = |this: &mut Self| {
            let value = this.value(Op::CallFunction(compute.into()), &[me]);
            this.set_field(me, result, value);
        };
        self.once(Gate { me, state, turn }, attempt, |this| this.fail(reads_itself, &[]));
        self.hidden(me, result)
    }

    /// The initialisers may use the box themselves, and then see the fields that they have set so far.
    pub(super) fn static_instance(&mut self, id: BoxId) -> Var {
        let gate = Gate { me: self.parameter(), state: STATIC_STATE.into(), turn: "#turn".into() };
        self.once(gate, |this| this.act(Op::Initialise(id), &[gate.me]), |_| {});
        self.null()
    }

    fn hidden(&mut self, me: Var, name: Sym) -> Var {
        self.value(Op::Member(Member::Get { name, inside: None }), &[me])
    }

    fn set_state(&mut self, gate: Gate, state: Literal) {
        let state = self.constant(state);
        self.set_field(gate.me, gate.state, state);
    }

    fn when(&mut self, value: Var, test: Test, then: impl FnOnce(&mut Self)) {
        let passes = self.value(Op::Is(test), &[value]);
        self.if_else(passes, then, |_| {});
    }

    fn contended(&mut self, code: impl FnOnce(&mut Self)) {
        let region = self.region(code);
        self.push(Op::Contended, None, &[], vec![region]);
    }

    /// `reentered` runs if the attempt itself comes here.
    fn once(&mut self, gate: Gate, attempt: impl FnOnce(&mut Self), reentered: impl FnOnce(&mut Self)) {
        self.block(|this, done| {
            this.contended(|this| this.wait_for_others(gate));
            let state = this.hidden(gate.me, gate.state);
            this.when(state, Test::Primitive(Type::TRUE), |this| this.act(Op::Exit(done), &[]));
            this.when(state, Test::Primitive(Type::FALSE), |this| {
                reentered(this);
                this.act(Op::Exit(done), &[]);
            });
            this.when(state, Test::AnyTuple, |this| {
                let thrown = this.value(Op::Member(Member::Position(0)), &[state]);
                this.throw(thrown);
            });
            this.set_state(gate, Literal::Bool(false));
            this.contended(|this| {
                let turn = this.call_library(Helper::BeginTurn, &[]);
                this.set_field(gate.me, gate.turn, turn);
            });
            let regions =
                vec![this.region(|this| this.attempt(gate, attempt)), this.region(|this| this.end_attempt(gate))];
            this.push(Op::Cleanup(Cleanup::Initialiser), None, &[], regions);
        });
    }

    fn wait_for_others(&mut self, gate: Gate) {
        self.repeat(|this, free| {
            let turn = this.hidden(gate.me, gate.turn);
            let waited = this.call_library(Helper::WaitForTurn, &[turn]);
            this.exit_if(waited, false, free);
        });
    }

    fn attempt(&mut self, gate: Gate, attempt: impl FnOnce(&mut Self)) {
        self.catching(attempt, |this, caught, _| {
            this.act(Op::Intrinsic(BuiltinId::FAILURE_KEEP_ORIGIN), &[caught.failure]);
            let failed = this.value(Op::Make(Shape::Tuple(1)), &[caught.thrown]);
            this.set_field(gate.me, gate.state, failed);
        });
        self.set_state(gate, Literal::Bool(true));
    }

    fn end_attempt(&mut self, gate: Gate) {
        let state = self.hidden(gate.me, gate.state);
        self.when(state, Test::Primitive(Type::FALSE), |this| this.set_state(gate, Literal::Null));
        self.contended(|this| {
            let (turn, none) = (this.hidden(gate.me, gate.turn), this.null());
            this.set_field(gate.me, gate.turn, none);
            this.call_library(Helper::EndTurn, &[turn]);
        });
    }
}

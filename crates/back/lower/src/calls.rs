//! Lowers calls and returns under the signal ABI: what can fail or suspend returns a signal beside its result.

use super::builder::{Held, Lowerer};
use super::tables::result_components;
use meguru_abi::class;
use meguru_abi::signature::{self, Effects};
use meguru_abi::{self as abi, BuiltinId};
use meguru_cir::ir::{CloneId, Error, Node, Var};
use meguru_cir::types::Repr;
use meguru_infer::Fact;
use meguru_mir::build::Build;
use meguru_mir::ir::Call;
use meguru_mir::ir::{Access, Block, Callee, Compare, Op, Places, Terminator, Ty, Value, Values};
use meguru_passes::may_suspend;

impl<'m> Lowerer<'m> {
    pub fn call(&mut self, node: &'m Node, callee: CloneId) -> Held {
        let target = self.module.function(callee).expect("a function that is called has been kept");
        let params = target.body.params.iter().map(|&param| target.body.ty(param).repr());
        let args: Values =
            node.args.iter().zip(params).flat_map(|(&arg, repr)| self.get_as(arg, repr).values).collect();
        let (function, result) =
            (self.tables.direct[callee].expect("only a frame runs a coroutine"), target.summary.result);
        self.invoke(node, Callee::Function(function).into(), &args, result_components(result), result.repr())
    }

    pub fn extern_call(&self, id: BuiltinId) -> Call {
        let builtin = &self.module.program.catalog[id];
        let writes = match builtin.params.first().map(|first| first.ty) {
            _ if builtin.effects.has(Effects::REENTERS.and(Effects::WAITS)) || id == BuiltinId::SET_FIELD => {
                Places::ALL
            }
            Some(signature::Ty::Native(class::ARRAY)) if builtin.effects.has(Effects::MUTATES) => Places::ARRAYS,
            Some(signature::Ty::Native(class::MAP)) if builtin.effects.has(Effects::MUTATES) => Places::MAPS,
            _ => Places::IMMUTABLE,
        };
        // Any other result would have to be released.
        let gives_number = matches!(builtin.result, signature::Ty::Int | signature::Ty::Float | signature::Ty::Bool);
        Call { callee: Callee::Extern(id), writes, is_removable: builtin.effects == Effects::PURE && gives_number }
    }

    /// Calls the runtime, which gives a tag and bits.
    pub fn call_extern(&mut self, id: BuiltinId, args: &[Value]) -> Held {
        Held { repr: Repr::Pair, values: self.emit(Op::Call(self.extern_call(id)), args, &[Ty::Int; 2]) }
    }

    /// Takes the node's error edge and its suspension edge, if it has them.
    pub fn invoke(&mut self, node: &'m Node, call: Call, args: &[Value], results: &[Ty], repr: Repr) -> Held {
        let held =
            |this: &mut Self, values: Values| if values.is_empty() { this.null() } else { Held { repr, values } };
        if node.regions.is_empty() {
            let values = self.emit(Op::Call(call), args, results);
            return held(self, values);
        }
        let (ok, error) = self.end_with_invoke(call, args, results);
        let mut signal = self.enter(error)[0];
        let is_barred =
            node.op.surroundings().is_some_and(|around| around.barred) && may_suspend(self.module, self.body, node);
        if !is_barred {
            if let Some(suspension) = node.regions.get(1) {
                let failed = self.unless_suspended(signal);
                self.function.blocks[error].is_cold = false;
                self.aside(suspension);
                self.enter(failed);
            }
            self.error_edge(node, signal);
            let values = self.enter(ok);
            return held(self, values);
        }
        // A handler may not be suspended: what tried to is resumed with an error, and may still give a result.
        self.merge(self.wanted(node), |this, merge| {
            let (failed, failure) = (this.unless_suspended(signal), this.new_block(&[Ty::Int], true));
            let (went_on, refused) =
                this.end_with_invoke(this.extern_call(BuiltinId::REFUSE_SUSPENSION), &[], &[Ty::Int; 2]);
            let values = this.enter(went_on);
            this.give(merge, &Held { repr: Repr::Pair, values });
            let refusal = this.enter(refused);
            this.jump(failure, &refusal);
            this.enter(failed);
            this.jump(failure, &[signal]);
            signal = this.enter(failure)[0];
            this.error_edge(node, signal);
            let values = this.enter(ok);
            let result = held(this, values);
            this.give(merge, &result);
        })
    }

    fn end_with_invoke(&mut self, call: Call, args: &[Value], results: &[Ty]) -> (Block, Block) {
        let (ok, error) = (self.new_block(results, false), self.new_block(&[Ty::Int], true));
        self.terminate(Terminator::Invoke { call, args: args.into(), edges: [ok.into(), error.into()] });
        (ok, error)
    }

    /// Goes on if the signal is a suspension. Gives the block for a failure.
    fn unless_suspended(&mut self, signal: Value) -> Block {
        let (is_suspension, failed) = (self.compare_with(Compare::Eq, signal, abi::SUSPEND), self.cold_block());
        self.guard(is_suspension, failed);
        failed
    }

    pub fn error_edge(&mut self, node: &'m Node, signal: Value) {
        self.caught = Some(signal);
        self.aside(&node.regions[0]);
    }

    pub fn caught(&mut self) -> Held {
        let (signal, site) = (self.caught.take().expect("`Caught` is on an error edge"), self.site(None));
        // Where a `shift` may leave by this edge, that is no rarity, and has no call chain.
        let traced = (!self.module.facts.get(Fact::Answers).is_never()).then(|| self.new_block(&[], false));
        if let Some(traced) = traced {
            let is_failure = self.is_pointer(signal);
            self.guard(is_failure, traced);
        }
        self.call_extern(BuiltinId::TRACE, &[signal, site]);
        if let Some(traced) = traced {
            self.finish_at(traced, &[]);
        }
        Held::new(Repr::Word, &[signal])
    }

    pub fn failure(&mut self, error: Error, operands: &[Var]) -> Held {
        let mut args: Values = [self.site(Some(error))].into_iter().collect();
        args.extend(operands.iter().flat_map(|&operand| self.get_as(operand, Repr::Pair).values));
        args.resize(5, self.int(0));
        self.call_extern(BuiltinId::FAIL, &args)
    }

    pub fn run_cancellations(&mut self) {
        let (world, run, done) = (self.world(), self.cold_block(), self.new_block(&[], false));
        let pending = self.load(world, Access::word(abi::world::CANCELLATIONS, Places::VOLATILE), Ty::Int);
        self.branch(pending, run, done);
        self.enter(run);
        self.call_extern(BuiltinId::RUN_CANCELLATIONS, &[]);
        self.jump(done, &[]);
        self.enter(done);
    }

    pub fn leave(&mut self, value: Var, fails: bool) {
        if fails {
            let failure = self.bits(value);
            return self.return_signal(failure);
        }
        let signature = &self.tables.signatures[self.id];
        let mut values =
            self.get_as(value, if signature.resumes { Repr::Pair } else { self.source.summary.result.repr() }).values;
        values.truncate(signature.results.len());
        values.extend(signature.can_fail.then(|| self.int(0)));
        self.terminate(Terminator::Return(values));
    }

    pub fn return_signal(&mut self, signal: Value) {
        let signature = &self.tables.signatures[self.id];
        let mut values: Values =
            signature.results.iter().map(|&ty| self.function.constant(ty, meguru_mir::ir::Const::Bits(0))).collect();
        if signature.resumes {
            values = [self.int(abi::TAG_SIGNAL)].into_iter().collect();
        }
        values.push(signal);
        // A function that cannot fail has a handler only for what cannot reach it.
        self.terminate(if signature.resumes || signature.can_fail {
            Terminator::Return(values)
        } else {
            Terminator::Unreachable
        });
    }
}

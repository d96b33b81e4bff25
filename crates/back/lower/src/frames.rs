//! Lowers the frames of state machines. A resumption's parameters are its frame, and the tag and bits of its value.

use super::builder::{Held, Lowerer};
use meguru_abi::{self as abi, ClassId, frame};
use meguru_cir::ir::{CloneId, Node, Var};
use meguru_cir::types::Repr;
use meguru_mir::build::Build;
use meguru_mir::ir::{Access, Barrier, BinOp, Compare, Function, Places, Terminator, Ty, Value};
use meguru_passes::layout::offsets;

const CLASS: Access = Access { offset: abi::header::CLASS, bytes: 2, places: Places::VOLATILE, is_length: false };

impl<'m> Lowerer<'m> {
    fn own_frame(&mut self) -> Value {
        let given = self.function.blocks[Function::ENTRY].params[0];
        if self.source.summary.effects.shifts { self.binary_with(BinOp::And, given, !frame::SHARED) } else { given }
    }

    fn is_frame_shared(&mut self) -> Value {
        let given = self.function.blocks[Function::ENTRY].params[0];
        if self.source.summary.effects.shifts {
            self.binary_with(BinOp::And, given, frame::SHARED)
        } else {
            self.int(0)
        }
    }

    fn fill(&mut self, frame: Value, vars: &[Var], reprs: &[Repr]) {
        for ((&var, &repr), offset) in vars.iter().zip(reprs).zip(offsets(reprs.iter().copied(), frame::FIELDS).0) {
            let value = self.get_as(var, repr);
            self.store_value(frame, offset, &value, |_| Places::VOLATILE);
        }
    }

    fn clear_parent(&mut self, frame: Value) {
        let none = self.int(0);
        self.store(frame, Access::word(frame::PARENT, Places::VOLATILE), none);
    }

    pub fn start_frame(&mut self, callee: CloneId, args: &[Var]) -> Held {
        let (layout, target) = (
            self.tables.frames[callee],
            self.module.function(callee).expect("a function that is started has been kept"),
        );
        let frame = self.allocate(layout.size, layout.first_class, false, &[]);
        self.clear_parent(frame);
        self.fill(frame, args, &target.states[0].fields);
        Held::new(Repr::Word, &[frame])
    }

    pub fn state(&mut self) -> Held {
        let frame = self.own_frame();
        let class = self.load(frame, CLASS, Ty::Int);
        Held::new(
            Repr::Int,
            &[self.binary_with(BinOp::Sub, class, self.tables.frames[self.source.id].first_class.into())],
        )
    }

    pub fn restore(&mut self, vars: &[Var]) {
        let (frame, body) = (self.own_frame(), self.body);
        for (&var, offset) in vars.iter().zip(offsets(vars.iter().map(|&var| self.ty(var).repr()), frame::FIELDS).0) {
            let value = self.load_value(frame, offset, self.ty(var).repr(), |_| Places::VOLATILE);
            self.receive(&[var], &value.values);
        }
        let (is_shared, done) = (self.is_frame_shared(), self.new_block(&[], false));
        self.guard(is_shared, done);
        for &var in vars.iter().filter(|&&var| body.ty(var).is_counted()) {
            self.barrier(var, |is_pointer| Barrier::Retain { is_pointer });
            self.note_given(var);
        }
        self.jump(done, &[]);
        self.enter(done);
    }

    /// The frame that the function was resumed from serves again, unless it is shared.
    fn frame_to_fill(&mut self, size: u32, class: ClassId) -> Value {
        if !self.function.signature.resumes {
            return self.allocate(size, class, false, &[]);
        }
        let frame = self.merge(Repr::Word, |this, merge| {
            let (is_shared, own) = (this.is_frame_shared(), this.new_block(&[], false));
            this.guard(is_shared, own);
            let fresh = this.allocate(size, class, false, &[]);
            this.jump(merge.block, &[fresh]);
            this.enter(own);
            let (frame, class) = (this.own_frame(), this.int(class.into()));
            this.store(frame, CLASS, class);
            this.jump(merge.block, &[frame]);
        });
        frame.bits()
    }

    pub fn resumed(&mut self, node: &'m Node) -> Held {
        let value = Held::new(Repr::Pair, &self.function.blocks[Function::ENTRY].params[1..]);
        if !node.regions.is_empty() {
            let (failed, ok) = (self.cold_block(), self.new_block(&[], false));
            let is_signal = self.compare_with(Compare::Eq, value.values[0], abi::TAG_SIGNAL);
            self.branch(is_signal, failed, ok);
            self.enter(failed);
            self.error_edge(node, value.bits());
            self.enter(ok);
        }
        value
    }

    pub fn save(&mut self, state: u32, args: &[Var], yields: bool) {
        let layout = self.tables.frames[self.source.id];
        let frame = self.frame_to_fill(layout.size, layout.first_class + state as ClassId);
        self.fill(frame, args, &self.source.states[state as usize].fields);
        if let Some(&yielded) = args.last().filter(|_| yields) {
            let mut values = self.get_as(yielded, Repr::Pair).values;
            values[0] = self.binary_with(BinOp::Add, values[0], abi::TAG_YIELDED);
            return self.terminate(Terminator::Return(values));
        }
        self.clear_parent(frame);
        let (world, capture_tail) = (self.world(), Access::word(abi::world::CAPTURE_TAIL, Places::VOLATILE));
        let (tail, link) =
            (self.load(world, capture_tail, Ty::Int), self.binary_with(BinOp::Add, frame, frame::PARENT as u64));
        self.store(tail, Access::word(0, Places::VOLATILE), frame);
        self.store(world, capture_tail, link);
        let signal = self.int(abi::SUSPEND);
        self.return_signal(signal);
    }
}

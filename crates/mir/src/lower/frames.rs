//! Lowers the frames of state machines. A resumption's parameters are its frame, and the tag and bits of its value.

use super::builder::{Held, Lowerer, access};
use crate::ir::{Access, BinOp, Compare, Function, Places, Terminator, Ty, Value};
use meguru_cir::ir::{CloneId, Node, Var};
use meguru_cir::layout::offsets;
use meguru_cir::types::Repr;
use meguru_runtime::abi::{self, ClassId, frame};

const CLASS: Access = Access { offset: abi::header::CLASS, bytes: 2, places: Places::VOLATILE, is_length: false };

impl<'m> Lowerer<'m> {
    fn own_frame(&self) -> Value {
        self.function.blocks[Function::ENTRY].params[0]
    }

    fn fill(&mut self, frame: Value, vars: &[Var], reprs: &[Repr]) {
        for ((&var, &repr), offset) in vars.iter().zip(reprs).zip(offsets(reprs.iter().copied(), frame::FIELDS).0) {
            let value = self.get_as(var, repr);
            self.store_value(frame, offset, &value, |_| Places::VOLATILE);
        }
    }

    fn clear_parent(&mut self, frame: Value) {
        let none = self.int(0);
        self.store(frame, access(frame::PARENT, Places::VOLATILE), none);
    }

    pub fn start_frame(&mut self, callee: CloneId, args: &[Var]) -> Held {
        let (layout, target) = (self.tables.frames[callee], self.module.function(callee).expect("a function that is started has been kept"));
        let frame = self.allocate(layout.size, layout.first_class, &[]);
        self.clear_parent(frame);
        self.fill(frame, args, &target.states[0].fields);
        Held::new(Repr::Word, &[frame])
    }

    pub fn state(&mut self) -> Held {
        let class = self.load(self.own_frame(), CLASS, Ty::Int);
        Held::new(Repr::Int, &[self.binary_with(BinOp::Sub, class, self.tables.frames[self.source.id].first_class.into())])
    }

    pub fn restore(&mut self, vars: &[Var]) {
        for (&var, offset) in vars.iter().zip(offsets(vars.iter().map(|&var| self.ty(var).repr()), frame::FIELDS).0) {
            let value = self.load_value(self.own_frame(), offset, self.ty(var).repr(), |_| Places::VOLATILE);
            self.receive(&[var], &value.values);
        }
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
        let class = layout.first_class + state as ClassId;
        let frame = if self.function.signature.resumes {
            let class = self.int(class.into());
            self.store(self.own_frame(), CLASS, class);
            self.own_frame()
        } else {
            self.allocate(layout.size, class, &[])
        };
        self.fill(frame, args, &self.source.states[state as usize].fields);
        if let Some(&yielded) = args.last().filter(|_| yields) {
            let mut values = self.get_as(yielded, Repr::Pair).values;
            values[0] = self.binary_with(BinOp::Add, values[0], abi::TAG_YIELDED);
            return self.terminate(Terminator::Return(values));
        }
        self.clear_parent(frame);
        let (world, capture_tail) = (self.world(), access(abi::world::CAPTURE_TAIL, Places::VOLATILE));
        let (tail, link) = (self.load(world, capture_tail, Ty::Int), self.binary_with(BinOp::Add, frame, frame::PARENT as u64));
        self.store(tail, access(0, Places::VOLATILE), frame);
        self.store(world, capture_tail, link);
        let signal = self.int(abi::SUSPEND);
        self.return_signal(signal);
    }
}

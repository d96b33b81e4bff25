//! The state of lowering one function, and the small steps that build its graph.

use super::tables::{Tables, components};
use crate::ir::*;
use cranelift_entity::SecondaryMap;
use meguru_cir::ir::{Body, Error, Label, Origin, Var};
use meguru_cir::module::{self, Module};
use meguru_cir::types::{Repr, Type};
use meguru_runtime::abi;
use meguru_runtime::image::Site;
use meguru_syntax::Span;
use rustc_hash::FxHashMap;

/// A value of the language, as the values that represent it.
#[derive(Clone, Debug)]
pub struct Held {
    pub repr: Repr,
    pub values: Values,
}

impl Held {
    pub fn new(repr: Repr, values: &[Value]) -> Held {
        Held { repr, values: values.into() }
    }

    /// What remains without the tag.
    pub fn bits(&self) -> Value {
        self.values[self.values.len() - 1]
    }
}

pub struct Lowerer<'m> {
    pub module: &'m Module<'m>,
    pub tables: &'m Tables,
    pub source: &'m module::Function,
    pub body: &'m Body,
    pub id: FuncRef,
    pub function: Function,
    pub block: Block,
    pub span: Span,
    pub origin: Option<Origin>,
    pub uses: SecondaryMap<Var, u32>,
    pub variables: SecondaryMap<Var, Option<Values>>,
    /// The earlier values of the variables assigned, for going back to the start of a branch.
    pub history: Vec<(Var, Option<Values>)>,
    pub labels: SecondaryMap<Label, Option<(Block, &'m [Var])>>,
    /// The code being lowered may run often, and is not so large that inline paths would only slow its compilation.
    pub wants_fast_paths: bool,
    /// The signal on the error edge being lowered.
    pub caught: Option<Value>,
    pub sites: Vec<Site>,
    pub site_numbers: FxHashMap<(Span, Option<Origin>, Option<Error>), u32>,
}

pub fn access(offset: i32, places: Places) -> Access {
    Access { offset, bytes: 8, places, is_length: false }
}

impl Lowerer<'_> {
    pub fn int(&mut self, bits: u64) -> Value {
        self.function.int(bits)
    }

    pub fn world(&mut self) -> Value {
        self.function.constant(Ty::Int, Const::World)
    }

    pub fn emit(&mut self, op: Op, args: &[Value], results: &[Ty]) -> Values {
        let results: Values = results.iter().map(|&ty| self.function.new_value(ty)).collect();
        self.function.blocks[self.block].insts.push(Inst {
            op,
            args: args.into(),
            results: results.clone(),
            span: self.span,
        });
        results
    }

    pub fn compute(&mut self, op: Op, args: &[Value], ty: Ty) -> Value {
        let is_constant = args.iter().all(|&arg| self.function.bits(arg).is_some());
        match is_constant.then(|| op.evaluate(|index| self.function.bits(args[index]).unwrap_or(0))).flatten() {
            Some(bits) => self.function.constant(ty, Const::Bits(bits)),
            None => self.emit(op, args, &[ty])[0],
        }
    }

    pub fn binary(&mut self, op: BinOp, left: Value, right: Value) -> Value {
        self.compute(Op::BinOp(op), &[left, right], self.function.ty(left))
    }

    pub fn binary_with(&mut self, op: BinOp, left: Value, right: u64) -> Value {
        let right = self.int(right);
        self.binary(op, left, right)
    }

    pub fn compare(&mut self, compare: Compare, left: Value, right: Value) -> Value {
        self.compute(Op::Compare(compare), &[left, right], Ty::Int)
    }

    pub fn compare_with(&mut self, compare: Compare, left: Value, right: u64) -> Value {
        let right = self.int(right);
        self.compare(compare, left, right)
    }

    pub fn select(&mut self, condition: Value, then: Value, otherwise: Value) -> Value {
        self.compute(Op::TypeOp(TypeOp::Select), &[condition, then, otherwise], Ty::Int)
    }

    pub fn is_pointer(&mut self, word: Value) -> Value {
        let zero = self.int(0);
        self.compare(Compare::Lt, zero, word)
    }

    pub fn load(&mut self, address: Value, access: Access, ty: Ty) -> Value {
        self.emit(Op::BoxCall(BoxCall::Load(access)), &[address], &[ty])[0]
    }

    pub fn store(&mut self, address: Value, access: Access, value: Value) {
        self.emit(Op::BoxCall(BoxCall::Store(access)), &[address, value], &[]);
    }

    pub fn new_block(&mut self, params: &[Ty], is_cold: bool) -> Block {
        let block = self.function.new_block(params, is_cold);
        self.function.blocks[block].span = self.span;
        block
    }

    pub fn cold_block(&mut self) -> Block {
        self.new_block(&[], true)
    }

    pub fn enter(&mut self, block: Block) -> Values {
        self.block = block;
        self.function.blocks[block].params.clone()
    }

    /// What is lowered next goes to a block that nothing reaches.
    pub fn terminate(&mut self, terminator: Terminator) {
        let data = &mut self.function.blocks[self.block];
        (data.terminator, data.span) = (terminator, self.span);
        self.block = self.new_block(&[], false);
    }

    pub fn jump(&mut self, target: Block, args: &[Value]) {
        self.terminate(Terminator::Jump(Edge { target, args: args.into() }));
    }

    pub fn branch(&mut self, condition: Value, then: Block, otherwise: Block) {
        self.terminate(Terminator::Branch {
            value: condition,
            cases: vec![0],
            edges: vec![otherwise.into(), then.into()],
        });
    }

    /// Goes on if the condition holds, and otherwise to `failed`.
    pub fn guard(&mut self, condition: Value, failed: Block) {
        let passed = Block::from_u32(self.function.blocks.len() as u32);
        self.branch(condition, passed, failed);
    }

    pub fn switch(&mut self, value: Value, mut cases: Vec<(u64, Block)>, default: Block) {
        cases.retain(|case| case.1 != default);
        cases.sort_by_key(|case| case.0);
        cases.dedup_by_key(|case| case.0);
        let edges = cases.iter().map(|case| case.1).chain([default]).map(Edge::from).collect();
        self.terminate(Terminator::Branch { value, cases: cases.iter().map(|case| case.0).collect(), edges });
    }

    /// A value that several paths give, each by `Self::give`.
    pub fn merge(&mut self, repr: Repr, paths: impl FnOnce(&mut Self, Merge)) -> Held {
        let merge = Merge { block: self.new_block(components(repr), false), repr };
        paths(self, merge);
        Held { repr, values: self.enter(merge.block) }
    }

    pub fn give(&mut self, merge: Merge, value: &Held) {
        let values = self.convert(value, merge.repr).values;
        self.jump(merge.block, &values);
    }

    pub fn zero(&mut self, repr: Repr) -> Held {
        Held { repr, values: components(repr).iter().map(|&ty| self.function.constant(ty, Const::Bits(0))).collect() }
    }

    pub fn null(&mut self) -> Held {
        self.zero(Repr::Word)
    }

    /// The value is known to have both representations.
    pub fn convert(&mut self, value: &Held, to: Repr) -> Held {
        if value.repr == to {
            return value.clone();
        }
        match (value.repr, to) {
            (Repr::Number, Repr::Float) => return Held::new(to, &value.values[1..2]),
            (Repr::Number, Repr::Pair) => return Held::new(to, &[value.values[0], value.bits()]),
            (_, Repr::Number) => return self.with_float(value),
            _ => {}
        }
        let (tag, bits) = match value.repr {
            Repr::Int => (abi::TAG_INT, value.bits()),
            Repr::Float => (abi::TAG_FLOAT, self.compute(Op::TypeOp(TypeOp::ToBits), &value.values, Ty::Int)),
            Repr::Bool => (abi::TAG_WORD, self.binary_with(BinOp::Add, value.bits(), abi::FALSE)),
            Repr::Word | Repr::Pair | Repr::Number => (abi::TAG_WORD, value.bits()),
        };
        match to {
            Repr::Pair => Held::new(to, &[self.int(tag), bits]),
            Repr::Float => Held::new(to, &[self.compute(Op::TypeOp(TypeOp::FromBits), &[bits], Ty::Float)]),
            Repr::Bool => Held::new(to, &[self.binary_with(BinOp::And, bits, 1)]),
            Repr::Int | Repr::Word | Repr::Number => Held::new(to, &[bits]),
        }
    }

    pub fn ty(&self, var: Var) -> Type {
        self.body.ty(var)
    }

    /// A variable has no value only in code that nothing reaches, or on the way to a resumption.
    pub fn get(&mut self, var: Var) -> Held {
        let repr = self.ty(var).repr();
        self.variables[var].clone().map_or_else(|| self.zero(repr), |values| Held { repr, values })
    }

    pub fn get_as(&mut self, var: Var, repr: Repr) -> Held {
        let value = self.get(var);
        self.convert(&value, repr)
    }

    pub fn bits(&mut self, var: Var) -> Value {
        self.get(var).bits()
    }

    pub fn assign(&mut self, var: Var, value: &Held) {
        let values = self.convert(value, self.ty(var).repr()).values;
        self.history.push((var, self.variables[var].replace(values)));
    }

    /// Assigns consecutive values to the variables, each of which comes with its count if it owns one.
    pub fn receive(&mut self, vars: &[Var], mut values: &[Value]) {
        for &var in vars {
            let repr = self.ty(var).repr();
            let own = values.split_off(..components(repr).len()).expect("a block has the parameters of its variables");
            self.assign(var, &Held::new(repr, own));
            self.note_taken(var);
        }
    }

    fn has_count(&self, var: Var) -> bool {
        self.ty(var).is_counted() || self.ty(var).may_be(Type::SPARE_CELL)
    }

    pub fn note(&mut self, barrier: Barrier, values: &[Value]) {
        if self.module.options.verify {
            self.emit(Op::Barrier(barrier), values, &[]);
        }
    }

    pub fn note_taken(&mut self, var: Var) {
        if self.has_count(var) && !self.body.vars[var].borrowed {
            let bits = self.bits(var);
            self.note(Barrier::Take, &[bits]);
        }
    }

    pub fn note_given(&mut self, var: Var) {
        if self.has_count(var) {
            let bits = self.bits(var);
            self.note(Barrier::Give, &[bits]);
        }
    }

    /// Gives up the count that a field or an element had.
    pub fn release_stored(&mut self, old: &Held, is_pointer: bool) {
        self.note(Barrier::Take, &[old.bits()]);
        self.emit(Op::Barrier(Barrier::Release { is_pointer, leaf: None }), &old.values, &[]);
    }

    /// The word by which the runtime finds the current place in the source.
    pub fn site(&mut self, error: Option<Error>) -> Value {
        let number = self.site_number(self.span, self.origin, error);
        self.int(u64::from(self.id.as_u32()) << 32 | u64::from(number))
    }

    fn site_number(&mut self, span: Span, origin: Option<Origin>, error: Option<Error>) -> u32 {
        if let Some(&number) = self.site_numbers.get(&(span, origin, error)) {
            return number;
        }
        let inlined = origin.map(|origin| self.body.origins[origin]);
        let site = Site {
            file: (!self.module.program.in_library(span)).then_some(span.file.0),
            offset: span.start,
            function: inlined.map_or(self.body.name, |call| call.callee).as_str().into(),
            caller: inlined.map(|call| self.site_number(call.span, call.outer, None)),
            error: error.map(|error| (error.kind, error.message.as_str().into())),
        };
        self.sites.push(site);
        self.site_numbers.insert((span, origin, error), self.sites.len() as u32 - 1);
        self.sites.len() as u32 - 1
    }
}

#[derive(Clone, Copy)]
pub struct Merge {
    pub block: Block,
    pub repr: Repr,
}

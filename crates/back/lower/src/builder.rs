//! The state of lowering one function, and the small steps that build its graph.

use super::tables::{Tables, components};
use cranelift_entity::SecondaryMap;
use meguru_abi as abi;
use meguru_abi::image::Site;
use meguru_base::Span;
use meguru_cir::ir::{Body, Error, Label, Origin, Var};
use meguru_cir::types::{Repr, Type};
use meguru_mir::build::{Build, Cursor};
use meguru_mir::ir::*;
use meguru_passes::module;
use meguru_passes::module::Module;
use rustc_hash::{FxHashMap, FxHashSet};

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
    /// The values that are literal strings on the heap.
    pub long_literals: FxHashSet<Value>,
    /// The signal on the error edge being lowered.
    pub caught: Option<Value>,
    pub sites: Vec<Site>,
    pub site_numbers: FxHashMap<(Span, Option<Origin>, Option<Error>), u32>,
}

impl Build for Lowerer<'_> {
    fn cursor(&mut self) -> Cursor<'_> {
        Cursor { function: &mut self.function, block: &mut self.block, span: self.span }
    }
}

impl Lowerer<'_> {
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

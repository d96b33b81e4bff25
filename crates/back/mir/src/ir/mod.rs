//! Blocks with parameters, over integers and floats. Values travel on edges, and edges live only in terminators.

mod evaluate;
mod ops;
mod places;

pub use ops::{Barrier, BinOp, BoxCall, Call, Callee, Compare, Op, Safepoint, TypeOp};
pub use places::{Access, Location, Places};

use cranelift_entity::{PrimaryMap, entity_impl};
use meguru_base::Span;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Value(u32);
entity_impl!(Value, "v");

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Block(u32);
entity_impl!(Block, "b");

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FuncRef(u32);
entity_impl!(FuncRef, "fn");

pub type Values = SmallVec<[Value; 4]>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Ty {
    /// Also a word, an address, a tag, and a boolean as 0 or 1.
    Int,
    Float,
}

/// A constant belongs to the whole function, and so dominates every use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Const {
    Bits(u64),
    /// The address of the current world.
    World,
}

#[derive(Clone, Debug)]
pub struct Inst {
    pub op: Op,
    pub args: Values,
    pub results: Values,
    pub span: Span,
}

impl Inst {
    pub fn new(op: Op, args: &[Value], results: &[Value], span: Span) -> Inst {
        Inst { op, args: args.into(), results: results.into(), span }
    }

    /// The result of an instruction that has just one.
    pub fn result(&self) -> Value {
        self.results[0]
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Edge {
    pub target: Block,
    pub args: Values,
}

impl From<Block> for Edge {
    fn from(target: Block) -> Edge {
        Edge { target, args: Values::new() }
    }
}

#[derive(Clone, Debug, Default)]
pub enum Terminator {
    #[default]
    Unreachable,
    Jump(Edge),
    /// Takes the edge of the case that equals the value, else the last. A two-way branch has the one case 0.
    Branch {
        value: Value,
        cases: Vec<u64>,
        edges: Vec<Edge>,
    },
    /// If the function can fail, the last value is its signal, or 0.
    Return(Values),
    /// The first block receives the results as its parameters, and the second the signal. Nothing else enters them.
    Invoke {
        call: Call,
        args: Values,
        edges: [Edge; 2],
    },
}

impl Terminator {
    pub fn edges(&self) -> &[Edge] {
        match self {
            Terminator::Jump(edge) => std::slice::from_ref(edge),
            Terminator::Branch { edges, .. } => edges,
            Terminator::Invoke { edges, .. } => edges,
            Terminator::Return(_) | Terminator::Unreachable => &[],
        }
    }

    /// Its own operands, and its edges.
    pub fn parts_mut(&mut self) -> (&mut [Value], &mut [Edge]) {
        match self {
            Terminator::Jump(edge) => (&mut [], std::slice::from_mut(edge)),
            Terminator::Branch { value, edges, .. } => (std::slice::from_mut(value), edges),
            Terminator::Invoke { args, edges, .. } => (args, edges),
            Terminator::Return(values) => (values, &mut []),
            Terminator::Unreachable => (&mut [], &mut []),
        }
    }

    pub fn edges_mut(&mut self) -> &mut [Edge] {
        self.parts_mut().1
    }

    pub fn operands(&self) -> &[Value] {
        match self {
            Terminator::Branch { value, .. } => std::slice::from_ref(value),
            Terminator::Invoke { args: values, .. } | Terminator::Return(values) => values,
            Terminator::Jump(_) | Terminator::Unreachable => &[],
        }
    }

    pub fn is_invoke(&self) -> bool {
        matches!(self, Terminator::Invoke { .. })
    }

    pub fn writes(&self) -> Places {
        match self {
            Terminator::Invoke { call, .. } => call.writes,
            _ => Places::IMMUTABLE,
        }
    }

    /// The edge that a branch takes for this value.
    pub fn taken<'e>(cases: &[u64], edges: &'e [Edge], value: u64) -> &'e Edge {
        &edges[cases.binary_search(&value).unwrap_or(cases.len())]
    }
}

#[derive(Clone, Debug, Default)]
pub struct BlockData {
    pub params: Values,
    pub insts: Vec<Inst>,
    pub terminator: Terminator,
    pub is_cold: bool,
    pub span: Span,
}

impl BlockData {
    pub fn uses(&self) -> impl Iterator<Item = Value> {
        let on_edges = self.terminator.edges().iter().flat_map(|edge| &edge.args);
        self.insts.iter().flat_map(|inst| &inst.args).chain(self.terminator.operands()).chain(on_edges).copied()
    }

    pub fn uses_mut(&mut self) -> impl Iterator<Item = &mut Value> {
        let (operands, edges) = self.terminator.parts_mut();
        self.insts
            .iter_mut()
            .flat_map(|inst| &mut inst.args)
            .chain(operands)
            .chain(edges.iter_mut().flat_map(|edge| &mut edge.args))
    }

    pub fn writes(&self) -> Places {
        self.insts.iter().map(|inst| inst.op.writes()).fold(self.terminator.writes(), Places::and)
    }

    pub fn defs(&self) -> impl Iterator<Item = Value> {
        self.params.iter().chain(self.insts.iter().flat_map(|inst| &inst.results)).copied()
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Signature {
    pub params: Vec<Ty>,
    pub results: Vec<Ty>,
    /// It also returns a signal, and must be called by `Invoke`.
    pub can_fail: bool,
    /// The runtime calls it, with a frame and a value, and gets a value or a signal back.
    pub resumes: bool,
    /// It is called on rare paths, so a back end should leave the caller's registers as they are.
    pub is_routine: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct ValueData {
    pub ty: Ty,
    pub constant: Option<Const>,
}

#[derive(Clone, Debug, Default)]
pub struct Function {
    pub name: String,
    pub span: Span,
    pub signature: Signature,
    /// It may run many times or has a loop, so it is worth optimizing.
    pub is_hot: bool,
    pub blocks: PrimaryMap<Block, BlockData>,
    pub values: PrimaryMap<Value, ValueData>,
    constants: FxHashMap<(Ty, Const), Value>,
}

impl Function {
    pub const ENTRY: Block = Block(0);

    pub fn new(name: String, span: Span, signature: Signature, is_hot: bool) -> Function {
        let mut function = Function { name, span, is_hot, ..Function::default() };
        function.new_block(&signature.params, false);
        Function { signature, ..function }
    }

    pub fn new_value(&mut self, ty: Ty) -> Value {
        self.values.push(ValueData { ty, constant: None })
    }

    pub fn new_block(&mut self, params: &[Ty], is_cold: bool) -> Block {
        let params = params.iter().map(|&ty| self.new_value(ty)).collect();
        self.blocks.push(BlockData { params, is_cold, span: self.span, ..BlockData::default() })
    }

    pub fn constant(&mut self, ty: Ty, constant: Const) -> Value {
        *self
            .constants
            .entry((ty, constant))
            .or_insert_with(|| self.values.push(ValueData { ty, constant: Some(constant) }))
    }

    pub fn int(&mut self, bits: u64) -> Value {
        self.constant(Ty::Int, Const::Bits(bits))
    }

    pub fn ty(&self, value: Value) -> Ty {
        self.values[value].ty
    }

    /// The result of arithmetic on constants.
    pub fn fold(&self, op: Op, args: &[Value]) -> Option<u64> {
        if args.iter().any(|&arg| self.bits(arg).is_none()) {
            return None;
        }
        op.evaluate(|index| self.bits(args[index]).unwrap_or(0))
    }

    pub fn bits(&self, value: Value) -> Option<u64> {
        if let Some(Const::Bits(bits)) = self.values[value].constant { Some(bits) } else { None }
    }
}

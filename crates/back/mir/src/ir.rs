//! Blocks with parameters, over integers and floats. Values travel on edges, and edges live only in terminators.

use cranelift_entity::{PrimaryMap, entity_impl};
use meguru_abi::BuiltinId;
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

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BinOp {
    Add,
    Sub,
    Mul,
    /// The divisor is not zero. The smallest integer over -1 wraps.
    Div,
    Rem,
    /// For operands known not to be negative.
    UnsignedDiv,
    UnsignedRem,
    /// The upper half of the unsigned product.
    MulHigh,
    And,
    Or,
    Xor,
    Shl,
    Shr,
    UnsignedShr,
    FloatAdd,
    FloatSub,
    FloatMul,
    FloatDiv,
}

/// The other comparisons swap or negate these, so that equal questions look equal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Compare {
    Eq,
    Lt,
    UnsignedLt,
    FloatEq,
    FloatLt,
    FloatLe,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum TypeOp {
    ToFloat,
    /// Truncates and saturates; NaN gives 0.
    ToInt,
    ToBits,
    FromBits,
    Sqrt,
    Abs,
    Floor,
    Ceil,
    /// The second operand if the first is not 0, else the third.
    Select,
}

/// A set of kinds of memory. Accesses to disjoint places do not alias.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Places(pub u64);

impl Places {
    /// Never written once its object can be seen.
    pub const IMMUTABLE: Places = Places(0);
    /// Changed by barriers and the runtime, so each access stays as it is.
    pub const VOLATILE: Places = Places(1);
    /// The data, capacity and kind of any array, which only the runtime changes.
    pub const ARRAY_STORAGE: Places = Places(1 << 1);
    pub const ARRAYS: Places = Places(0xFFFF << 3).and(Places::ARRAY_STORAGE);
    pub const ALL: Places = Places(u64::MAX);

    pub fn elements(group: u32) -> Places {
        Places(1 << (3 + group % 8))
    }

    pub fn lengths(group: u32) -> Places {
        Places(1 << (11 + group % 8))
    }

    /// The lengths of the arrays whose elements it has, which decide whether an element is there at all.
    pub fn bounds(self) -> Places {
        Places((self.0 >> 3 & 0xFF) << 11)
    }

    /// Fields at different offsets never alias.
    pub fn field(offset: i32, group: u32) -> Places {
        Places(1 << (19 + (offset as u32 / 8 + group.wrapping_mul(7)) % 45))
    }

    pub const fn and(self, other: Places) -> Places {
        Places(self.0 | other.0)
    }

    pub fn overlaps(self, other: Places) -> bool {
        self.0 & other.0 != 0
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    pub offset: i32,
    /// 1, 2, 4 or 8. A narrow load extends with zeros.
    pub bytes: u8,
    pub places: Places,
    /// It holds a length, which is small and never negative.
    pub is_length: bool,
}

impl Access {
    pub const fn word(offset: i32, places: Places) -> Access {
        Access { offset, bytes: 8, places, is_length: false }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BoxCall {
    /// The address of a place of its own in the stack frame.
    Slot {
        size: u32,
    },
    Load(Access),
    /// Operands: the address, the value.
    Store(Access),
    /// The byte at an address in the data of an ASCII string. The second operand is that string, which is first stored
    /// where the data of a short one is said to be.
    StringByte,
    /// An object with a count of 1. An operand that is not 0 is a spare cell to make it in.
    Allocate {
        size: u32,
        class: u16,
    },
    /// The same, in a place of its own in the stack frame.
    Reserve {
        size: u32,
        class: u16,
    },
    Free {
        size: u32,
    },
}

/// The operands of `Retain` and `Release` are a word, or a tag and its bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Barrier {
    Retain {
        is_pointer: bool,
    },
    /// With a `leaf` size, the object is known to be just a cell of that size, which holds no references.
    Release {
        is_pointer: bool,
        leaf: Option<u16>,
    },
    /// No code: a count comes to the function with its operand. Only the verifier reads this and the next two.
    Take,
    /// A count leaves the function with its operand.
    Give,
    /// A frame is being resumed, and nothing is held yet.
    Reset,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Safepoint {
    StackExhausted,
    /// Lists its operand as a root for the cycle collector, which may then run.
    Suspect,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Callee {
    Function(FuncRef),
    /// It gives a tag and bits.
    Extern(BuiltinId),
}

/// A callee, with what the optimizer may assume of this call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Call {
    pub callee: Callee,
    pub writes: Places,
    /// It does nothing but give its results.
    pub is_removable: bool,
}

impl From<Callee> for Call {
    fn from(callee: Callee) -> Call {
        Call { callee, writes: Places::ALL, is_removable: false }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    BinOp(BinOp),
    Compare(Compare),
    TypeOp(TypeOp),
    BoxCall(BoxCall),
    Barrier(Barrier),
    Safepoint(Safepoint),
    /// `Call` or `ExternCall`, of something that cannot fail.
    Call(Call),
}

impl Op {
    /// Its result depends on its operands alone.
    pub fn is_arithmetic(self) -> bool {
        matches!(self, Op::BinOp(_) | Op::Compare(_) | Op::TypeOp(_))
    }

    /// The meaning of arithmetic, for both the folding of constants and the VM. Floats are given by their bits.
    #[inline(always)]
    pub fn evaluate(self, operand: impl Fn(usize) -> u64) -> Option<u64> {
        let (int, float) = (|index| operand(index) as i64, |index| f64::from_bits(operand(index)));
        Some(match self {
            Op::BinOp(op) => match op {
                BinOp::Add => operand(0).wrapping_add(operand(1)),
                BinOp::Sub => operand(0).wrapping_sub(operand(1)),
                BinOp::Mul => operand(0).wrapping_mul(operand(1)),
                BinOp::Div | BinOp::Rem if int(1) == 0 => return None,
                BinOp::Div => int(0).wrapping_div(int(1)) as u64,
                BinOp::Rem => int(0).wrapping_rem(int(1)) as u64,
                BinOp::UnsignedDiv => operand(0).checked_div(operand(1))?,
                BinOp::UnsignedRem => operand(0).checked_rem(operand(1))?,
                BinOp::MulHigh => ((u128::from(operand(0)) * u128::from(operand(1))) >> 64) as u64,
                BinOp::UnsignedShr => operand(0).wrapping_shr(operand(1) as u32),
                BinOp::And => operand(0) & operand(1),
                BinOp::Or => operand(0) | operand(1),
                BinOp::Xor => operand(0) ^ operand(1),
                BinOp::Shl => operand(0).wrapping_shl(operand(1) as u32),
                BinOp::Shr => int(0).wrapping_shr(operand(1) as u32) as u64,
                BinOp::FloatAdd => (float(0) + float(1)).to_bits(),
                BinOp::FloatSub => (float(0) - float(1)).to_bits(),
                BinOp::FloatMul => (float(0) * float(1)).to_bits(),
                BinOp::FloatDiv => (float(0) / float(1)).to_bits(),
            },
            Op::Compare(compare) => u64::from(match compare {
                Compare::Eq => operand(0) == operand(1),
                Compare::Lt => int(0) < int(1),
                Compare::UnsignedLt => operand(0) < operand(1),
                Compare::FloatEq => float(0) == float(1),
                Compare::FloatLt => float(0) < float(1),
                Compare::FloatLe => float(0) <= float(1),
            }),
            Op::TypeOp(op) => match op {
                TypeOp::ToFloat => (int(0) as f64).to_bits(),
                TypeOp::ToInt => float(0) as i64 as u64,
                TypeOp::ToBits | TypeOp::FromBits => operand(0),
                TypeOp::Sqrt => float(0).sqrt().to_bits(),
                TypeOp::Abs => float(0).abs().to_bits(),
                TypeOp::Floor => float(0).floor().to_bits(),
                TypeOp::Ceil => float(0).ceil().to_bits(),
                TypeOp::Select => operand(if operand(0) != 0 { 1 } else { 2 }),
            },
            _ => return None,
        })
    }
}

#[derive(Clone, Debug)]
pub struct Inst {
    pub op: Op,
    pub args: Values,
    pub results: Values,
    pub span: Span,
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
        let are_constants = args.iter().all(|&arg| self.bits(arg).is_some());
        are_constants.then(|| op.evaluate(|index| self.bits(args[index]).unwrap_or(0)))?
    }

    pub fn bits(&self, value: Value) -> Option<u64> {
        if let Some(Const::Bits(bits)) = self.values[value].constant { Some(bits) } else { None }
    }
}

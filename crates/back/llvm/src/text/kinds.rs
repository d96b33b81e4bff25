//! The LLVM type of each value. MIR has one kind of integer, and LLVM analyses pointers and conditions only as such.

use cranelift_entity::{EntitySet, SecondaryMap};
use meguru_mir::graph::Graph;
use meguru_mir::ir::{BinOp, BoxCall, Const, Function, Op, Safepoint, Terminator, Ty, TypeOp, Value};
use rustc_hash::FxHashSet;
use std::fmt;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Kind {
    #[default]
    Int,
    Float,
    Pointer,
    Condition,
}

impl From<Ty> for Kind {
    fn from(ty: Ty) -> Kind {
        match ty {
            Ty::Int => Kind::Int,
            Ty::Float => Kind::Float,
        }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Kind::Int => "i64",
            Kind::Float => "double",
            Kind::Pointer => "ptr",
            Kind::Condition => "i1",
        })
    }
}

/// A value is a pointer if memory is reached through it. Parameters of functions and results of calls stay integers,
/// and are converted where they are used.
pub fn kinds(function: &Function, graph: &Graph) -> SecondaryMap<Value, Kind> {
    let mut kinds = SecondaryMap::new();
    for (value, data) in &function.values {
        kinds[value] = if data.constant == Some(Const::World) { Kind::Pointer } else { data.ty.into() };
    }
    // For each value that can be a pointer, those that then are too.
    let mut sources = SecondaryMap::<Value, Option<Vec<Value>>>::new();
    let mut addresses = Vec::new();
    for data in graph.order.iter().map(|&block| &function.blocks[block]) {
        for inst in &data.insts {
            if let Op::BoxCall(BoxCall::Load(_) | BoxCall::Store(_)) = inst.op {
                addresses.push(inst.args[0]);
            }
            let Some(&result) = inst.results.first() else { continue };
            match inst.op {
                Op::Compare(_) | Op::Safepoint(Safepoint::StackExhausted) => kinds[result] = Kind::Condition,
                Op::BoxCall(BoxCall::Slot { .. }) => kinds[result] = Kind::Pointer,
                Op::BoxCall(BoxCall::Load(access)) if access.bytes == 8 => sources[result] = Some(Vec::new()),
                Op::TypeOp(TypeOp::Select) => sources[result] = Some(inst.args[1..].to_vec()),
                Op::BinOp(BinOp::Add) if function.bits(inst.args[0]).is_none() => {
                    sources[result] = Some(vec![inst.args[0]]);
                }
                _ => {}
            }
        }
        if let Terminator::Jump(_) | Terminator::Branch { .. } = data.terminator {
            for edge in data.terminator.edges() {
                for (&param, &arg) in function.blocks[edge.target].params.iter().zip(&edge.args) {
                    sources[param].get_or_insert_default().push(arg);
                }
            }
        }
    }
    while let Some(address) = addresses.pop() {
        if let Some(sources) = sources[address].take() {
            kinds[address] = Kind::Pointer;
            addresses.extend(sources);
        }
    }
    kinds
}

/// The values that their own block reads or writes through, and that so are addresses in live objects. Among them is a
/// loaded address to which the block first adds an index.
pub fn dereferenced(function: &Function, graph: &Graph) -> EntitySet<Value> {
    let mut found = EntitySet::new();
    for &block in &graph.order {
        let (mut accessed, mut indexed) = (FxHashSet::default(), FxHashSet::default());
        for inst in function.blocks[block].insts.iter().rev() {
            let is_load = matches!(inst.op, Op::BoxCall(BoxCall::Load(_)));
            if let [result] = inst.results[..]
                && (accessed.contains(&result) || is_load && indexed.contains(&result))
            {
                found.insert(result);
                indexed.extend((inst.op == Op::BinOp(BinOp::Add)).then(|| inst.args[0]));
            }
            if is_load || matches!(inst.op, Op::BoxCall(BoxCall::Store(_))) {
                accessed.insert(inst.args[0]);
            }
        }
    }
    found
}

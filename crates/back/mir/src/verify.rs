//! The rules of MIR:
//!
//! - each value is defined once, and its definition dominates its uses;
//! - each edge passes as many values as its target takes, of the same types, and so do calls and returns;
//! - the operands of arithmetic have the types that it takes;
//! - the blocks after an `Invoke` have no other way in; the first takes its results, and the second the failure;
//! - no call that may fail is a plain `Call`;
//! - counts balance: none is given up that is not held, paths that meet hold the same, and a return holds none.

use crate::graph::{Dominators, Graph};
use crate::ir::{
    Barrier, BinOp, Block, Callee, Compare, Edge, FuncRef, Function, Inst, Op, Signature, Terminator, Ty, TypeOp, Value,
};
use cranelift_entity::{PrimaryMap, SecondaryMap};
use meguru_abi::Catalog;
use meguru_abi::signature::Effects;
use std::collections::BTreeMap;

#[derive(Debug, PartialEq, Eq)]
pub enum Violation {
    DefinedTwice(Value),
    NotDominated(Value),
    EdgeArity { target: Block, wanted: usize, given: usize },
    EdgeType { target: Block },
    OperandTypes(Op),
    CallSignature,
    ReturnSignature,
    SharedInvokeTarget(Block),
    ErrorBlockLacksFailure(Block),
    FallibleCall,
    CountNotHeld(Value),
    CountsDiffer { target: Block },
    CountLeaked(Value),
}

pub type Signatures = PrimaryMap<FuncRef, Signature>;

pub fn verify(function: &Function, signatures: &Signatures, catalog: &Catalog) -> Vec<(Block, Violation)> {
    let graph = Graph::new(function);
    let mut verifier =
        Verifier { function, signatures, catalog, graph: &graph, block: Function::ENTRY, found: Vec::new() };
    verifier.dominance();
    for &block in &graph.order {
        verifier.block = block;
        function.blocks[block].insts.iter().for_each(|inst| verifier.inst(inst));
        verifier.terminator();
    }
    verifier.found
}

/// For a function that still has its `Take` and `Give` barriers.
pub fn verify_counts(function: &Function) -> Vec<(Block, Violation)> {
    let mut found = Vec::new();
    let mut at_entry = SecondaryMap::<Block, Option<BTreeMap<Value, u32>>>::new();
    for block in Graph::new(function).order {
        let (data, mut held) = (&function.blocks[block], at_entry[block].clone().unwrap_or_default());
        for inst in &data.insts {
            match (inst.op, inst.args.last()) {
                (Op::Barrier(Barrier::Reset), _) => held.clear(),
                (Op::Barrier(Barrier::Take | Barrier::Retain { .. }), Some(&value)) => {
                    *held.entry(value).or_default() += 1
                }
                (Op::Barrier(_), Some(&value)) => match held.remove(&value) {
                    None => found.push((block, Violation::CountNotHeld(value))),
                    Some(count) => held.extend((count > 1).then_some((value, count - 1))),
                },
                _ => {}
            }
        }
        if let Terminator::Return(_) = data.terminator {
            found.extend(held.keys().map(|&value| (block, Violation::CountLeaked(value))));
        }
        for &Edge { target, .. } in data.terminator.edges() {
            if *at_entry[target].get_or_insert_with(|| held.clone()) != held {
                found.push((block, Violation::CountsDiffer { target }));
            }
        }
    }
    found
}

struct Verifier<'f> {
    function: &'f Function,
    signatures: &'f Signatures,
    catalog: &'f Catalog,
    graph: &'f Graph,
    block: Block,
    found: Vec<(Block, Violation)>,
}

impl Verifier<'_> {
    fn demand(&mut self, holds: bool, violation: Violation) {
        if !holds {
            self.found.push((self.block, violation));
        }
    }

    fn types(&self, values: &[Value]) -> Vec<Ty> {
        values.iter().map(|&value| self.function.ty(value)).collect()
    }

    fn dominance(&mut self) {
        let (function, dominators) = (self.function, Dominators::new(self.graph));
        let mut defined_in = SecondaryMap::<Value, Option<Block>>::new();
        // A dominator comes earlier in the order, so a value is known by the time that it is rightly used.
        for &block in &self.graph.order {
            self.block = block;
            let data = &function.blocks[block];
            let on_edges = data.terminator.edges().iter().map(|edge| (&edge.args[..], &[][..]));
            let steps = data.insts.iter().map(|inst| (&inst.args[..], &inst.results[..]));
            for (uses, defs) in [(&[][..], &data.params[..])]
                .into_iter()
                .chain(steps)
                .chain([(data.terminator.operands(), &[][..])])
                .chain(on_edges)
            {
                for &value in uses.iter().filter(|&&value| function.values[value].constant.is_none()) {
                    self.demand(
                        defined_in[value].is_some_and(|home| dominators.dominates(home, block)),
                        Violation::NotDominated(value),
                    );
                }
                defs.iter().for_each(|&value| {
                    self.demand(defined_in[value].replace(block).is_none(), Violation::DefinedTwice(value))
                });
            }
        }
    }

    /// Whether it can fail, and its results.
    fn call(&mut self, callee: Callee, args: &[Value]) -> (bool, Vec<Ty>) {
        let (params, can_fail, results) = match callee {
            Callee::Function(callee) => {
                let signature = &self.signatures[callee];
                (signature.params.clone(), signature.can_fail, signature.results.clone())
            }
            Callee::Extern(builtin) => {
                let builtin = &self.catalog[builtin];
                (vec![Ty::Int; builtin.argument_words()], builtin.effects.has(Effects::THROWS), vec![Ty::Int; 2])
            }
        };
        self.demand(self.types(args) == params, Violation::CallSignature);
        (can_fail, results)
    }

    fn inst(&mut self, inst: &Inst) {
        use Ty::{Float, Int};
        let wanted: &[Ty] = match inst.op {
            Op::Call(call) => {
                let (can_fail, results) = self.call(call.callee, &inst.args);
                self.demand(!can_fail, Violation::FallibleCall);
                return self.demand(self.types(&inst.results) == results, Violation::CallSignature);
            }
            Op::BinOp(BinOp::FloatAdd | BinOp::FloatSub | BinOp::FloatMul | BinOp::FloatDiv) => &[Float, Float],
            Op::Compare(Compare::FloatEq | Compare::FloatLt | Compare::FloatLe) => &[Float, Float],
            Op::BinOp(_) | Op::Compare(_) => &[Int, Int],
            Op::TypeOp(TypeOp::ToFloat | TypeOp::FromBits) => &[Int],
            Op::TypeOp(TypeOp::Select) => &[Int, self.function.ty(inst.results[0]), self.function.ty(inst.results[0])],
            Op::TypeOp(_) => &[Float],
            _ => return,
        };
        self.demand(self.types(&inst.args) == wanted, Violation::OperandTypes(inst.op));
    }

    fn terminator(&mut self) {
        let function = self.function;
        let params = |this: &Self, edge: &Edge| this.types(&function.blocks[edge.target].params);
        match &function.blocks[self.block].terminator {
            Terminator::Return(values) => {
                let wanted: Vec<Ty> = function
                    .signature
                    .results
                    .iter()
                    .copied()
                    .chain(function.signature.can_fail.then_some(Ty::Int))
                    .collect();
                self.demand(self.types(values) == wanted, Violation::ReturnSignature);
            }
            Terminator::Invoke { call, args, edges: [ok, error] } => {
                let (_, results) = self.call(call.callee, args);
                self.demand(params(self, ok) == results, Violation::EdgeType { target: ok.target });
                self.demand(params(self, error) == [Ty::Int], Violation::ErrorBlockLacksFailure(error.target));
                for target in [ok.target, error.target] {
                    self.demand(self.graph.incoming[target].len() == 1, Violation::SharedInvokeTarget(target));
                }
            }
            terminator => {
                for edge in terminator.edges() {
                    let (target, wanted, given) = (edge.target, params(self, edge), self.types(&edge.args));
                    let is_arity = wanted.len() != given.len();
                    let violation = if is_arity {
                        Violation::EdgeArity { target, wanted: wanted.len(), given: given.len() }
                    } else {
                        Violation::EdgeType { target }
                    };
                    self.demand(wanted == given, violation);
                }
            }
        }
    }
}

//! The rules of MIR:
//!
//! - each value is defined once, and its definition dominates its uses;
//! - each edge passes as many values as its target takes, of the same types, and so do calls and returns;
//! - the operands of arithmetic have the types that it takes;
//! - the blocks after an `Invoke` have no other way in; the first takes its results, and the second the failure;
//! - no call that may fail is a plain `Call`;
//! - counts balance: none is given up that is not held, paths that meet hold the same, and a return holds none;
//! - a legalized function holds nothing that `legalize` must expand, and no signed division that may be by -1.

use crate::Program;
use crate::graph::{Dominators, Graph};
use crate::ir::{
    Barrier, BinOp, Block, BoxCall, Callee, Compare, Edge, FuncRef, Function, Inst, Op, Safepoint, Signature,
    Terminator, Ty, TypeOp, Value,
};
use cranelift_entity::{PrimaryMap, SecondaryMap};
use meguru_abi::Catalog;
use meguru_abi::signature::Effects;
use meguru_base::InternalError;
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
    NotLegal(Op),
}

pub type Signatures = PrimaryMap<FuncRef, Signature>;

pub fn verify(function: &Function, signatures: &Signatures, catalog: &Catalog) -> Vec<(Block, Violation)> {
    let graph = Graph::new(function);
    let mut verifier = Verifier {
        function,
        signatures,
        catalog,
        graph: &graph,
        block: Function::ENTRY,
        defined_in: SecondaryMap::new(),
        found: Vec::new(),
    };
    verifier.dominance();
    for &block in &graph.order {
        verifier.block = block;
        for inst in &function.blocks[block].insts {
            verifier.inst(inst);
        }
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
                    Some(1) => {}
                    Some(count) => {
                        held.insert(value, count - 1);
                    }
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

/// For a function that has been legalized.
pub fn verify_legal(function: &Function) -> Vec<(Block, Violation)> {
    let mut found = Vec::new();
    let mut definitions = Definitions::new();
    for block in Graph::new(function).order {
        for inst in &function.blocks[block].insts {
            if !is_legal(function, &definitions, inst) {
                found.push((block, Violation::NotLegal(inst.op)));
            }
            for &result in &inst.results {
                definitions[result] = Some(inst);
            }
        }
    }
    found
}

type Definitions<'f> = SecondaryMap<Value, Option<&'f Inst>>;

fn is_legal(function: &Function, definitions: &Definitions, inst: &Inst) -> bool {
    match inst.op {
        Op::BinOp(BinOp::Div | BinOp::Rem) => {
            matches!(inst.args[..], [_, divisor] if is_never_minus_one(function, definitions, divisor))
        }
        Op::BinOp(_) | Op::Compare(_) | Op::TypeOp(_) | Op::Call(_) => true,
        Op::BoxCall(op) => matches!(op, BoxCall::Load(_) | BoxCall::Store(_) | BoxCall::Slot { .. }),
        Op::Safepoint(op) => op == Safepoint::StackExhausted,
        Op::Barrier(_) => false,
    }
}

/// It is another constant, or `if x == -1 { another constant } else { x }`.
fn is_never_minus_one(function: &Function, definitions: &Definitions, value: Value) -> bool {
    const MINUS_ONE: u64 = -1i64 as u64;
    let is_other_constant = |value: Value| function.bits(value).is_some_and(|bits| bits != MINUS_ONE);
    let operands = |op: Op, value: Value| definitions[value].filter(|inst| inst.op == op).map(|inst| &inst.args[..]);
    if let Some(&[condition, then, otherwise]) = operands(Op::TypeOp(TypeOp::Select), value)
        && let Some(&[tested, constant]) = operands(Op::Compare(Compare::Eq), condition)
    {
        return tested == otherwise && function.bits(constant) == Some(MINUS_ONE) && is_other_constant(then);
    }
    is_other_constant(value)
}

/// Checks all that `legalize` has made.
pub fn verify_legalized(program: &Program) -> Result<(), InternalError> {
    let signatures: Signatures = program.functions.values().map(|function| function.signature.clone()).collect();
    for function in program.functions.values() {
        blame("legalize", function, verify(function, &signatures, program.catalog))?;
        blame("legalize", function, verify_legal(function))?;
    }
    Ok(())
}

/// Makes the first violation, if there is one, a fault of the pass.
pub fn blame(pass: &'static str, function: &Function, found: Vec<(Block, Violation)>) -> Result<(), InternalError> {
    let Some((block, violation)) = found.first() else { return Ok(()) };
    let message = format!("in {}, {block}: {violation:?}", function.name);
    Err(InternalError { pass, span: function.blocks[*block].span, message })
}

struct Verifier<'f> {
    function: &'f Function,
    signatures: &'f Signatures,
    catalog: &'f Catalog,
    graph: &'f Graph,
    block: Block,
    defined_in: SecondaryMap<Value, Option<Block>>,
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
        // A dominator comes earlier in the order, so a value is known by the time that it is rightly used.
        for &block in &self.graph.order {
            self.block = block;
            let data = &function.blocks[block];
            self.define(&data.params);
            for inst in &data.insts {
                self.check_uses(&inst.args, &dominators);
                self.define(&inst.results);
            }
            self.check_uses(data.terminator.operands(), &dominators);
            for edge in data.terminator.edges() {
                self.check_uses(&edge.args, &dominators);
            }
        }
    }

    fn define(&mut self, values: &[Value]) {
        for &value in values {
            let is_new = self.defined_in[value].replace(self.block).is_none();
            self.demand(is_new, Violation::DefinedTwice(value));
        }
    }

    fn check_uses(&mut self, values: &[Value], dominators: &Dominators) {
        for &value in values {
            let is_constant = self.function.values[value].constant.is_some();
            let is_dominated = self.defined_in[value].is_some_and(|home| dominators.dominates(home, self.block));
            self.demand(is_constant || is_dominated, Violation::NotDominated(value));
        }
    }

    /// Checks the arguments, and gives the callee's signature.
    fn call(&mut self, callee: Callee, args: &[Value]) -> Signature {
        let signature = match callee {
            Callee::Function(callee) => self.signatures[callee].clone(),
            Callee::Extern(builtin) => {
                let builtin = &self.catalog[builtin];
                Signature {
                    params: vec![Ty::Int; builtin.argument_words()],
                    results: vec![Ty::Int; 2],
                    can_fail: builtin.effects.has(Effects::THROWS),
                    ..Signature::default()
                }
            }
        };
        self.demand(self.types(args) == signature.params, Violation::CallSignature);
        signature
    }

    fn inst(&mut self, inst: &Inst) {
        use Ty::{Float, Int};
        let wanted: &[Ty] = match inst.op {
            Op::Call(call) => {
                let Signature { can_fail, results, .. } = self.call(call.callee, &inst.args);
                self.demand(!can_fail, Violation::FallibleCall);
                return self.demand(self.types(&inst.results) == results, Violation::CallSignature);
            }
            Op::BinOp(BinOp::FloatAdd | BinOp::FloatSub | BinOp::FloatMul | BinOp::FloatDiv) => &[Float, Float],
            Op::Compare(Compare::FloatEq | Compare::FloatLt | Compare::FloatLe) => &[Float, Float],
            Op::BinOp(_) | Op::Compare(_) => &[Int, Int],
            Op::TypeOp(TypeOp::ToFloat | TypeOp::FromBits) => &[Int],
            Op::TypeOp(TypeOp::Select) => &[Int, self.function.ty(inst.result()), self.function.ty(inst.result())],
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
                let mut wanted = function.signature.results.clone();
                if function.signature.can_fail {
                    wanted.push(Ty::Int);
                }
                self.demand(self.types(values) == wanted, Violation::ReturnSignature);
            }
            Terminator::Invoke { call, args, edges: [ok, error] } => {
                let Signature { results, .. } = self.call(call.callee, args);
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

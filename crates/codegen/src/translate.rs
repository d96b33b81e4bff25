//! Translates a MIR function, or a stub, to Cranelift's IR.

use crate::Options;
use crate::symbols::{Symbol, gives_nothing, machine_type, position};
use cranelift_codegen::entity::SecondaryMap;
use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{self as clif, BlockArg, ExtFuncData, ExternalName, InstBuilder, MemFlagsData, StackSlotData, StackSlotKind, TrapCode, Value};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext, Switch};
use meguru_mir::Program;
use meguru_mir::graph::Graph;
use meguru_mir::ir::{self as mir, BinOp, BoxCall, Callee, Compare, Const, Edge, Op, Safepoint, Terminator, Ty, TypeOp};
use meguru_runtime::signature::Builtin;
use meguru_runtime::{abi, builtins};
use std::collections::BTreeMap;

pub const TRUSTED: MemFlagsData = MemFlagsData::trusted();

/// What both functions and stubs are built with.
pub struct Emitter<'e> {
    pub program: &'e Program,
    pub options: Options,
    pub builder: FunctionBuilder<'e>,
    imports: BTreeMap<Symbol, clif::FuncRef>,
    result_slot: Option<clif::StackSlot>,
}

pub fn translate(program: &Program, options: Options, symbol: Symbol, function: &mut clif::Function, context: &mut FunctionBuilderContext) {
    function.signature = symbol.signature(program);
    let mut emitter = Emitter { program, options, builder: FunctionBuilder::new(function, context), imports: BTreeMap::new(), result_slot: None };
    let entry = emitter.builder.create_block();
    emitter.builder.append_block_params_for_function_params(entry);
    emitter.builder.switch_to_block(entry);
    let params = emitter.builder.block_params(entry).to_vec();
    match symbol {
        Symbol::Function(id) => {
            let (values, blocks) = Default::default();
            Translator { out: &mut emitter, function: &program.functions[id], values, blocks, callers_world: None, is_cold: false }.function(&params);
        }
        stub => emitter.stub(stub, &params),
    }
    emitter.builder.seal_all_blocks();
    emitter.builder.finalize(FRONTEND);
}

const FRONTEND: cranelift_codegen::isa::TargetFrontendConfig = cranelift_codegen::isa::TargetFrontendConfig {
    default_call_conv: cranelift_codegen::isa::CallConv::Tail,
    pointer_width: target_lexicon::PointerWidth::U64,
    page_size_align_log2: 12,
};

impl Emitter<'_> {
    pub fn world(&mut self) -> Value {
        self.builder.ins().get_pinned_reg(I64)
    }

    pub fn int(&mut self, bits: u64) -> Value {
        self.builder.ins().iconst(I64, bits as i64)
    }

    pub fn call(&mut self, symbol: Symbol, args: &[Value]) -> Vec<Value> {
        let callee = *self.imports.entry(symbol).or_insert_with(|| {
            let signature = self.builder.import_signature(symbol.signature(self.program));
            let name = ExternalName::User(self.builder.func.declare_imported_user_function(symbol.name()));
            self.builder.import_function(ExtFuncData { name, signature, colocated: !matches!(symbol, Symbol::Extern(_)), patchable: false })
        });
        let call = self.builder.ins().call(callee, args);
        self.builder.inst_results(call).to_vec()
    }

    /// Gives the tag and the bits of the result.
    pub fn call_runtime(&mut self, builtin: &'static Builtin, args: &[Value], preserves: bool) -> Vec<Value> {
        if !preserves {
            let world = self.world();
            return self.call(Symbol::Extern(position(builtin)), &[&[world], args].concat());
        }
        if gives_nothing(builtin) {
            self.call(Symbol::Preserving(position(builtin)), args);
            return vec![self.int(0); 2];
        }
        let slot = *self.result_slot.get_or_insert_with(|| self.builder.create_sized_stack_slot(StackSlotData::new(StackSlotKind::ExplicitSlot, 16, 3)));
        let result = self.builder.ins().stack_addr(I64, slot, 0);
        self.call(Symbol::Preserving(position(builtin)), &[args, &[result]].concat());
        [0, 8].into_iter().map(|offset| self.builder.ins().load(I64, TRUSTED, result, offset)).collect()
    }

    fn stub(&mut self, stub: Symbol, params: &[Value]) {
        match stub {
            Symbol::Preserving(position) => {
                let builtin = builtins::all()[position as usize];
                let (args, result) = params.split_at(params.len() - usize::from(!gives_nothing(builtin)));
                let values = self.call_runtime(builtin, args, false);
                for &result in result {
                    values.iter().zip([0, 8]).for_each(|(&value, offset)| _ = self.builder.ins().store(TRUSTED, value, result, offset));
                }
            }
            Symbol::Retain => self.retain(params, false),
            _ => self.release(params, false),
        }
        self.builder.ins().return_(&[]);
    }
}

struct Translator<'t, 'e> {
    out: &'t mut Emitter<'e>,
    function: &'t mir::Function,
    values: SecondaryMap<mir::Value, Option<Value>>,
    blocks: SecondaryMap<mir::Block, Option<clif::Block>>,
    /// What the pinned register held when the runtime called.
    callers_world: Option<Value>,
    is_cold: bool,
}

impl Translator<'_, '_> {
    fn function(&mut self, mut params: &[Value]) {
        let (function, graph) = (self.function, Graph::new(self.function));
        if function.signature.resumes {
            self.callers_world = Some(self.out.world());
            self.out.builder.ins().set_pinned_reg(params[0]);
            params = &params[1..];
        }
        self.define(&function.blocks[mir::Function::ENTRY].params, params);
        for &block in &graph.order[1..] {
            let (data, made) = (&function.blocks[block], self.out.builder.create_block());
            self.blocks[block] = Some(made);
            if data.is_cold {
                self.out.builder.set_cold_block(made);
            }
            // The results of an `Invoke` are in reach of the blocks after it.
            if !matches!(function.blocks[graph.incoming[block][0].0].terminator, Terminator::Invoke { .. }) {
                data.params.iter().for_each(|&param| self.values[param] = Some(self.out.builder.append_block_param(made, machine_type(function.ty(param)))));
            }
        }
        for &block in &graph.order {
            let data = &function.blocks[block];
            self.blocks[block].into_iter().for_each(|block| self.out.builder.switch_to_block(block));
            self.is_cold = data.is_cold;
            for inst in &data.insts {
                let args = self.values(&inst.args);
                let results = self.inst(inst, &args);
                self.define(&inst.results, &results);
            }
            self.terminator(&data.terminator);
        }
    }

    fn define(&mut self, names: &[mir::Value], values: &[Value]) {
        names.iter().zip(values).for_each(|(&name, &value)| self.values[name] = Some(value));
    }

    fn value(&mut self, value: mir::Value) -> Value {
        match (self.function.values[value].constant, self.function.ty(value)) {
            (None, _) => self.values[value].expect("a definition dominates its uses"),
            (Some(Const::World), _) => self.out.world(),
            (Some(Const::Bits(bits)), Ty::Int) => self.out.int(bits),
            (Some(Const::Bits(bits)), Ty::Float) => self.out.builder.ins().f64const(f64::from_bits(bits)),
        }
    }

    fn values(&mut self, values: &[mir::Value]) -> Vec<Value> {
        values.iter().map(|&value| self.value(value)).collect()
    }

    fn call(&mut self, callee: Callee, args: &[Value]) -> Vec<Value> {
        match callee {
            Callee::Function(id) => self.out.call(Symbol::Function(id), args),
            Callee::Extern(builtin) => self.out.call_runtime(builtin, args, self.is_cold && self.function.is_hot),
        }
    }

    fn inst(&mut self, inst: &mir::Inst, args: &[Value]) -> Vec<Value> {
        let (out, is_compact) = (&mut *self.out, self.is_cold || !self.function.is_hot);
        let result_type = inst.results.first().map_or(I64, |&result| machine_type(self.function.ty(result)));
        let result = match inst.op {
            Op::Call(callee) => return self.call(callee, args),
            Op::BinOp(BinOp::Div) if self.function.bits(inst.args[1]).is_none_or(|bits| bits as i64 == -1) => divide(&mut out.builder, args[0], args[1]),
            Op::BinOp(op) => binary(&mut out.builder, op, args[0], args[1]),
            Op::Compare(compare) => {
                let ins = out.builder.ins();
                let holds = match compare {
                    Compare::Eq => ins.icmp(IntCC::Equal, args[0], args[1]),
                    Compare::Lt => ins.icmp(IntCC::SignedLessThan, args[0], args[1]),
                    Compare::UnsignedLt => ins.icmp(IntCC::UnsignedLessThan, args[0], args[1]),
                    Compare::FloatEq => ins.fcmp(FloatCC::Equal, args[0], args[1]),
                    Compare::FloatLt => ins.fcmp(FloatCC::LessThan, args[0], args[1]),
                    Compare::FloatLe => ins.fcmp(FloatCC::LessThanOrEqual, args[0], args[1]),
                };
                out.builder.ins().uextend(I64, holds)
            }
            Op::TypeOp(op) => {
                let ins = out.builder.ins();
                match op {
                    TypeOp::ToFloat => ins.fcvt_from_sint(result_type, args[0]),
                    TypeOp::ToInt => ins.fcvt_to_sint_sat(result_type, args[0]),
                    TypeOp::ToBits | TypeOp::FromBits => ins.bitcast(result_type, MemFlagsData::new(), args[0]),
                    TypeOp::Sqrt => ins.sqrt(args[0]),
                    TypeOp::Abs => ins.fabs(args[0]),
                    TypeOp::Floor => ins.floor(args[0]),
                    TypeOp::Ceil => ins.ceil(args[0]),
                    TypeOp::Select => ins.select(args[0], args[1], args[2]),
                }
            }
            Op::BoxCall(BoxCall::Load(access)) => match access.bytes {
                1 => out.builder.ins().uload8(I64, TRUSTED, args[0], access.offset),
                2 => out.builder.ins().uload16(I64, TRUSTED, args[0], access.offset),
                4 => out.builder.ins().uload32(TRUSTED, args[0], access.offset),
                _ => out.builder.ins().load(result_type, TRUSTED, args[0], access.offset),
            },
            Op::BoxCall(BoxCall::Allocate { size, class }) => out.allocate(size, class, args.first().copied(), self.function.is_hot),
            Op::Safepoint(Safepoint::StackExhausted) => {
                let (world, pointer) = (out.world(), out.builder.ins().get_stack_pointer(I64));
                let limit = out.builder.ins().load(I64, TRUSTED, world, abi::world::STACK_LIMIT);
                let is_exhausted = out.builder.ins().icmp(IntCC::UnsignedLessThan, pointer, limit);
                out.builder.ins().uextend(I64, is_exhausted)
            }
            op => {
                match op {
                    Op::BoxCall(BoxCall::Store(access)) => drop(match access.bytes {
                        1 => out.builder.ins().istore8(TRUSTED, args[1], args[0], access.offset),
                        2 => out.builder.ins().istore16(TRUSTED, args[1], args[0], access.offset),
                        4 => out.builder.ins().istore32(TRUSTED, args[1], args[0], access.offset),
                        _ => out.builder.ins().store(TRUSTED, args[1], args[0], access.offset),
                    }),
                    Op::BoxCall(BoxCall::Free { size }) => out.free(args[0], size),
                    Op::Barrier(barrier) => out.barrier(barrier, args, is_compact),
                    _ => out.suspect(args[0]),
                }
                return Vec::new();
            }
        };
        vec![result]
    }

    fn edge(&mut self, edge: &Edge) -> (clif::Block, Vec<BlockArg>) {
        (self.blocks[edge.target].expect("a target is reachable"), self.values(&edge.args).into_iter().map(BlockArg::Value).collect())
    }

    fn jump(&mut self, edge: &Edge) {
        let (target, args) = self.edge(edge);
        self.out.builder.ins().jump(target, &args);
    }

    /// The second edge is the one that Cranelift lays out next.
    fn branch(&mut self, condition: Value, then: &Edge, otherwise: &Edge) {
        let ((then, then_args), (otherwise, otherwise_args)) = (self.edge(then), self.edge(otherwise));
        self.out.builder.ins().brif(condition, then, &then_args, otherwise, &otherwise_args);
    }

    fn terminator(&mut self, terminator: &Terminator) {
        match terminator {
            Terminator::Unreachable => drop(self.out.builder.ins().trap(TrapCode::unwrap_user(1))),
            Terminator::Jump(edge) => self.jump(edge),
            Terminator::Return(values) => {
                let values = self.values(values);
                self.callers_world.into_iter().for_each(|world| _ = self.out.builder.ins().set_pinned_reg(world));
                self.out.builder.ins().return_(&values);
            }
            Terminator::Branch { value, cases, edges } => {
                let value = self.value(*value);
                match cases[..] {
                    [0] => self.branch(value, &edges[1], &edges[0]),
                    [case] => {
                        let is_case = self.out.builder.ins().icmp_imm_s(IntCC::Equal, value, case as i64);
                        self.branch(is_case, &edges[0], &edges[1]);
                    }
                    _ => self.switch(value, cases, edges),
                }
            }
            Terminator::Invoke { callee, args, edges: [ok, error] } => {
                let args = self.values(args);
                let results = self.call(*callee, &args);
                let signal = results[results.len() - 1];
                let failed = match callee {
                    Callee::Function(_) => signal,
                    Callee::Extern(_) => self.out.builder.ins().icmp_imm_s(IntCC::Equal, results[0], abi::TAG_SIGNAL as i64),
                };
                self.define(&self.function.blocks[ok.target].params, &results);
                self.define(&self.function.blocks[error.target].params, &[signal]);
                self.branch(failed, error, ok);
            }
        }
    }

    /// A few comparisons are predicted better than a jump through a table.
    fn switch(&mut self, value: Value, cases: &[u64], edges: &[Edge]) {
        const MOST_COMPARED: usize = 4;
        if cases.len() <= MOST_COMPARED {
            for (&case, edge) in cases.iter().zip(edges) {
                let (next, (target, args)) = (self.out.block_like_current(), self.edge(edge));
                let is_case = self.out.builder.ins().icmp_imm_s(IntCC::Equal, value, case as i64);
                self.out.builder.ins().brif(is_case, target, &args, next, &[]);
                self.out.builder.switch_to_block(next);
            }
            return self.jump(&edges[cases.len()]);
        }
        let ways: Vec<clif::Block> = edges.iter().map(|_| self.out.block_like_current()).collect();
        let mut switch = Switch::new();
        cases.iter().zip(&ways).for_each(|(&case, &way)| switch.set_entry(case.into(), way));
        switch.emit(&mut self.out.builder, value, ways[cases.len()]);
        for (way, edge) in ways.into_iter().zip(edges) {
            self.out.builder.switch_to_block(way);
            self.jump(edge);
        }
    }
}

fn binary(builder: &mut FunctionBuilder, op: BinOp, left: Value, right: Value) -> Value {
    let ins = builder.ins();
    match op {
        BinOp::Add => ins.iadd(left, right),
        BinOp::Sub => ins.isub(left, right),
        BinOp::Mul => ins.imul(left, right),
        BinOp::Div => ins.sdiv(left, right),
        BinOp::Rem => ins.srem(left, right),
        BinOp::UnsignedDiv => ins.udiv(left, right),
        BinOp::UnsignedRem => ins.urem(left, right),
        BinOp::And => ins.band(left, right),
        BinOp::Or => ins.bor(left, right),
        BinOp::Xor => ins.bxor(left, right),
        BinOp::Shl => ins.ishl(left, right),
        BinOp::Shr => ins.sshr(left, right),
        BinOp::FloatAdd => ins.fadd(left, right),
        BinOp::FloatSub => ins.fsub(left, right),
        BinOp::FloatMul => ins.fmul(left, right),
        BinOp::FloatDiv => ins.fdiv(left, right),
    }
}

/// `sdiv` traps on the smallest integer over -1, which must wrap.
fn divide(builder: &mut FunctionBuilder, left: Value, right: Value) -> Value {
    let (negates, one, negated) = (builder.ins().icmp_imm_s(IntCC::Equal, right, -1), builder.ins().iconst(I64, 1), builder.ins().ineg(left));
    let (left, right) = (builder.ins().select(negates, negated, left), builder.ins().select(negates, one, right));
    builder.ins().sdiv(left, right)
}

//! Translates a MIR function, or a stub, to Cranelift's IR.

use crate::anchors::{Anchors, anchors};
use crate::condition::Condition;
use crate::symbols::{Symbol, gives_nothing, machine_type};
use cranelift_codegen::entity::SecondaryMap;
use cranelift_codegen::ir as clif;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{BlockArg, ExtFuncData, ExternalName, InstBuilder, MemFlagsData, TrapCode, Value};
use cranelift_codegen::ir::{StackSlotData, StackSlotKind};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext, Switch};
use meguru_abi as abi;
use meguru_abi::BuiltinId;
use meguru_mir::graph::{Dominators, Graph, LoopTree};
use meguru_mir::ir::{BinOp, BoxCall, Callee, Const, Edge, Op, Safepoint, Terminator, Ty, TypeOp};
use meguru_mir::{Program, ir as mir};
use std::collections::BTreeMap;

pub const TRUSTED: MemFlagsData = MemFlagsData::trusted();

/// What both functions and stubs are built with.
pub struct Emitter<'e> {
    pub program: &'e Program,
    pub builder: FunctionBuilder<'e>,
    imports: BTreeMap<Symbol, clif::FuncRef>,
}

pub fn translate(
    program: &Program,
    symbol: Symbol,
    function: &mut clif::Function,
    context: &mut FunctionBuilderContext,
) {
    function.signature = symbol.signature(program);
    let mut emitter = Emitter { program, builder: FunctionBuilder::new(function, context), imports: BTreeMap::new() };
    let entry = emitter.builder.create_block();
    emitter.builder.append_block_params_for_function_params(entry);
    emitter.builder.switch_to_block(entry);
    let mut params = emitter.builder.block_params(entry).to_vec();
    match symbol {
        Symbol::Function(id) => {
            let function = &program.functions[id];
            if function.signature.is_routine {
                params = emitter.read_scratch(function.signature.params.len());
            }
            let graph = Graph::new(function);
            let dominators = Dominators::new(&graph);
            let loops = LoopTree::new(&graph, &dominators);
            let anchors = anchors(function, &graph, &dominators, &loops);
            Translator {
                out: &mut emitter,
                function,
                values: SecondaryMap::new(),
                blocks: SecondaryMap::new(),
                comparisons: SecondaryMap::new(),
                loops,
                callers_world: None,
                preserves_registers: false,
            }
            .function(&graph, &anchors, &params);
        }
        Symbol::Preserving(builtin) => emitter.stub(builtin),
        Symbol::Extern(_) => unreachable!("the runtime has the code of a built-in"),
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
            self.builder.import_function(ExtFuncData {
                name,
                signature,
                colocated: !matches!(symbol, Symbol::Extern(_)),
                patchable: false,
            })
        });
        let call = self.builder.ins().call(callee, args);
        self.builder.inst_results(call).to_vec()
    }

    /// Gives the tag and the bits of the result.
    pub fn call_runtime(&mut self, builtin: BuiltinId, args: &[Value], preserves: bool) -> Vec<Value> {
        if !preserves {
            let world = self.world();
            return self.call(Symbol::Extern(builtin), &[&[world], args].concat());
        }
        self.call_stub(Symbol::Preserving(builtin), args);
        if gives_nothing(&self.program.catalog[builtin]) { vec![self.int(0); 2] } else { self.read_scratch(2) }
    }

    pub fn call_stub(&mut self, stub: Symbol, args: &[Value]) {
        self.write_scratch(args);
        self.call(stub, &[]);
    }

    fn write_scratch(&mut self, values: &[Value]) {
        let (world, offsets) = (self.world(), (abi::world::SCRATCH..).step_by(8));
        for (&value, offset) in values.iter().zip(offsets) {
            self.builder.ins().store(TRUSTED, value, world, offset);
        }
    }

    fn read_scratch(&mut self, count: usize) -> Vec<Value> {
        let (world, offsets) = (self.world(), (abi::world::SCRATCH..).step_by(8));
        offsets.take(count).map(|offset| self.builder.ins().load(I64, TRUSTED, world, offset)).collect()
    }

    fn stub(&mut self, id: BuiltinId) {
        let builtin = &self.program.catalog[id];
        let args = self.read_scratch(builtin.argument_words());
        let result = self.call_runtime(id, &args, false);
        self.write_scratch(if gives_nothing(builtin) { &[] } else { &result });
        self.builder.ins().return_(&[]);
    }

    fn block_like_current(&mut self) -> clif::Block {
        let block = self.builder.create_block();
        if self.builder.current_block().is_some_and(|current| self.builder.func.layout.is_cold(current)) {
            self.builder.set_cold_block(block);
        }
        block
    }
}

struct Translator<'t, 'e> {
    out: &'t mut Emitter<'e>,
    function: &'t mir::Function,
    values: SecondaryMap<mir::Value, Option<Value>>,
    blocks: SecondaryMap<mir::Block, Option<clif::Block>>,
    comparisons: SecondaryMap<mir::Value, Option<Condition>>,
    loops: LoopTree,
    /// What the pinned register held when the runtime called.
    callers_world: Option<Value>,
    preserves_registers: bool,
}

impl Translator<'_, '_> {
    fn function(&mut self, graph: &Graph, anchors: &SecondaryMap<mir::Block, Anchors>, mut params: &[Value]) {
        let function = self.function;
        if function.signature.resumes
            && let [world, rest @ ..] = params
        {
            self.callers_world = Some(self.out.world());
            self.out.builder.ins().set_pinned_reg(*world);
            params = rest;
        }
        self.define(&function.blocks[mir::Function::ENTRY].params, params);
        for &block in &graph.order[1..] {
            let (data, made) = (&function.blocks[block], self.out.builder.create_block());
            self.blocks[block] = Some(made);
            if data.is_cold {
                self.out.builder.set_cold_block(made);
            }
            // The results of an `Invoke` are in reach of the blocks after it.
            if !graph.predecessors(block).any(|from| function.blocks[from].terminator.is_invoke()) {
                for &param in &data.params {
                    let ty = machine_type(function.ty(param));
                    self.values[param] = Some(self.out.builder.append_block_param(made, ty));
                }
            }
        }
        for &block in &graph.order {
            let data = &function.blocks[block];
            if let Some(made) = self.blocks[block] {
                self.out.builder.switch_to_block(made);
            }
            self.preserves_registers = (data.is_cold && function.is_hot) || anchors[block].preserves_registers;
            self.anchor(&anchors[block].at_start);
            for inst in &data.insts {
                let args = self.values(&inst.args);
                let results = self.inst(inst, &args);
                self.define(&inst.results, &results);
            }
            self.anchor(&anchors[block].at_end);
            self.terminator(&data.terminator);
        }
    }

    fn anchor(&mut self, floats: &[mir::Value]) {
        for floats in floats.chunks(abi::world::SCRATCH_WORDS) {
            let floats = self.values(floats);
            self.out.write_scratch(&floats);
        }
    }

    fn define(&mut self, names: &[mir::Value], values: &[Value]) {
        for (&name, &value) in names.iter().zip(values) {
            self.values[name] = Some(value);
        }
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
            Callee::Function(id) if self.out.program.functions[id].signature.is_routine => {
                self.out.call_stub(Symbol::Function(id), args);
                Vec::new()
            }
            Callee::Function(id) => self.out.call(Symbol::Function(id), args),
            Callee::Extern(builtin) => self.out.call_runtime(builtin, args, self.preserves_registers),
        }
    }

    fn inst(&mut self, inst: &mir::Inst, args: &[Value]) -> Vec<Value> {
        let out = &mut *self.out;
        let result_type = inst.results.first().map_or(I64, |&result| machine_type(self.function.ty(result)));
        let result = match (inst.op, args) {
            (Op::Call(call), _) => return self.call(call.callee, args),
            (Op::BinOp(op), &[left, right]) => binary(&mut out.builder, op, left, right),
            (Op::Compare(compare), &[left, right]) => {
                self.comparison(inst.result(), Condition::new(compare, left, right))
            }
            (Op::TypeOp(TypeOp::Select), &[condition, then, otherwise]) => {
                let comparison = inst.args.first().and_then(|&condition| self.comparisons[condition]);
                let holds = comparison.map_or(condition, |comparison| comparison.evaluate(&mut out.builder));
                out.builder.ins().select(holds, then, otherwise)
            }
            (Op::TypeOp(op), &[operand]) => unary(&mut out.builder, op, operand, result_type),
            (Op::BoxCall(BoxCall::Load(access)), &[address]) => match access.bytes {
                1 => out.builder.ins().uload8(I64, TRUSTED, address, access.offset),
                2 => out.builder.ins().uload16(I64, TRUSTED, address, access.offset),
                4 => out.builder.ins().uload32(TRUSTED, address, access.offset),
                _ => out.builder.ins().load(result_type, TRUSTED, address, access.offset),
            },
            (Op::BoxCall(BoxCall::Store(access)), &[address, value]) => {
                let ins = out.builder.ins();
                match access.bytes {
                    1 => ins.istore8(TRUSTED, value, address, access.offset),
                    2 => ins.istore16(TRUSTED, value, address, access.offset),
                    4 => ins.istore32(TRUSTED, value, address, access.offset),
                    _ => ins.store(TRUSTED, value, address, access.offset),
                };
                return Vec::new();
            }
            (Op::BoxCall(BoxCall::Slot { size }), _) => {
                let slot =
                    out.builder.create_sized_stack_slot(StackSlotData::new(StackSlotKind::ExplicitSlot, size, 3));
                out.builder.ins().stack_addr(I64, slot, 0)
            }
            (Op::Safepoint(Safepoint::StackExhausted), _) => {
                let (world, pointer) = (out.world(), out.builder.ins().get_stack_pointer(I64));
                let limit = out.builder.ins().load(I64, TRUSTED, world, abi::world::STACK_LIMIT);
                self.comparison(inst.result(), Condition::Int(IntCC::UnsignedLessThan, pointer, limit))
            }
            (other, _) => unreachable!("{other:?} is not legal"),
        };
        vec![result]
    }

    /// Gives the answer as 0 or 1, and keeps the condition for the branches and selections that ask for `result`.
    fn comparison(&mut self, result: mir::Value, condition: Condition) -> Value {
        self.comparisons[result] = Some(condition);
        let holds = condition.evaluate(&mut self.out.builder);
        self.out.builder.ins().uextend(I64, holds)
    }

    fn edge(&mut self, edge: &Edge) -> (clif::Block, Vec<BlockArg>) {
        (
            self.blocks[edge.target].expect("a target is reachable"),
            self.values(&edge.args).into_iter().map(BlockArg::Value).collect(),
        )
    }

    fn jump(&mut self, edge: &Edge) {
        let (target, args) = self.edge(edge);
        self.out.builder.ins().jump(target, &args);
    }

    /// Cranelift lays the second target of a branch out next, and weighs uses for register allocation by where they
    /// lie between a loop's header and its end. So that target must be the one that stays in the loop, or is not rare.
    fn branch(&mut self, condition: Condition, then: &Edge, otherwise: &Edge) {
        let rank = |edge: &Edge| {
            let depth = self.loops.innermost[edge.target].map_or(0, |inner| self.loops.loops[inner].depth);
            (depth, !self.function.blocks[edge.target].is_cold)
        };
        let (condition, far, next) = if rank(then) >= rank(otherwise) {
            (condition.negated(), otherwise, then)
        } else {
            (condition, then, otherwise)
        };
        let ((far, far_args), (next, next_args)) = (self.edge(far), self.edge(next));
        let holds = condition.evaluate(&mut self.out.builder);
        self.out.builder.ins().brif(holds, far, &far_args, next, &next_args);
    }

    fn equals(&mut self, value: Value, bits: u64) -> Condition {
        Condition::Int(IntCC::Equal, value, self.out.int(bits))
    }

    fn terminator(&mut self, terminator: &Terminator) {
        match terminator {
            Terminator::Unreachable => {
                self.out.builder.ins().trap(TrapCode::unwrap_user(1));
            }
            Terminator::Jump(edge) => self.jump(edge),
            Terminator::Return(values) => {
                let values = self.values(values);
                if let Some(world) = self.callers_world {
                    self.out.builder.ins().set_pinned_reg(world);
                }
                self.out.builder.ins().return_(&values);
            }
            Terminator::Branch { value, cases, edges } => {
                let (comparison, value) = (self.comparisons[*value], self.value(*value));
                match (&cases[..], &edges[..]) {
                    ([0], [otherwise, then]) if let Some(holds) = comparison => self.branch(holds, then, otherwise),
                    (&[case], [equal, other]) => {
                        let is_case = self.equals(value, case);
                        self.branch(is_case, equal, other);
                    }
                    _ => self.switch(value, cases, edges),
                }
            }
            Terminator::Invoke { call: mir::Call { callee, .. }, args, edges: [ok, error] } => {
                let args = self.values(args);
                let results = self.call(*callee, &args);
                let (failed, signal) = match (callee, &results[..]) {
                    (Callee::Function(_), &[.., signal]) => (self.equals(signal, 0).negated(), signal),
                    (Callee::Extern(_), &[tag, bits]) => (self.equals(tag, abi::TAG_SIGNAL), bits),
                    _ => unreachable!("what is invoked gives a signal"),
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
        for (&case, &way) in cases.iter().zip(&ways) {
            switch.set_entry(case.into(), way);
        }
        switch.emit(&mut self.out.builder, value, ways[cases.len()]);
        for (way, edge) in ways.into_iter().zip(edges) {
            self.out.builder.switch_to_block(way);
            self.jump(edge);
        }
    }
}

fn unary(builder: &mut FunctionBuilder, op: TypeOp, operand: Value, result_type: clif::Type) -> Value {
    let ins = builder.ins();
    match op {
        TypeOp::ToFloat => ins.fcvt_from_sint(result_type, operand),
        TypeOp::ToInt => ins.fcvt_to_sint_sat(result_type, operand),
        TypeOp::ToBits | TypeOp::FromBits => ins.bitcast(result_type, MemFlagsData::new(), operand),
        TypeOp::Sqrt => ins.sqrt(operand),
        TypeOp::Abs => ins.fabs(operand),
        TypeOp::Floor => ins.floor(operand),
        TypeOp::Ceil => ins.ceil(operand),
        TypeOp::Select => unreachable!("a selection has three operands"),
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
        BinOp::MulHigh => ins.umulhi(left, right),
        BinOp::UnsignedShr => ins.ushr(left, right),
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

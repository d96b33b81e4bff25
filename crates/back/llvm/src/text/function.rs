//! Writes one function: its heading, its blocks, and the operands of their instructions.

use super::Module;
use super::calls::{Convention, WORLD};
use super::kinds::{Kind, dereferenced, kinds};
use super::lines::Subprogram;
use super::metadata::{Node, quoted};
use super::{signals, symbols};
use cranelift_entity::{EntitySet, SecondaryMap};
use meguru_base::Span;
use meguru_mir::graph::Graph;
use meguru_mir::ir::{Block, Const, FuncRef, Function, Value};
use std::fmt::{Display, Write};

/// LLVM's time grows faster than the size of a function.
const MOST_BLOCKS_OPTIMIZED: usize = 8000;

pub struct Writer<'w, 'm> {
    pub module: &'w mut Module<'m>,
    pub function: &'m Function,
    pub graph: &'w Graph,
    pub kinds: SecondaryMap<Value, Kind>,
    pub dereferenced: EntitySet<Value>,
    pub may_be_zero: EntitySet<Value>,
    /// The `alloca` of each slot. LLVM wants them all in the first block.
    pub slots: SecondaryMap<Value, Option<u32>>,
    /// The operands of the `phi` of each block parameter.
    pub arrivals: SecondaryMap<Value, Vec<String>>,
    /// The name of each loop, by its header.
    pub loops: SecondaryMap<Block, Option<Node>>,
    /// What each block holds after its `phi`s.
    pub bodies: SecondaryMap<Block, String>,
    pub block: Block,
    subprogram: Subprogram,
    span: Span,
    location: Node,
    temporaries: u32,
}

pub fn define(module: &mut Module, id: FuncRef) -> String {
    let function = &module.program.functions[id];
    let graph = Graph::new(function);
    let subprogram = module.lines.subprogram(function, &mut module.metadata);
    let location = module.lines.location(subprogram, function.span, &mut module.metadata);
    let mut writer = Writer {
        module,
        function,
        graph: &graph,
        kinds: kinds(function, &graph),
        dereferenced: dereferenced(function, &graph),
        may_be_zero: signals::may_be_zero(function, &graph),
        slots: SecondaryMap::new(),
        arrivals: SecondaryMap::new(),
        loops: SecondaryMap::new(),
        bodies: SecondaryMap::new(),
        block: Function::ENTRY,
        subprogram,
        span: function.span,
        location,
        temporaries: 0,
    };
    for &block in &graph.order {
        writer.block = block;
        for inst in &function.blocks[block].insts {
            writer.move_to(inst.span);
            writer.instruction(inst);
        }
        writer.move_to(function.blocks[block].span);
        writer.terminator();
    }
    writer.finish(id)
}

impl Writer<'_, '_> {
    fn finish(self, id: FuncRef) -> String {
        let mut text = self.heading(id);
        for (slot, size) in self.slots.iter().filter_map(|(slot, size)| Some((slot, (*size)?))) {
            _ = writeln!(text, "  %{slot} = alloca [{size} x i8], align 8");
        }
        _ = writeln!(text, "  br label %{}", Function::ENTRY);
        for &block in &self.graph.order {
            _ = writeln!(text, "{block}:");
            for &param in self.function.blocks[block].params.iter().filter(|&&param| !self.arrivals[param].is_empty()) {
                _ = writeln!(text, "  %{param} = phi {} {}", self.kinds[param], self.arrivals[param].join(", "));
            }
            text += &self.bodies[block];
        }
        text + "}\n\n"
    }

    fn heading(&self, id: FuncRef) -> String {
        let (function, signature) = (self.function, &self.function.signature);
        let linkage = if signature.resumes { "hidden" } else { "internal" };
        let (convention, result) = (Convention::of(signature), signals::result_type(signature));
        let name = quoted(&symbols::of_function(id, function));
        let params = function.blocks[Function::ENTRY].params.iter();
        let params: String = params.map(|&param| format!(", {} %{param}", self.kinds[param])).collect();
        let effort = if signature.is_routine {
            " noinline"
        } else if function.is_hot && self.graph.order.len() <= MOST_BLOCKS_OPTIMIZED {
            ""
        } else {
            " noinline optnone"
        };
        let subprogram = self.subprogram.node;
        format!(
            "define {linkage} {convention} {result} @{name}({WORLD}{params}) #0{effort} !dbg {subprogram} {{\nstart:\n"
        )
    }

    fn move_to(&mut self, span: Span) {
        if span != self.span {
            (self.span, self.location) = (span, self.location_of(span));
        }
    }

    pub fn location_of(&mut self, span: Span) -> Node {
        self.module.lines.location(self.subprogram, span, &mut self.module.metadata)
    }

    pub fn write(&mut self, instruction: impl Display) {
        _ = writeln!(self.bodies[self.block], "  {instruction}, !dbg {}", self.location);
    }

    pub fn set(&mut self, value: Value, instruction: impl Display) {
        self.write(format_args!("%{value} = {instruction}"));
    }

    pub fn fresh_name(&mut self) -> String {
        self.temporaries += 1;
        format!("t{}", self.temporaries)
    }

    /// Gives the instruction's result as an operand.
    pub fn compute(&mut self, instruction: impl Display) -> String {
        let name = format!("%{}", self.fresh_name());
        self.write(format_args!("{name} = {instruction}"));
        name
    }

    pub fn operand(&mut self, value: Value, wanted: Kind) -> String {
        let name = match (self.function.values[value].constant, wanted) {
            (Some(Const::Bits(bits)), Kind::Int) => return (bits as i64).to_string(),
            (Some(Const::Bits(bits)), Kind::Float) => return format!("0x{bits:016X}"),
            (Some(Const::Bits(bits)), Kind::Condition) => return (bits != 0).to_string(),
            (Some(Const::Bits(bits)), Kind::Pointer) => return format!("inttoptr (i64 {} to ptr)", bits as i64),
            (Some(Const::World), _) => "%world".into(),
            (None, _) => format!("%{value}"),
        };
        self.convert(name, self.kinds[value], wanted)
    }

    /// An operand with its type before it.
    pub fn typed(&mut self, value: Value, wanted: Kind) -> String {
        format!("{wanted} {}", self.operand(value, wanted))
    }

    fn convert(&mut self, name: String, from: Kind, to: Kind) -> String {
        match (from, to) {
            _ if from == to => name,
            (Kind::Float, _) | (_, Kind::Float) => unreachable!("MIR converts floats itself"),
            (Kind::Condition, Kind::Int) => self.compute(format_args!("zext i1 {name} to i64")),
            (Kind::Pointer, Kind::Int) => self.compute(format_args!("ptrtoint ptr {name} to i64")),
            (Kind::Int, Kind::Condition) => self.compute(format_args!("icmp ne i64 {name}, 0")),
            (Kind::Int, Kind::Pointer) => self.compute(format_args!("inttoptr i64 {name} to ptr")),
            _ => {
                let integer = self.convert(name, from, Kind::Int);
                self.convert(integer, Kind::Int, to)
            }
        }
    }
}

//! LoopForm's signal, `{ i8, payload }`, which is what a function that can fail or suspend returns.
//!
//! The payload is the function's results. With any tag but `Return`, its first integer is MIR's signal instead, so that
//! the whole still fits in the registers that return a value.

use super::function::Writer;
use super::kinds::Kind;
use cranelift_entity::{EntitySet, SecondaryMap};
use meguru_abi as abi;
use meguru_mir::graph::Graph;
use meguru_mir::ir::{Function, Op, Signature, Ty, TypeOp, Value};

#[derive(Clone, Copy)]
pub enum Tag {
    Yield = 2,
    Return = 3,
    Throw = 4,
    Cancel = 5,
}

/// The runtime takes a tag and bits from a function that it resumes, and finds the signal in those.
fn gives_signal(signature: &Signature) -> bool {
    signature.can_fail && !signature.resumes
}

/// Which part of the payload carries MIR's signal. It is an extra one if no result is an integer.
pub fn carrier(signature: &Signature) -> usize {
    signature.results.iter().position(|&ty| ty == Ty::Int).unwrap_or(signature.results.len())
}

pub fn result_type(signature: &Signature) -> String {
    let mut parts: Vec<String> = signature.results.iter().map(|&ty| Kind::from(ty).to_string()).collect();
    if !gives_signal(signature) {
        return if parts.is_empty() { "void".into() } else { format!("{{ {} }}", parts.join(", ")) };
    }
    if carrier(signature) == parts.len() {
        parts.push(Kind::Int.to_string());
    }
    format!("{{ i8, {{ {} }} }}", parts.join(", "))
}

/// The values that the constant 0 reaches. A signal is never 0, so any other value is returned only as a signal.
pub fn may_be_zero(function: &Function, graph: &Graph) -> EntitySet<Value> {
    let mut receivers = SecondaryMap::<Value, Vec<Value>>::new();
    for data in graph.order.iter().map(|&block| &function.blocks[block]) {
        for inst in data.insts.iter().filter(|inst| inst.op == Op::TypeOp(TypeOp::Select)) {
            for &choice in &inst.args[1..] {
                receivers[choice].push(inst.results[0]);
            }
        }
        for edge in data.terminator.edges() {
            for (&param, &arg) in function.blocks[edge.target].params.iter().zip(&edge.args) {
                receivers[arg].push(param);
            }
        }
    }
    let mut pending: Vec<Value> = function.values.keys().filter(|&value| function.bits(value) == Some(0)).collect();
    let mut reached = EntitySet::new();
    while let Some(value) = pending.pop() {
        if reached.insert(value) {
            pending.extend(&receivers[value]);
        }
    }
    reached
}

impl Writer<'_, '_> {
    pub fn leave(&mut self, values: &[Value]) {
        let signature = &self.function.signature;
        let mut parts: Vec<String> =
            values.iter().map(|&value| self.typed(value, self.function.ty(value).into())).collect();
        let (ty, mut whole, mut path) = (result_type(signature), "poison".to_string(), "");
        if gives_signal(signature) {
            parts.pop();
            let tag = self.signal(values[values.len() - 1], &mut parts);
            (whole, path) = (self.compute(format_args!("insertvalue {ty} poison, i8 {tag}, 0")), "1, ");
        } else if parts.is_empty() {
            return self.write("ret void");
        }
        for (index, part) in parts.iter().enumerate() {
            whole = self.compute(format_args!("insertvalue {ty} {whole}, {part}, {path}{index}"));
        }
        self.write(format_args!("ret {ty} {whole}"));
    }

    /// Puts MIR's signal in the payload if there is one, and gives the tag.
    fn signal(&mut self, signal: Value, payload: &mut Vec<String>) -> String {
        if self.function.bits(signal) == Some(0) {
            return (Tag::Return as u8).to_string();
        }
        let (word, carrier) = (self.typed(signal, Kind::Int), carrier(&self.function.signature));
        let mut tag = (Tag::Throw as u8).to_string();
        for (bits, special) in [(abi::CANCEL, Tag::Cancel), (abi::SUSPEND, Tag::Yield)] {
            let is_special = self.compute(format_args!("icmp eq {word}, {}", bits as i64));
            tag = self.compute(format_args!("select i1 {is_special}, i8 {}, i8 {tag}", special as u8));
        }
        if carrier == payload.len() {
            payload.push(word.clone());
        }
        let returns = match self.may_be_zero.contains(signal) {
            true => self.compute(format_args!("icmp eq {word}, 0")),
            false => "false".into(),
        };
        payload[carrier] =
            format!("i64 {}", self.compute(format_args!("select i1 {returns}, {}, {word}", payload[carrier])));
        self.compute(format_args!("select i1 {returns}, i8 {}, i8 {tag}", Tag::Return as u8))
    }
}

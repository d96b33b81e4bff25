//! Calls, and the dispatch on what they return. Every function and built-in takes the world first.

use super::function::Writer;
use super::metadata::quoted;
use super::signals::{self, Tag};
use super::symbols;
use meguru_abi::signature::{self, Builtin, Effects};
use meguru_abi::{self as abi};
use meguru_mir::ir::{Callee, Edge, Signature, Value};
use std::fmt;

pub const WORLD: &str = "ptr nonnull align 8 %world";
/// A tag and bits.
const BUILTIN_RESULT: &str = "{ i64, i64 }";

pub enum Convention {
    Runtime,
    Own,
    KeepsRegisters,
}

impl Convention {
    pub fn of(signature: &Signature) -> Convention {
        match signature {
            Signature { resumes: true, .. } => Convention::Runtime,
            Signature { is_routine: true, .. } => Convention::KeepsRegisters,
            _ => Convention::Own,
        }
    }
}

impl fmt::Display for Convention {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Convention::Runtime => "ccc",
            Convention::Own => "fastcc",
            Convention::KeepsRegisters => "preserve_mostcc",
        })
    }
}

/// LLVM finds out for itself which of the program's functions touch no memory, and is told that of built-ins.
pub fn declare(builtin: &Builtin) -> String {
    let is_number = |ty| matches!(ty, signature::Ty::Int | signature::Ty::Float | signature::Ty::Bool);
    let is_arithmetic = builtin.effects == Effects::PURE
        && is_number(builtin.result)
        && builtin.params.iter().all(|param| is_number(param.ty));
    let memory = if is_arithmetic { " willreturn memory(none)" } else { "" };
    let (name, params) = (quoted(&symbols::of_builtin(builtin)), ", i64".repeat(builtin.argument_words()));
    format!("declare {BUILTIN_RESULT} @{name}(ptr{params}) nounwind nonlazybind{memory}\n")
}

impl Writer<'_, '_> {
    /// Gives the type of the result, and the instruction.
    fn call(&mut self, callee: Callee, args: &[Value]) -> (String, String) {
        let program = self.module.program;
        let (convention, ty, symbol) = match callee {
            Callee::Function(id) => {
                let signature = &program.functions[id].signature;
                (
                    Convention::of(signature),
                    signals::result_type(signature),
                    symbols::of_function(id, &program.functions[id]),
                )
            }
            Callee::Extern(id) => {
                self.module.called.insert(id);
                (Convention::Runtime, BUILTIN_RESULT.into(), symbols::of_builtin(&program.catalog[id]))
            }
        };
        let args: String =
            args.iter().map(|&arg| format!(", {}", self.typed(arg, self.function.ty(arg).into()))).collect();
        let instruction = format!("call {convention} {ty} @{}(ptr %world{args})", quoted(&symbol));
        (ty, instruction)
    }

    /// `whole` has its type before it. `path` leads to the part of it that holds the values.
    fn unpack(&mut self, whole: &str, path: &str, values: &[Value]) {
        for (index, &value) in values.iter().enumerate() {
            self.set(value, format_args!("extractvalue {whole}, {path}{index}"));
        }
    }

    pub fn plain_call(&mut self, callee: Callee, args: &[Value], results: &[Value]) {
        let (ty, call) = self.call(callee, args);
        if ty == "void" {
            return self.write(call);
        }
        let whole = format!("{ty} {}", self.compute(call));
        self.unpack(&whole, "", results);
    }

    pub fn invoke(&mut self, callee: Callee, args: &[Value], [ok, error]: &[Edge; 2]) {
        let (ty, call) = self.call(callee, args);
        let whole = format!("{ty} {}", self.compute(call));
        let (results, signal) = (&self.function.blocks[ok.target].params, self.function.blocks[error.target].params[0]);
        let tag = self.compute(format_args!("extractvalue {whole}, 0"));
        let (tag_type, case, [other, equal]) = match callee {
            Callee::Function(id) => {
                let carrier = signals::carrier(&self.module.program.functions[id].signature);
                self.unpack(&whole, "1, ", results);
                self.set(signal, format_args!("extractvalue {whole}, 1, {carrier}"));
                ("i8", Tag::Return as u64, [error.target, ok.target])
            }
            Callee::Extern(_) => {
                self.unpack(&whole, "", results);
                self.set(signal, format_args!("extractvalue {whole}, 1"));
                ("i64", abi::TAG_SIGNAL, [ok.target, error.target])
            }
        };
        let weights = self.weights(&[other, equal]);
        self.write(format_args!(
            "switch {tag_type} {tag}, label %{other} [ {tag_type} {case}, label %{equal} ]{weights}"
        ));
    }
}

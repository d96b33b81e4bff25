//! Writes legal MIR as a module of LLVM's IR.

mod aliasing;
mod calls;
mod control;
mod function;
mod instructions;
mod kinds;
mod lines;
mod memory;
mod metadata;
mod signals;
pub mod symbols;

use aliasing::AliasTags;
use lines::LineTables;
use meguru_abi::BuiltinId;
use meguru_base::{InternalError, Sources, guarded};
use meguru_mir::Program;
use metadata::Metadata;
use std::collections::BTreeSet;

/// The loader supplies only built-ins, so LLVM must not turn a loop into a call of `memset`. Each call takes stack, as
/// on the other back ends, so that endless recursion ends in `StackOverflow`.
const PRELUDE: &str = r#"
declare i64 @llvm.fptosi.sat.i64.f64(double)
declare double @llvm.sqrt.f64(double)
declare double @llvm.fabs.f64(double)
declare double @llvm.floor.f64(double)
declare double @llvm.ceil.f64(double)
declare i64 @llvm.read_register.i64(metadata)

attributes #0 = { nounwind "no-builtins" "disable-tail-calls"="true" "probe-stack"="inline-asm" }
"#;

/// What the functions of a module share.
struct Module<'m> {
    program: &'m Program,
    metadata: Metadata,
    alias_tags: AliasTags,
    lines: LineTables<'m>,
    called: BTreeSet<BuiltinId>,
}

pub fn module(program: &Program, sources: &Sources) -> Result<String, InternalError> {
    let mut metadata = Metadata::default();
    let (alias_tags, lines) = (AliasTags::new(program, &mut metadata), LineTables::new(sources, &mut metadata));
    let mut module = Module { program, metadata, alias_tags, lines, called: BTreeSet::new() };
    let mut text = String::new();
    for (id, function) in &program.functions {
        text += &guarded("llvm", function.span, || function::define(&mut module, id))?;
    }
    for &builtin in &module.called {
        text += &calls::declare(&program.catalog[builtin]);
    }
    Ok([text, PRELUDE.into(), module.lines.module_flags(&mut module.metadata), module.metadata.text()].join("\n"))
}

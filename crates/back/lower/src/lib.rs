//! Lowers JoinIR to MIR. Each continuation becomes a block, and each variable the one or two values of its
//! representation.

#![forbid(unsafe_code)]

mod arrays;
mod builder;
mod builtins;
mod calls;
mod control;
mod frames;
mod maps;
mod numbers;
mod objects;
mod operations;
mod strings;
mod tables;
mod type_tests;

use cranelift_entity::PrimaryMap;
use meguru_abi::image::{Site, SourceFile};
use meguru_base::{InternalError, Sources, guarded};
use meguru_mir::Program;
use meguru_mir::ir::{FuncRef, Function};
use meguru_mir::optimize::{Check, optimize};
use meguru_mir::verify::{blame, verify, verify_counts};
use meguru_mir::writes::narrow_writes_of_calls;
use meguru_passes::module::Module;
use rayon::prelude::*;
use tables::Tables;

/// Below this many nodes, starting threads takes longer than the work.
const WORTH_THREADS: usize = 2000;

pub enum Refusal {
    /// The program is past a limit of the implementation.
    Limit(String),
    Internal(InternalError),
}

pub fn lower(module: &Module, sources: &Sources) -> Result<Program, Refusal> {
    let (tables, mut image) = Tables::new(module)?;
    let is_large = module.functions().map(|function| function.body.nodes.len()).sum::<usize>() > WORTH_THREADS;
    let lowered = for_all(tables.signatures.keys().collect(), is_large, |id| lower_function(module, &tables, id))?;
    let (functions, sites): (Vec<Function>, _) = lowered.into_iter().unzip();
    let mut functions: PrimaryMap<FuncRef, Function> = functions.into_iter().collect();
    narrow_writes_of_calls(&mut functions);
    let check: Check = &|pass, function| check(module, &tables, pass, function);
    for_all(functions.values_mut().collect(), is_large, |function| optimize(function, check))?;
    image.sites = sites;
    let files = sources.iter().take_while(|(id, _)| *id < module.program.first_library_file);
    image.files =
        files.map(|(_, file)| SourceFile { path: file.path.display().to_string(), text: file.text.clone() }).collect();
    Ok(Program { functions, image, catalog: module.program.catalog })
}

/// All are finished first, so that the error reported does not depend on the threads.
fn for_all<T: Send, R: Send>(
    items: Vec<T>,
    in_parallel: bool,
    work: impl Fn(T) -> Result<R, InternalError> + Sync,
) -> Result<Vec<R>, Refusal> {
    let results: Vec<_> =
        if in_parallel { items.into_par_iter().map(&work).collect() } else { items.into_iter().map(work).collect() };
    results.into_iter().collect::<Result<_, _>>().map_err(Refusal::Internal)
}

fn check(module: &Module, tables: &Tables, pass: &'static str, function: &Function) -> Result<(), InternalError> {
    if !module.options.verify {
        return Ok(());
    }
    blame(pass, function, verify(function, &tables.signatures, module.program.catalog))
}

fn lower_function(module: &Module, tables: &Tables, id: FuncRef) -> Result<(Function, Vec<Site>), InternalError> {
    let span = tables.source(module, id).1.span;
    let (function, sites) = guarded("lower", span, || control::lower_body(module, tables, id))?;
    check(module, tables, "lower", &function)?;
    if module.options.verify {
        blame("own", &function, verify_counts(&function))?;
    }
    Ok((function, sites))
}

//! Lowers JoinIR to MIR. Each continuation becomes a block, and each variable the one or two values of its
//! representation.

#![forbid(unsafe_code)]

mod arrays;
mod builder;
mod builtins;
mod calls;
mod control;
mod frames;
mod numbers;
mod objects;
mod operations;
mod strings;
mod tables;
mod type_tests;

use meguru_abi::image::{Site, SourceFile};
use meguru_base::{InternalError, Sources, guarded};
use meguru_mir::Program;
use meguru_mir::ir::{FuncRef, Function};
use meguru_mir::optimize::{Check, optimize};
use meguru_mir::verify::{blame, verify, verify_counts};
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
    let lower_one = |index: usize| lower_function(module, &tables, FuncRef::from_u32(index as u32));
    let all = 0..tables.signatures.len();
    let lowered: Vec<_> = if module.functions().map(|function| function.body.nodes.len()).sum::<usize>() > WORTH_THREADS
    {
        all.into_par_iter().map(lower_one).collect()
    } else {
        all.map(lower_one).collect()
    };
    let (functions, sites): (Vec<Function>, _) =
        lowered.into_iter().collect::<Result<_, _>>().map_err(Refusal::Internal)?;
    image.sites = sites;
    let files = sources.iter().take_while(|(id, _)| *id < module.program.first_library_file);
    image.files =
        files.map(|(_, file)| SourceFile { path: file.path.display().to_string(), text: file.text.clone() }).collect();
    Ok(Program { functions: functions.into_iter().collect(), image, catalog: module.program.catalog })
}

fn lower_function(module: &Module, tables: &Tables, id: FuncRef) -> Result<(Function, Vec<Site>), InternalError> {
    let span = tables.source(module, id).1.span;
    let (mut function, sites) = guarded("lower", span, || control::lower_body(module, tables, id))?;
    let check: Check = &|pass, function| {
        if module.options.verify {
            blame(pass, function, verify(function, &tables.signatures, module.program.catalog))
        } else {
            Ok(())
        }
    };
    check("lower", &function)?;
    if module.options.verify {
        blame("own", &function, verify_counts(&function))?;
    }
    optimize(&mut function, check)?;
    Ok((function, sites))
}

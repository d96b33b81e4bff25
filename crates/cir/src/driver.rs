//! Runs the passes, each over the SCCs from the leaves up, and holds each to its contract.

use crate::ir::Family;
use crate::ir::verify::verify;
use crate::module::{Module, Options, Scc};
use crate::passes::{self, Pass};
use crate::program::Program;
use crate::specialize::specialize;
use meguru_syntax::Span;
use rayon::prelude::*;
use std::panic::{AssertUnwindSafe, catch_unwind};

/// Below this many nodes, starting threads takes longer than the work.
const WORTH_THREADS: usize = 2000;

/// The points at which the pipeline can be stopped to look at it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    Specialized,
    Cir,
    LoopForm,
    JoinIr,
}

enum Step {
    Run(Pass),
    Optimize(Pass),
    /// Rebuilds the SCCs from the calls that remain.
    Regroup,
    /// Adds to the summaries what callers tell of their callees.
    Survey(fn(&mut Module)),
    Reach(Stage),
}

const PIPELINE: &[Step] = &[
    Step::Regroup,
    Step::Reach(Stage::Specialized),
    Step::Survey(passes::tail_shifts::find_delimiters),
    Step::Run(passes::contention::PASS),
    Step::Optimize(passes::tail_shifts::PASS),
    Step::Run(passes::lifetimes::PASS),
    Step::Optimize(passes::tail_calls::PASS),
    Step::Regroup,
    Step::Optimize(passes::effects::PASS),
    Step::Optimize(passes::inline::PASS),
    Step::Optimize(passes::fuse::PASS),
    Step::Optimize(passes::scalars::PASS),
    Step::Optimize(passes::append::PASS),
    Step::Optimize(passes::early_checks::PASS),
    Step::Regroup,
    Step::Run(passes::effects::PASS),
    Step::Run(passes::stores::PASS),
    Step::Run(passes::loops::PASS),
    Step::Reach(Stage::Cir),
    Step::Run(passes::loopform::PASS),
    Step::Reach(Stage::LoopForm),
    Step::Run(passes::cleanup::PASS),
    Step::Run(passes::fold::PASS),
    Step::Run(passes::own::PASS),
    Step::Optimize(passes::arena::PASS),
    Step::Run(passes::suspend::PASS),
    Step::Run(passes::join::PASS),
    Step::Reach(Stage::JoinIr),
];

/// A fault of the compiler, never of the program.
#[derive(Debug)]
pub struct InternalError {
    pub pass: &'static str,
    pub span: Span,
    pub message: String,
}

/// Runs `work`, and turns a panic into an error that names the pass and the place.
pub fn guarded<T>(pass: &'static str, span: Span, work: impl FnOnce() -> T) -> Result<T, InternalError> {
    catch_unwind(AssertUnwindSafe(work)).map_err(|panic| {
        let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        InternalError { pass, span, message: message.unwrap_or("it panicked").into() }
    })
}

/// Takes a program that has passed `check` up to `last`, showing `observe` each stage on the way.
pub fn lower<'p>(
    program: &'p Program<'p>,
    options: Options,
    last: Stage,
    mut observe: impl FnMut(Stage, &Module),
) -> Result<Module<'p>, InternalError> {
    let start = Span::new(program.entry_file, 0..0);
    let mut module =
        guarded("specialize", start, || Module::new(program, options, specialize(program, options.optimize)))?;
    let mut allowed = vec![
        Family::Basic,
        Family::Typed,
        Family::Contention,
        Family::Lifetime,
        Family::Loop,
        Family::Handler,
        Family::Structured,
        Family::Hint,
        Family::Yield,
    ];
    let mut handlers_remain = true;
    for step in PIPELINE {
        match step {
            Step::Optimize(_) if !options.optimize => {}
            Step::Run(pass) | Step::Optimize(pass) => {
                let is_kept = |family: &Family| {
                    *family == Family::Structured
                        && !options.loop_signal_ir
                        && pass.produces.contains(&Family::LoopForm)
                };
                allowed.retain(|family| !pass.consumes.contains(family) || is_kept(family));
                allowed.extend(pass.produces);
                handlers_remain &= pass.name != passes::cleanup::PASS.name;
                run(&mut module, pass, &allowed, handlers_remain)?;
            }
            Step::Regroup => module.regroup(),
            Step::Survey(survey) => guarded("survey", start, || survey(&mut module))?,
            Step::Reach(stage) => {
                observe(*stage, &module);
                if *stage == last {
                    break;
                }
            }
        }
    }
    Ok(module)
}

fn run(module: &mut Module, pass: &Pass, allowed: &[Family], handlers_remain: bool) -> Result<(), InternalError> {
    for level in 0..module.levels.len() {
        let mut sccs: Vec<Scc> =
            module.levels[level].iter().map(|&index| std::mem::take(&mut module.sccs[index])).collect();
        let nodes: usize = sccs.iter().flat_map(|scc| &scc.functions).map(|function| function.body.nodes.len()).sum();
        let run_one = |scc: &mut Scc| {
            guarded(pass.name, scc.functions[0].body.span, || (pass.run)(module, scc))?;
            if module.options.verify { hold_to_contract(pass, scc, allowed, handlers_remain) } else { Ok(()) }
        };
        if sccs.len() > 1 && nodes > WORTH_THREADS {
            sccs.par_iter_mut().map(run_one).collect::<Vec<_>>().into_iter().collect::<Result<(), _>>()?;
        } else {
            sccs.iter_mut().try_for_each(run_one)?;
        }
        module.levels[level].iter().zip(sccs).for_each(|(&index, scc)| module.sccs[index] = scc);
    }
    Ok(())
}

fn hold_to_contract(pass: &Pass, scc: &Scc, allowed: &[Family], handlers_remain: bool) -> Result<(), InternalError> {
    for body in scc.functions.iter().flat_map(|function| function.resumption.iter().chain([&function.body])) {
        if let Some((span, violation)) = verify(body, allowed, handlers_remain).into_iter().next() {
            return Err(InternalError { pass: pass.name, span, message: format!("in {}: {violation:?}", body.name) });
        }
    }
    Ok(())
}

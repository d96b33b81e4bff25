//! Runs the passes, each over the SCCs from the leaves up, and holds each to its contract.

use crate::Pass;
use crate::module::{Module, Options, Scc};
use meguru_base::{InternalError, Span, guarded};
use meguru_cir::ir::Body;
use meguru_cir::ir::Family;
use meguru_cir::ir::verify::{Violation, verify, verify_families};
use meguru_cir::program::Program;
use meguru_infer::specialize;
use rayon::prelude::*;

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
    Step::Survey(crate::tail_shifts::find_delimiters),
    Step::Run(crate::contention::PASS),
    Step::Optimize(crate::handlers::PASS),
    Step::Optimize(crate::tail_shifts::PASS),
    Step::Run(crate::tail_resumes::PASS),
    Step::Run(crate::lifetimes::PASS),
    Step::Optimize(crate::tail_calls::PASS),
    Step::Regroup,
    Step::Optimize(crate::effects::PASS),
    Step::Optimize(crate::inline::PASS),
    Step::Optimize(crate::fuse::PASS),
    Step::Optimize(crate::scalars::PASS),
    Step::Optimize(crate::append::PASS),
    Step::Optimize(crate::early_checks::PASS),
    Step::Regroup,
    Step::Run(crate::effects::PASS),
    Step::Run(crate::stores::PASS),
    Step::Survey(crate::tracking::find_tracked),
    Step::Run(crate::loops::PASS),
    Step::Reach(Stage::Cir),
    Step::Run(crate::loopform::PASS),
    Step::Reach(Stage::LoopForm),
    Step::Run(crate::cleanup::PASS),
    Step::Run(crate::fold::PASS),
    Step::Run(crate::own::PASS),
    Step::Optimize(crate::arena::PASS),
    Step::Run(crate::suspend::PASS),
    Step::Run(crate::join::PASS),
    Step::Reach(Stage::JoinIr),
];

/// Takes a program that has passed `check` up to `last`, showing `observe` each stage on the way.
pub fn run_passes<'p>(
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
                handlers_remain &= pass.name != crate::cleanup::PASS.name;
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
            let broken_rules = |body: &Body| match module.options.verify {
                true => verify(body, allowed, handlers_remain),
                false => verify_families(body, allowed),
            };
            hold_to_contract(pass, scc, broken_rules)
        };
        if sccs.len() > 1 && nodes > WORTH_THREADS {
            sccs.par_iter_mut().map(run_one).collect::<Vec<_>>().into_iter().collect::<Result<(), _>>()?;
        } else {
            sccs.iter_mut().try_for_each(run_one)?;
        }
        for (&index, scc) in module.levels[level].iter().zip(sccs) {
            module.sccs[index] = scc;
        }
    }
    Ok(())
}

fn hold_to_contract(
    pass: &Pass,
    scc: &Scc,
    broken_rules: impl Fn(&Body) -> Vec<(Span, Violation)>,
) -> Result<(), InternalError> {
    for body in scc.functions.iter().flat_map(|function| function.resumption.iter().chain([&function.body])) {
        if let Some((span, violation)) = broken_rules(body).into_iter().next() {
            return Err(InternalError { pass: pass.name, span, message: format!("in {}: {violation:?}", body.name) });
        }
    }
    Ok(())
}

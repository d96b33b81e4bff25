//! The optimizations that need the graph, and that Cranelift does not make.

mod aliases;
mod bounds;
mod chains;
mod duplicate;
mod floats;
mod hoisting;
mod numbering;
mod peephole;
mod ranges;
mod selection;
mod temperature;
mod threading;
mod tidy;
mod versioning;

pub(crate) use aliases::Aliases;
pub(crate) use temperature::mark_cold;

use crate::ir::Function;
use meguru_base::{InternalError, guarded};

/// Verifies the function after the named pass, if that is wanted.
pub type Check<'c> = &'c (dyn Fn(&'static str, &Function) -> Result<(), InternalError> + Sync);

#[derive(Clone, Copy)]
pub struct Pass {
    pub name: &'static str,
    /// Gives whether the function may have changed.
    pub run: fn(&mut Function) -> bool,
}

const TIDY: Pass = Pass { name: "tidy", run: tidy::tidy };
const NUMBER_VALUES: Pass = Pass { name: "number-values", run: numbering::number_values };
const THREAD_JUMPS: Pass = Pass { name: "thread-jumps", run: threading::thread_jumps };
const MARK_COLD: Pass = Pass { name: "mark-cold", run: temperature::mark_cold };
const VERSION_LOOPS: Pass = Pass { name: "version-loops", run: versioning::version_loops };
const CARRY_FLOATS: Pass = Pass { name: "carry-floats", run: floats::carry_floats };
const MERGE_COMPARISONS: Pass = Pass { name: "merge-comparisons", run: chains::merge_comparisons };
const SELECT_VALUES: Pass = Pass { name: "select-values", run: selection::select_values };
const CHECK_BOUNDS_ONCE: Pass = Pass { name: "check-bounds-once", run: bounds::check_bounds_once };
const ROTATE_LOOPS: Pass = Pass { name: "rotate-loops", run: threading::rotate_loops };

/// Every pass, for the tests that run them one at a time.
pub const PASSES: &[Pass] = &[
    TIDY,
    NUMBER_VALUES,
    THREAD_JUMPS,
    MARK_COLD,
    VERSION_LOOPS,
    CARRY_FLOATS,
    MERGE_COMPARISONS,
    SELECT_VALUES,
    CHECK_BOUNDS_ONCE,
    ROTATE_LOOPS,
];

/// Each round of threading takes a jump past one more branch.
const THREADING_ROUNDS: usize = 4;
/// Duplicating blocks in a larger function could take more than linear time.
const MOST_BLOCKS_TO_DUPLICATE_IN: usize = 16_000;

pub fn optimize(function: &mut Function, check: Check) -> Result<(), InternalError> {
    let is_worth_duplicating = function.is_hot && function.blocks.len() < MOST_BLOCKS_TO_DUPLICATE_IN;
    let is_hot = function.is_hot;
    let mut run = |pass: Pass| {
        let changed = guarded(pass.name, function.span, || (pass.run)(function))?;
        check(pass.name, function).map(|()| changed)
    };
    run(TIDY)?;
    if is_hot {
        run(NUMBER_VALUES)?;
        run(TIDY)?;
    }
    if is_worth_duplicating {
        for _ in 0..THREADING_ROUNDS {
            if !run(THREAD_JUMPS)? {
                break;
            }
            run(TIDY)?;
            run(NUMBER_VALUES)?;
            run(TIDY)?;
        }
        run(MARK_COLD)?;
        if run(VERSION_LOOPS)? {
            run(TIDY)?;
            run(NUMBER_VALUES)?;
            run(TIDY)?;
            if run(CARRY_FLOATS)? {
                run(NUMBER_VALUES)?;
                run(TIDY)?;
            }
        }
        if run(MERGE_COMPARISONS)? {
            run(TIDY)?;
        }
        while run(SELECT_VALUES)? {
            run(TIDY)?;
        }
        if run(CHECK_BOUNDS_ONCE)? {
            run(TIDY)?;
            run(NUMBER_VALUES)?;
            run(TIDY)?;
        }
        if run(ROTATE_LOOPS)? {
            run(TIDY)?;
        }
    }
    run(MARK_COLD)?;
    Ok(())
}

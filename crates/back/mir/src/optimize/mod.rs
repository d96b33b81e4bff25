//! The optimizations that need the graph, and that Cranelift does not make.

mod aliases;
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
pub type Check<'c> = &'c dyn Fn(&'static str, &Function) -> Result<(), InternalError>;

/// Each round of threading takes a jump past one more branch.
const THREADING_ROUNDS: usize = 4;
/// Duplicating blocks in a larger function could take more than linear time.
const MOST_BLOCKS_TO_DUPLICATE_IN: usize = 16_000;

pub fn optimize(function: &mut Function, check: Check) -> Result<(), InternalError> {
    let is_worth_duplicating = function.is_hot && function.blocks.len() < MOST_BLOCKS_TO_DUPLICATE_IN;
    let is_hot = function.is_hot;
    let mut run = |name, pass: fn(&mut Function) -> bool| {
        let changed = guarded(name, function.span, || pass(function))?;
        check(name, function).map(|()| changed)
    };
    run("tidy", tidy::tidy)?;
    if is_hot {
        run("number-values", numbering::number_values)?;
        run("tidy", tidy::tidy)?;
    }
    if is_worth_duplicating {
        for _ in 0..THREADING_ROUNDS {
            if !run("thread-jumps", threading::thread_jumps)? {
                break;
            }
            run("tidy", tidy::tidy)?;
            run("number-values", numbering::number_values)?;
            run("tidy", tidy::tidy)?;
        }
        run("mark-cold", temperature::mark_cold)?;
        if run("version-loops", versioning::version_loops)? {
            run("tidy", tidy::tidy)?;
            run("number-values", numbering::number_values)?;
            run("tidy", tidy::tidy)?;
            if run("carry-floats", floats::carry_floats)? {
                run("number-values", numbering::number_values)?;
                run("tidy", tidy::tidy)?;
            }
        }
        if run("merge-comparisons", chains::merge_comparisons)? {
            run("tidy", tidy::tidy)?;
        }
        while run("select-values", selection::select_values)? {
            run("tidy", tidy::tidy)?;
        }
        if run("rotate-loops", threading::rotate_loops)? {
            run("tidy", tidy::tidy)?;
        }
    }
    run("mark-cold", temperature::mark_cold)?;
    Ok(())
}

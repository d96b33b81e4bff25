//! The passes from specialized CIR to JoinIR, and the module that they work on. `pipeline` has their order.

#![forbid(unsafe_code)]

mod append;
mod arena;
mod cleanup;
mod contention;
mod copy;
mod early_checks;
mod effects;
mod fold;
mod fuse;
mod handlers;
mod heap_graph;
mod inline;
mod join;
pub mod layout;
mod lifetimes;
mod loopform;
mod loops;
pub mod module;
mod own;
mod pipeline;
mod places;
mod scalars;
mod simplify;
mod stores;
mod suspend;
mod tail_calls;
mod tail_position;
mod tail_resumes;
mod tail_shifts;
mod tracking;

pub use effects::{Effects, may_suspend};
pub use loops::{ControlAware, LoopFacts};
pub use own::{consumes, is_load};
pub use pipeline::{Stage, run_passes};

use crate::module::{Module, Scc};
use meguru_cir::ir::Family;

pub(crate) struct Pass {
    pub name: &'static str,
    /// None of these may remain.
    pub consumes: &'static [Family],
    pub produces: &'static [Family],
    /// It may read the SCCs that this one calls, which it has already been run on.
    pub run: fn(&Module, &mut Scc),
}

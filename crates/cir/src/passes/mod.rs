//! The passes over specialized CIR. The driver has their order.

pub(crate) mod append;
pub(crate) mod arena;
pub(crate) mod cleanup;
pub(crate) mod contention;
mod copy;
pub(crate) mod early_checks;
pub(crate) mod effects;
pub(crate) mod fold;
pub(crate) mod fuse;
pub(crate) mod inline;
pub(crate) mod join;
pub(crate) mod lifetimes;
pub(crate) mod loopform;
pub(crate) mod loops;
pub(crate) mod own;
pub(crate) mod scalars;
mod simplify;
pub(crate) mod stores;
pub(crate) mod suspend;
pub(crate) mod tail_calls;
mod tail_position;
pub(crate) mod tail_shifts;

pub use effects::{Effects, may_suspend};
pub use loops::{ControlAware, LoopFacts};
pub use own::{consumes, is_load};

use crate::ir::Family;
use crate::module::{Module, Scc};

pub(crate) struct Pass {
    pub name: &'static str,
    /// None of these may remain.
    pub consumes: &'static [Family],
    pub produces: &'static [Family],
    /// It may read the SCCs that this one calls, which it has already been run on.
    pub run: fn(&Module, &mut Scc),
}

//! Packages: what a manifest declares, the commits that the lock pins, and the graph that the two make.
//!
//! Nothing here fetches or writes. A package that is not on disk is reported, for the command to fetch.

mod declaration;
mod graph;
mod lock;
mod store;
mod visibility;

pub use declaration::{Git, Reference, check_name, module_name};
pub use graph::{GitDependency, State, Survey};
pub use lock::{LOCK_NAME, Lock, Pin};
pub use store::{Store, user_cache};
pub use visibility::Visibility;

pub(crate) use declaration::Declaration;
pub(crate) use graph::{Graph, PackageId};

/// Holds a package's modules.
pub const SOURCE_FOLDER: &str = "src";
/// What `using name` loads, within [`SOURCE_FOLDER`].
pub const LIBRARY_FILE: &str = "lib.hako";
/// What a project runs, within [`SOURCE_FOLDER`].
pub const PROGRAM_FILE: &str = "main.hako";

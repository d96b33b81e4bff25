//! What belongs to the whole process, and to no world.

pub mod children;
pub mod memory;
pub mod output;
pub mod signals;

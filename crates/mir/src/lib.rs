//! MIR, the flat graph that both back ends run: its lowering from JoinIR, its verifier and its optimizer.

#![forbid(unsafe_code)]

pub mod graph;
pub mod ir;
mod lower;
mod optimize;
pub mod print;
pub mod verify;

pub use lower::{Refusal, lower};

use cranelift_entity::PrimaryMap;
use meguru_runtime::image::Image;

pub struct Program {
    pub functions: PrimaryMap<ir::FuncRef, ir::Function>,
    pub image: Image,
}

//! MIR, the flat graph that every back end runs: its verifier, its optimizer and its legalizer. It knows no CIR.

#![forbid(unsafe_code)]

pub mod build;
pub mod graph;
pub mod ir;
pub mod legalize;
pub mod optimize;
pub mod print;
pub mod verify;
pub mod writes;

use cranelift_entity::PrimaryMap;
use meguru_abi::image::Image;

pub struct Program {
    pub functions: PrimaryMap<ir::FuncRef, ir::Function>,
    pub image: Image,
    pub catalog: &'static meguru_abi::Catalog,
}

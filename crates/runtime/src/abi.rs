//! The contract with generated code, and a value as it crosses that border.

pub use meguru_abi::*;

/// A value of any type, or a signal. Copying one does not count a reference.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Value {
    pub tag: u64,
    pub bits: u64,
}

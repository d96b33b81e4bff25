//! The numbers of what a program declares.

use meguru_base::ids;

ids! {
    BoxId "box",
    EnumId "enum",
    VariantId "variant",
    /// A declaration that has code.
    DefId "def",
    /// A function, specialized for the types of its arguments.
    CloneId "f",
}

/// Part 0 of a definition is its own code; the others are its lambdas and the bodies that run as frames.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FuncId {
    pub def: DefId,
    pub part: u32,
}

impl From<DefId> for FuncId {
    fn from(def: DefId) -> FuncId {
        FuncId { def, part: 0 }
    }
}

impl CloneId {
    pub const FIRST: CloneId = CloneId(0);
}

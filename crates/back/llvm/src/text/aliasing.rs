//! MIR's places, as a tree of LLVM's alias types. Two accesses may alias only if one's type is at or below the other's.
//!
//! Each single place is a leaf. Places that some access has together make a family, which is their parent.

use super::metadata::{Metadata, Node};
use meguru_mir::Program;
use meguru_mir::ir::{BoxCall, Op, Places};

pub struct AliasTags {
    root: Node,
    /// Disjoint.
    families: Vec<Places>,
}

impl AliasTags {
    pub fn new(program: &Program, metadata: &mut Metadata) -> AliasTags {
        let mut families: Vec<Places> = Vec::new();
        let blocks = program.functions.values().flat_map(|function| function.blocks.values());
        for inst in blocks.flat_map(|block| &block.insts) {
            if let Op::BoxCall(BoxCall::Load(access) | BoxCall::Store(access)) = inst.op
                && access.places.0.count_ones() > 1
            {
                let related = families.extract_if(.., |family| family.overlaps(access.places));
                let joined = related.fold(access.places, Places::and);
                families.push(joined);
            }
        }
        AliasTags { root: metadata.node(r#"!{!"places"}"#.into()), families }
    }

    pub fn tag(&self, places: Places, metadata: &mut Metadata) -> Node {
        let mut ty = self.root;
        if let Some(family) = self.families.iter().find(|family| family.overlaps(places)) {
            ty = metadata.node(format!(r#"!{{!"places {:#x}", {ty}, i64 0}}"#, family.0));
        }
        if places.0.count_ones() <= 1 {
            ty = metadata.node(format!(r#"!{{!"place {:#x}", {ty}, i64 0}}"#, places.0));
        }
        metadata.node(format!("!{{{ty}, {ty}, i64 0}}"))
    }
}

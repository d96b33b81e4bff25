//! Finds the nodes whose result a function returns at once.

use cranelift_entity::{EntitySet, SecondaryMap};
use meguru_cir::ir::{Body, Label, Literal, NodeId, Op, Var};
use meguru_cir::types::Type;

/// All that is left to do at some point of a function.
#[derive(Clone, Copy, Default, PartialEq)]
enum Rest {
    #[default]
    Work,
    Return(Var),
    ReturnNull,
}

struct Search<'b> {
    body: &'b Body,
    after: SecondaryMap<Label, Rest>,
    found: EntitySet<NodeId>,
}

/// None of them is under a handler. The caller sees to it that no `Scope` around them matters.
pub fn in_tail_position(body: &Body) -> EntitySet<NodeId> {
    let mut search = Search { body, after: SecondaryMap::new(), found: EntitySet::new() };
    search.seq(&body.root, Rest::Work);
    search.found
}

impl Search<'_> {
    fn seq(&mut self, seq: &[NodeId], at_end: Rest) -> Rest {
        seq.iter().rfold(at_end, |rest, &id| self.before(id, rest))
    }

    fn before(&mut self, id: NodeId, rest: Rest) -> Rest {
        let node = &self.body.nodes[id];
        let is_returned = node.dst.is_some_and(|dst| rest == Rest::Return(dst));
        match node.op {
            Op::Return => return Rest::Return(node.subject()),
            Op::Copy if is_returned => return Rest::Return(node.subject()),
            Op::Const(Literal::Null) if is_returned => return Rest::ReturnNull,
            Op::Const(_) | Op::Copy | Op::Hold if !is_returned => return rest,
            Op::Exit(label) => return self.after[label],
            Op::Scope => return self.seq(&node.regions[0], rest),
            Op::Block(label) => {
                self.after[label] = rest;
                return self.seq(&node.regions[0], rest);
            }
            Op::Loop(label) | Op::Each(label) => {
                self.after[label] = rest;
                self.seq(&node.regions[0], Rest::Work);
            }
            Op::If | Op::Switch(_) => {
                for region in node.regions.iter() {
                    self.seq(region, rest);
                }
            }
            _ => {
                let gives_null = node.dst.is_some_and(|dst| self.body.ty(dst) == Type::NULL);
                if is_returned || rest == Rest::ReturnNull && gives_null {
                    self.found.insert(id);
                }
            }
        }
        Rest::Work
    }
}

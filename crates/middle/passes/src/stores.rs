//! Classifies stores. One into a fresh object has nothing to release and cannot close a cycle. Any other may, and is
//! noted for `tracking`.

use super::Pass;
use crate::module::{Module, Scc};
use crate::tracking::LateStore;
use meguru_abi::BuiltinId;
use meguru_abi::signature::{Effects, Ty};
use meguru_cir::ir::{Body, Builder, Emit, Node, NodeId, Op, Operands, Seq, Var};
use meguru_cir::types::Key;
use rustc_hash::FxHashMap;

pub const PASS: Pass = Pass { name: "stores", consumes: &[], produces: &[], run };

struct Fresh {
    /// The depth of the region that made it. A store in a nested one may run many times, or never.
    depth: usize,
    stored: Vec<Key>,
}

fn run(module: &Module, scc: &mut Scc) {
    for function in &mut scc.functions {
        let mut classifier = Classifier { module, fresh: FxHashMap::default(), late_stores: Vec::new() };
        function.body.rebuild(|builder, root| classifier.seq(builder, root, 0));
        function.late_stores = classifier.late_stores;
    }
}

struct Classifier<'m> {
    module: &'m Module<'m>,
    fresh: FxHashMap<Var, Fresh>,
    late_stores: Vec<LateStore>,
}

impl Classifier<'_> {
    fn seq(&mut self, builder: &mut Builder, ids: Seq, depth: usize) -> Seq {
        let mut made = Vec::new();
        for &id in &ids {
            self.classify(&mut builder.body, id, depth);
            let node = &builder.body.nodes[id];
            if let (Op::Allocate(_) | Op::Builtin(BuiltinId::ARRAY_NEW | BuiltinId::MAP_NEW, _), Some(dst)) =
                (&node.op, node.dst)
            {
                self.fresh.insert(dst, Fresh { depth, stored: Vec::new() });
                made.push(dst);
            }
            builder.map_regions(id, |builder, region| self.seq(builder, region, depth + 1));
        }
        for var in made {
            self.fresh.remove(&var);
        }
        ids
    }

    fn classify(&mut self, body: &mut Body, id: NodeId, depth: usize) {
        let node = &body.nodes[id];
        let stored = self.stored_by(node);
        let only_touches_first = stored.is_some() || matches!(node.op, Op::Load(_));
        for var in node.uses().iter().skip(usize::from(only_touches_first)) {
            self.fresh.remove(var);
        }
        let Some(stored) = stored else { return };
        let container = self.fresh.get_mut(&node.subject());
        let is_fresh = container.as_ref().is_some_and(|container| container.depth == depth);
        if !is_fresh && body.ty(stored).has_objects() {
            self.late_stores.push(LateStore { container: body.ty(node.subject()), stored: body.ty(stored) });
        }
        if let (Op::Store { key, initializes }, Some(container)) = (&mut body.nodes[id].op, container) {
            *initializes = is_fresh && !container.stored.contains(key);
            container.stored.push(*key);
        }
    }

    fn stored_by(&self, node: &Node) -> Option<Var> {
        match node.op {
            Op::Store { .. } | Op::Builtin(BuiltinId::SET_FIELD, _) => Some(node.args.stored()),
            Op::Builtin(id, _)
                if let builtin = &self.module.program.catalog[id]
                    && builtin.effects.has(Effects::MUTATES) =>
            {
                builtin.params.iter().position(|param| param.ty == Ty::Element).map(|at| node.args[at])
            }
            _ => None,
        }
    }
}

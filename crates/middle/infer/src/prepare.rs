//! Readies a resolved body for expansion, once for all its clones.

use cranelift_entity::{EntitySet, SecondaryMap};
use meguru_cir::ir::{Body, Builder, Emit, Label, Literal, Member, NodeId, Op, Var, VarSet};
use meguru_cir::program::Program;
use meguru_sema::matching::lower_matches;
use rustc_hash::FxHashMap;

pub struct Prepared {
    pub body: Body,
    pub assignments: SecondaryMap<Var, u32>,
}

impl Prepared {
    pub fn new(mut body: Body) -> Prepared {
        if body.nodes.values().any(|node| matches!(node.op, Op::Match(_))) {
            lower_matches(&mut body);
        }
        drop_unread_nulls(&mut body);
        Prepared { assignments: body.def_counts(), body }
    }

    pub fn dispatcher(program: &Program, member: Member, operands: usize) -> Prepared {
        let name = match member {
            Member::Get { name, .. } | Member::Set { name, .. } | Member::Method(name) | Member::Has(name) => {
                format!("<any>.{name}")
            }
            other => format!("<any>.{other:?}"),
        };
        let mut builder = Builder::new(Body::new(name.into(), program.defs[program.entry].span));
        let params: Vec<Var> = (0..operands).map(|_| builder.body.new_var(Default::default())).collect();
        let result = builder.value(Op::Member(member), &params);
        builder.act(Op::Return, &[result]);
        Prepared::new(Body { params, ..builder.finish() })
    }
}

/// In `local x; x = 1` the null is never read, and must not make `x` nullable.
fn drop_unread_nulls(body: &mut Body) {
    let assignments = body.def_counts();
    let (mut nulls, mut seen) = (EntitySet::<Var>::new(), EntitySet::<Var>::new());
    let mut declarations = FxHashMap::default();
    body.walk(|id, node| {
        let Some(dst) = node.dst else { return };
        let is_first = seen.insert(dst);
        match node.op {
            Op::Const(Literal::Null) if assignments[dst] == 1 => {
                nulls.insert(dst);
            }
            Op::Copy
                if is_first
                    && nulls.contains(node.subject())
                    && assignments[dst] > 1
                    && body.vars[dst].name.is_some() =>
            {
                declarations.insert(dst, id);
            }
            _ => {}
        }
    });
    if declarations.is_empty() {
        return;
    }
    let mut search = NullSearch { body, unread: declarations, at_exits: FxHashMap::default() };
    search.seq(&body.root, &mut VarSet::default());
    let unread = search.unread;
    body.rewrite(|builder, id| {
        if builder.body.nodes[id].dst.is_none_or(|dst| unread.get(&dst) != Some(&id)) {
            builder.keep(id);
        }
    });
}

struct NullSearch<'b> {
    body: &'b Body,
    unread: FxHashMap<Var, NodeId>,
    at_exits: FxHashMap<Label, VarSet>,
}

impl NullSearch<'_> {
    /// `null` holds the variables that may still have their first null. Going round a loop adds none.
    fn seq(&mut self, seq: &[NodeId], null: &mut VarSet) {
        for &id in seq {
            let node = &self.body.nodes[id];
            for var in node.uses().iter().filter(|&&var| null.contains(var)) {
                self.unread.remove(var);
            }
            if let Op::Exit(label) = node.op {
                self.at_exits.entry(label).or_default().add_all(null);
            }
            if !node.regions.is_empty() {
                let before = std::mem::take(null);
                for (index, region) in node.regions.iter().enumerate() {
                    let mut after = before.clone();
                    self.seq(region, &mut after);
                    if !matches!((&node.op, index), (Op::Loop(_), _) | (Op::Cleanup(_), 1)) {
                        null.add_all(&after);
                    }
                }
                if let Op::For(_) = node.op {
                    null.add_all(&before);
                }
            }
            if let Op::Block(label) | Op::Loop(label) | Op::For(label) = node.op {
                null.add_all(&self.at_exits.remove(&label).unwrap_or_default());
            }
            match node.dst {
                Some(dst) if self.unread.get(&dst) == Some(&id) => null.insert(dst),
                Some(dst) => null.remove(dst),
                None if node.op.diverges() => *null = VarSet::default(),
                None => {}
            }
        }
    }
}

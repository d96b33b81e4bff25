//! Tidies up after a pass that moves code: copies, blocks that nothing leaves, decided branches and unused values.

use super::is_load;
use crate::module::Module;
use cranelift_entity::{PrimaryMap, SecondaryMap};
use meguru_abi::signature::Effects;
use meguru_cir::ir::{Body, Builder, Emit, Label, Node, NodeId, Op, Seq, Var};
use meguru_cir::types::{Type, TypeTable};

pub fn simplify(body: &mut Body, module: &Module) {
    tidy_blocks(body);
    let mut forward =
        Forward { types: &module.facts.types, assignments: body.def_counts(), same_as: SecondaryMap::new() };
    body.rebuild(|builder, root| builder.region(|builder| forward.seq(builder, root)));
    let mut uses = body.use_counts();
    let mut root = std::mem::take(&mut body.root);
    drop_unused(module, body, &mut root, &mut uses);
    body.root = root;
    compact(body);
}

/// Removes the exits that only go where control would go anyway, the blocks left without any, and dead code.
pub fn tidy_blocks(body: &mut Body) {
    fn drop_final_exits(body: &mut Body, seq: &mut Seq, label: Label, exits: &mut u32) {
        let Some(&last) = seq.last() else { return };
        match body.nodes[last].op {
            Op::Exit(target) if target == label => {
                seq.pop();
                *exits -= 1;
            }
            Op::If | Op::Switch(_) => {
                let mut regions = std::mem::take(&mut body.nodes[last].regions);
                for region in regions.iter_mut() {
                    drop_final_exits(body, region, label, exits);
                }
                body.nodes[last].regions = regions;
            }
            _ => {}
        }
    }
    let mut exits = SecondaryMap::<Label, u32>::new();
    body.rewrite(|builder, id| match builder.body.nodes[id].op {
        _ if builder.body.diverges(&builder.out) => {}
        Op::Block(label) => {
            let mut region = builder.take_regions(id).remove(0);
            drop_final_exits(&mut builder.body, &mut region, label, &mut exits[label]);
            if exits[label] == 0 {
                builder.out.extend(region);
            } else {
                builder.body.nodes[id].regions.push(region);
                builder.keep(id);
            }
        }
        Op::Exit(label) => {
            exits[label] += 1;
            builder.keep(id);
        }
        _ => builder.keep(id),
    });
}

struct Forward<'t> {
    types: &'t TypeTable,
    assignments: SecondaryMap<Var, u32>,
    same_as: SecondaryMap<Var, Option<Var>>,
}

impl Forward<'_> {
    /// Whether a variable of type `narrow` can stand wherever one of type `wide` does.
    fn fits(&self, narrow: Type, wide: Type) -> bool {
        let atoms = self.types.atoms_of(wide);
        let has_its_objects = wide.may_be(Type::UNKNOWN)
            || self.types.atoms_of(narrow).iter().all(|atom| atoms.binary_search(atom).is_ok());
        narrow.repr() == wide.repr() && wide.with(narrow) == wide && has_its_objects
    }

    fn seq(&mut self, builder: &mut Builder, seq: Seq) {
        for id in seq {
            let body = &mut builder.body;
            for arg in body.nodes[id].args.iter_mut() {
                *arg = self.same_as[*arg].unwrap_or(*arg);
            }
            let (node, body) = (&body.nodes[id], &*body);
            let first = node.args.first().map_or(Type::NEVER, |&first| body.ty(first));
            let is_identity = match node.op {
                Op::Expect(wanted, _) => self.fits(first, wanted),
                ref op => matches!(op, Op::Copy),
            };
            match (&node.op, node.dst) {
                (_, Some(dst))
                    if is_identity
                        && self.assignments[dst] == 1
                        && self.assignments[node.subject()] == 1
                        && self.fits(first, body.ty(dst)) =>
                {
                    self.same_as[dst] = Some(node.subject());
                }
                (Op::If, _) if first == Type::TRUE || first == Type::FALSE => {
                    let taken = builder.take_regions(id).remove(usize::from(first == Type::FALSE));
                    self.seq(builder, taken);
                }
                _ => {
                    builder.map_regions(id, |builder, region| builder.region(|builder| self.seq(builder, region)));
                    builder.keep(id);
                }
            }
        }
    }
}

pub fn is_pure(module: &Module, node: &Node) -> bool {
    match node.op {
        Op::Builtin(builtin, _) => module.program.catalog[builtin].effects == Effects::PURE && node.dst.is_some(),
        Op::Unset
        | Op::Integer(_)
        | Op::Float(_)
        | Op::Number(_)
        | Op::ToFloat
        | Op::Test(_)
        | Op::Construct { .. }
        | Op::Allocate(_)
        | Op::Frame(_) => true,
        ref op => is_load(op),
    }
}

fn drop_unused(module: &Module, body: &mut Body, seq: &mut Seq, uses: &mut SecondaryMap<Var, u32>) {
    seq.reverse();
    seq.retain(|&id| {
        let mut regions = std::mem::take(&mut body.nodes[id].regions);
        for region in regions.iter_mut().rev() {
            drop_unused(module, body, region, uses);
        }
        let node = &mut body.nodes[id];
        node.regions = regions;
        let is_unused = match node.op {
            Op::If | Op::Switch(_) => node.regions.iter().all(Vec::is_empty),
            _ => is_pure(module, node) && node.dst.is_none_or(|dst| uses[dst] == 0),
        };
        if is_unused {
            for &var in node.uses().iter() {
                uses[var] -= 1;
            }
        }
        !is_unused
    });
    seq.reverse();
}

/// Renumbers the variables and nodes that remain, so that inlining does not carry the dead ones along.
fn compact(body: &mut Body) {
    fn seq(old: &mut Body, ids: &mut Seq, nodes: &mut PrimaryMap<NodeId, Node>, var: &mut impl FnMut(&Body, &mut Var)) {
        for id in ids {
            let regions = std::mem::take(&mut old.nodes[*id].regions);
            let mut node = Node { regions, ..old.nodes[*id].clone() };
            for old_var in node.dst.iter_mut().chain(&mut node.args) {
                var(old, old_var);
            }
            for region in node.regions.iter_mut() {
                seq(old, region, nodes, var);
            }
            *id = nodes.push(node);
        }
    }
    let (mut vars, mut nodes, mut numbers) =
        (PrimaryMap::new(), PrimaryMap::new(), SecondaryMap::<Var, Option<Var>>::new());
    let mut renumber =
        |old: &Body, var: &mut Var| *var = *numbers[*var].get_or_insert_with(|| vars.push(old.vars[*var]));
    let (mut params, mut root) = (std::mem::take(&mut body.params), std::mem::take(&mut body.root));
    for param in params.iter_mut() {
        renumber(body, param);
    }
    seq(body, &mut root, &mut nodes, &mut renumber);
    (body.params, body.root, body.vars, body.nodes) = (params, root, vars, nodes);
}

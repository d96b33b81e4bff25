//! Pairs each spent value with a later construction of the same size, which can then be built in its cell.

use crate::module::{Function, Module};
use crate::{Effects, effects};
use meguru_cir::ir::{Builder, Emit, Label, NodeId, Op, Seq, Var};
use meguru_cir::types::Type;
use rustc_hash::FxHashMap;

#[derive(Clone, Copy, PartialEq)]
struct Offer {
    spent: NodeId,
    size: u32,
    /// Tracked objects have pages of their own.
    is_tracked: bool,
}

/// The offers that are still open on every path to a point, or None where control does not come.
type Open = Option<Vec<Offer>>;

struct Pairing<'m> {
    module: &'m Module<'m>,
    own: Effects,
    at_exits: FxHashMap<Label, Open>,
}

/// A `Spent` whose offer is taken gets the spare cell as its result.
pub fn offer_cells(module: &Module, function: &mut Function) {
    let mut pairing = Pairing { module, own: function.summary.effects, at_exits: FxHashMap::default() };
    function.body.rebuild(|builder, root| {
        pairing.seq(builder, &root, Some(Vec::new()));
        root
    });
}

/// The size of the variable's cell, if all its values have one class.
pub fn cell_size(module: &Module, ty: Type) -> Option<u32> {
    let layouts = module.facts.types.atoms_of(ty).iter().map(|&atom| &module.layouts.of[atom]);
    let first = layouts.clone().next().filter(|_| ty.is_pointer())?;
    layouts.clone().all(|layout| layout.class == first.class).then_some(first.size)
}

fn meet(a: Open, b: Open) -> Open {
    match (a, b) {
        (Some(a), Some(b)) => Some(a.into_iter().filter(|offer| b.contains(offer)).collect()),
        (a, b) => a.or(b),
    }
}

impl Pairing<'_> {
    fn seq(&mut self, builder: &mut Builder, seq: &Seq, open: Open) -> Open {
        seq.iter().try_fold(open?, |mut open, &id| {
            let (body, node) = (&builder.body, &builder.body.nodes[id]);
            match node.op {
                Op::Spent => {
                    let ty = body.ty(node.subject());
                    if let Some(size) = cell_size(self.module, ty) {
                        let is_tracked = self.module.is_tracked_class(self.module.facts.types.atoms_of(ty)[0]);
                        open.push(Offer { spent: id, size, is_tracked });
                    }
                }
                Op::Construct { atom, .. } => {
                    let wanted = (self.module.layouts.of[atom].size, self.module.is_tracked_class(atom));
                    if let Some(at) = open.iter().rposition(|offer| (offer.size, offer.is_tracked) == wanted) {
                        let spent = open.remove(at).spent;
                        let cell: Var = body.nodes[spent].dst.unwrap_or_else(|| builder.body.new_var(Type::SPARE_CELL));
                        builder.body.nodes[spent].dst = Some(cell);
                        builder.body.nodes[id].op = Op::Construct { atom, reuses: true };
                        builder.body.nodes[id].args.push(cell);
                    }
                }
                Op::Exit(label) => {
                    let so_far = self.at_exits.remove(&label).flatten();
                    self.at_exits.insert(label, meet(so_far, Some(open)));
                    return None;
                }
                _ if node.op.diverges() => return None,
                Op::If | Op::Switch(_) | Op::Block(_) | Op::Loop(_) => {
                    let (op, regions) = (node.op.clone(), builder.take_regions(id));
                    // A loop would take the same cell on each turn.
                    let inside = if let Op::Loop(_) = op { Vec::new() } else { open };
                    let after = regions
                        .iter()
                        .fold(None, |after, region| meet(after, self.seq(builder, region, Some(inside.clone()))));
                    builder.body.nodes[id].regions = regions;
                    return match op {
                        Op::Block(label) | Op::Loop(label) => meet(after, self.at_exits.remove(&label).flatten()),
                        _ => after,
                    };
                }
                _ => {
                    // A frame holds only values.
                    if effects::is_suspension(self.module, self.own, body, node) {
                        open.clear();
                    }
                    for on_error in node.regions.clone() {
                        self.seq(builder, &on_error, Some(open.clone()));
                    }
                }
            }
            Some(open)
        })
    }
}

//! Paths meet in a handler and part again at its dispatch, which makes a variable look live on paths that never assign
//! it. Such a variable starts as zero bits, as late as it can: started outside a loop, it would carry the value of one
//! turn into the next, past the end of its lifetime.

use cranelift_entity::SecondaryMap;
use meguru_cir::ir::{Body, Builder, Emit, Liveness, NodeId, Op, Seq, Var};
use meguru_cir::types::Type;
use std::ops::RangeInclusive;

/// Nodes are numbered in order. For a variable these are its first and last mention, and for a node its own extent.
type Extent = RangeInclusive<usize>;

pub fn start_unset(body: &mut Body) {
    let mut unassigned = Liveness::new(body, Some).at_entry;
    let assignments = body.def_counts();
    body.walk(|_, node| {
        for &var in node.uses().iter().filter(|&&var| assignments[var] == 0) {
            unassigned.insert(var);
        }
    });
    for &param in body.params.iter() {
        unassigned.remove(param);
    }
    if unassigned.iter().next().is_none() {
        return;
    }
    let (mut mentions, mut nodes, mut count) =
        (SecondaryMap::<Var, Option<Extent>>::new(), SecondaryMap::with_default(0..=0), 0);
    number(body, &body.root, &mut count, &mut nodes, &mut mentions);
    let mut pending: Vec<(Var, Extent)> =
        unassigned.iter().filter_map(|var| Some((var, mentions[var].clone()?))).collect();
    pending.sort_by_key(|(_, extent)| *extent.start());
    body.rebuild(|builder, root| insert(builder, root, &pending, &nodes));
}

fn number(
    body: &Body,
    seq: &[NodeId],
    count: &mut usize,
    nodes: &mut SecondaryMap<NodeId, Extent>,
    mentions: &mut SecondaryMap<Var, Option<Extent>>,
) {
    for &id in seq {
        *count += 1;
        let (node, start) = (&body.nodes[id], *count);
        for &var in node.uses().iter().chain(node.defs()) {
            mentions[var] = Some(mentions[var].as_ref().map_or(start, |extent| *extent.start())..=start);
        }
        for region in node.regions.iter() {
            number(body, region, count, nodes, mentions);
        }
        nodes[id] = start..=*count;
    }
}

/// `pending` holds the variables that are mentioned only in `seq`, in the order of their first mention.
fn insert(builder: &mut Builder, seq: Seq, mut pending: &[(Var, Extent)], nodes: &SecondaryMap<NodeId, Extent>) -> Seq {
    builder.region(|builder| {
        for id in seq {
            let starting =
                pending.split_off(..pending.partition_point(|(_, extent)| extent.start() <= nodes[id].end()));
            let mut starting = starting.unwrap_or_default().to_vec();
            builder.map_regions(id, |builder, region| {
                let Some((&first, &last)) = region.first().zip(region.last()).filter(|_| !starting.is_empty()) else {
                    return region;
                };
                let is_inside = |(_, extent): &mut (Var, Extent)| {
                    nodes[first].start() <= extent.start() && extent.end() <= nodes[last].end()
                };
                let inside: Vec<_> = starting.extract_if(.., is_inside).collect();
                insert(builder, region, &inside, nodes)
            });
            for (var, _) in starting {
                builder.body.vars[var].ty = builder.body.ty(var).with(Type::UNSET);
                builder.set(var, Op::Unset, &[]);
            }
            builder.keep(id);
        }
    })
}

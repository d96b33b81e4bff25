//! Copies code into a body, for inlining and fusion.

use meguru_cir::ir::{Body, Builder, Emit, InlinedCall, Label, Node, NodeId, Op, Origin, Seq, Var};
use rustc_hash::FxHashMap;

/// Puts `callee` in place of a call. `special` may take over a node, whose variables have been renamed.
pub fn splice(
    builder: &mut Builder,
    callee: &Body,
    args: &[Var],
    special: &mut impl FnMut(&mut Builder, &Node) -> bool,
) {
    let body = &mut builder.body;
    let (first_var, first_label) = (body.vars.len() as u32, body.label_count);
    for &info in callee.vars.values() {
        body.vars.push(info);
    }
    body.label_count += callee.label_count;
    let inlined = InlinedCall { callee: callee.name, declared: callee.span, span: builder.span, outer: builder.origin };
    let call = body.origins.push(inlined);
    let origin = move |inner: Option<Origin>| {
        Some(inner.map_or(call, |inner| Origin::from_u32(call.as_u32() + 1 + inner.as_u32())))
    };
    for &inner in callee.origins.values() {
        body.origins.push(InlinedCall { outer: origin(inner.outer), ..inner });
    }
    let var = move |var: Var| Var::from_u32(first_var + var.as_u32());
    for (&param, &arg) in callee.params.iter().zip(args) {
        builder.set(var(param), Op::Copy, &[arg]);
    }
    let mut copier = Copier {
        from: Some(callee),
        rename: &mut |_: &mut Builder, node: &mut Node| {
            for old in node.dst.iter_mut().chain(&mut node.args) {
                *old = var(*old);
            }
            if let Some(label) = node.op.label_mut() {
                *label = Label::from_u32(first_label + label.as_u32());
            }
            node.origin = origin(node.origin);
        },
        special,
    };
    let code = copier.seq(builder, &callee.root);
    builder.out.extend(code);
}

/// Copies a region of the body itself. Its own labels are renamed, and so are the variables in `renamed`.
pub fn duplicate(
    builder: &mut Builder,
    region: &[NodeId],
    renamed: &FxHashMap<Var, Var>,
    special: &mut impl FnMut(&mut Builder, &Node) -> bool,
) -> Seq {
    let mut labels = FxHashMap::default();
    let rename = &mut |builder: &mut Builder, node: &mut Node| {
        for var in node.dst.iter_mut().chain(&mut node.args) {
            *var = renamed.get(var).copied().unwrap_or(*var);
        }
        let defines_label = !node.regions.is_empty();
        if let Some(label) = node.op.label_mut() {
            if defines_label {
                labels.insert(*label, builder.label());
            }
            *label = labels.get(label).copied().unwrap_or(*label);
        }
    };
    Copier { from: None, rename, special }.seq(builder, region)
}

struct Copier<'c, R, S> {
    from: Option<&'c Body>,
    rename: &'c mut R,
    special: &'c mut S,
}

impl<R: FnMut(&mut Builder, &mut Node), S: FnMut(&mut Builder, &Node) -> bool> Copier<'_, R, S> {
    fn seq(&mut self, builder: &mut Builder, seq: &[NodeId]) -> Seq {
        builder.region(|builder| {
            for &id in seq {
                let mut node = self.from.unwrap_or(&builder.body).nodes[id].clone();
                (self.rename)(builder, &mut node);
                (builder.span, builder.origin) = (node.span, node.origin);
                if !(self.special)(builder, &node) {
                    for region in node.regions.iter_mut() {
                        *region = self.seq(builder, region);
                    }
                    let id = builder.body.nodes.push(node);
                    builder.keep(id);
                }
            }
        })
    }
}

//! Fuses a known generator into the `for` that walks it: its code replaces the loop, and the loop's body each `yield`.

use super::copy::{duplicate, splice};
use super::simplify::simplify;
use super::{Pass, effects};
use crate::module::{Decision, Function, Module, Scc};
use cranelift_entity::SecondaryMap;
use meguru_abi::BuiltinId;
use meguru_cir::ir::{Body, Builder, Emit, Label, Node, NodeId, Op, Var};
use rustc_hash::FxHashMap;

pub const PASS: Pass = Pass { name: "fuse", consumes: &[], produces: &[], run };

/// The most that one fusion may add, and the size of a function past which fusing stops.
const LARGEST_GROWTH: usize = 600;
const LARGEST_FUNCTION: usize = 3000;

struct Fusion<'m> {
    generator: &'m Body,
    /// The nodes that make its frame, and the generator.
    frame: NodeId,
    creation: NodeId,
}

fn run(module: &Module, scc: &mut Scc) {
    for function in &mut scc.functions {
        // Each round uncovers the next link of a chain.
        while function.body.any(|node| matches!(node.op, Op::Each(_)))
            && function.body.size(&function.body.root) < LARGEST_FUNCTION
        {
            let mut search = Search {
                module,
                function,
                uses: function.body.use_counts(),
                assignments: function.body.def_counts(),
                made: FxHashMap::default(),
                found: FxHashMap::default(),
            };
            search.seq(&function.body.root, None);
            let Search { found, uses, assignments, .. } = search;
            if found.is_empty() {
                break;
            }
            let mut arguments: FxHashMap<NodeId, Vec<Var>> =
                found.values().flat_map(|fusion| [fusion.frame, fusion.creation]).map(|id| (id, Vec::new())).collect();
            function.body.rewrite(|builder, id| match (arguments.get_mut(&id), found.get(&id)) {
                (Some(copies), _) if matches!(builder.body.nodes[id].op, Op::Frame(_)) => {
                    let args = builder.body.nodes[id].args.clone();
                    *copies = args.iter().map(|&arg| builder.typed(Op::Copy, &[arg], builder.body.ty(arg))).collect();
                }
                (Some(_), _) => {}
                (_, Some(fusion)) => {
                    function.decisions.push((builder.span, Decision::Fused));
                    fuse(builder, id, fusion.generator, &arguments[&fusion.frame], |var, inside| {
                        (assignments[var], uses[var]) == (1, inside)
                    });
                }
                _ => builder.keep(id),
            });
            simplify(&mut function.body, module);
        }
    }
}

struct Search<'m, 'f> {
    module: &'m Module<'m>,
    function: &'f Function,
    uses: SecondaryMap<Var, u32>,
    assignments: SecondaryMap<Var, u32>,
    /// The node that assigns each variable which is assigned and used once, and the loop around it.
    made: FxHashMap<Var, (NodeId, Option<NodeId>)>,
    found: FxHashMap<NodeId, Fusion<'m>>,
}

impl<'m> Search<'m, '_> {
    fn seq(&mut self, seq: &[NodeId], enclosing: Option<NodeId>) {
        for &id in seq {
            let node = &self.function.body.nodes[id];
            if let Some(dst) = node.dst.filter(|&dst| self.uses[dst] == 1 && self.assignments[dst] == 1) {
                self.made.insert(dst, (id, enclosing));
            }
            let inner_fusions = self.found.len();
            let is_loop = matches!(node.op, Op::Loop(_) | Op::Each(_));
            for region in node.regions.iter() {
                self.seq(region, if is_loop { Some(id) } else { enclosing });
            }
            // An inner fusion changes the size and the variables of the body, so this one waits for the next round.
            if matches!(node.op, Op::Each(_)) && self.found.len() == inner_fusions {
                self.found.extend(self.fusion(node, enclosing).map(|fusion| (id, fusion)));
            }
        }
    }

    fn fusion(&self, each: &Node, enclosing: Option<NodeId>) -> Option<Fusion<'m>> {
        let (module, body) = (self.module, &self.function.body);
        let maker =
            |node: &Node| self.made.get(node.args.first()?).filter(|made| made.1 == enclosing).map(|made| made.0);
        let creation = maker(each).filter(|&id| body.nodes[id].op.is_builtin(BuiltinId::GENERATOR_NEW))?;
        let frame = maker(&body.nodes[creation])?;
        let Op::Frame(callee) = body.nodes[frame].op else { return None };
        let callee = module.function(callee)?;
        let generator = &callee.body;
        let yields = |seq: &[NodeId]| {
            let mut count = 0;
            generator.walk_seq(seq, &mut |_, node| count += usize::from(matches!(node.op, Op::Yield(_))));
            count
        };
        // Its handlers must not see what the loop's body throws.
        let is_special = |node: &Node| {
            node.op.is_builtin(BuiltinId::GENERATOR_DELEGATE)
                || matches!(node.op, Op::Try | Op::Cleanup(_)) && yields(&node.regions[0]) > 0
        };
        // A multi-shot continuation shares a generator, but would copy its variables.
        let mut shifts = callee.summary.effects.shifts;
        body.walk_seq(&each.regions[0], &mut |_, node| {
            shifts |= effects::of_node(module, self.function.summary.effects, body, node).shifts
        });
        let growth =
            generator.size(&generator.root) + yields(&generator.root).saturating_sub(1) * body.size(&each.regions[0]);
        (growth <= LARGEST_GROWTH && !shifts && !callee.summary.is_recursive && !generator.any(is_special))
            .then_some(Fusion { generator, frame, creation })
    }
}

/// `is_local` tells whether a variable that the loop assigns, and uses so many times, appears nowhere else.
fn fuse(builder: &mut Builder, each: NodeId, generator: &Body, args: &[Var], is_local: impl Fn(Var, u32) -> bool) {
    let (Op::Each(label), Some(element)) = (builder.body.nodes[each].op.clone(), builder.body.nodes[each].dst) else {
        return;
    };
    let body = builder.take_regions(each).remove(0);
    let (mut assigned, mut uses) = (vec![element], FxHashMap::<Var, u32>::default());
    builder.body.walk_seq(&body, &mut |_, node| {
        assigned.extend(node.dst);
        for &var in node.uses().iter() {
            *uses.entry(var).or_default() += 1;
        }
    });
    assigned.retain(|&var| is_local(var, uses.get(&var).copied().unwrap_or(0)));
    let turn = |builder: &mut Builder, value: Var, next: Label| {
        let renamed: FxHashMap<Var, Var> =
            assigned.iter().map(|&var| (var, builder.body.vars.push(builder.body.vars[var]))).collect();
        builder.set(renamed.get(&element).copied().unwrap_or(element), Op::Copy, &[value]);
        let code = duplicate(builder, &body, &renamed, &mut |builder, node| {
            let continues = matches!(node.op, Op::Next(target) if target == label);
            if continues {
                builder.act(Op::Exit(next), &[]);
            }
            continues
        });
        builder.out.extend(code);
    };
    let fused = builder.region(|builder| {
        splice(builder, generator, args, &mut |builder, node| {
            match node.op {
                Op::Return => builder.act(Op::Exit(label), &[]),
                Op::Yield(_) => builder.block(|builder, next| turn(builder, node.subject(), next)),
                _ => return false,
            }
            true
        })
    });
    builder.push(Op::Block(label), None, &[], vec![fused]);
}

//! Runs the body of a `shift` in place, as a plain call, if it only ever resumes as its last act.
//!
//! That takes a delimiter which is certain to be the nearest, and is one-shot unless the body never resumes.
//! A path of the body that answers or throws, and
//! does not resume, takes its result straight to the delimiter: as a failure goes if no handler is on the way, so that
//! no frame is built, and otherwise by suspending, after which the handlers are cancelled.

use super::copy::splice;
use super::simplify::tidy_blocks;
use super::tail_resumes::Resumptions;
use super::{Effects, Pass, effects};
use crate::module::{Capture, Decision, Function, Module, Scc};
use cranelift_entity::{EntitySet, SecondaryMap};
use meguru_abi::BuiltinId;
use meguru_cir::ir::{Body, Builder, Cleanup, CloneId, Control, Emit, Node, NodeId, Op, Tag, Var};
use meguru_cir::types::Type;
use meguru_infer::Fact;
use rustc_hash::FxHashMap;

pub const PASS: Pass = Pass { name: "tail-shifts", consumes: &[], produces: &[], run };

/// A delimiter that is always the nearest.
#[derive(Clone, Copy, PartialEq)]
pub struct Nearest {
    tag: Tag,
    /// A handler may be pending inside it.
    has_handlers: bool,
    may_be_multi_shot: bool,
}

type Delimiter = Option<Nearest>;

fn either(a: Delimiter, b: Delimiter) -> Delimiter {
    let (a, b) = a.zip(b).filter(|(a, b)| a.tag == b.tag)?;
    Some(Nearest {
        tag: a.tag,
        has_handlers: a.has_handlers || b.has_handlers,
        may_be_multi_shot: a.may_be_multi_shot || b.may_be_multi_shot,
    })
}

/// The node that makes each frame.
fn frame_makers(body: &Body) -> FxHashMap<Var, NodeId> {
    let mut makers = FxHashMap::default();
    body.walk(|id, node| {
        if let (Op::Frame(_), Some(frame)) = (&node.op, node.dst) {
            makers.insert(frame, id);
        }
    });
    makers
}

fn visit(body: &Body, seq: &[NodeId], around: Delimiter, see: &mut impl FnMut(NodeId, &Node, Delimiter)) {
    for &id in seq {
        let node = &body.nodes[id];
        see(id, node, around);
        if let (Op::Cleanup(Cleanup::Handler), [guarded, handler]) = (&node.op, &node.regions[..]) {
            visit(body, guarded, around.map(|around| Nearest { has_handlers: true, ..around }), see);
            // A handler may not shift.
            visit(body, handler, None, see);
        } else {
            for region in &node.regions {
                visit(body, region, around, see);
            }
        }
    }
}

/// Finds the delimiter of each function, from the entry point down.
pub fn find_delimiters(module: &mut Module) {
    if module.facts.get(Fact::Answers).is_never() {
        return;
    }
    let (mut found, mut pending) = (SecondaryMap::<CloneId, Option<Delimiter>>::new(), vec![module.entry]);
    while let Some(function) = pending.pop().and_then(|id| module.function(id)) {
        let (body, mut entered) = (&function.body, FxHashMap::<NodeId, (CloneId, Delimiter)>::default());
        let makers = frame_makers(body);
        visit(body, &body.root, found[function.id].flatten(), &mut |id, node, around| match node.op {
            Op::Call(callee, _) => {
                entered.insert(id, (callee, around));
            }
            Op::Frame(callee) => {
                entered.insert(id, (callee, None));
            }
            Op::Control(Control::Reset { tag, multi_shot }, _) => {
                entered.entry(makers[&node.subject()]).and_modify(|frame| {
                    frame.1 = Some(Nearest { tag, has_handlers: false, may_be_multi_shot: multi_shot })
                });
            }
            _ => {}
        });
        for (callee, delimiter) in entered.into_values() {
            let common = Some(found[callee].map_or(delimiter, |known| either(known, delimiter)));
            pending.extend((std::mem::replace(&mut found[callee], common) != common).then_some(callee));
        }
    }
    for function in module.sccs.iter_mut().flat_map(|scc| &mut scc.functions) {
        function.summary.delimiter = found[function.id].flatten();
    }
}

struct InPlace<'m> {
    body: &'m Body,
    args: Vec<Var>,
    answer: Type,
    throws: bool,
    resumes: bool,
    /// What takes a result to the delimiter.
    way_out: BuiltinId,
}

fn run(module: &Module, scc: &mut Scc) {
    if module.facts.get(Fact::Answers).is_never() {
        return;
    }
    for Function { body, summary, decisions, .. } in &mut scc.functions {
        let (makers, mut shifts, mut frames) = (frame_makers(body), FxHashMap::default(), EntitySet::new());
        visit(body, &body.root, summary.delimiter, &mut |id, node, around| {
            let Op::Control(Control::Shift { tag }, _) = node.op else { return };
            let (maker, around) = (makers[&node.subject()], around.filter(|around| tag.stops_at(around.tag)));
            match in_place(module, &body.nodes[maker], around) {
                Ok(in_place) => {
                    decisions.push((
                        node.span,
                        if in_place.resumes { Decision::ShiftInPlace } else { Decision::ShiftAborts },
                    ));
                    shifts.insert(id, in_place);
                    frames.insert(maker);
                }
                Err(reason) => decisions.push((node.span, Decision::ShiftCaptures(reason))),
            }
        });
        if shifts.is_empty() {
            continue;
        }
        body.rewrite(|builder, id| match shifts.get(&id) {
            Some(in_place) => replace_shift(builder, id, in_place),
            None if frames.contains(id) => {}
            None => builder.keep(id),
        });
        tidy_blocks(body);
    }
}

fn in_place<'m>(module: &'m Module, frame: &Node, around: Delimiter) -> Result<InPlace<'m>, Capture> {
    let Op::Frame(callee) = frame.op else { unreachable!("a `shift` is given a frame") };
    // A body of the same SCC leads back to this `shift`.
    let function = module.function(callee).ok_or(Capture::Suspends)?;
    let (body, own) = (&function.body, function.summary.effects);
    let resumptions = Resumptions::of(module, body);
    let mut effects = Effects::default();
    body.walk(|id, node| {
        if !resumptions.last.contains(&id) {
            effects = effects.and(effects::of_node(module, own, body, node));
        }
    });
    let (around, resumes) = (around.ok_or(Capture::UnknownDelimiter)?, !resumptions.last.is_empty());
    let obstacles = [
        (resumptions.has_other_uses, Capture::NotLast),
        // Each call of a multi-shot continuation has variables of its own, and a handler makes the `shift` fail.
        (around.may_be_multi_shot && (around.has_handlers || resumes), Capture::MultiShot),
        (resumptions.holds_observables, Capture::HoldsObservable),
        (effects.suspends(), Capture::Suspends),
        // They would belong to a `task_scope` that they should be outside of.
        (effects.runs_tasks && around.has_handlers, Capture::StartsTasks),
    ];
    if let Some((_, reason)) = obstacles.into_iter().find(|&(applies, _)| applies) {
        return Err(reason);
    }
    let way_out = if around.has_handlers { BuiltinId::SHIFT_OUT } else { BuiltinId::SHIFT_ABORT };
    Ok(InPlace {
        body,
        args: frame.args.to_vec(),
        resumes,
        answer: function.summary.result,
        throws: effects.throws,
        way_out,
    })
}

fn replace_shift(builder: &mut Builder, shift: NodeId, in_place: &InPlace) {
    let (dst, mut body) = (builder.body.nodes[shift].dst, in_place.body.clone());
    body.rewrite(|builder, id| match builder.body.nodes[id].op {
        Op::Scope => {
            let region = builder.take_regions(id).remove(0);
            builder.out.extend(region);
        }
        Op::Hold => {}
        _ => builder.keep(id),
    });
    let leave = |builder: &mut Builder, result: Var| {
        builder.act(Op::builtin(in_place.way_out), &[result]);
        builder.act(Op::Unreachable, &[]);
    };
    builder.block(|builder, resumed| {
        let (mut continuation, mut answer) = (None, None::<Var>);
        builder.block(|builder, answered| {
            let code = builder.region(|builder| {
                splice(builder, &body, &in_place.args, &mut |builder, node| {
                    match node.op {
                        _ if builder.body.diverges(&builder.out) => {}
                        Op::Resumed => continuation = node.dst,
                        Op::Builtin(..) if node.args.first().copied() == continuation && continuation.is_some() => {
                            if let Some(dst) = dst {
                                builder.set(dst, Op::Copy, node.arguments());
                            }
                            builder.act(Op::Exit(resumed), &[]);
                        }
                        Op::Return => {
                            let answer = *answer.get_or_insert_with(|| builder.body.new_var(in_place.answer));
                            builder.set(answer, Op::Copy, &node.args);
                            builder.act(Op::Exit(answered), &[]);
                        }
                        _ => return false,
                    }
                    true
                })
            });
            if in_place.throws {
                let failure = builder.body.new_var(Type::FAILURE);
                let handler = builder.region(|builder| leave(builder, failure));
                builder.push(Op::Try, Some(failure), &[], vec![code, handler]);
                builder.act(Op::Unreachable, &[]);
            } else {
                builder.out.extend(code);
            }
        });
        if let Some(answer) = answer {
            leave(builder, answer);
        }
    });
}

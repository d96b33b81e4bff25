//! Which functions may throw or suspend.
//!
//! A function whose calls were all inlined has no summary left, so its copies are read instead: it may throw if a
//! `Throw` signal leaves one of them.

use super::report::{Report, Topic};
use meguru_abi::BuiltinId;
use meguru_base::{Span, Sym};
use meguru_cir::ir::{Body, Op, Origin, Signal, SignalKind};
use meguru_cir::program::DefKind;
use meguru_infer::Source;
use meguru_passes::may_suspend;
use meguru_passes::module::{Function, Module};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

/// The written functions, each known by its span, as they are before inlining.
#[derive(Default)]
pub struct Functions {
    names: BTreeMap<Span, Sym>,
    /// By the place of a call and the name that it calls.
    callees: FxHashMap<(Span, Sym), Span>,
    /// The function that each body of a generator is written in.
    generators: FxHashMap<Span, Span>,
}

#[derive(Clone, Copy, Default)]
struct Findings {
    throws: bool,
    suspends: bool,
    is_called: bool,
    is_recursive: bool,
}

fn is_written(module: &Module, function: &Function) -> bool {
    let Source::Function(func, _) = function.source else { return false };
    let def = &module.program.defs[func.def];
    // Of the nested bodies, only a lambda has a name of its own.
    if func.part == 0 {
        matches!(def.kind, DefKind::Function(_) | DefKind::Method(_))
    } else {
        function.body.name != def.name
    }
}

pub fn survey(module: &Module) -> Functions {
    let mut functions = Functions::default();
    for function in module.functions() {
        let body = &function.body;
        functions.names.extend(is_written(module, function).then_some((body.span, body.name)));
        let is_generator = body.any(|node| node.op.is_builtin(BuiltinId::GENERATOR_NEW));
        body.walk(|_, node| {
            let (Op::Call(id, _) | Op::Frame(id)) = node.op else { return };
            let Some(callee) = module.function(id) else { return };
            functions.callees.insert((node.span, callee.body.name), callee.body.span);
            if is_generator && matches!(node.op, Op::Frame(_)) {
                functions.generators.insert(callee.body.span, body.span);
            }
        });
    }
    functions
}

/// For a module in LoopForm.
pub fn explain(module: &Module, functions: &Functions, report: &mut Report) {
    let mut findings: FxHashMap<Span, Findings> = FxHashMap::default();
    let owner = |span: Span| functions.generators.get(&span).copied().unwrap_or(span);
    for Function { body, summary, .. } in module.functions() {
        let own = findings.entry(owner(body.span)).or_default();
        own.throws |= summary.effects.throws;
        own.suspends |= summary.effects.suspends();
        own.is_recursive |= summary.is_recursive;
        own.is_called = true;
        let mut region_origins = FxHashMap::default();
        body.walk(|_, node| {
            let (throws, stays_in) = match node.op {
                Op::LoopBegin(label) | Op::Block(label) => return region_origins.extend([(label, node.origin)]),
                Op::Signal(Signal { kind: SignalKind::Throw, target }) => {
                    (true, region_origins.get(&target).copied().flatten())
                }
                _ if node.origin.is_some() && may_suspend(module, body, node) => (false, None),
                _ => return,
            };
            for call in inlined_calls(body, node.origin)
                .take_while(|&origin| Some(origin) != stays_in)
                .map(|origin| body.origins[origin])
            {
                // A fused generator is copied in at its loop, where no call names it.
                let fused =
                    || functions.generators.values().find(|span| functions.names.get(span) == Some(&call.callee));
                let Some(&callee) = functions.callees.get(&(call.span, call.callee)).or_else(fused) else { continue };
                let inlined = findings.entry(owner(callee)).or_default();
                inlined.throws |= throws;
                inlined.suspends |= !throws;
            }
        });
    }
    functions.generators.values().for_each(|&generator| findings.entry(generator).or_default().suspends = true);
    for (&span, name) in &functions.names {
        let Findings { throws, suspends, is_called, is_recursive } = findings.get(&span).copied().unwrap_or_default();
        let effects = match (throws, suspends) {
            (true, true) => "may throw and may suspend",
            (true, false) => "may throw",
            (false, true) => "may suspend",
            (false, false) => "neither throws nor suspends",
        };
        let remark = match (is_called, is_recursive) {
            (false, _) => "; inlined at every call",
            (_, true) => "; recursive, so it checks the stack",
            _ => "",
        };
        report.add(span, Topic::Function, format!("{name} {effects}{remark}"));
    }
    for def in module.program.defs.values() {
        if matches!(def.kind, DefKind::Function(_) | DefKind::Method(_)) && !functions.names.contains_key(&def.span) {
            report.add(def.span, Topic::Function, format!("{} is never called, so it is not compiled", def.name));
        }
    }
}

/// Innermost first.
fn inlined_calls(body: &Body, origin: Option<Origin>) -> impl Iterator<Item = Origin> {
    std::iter::successors(origin, |&origin| body.origins[origin].outer)
}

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
        if is_written(module, function) {
            functions.names.insert(body.span, body.name);
        }
        if !body.any(|node| node.op.is_builtin(BuiltinId::GENERATOR_NEW)) {
            continue;
        }
        body.walk(|_, node| {
            if let Op::Frame(id) = node.op
                && let Some(generator) = module.function(id)
            {
                functions.generators.insert(generator.body.span, body.span);
            }
        });
    }
    functions
}

impl Functions {
    /// The written function that a body belongs to.
    fn owner(&self, body: Span) -> Span {
        self.generators.get(&body).copied().unwrap_or(body)
    }
}

/// By written function.
fn find(module: &Module, functions: &Functions) -> FxHashMap<Span, Findings> {
    let mut findings: FxHashMap<Span, Findings> = FxHashMap::default();
    for Function { body, summary, .. } in module.functions() {
        let own = findings.entry(functions.owner(body.span)).or_default();
        own.throws |= summary.effects.throws;
        own.suspends |= summary.effects.suspends();
        own.is_recursive |= summary.is_recursive;
        own.is_called = true;
        let mut region_origins = FxHashMap::default();
        body.walk(|_, node| match node.op {
            Op::LoopBegin(label) | Op::Block(label) => {
                region_origins.insert(label, node.origin);
            }
            Op::Signal(Signal { kind: SignalKind::Throw, target }) => {
                let caught_in = region_origins.get(&target).copied().flatten();
                for callee in inlined_callees(body, node.origin, caught_in) {
                    findings.entry(functions.owner(callee)).or_default().throws = true;
                }
            }
            _ if node.origin.is_some() && may_suspend(module, body, node) => {
                for callee in inlined_callees(body, node.origin, None) {
                    findings.entry(functions.owner(callee)).or_default().suspends = true;
                }
            }
            _ => {}
        });
    }
    for &generator in functions.generators.values() {
        findings.entry(generator).or_default().suspends = true;
    }
    findings
}

/// For a module in LoopForm.
pub fn explain(module: &Module, functions: &Functions, report: &mut Report) {
    let findings = find(module, functions);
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

/// The functions whose copies lie around code of this origin, from the innermost up to the copy that is `outside`.
fn inlined_callees(body: &Body, origin: Option<Origin>, outside: Option<Origin>) -> impl Iterator<Item = Span> {
    let around = std::iter::successors(origin, |&origin| body.origins[origin].outer);
    around.take_while(move |&origin| Some(origin) != outside).map(|origin| body.origins[origin].declared)
}

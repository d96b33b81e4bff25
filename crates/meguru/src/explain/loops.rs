//! The path that each loop takes through the compiler, with its depth and carriers.

use super::report::{Report, Topic};
use meguru_base::{Span, Sym};
use meguru_cir::ir::{Body, Op};
use meguru_passes::ControlAware;
use meguru_passes::module::{Decision, Module};
use rustc_hash::FxHashMap;

/// The span of the function that each loop is written in.
pub type Owners = FxHashMap<Span, Span>;

pub fn owners(module: &Module) -> Owners {
    let mut owners = Owners::default();
    for body in module.functions().map(|function| &function.body) {
        body.walk(|_, node| {
            if matches!(node.op, Op::Loop(_) | Op::Each(_)) {
                owners.insert(node.span, body.span);
            }
        });
    }
    owners
}

pub fn explain(module: &Module, owners: &Owners, report: &mut Report) {
    for function in module.functions() {
        for facts in &function.loops {
            let path =
                facts.control_aware.map_or("plain".into(), |reason| format!("control-aware ({})", reason_text(reason)));
            let carrier = |&name: &Sym| {
                if facts.induction == Some(name) { format!("{name} (induction)") } else { name.to_string() }
            };
            let carriers = facts.carriers.iter().map(carrier).collect::<Vec<_>>().join(", ");
            let carriers = if carriers.is_empty() { "no carriers".into() } else { format!("carriers: {carriers}") };
            let inlined = inlined_in(&function.body, facts.span, owners, report);
            report.add(facts.span, Topic::Loop, format!("{path}, depth {}{inlined}, {carriers}", facts.depth));
        }
        for &(span, _) in function.decisions.iter().filter(|(_, decision)| *decision == Decision::Fused) {
            report.add(
                span,
                Topic::Loop,
                "control-aware (it walks a generator), and fused into the generator's code: no frame is made",
            );
        }
    }
}

/// Names the function that holds the loop, if it is not written there.
fn inlined_in(host: &Body, at: Span, owners: &Owners, report: &Report) -> String {
    let is_moved = owners.get(&at).is_some_and(|&owner| owner != host.span);
    match report.line(host.span) {
        Some(line) if is_moved && line.file == at.file => format!(" as inlined in {}", host.name),
        Some(line) if is_moved => format!(" as inlined in {} ({})", host.name, report.mention(line, at.file)),
        _ => String::new(),
    }
}

fn reason_text(reason: ControlAware) -> &'static str {
    match reason {
        ControlAware::ExitsOuterRegion => "a `break`, `continue` or `return` leaves past its end",
        ControlAware::Returns => "it returns from the function",
        ControlAware::ResumesGenerator => "it resumes a generator that could not be fused",
        ControlAware::Waits => "it may suspend to wait",
        ControlAware::Yields => "it yields",
        ControlAware::UsesContinuation => "it uses a continuation",
    }
}

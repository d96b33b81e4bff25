//! What became of each `shift`.

use super::report::{Report, Topic};
use meguru_passes::module::{Capture, Decision, Module};

pub fn explain(module: &Module, report: &mut Report) {
    for &(span, decision) in
        module.functions().flat_map(|function| &function.decisions).chain(&module.earlier_decisions)
    {
        let note = match decision {
            Decision::ShiftInPlace => "runs in place, as a plain call".into(),
            Decision::ShiftAborts => "aborts: it never resumes, so no continuation is made".into(),
            Decision::ShiftCaptures(reason) => format!("captures, because {}", explained(reason)),
            _ => continue,
        };
        report.add(span, Topic::Shift, note);
    }
}

fn explained(reason: Capture) -> &'static str {
    match reason {
        Capture::UnknownDelimiter => "its delimiter is not certain to be the nearest",
        Capture::MultiShot => "its delimiter may be a `resetn`",
        Capture::NotLast => "it does more with its continuation than call it last",
        Capture::HoldsObservable => "a value of its body, such as a file, must outlive the rest of the computation",
        Capture::Suspends => "its body may wait or shift",
        Capture::StartsTasks => "its body may start a task, and a handler is pending",
    }
}

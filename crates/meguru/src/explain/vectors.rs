//! Which loops `--release` vectorizes, and why not the others.

use super::report::{Report, Topic};
use meguru_base::Span;
use meguru_llvm::{Remark, Verdict};
use meguru_passes::module::Module;
use std::collections::{BTreeMap, BTreeSet};

pub fn explain(module: &Module, remarks: Vec<Remark>, report: &mut Report) {
    let (mut verdicts, mut outer) = (BTreeMap::<Span, Vec<Verdict>>::new(), BTreeSet::new());
    for function in module.functions() {
        verdicts.extend(function.loops.iter().map(|facts| (facts.span, Vec::new())));
        outer.extend(function.loops.iter().filter_map(|facts| Some(function.loops[facts.parent?].span)));
    }
    for Remark { file, line, verdict } in remarks {
        let end = report.sources[file].line_range(line).end as u32;
        let holds_line = |span: &Span| report.sources[file].line_of(span.end) >= line;
        // Of the loops that hold a line, the innermost starts last.
        let earlier = verdicts.range_mut(Span::new(file, 0..0)..Span { file, start: end, end: 0 });
        if let Some((_, found)) = earlier.rev().find(|(span, _)| holds_line(span)) {
            found.push(verdict);
        }
    }
    let mut vectorized = 0;
    for (span, verdicts) in verdicts {
        let widths = verdicts.iter().filter_map(|verdict| match verdict {
            Verdict::Vectorized { width } => Some(width),
            Verdict::Refused { .. } => None,
        });
        let text = match (widths.max(), verdicts.first()) {
            (Some(width), _) => {
                vectorized += usize::from(report.line(span).is_some());
                format!("vectorized, {width} turns at a time")
            }
            (None, Some(Verdict::Refused { reason })) => format!("not vectorized: {reason}"),
            _ if outer.contains(&span) => "not vectorized: it holds another loop".into(),
            _ => "not vectorized: it was unrolled or removed, or seldom runs".into(),
        };
        report.add(span, Topic::Loop, text);
    }
    report.totals.push(("loops vectorized", vectorized));
}

//! `meguru explain`: what the compiler inferred and decided, by source line.

mod allocations;
mod effects;
mod flow;
mod graph;
mod loops;
mod page;
mod report;
mod types;

use crate::arguments::CompileOptions;
use crate::pipeline::Outcome;
use crate::{files, pipeline};
use meguru_passes::Stage;
use meguru_passes::module::{Decision, Module};
use meguru_runtime::files::Kind;
use report::{Report, Topic};
use std::path::Path;

pub fn explain(file: &Path, html: Option<&Path>, options: CompileOptions) -> Outcome<()> {
    let input = pipeline::load(file);
    html.map_or(Ok(()), |output| files::protect_sources(&input, output, "page"))?;
    let program = input.declare();
    let mut report = Report::new(&input.loaded.sources, program.first_library_file);
    let (mut functions, mut loop_owners, mut made) = Default::default();
    let mut listings = Vec::new();
    let module = pipeline::to_cir(&input, &program, options, Stage::JoinIr, |stage, module| {
        let title = match stage {
            // Inlining is about to erase which function each piece of code belongs to.
            Stage::Specialized => {
                types::explain(module, &mut report);
                (functions, loop_owners, made) =
                    (effects::survey(module), loops::owners(module), allocations::survey(module));
                return;
            }
            Stage::Cir => "cir",
            Stage::LoopForm => {
                effects::explain(module, &functions, &mut report);
                "loopform"
            }
            Stage::JoinIr => "joinir",
        };
        listings.extend(html.map(|_| (title, module.listing().into_iter().map(|(_, lines)| lines).collect())));
    })?;
    loops::explain(&module, &loop_owners, &mut report);
    allocations::explain(&module, &made, &mut report);
    explain_regions(&module, &mut report);
    if let Some(output) = html {
        let page = page::render(file, &report, &listings, &pipeline::module_to_mir(&input, &module)?);
        files::write(output, &[page.as_bytes()], Kind::Data)?;
    }
    pipeline::print(&report.text())
}

fn explain_regions(module: &Module, report: &mut Report) {
    let (mut folded, mut kept) = (0, 0);
    for &(span, decision) in module.functions().flat_map(|function| &function.decisions) {
        if report.line(span).is_none() {
            continue;
        }
        folded += usize::from(decision == Decision::RegionFolded);
        if decision == Decision::RegionKeptSignal {
            kept += 1;
            report.add(
                span,
                Topic::Region,
                "keeps a signal at run time, to remember how it was left while its cleanup runs",
            );
        }
    }
    report.totals.extend([("regions folded", folded), ("regions that kept a signal", kept)]);
}

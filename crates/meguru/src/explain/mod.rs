//! `meguru explain`: what the compiler inferred and decided, by source line.

mod allocations;
mod effects;
mod flow;
mod graph;
mod loops;
mod page;
mod report;
mod shifts;
mod types;
mod vectors;

use crate::arguments::ReleaseOptions;
use crate::console::{self, Failure, Outcome};
use crate::files;
use crate::pipeline;
use meguru_driver::Options;
use meguru_library::files::Kind;
use meguru_passes::Stage;
use meguru_passes::module::{Decision, Module};
use report::{Report, Topic};
use std::path::Path;

pub fn explain(file: &Path, html: Option<&Path>, release: ReleaseOptions, options: Options) -> Outcome<()> {
    let input = crate::project::load(file)?;
    if let Some(output) = html {
        files::protect_sources(&input.loaded.sources, output, "page")?;
    }
    let clang = pipeline::find_clang(&input, release, options)?;
    let program = input.declare();
    pipeline::accept(&input, &program)?;
    let mut report = Report::new(&input.loaded.sources, program.first_library_file);
    let mut functions = effects::Functions::default();
    let mut loop_owners = loops::Owners::default();
    let mut made = allocations::Made::default();
    let mut listings = Vec::new();
    let module = meguru_driver::to_cir(&program, options, Stage::JoinIr, |stage, module| {
        let title = match stage {
            // Inlining is about to erase which function each piece of code belongs to.
            Stage::Specialized => {
                types::explain(module, &mut report);
                functions = effects::survey(module);
                loop_owners = loops::owners(module);
                made = allocations::survey(module);
                return;
            }
            Stage::Cir => "cir",
            Stage::LoopForm => {
                effects::explain(module, &functions, &mut report);
                "loopform"
            }
            Stage::JoinIr => "joinir",
        };
        if html.is_some() {
            listings.push((title, module.listing().into_iter().map(|(_, lines)| lines).collect()));
        }
    });
    let module = module.map_err(Failure::compiling(&input))?;
    loops::explain(&module, &loop_owners, &mut report);
    allocations::explain(&module, &made, &mut report);
    explain_regions(&module, &mut report);
    shifts::explain(&module, &mut report);
    if let Some(clang) = clang {
        let mir = meguru_driver::lower(&input, &module).map_err(Failure::compiling(&input))?;
        let legal = meguru_mir::legalize::legalize(mir, Default::default());
        let remarks = meguru_llvm::remarks(&clang, &legal, report.sources).map_err(Into::into);
        vectors::explain(&module, remarks.map_err(Failure::compiling(&input))?, &mut report);
    }
    if let Some(output) = html {
        let mir = meguru_driver::lower(&input, &module).map_err(Failure::compiling(&input))?;
        let page = page::render(file, &report, &listings, &mir);
        files::write(output, &[page.as_bytes()], Kind::Data)?;
    }
    console::print(&report.text())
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

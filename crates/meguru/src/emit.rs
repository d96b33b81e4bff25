//! `meguru emit`: a program at one stage, as text.

use crate::arguments::Stage;
use crate::console::{self, Failure, Outcome};
use crate::pipeline;
use meguru_base::{Diagnostic, Line, Sources};
use meguru_cir::program::Program;
use meguru_cranelift::Listing;
use meguru_driver::{Error, Options, to_legal, to_mir};
use meguru_mir::legalize::Legal;
use std::path::Path;

pub fn emit(stage: Stage, file: &Path, options: Options) -> Outcome<()> {
    if stage == Stage::Ast {
        return ast(file);
    }
    let input = crate::project::load(file)?;
    let program = input.declare();
    pipeline::accept(&input, &program)?;
    let legal = || to_legal(&input, &program, options);
    let functions = match stage {
        Stage::Ast => unreachable!("it needs no program"),
        Stage::Cir => cir(&program, options, meguru_passes::Stage::Cir),
        Stage::Loopform => cir(&program, options, meguru_passes::Stage::LoopForm),
        Stage::Joinir => cir(&program, options, meguru_passes::Stage::JoinIr),
        Stage::Mir => to_mir(&input, &program, options).map(|lowered| mir(&lowered)),
        Stage::Legal => legal().map(|legal| mir(&legal.program)),
        Stage::Clif => legal().and_then(|legal| machine(&legal, options, Listing::Clif)),
        Stage::Asm => legal().and_then(|legal| machine(&legal, options, Listing::Assembly)),
        Stage::Llvm => legal().and_then(|legal| Ok(vec![meguru_llvm::listing(&legal, &input.loaded.sources)?])),
    };
    console::print(&functions.map_err(Failure::compiling(&input))?.join("\n"))
}

fn text(lines: impl IntoIterator<Item = Line>) -> String {
    lines.into_iter().map(|line| line.text + "\n").collect()
}

fn ast(path: &Path) -> Outcome<()> {
    let mut sources = Sources::default();
    let (file, _) = pipeline::read_alone(path, &mut sources)?;
    let parsed = meguru_syntax::parse(file, &sources[file].text);
    console::show(&sources, &parsed.diagnostics);
    if parsed.diagnostics.iter().any(Diagnostic::is_error) {
        return Err(Failure::Reported);
    }
    console::print(&meguru_syntax::print_ast(&parsed.file))
}

fn cir<'p>(program: &'p Program<'p>, options: Options, stage: meguru_passes::Stage) -> Result<Vec<String>, Error> {
    let module = meguru_driver::to_cir(program, options, stage, |_, _| {})?;
    Ok(module.listing().into_iter().map(|(_, lines)| text(lines)).collect())
}

fn mir(program: &meguru_mir::Program) -> Vec<String> {
    let blocks = |function| meguru_mir::print::blocks(program, function).into_iter().flat_map(|(_, lines)| lines);
    program.functions.values().map(|function| format!("fn {}:\n{}", function.name, text(blocks(function)))).collect()
}

fn machine(legal: &Legal, options: Options, listing: Listing) -> Result<Vec<String>, Error> {
    let functions = meguru_driver::to_listing(legal, options, listing)?;
    Ok(functions.into_iter().map(|(id, code)| format!("; {}\n{code}", legal.program.functions[id].name)).collect())
}

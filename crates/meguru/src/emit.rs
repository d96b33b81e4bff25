//! `meguru emit`: a program at one stage, as text.

use crate::arguments::{CompileOptions, Stage};
use crate::pipeline;
use crate::pipeline::{Failure, Outcome};
use meguru_base::{Diagnostic, Line, Sources};
use meguru_cranelift::Listing;
use meguru_sema::input::Input;
use std::cell::LazyCell;
use std::path::Path;

pub fn emit(stage: Stage, file: &Path, options: CompileOptions) -> Outcome<()> {
    let input = LazyCell::new(|| pipeline::load(file));
    let functions = match stage {
        Stage::Ast => return ast(file),
        Stage::Cir => cir(&input, options, meguru_passes::Stage::Cir)?,
        Stage::Loopform => cir(&input, options, meguru_passes::Stage::LoopForm)?,
        Stage::Joinir => cir(&input, options, meguru_passes::Stage::JoinIr)?,
        Stage::Mir => mir(&pipeline::to_mir(&input, options)?),
        Stage::Legal => mir(&pipeline::to_legal(&input, options)?.program),
        Stage::Clif => machine(&input, options, Listing::Clif)?,
        Stage::Asm => machine(&input, options, Listing::Assembly)?,
    };
    pipeline::print(&functions.join("\n"))
}

fn text(lines: impl IntoIterator<Item = Line>) -> String {
    lines.into_iter().map(|line| line.text + "\n").collect()
}

fn ast(path: &Path) -> Outcome<()> {
    let mut sources = Sources::default();
    let (file, _) = pipeline::read_alone(path, &mut sources)?;
    let parsed = meguru_syntax::parse(file, &sources[file].text);
    pipeline::show(&sources, &parsed.diagnostics);
    if parsed.diagnostics.iter().any(Diagnostic::is_error) {
        return Err(Failure::Reported);
    }
    pipeline::print(&meguru_syntax::print_ast(&parsed.file))
}

fn cir(input: &Input, options: CompileOptions, stage: meguru_passes::Stage) -> Outcome<Vec<String>> {
    let program = input.declare();
    Ok(pipeline::to_cir(input, &program, options, stage, |_, _| {})?
        .listing()
        .into_iter()
        .map(|(_, lines)| text(lines))
        .collect())
}

fn mir(program: &meguru_mir::Program) -> Vec<String> {
    let blocks = |function| meguru_mir::print::blocks(program, function).into_iter().flat_map(|(_, lines)| lines);
    program.functions.values().map(|function| format!("fn {}:\n{}", function.name, text(blocks(function)))).collect()
}

fn machine(input: &Input, options: CompileOptions, listing: Listing) -> Outcome<Vec<String>> {
    let legal = pipeline::to_legal(input, options)?;
    let functions =
        meguru_cranelift::listing(&legal, options.for_codegen(), listing).map_err(Failure::internal(input))?;
    Ok(functions.into_iter().map(|(id, code)| format!("; {}\n{code}", legal.program.functions[id].name)).collect())
}

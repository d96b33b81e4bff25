//! Native code from MIR, by Cranelift. This is the only crate that names it.

mod anchors;
mod condition;
mod link;
mod symbols;
mod translate;

use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::isa::OwnedTargetIsa;
use cranelift_codegen::settings::Configurable;
use cranelift_codegen::{Context, settings};
use cranelift_frontend::FunctionBuilderContext;
use link::Compiled;
use meguru_abi::Executable;
use meguru_base::{InternalError, guarded};
use meguru_mir::Program;
use meguru_mir::ir::FuncRef;
use meguru_mir::legalize::Legal;
use rayon::prelude::*;
use symbols::Symbol;

/// Below this many blocks, starting threads takes longer than the work.
const WORTH_THREADS: usize = 150;

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// Use only what every processor of the architecture has.
    pub portable: bool,
    pub verify: bool,
    /// Keep each function's name, for a profiler.
    pub perf_map: bool,
}

/// What to show of each function, in place of making an executable.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Listing {
    Clif,
    Assembly,
}

struct Backend<'p> {
    program: &'p Program,
    optimizing: OwnedTargetIsa,
    /// For code that runs once, where compile time matters more.
    quick: OwnedTargetIsa,
}

#[derive(Default)]
struct Scratch {
    context: Option<Context>,
    builder: FunctionBuilderContext,
}

pub fn compile(Legal { program, options: heap }: Legal, options: Options) -> Result<Executable, InternalError> {
    let backend = Backend::new(&program, options);
    let compile_all = |symbols: Vec<Symbol>, in_parallel: bool| -> Result<Vec<Compiled>, InternalError> {
        let compile =
            |scratch: &mut Scratch, symbol| backend.compile(scratch, symbol, None).map(|(compiled, _)| compiled);
        if in_parallel {
            // All are finished first, so that the error reported does not depend on the threads.
            let results: Vec<_> = symbols.into_par_iter().map_init(Scratch::default, compile).collect();
            return results.into_iter().collect();
        }
        let mut scratch = Scratch::default();
        symbols.into_iter().map(|symbol| compile(&mut scratch, symbol)).collect()
    };
    let in_parallel = program.functions.values().map(|function| function.blocks.len()).sum::<usize>() > WORTH_THREADS;
    let mut compiled = compile_all(own_functions(&program).map(Symbol::Function).collect(), in_parallel)?;
    while let missing @ [_, ..] = &link::missing(&compiled)[..] {
        compiled.extend(compile_all(missing.to_vec(), in_parallel)?);
    }
    let named = if options.perf_map { &compiled[..] } else { &[] };
    let names = named.iter().map(|function| function.symbol.title(&program)).collect();
    link::link(&compiled, names, program.image, heap).ok_or_else(|| InternalError {
        pass: "link",
        span: Default::default(),
        message: "the machine code is too large for this processor's calls to reach across it".into(),
    })
}

/// What code that is not portable may use of this processor.
pub fn processor_features() -> Vec<String> {
    let host = cranelift_native::builder().expect("Cranelift supports this machine");
    let isa = host.finish(settings::Flags::new(settings::builder())).expect("the settings agree");
    isa.isa_flags().iter().map(ToString::to_string).collect()
}

/// Routines come after these, and are compiled only if they are called.
fn own_functions(program: &Program) -> impl Iterator<Item = FuncRef> {
    program.functions.keys().filter(|&id| !program.functions[id].signature.is_routine)
}

pub fn listing(
    Legal { program, .. }: &Legal,
    options: Options,
    listing: Listing,
) -> Result<Vec<(FuncRef, String)>, InternalError> {
    let (backend, mut scratch) = (Backend::new(program, options), Scratch::default());
    own_functions(program)
        .map(|id| {
            let (_, text) = backend.compile(&mut scratch, Symbol::Function(id), Some(listing))?;
            Ok((id, text))
        })
        .collect()
}

impl<'p> Backend<'p> {
    fn new(program: &'p Program, options: Options) -> Backend<'p> {
        let isa = |level: &str| {
            let mut flags = settings::builder();
            let verifies = if options.verify { "true" } else { "false" };
            let chosen = [
                ("opt_level", level),
                ("enable_verifier", verifies),
                ("enable_pinned_reg", "true"),
                ("enable_probestack", "true"),
                ("probestack_strategy", "inline"),
                ("unwind_info", "false"),
            ];
            for (name, value) in chosen {
                flags.set(name, value).expect("a setting that Cranelift has");
            }
            let mut target =
                cranelift_native::builder_with_options(!options.portable).expect("Cranelift supports this machine");
            if cfg!(target_arch = "x86_64") {
                // Rounding needs SSE 4.1, which is part of this level.
                target.enable("x86-64-v2").expect("a preset that Cranelift has");
            }
            target.finish(settings::Flags::new(flags)).expect("the settings agree")
        };
        Backend { program, optimizing: isa("speed"), quick: isa("none") }
    }

    fn compile(
        &self,
        scratch: &mut Scratch,
        symbol: Symbol,
        listing: Option<Listing>,
    ) -> Result<(Compiled, String), InternalError> {
        let (span, is_hot) = match symbol {
            Symbol::Function(id) => (self.program.functions[id].span, self.program.functions[id].is_hot),
            Symbol::Extern(_) | Symbol::Preserving(_) => (Default::default(), false),
        };
        let context = scratch.context.get_or_insert_with(Context::new);
        let compiled = guarded("codegen", span, || {
            context.clear();
            translate::translate(self.program, symbol, &mut context.func, &mut scratch.builder);
            let clif = (listing == Some(Listing::Clif)).then(|| context.func.display().to_string());
            context.set_disasm(listing == Some(Listing::Assembly));
            let isa = if is_hot { &self.optimizing } else { &self.quick };
            context.compile(&**isa, &mut ControlPlane::default()).map_err(|error| format!("{:?}", error.inner))?;
            let code = context.compiled_code().expect("compiled above");
            Ok((Compiled::new(symbol, code, &context.func), clif.or(code.vcode.clone()).unwrap_or_default()))
        });
        compiled?.map_err(|message| InternalError { pass: "codegen", span, message })
    }
}

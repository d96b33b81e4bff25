//! Expands what no machine has into what every back end has: counting, allocation, the bytes of short strings, and
//! the cases of division that trap or are slow. Afterwards the only `BoxCall`s are loads, stores and slots, there is no
//! `Barrier`, the only `Safepoint` is the test of the stack, and no division has the divisor -1.

mod allocation;
mod counts;
mod destruction;
mod division;

use crate::Program;
use crate::build::{Build, Cursor};
use crate::ir::*;
use crate::optimize::{Aliases, mark_cold};
use meguru_abi::{self as abi, BuiltinId};
use meguru_base::Span;
use rayon::prelude::*;

/// Below this many blocks, starting threads takes longer than the work.
const WORTH_THREADS: usize = 2000;

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// Count allocations in generated code too.
    pub stats: bool,
    /// Never touch the free lists, so that the runtime sees each cell.
    pub system_allocator: bool,
}

/// A program that every back end can run.
pub struct Legal {
    pub program: Program,
    pub options: Options,
}

/// The functions that count a word, for code where size matters more than speed.
#[derive(Clone, Copy)]
struct Routines {
    retain: FuncRef,
    release: FuncRef,
    /// For code that runs often. None if the runtime is to see each cell.
    destroy: Option<FuncRef>,
}

struct Legalizer<'f> {
    function: &'f mut Function,
    block: Block,
    span: Span,
    options: Options,
    routines: Routines,
    /// The code being expanded may run often.
    is_hot: bool,
}

impl Build for Legalizer<'_> {
    fn cursor(&mut self) -> Cursor<'_> {
        Cursor { function: self.function, block: &mut self.block, span: self.span }
    }
}

pub fn legalize(mut program: Program, options: Options) -> Legal {
    let mut routines = Routines {
        destroy: None,
        retain: program.functions.push(counting_routine("<retain>", Barrier::Retain { is_pointer: false })),
        release: program
            .functions
            .push(counting_routine("<release>", Barrier::Release { is_pointer: false, leaf: None })),
    };
    if !options.system_allocator {
        let destroy = destruction_routine(&program, options, routines);
        routines.destroy = Some(program.functions.push(destroy));
    }
    let mut functions: Vec<&mut Function> = program.functions.values_mut().collect();
    if functions.iter().map(|function| function.blocks.len()).sum::<usize>() > WORTH_THREADS {
        functions.par_iter_mut().for_each(|function| legalize_function(function, options, routines));
    } else {
        for function in functions {
            legalize_function(function, options, routines);
        }
    }
    Legal { program, options }
}

fn new_routine(name: &str) -> Function {
    let signature = Signature { params: vec![Ty::Int], is_routine: true, ..Signature::default() };
    Function::new(name.into(), Span::default(), signature, true)
}

fn destruction_routine(program: &Program, options: Options, routines: Routines) -> Function {
    let mut function = new_routine("<destroy>");
    let (object, span) = (function.blocks[Function::ENTRY].params[0], function.span);
    let layouts = destruction::layouts(&program.image.classes, program.catalog.first_of_program());
    Legalizer { function: &mut function, block: Function::ENTRY, span, options, routines, is_hot: true }
        .destruction(object, &layouts);
    function
}

fn counting_routine(name: &str, barrier: Barrier) -> Function {
    let mut function = new_routine(name);
    let entry = &mut function.blocks[Function::ENTRY];
    entry.insts.push(Inst {
        op: Op::Barrier(barrier),
        args: entry.params.clone(),
        results: Values::new(),
        span: entry.span,
    });
    entry.terminator = Terminator::Return(Values::new());
    function
}

fn legalize_function(function: &mut Function, options: Options, routines: Routines) {
    let mut aliases = Aliases::default();
    for block in function.blocks.keys() {
        let data = &mut function.blocks[block];
        let (insts, terminator) = (std::mem::take(&mut data.insts), std::mem::take(&mut data.terminator));
        let (span, is_hot) = (data.span, !data.is_cold && function.is_hot);
        let mut legalizer = Legalizer { function, block, span, options, routines, is_hot };
        for inst in insts {
            legalizer.span = inst.span;
            if let Some(result) = legalizer.expand(&inst) {
                aliases.set(inst.result(), result);
            }
        }
        (legalizer.current().terminator, legalizer.current().span) = (terminator, span);
    }
    for block in function.blocks.values_mut() {
        aliases.apply(block);
    }
    mark_cold(function);
}

impl Legalizer<'_> {
    /// Gives the value that now stands for the instruction's result, if it has a new one.
    fn expand(&mut self, inst: &Inst) -> Option<Value> {
        match (inst.op, &inst.args[..]) {
            (Op::BinOp(op @ (BinOp::Div | BinOp::Rem | BinOp::UnsignedDiv | BinOp::UnsignedRem)), &[left, right]) => {
                return Some(self.divide(op, left, right));
            }
            (Op::BoxCall(BoxCall::StringByte), &[address, text]) => return Some(self.string_byte(address, text)),
            (Op::BoxCall(BoxCall::Allocate { size, class, is_tracked }), spare) => {
                return Some(self.allocate(size, class, is_tracked, spare.first().copied()));
            }
            (Op::BoxCall(BoxCall::Reserve { size, class }), _) => return Some(self.reserve(size, class)),
            (Op::BoxCall(BoxCall::Free { size }), &[cell]) => self.free(cell, size),
            (Op::Barrier(barrier), value) => self.barrier(barrier, value),
            (Op::Safepoint(Safepoint::Collect), _) => self.collect_if_due(),
            _ => self.current().insts.push(inst.clone()),
        }
        None
    }

    fn string_byte(&mut self, address: Value, text: Value) -> Value {
        let world = self.world();
        self.store(world, Access::word(abi::world::SHORT_STRING, Places::VOLATILE), text);
        self.load(address, Access { bytes: 1, ..Access::word(0, Places::VOLATILE) }, Ty::Int)
    }

    /// Gives the bits of the result.
    fn call_runtime(&mut self, builtin: BuiltinId, args: &[Value]) -> Value {
        self.emit(Op::Call(Callee::Extern(builtin).into()), args, &[Ty::Int; 2])[1]
    }
}

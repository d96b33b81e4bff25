//! What generated code can call, and how.

use cranelift_codegen::ir::{AbiParam, Signature, Type, UserExternalName, types};
use cranelift_codegen::isa::CallConv;
use meguru_mir::Program;
use meguru_mir::ir::{FuncRef, Ty};
use meguru_runtime::builtins;
use meguru_runtime::signature::{self, Builtin, Effects};

const RUNTIME: CallConv =
    if cfg!(all(target_os = "macos", target_arch = "aarch64")) { CallConv::AppleAarch64 } else { CallConv::SystemV };

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Symbol {
    Function(FuncRef),
    /// A built-in, by its position in the table.
    Extern(u32),
    /// Calls that built-in and changes no register. Like the next two it takes its arguments, and gives its result, in
    /// the world's scratch words: even asking for an argument in a fixed register makes the allocator spill around it.
    Preserving(u32),
    /// Of a word, for code where size matters more than speed.
    Retain,
    Release,
}

pub fn position(builtin: &'static Builtin) -> u32 {
    builtins::all().iter().position(|other| std::ptr::eq(*other, builtin)).expect("every built-in is in the table")
        as u32
}

pub fn argument_words(builtin: &Builtin) -> usize {
    builtin.params.iter().map(|param| param.ty.words()).sum()
}

pub fn gives_nothing(builtin: &Builtin) -> bool {
    builtin.result == signature::Ty::Null && !builtin.effects.has(Effects::THROWS.and(Effects::WAITS))
}

pub fn machine_type(ty: Ty) -> Type {
    match ty {
        Ty::Int => types::I64,
        Ty::Float => types::F64,
    }
}

impl Symbol {
    pub fn name(self) -> UserExternalName {
        let (namespace, index) = match self {
            Symbol::Function(id) => (0, id.as_u32()),
            Symbol::Extern(position) => (1, position),
            Symbol::Preserving(position) => (2, position),
            Symbol::Retain => (3, 0),
            Symbol::Release => (4, 0),
        };
        UserExternalName { namespace, index }
    }

    pub fn named(name: &UserExternalName) -> Symbol {
        match name.namespace {
            0 => Symbol::Function(FuncRef::from_u32(name.index)),
            1 => Symbol::Extern(name.index),
            2 => Symbol::Preserving(name.index),
            3 => Symbol::Retain,
            _ => Symbol::Release,
        }
    }

    /// Generated code keeps the world in the pinned register. Between it and the runtime, that is the first argument.
    pub fn signature(self, program: &Program) -> Signature {
        let words = |count: usize| vec![AbiParam::new(types::I64); count];
        let (params, returns, call_conv) = match self {
            Symbol::Function(id) if program.functions[id].signature.resumes => (words(4), words(2), RUNTIME),
            Symbol::Function(id) => {
                let signature = &program.functions[id].signature;
                let abi = |types: &[Ty]| types.iter().map(|&ty| AbiParam::new(machine_type(ty))).collect::<Vec<_>>();
                // This convention has registers enough for a tag, its bits and a signal.
                (
                    abi(&signature.params),
                    [abi(&signature.results), words(signature.can_fail.into())].concat(),
                    CallConv::Tail,
                )
            }
            Symbol::Extern(position) => {
                (words(1 + argument_words(builtins::all()[position as usize])), words(2), RUNTIME)
            }
            Symbol::Preserving(_) | Symbol::Retain | Symbol::Release => (Vec::new(), Vec::new(), CallConv::PreserveAll),
        };
        Signature { params, returns, call_conv }
    }
}

//! What generated code can call, and how.

use cranelift_codegen::ir::{AbiParam, Signature, Type, UserExternalName, types};
use cranelift_codegen::isa::CallConv;
use meguru_abi::BuiltinId;
use meguru_abi::signature::{self, Builtin, Effects};
use meguru_mir::Program;
use meguru_mir::ir::{FuncRef, Ty};

const RUNTIME: CallConv =
    if cfg!(all(target_os = "macos", target_arch = "aarch64")) { CallConv::AppleAarch64 } else { CallConv::SystemV };

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Symbol {
    Function(FuncRef),
    Extern(BuiltinId),
    /// Calls that built-in and changes no register. Like a routine of MIR it takes its arguments, and gives its result,
    /// in the world's scratch words: even asking for an argument in a fixed register makes the allocator spill around it.
    Preserving(BuiltinId),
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
            Symbol::Extern(id) => (1, id.as_u32()),
            Symbol::Preserving(id) => (2, id.as_u32()),
        };
        UserExternalName { namespace, index }
    }

    pub fn named(name: &UserExternalName) -> Symbol {
        match name.namespace {
            0 => Symbol::Function(FuncRef::from_u32(name.index)),
            1 => Symbol::Extern(BuiltinId::from_u32(name.index)),
            _ => Symbol::Preserving(BuiltinId::from_u32(name.index)),
        }
    }

    /// What a profiler calls it.
    pub fn title(self, program: &Program) -> String {
        match self {
            Symbol::Function(id) => program.functions[id].name.to_string(),
            Symbol::Extern(id) => program.catalog[id].name.into(),
            Symbol::Preserving(id) => format!("<stub for {}>", program.catalog[id].name),
        }
    }

    /// Generated code keeps the world in the pinned register. Between it and the runtime, that is the first argument.
    pub fn signature(self, program: &Program) -> Signature {
        let words = |count: usize| vec![AbiParam::new(types::I64); count];
        let abi = |types: &[Ty]| types.iter().map(|&ty| AbiParam::new(machine_type(ty))).collect::<Vec<_>>();
        match self {
            Symbol::Function(id) if program.functions[id].signature.resumes => {
                Signature { params: words(4), returns: words(2), call_conv: RUNTIME }
            }
            Symbol::Function(id) if !program.functions[id].signature.is_routine => {
                let signature = &program.functions[id].signature;
                let returns = [abi(&signature.results), words(signature.can_fail.into())].concat();
                // This convention has registers enough for a tag, its bits and a signal.
                Signature { params: abi(&signature.params), returns, call_conv: CallConv::Tail }
            }
            Symbol::Extern(id) => Signature {
                params: words(1 + program.catalog[id].argument_words()),
                returns: words(2),
                call_conv: RUNTIME,
            },
            Symbol::Function(_) | Symbol::Preserving(_) => Signature::new(CallConv::PreserveAll),
        }
    }
}

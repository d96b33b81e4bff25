//! Joins compiled functions into one block of code that runs at any address.

use crate::symbols::Symbol;
use cranelift_codegen::binemit::Reloc;
use cranelift_codegen::ir::{ExternalName, Function};
use cranelift_codegen::{CompiledCode, FinalizedRelocTarget};
use meguru_abi::image::Image;
use meguru_abi::{Executable, NamedCode};
use meguru_mir::legalize::Options;
use std::collections::{BTreeMap, BTreeSet};

/// A line of the instruction cache.
const FUNCTION_ALIGNMENT: usize = 64;

pub struct Compiled {
    pub symbol: Symbol,
    bytes: Vec<u8>,
    references: Vec<Reference>,
}

struct Reference {
    offset: usize,
    kind: Reloc,
    addend: i64,
    target: Symbol,
}

impl Compiled {
    pub fn new(symbol: Symbol, code: &CompiledCode, function: &Function) -> Compiled {
        let references = code.buffer.relocs().iter().map(|reloc| {
            let FinalizedRelocTarget::ExternalName(ExternalName::User(name)) = reloc.target else {
                panic!("generated code refers to {:?}", reloc.target)
            };
            let target = Symbol::named(&function.params.user_named_funcs()[name]);
            Reference { offset: reloc.offset as usize, kind: reloc.kind, addend: reloc.addend, target }
        });
        Compiled { symbol, bytes: code.code_buffer().to_vec(), references: references.collect() }
    }
}

/// The stubs that are called and not yet compiled.
pub fn missing(compiled: &[Compiled]) -> Vec<Symbol> {
    let targets = compiled.iter().flat_map(|function| &function.references).map(|reference| reference.target);
    let mut stubs: BTreeSet<Symbol> = targets.filter(|target| !matches!(target, Symbol::Extern(_))).collect();
    for function in compiled {
        stubs.remove(&function.symbol);
    }
    stubs.into_iter().collect()
}

/// The functions come first, in order. `names` has one for each, or none.
///
/// Gives nothing if the code is too large for a call to reach across it.
pub fn link(compiled: &[Compiled], names: Vec<String>, image: Image, options: Options) -> Option<Executable> {
    let (mut code, mut starts, mut externs) = (Vec::new(), Vec::new(), Vec::new());
    for function in compiled {
        code.resize(code.len().next_multiple_of(FUNCTION_ALIGNMENT), 0);
        starts.push(u32::try_from(code.len()).ok()?);
        code.extend(&function.bytes);
    }
    let start_of: BTreeMap<Symbol, u32> =
        compiled.iter().map(|function| function.symbol).zip(starts.iter().copied()).collect();
    for (function, &start) in compiled.iter().zip(&starts) {
        for reference in &function.references {
            let at = start as usize + reference.offset;
            if let (Symbol::Extern(position), Reloc::Abs8) = (reference.target, reference.kind) {
                externs.push((u32::try_from(at).ok()?, position));
                continue;
            }
            let distance = i64::from(start_of[&reference.target]) + reference.addend - at as i64;
            let field: &mut [u8; 4] = code[at..].first_chunk_mut().expect("a reference lies inside its function");
            *field = with_distance(reference.kind, u32::from_le_bytes(*field), distance)?.to_le_bytes();
        }
    }
    let named = compiled.iter().zip(&starts).zip(names);
    let perf_map =
        named.map(|((function, &start), name)| NamedCode { start, size: function.bytes.len() as u32, name }).collect();
    let Options { stats, system_allocator } = options;
    Some(Executable { code: meguru_abi::Code::Bytes(code), externs, starts, image, stats, system_allocator, perf_map })
}

/// The field of an instruction with the distance to its target filled in, if it fits.
fn with_distance(kind: Reloc, field: u32, distance: i64) -> Option<u32> {
    /// `bl` counts instructions of 4 bytes in a signed field of 26 bits.
    const ARM64_REACH: i32 = 1 << 27;
    let distance = i32::try_from(distance).ok()?;
    match kind {
        Reloc::X86CallPCRel4 | Reloc::X86PCRel4 => Some(distance as u32),
        Reloc::Arm64Call => {
            (-ARM64_REACH..ARM64_REACH).contains(&distance).then_some(field | ((distance as u32 >> 2) & 0x03FF_FFFF))
        }
        other => panic!("generated code has a reference of kind {other}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_call_that_cannot_reach_its_target_is_refused() {
        const BL: u32 = 0x9400_0000;
        let arm =
            [-4, (1 << 27) - 4, -(1 << 27), 1 << 27, -(1 << 27) - 4].map(|to| with_distance(Reloc::Arm64Call, BL, to));
        assert_eq!(arm, [Some(0x97FF_FFFF), Some(0x95FF_FFFF), Some(0x9600_0000), None, None]);
        let x86 = [-5, 1 << 31].map(|to| with_distance(Reloc::X86CallPCRel4, 0, to));
        assert_eq!(x86, [Some(0xFFFF_FFFB), None]);
    }
}

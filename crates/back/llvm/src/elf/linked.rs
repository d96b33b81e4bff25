//! Reads the linker's shared object.

use super::{DEBUG_SECTIONS, Elf, Unreadable};
use crate::text::symbols;
use meguru_abi::{BuiltinId, NamedCode};
use meguru_mir::Program;
use object::{Object, ObjectSection, ObjectSymbol, ObjectSymbolTable, RelocationTarget, SectionFlags, SymbolKind, elf};

/// Machine code that runs at any address, with what describes it at the address that it was linked for.
pub struct Linked {
    pub code: Vec<u8>,
    /// Where the loader writes the address of a built-in, and which.
    pub externs: Vec<(u32, BuiltinId)>,
    /// Where each function that the runtime resumes starts. Others may have been inlined.
    pub starts: Vec<u32>,
    pub functions: Vec<NamedCode>,
    pub debug_sections: Vec<(String, Vec<u8>)>,
}

pub fn read(file: &[u8], address: u64, program: &Program) -> Result<Linked, Unreadable> {
    let file = Elf::parse(file)?;
    let offset =
        |at: u64| at.checked_sub(address).and_then(|at| u32::try_from(at).ok()).ok_or("an address is out of place");
    let (mut code, mut debug_sections) = (Vec::new(), Vec::new());
    for section in file.sections() {
        if matches!(section.flags(), SectionFlags::Elf { sh_flags } if sh_flags & u64::from(elf::SHF_ALLOC) != 0) {
            let (start, data) = (offset(section.address())? as usize, section.data()?);
            code.resize(code.len().max(start + section.size() as usize), 0);
            code[start..][..data.len()].copy_from_slice(data);
        } else if section.name()?.starts_with(DEBUG_SECTIONS) {
            debug_sections.push((section.name()?.into(), section.data()?.into()));
        }
    }
    let mut externs = Vec::new();
    for (at, relocation) in file.dynamic_relocations().into_iter().flatten() {
        let (RelocationTarget::Symbol(index), Some(table)) = (relocation.target(), file.dynamic_symbol_table()) else {
            return Err("the code holds an address of its own".into());
        };
        let name = table.symbol_by_index(index)?.name()?;
        let builtin = symbols::builtin_of(name, program.catalog).ok_or_else(|| format!("the code calls `{name}`"))?;
        externs.push((offset(at)?, builtin));
    }
    let (mut starts, mut functions) = (vec![0; program.functions.len()], Vec::new());
    for symbol in file.symbols().filter(|symbol| symbol.kind() == SymbolKind::Text) {
        let Some(id) = symbols::function_of(symbol.name()?) else { continue };
        let (function, start) = (&program.functions[id], offset(symbol.address())?);
        if symbol.name()? == symbols::of_function(id, function) {
            starts[id.as_u32() as usize] = start;
        }
        functions.push(NamedCode { name: symbols::for_debugger(function).into(), start, size: symbol.size() as u32 });
    }
    Ok(Linked { code, externs, starts, functions, debug_sections })
}

//! The names that go through the linker. No name in a program can be taken for another, or for one of LLVM's.

use meguru_abi::signature::Builtin;
use meguru_abi::{BuiltinId, Catalog};
use meguru_mir::ir::{FuncRef, Function};

const BUILTIN: &str = "builtin.";

pub fn of_builtin(builtin: &Builtin) -> String {
    format!("{BUILTIN}{}", builtin.name)
}

pub fn builtin_of(symbol: &str, catalog: &Catalog) -> Option<BuiltinId> {
    catalog.named(symbol.strip_prefix(BUILTIN)?)
}

/// The linker would read what follows an `@` as a version.
pub fn of_function(id: FuncRef, function: &Function) -> String {
    format!("{}:{}", id.as_u32(), function.name.replace('@', "_"))
}

/// As the source has it, without the number that tells one specialized copy from another.
pub fn for_debugger(function: &Function) -> &str {
    function.name.rsplit_once('#').map_or(&function.name, |(name, _)| name)
}

/// LLVM names its copies of a function by adding to the end.
pub fn function_of(symbol: &str) -> Option<FuncRef> {
    symbol.split_once(':')?.0.parse().ok().map(FuncRef::from_u32)
}

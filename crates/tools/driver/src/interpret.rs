//! Joins the interpreter of MIR to the runtime. Neither knows the other.

use meguru_mir::legalize::Legal;
use meguru_runtime::abi::Value;
use meguru_runtime::{Options, World};
use meguru_vm::Interpreter;

/// Runs the program without machine code, and gives its exit code.
pub fn interpret(legal: &Legal, arguments: Vec<String>) -> i32 {
    let interpreter = Interpreter::new(legal);
    let meguru_mir::legalize::Options { stats, system_allocator } = legal.options;
    let options = Options { arguments, stats, system_allocator, backend: (&raw const interpreter).cast() };
    meguru_runtime::run(legal.program.image.clone(), &|_| resume, options)
}

/// # Safety
/// The runtime calls it with this thread's world, which [`interpret`] started, and a frame of that program.
unsafe extern "C" fn resume(world: *mut World, frame: u64, tag: u64, bits: u64) -> Value {
    // SAFETY: `interpret` keeps the interpreter alive until every world has ended, and nothing changes it.
    let interpreter = unsafe { &*(*world).loaded().options.backend.cast::<Interpreter>() };
    // SAFETY: as the runtime promises.
    let [tag, bits] = unsafe { interpreter.resume(world.cast(), frame, [tag, bits]) };
    Value { tag, bits }
}

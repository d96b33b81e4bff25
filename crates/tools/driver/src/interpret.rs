//! Joins the interpreter of MIR to the runtime. Neither knows the other.

use meguru_abi::Value;
use meguru_core::{Options, World};
use meguru_mir::legalize::Legal;
use meguru_vm::Interpreter;

/// Runs the program without machine code, and gives its exit code.
pub fn interpret(legal: &Legal, arguments: Vec<String>) -> i32 {
    let interpreter = Interpreter::new(legal);
    let meguru_mir::legalize::Options { stats, system_allocator } = legal.options;
    let options = Options { arguments, stats, system_allocator, backend: (&raw const interpreter).cast() };
    // SAFETY: the image and the MIR were made together, against this executable's catalog.
    unsafe { meguru_tasks::run(legal.program.image.clone(), meguru_library::classes(), &|_| resume, options) }
}

/// # Safety
/// The runtime calls it with this thread's world, which [`interpret`] started, and a frame of that program.
unsafe extern "C" fn resume(world: *const World, frame: u64, tag: u64, bits: u64) -> Value {
    // SAFETY: `interpret` keeps the interpreter alive until every world has ended, and nothing changes it.
    let interpreter = unsafe { &*(*world).program().options.backend.cast::<Interpreter>() };
    // SAFETY: as the runtime promises.
    let [tag, bits] = unsafe { interpreter.resume(world.cast_mut().cast(), frame, [tag, bits]) };
    Value { tag, bits }
}

//! The instructions that touch memory or the runtime.

use meguru_abi::signature::Builtin;
use meguru_abi::{Value, world};
use meguru_mir::ir::{BoxCall, Op, Safepoint};

/// Holds the address of a world.
#[derive(Clone, Copy)]
pub struct Machine(*mut ());

impl Machine {
    /// # Safety
    /// The world is this thread's, and the machine is only given the instructions of verified MIR for its program,
    /// with their own operands. That MIR only touches live objects, and calls built-ins as they are declared.
    pub unsafe fn new(world: *mut ()) -> Machine {
        Machine(world)
    }

    pub fn address(self) -> u64 {
        self.0 as u64
    }

    pub fn load(self, address: u64, offset: i32, bytes: u8) -> u64 {
        let mut value = [0; 8];
        // SAFETY: by the contract of `new`.
        unsafe {
            std::ptr::copy_nonoverlapping(
                address.wrapping_add_signed(offset.into()) as *const u8,
                value.as_mut_ptr(),
                bytes.into(),
            )
        };
        u64::from_le_bytes(value)
    }

    fn store(self, address: u64, offset: i32, bytes: u8, value: u64) {
        // SAFETY: by the contract of `new`.
        unsafe {
            std::ptr::copy_nonoverlapping(
                value.to_le_bytes().as_ptr(),
                address.wrapping_add_signed(offset.into()) as *mut u8,
                bytes.into(),
            )
        };
    }

    pub fn call(self, builtin: &Builtin, args: &[u64]) -> Value {
        macro_rules! call_with {
            ($($arg:ident)*) => {{
                // SAFETY: a built-in takes the world and one word for each word of its arguments.
                let code = unsafe { std::mem::transmute::<*const (), extern "C" fn(*mut () $(, $arg: u64)*) -> Value>(builtin.code.0) };
                code(self.0 $(, $arg)*)
            }};
        }
        match *args {
            [] => call_with!(),
            [a] => call_with!(a),
            [a, b] => call_with!(a b),
            [a, b, c] => call_with!(a b c),
            [a, b, c, d] => call_with!(a b c d),
            [a, b, c, d, e] => call_with!(a b c d e),
            _ => unreachable!("{} is declared with too many words", builtin.name),
        }
    }

    /// Gives the result, if the instruction has one.
    pub fn execute(self, op: Op, args: &[u64], charged: u64) -> u64 {
        match (op, args) {
            (Op::BoxCall(BoxCall::Load(access)), &[address]) => self.load(address, access.offset, access.bytes),
            (Op::BoxCall(BoxCall::Store(access)), &[address, value]) => {
                self.store(address, access.offset, access.bytes, value);
                0
            }
            (Op::Safepoint(Safepoint::StackExhausted), _) => {
                let here = &raw const op as u64;
                u64::from(here.saturating_sub(charged) < self.load(self.address(), world::STACK_LIMIT, 8))
            }
            _ => unreachable!("{op:?} is not legal, or was given a zero divisor"),
        }
    }
}

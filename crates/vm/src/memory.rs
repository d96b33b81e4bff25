//! The instructions that touch memory or the runtime.

use meguru_mir::ir::{Barrier, BoxCall, Op, Safepoint};
use meguru_runtime::World;
use meguru_runtime::abi::{self, Value, header, world};
use meguru_runtime::builtins::named;
use meguru_runtime::signature::Builtin;
use std::sync::LazyLock;

static RUNTIME: LazyLock<[&Builtin; 4]> = LazyLock::new(|| ["allocate", "free_cell", "destroy", "suspect"].map(named));

#[derive(Clone, Copy)]
pub struct Machine(*mut World);

impl Machine {
    /// # Safety
    /// The world is this thread's, and the machine is only given the instructions of verified MIR for its program,
    /// with their own operands. That MIR only touches live objects, and calls built-ins as they are declared.
    pub unsafe fn new(world: *mut World) -> Machine {
        Machine(world)
    }

    pub fn address(self) -> u64 {
        self.0 as u64
    }

    pub fn load(self, address: u64, offset: i32, bytes: u8) -> u64 {
        let mut value = [0; 8];
        // SAFETY: by the contract of `new`.
        unsafe {
            std::ptr::copy_nonoverlapping((address + offset as u64) as *const u8, value.as_mut_ptr(), bytes.into())
        };
        u64::from_le_bytes(value)
    }

    fn store(self, address: u64, offset: i32, bytes: u8, value: u64) {
        // SAFETY: by the contract of `new`.
        unsafe {
            std::ptr::copy_nonoverlapping(
                value.to_le_bytes().as_ptr(),
                (address + offset as u64) as *mut u8,
                bytes.into(),
            )
        };
    }

    /// Gives the new number.
    fn add(self, address: u64, offset: i32, bytes: u8, change: i64) -> u64 {
        let changed = self.load(address, offset, bytes).wrapping_add_signed(change);
        self.store(address, offset, bytes, changed);
        changed
    }

    pub fn call(self, builtin: &Builtin, args: &[u64]) -> Value {
        macro_rules! call_with {
            ($($arg:ident)*) => {{
                // SAFETY: a built-in takes the world and one word for each word of its arguments.
                let code = unsafe { std::mem::transmute::<*const (), extern "C" fn(*mut World $(, $arg: u64)*) -> Value>(builtin.code.0) };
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
        let [allocate, free_cell, destroy, suspect] = *RUNTIME;
        let counted = match *args {
            [bits] | [abi::TAG_WORD, bits] if bits as i64 > 0 => Some(bits),
            _ => None,
        };
        match (op, counted) {
            (Op::BoxCall(BoxCall::Load(access)), _) => return self.load(args[0], access.offset, access.bytes),
            (Op::BoxCall(BoxCall::Store(access)), _) => self.store(args[0], access.offset, access.bytes, args[1]),
            (Op::BoxCall(BoxCall::StringByte), _) => {
                self.store(self.address(), world::SHORT_STRING, 8, args[1]);
                return self.load(args[0], 0, 1);
            }
            (Op::BoxCall(BoxCall::Allocate { size, class }), spare) => {
                self.add(self.address(), world::REUSED, 8, spare.is_some().into());
                let object = spare.unwrap_or_else(|| self.call(allocate, &[size.into()]).bits);
                self.store(object, 0, 8, header::of(class));
                return object;
            }
            (Op::BoxCall(BoxCall::Free { size }), _) => _ = self.call(free_cell, &[args[0], size.into()]),
            (Op::Barrier(Barrier::Retain { .. }), Some(object)) => _ = self.add(object, header::COUNT, 4, 1),
            (Op::Barrier(Barrier::Release { .. }), Some(object)) if self.add(object, header::COUNT, 4, -1) == 0 => {
                _ = self.call(destroy, &[object])
            }
            (Op::Barrier(_), _) => {}
            (Op::Safepoint(Safepoint::Suspect), _) => {
                if self.load(args[0], header::FLAGS, 2) & u64::from(header::SUSPECTED) == 0 {
                    self.call(suspect, args);
                }
            }
            (Op::Safepoint(Safepoint::StackExhausted), _) => {
                let here = &raw const op as u64;
                return u64::from(here.saturating_sub(charged) < self.load(self.address(), world::STACK_LIMIT, 8));
            }
            _ => unreachable!("{op:?} was given a zero divisor"),
        }
        0
    }
}

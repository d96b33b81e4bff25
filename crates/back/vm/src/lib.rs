//! A small interpreter of MIR, on the same runtime as native code, and for checking it.

mod memory;

use meguru_abi as abi;
use meguru_abi::image::ClassKind;
use meguru_mir::Program;
use meguru_mir::ir::{BoxCall, Callee, Const, Edge, FuncRef, Function, Op, Terminator, Value};
use meguru_mir::legalize::Legal;
use meguru_runtime::{Options, World};
use memory::Machine;
use std::collections::BTreeMap;

/// The values that represent a result, and then the signal.
type Results = [u64; 4];

struct Interpreter<'p> {
    program: &'p Program,
    /// The registers of each function before it starts: its constants, and where the world goes.
    registers: Vec<(Vec<u64>, Option<Value>)>,
}

/// Gives the program's exit code.
pub fn run(Legal { program, .. }: &Legal, options: Options) -> i32 {
    let registers = program.functions.values().map(|function| {
        let world =
            function.values.iter().find(|(_, data)| data.constant == Some(Const::World)).map(|(value, _)| value);
        (function.values.keys().map(|value| function.bits(value).unwrap_or(0)).collect(), world)
    });
    let interpreter = Interpreter { program, registers: registers.collect() };
    meguru_runtime::run(
        program.image.clone(),
        &|_| resume,
        Options { backend: (&raw const interpreter).cast(), ..options },
    )
}

/// # Safety
/// The runtime calls it with a world that `run` started, and a frame of that program.
unsafe extern "C" fn resume(world: *mut World, frame: u64, tag: u64, bits: u64) -> meguru_runtime::abi::Value {
    // SAFETY: `run` keeps the interpreter alive until every world has ended, and nothing changes it. The MIR has been
    // made for this world's program, so what it does with memory is sound.
    let (interpreter, machine) =
        unsafe { (&*(*world).loaded().options.backend.cast::<Interpreter>(), Machine::new(world)) };
    let class = machine.load(frame & !abi::frame::SHARED, abi::header::CLASS, 2) as usize
        - usize::from(abi::class::FIRST_OF_PROGRAM);
    let ClassKind::Frame { resume, .. } = interpreter.program.image.classes[class].kind else {
        unreachable!("only a frame is resumed")
    };
    let [tag, bits, ..] = interpreter.call(machine, FuncRef::from_u32(resume), &[frame, tag, bits], 0);
    meguru_runtime::abi::Value { tag, bits }
}

impl Interpreter<'_> {
    /// `charged` is the size of the callers' registers, which count towards the limit of the stack.
    fn call(&self, machine: Machine, id: FuncRef, args: &[u64], charged: u64) -> Results {
        let (function, (initial, world)) = (&self.program.functions[id], &self.registers[id.as_u32() as usize]);
        let (mut registers, charged) = (Registers(initial.clone()), charged + 8 * initial.len() as u64);
        registers.set(world.as_slice(), &[machine.address()]);
        let (mut block, mut operands) = (&function.blocks[Function::ENTRY], Vec::new());
        let mut arena: BTreeMap<Value, Vec<u64>> = BTreeMap::new();
        registers.set(&block.params, args);
        loop {
            for inst in &block.insts {
                if let Some(result) = inst.op.evaluate(|index| registers.get(inst.args[index])) {
                    registers.set(&inst.results, &[result]);
                    continue;
                }
                registers.read(&inst.args, &mut operands);
                match inst.op {
                    Op::Call(call) => {
                        registers.set(&inst.results, &self.invoke(machine, call.callee, &operands, charged).0)
                    }
                    Op::BoxCall(BoxCall::Slot { size }) => {
                        let object = arena.entry(inst.results[0]).or_insert_with(|| vec![0; size as usize / 8]);
                        registers.set(&inst.results, &[object.as_mut_ptr() as u64]);
                    }
                    op => registers.set(&inst.results, &[machine.execute(op, &operands, charged)]),
                }
            }
            let edge: &Edge = match &block.terminator {
                Terminator::Unreachable => panic!("{} reached code that it never should", function.name),
                Terminator::Jump(edge) => edge,
                Terminator::Branch { value, cases, edges } => Terminator::taken(cases, edges, registers.get(*value)),
                Terminator::Return(values) => {
                    return std::array::from_fn(|index| values.get(index).map_or(0, |&value| registers.get(value)));
                }
                Terminator::Invoke { call, args, edges } => {
                    registers.read(args, &mut operands);
                    let (results, signal) = self.invoke(machine, call.callee, &operands, charged);
                    block = &function.blocks[edges[usize::from(signal.is_some())].target];
                    registers.set(&block.params, &signal.map_or(results, |signal| [signal; 4]));
                    continue;
                }
            };
            registers.read(&edge.args, &mut operands);
            block = &function.blocks[edge.target];
            registers.set(&block.params, &operands);
        }
    }

    /// The results, and the signal if there is one.
    fn invoke(&self, machine: Machine, callee: Callee, args: &[u64], charged: u64) -> (Results, Option<u64>) {
        match callee {
            Callee::Function(id) => {
                let results = self.call(machine, id, args, charged);
                (
                    results,
                    Some(results[self.program.functions[id].signature.results.len()]).filter(|&signal| signal != 0),
                )
            }
            Callee::Extern(builtin) => {
                let meguru_runtime::abi::Value { tag, bits } = machine.call(&self.program.catalog[builtin], args);
                ([tag, bits, 0, 0], (tag == abi::TAG_SIGNAL).then_some(bits))
            }
        }
    }
}

struct Registers(Vec<u64>);

impl Registers {
    fn get(&self, value: Value) -> u64 {
        self.0[value.as_u32() as usize]
    }

    fn read(&self, values: &[Value], into: &mut Vec<u64>) {
        into.clear();
        into.extend(values.iter().map(|&value| self.get(value)));
    }

    fn set(&mut self, values: &[Value], bits: &[u64]) {
        values.iter().zip(bits).for_each(|(value, &bits)| self.0[value.as_u32() as usize] = bits);
    }
}

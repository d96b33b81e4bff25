//! A small interpreter of MIR, for checking native code. Its caller joins it to the same runtime.

mod memory;

use meguru_abi as abi;
use meguru_abi::image::ClassKind;
use meguru_mir::Program;
use meguru_mir::ir::{BoxCall, Callee, Const, Edge, FuncRef, Function, Op, Terminator, Value};
use meguru_mir::legalize::Legal;
use memory::Machine;
use std::collections::BTreeMap;

/// The values that represent a result, and then the signal.
type Results = [u64; 4];

pub struct Interpreter<'p> {
    program: &'p Program,
    /// By function.
    prologues: Vec<Prologue>,
}

/// The registers of a function before it starts.
struct Prologue {
    constants: Vec<u64>,
    /// Where the world goes.
    world: Option<Value>,
}

impl Prologue {
    fn of(function: &Function) -> Prologue {
        let constants = function.values.keys().map(|value| function.bits(value).unwrap_or(0)).collect();
        let world = function.values.keys().find(|&value| function.values[value].constant == Some(Const::World));
        Prologue { constants, world }
    }
}

impl<'p> Interpreter<'p> {
    pub fn new(Legal { program, .. }: &'p Legal) -> Interpreter<'p> {
        Interpreter { program, prologues: program.functions.values().map(Prologue::of).collect() }
    }

    /// Resumes a frame with a value, and gives what it ends or suspends with. A value is its tag and its bits.
    ///
    /// # Safety
    /// The world is this thread's and runs this program, in the runtime whose catalog it was compiled for. The frame
    /// is a live one of that world.
    pub unsafe fn resume(&self, world: *mut (), frame: u64, [tag, bits]: [u64; 2]) -> [u64; 2] {
        // SAFETY: as the caller promises. The machine is only given this program's MIR.
        let machine = unsafe { Machine::new(world) };
        let class = machine.load(frame & !abi::frame::SHARED, abi::header::CLASS, 2) as usize;
        let described = &self.program.image.classes[class - usize::from(self.program.catalog.first_of_program())];
        let ClassKind::Frame { resume, .. } = described.kind else { unreachable!("only a frame is resumed") };
        let [tag, bits, ..] = self.call(machine, FuncRef::from_u32(resume), &[frame, tag, bits], 0);
        [tag, bits]
    }

    /// `charged` is the size of the callers' registers, which count towards the limit of the stack.
    fn call(&self, machine: Machine, id: FuncRef, args: &[u64], charged: u64) -> Results {
        let function = &self.program.functions[id];
        let Prologue { constants, world } = &self.prologues[id.as_u32() as usize];
        let charged = charged + size_of_val(&constants[..]) as u64;
        let mut registers = Registers(constants.clone());
        registers.set(world.as_slice(), &[machine.address()]);
        let mut block = &function.blocks[Function::ENTRY];
        let mut operands = Vec::new();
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
                        let (results, _) = self.invoke(machine, call.callee, &operands, charged);
                        registers.set(&inst.results, &results);
                    }
                    Op::BoxCall(BoxCall::Slot { size }) => {
                        let [slot] = inst.results[..] else { unreachable!("a slot has one address") };
                        let object = arena.entry(slot).or_insert_with(|| vec![0; size as usize / 8]);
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
                let signal = results[self.program.functions[id].signature.results.len()];
                (results, (signal != 0).then_some(signal))
            }
            Callee::Extern(builtin) => {
                let abi::Value { tag, bits } = machine.call(&self.program.catalog[builtin], args);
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
        for (value, &bits) in values.iter().zip(bits) {
            self.0[value.as_u32() as usize] = bits;
        }
    }
}

//! Legalized division gives what `Op::evaluate` does, and never asks a machine for a division that traps.

use cranelift_entity::SecondaryMap;
use meguru_mir::Program;
use meguru_mir::ir::*;
use meguru_mir::legalize::{Options, legalize};
use meguru_mir::verify::verify_legalized;

/// A function of a dividend and a divisor. If the divisor is a constant, it ignores the second.
fn legalized(op: BinOp, constant: Option<u64>, is_hot: bool) -> Function {
    let signature = Signature { params: vec![Ty::Int; 2], results: vec![Ty::Int], ..Signature::default() };
    let mut function = Function::new("divide".into(), Default::default(), signature, is_hot);
    let [dividend, divisor] = function.blocks[Function::ENTRY].params[..] else { unreachable!() };
    let divisor = constant.map_or(divisor, |bits| function.int(bits));
    let result = function.new_value(Ty::Int);
    let entry = &mut function.blocks[Function::ENTRY];
    entry.insts.push(Inst::new(Op::BinOp(op), &[dividend, divisor], &[result], entry.span));
    entry.terminator = Terminator::Return([result][..].into());
    let functions = [function].into_iter().collect();
    let program = Program { functions, image: Default::default(), catalog: meguru_library::catalog() };
    let program = legalize(program, Options::default()).program;
    verify_legalized(&program).unwrap();
    program.functions[FuncRef::from_u32(0)].clone()
}

fn run(function: &Function, args: [u64; 2]) -> u64 {
    let (mut block, mut args) = (&function.blocks[Function::ENTRY], args.to_vec());
    let mut values = SecondaryMap::new();
    let get = |values: &SecondaryMap<Value, u64>, value| function.bits(value).unwrap_or(values[value]);
    loop {
        for (&param, arg) in block.params.iter().zip(args) {
            values[param] = arg;
        }
        for inst in &block.insts {
            let operands: Vec<u64> = inst.args.iter().map(|&arg| get(&values, arg)).collect();
            let is_signed_division = matches!(inst.op, Op::BinOp(BinOp::Div | BinOp::Rem));
            assert!(!is_signed_division || operands != [i64::MIN as u64, -1i64 as u64], "a machine traps on this");
            values[inst.result()] = inst.op.evaluate(|index| operands[index]).unwrap();
        }
        let edge = match &block.terminator {
            Terminator::Return(results) => return get(&values, results[0]),
            Terminator::Jump(edge) => edge,
            Terminator::Branch { value, cases, edges } => Terminator::taken(cases, edges, get(&values, *value)),
            other => panic!("a division has no {other:?}"),
        };
        args = edge.args.iter().map(|&arg| get(&values, arg)).collect();
        block = &function.blocks[edge.target];
    }
}

/// The numbers, their neighbours, and the negations of all those.
fn around(numbers: impl IntoIterator<Item = i64>) -> Vec<i64> {
    let near = numbers.into_iter().flat_map(|number| [number.wrapping_sub(1), number, number.wrapping_add(1)]);
    near.flat_map(|number| [number, number.wrapping_neg()]).collect()
}

fn of_any_size(random: &mut fastrand::Rng) -> i64 {
    random.i64(..) >> random.u32(0..63)
}

#[test]
fn legalized_division_equals_evaluation() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut divisors = around([0, 1, 2, 3, 8, 16, 31, 32, 33, 61, 62, 63].map(|power| 1 << power).into_iter().chain([
        6,
        10,
        641,
        1_000_000_007,
    ]));
    divisors.extend((0..60).map(|_| of_any_size(&mut random)));
    for divisor in divisors.into_iter().filter(|&divisor| divisor != 0) {
        // A reciprocal that is slightly off first shows beside the largest multiple of the divisor.
        let multiple = |near: i64| near.wrapping_sub(near.wrapping_rem(divisor));
        let any = of_any_size(&mut random);
        let dividends = around([0, divisor, i64::MAX, multiple(i64::MAX), any, multiple(any)]);
        for op in [BinOp::Div, BinOp::Rem, BinOp::UnsignedDiv, BinOp::UnsignedRem] {
            let is_allowed =
                |dividend: &&i64| matches!(op, BinOp::Div | BinOp::Rem) || (**dividend >= 0 && divisor > 0);
            for (constant, is_hot) in [(Some(divisor as u64), true), (Some(divisor as u64), false), (None, true)] {
                let function = legalized(op, constant, is_hot);
                for &dividend in dividends.iter().filter(is_allowed) {
                    let operands = [dividend as u64, divisor as u64];
                    let wanted = Op::BinOp(op).evaluate(|index| operands[index]);
                    assert_eq!(
                        Some(run(&function, operands)),
                        wanted,
                        "{dividend} {op:?} {divisor}, constant: {constant:?}, hot: {is_hot}"
                    );
                }
            }
        }
    }
}

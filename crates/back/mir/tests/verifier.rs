//! Each rule of the MIR verifier, on a function that breaks it.

use meguru_abi::BuiltinId;
use meguru_mir::ir::*;
use meguru_mir::verify::{Signatures, Violation, verify, verify_counts, verify_legal};

const ENTRY: Block = Function::ENTRY;
const RETAIN: Op = Op::Barrier(Barrier::Retain { is_pointer: true });
const RELEASE: Op = Op::Barrier(Barrier::Release { is_pointer: true, leaf: None });

/// It takes an integer and returns at once.
fn function() -> (Function, Value) {
    let signature = Signature { params: vec![Ty::Int], ..Signature::default() };
    let mut function = Function::new("f".into(), Default::default(), signature, false);
    function.blocks[ENTRY].terminator = Terminator::Return(Values::new());
    let param = function.blocks[ENTRY].params[0];
    (function, param)
}

fn returning(function: &mut Function, params: &[Ty]) -> Block {
    let block = function.new_block(params, false);
    function.blocks[block].terminator = Terminator::Return(Values::new());
    block
}

fn push(function: &mut Function, block: Block, op: Op, args: &[Value], results: &[Value]) {
    function.blocks[block].insts.push(Inst {
        op,
        args: args.into(),
        results: results.into(),
        span: Default::default(),
    });
}

fn branch(function: &mut Function, value: Value) -> [Block; 2] {
    let arms = [returning(function, &[]), returning(function, &[])];
    function.blocks[ENTRY].terminator =
        Terminator::Branch { value, cases: vec![0], edges: arms.map(Edge::from).into() };
    arms
}

/// Function 0 takes nothing, gives nothing and can fail.
fn fallible() -> Callee {
    Callee::Function(FuncRef::from_u32(0))
}

fn invoke(function: &mut Function, ok: Block, error: Block) {
    function.blocks[ENTRY].terminator =
        Terminator::Invoke { call: fallible().into(), args: Values::new(), edges: [ok.into(), error.into()] };
}

fn violations(function: &Function) -> Vec<Violation> {
    let signatures: Signatures = [Signature { can_fail: true, ..Signature::default() }].into_iter().collect();
    verify(function, &signatures, meguru_library::catalog())
        .into_iter()
        .chain(verify_counts(function))
        .map(|(_, violation)| violation)
        .collect()
}

#[test]
fn a_sound_function_passes() {
    let (mut function, param) = function();
    let (ok, error) = (returning(&mut function, &[]), returning(&mut function, &[Ty::Int]));
    push(&mut function, ENTRY, RETAIN, &[param], &[]);
    invoke(&mut function, ok, error);
    for block in [ok, error] {
        push(&mut function, block, RELEASE, &[param], &[]);
    }
    assert_eq!(violations(&function), []);
}

#[test]
fn a_value_is_defined_once() {
    let (mut function, param) = function();
    push(&mut function, ENTRY, Op::BinOp(BinOp::Add), &[param, param], &[param]);
    assert_eq!(violations(&function), [Violation::DefinedTwice(param)]);
}

#[test]
fn a_definition_dominates_its_uses() {
    let (mut function, param) = function();
    let ([left, right], sum, twice) =
        (branch(&mut function, param), function.new_value(Ty::Int), function.new_value(Ty::Int));
    push(&mut function, right, Op::BinOp(BinOp::Add), &[param, param], &[sum]);
    push(&mut function, left, Op::BinOp(BinOp::Add), &[sum, param], &[twice]);
    assert_eq!(violations(&function), [Violation::NotDominated(sum)]);
}

#[test]
fn an_edge_passes_what_its_target_takes() {
    let (mut function, param) = function();
    let target = returning(&mut function, &[Ty::Float]);
    function.blocks[ENTRY].terminator = Terminator::Jump(target.into());
    assert_eq!(violations(&function), [Violation::EdgeArity { target, wanted: 1, given: 0 }]);
    function.blocks[ENTRY].terminator = Terminator::Jump(Edge { target, args: [param][..].into() });
    assert_eq!(violations(&function), [Violation::EdgeType { target }]);
}

#[test]
fn arithmetic_takes_operands_of_its_type() {
    let (mut function, param) = function();
    let (op, sum) = (Op::BinOp(BinOp::FloatAdd), function.new_value(Ty::Float));
    push(&mut function, ENTRY, op, &[param, param], &[sum]);
    assert_eq!(violations(&function), [Violation::OperandTypes(op)]);
}

#[test]
fn calls_and_returns_follow_signatures() {
    let (mut function, param) = function();
    let results = [function.new_value(Ty::Int), function.new_value(Ty::Int)];
    push(&mut function, ENTRY, Op::Call(Callee::Extern(BuiltinId::INT_TEXT).into()), &[], &results);
    function.blocks[ENTRY].terminator = Terminator::Return([param][..].into());
    assert_eq!(violations(&function), [Violation::CallSignature, Violation::ReturnSignature]);
}

#[test]
fn what_may_fail_is_invoked() {
    let (mut function, _) = function();
    push(&mut function, ENTRY, Op::Call(fallible().into()), &[], &[]);
    assert_eq!(violations(&function), [Violation::FallibleCall]);
}

#[test]
fn an_error_block_receives_the_failure() {
    let (mut function, _) = function();
    let (ok, error) = (returning(&mut function, &[]), returning(&mut function, &[]));
    invoke(&mut function, ok, error);
    assert_eq!(violations(&function), [Violation::ErrorBlockLacksFailure(error)]);
}

#[test]
fn only_an_invoke_enters_the_blocks_after_it() {
    let (mut function, _) = function();
    let (ok, error) = (returning(&mut function, &[]), returning(&mut function, &[Ty::Int]));
    invoke(&mut function, ok, error);
    function.blocks[error].terminator = Terminator::Jump(ok.into());
    assert_eq!(violations(&function), [Violation::SharedInvokeTarget(ok)]);
}

#[test]
fn a_count_is_held_before_it_is_given_up() {
    let (mut function, param) = function();
    push(&mut function, ENTRY, RELEASE, &[param], &[]);
    assert_eq!(violations(&function), [Violation::CountNotHeld(param)]);
}

#[test]
fn a_return_holds_no_count() {
    let (mut function, param) = function();
    push(&mut function, ENTRY, RETAIN, &[param], &[]);
    assert_eq!(violations(&function), [Violation::CountLeaked(param)]);
}

#[test]
fn paths_that_meet_hold_the_same_counts() {
    let (mut function, param) = function();
    let [target, other] = branch(&mut function, param);
    push(&mut function, other, RETAIN, &[param], &[]);
    function.blocks[other].terminator = Terminator::Jump(target.into());
    assert_eq!(violations(&function), [Violation::CountsDiffer { target }]);
}

#[test]
fn a_legalized_function_holds_nothing_to_expand() {
    let (size, class) = (16, 40);
    let box_calls = [
        BoxCall::StringByte,
        BoxCall::Allocate { size, class, is_tracked: false },
        BoxCall::Reserve { size, class },
        BoxCall::Free { size },
    ];
    let others = [RETAIN, RELEASE, Op::Barrier(Barrier::Take), Op::Safepoint(Safepoint::Collect)];
    for op in box_calls.map(Op::BoxCall).into_iter().chain(others) {
        let (mut function, param) = function();
        push(&mut function, ENTRY, op, &[param], &[]);
        assert_eq!(verify_legal(&function), [(ENTRY, Violation::NotLegal(op))]);
    }
}

#[test]
fn a_legalized_division_is_never_by_minus_one() {
    let (mut function, param) = function();
    let (minus_one, one) = (function.int(-1i64 as u64), function.int(1));
    let mut compute = |op, args: &[Value]| {
        let result = function.new_value(Ty::Int);
        push(&mut function, ENTRY, op, args, &[result]);
        result
    };
    let mut replaced = |from, to| {
        let is_equal = compute(Op::Compare(Compare::Eq), &[param, from]);
        compute(Op::TypeOp(TypeOp::Select), &[is_equal, to, param])
    };
    let (guarded, wrong_test, wrong_choice) =
        (replaced(minus_one, one), replaced(one, one), replaced(minus_one, minus_one));
    for (divisor, is_legal) in
        [(one, true), (guarded, true), (param, false), (minus_one, false), (wrong_test, false), (wrong_choice, false)]
    {
        for op in [BinOp::Div, BinOp::Rem].map(Op::BinOp) {
            let mut function = function.clone();
            let result = function.new_value(Ty::Int);
            push(&mut function, ENTRY, op, &[param, divisor], &[result]);
            let wanted = if is_legal { vec![] } else { vec![(ENTRY, Violation::NotLegal(op))] };
            assert_eq!(verify_legal(&function), wanted);
        }
    }
}

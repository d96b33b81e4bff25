//! Each rule of the CIR verifier, on a body that breaks it.

use meguru_cir::ir::verify::{Violation, verify};
use meguru_cir::ir::{Body, Builder, Emit, Family, Label, Op, Seq, Signal, SignalKind};
use meguru_cir::types::Type;

const LOOP_FORM: &[Family] = &[Family::Basic, Family::Typed, Family::LoopForm];
const JOIN_IR: &[Family] = &[Family::Basic, Family::Typed, Family::Ownership, Family::Resume, Family::Join];

fn violations<T>(allowed: &[Family], build: impl FnOnce(&mut Builder) -> T) -> (Vec<Violation>, T) {
    let mut builder = Builder::new(Body::new("f".into(), Default::default()));
    let made = build(&mut builder);
    (verify(&builder.finish(), allowed, false).into_iter().map(|(_, violation)| violation).collect(), made)
}

/// A region whose turn gives `Break` if it `signals`, and whose dispatch lists that if it `dispatches`.
fn region(builder: &mut Builder, signals: bool, dispatches: bool, handlers: Seq) -> Signal {
    let signal = Signal { kind: SignalKind::Break, target: builder.label() };
    let parts = builder.region(|builder| {
        let turn = builder
            .region(|builder| signals.then_some(Op::Signal(signal)).into_iter().for_each(|op| builder.act(op, &[])));
        builder.push(Op::LoopIter, None, &[], vec![turn]);
        builder.act(Op::LoopBranch(dispatches.then_some(signal).into_iter().collect()), &[]);
        builder.push(Op::LoopEnd, None, &[], vec![handlers]);
    });
    builder.push(Op::LoopBegin(signal.target), None, &[], vec![parts]);
    signal
}

#[test]
fn a_sound_region_passes() {
    assert_eq!(violations(LOOP_FORM, |builder| region(builder, true, true, Seq::new())).0, []);
}

#[test]
fn no_yield_remains_after_suspend() {
    let (found, ()) = violations(JOIN_IR, |builder| {
        let value = builder.int(1);
        builder.act(Op::Yield(Default::default()), &[value]);
    });
    assert_eq!(found, [Violation::FamilyNotAllowed(Family::Yield)]);
}

#[test]
fn what_is_read_is_assigned() {
    let (found, var) = violations(JOIN_IR, |builder| {
        let var = builder.body.new_var(Type::INT);
        builder.act(Op::Keep, &[var]);
        var
    });
    assert_eq!(found, [Violation::NeverAssigned(var)]);
}

#[test]
fn a_jump_names_a_region_around_it() {
    let label = Label::from_u32(0);
    assert_eq!(
        violations(JOIN_IR, |builder| builder.act(Op::Jump(label), &[])).0,
        [Violation::NoEnclosingRegion(label)]
    );
}

#[test]
fn a_jump_passes_what_its_continuation_takes() {
    let (found, target) = violations(JOIN_IR, |builder| {
        let (label, param) = (builder.label(), builder.int(1));
        let code = builder.region(|builder| builder.act(Op::Jump(label), &[]));
        builder.push(Op::Join(label), None, &[param], vec![code]);
        label
    });
    assert_eq!(found, [Violation::JumpArity { target, wanted: 1, given: 0 }]);
}

#[test]
fn a_region_has_its_three_parts() {
    let label = Label::from_u32(0);
    let (found, _) = violations(LOOP_FORM, |builder| builder.push(Op::LoopBegin(label), None, &[], vec![Seq::new()]));
    assert_eq!(found, [Violation::MalformedRegion(label)]);
}

#[test]
fn a_turn_ends_in_a_signal() {
    let (found, signal) = violations(LOOP_FORM, |builder| region(builder, false, false, Seq::new()));
    assert_eq!(found, [Violation::TurnWithoutSignal(signal.target)]);
}

#[test]
fn a_dispatch_handles_each_signal_that_reaches_it() {
    let (found, signal) = violations(LOOP_FORM, |builder| region(builder, true, false, Seq::new()));
    assert_eq!(found, [Violation::SignalNotDispatched(signal)]);
}

#[test]
fn no_handler_outlives_the_normalizer() {
    let (found, _) = violations(LOOP_FORM, |builder| {
        let handlers = builder.region(|builder| _ = builder.null());
        region(builder, true, true, handlers)
    });
    assert_eq!(found, [Violation::HandlerNotNormalized]);
}

#[test]
fn branches_merge_only_at_continuations() {
    let (found, ()) = violations(JOIN_IR, |builder| {
        let condition = builder.int(1);
        builder.if_else(condition, |_| {}, |_| {});
    });
    assert_eq!(found, [Violation::MergeWithoutContinuation]);
}

#[test]
fn a_dispatch_covers_each_saved_state() {
    let (found, ()) = violations(JOIN_IR, |builder| {
        let (state, entry) = (builder.typed(Op::State, &[], Type::INT), builder.label());
        builder.act(Op::Dispatch(vec![(1..2, entry)]), &[state]);
        builder.act(Op::Save { state: 2, yields: false }, &[]);
    });
    assert_eq!(found, [Violation::StateNotDispatched(2)]);
}

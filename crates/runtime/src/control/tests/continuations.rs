use super::*;
use crate::control::continuation::*;
use crate::control::scope::*;

fn delimit(world: &mut World, class: ClassId, block: Function, tag: i64, multi_shot: bool) -> Step {
    let block = call(world, class, block, 0, Value::NULL);
    next(reset(world, block, tag, multi_shot))
}

fn capture(world: &mut World, body: Function, tag: i64) -> Step {
    let body = call(world, PLAIN, body, 0, Value::NULL);
    next(shift(world, body, tag))
}

/// `k(1) + k(2)`
fn twice(world: &mut World, locals: &mut Locals, value: Value) -> Step {
    match locals.state {
        0 => locals.a = value,
        1 => locals.n = value.as_int().unwrap(),
        _ => return Return(Value::int(locals.n + value.as_int().unwrap())),
    }
    next(continuation_resume(world, native(locals.a), own(locals.state as i64 + 1)))
}

/// `10 * shift :1 k { k(1) + k(2) }`, with a wait after the shift.
fn tenfold(world: &mut World, locals: &mut Locals, value: Value) -> Step {
    match locals.state {
        _ if value.as_signal().is_some() => Return(value),
        0 => capture(world, twice, 1),
        1 => {
            locals.n = value.as_int().unwrap();
            Next(sleep(world, 0.0))
        }
        _ => Return(Value::int(10 * locals.n)),
    }
}

/// `reset :TAG { reset :2 { tenfold() } }`, where the outer may be a `resetn`.
fn nested<const CLASS: ClassId, const TAG: i64, const MANY: bool>(
    world: &mut World,
    at: &mut Locals,
    v: Value,
) -> Step {
    let block: Function = |world, locals, value| match locals.state {
        0 => delimit(world, CLASS, tenfold, 2, false),
        _ => Return(value),
    };
    if at.state == 0 { delimit(world, PLAIN, block, TAG, MANY) } else { end(world, v) }
}

#[test]
fn each_call_of_a_multi_shot_continuation_copies_the_delimiters_inside_it() {
    check(&["30"], 0, nested::<PLAIN, 1, true>);
}

#[test]
fn a_one_shot_continuation_refuses_a_second_call() {
    check(&["StateError"], 0, nested::<PLAIN, 1, false>);
}

#[test]
fn a_multi_shot_continuation_cannot_hold_handlers() {
    check(&["StateError"], 0, nested::<GUARDED, 1, true>);
}

#[test]
fn a_shift_needs_a_delimiter_with_its_tag() {
    check(&["StateError"], 0, nested::<PLAIN, 3, true>);
}

#[test]
fn a_captured_scope_keeps_only_its_own_tasks_and_is_cancelled_on_release() {
    check(&["handler 1", "released", "handler 2"], 0, |world, locals, value| {
        let block: Function = |world, locals, value| {
            if locals.state > 0 {
                scope_leave(world, native(locals.a));
                return Return(value);
            }
            locals.a = scope_enter(world).into();
            detach(world, GUARDED, sleeper, 1, Value::NULL);
            capture(world, |_, _, continuation| Return(continuation), 0)
        };
        if locals.state == 0 {
            return delimit(world, GUARDED, block, 0, false);
        }
        locals.a = spawn(world, GUARDED, sleeper, 2, Value::NULL);
        world.release(value);
        cancellation::run_pending(world);
        log(world, "released");
        task::future_cancel(world, native(locals.a)).unwrap();
        Return(Value::int(0))
    });
}

#[test]
fn endless_nesting_overflows_the_stack() {
    fn recurse(world: &mut World, locals: &mut Locals, _: Value) -> Step {
        assert_eq!(locals.state, 0);
        delimit(world, PLAIN, recurse, 0, false)
    }
    check(&["StackOverflow"], 0, |world, locals, value| match locals.state {
        0 => recurse(world, locals, value),
        _ => end(world, value),
    });
}

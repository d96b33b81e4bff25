use super::*;
use crate::continuation::*;
use crate::scope::*;

fn delimit(world: &World, class: ClassId, block: Function, tag: i64, multi_shot: bool) -> Step {
    let block = call(world, class, block, 0, Reply::NULL);
    next(reset(world, block, tag, multi_shot))
}

fn capture(world: &World, body: Function, tag: i64) -> Step {
    let body = call(world, PLAIN, body, 0, Reply::NULL);
    next(shift(world, body, tag))
}

/// `k(1) + k(2)`
fn twice(world: &World, locals: &mut Locals, value: Reply) -> Step {
    match locals.state {
        0 => locals.a = value,
        1 => locals.n = plain(value).as_int().unwrap(),
        _ => return Return(int(locals.n + plain(value).as_int().unwrap())),
    }
    next(continuation_resume(world, native(&locals.a), own(locals.state as i64 + 1)))
}

/// `10 * shift :1 k { k(1) + k(2) }`, with a wait after the shift.
fn tenfold(world: &World, locals: &mut Locals, value: Reply) -> Step {
    match locals.state {
        _ if value.is_signal() => Return(value),
        0 => capture(world, twice, 1),
        1 => {
            locals.n = plain(value).as_int().unwrap();
            Next(sleep(world, 0.0))
        }
        _ => Return(int(10 * locals.n)),
    }
}

/// `reset :TAG { reset :2 { tenfold() } }`, where the outer may be a `resetn`.
fn nested<const CLASS: ClassId, const TAG: i64, const MANY: bool>(world: &World, at: &mut Locals, v: Reply) -> Step {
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
                scope_leave(world, native(&locals.a));
                return Return(value);
            }
            locals.a = scope_enter(world).reply(world);
            detach(world, GUARDED, sleeper, 1, Reply::NULL);
            capture(world, |_, _, continuation| Return(continuation), 0)
        };
        if locals.state == 0 {
            return delimit(world, GUARDED, block, 0, false);
        }
        locals.a = spawn(world, GUARDED, sleeper, 2, Reply::NULL);
        drop(value);
        cancellation::run_pending(world);
        log(world, "released");
        task::future_cancel(world, native(&locals.a)).unwrap();
        Return(int(0))
    });
}

#[test]
fn endless_nesting_overflows_the_stack() {
    fn recurse(world: &World, locals: &mut Locals, _: Reply) -> Step {
        assert_eq!(locals.state, 0);
        delimit(world, PLAIN, recurse, 0, false)
    }
    check(&["StackOverflow"], 0, |world, locals, value| match locals.state {
        0 => recurse(world, locals, value),
        _ => end(world, value),
    });
}

use super::*;
use crate::builtins::Raw;
use crate::control::channel::*;
use crate::control::scope::*;
use crate::control::task::*;

fn fail_soon(world: &mut World, locals: &mut Locals, _: Value) -> Step {
    if locals.state == 0 { Next(sleep(world, 0.0)) } else { Return(throw(world, "bad")) }
}

fn receiver(world: &mut World, locals: &mut Locals, value: Value) -> Step {
    if locals.state == 0 { next(channel_receive(world, native(locals.a))) } else { end(world, value) }
}

#[test]
fn a_waiting_task_is_small() {
    assert!(size_of::<Task>() <= 144);
}

#[test]
fn timers_fire_by_deadline_and_outlive_main() {
    check(&["2", "1", "3", "5"], 0, |world, _, _| {
        let after: Function = |world, locals, _| match locals.state {
            0 => Next(sleep(world, if locals.n == 2 { 0.0 } else { 20.0 })),
            _ => end(world, Value::int(locals.n)),
        };
        [1, 3, 2, 5].into_iter().for_each(|n| detach(world, PLAIN, after, n, Value::NULL));
        Return(Value::int(0))
    });
}

#[test]
fn a_busy_task_does_not_starve_a_timer() {
    check(&["handler 0"], 0, |world, locals, _| match locals.state {
        0 => {
            locals.a = spawn(world, PLAIN, |world, _, _| Next(sleep(world, 0.0)), 0, Value::NULL);
            locals.b = spawn(world, GUARDED, sleeper, 0, Value::NULL);
            Next(sleep(world, 1.0))
        }
        _ => {
            [locals.a, locals.b].into_iter().for_each(|task| future_cancel(world, native(task)).unwrap());
            Return(Value::int(0))
        }
    });
}

#[test]
fn a_failure_is_thrown_by_each_await_and_reported_without_one() {
    check(&["bad", "bad"], 0, |world, locals, value| {
        match locals.state {
            0 => locals.a = spawn(world, PLAIN, fail_soon, 0, Value::NULL),
            1 => show(world, value),
            _ => return end(world, value),
        }
        next(future_await(world, native(locals.a)))
    });
    check(&[], 1, |world, _, _| Return(spawn(world, PLAIN, fail_soon, 0, Value::NULL)));
}

#[test]
fn a_failure_of_main_cancels_the_other_tasks() {
    check(&["handler 2", "handler 1"], 1, |world, _, _| {
        [1, 2].into_iter().for_each(|n| detach(world, GUARDED, sleeper, n, Value::NULL));
        Return(throw(world, "bad"))
    });
}

#[test]
fn a_sender_waits_only_while_the_channel_is_full() {
    check(&["sent 0", "sent 1", "0", "1", "2", "sent 2", "end"], 0, |world, locals, value| {
        let producer: Function = |world, locals, _| {
            locals.state.checked_sub(1).inspect(|sent| log(world, format!("sent {sent}")));
            if locals.state == 3 {
                channel_close(world, native(locals.a));
                return Return(Value::NULL);
            }
            next(channel_send(world, native(locals.a), own(locals.state as i64)))
        };
        if locals.state == 0 {
            locals.a = channel_new(world, 2).into_value();
            detach(world, PLAIN, producer, 0, locals.a.retain());
        } else if value == Value::END {
            return end(world, value);
        } else {
            show(world, value);
        }
        next(channel_receive(world, native(locals.a)))
    });
}

#[test]
fn cancelling_a_receiver_loses_no_value() {
    check(&["7"], 0, |world, locals, _| {
        locals.a = channel_new(world, 0).into_value();
        locals.b = spawn(world, PLAIN, receiver, 0, locals.a.retain());
        detach(world, PLAIN, receiver, 0, locals.a.retain());
        channel_send(world, native(locals.a), own(7)).unwrap();
        future_cancel(world, native(locals.b)).unwrap();
        Return(Value::int(0))
    });
}

#[test]
fn a_deadlock_is_thrown_in_main_and_reported_after_it() {
    check(&["Deadlock", "cancelled"], 1, |world, locals, value| {
        if locals.state == 0 {
            locals.a = channel_new(world, 0).into_value();
            detach(world, GUARDED, receiver, 0, locals.a.retain());
        }
        receiver(world, locals, value)
    });
}

#[test]
fn the_first_failure_cancels_the_scope_and_then_its_body() {
    check(&["handler 2", "handler 1", "bad"], 0, |world, locals, value| {
        if locals.state == 0 {
            locals.a = scope_enter(world).into();
            locals.b = spawn(world, GUARDED, sleeper, 1, Value::NULL);
            detach(world, PLAIN, fail_soon, 0, Value::NULL);
            detach(world, GUARDED, sleeper, 2, Value::NULL);
            return next(future_await(world, native(locals.b)));
        }
        assert_eq!(value, chain::CANCEL);
        scope_leave(world, native(locals.a));
        let thrown = scope_failure(world, native(locals.a), Raw(value.bits));
        end(world, Value::signal(thrown.bits))
    });
}

#[test]
fn a_scope_waits_for_the_tasks_of_its_tasks() {
    fn descend(world: &mut World, locals: &mut Locals, _: Value) -> Step {
        match (locals.state, locals.n) {
            (0, _) => Next(sleep(world, 0.0)),
            (_, 0) => end(world, Value::int(0)),
            (_, n) => Return(spawn(world, PLAIN, descend, n - 1, Value::NULL)),
        }
    }
    check(&["0", "null"], 0, |world, locals, value| {
        if locals.state == 0 {
            locals.a = scope_enter(world).into();
            detach(world, PLAIN, descend, 3, Value::NULL);
            return next(scope_wait(world, native(locals.a)));
        }
        scope_leave(world, native(locals.a));
        end(world, value)
    });
}

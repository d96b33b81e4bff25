use super::*;
use crate::channel::*;
use crate::scope::*;
use crate::task::*;

fn fail_soon(world: &World, locals: &mut Locals, _: Reply) -> Step {
    if locals.state == 0 { Next(sleep(world, 0.0)) } else { Return(throw(world, "bad")) }
}

fn receiver(world: &World, locals: &mut Locals, value: Reply) -> Step {
    if locals.state == 0 { next(channel_receive(world, native(&locals.a))) } else { end(world, value) }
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
            _ => end(world, int(locals.n)),
        };
        for n in [1, 3, 2, 5] {
            detach(world, PLAIN, after, n, Reply::NULL);
        }
        Return(int(0))
    });
}

#[test]
fn a_busy_task_does_not_starve_a_timer() {
    check(&["handler 0"], 0, |world, locals, _| match locals.state {
        0 => {
            locals.a = spawn(world, PLAIN, |world, _, _| Next(sleep(world, 0.0)), 0, Reply::NULL);
            locals.b = spawn(world, GUARDED, sleeper, 0, Reply::NULL);
            Next(sleep(world, 1.0))
        }
        _ => {
            for task in [&locals.a, &locals.b] {
                future_cancel(world, native(task)).unwrap();
            }
            Return(int(0))
        }
    });
}

#[test]
fn a_failure_is_thrown_by_each_await_and_reported_without_one() {
    check(&["bad", "bad"], 0, |world, locals, value| {
        match locals.state {
            0 => locals.a = spawn(world, PLAIN, fail_soon, 0, Reply::NULL),
            1 => show(world, value),
            _ => return end(world, value),
        }
        next(future_await(world, native(&locals.a)))
    });
    check(&[], 1, |world, _, _| Return(spawn(world, PLAIN, fail_soon, 0, Reply::NULL)));
}

#[test]
fn a_failure_of_main_cancels_the_other_tasks() {
    check(&["handler 2", "handler 1"], 1, |world, _, _| {
        for n in [1, 2] {
            detach(world, GUARDED, sleeper, n, Reply::NULL);
        }
        Return(throw(world, "bad"))
    });
}

#[test]
fn a_sender_waits_only_while_the_channel_is_full() {
    check(&["sent 0", "sent 1", "0", "1", "2", "sent 2", "end"], 0, |world, locals, value| {
        let producer: Function = |world, locals, _| {
            if let Some(sent) = locals.state.checked_sub(1) {
                log(world, format!("sent {sent}"));
            }
            if locals.state == 3 {
                channel_close(world, native(&locals.a));
                return Return(Reply::NULL);
            }
            next(channel_send(world, native(&locals.a), own(locals.state as i64)))
        };
        if locals.state == 0 {
            locals.a = channel_new(world, 2).reply(world);
            detach(world, PLAIN, producer, 0, locals.a.clone());
        } else if value == Reply::END {
            return end(world, value);
        } else {
            show(world, value);
        }
        next(channel_receive(world, native(&locals.a)))
    });
}

#[test]
fn cancelling_a_receiver_loses_no_value() {
    check(&["7"], 0, |world, locals, _| {
        locals.a = channel_new(world, 0).reply(world);
        locals.b = spawn(world, PLAIN, receiver, 0, locals.a.clone());
        detach(world, PLAIN, receiver, 0, locals.a.clone());
        channel_send(world, native(&locals.a), own(7)).unwrap();
        future_cancel(world, native(&locals.b)).unwrap();
        Return(int(0))
    });
}

#[test]
fn a_deadlock_is_thrown_in_main_and_reported_after_it() {
    check(&["Deadlock", "cancelled"], 1, |world, locals, value| {
        if locals.state == 0 {
            locals.a = channel_new(world, 0).reply(world);
            detach(world, GUARDED, receiver, 0, locals.a.clone());
        }
        receiver(world, locals, value)
    });
}

#[test]
fn the_first_failure_cancels_the_scope_and_then_its_body() {
    check(&["handler 2", "handler 1", "bad"], 0, |world, locals, value| {
        if locals.state == 0 {
            locals.a = scope_enter(world).reply(world);
            locals.b = spawn(world, GUARDED, sleeper, 1, Reply::NULL);
            detach(world, PLAIN, fail_soon, 0, Reply::NULL);
            detach(world, GUARDED, sleeper, 2, Reply::NULL);
            return next(future_await(world, native(&locals.b)));
        }
        assert_eq!(value, Reply::CANCEL);
        scope_leave(world, native(&locals.a));
        let thrown = scope_failure(world, native(&locals.a), value.into_outcome().unwrap_err());
        end(world, thrown.into())
    });
}

#[test]
fn a_scope_waits_for_the_tasks_of_its_tasks() {
    fn descend(world: &World, locals: &mut Locals, _: Reply) -> Step {
        match (locals.state, locals.n) {
            (0, _) => Next(sleep(world, 0.0)),
            (_, 0) => end(world, int(0)),
            (_, n) => Return(spawn(world, PLAIN, descend, n - 1, Reply::NULL)),
        }
    }
    check(&["0", "null"], 0, |world, locals, value| {
        if locals.state == 0 {
            locals.a = scope_enter(world).reply(world);
            detach(world, PLAIN, descend, 3, Reply::NULL);
            return next(scope_wait(world, native(&locals.a)));
        }
        scope_leave(world, native(&locals.a));
        end(world, value)
    });
}

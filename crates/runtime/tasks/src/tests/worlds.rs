use super::*;
use crate::channel::channel_new;
use crate::peer::*;

fn start(world: &World, function: Function, a: Reply) -> Reply {
    let frame = call(world, PLAIN, function, 0, a);
    world_spawn(world, frame).reply(world)
}

fn receive(world: &World) -> Step {
    next(world_receive(world, &world_current(world)))
}

fn array<const N: usize>(world: &World, elements: [Value; N]) -> Value {
    let array = Array::create(world);
    for element in elements {
        array.push(world, element);
    }
    array.into()
}

/// Gives back what it captured.
fn echo(_: &World, locals: &mut Locals, _: Reply) -> Step {
    Return(std::mem::take(&mut locals.a))
}

#[test]
fn a_fast_sender_waits_and_every_message_arrives_in_order() {
    const COUNT: i64 = 100_000;
    check(&["100000"], 0, |world, locals, value| {
        let count: Function = |world, locals, value| match locals.state as i64 {
            0 => receive(world),
            state if value == int(state - 1) => receive(world),
            state => Return(int(state - 1)),
        };
        if locals.state == 0 {
            locals.a = start(world, count, Reply::NULL);
        }
        match locals.state as i64 {
            n @ ..COUNT => next(world_send(world, native(&locals.a), own(n))),
            COUNT => {
                world_close(world, native(&locals.a));
                next(world_await(world, native(&locals.a)))
            }
            _ => end(world, value),
        }
    });
}

#[test]
fn unique_parts_move_while_sharing_cycles_and_handles_are_kept() {
    check(&[], 0, |world, locals, value| {
        if locals.state == 0 {
            let numbers = array(world, [1.into()]);
            locals.n = numbers.raw().bits as i64;
            let cycle = Value::from(cycle(world, Str::new(world, "too long for a word").into()));
            locals.b = cycle.clone().into();
            let message = array(world, [numbers, cycle.clone(), cycle, world_current(world).into()]);
            locals.a = start(world, echo, message.into());
            return next(world_await(world, native(&locals.a)));
        }
        let [numbers, first, second, handle] = std::array::from_fn(|index| native::<Array>(&value).get(index).unwrap());
        assert_eq!(numbers.raw().bits as i64, locals.n);
        assert!(first == second && Some(&first) != locals.b.as_value());
        assert_eq!(first.downcast::<Array>().unwrap().get(1), Some(second));
        assert_eq!(handle, world_current(world).into());
        Return(value)
    });
}

#[test]
fn a_refused_message_is_named_by_its_path() {
    check(&["`message[1][0]` is a ChannelBox, which cannot cross to another world"], 0, |world, locals, _| {
        let message = array(world, [1.into(), array(world, [channel_new(world, 1).unwrap().into()])]);
        locals.a = world_current(world).reply(world);
        let refusal = world_send(world, native(&locals.a), own(message)).unwrap_err();
        log(world, &refusal.failure().unwrap().value().downcast::<Error>().unwrap().message);
        Return(int(0))
    });
}

#[test]
fn an_outcome_can_be_awaited_again_by_another_world() {
    check(&["[5]", "[5]"], 0, |world, locals, value| {
        let await_captured: Function = |world, locals, value| match locals.state {
            0 => next(world_await(world, native(&locals.a))),
            _ => Return(value),
        };
        match locals.state {
            0 => {
                let result = array(world, [5.into()]);
                locals.a = start(world, echo, result.into());
                next(world_await(world, native(&locals.a)))
            }
            1 => {
                show(world, value);
                locals.b = start(world, await_captured, locals.a.clone());
                next(world_await(world, native(&locals.b)))
            }
            _ => end(world, value),
        }
    });
}

#[test]
fn a_failure_is_thrown_by_await_and_reported_without_one() {
    let fails: Function = |world, locals, value| match locals.state {
        0 => {
            locals.a = start(world, |world, _, _| Return(throw(world, "too bad to be short")), Reply::NULL);
            next(world_await(world, native(&locals.a)))
        }
        _ => end(world, value),
    };
    check(&["too bad to be short"], 0, fails);
    check(&[], 1, |world, _, _| Return(start(world, |world, _, _| Return(throw(world, "bad")), Reply::NULL)));
}

#[test]
fn a_deadlock_across_worlds_is_thrown_in_main_whose_end_closes_the_inboxes() {
    check(&["Deadlock", "end"], 0, |world, locals, value| {
        let listen: Function =
            |world, locals, value| if locals.state == 0 { receive(world) } else { end(world, value) };
        if locals.state > 0 {
            return end(world, value);
        }
        locals.a = start(world, listen, Reply::NULL);
        next(world_await(world, native(&locals.a)))
    });
}

#[test]
fn a_world_that_is_stuck_after_main_is_reported() {
    check(&[], 1, |world, _, _| {
        let stuck: Function = |world, locals, _| {
            locals.a = world_current(world).reply(world);
            next(world_await(world, native(&locals.a)))
        };
        Return(start(world, stuck, Reply::NULL))
    });
}

use super::*;
use crate::array::Array;
use crate::control::channel::channel_new;
use crate::control::peer::*;
use crate::failure::Error;

fn start(world: &mut World, function: Function, a: Value) -> Value {
    let frame = call(world, PLAIN, function, 0, a);
    world_spawn(world, frame).into_value()
}

fn receive(world: &mut World) -> Step {
    let own = world_current(world);
    let message = world_receive(world, own);
    world.release(own);
    next(message)
}

fn array(world: &mut World, elements: &[Value]) -> Native<Array> {
    let mut array = Array::create(world);
    elements.iter().for_each(|&element| array.push(world, element));
    array
}

/// Gives back what it captured.
fn echo(_: &mut World, locals: &mut Locals, _: Value) -> Step {
    Return(locals.a.retain())
}

#[test]
fn a_fast_sender_waits_and_every_message_arrives_in_order() {
    const COUNT: i64 = 100_000;
    check(&["100000"], 0, |world, locals, value| {
        let count: Function = |world, locals, value| match locals.state as i64 {
            0 => receive(world),
            state if value == Value::int(state - 1) => receive(world),
            state => Return(Value::int(state - 1)),
        };
        if locals.state == 0 {
            locals.a = start(world, count, Value::NULL);
        }
        match locals.state as i64 {
            n @ ..COUNT => next(world_send(world, native(locals.a), own(n))),
            COUNT => {
                world_close(world, native(locals.a));
                next(world_await(world, native(locals.a)))
            }
            _ => end(world, value),
        }
    });
}

#[test]
fn unique_parts_move_while_sharing_cycles_and_handles_are_kept() {
    check(&[], 0, |world, locals, value| {
        if locals.state == 0 {
            let numbers = array(world, &[Value::int(1)]);
            locals.n = numbers.bits().as_ptr() as i64;
            let text = Str::new(world, "too long for a word");
            let mut cycle = array(world, &[text.into()]);
            let itself = cycle.retain().into();
            cycle.push(world, itself);
            world.suspect(cycle.object());
            locals.b = cycle.into();
            let own = world_current(world);
            let message = array(world, &[numbers.into(), locals.b.retain(), locals.b.retain(), own.into()]);
            locals.a = start(world, echo, message.into());
            return next(world_await(world, native(locals.a)));
        }
        let [numbers, first, second, handle] = native::<Array>(value).iter().collect::<Vec<_>>()[..] else { panic!() };
        assert_eq!(native::<Array>(numbers).bits().as_ptr() as i64, locals.n);
        assert!(first == second && first != locals.b && native::<Array>(first).get(1) == Some(first));
        let own = world_current(world);
        assert_eq!(handle, own.into());
        world.release(own);
        Return(value)
    });
}

#[test]
fn a_refused_message_is_named_by_its_path() {
    check(&["`message[1][0]` is a ChannelBox, which cannot cross to another world"], 0, |world, locals, _| {
        let channel = channel_new(world, 1).into_value();
        let inner = array(world, &[channel]);
        let message = array(world, &[Value::int(1), inner.into()]);
        locals.a = world_current(world).into();
        let failure = world_send(world, native(locals.a), own(message)).unwrap_err().failure().unwrap();
        log(world, &*native::<Error>(failure.value).message);
        Return(failure.into())
    });
}

#[test]
fn an_outcome_can_be_awaited_again_by_another_world() {
    check(&["[5]", "[5]"], 0, |world, locals, value| {
        let await_captured: Function = |world, locals, value| match locals.state {
            0 => next(world_await(world, native(locals.a))),
            _ => Return(value),
        };
        match locals.state {
            0 => {
                let result = array(world, &[Value::int(5)]);
                locals.a = start(world, echo, result.into());
                next(world_await(world, native(locals.a)))
            }
            1 => {
                show(world, value);
                locals.b = start(world, await_captured, locals.a.retain());
                next(world_await(world, native(locals.b)))
            }
            _ => end(world, value),
        }
    });
}

#[test]
fn a_failure_is_thrown_by_await_and_reported_without_one() {
    let fails: Function = |world, locals, value| match locals.state {
        0 => {
            locals.a = start(world, |world, _, _| Return(throw(world, "too bad to be short")), Value::NULL);
            next(world_await(world, native(locals.a)))
        }
        _ => end(world, value),
    };
    check(&["too bad to be short"], 0, fails);
    check(&[], 1, |world, _, _| Return(start(world, |world, _, _| Return(throw(world, "bad")), Value::NULL)));
}

#[test]
fn a_deadlock_across_worlds_is_thrown_in_main_whose_end_closes_the_inboxes() {
    check(&["Deadlock", "end"], 0, |world, locals, value| {
        let listen: Function =
            |world, locals, value| if locals.state == 0 { receive(world) } else { end(world, value) };
        if locals.state > 0 {
            return end(world, value);
        }
        locals.a = start(world, listen, Value::NULL);
        next(world_await(world, native(locals.a)))
    });
}

#[test]
fn a_world_that_is_stuck_after_main_is_reported() {
    check(&[], 1, |world, _, _| {
        let stuck: Function = |world, locals, _| {
            locals.a = world_current(world).into();
            next(world_await(world, native(locals.a)))
        };
        Return(start(world, stuck, Value::NULL))
    });
}

use super::*;
use crate::array::Array;
use crate::control::generator::*;

fn generator(world: &mut World, class: ClassId, function: Function, n: i64, a: Value) -> Value {
    let frame = call(world, class, function, n, a);
    generator_new(world, frame).into()
}

fn pull(world: &mut World, generator: Value) -> Value {
    generator_next(world, native(generator)).into_value()
}

fn delegate(world: &mut World, generator: Value) -> Step {
    next(generator_delegate(world, Own(native(generator))))
}

/// Yields `n` down to 1, waiting before each.
fn countdown(world: &mut World, locals: &mut Locals, _: Value) -> Step {
    match locals.state {
        0 if locals.n == 0 => Return(Value::NULL),
        0 => Next(sleep(world, 0.0)),
        _ => {
            locals.n -= 1;
            Yield(0, Value::int(locals.n + 1))
        }
    }
}

fn guarded(world: &mut World, locals: &mut Locals, value: Value) -> Step {
    if value.as_signal().is_none() {
        return Yield(0, Value::int(locals.n));
    }
    log(world, format!("handler {}", locals.n));
    Return(value)
}

/// Shows all that the generator in `a` gives, from state 1 on.
fn drain(world: &mut World, locals: &mut Locals, value: Value) -> Step {
    if value == Value::END || value.as_signal().is_some() {
        return end(world, value);
    }
    if locals.state > 1 {
        show(world, value);
    }
    Next(pull(world, locals.a))
}

#[test]
fn a_generator_may_wait() {
    check(&["2", "1", "end"], 0, |world, locals, value| match locals.state {
        0 => {
            locals.a = generator(world, PLAIN, countdown, 2, Value::NULL);
            next(())
        }
        _ => drain(world, locals, value),
    });
}

/// Delegates `n` levels deep, or without end if `n` is negative.
fn nest(world: &mut World, locals: &mut Locals, _: Value) -> Step {
    if locals.state > 0 {
        return Return(Value::NULL);
    }
    let (function, n): (Function, _) = if locals.n == 0 { (countdown, 2) } else { (nest, locals.n - 1) };
    let inner = generator(world, PLAIN, function, n, Value::NULL);
    delegate(world, inner)
}

#[test]
fn delegation_nests_deeply_but_not_endlessly() {
    fn main<const DEPTH: i64>(world: &mut World, locals: &mut Locals, value: Value) -> Step {
        if locals.state > 0 {
            return drain(world, locals, value);
        }
        locals.a = generator(world, PLAIN, nest, DEPTH, Value::NULL);
        next(())
    }
    check(&["2", "1", "end"], 0, main::<100_000>);
    check(&["StackOverflow"], 0, main::<-1>);
}

#[test]
fn a_shared_delegate_keeps_its_own_place() {
    check(&["3", "2", "1", "end"], 0, |world, locals, value| {
        if locals.state == 0 {
            locals.b = generator(world, PLAIN, countdown, 3, Value::NULL);
            let outer: Function = |world, locals, _| match locals.state {
                0 => delegate(world, locals.a.retain()),
                _ => Return(Value::NULL),
            };
            locals.a = generator(world, PLAIN, outer, 0, locals.b.retain());
            return next(());
        }
        if locals.state == 2 {
            show(world, value);
            return Next(pull(world, locals.b));
        }
        drain(world, locals, value)
    });
}

#[test]
fn closing_releasing_and_collecting_each_run_the_handlers() {
    check(&["handler 1", "end", "handler 2", "returning", "handler 3"], 0, |world, _, _| {
        let cycle = Array::create(world);
        let holdings = [Value::NULL, Value::NULL, cycle.into()];
        let [closed, released, collected] = [1, 2, 3].map(|n| {
            let generator = generator(world, GUARDED, guarded, n, holdings[n as usize - 1]);
            assert_eq!(pull(world, generator), Value::int(n));
            generator
        });
        generator_close(world, native(closed)).unwrap();
        let after = pull(world, closed);
        show(world, after);
        [closed, released].into_iter().for_each(|generator| world.release(generator));
        cancellation::run_pending(world);
        { cycle }.push(world, collected);
        world.suspect(cycle.object());
        log(world, "returning");
        Return(Value::int(0))
    });
}

#[test]
fn a_handler_cannot_wait_and_its_failure_is_reported() {
    check(&["StateError"], 1, |world, _, _| {
        let waits_in_handler: Function = |world, _, value| {
            if value.as_signal().is_none() {
                return Yield(0, Value::NULL);
            }
            assert_eq!(sleep(world, 1.0), SUSPEND);
            let refusal = cancellation::refuse_suspension(world).into_value();
            show(world, refusal);
            Return(throw(world, "from a handler"))
        };
        let generator = generator(world, GUARDED, waits_in_handler, 0, Value::NULL);
        pull(world, generator);
        world.release(generator);
        Return(Value::int(0))
    });
}

use super::*;
use crate::generator::*;

fn generator(world: &World, class: ClassId, function: Function, n: i64, a: Reply) -> Reply {
    let frame = call(world, class, function, n, a);
    generator_new(world, frame).reply(world)
}

fn pull(world: &World, generator: &Reply) -> Reply {
    generator_next(world, native(generator)).reply(world)
}

fn delegate(world: &World, generator: Reply) -> Step {
    next(generator_delegate(world, plain(generator).into_handle().unwrap()))
}

/// Yields `n` down to 1, waiting before each.
fn countdown(world: &World, locals: &mut Locals, _: Reply) -> Step {
    match locals.state {
        0 if locals.n == 0 => Return(Reply::NULL),
        0 => Next(sleep(world, 0.0)),
        _ => {
            locals.n -= 1;
            Yield(0, int(locals.n + 1))
        }
    }
}

fn guarded(world: &World, locals: &mut Locals, value: Reply) -> Step {
    if !value.is_signal() {
        return Yield(0, int(locals.n));
    }
    log(world, format!("handler {}", locals.n));
    Return(value)
}

/// Shows all that the generator in `a` gives, from state 1 on.
fn drain(world: &World, locals: &mut Locals, value: Reply) -> Step {
    if value == Reply::END || value.is_signal() {
        return end(world, value);
    }
    if locals.state > 1 {
        show(world, value);
    }
    Next(pull(world, &locals.a))
}

#[test]
fn a_generator_may_wait() {
    check(&["2", "1", "end"], 0, |world, locals, value| match locals.state {
        0 => {
            locals.a = generator(world, PLAIN, countdown, 2, Reply::NULL);
            next(())
        }
        _ => drain(world, locals, value),
    });
}

/// Delegates `n` levels deep, or without end if `n` is negative.
fn nest(world: &World, locals: &mut Locals, _: Reply) -> Step {
    if locals.state > 0 {
        return Return(Reply::NULL);
    }
    let (function, n): (Function, _) = if locals.n == 0 { (countdown, 2) } else { (nest, locals.n - 1) };
    let inner = generator(world, PLAIN, function, n, Reply::NULL);
    delegate(world, inner)
}

#[test]
fn delegation_nests_deeply_but_not_endlessly() {
    fn main<const DEPTH: i64>(world: &World, locals: &mut Locals, value: Reply) -> Step {
        if locals.state > 0 {
            return drain(world, locals, value);
        }
        locals.a = generator(world, PLAIN, nest, DEPTH, Reply::NULL);
        next(())
    }
    check(&["2", "1", "end"], 0, main::<100_000>);
    check(&["StackOverflow"], 0, main::<-1>);
}

#[test]
fn a_shared_delegate_keeps_its_own_place() {
    check(&["3", "2", "1", "end"], 0, |world, locals, value| {
        if locals.state == 0 {
            locals.b = generator(world, PLAIN, countdown, 3, Reply::NULL);
            let outer: Function = |world, locals, _| match locals.state {
                0 => delegate(world, locals.a.clone()),
                _ => Return(Reply::NULL),
            };
            locals.a = generator(world, PLAIN, outer, 0, locals.b.clone());
            return next(());
        }
        if locals.state == 2 {
            show(world, value);
            return Next(pull(world, &locals.b));
        }
        drain(world, locals, value)
    });
}

#[test]
fn closing_releasing_and_collecting_each_run_the_handlers() {
    check(&["handler 1", "end", "handler 2", "returning", "handler 3"], 0, |world, _, _| {
        let cycle = cycle(world, Value::NULL);
        let [closed, released, collected] = [1, 2, 3].map(|n| {
            let held = if n == 3 { cycle.clone().reply(world) } else { Reply::NULL };
            let generator = generator(world, GUARDED, guarded, n, held);
            assert_eq!(pull(world, &generator), int(n));
            generator
        });
        generator_close(world, native(&closed)).unwrap();
        show(world, pull(world, &closed));
        drop((closed, released));
        cancellation::run_pending(world);
        cycle.push(world, plain(collected));
        log(world, "returning");
        Return(int(0))
    });
}

#[test]
fn a_handler_cannot_wait_and_its_failure_is_reported() {
    check(&["StateError"], 1, |world, _, _| {
        let waits_in_handler: Function = |world, _, value| {
            if !value.is_signal() {
                return Yield(0, Reply::NULL);
            }
            assert!(sleep(world, 1.0).is_suspend());
            let refusal = cancellation::refuse_suspension(world).reply(world);
            show(world, refusal);
            Return(throw(world, "from a handler"))
        };
        let generator = generator(world, GUARDED, waits_in_handler, 0, Reply::NULL);
        pull(world, &generator);
        drop(generator);
        Return(int(0))
    });
}

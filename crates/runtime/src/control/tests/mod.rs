//! Runs programs whose functions are state machines written in Rust, which follow the protocol of compiled code.

mod continuations;
mod generators;
mod streams;
mod tasks;
mod worlds;

use super::chain::{self, SUSPEND};
use super::{Frame, cancellation, lifecycle, task, timers};
use crate::abi::{ClassId, TAG_YIELDED, Value, class, frame};
use crate::builtins::{Element, Own, Returned};
use crate::image::{Class, ClassKind, Field, Image, Repr};
use crate::object::{Native, Object, Payload};
use crate::program::Options;
use crate::string::Str;
use crate::world::World;
use Step::{Goto, Next, Return, Yield};
use std::mem::offset_of;
use std::sync::Mutex;

const PLAIN: ClassId = class::FIRST_OF_PROGRAM;
/// The function of such a frame is given failures and cancellations. Those of others are unwound by them.
const GUARDED: ClassId = PLAIN + 1;

/// One step of a function, given the result of the step before.
type Function = fn(&mut World, &mut Locals, Value) -> Step;

#[repr(C)]
struct Locals {
    function: Option<Function>,
    state: u64,
    n: i64,
    a: Value,
    b: Value,
}

enum Step {
    /// Goes on to the next state with the result of a call, which may suspend.
    Next(Value),
    Goto(u64, Value),
    /// Goes on in that state when resumed.
    Yield(u64, Value),
    Return(Value),
}

struct Test {
    main: Function,
    log: Mutex<Vec<String>>,
}

fn test<'a>(world: &World) -> &'a Test {
    // SAFETY: `check` passes a test that outlives the program.
    unsafe { &*world.program.options.backend.cast() }
}

unsafe extern "C" fn resume(world: *mut World, frame: u64, tag: u64, bits: u64) -> Value {
    // SAFETY: the driver passes its world.
    let world = unsafe { &mut *world };
    let frame = Object::from_word(frame).unwrap();
    let mut locals: Locals = frame.read(frame::FIELDS as u32);
    let function = locals.function.unwrap_or(test(world).main);
    let mut value = Value { tag, bits };
    while value != SUSPEND && !chain::has_yielded(value) {
        let is_unwinding = value.as_signal().is_some() && frame.class() == PLAIN;
        (locals.state, value) = match if is_unwinding { Return(value) } else { function(world, &mut locals, value) } {
            Next(result) => (locals.state + 1, result),
            Goto(state, result) => (state, result),
            Yield(state, element) => (state, Value { tag: element.tag + TAG_YIELDED, ..element }),
            Return(result) => {
                [locals.b, locals.a].into_iter().for_each(|local| world.release(local));
                cancellation::run_pending(world);
                return result;
            }
        };
    }
    frame.write(frame::FIELDS as u32, locals);
    if value == SUSPEND { chain::capture(world, frame) } else { value }
}

/// Runs `main`, and checks what it logged, its exit code and that it left no object behind.
#[track_caller]
fn check(expected_log: &[&str], expected_code: i32, main: Function) {
    let field = |offset| Field { name: "".into(), offset: frame::FIELDS as u32 + offset as u32, repr: Repr::Pair };
    let classes = [false, true].map(|has_handlers| Class {
        origin: None,
        name: "".into(),
        kind: ClassKind::Frame { resume: 0, has_handlers },
        shape: 0,
        size: frame::FIELDS as u32 + size_of::<Locals>() as u32,
        fields: vec![field(offset_of!(Locals, a)), field(offset_of!(Locals, b))],
    });
    let image = Image { classes: classes.into(), entry: GUARDED, ..Image::default() };
    let test = Test { main, log: Mutex::default() };
    // So that valgrind or a sanitizer sees each object.
    let system_allocator = true;
    let options = Options { stats: true, system_allocator, backend: (&raw const test).cast(), ..Options::default() };
    let (code, statistics) = lifecycle::run_and_count(image, &|_| resume, options, Default::default());
    assert_eq!(*test.log.lock().unwrap(), expected_log);
    assert_eq!((code, statistics.live), (expected_code, 0));
}

/// A frame that takes over `a`.
fn call(world: &mut World, class: ClassId, function: Function, n: i64, a: Value) -> Frame {
    let frame = world.instantiate(class).as_object().unwrap();
    frame.write(frame::FIELDS as u32, Locals { function: Some(function), state: 0, n, a, b: Value::NULL });
    Frame(frame)
}

fn spawn(world: &mut World, class: ClassId, function: Function, n: i64, a: Value) -> Value {
    let frame = call(world, class, function, n, a);
    task::task_spawn(world, frame).into_value()
}

fn detach(world: &mut World, class: ClassId, function: Function, n: i64, a: Value) {
    let future = spawn(world, class, function, n, a);
    world.release(future);
}

fn next(result: impl Returned) -> Step {
    Next(result.into_value())
}

fn sleep(world: &mut World, milliseconds: f64) -> Value {
    timers::sleep(world, milliseconds).into_value()
}

fn native<T: Payload>(value: Value) -> Native<T> {
    Native::cast(value).unwrap()
}

fn own(value: impl Into<Value>) -> Own<Element> {
    Own(Element(value.into()))
}

fn throw(world: &mut World, text: &str) -> Value {
    let text = Str::new(world, text);
    Value::signal(world.failure(text.into()).object().word())
}

fn log(world: &World, line: impl ToString) {
    test(world).log.lock().unwrap().push(line.to_string());
}

/// Logs a result, and releases it. An error is logged by its kind.
fn show(world: &mut World, result: Value) {
    let mut line = String::new();
    match result.as_signal().map(|signal| signal.failure()) {
        Some(None) => line += "cancelled",
        Some(Some(failure)) => match Native::<crate::failure::Error>::cast(failure.value) {
            Some(error) => line = format!("{:?}", error.kind),
            None => crate::text::append(world, &mut line, failure.value),
        },
        None if result == Value::END => line += "end",
        None => crate::text::append(world, &mut line, result),
    }
    log(world, line);
    chain::release_result(world, result);
}

/// Shows the last result of a function, which then returns 0.
fn end(world: &mut World, result: Value) -> Step {
    show(world, result);
    Return(Value::int(0))
}

/// A guarded function that sleeps for long, and logs `n` in its handler.
fn sleeper(world: &mut World, locals: &mut Locals, value: Value) -> Step {
    if locals.state == 0 {
        return Next(sleep(world, 600_000.0));
    }
    log(world, format!("handler {}", locals.n));
    Return(value)
}

//! Runs programs whose functions are state machines written in Rust, which follow the protocol of compiled code.

mod continuations;
mod generators;
mod tasks;
mod worlds;

use crate::frame::Frame;
use crate::reply::Reply;
use crate::{cancellation, chain, lifecycle, task, timers};
use Step::{Next, Return, Yield};
use meguru_abi::image::{Class, ClassKind, Field, Image, Repr};
use meguru_abi::{self as abi, ClassId, frame};
use meguru_core::{
    Array, Counted, Element, Error, Failure, Handle, Object, Options, Returned, Signal, Str, Value, World,
};
use std::mem::offset_of;
use std::sync::Mutex;

const PLAIN: ClassId = crate::CLASSES[crate::CLASSES.len() - 1].0 + 1;
/// The function of such a frame is given failures and cancellations. Those of others are unwound by them.
const GUARDED: ClassId = PLAIN + 1;

/// One step of a function, given the result of the step before.
type Function = fn(&World, &mut Locals, Reply) -> Step;

#[repr(C)]
struct Locals {
    function: Option<Function>,
    state: u64,
    n: i64,
    a: Reply,
    b: Reply,
}

enum Step {
    /// Goes on to the next state with the result of a call, which may suspend.
    Next(Reply),
    /// Goes on in that state when resumed.
    Yield(u64, Reply),
    Return(Reply),
}

struct Test {
    main: Function,
    log: Mutex<Vec<String>>,
}

fn test<'a>(world: &World) -> &'a Test {
    // SAFETY: `check` passes a test that outlives the program.
    unsafe { &*world.program().options.backend.cast() }
}

unsafe extern "C" fn resume(world: *const World, frame: u64, tag: u64, bits: u64) -> abi::Value {
    // SAFETY: the driver passes its world, one of these frames, and a reply that it owned.
    let (world, frame, mut value) =
        unsafe { (&*world, Object::from_word(frame).unwrap(), Reply::from_raw(abi::Value { tag, bits })) };
    // SAFETY: the fields move out, and are put back unless the frame is spent.
    let mut locals: Locals = unsafe { frame.read(frame::FIELDS as u32) };
    let function = locals.function.unwrap_or(test(world).main);
    while !value.is_suspend() && !value.has_yielded() {
        let is_unwinding = value.is_signal() && frame.class() == PLAIN;
        (locals.state, value) = match if is_unwinding { Return(value) } else { function(world, &mut locals, value) } {
            Next(result) => (locals.state + 1, result),
            Yield(state, element) => (state, Reply::yielding(plain(element))),
            Return(result) => {
                drop((locals.b, locals.a));
                cancellation::run_pending(world);
                return result.into_raw();
            }
        };
    }
    // SAFETY: as above. A frame that suspends is given up to the capture.
    unsafe {
        frame.write(frame::FIELDS as u32, locals);
        if value.is_suspend() {
            chain::capture(world, Frame::from_value(Value::from_word(frame.word())));
        }
    }
    value.into_raw()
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
    let image = Image {
        classes: classes.into(),
        entry: GUARDED,
        tracked: (0..meguru_abi::class::FIRST_OTHER).collect(),
        ..Image::default()
    };
    let test = Test { main, log: Mutex::default() };
    // So that valgrind or a sanitizer sees each object.
    let system_allocator = true;
    let options = Options { stats: true, system_allocator, backend: (&raw const test).cast(), ..Options::default() };
    let classes = meguru_core::class_table(crate::CLASSES);
    // SAFETY: `resume` follows the protocol for both classes.
    let (code, statistics) =
        unsafe { lifecycle::run_and_count(image, classes, &|_| resume, options, Default::default()) };
    assert_eq!(*test.log.lock().unwrap(), expected_log);
    assert_eq!((code, statistics.live), (expected_code, 0));
}

/// A frame that takes over `a`.
fn call(world: &World, class: ClassId, function: Function, n: i64, a: Reply) -> Frame {
    // SAFETY: the class is that of a frame with these fields.
    unsafe {
        let (frame, locals) =
            (world.instantiate(class), Locals { function: Some(function), state: 0, n, a, b: Reply::NULL });
        frame.as_object().unwrap().write(frame::FIELDS as u32, locals);
        Frame::from_value(frame)
    }
}

fn spawn(world: &World, class: ClassId, function: Function, n: i64, a: Reply) -> Reply {
    let frame = call(world, class, function, n, a);
    task::task_spawn(world, frame).reply(world)
}

fn detach(world: &World, class: ClassId, function: Function, n: i64, a: Reply) {
    let future = spawn(world, class, function, n, a);
    drop(future);
}

trait IntoReply: Returned + Sized {
    fn reply(self, world: &World) -> Reply {
        // SAFETY: the result of a built-in is owned.
        unsafe { Reply::from_raw(self.into_abi(world)) }
    }
}

impl<T: Returned> IntoReply for T {}

fn next(result: impl Returned) -> Step {
    Next(World::with_current(|world| result.reply(world)))
}

fn sleep(world: &World, milliseconds: f64) -> Reply {
    timers::sleep(world, milliseconds).reply(world)
}

fn native<T: meguru_core::Class>(reply: &Reply) -> &Handle<T> {
    reply.as_value().unwrap().downcast().unwrap()
}

fn plain(reply: Reply) -> Value {
    reply.into_outcome().unwrap()
}

fn int(number: i64) -> Reply {
    Value::from(number).into()
}

fn own(value: impl Into<Value>) -> Element {
    Element(value.into())
}

fn throw(world: &World, text: &str) -> Reply {
    Signal::from(Failure::new(world, Str::new(world, text).into())).into()
}

/// An array whose last element is itself.
fn cycle(world: &World, first: Value) -> Handle<Array> {
    let cycle = Array::create(world);
    cycle.push(world, first);
    cycle.push(world, cycle.clone().into());
    cycle
}

fn log(world: &World, line: impl ToString) {
    test(world).log.lock().unwrap().push(line.to_string());
}

/// Logs a result. An error is logged by its kind.
fn show(world: &World, result: Reply) {
    let shown = result.into_outcome().map_or_else(|signal| signal.failure().map(|failure| failure.value()), Some);
    match &shown {
        None => log(world, "cancelled"),
        Some(value) if *value == Value::END => log(world, "end"),
        Some(value) if let Some(error) = value.downcast::<Error>() => log(world, format!("{:?}", error.kind)),
        Some(value) => log(world, meguru_core::text::to_string(world, value)),
    }
}

/// Shows the last result of a function, which then returns 0.
fn end(world: &World, result: Reply) -> Step {
    show(world, result);
    Return(int(0))
}

/// A guarded function that sleeps for long, and logs `n` in its handler.
fn sleeper(world: &World, locals: &mut Locals, value: Reply) -> Step {
    if locals.state == 0 {
        return Next(sleep(world, 600_000.0));
    }
    log(world, format!("handler {}", locals.n));
    Return(value)
}

//! Generators, and delegation between them.

use super::cancellation::{self, Suspended};
use super::chain::{self, Chain, Link, NativeFrame, SUSPEND, native_class};
use super::{Frame, Request};
use crate::abi::{ClassId, TAG_SIGNAL, TAG_YIELDED, Value, class};
use crate::builtins;
use crate::builtins::{Element, Own};
use crate::image::ErrorKind;
use crate::object::{Native, Object, Payload};
use crate::signature::Ty;
use crate::value::{Outcome, Signal};
use crate::world::World;
use std::mem::take;

pub struct Generator {
    /// Empty from its end on.
    pub chain: Chain,
    /// Also while it waits, or is captured, inside `next()`.
    pub running: bool,
}

impl Payload for Generator {
    const CLASS: ClassId = class::GENERATOR;
}

/// A call of `next()` through which a suspension has passed.
#[repr(C)]
pub struct GeneratorFrame {
    parent: Link,
    generator: Native<Generator>,
}

impl Payload for GeneratorFrame {
    const CLASS: ClassId = native_class::GENERATOR;
}

impl NativeFrame for GeneratorFrame {
    fn resume(world: &mut World, frame: Native<Self>, value: Value) -> Value {
        let mut generator = frame.generator;
        let result = if chain::stack_is_full(world) {
            chain::release_result(world, value);
            generator.running = false;
            Suspended::from(take(&mut generator.chain)).abandon(world);
            chain::stack_overflow(world).into()
        } else {
            advance(world, generator, value)
        };
        if result == SUSPEND {
            frame.free(world);
        }
        world.release(generator);
        result
    }
}

/// Lies between a delegate's frames and its delegator's, and drops what the delegate returns.
#[repr(C)]
pub struct SpliceFrame {
    parent: Link,
}

impl Payload for SpliceFrame {
    const CLASS: ClassId = native_class::SPLICE;
}

impl NativeFrame for SpliceFrame {
    fn resume(world: &mut World, _: Native<Self>, value: Value) -> Value {
        if value.tag == TAG_SIGNAL {
            return value;
        }
        world.release(value);
        Value::NULL
    }
}

/// Yields the elements of a delegate that others can reach too, and so has to keep its own frames.
#[repr(C)]
pub struct WalkFrame {
    parent: Link,
    delegate: Native<Generator>,
    /// It will be resumed with the result of `next()`.
    in_next: bool,
}

impl Payload for WalkFrame {
    const CLASS: ClassId = native_class::WALK;
}

impl NativeFrame for WalkFrame {
    fn resume(world: &mut World, mut frame: Native<Self>, value: Value) -> Value {
        let delegate = frame.delegate;
        let step = match take(&mut frame.in_next) || value.tag == TAG_SIGNAL {
            true => value,
            false => generator_next(world, delegate).unwrap_or_else(Value::from),
        };
        if step == SUSPEND {
            frame.in_next = true;
            return chain::capture(world, frame.object());
        }
        if step.tag != TAG_SIGNAL && step != Value::END {
            return Value { tag: step.tag + TAG_YIELDED, ..step };
        }
        world.release(delegate);
        cancellation::run_pending(world);
        if step == Value::END { Value::NULL } else { step }
    }
}

/// The generator that one of this module's frames holds.
pub fn held_by(frame: Object) -> Option<Native<Generator>> {
    match frame.class() {
        native_class::GENERATOR => Some(Native::<GeneratorFrame>::of(frame).generator),
        native_class::WALK => Some(Native::<WalkFrame>::of(frame).delegate),
        _ => None,
    }
}

/// Runs a generator that is marked as running, and gives its next element, `END` or a signal.
#[inline(always)]
fn advance(world: &mut World, mut generator: Native<Generator>, value: Value) -> Value {
    let mut chain = generator.chain;
    let result = chain.drive(world, value);
    generator.chain = chain;
    if chain::has_yielded(result) { pause(world, generator, result) } else { settle(world, generator, result) }
}

#[inline(always)]
fn pause(world: &mut World, mut generator: Native<Generator>, yielded: Value) -> Value {
    generator.running = false;
    super::suspect_if_shared(world, generator.object());
    Value { tag: yielded.tag - TAG_YIELDED, ..yielded }
}

/// Deals with every result but a yield.
#[inline(never)]
fn settle(world: &mut World, mut generator: Native<Generator>, mut result: Value) -> Value {
    while result == SUSPEND {
        let Request::Delegate(delegate) = world.control.request else {
            let frame = Native::new(world, GeneratorFrame { parent: Link::default(), generator: generator.retain() });
            return chain::restart_capture(world, frame.object());
        };
        let mut chain = frames_of_delegate(world, delegate).above(generator.chain);
        result = chain.drive(world, Value::NULL);
        generator.chain = chain;
    }
    if chain::has_yielded(result) {
        return pause(world, generator, result);
    }
    generator.running = false;
    if result.tag == TAG_SIGNAL {
        return result;
    }
    world.release(result);
    cancellation::run_pending(world);
    Value::END
}

/// Frames that yield the elements of `delegate`, which they take over, and then return null.
fn frames_of_delegate(world: &mut World, mut delegate: Native<Generator>) -> Chain {
    let parent = Link::default();
    if delegate.object().count() > 1 || delegate.running {
        return Chain::of(Native::new(world, WalkFrame { parent, delegate, in_next: false }).object());
    }
    let frames = take(&mut delegate.chain);
    world.release(delegate);
    frames.above(Chain::of(Native::new(world, SpliceFrame { parent }).object()))
}

#[cold]
fn refusal(world: &mut World, generator: Native<Generator>) -> Signal {
    match generator.running {
        true => world.throw(ErrorKind::StateError, "the generator is already running"),
        false => chain::stack_overflow(world),
    }
}

builtins! {
    #[effects(MUTATES)]
    fn generator_new(world, frame: Frame) -> Native<Generator> {
        Native::new(world, Generator { chain: Chain::of(frame.0), running: false })
    }

    #[effects(WAITS, MUTATES, REENTERS)]
    #[result(Ty::Or(&[Ty::Element, Ty::End]))]
    fn generator_next(world, mut generator: Native<Generator>) -> Outcome<Value> {
        if generator.running || chain::stack_is_full(world) {
            return Err(refusal(world, generator));
        }
        generator.running = true;
        cancellation::outcome(advance(world, generator, Value::NULL)).map(|Element(element)| element)
    }

    /// Ends the generator, running its pending `cleanup` and `fini` handlers. A running one throws `StateError`.
    #[methods("close")]
    #[effects(MUTATES, REENTERS)]
    fn generator_close(world, mut generator: Native<Generator>) -> Outcome<()> {
        if generator.running || chain::stack_is_full(world) {
            return Err(refusal(world, generator));
        }
        let frames = take(&mut generator.chain);
        let mut failure = None;
        if frames.has_handlers(world) {
            generator.running = true;
            failure = Suspended::from(frames).cancel(world);
            generator.running = false;
        } else {
            frames.discard(world);
        }
        cancellation::run_pending(world);
        failure.map_or(Ok(()), |failure| Err(failure.into()))
    }

    /// Yields every element of the delegate, and then gives null. A unique delegate is spliced in and a shared one is
    /// walked here, so the caller should keep no reference.
    #[effects(WAITS, MUTATES, REENTERS)]
    fn generator_delegate(world, delegate: Own<Native<Generator>>) -> Outcome<()> {
        Err(chain::suspend(world, Request::Delegate(delegate.0)))
    }
}

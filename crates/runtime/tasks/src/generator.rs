//! Generators, and delegation between them.

use crate::cancellation::{self, Suspended};
use crate::chain::{self, Chain};
use crate::control::{Request, Scheduled};
use crate::frame::{Frame, NativeFrame, Parent, Resumed};
use crate::reply::Reply;
use meguru_abi::signature::Ty;
use meguru_core::{
    Borrowed, Counted, ErrorKind, Handle, Native, Outcome, Peek, Signal, Trace, Tracing, Value, Visit, World, builtins,
};
use std::cell::Cell;

pub struct Generator {
    /// Empty while it is being driven, and from its end on.
    chain: Cell<Chain>,
    /// Also while it waits, or is captured, inside `next()`.
    running: Cell<bool>,
}

impl Native for Generator {
    const NAME: &'static str = "GeneratorBox";
    const PUBLIC: bool = true;
    const TRACING: Option<Tracing<Self>> = Tracing::TRACE;
}

// SAFETY: it owns its frames. Those with handlers are rescued, and dropping the others only releases their fields.
unsafe impl Trace for Generator {
    unsafe fn trace(&self, visit: Visit) -> usize {
        // SAFETY: as the caller promises.
        if self.running.get() { 0 } else { unsafe { self.chain.peek().trace(visit) } }
    }

    const RESCUE: Option<fn(&Self)> = Some(|generator| {
        // SAFETY: it only reads.
        let has_handlers = |world: &World| unsafe { generator.chain.peek() }.has_handlers(world);
        if !generator.running.get() && World::with_current(has_handlers) {
            Suspended::from(generator.chain.take()).abandon_here();
        }
    });
}

impl Drop for Generator {
    #[inline]
    fn drop(&mut self) {
        Suspended::from(self.chain.take()).abandon_here();
    }
}

/// Declares a frame that holds one generator.
macro_rules! holds_generator {
    ($frame:ty, $field:ident) => {
        impl Native for $frame {
            const NAME: &'static str = "Internal";
            const TRACING: Option<Tracing<Self>> = Tracing::TRACE;
        }

        // SAFETY: it owns the generator, and only drops it.
        unsafe impl Trace for $frame {
            const IS_PART: bool = true;

            unsafe fn trace(&self, visit: Visit) -> usize {
                visit(self.$field.object());
                0
            }
        }
    };
}

/// A call of `next()` through which a suspension has passed.
#[repr(C)]
pub struct GeneratorFrame {
    parent: Parent,
    generator: Handle<Generator>,
}

holds_generator!(GeneratorFrame, generator);

// SAFETY: it is laid out so, and is spent when it is resumed.
unsafe impl NativeFrame for GeneratorFrame {
    fn resume(self, world: &World, reply: Reply) -> Resumed<Self> {
        if chain::stack_is_full(world) {
            drop(reply);
            self.generator.running.set(false);
            Suspended::from(self.generator.chain.take()).abandon(world);
            return Resumed::Spent(chain::stack_overflow(world).into());
        }
        Resumed::Spent(advance(world, &self.generator, reply))
    }
}

/// Lies between a delegate's frames and its delegator's, and drops what the delegate returns.
#[repr(C)]
pub struct SpliceFrame {
    parent: Parent,
}

impl Native for SpliceFrame {
    const NAME: &'static str = "Internal";
}

// SAFETY: it is laid out so, and is spent when it is resumed.
unsafe impl NativeFrame for SpliceFrame {
    fn resume(self, _: &World, reply: Reply) -> Resumed<Self> {
        Resumed::Spent(if reply.is_signal() { reply } else { Reply::NULL })
    }
}

/// Yields the elements of a delegate that others can reach too, and so has to keep its own frames.
#[repr(C)]
pub struct WalkFrame {
    parent: Parent,
    delegate: Handle<Generator>,
    /// It will be resumed with the result of `next()`.
    in_next: bool,
}

holds_generator!(WalkFrame, delegate);

// SAFETY: it is laid out so, and keeps its parent.
unsafe impl NativeFrame for WalkFrame {
    fn resume(mut self, world: &World, reply: Reply) -> Resumed<Self> {
        let step = if self.in_next || reply.is_signal() { reply } else { generator_next(world, &self.delegate).into() };
        self.in_next = step.is_suspend();
        if self.in_next {
            return Resumed::Kept(self, step);
        }
        let last = match step.into_outcome() {
            Ok(element) if element != Value::END => return Resumed::Kept(self, Reply::yielding(element)),
            Ok(_) => Reply::NULL,
            Err(signal) => signal.into(),
        };
        drop(self);
        cancellation::run_pending(world);
        Resumed::Spent(last)
    }
}

/// Runs a generator that is marked as running, and gives its next element, `END` or a signal.
#[inline(always)]
fn advance(world: &World, generator: &Handle<Generator>, reply: Reply) -> Reply {
    let mut chain = generator.chain.take();
    let result = chain.drive(world, reply);
    generator.chain.set(chain);
    if result.has_yielded() { pause(generator, result) } else { settle(world, generator.borrowed(), result) }
}

#[inline(always)]
fn pause(generator: &Handle<Generator>, yielded: Reply) -> Reply {
    generator.running.set(false);
    yielded.into_yielded()
}

/// Deals with every result but a yield.
#[inline(never)]
fn settle(world: &World, generator: Borrowed<Handle<Generator>>, mut result: Reply) -> Reply {
    while result.is_suspend() {
        let delegate = match world.control().request.take() {
            Request::Delegate(delegate) => delegate,
            request => {
                let frame = GeneratorFrame { parent: Parent::default(), generator: generator.owned() };
                return chain::pass_on(world, request, Frame::native(world, frame));
            }
        };
        let mut chain = frames_of_delegate(world, delegate).above(generator.chain.take());
        result = chain.drive(world, Reply::NULL);
        generator.chain.set(chain);
    }
    if result.has_yielded() {
        return pause(&generator, result);
    }
    generator.running.set(false);
    if result.is_signal() {
        return result;
    }
    drop(result);
    cancellation::run_pending(world);
    Reply::END
}

/// Frames that yield the elements of `delegate`, and then return null.
fn frames_of_delegate(world: &World, delegate: Handle<Generator>) -> Chain {
    let parent = Parent::default();
    if delegate.object().count() > 1 || delegate.running.get() {
        return Chain::of(Frame::native(world, WalkFrame { parent, delegate, in_next: false }));
    }
    let frames = delegate.chain.take();
    drop(delegate);
    frames.above(Chain::of(Frame::native(world, SpliceFrame { parent })))
}

#[inline(always)]
fn check_resumable(world: &World, generator: &Generator) -> Outcome<()> {
    #[cold]
    fn refusal(world: &World, generator: &Generator) -> Signal {
        if generator.running.get() {
            return world.throw(ErrorKind::StateError, "the generator is already running");
        }
        chain::stack_overflow(world)
    }
    if generator.running.get() || chain::stack_is_full(world) { Err(refusal(world, generator)) } else { Ok(()) }
}

builtins! {
    #[effects(MUTATES)]
    fn generator_new(world, frame: Frame) -> Handle<Generator> {
        Handle::new(world, Generator { chain: Cell::new(Chain::of(frame)), running: Cell::new(false) })
    }

    #[effects(WAITS, MUTATES, REENTERS)]
    #[result(Ty::Or(&[Ty::Element, Ty::End]))]
    fn generator_next(world, generator: &Handle<Generator>) -> Outcome<Value> {
        check_resumable(world, generator)?;
        generator.running.set(true);
        advance(world, generator, Reply::NULL).into_outcome()
    }

    /// Ends the generator, running its pending `cleanup` and `fini` handlers. A running one throws `StateError`.
    #[methods("close")]
    #[effects(MUTATES, REENTERS)]
    fn generator_close(world, generator: &Generator) -> Outcome<()> {
        check_resumable(world, generator)?;
        let frames = generator.chain.take();
        let mut failure = None;
        if frames.has_handlers(world) {
            generator.running.set(true);
            failure = Suspended::from(frames).cancel(world);
            generator.running.set(false);
        } else {
            frames.discard(world);
        }
        cancellation::run_pending(world);
        failure.map_or(Ok(()), |failure| Err(failure.into()))
    }

    /// Yields every element of the delegate, and then gives null. A unique delegate is spliced in and a shared one is
    /// walked here, so the caller should keep no reference.
    #[effects(WAITS, MUTATES, REENTERS)]
    fn generator_delegate(world, delegate: Handle<Generator>) -> Outcome<()> {
        Err(chain::suspend(world, Request::Delegate(delegate)))
    }
}

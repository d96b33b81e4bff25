//! Delimiters, and the continuations that `shift` captures up to them.

use crate::cancellation::{self, Suspended};
use crate::chain::{self, Chain};
use crate::control::{Link, Request, Scheduled};
use crate::frame::{Frame, NativeFrame, Parent, Resumed};
use crate::reply::Reply;
use crate::scope::{Detached, Scope};
use crate::sharing;
use meguru_core::{
    Counted, Element, ErrorKind, Failure, Handle, Native, Object, Outcome, Peek, Signal, Trace, Tracing, Value, Visit,
    World, builtins,
};
use std::cell::Cell;

const UNTAGGED: i64 = 0;

#[derive(Clone, Copy)]
struct Delimiter {
    tag: i64,
    multi_shot: bool,
}

pub struct Continuation {
    /// Those of a multi-shot continuation have no handlers, and never change.
    rest: Cell<Suspended>,
    delimiter: Delimiter,
    /// It is one-shot, and has been called or cancelled.
    spent: Cell<bool>,
    /// Its innermost frame, if it is multi-shot and its frames need not be copied.
    shared: Option<Object<'static>>,
}

impl Native for Continuation {
    const NAME: &'static str = "ContinuationBox";
    const PUBLIC: bool = true;
    const TRACING: Option<Tracing<Self>> = Tracing::TRACE;
}

// SAFETY: it owns its frames. Those with handlers are rescued, and dropping the others only releases their fields.
unsafe impl Trace for Continuation {
    unsafe fn trace(&self, visit: Visit) -> usize {
        // SAFETY: as the caller promises.
        unsafe { self.rest.peek().chain.trace(visit) }
    }

    const RESCUE: Option<fn(&Self)> = Some(|continuation| {
        // SAFETY: it only reads.
        if World::with_current(|world| unsafe { continuation.rest.peek() }.chain.has_handlers(world)) {
            continuation.spent.set(true);
            continuation.rest.take().abandon_here();
        }
    });
}

impl Drop for Continuation {
    #[inline]
    fn drop(&mut self) {
        self.rest.take().abandon_here();
    }
}

/// A delimiter through which a suspension has passed.
#[repr(C)]
pub struct DelimiterFrame {
    parent: Parent,
    pub inner: Cell<Suspended>,
    delimiter: Delimiter,
}

impl Native for DelimiterFrame {
    const NAME: &'static str = "Internal";
}

// SAFETY: it is laid out so, and is spent when it is resumed.
unsafe impl NativeFrame for DelimiterFrame {
    fn resume(self, world: &World, reply: Reply) -> Resumed<Self> {
        Resumed::Spent(delimit(world, self.delimiter, self.inner.take(), reply))
    }
}

impl Drop for DelimiterFrame {
    #[inline]
    fn drop(&mut self) {
        let chain = self.inner.take().chain;
        if !chain.is_empty() {
            World::with_current(|world| chain.discard(world));
        }
    }
}

/// Resumes `inner` inside a delimiter, and answers the shifts that are aimed at it.
#[inline(always)]
fn delimit(world: &World, delimiter: Delimiter, mut inner: Suspended, reply: Reply) -> Reply {
    if chain::stack_is_full(world) {
        drop(reply);
        inner.abandon(world);
        return chain::stack_overflow(world).into();
    }
    let outer_scope = world.control().task().scope.get();
    inner.scopes.attach(world);
    let result = inner.chain.drive(world, reply);
    if result.is_for_delimiter() { answer(world, delimiter, inner.chain, outer_scope, result) } else { result }
}

/// What a delimiter does when all that ran inside it has left by `LEAVE`.
pub enum Departure {
    Answer(Reply),
    /// The continuation is one of this delimiter's, so it needs no other.
    Resume(Suspended, Reply),
}

#[inline(always)]
fn depart(world: &World, departure: Departure) -> Signal {
    world.control().departures.borrow_mut().push(departure);
    // SAFETY: the signal is no object.
    unsafe { Signal::from_raw(meguru_abi::LEAVE) }
}

/// The answer of a `shift`, or its failure.
fn ending(result: Value) -> Reply {
    result.into_handle::<Failure>().map_or_else(Reply::from, |failure| Signal::from(failure).into())
}

/// Takes the signal that `chain` has just given, and each that follows. Inlining keeps the chain in registers.
#[inline(always)]
fn answer(
    world: &World,
    delimiter: Delimiter,
    mut chain: Chain,
    outer_scope: Option<Link<Scope>>,
    mut result: Reply,
) -> Reply {
    while result.is_for_delimiter() {
        if !result.is_suspend() {
            let departure = world.control().departures.borrow_mut().pop();
            match departure.expect("each `LEAVE` has a departure") {
                Departure::Answer(result) => {
                    cancellation::run_pending(world);
                    return result;
                }
                Departure::Resume(rest, reply) => {
                    rest.scopes.attach(world);
                    chain = rest.chain;
                    result = chain.drive(world, reply);
                    continue;
                }
            }
        }
        let reply = match world.control().request.take() {
            Request::Shift { body, tag } if tag == UNTAGGED || tag == delimiter.tag => {
                if delimiter.multi_shot && chain.has_handlers(world) {
                    let message = "`resetn` cannot capture a pending handler, a `task_scope` or a running generator";
                    world.throw(ErrorKind::StateError, message).into()
                } else {
                    let scopes = Detached::down_to(world, outer_scope, true);
                    let shared = if delimiter.multi_shot { chain.shareable(world) } else { None };
                    let rest = Cell::new(Suspended { chain: std::mem::replace(&mut chain, Chain::of(body)), scopes });
                    Value::from(Handle::new(world, Continuation { rest, delimiter, spent: Cell::new(false), shared }))
                        .into()
                }
            }
            Request::Answer(result) => {
                Suspended::from(chain).abandon(world);
                cancellation::run_pending(world);
                return result;
            }
            request => {
                let scopes = Detached::down_to(world, outer_scope, matches!(request, Request::Shift { .. }));
                let inner = Cell::new(Suspended { chain, scopes });
                let frame = Frame::native(world, DelimiterFrame { parent: Parent::default(), inner, delimiter });
                return chain::pass_on(world, request, frame);
            }
        };
        result = chain.drive(world, reply);
    }
    result
}

builtins! {
    #[effects(WAITS, REENTERS)]
    fn reset(world, block: Frame, tag: i64, multi_shot: bool) -> Outcome<Element> {
        delimit(world, Delimiter { tag, multi_shot }, Chain::of(block).into(), Reply::NULL).into_element()
    }

    #[effects(WAITS, REENTERS)]
    fn shift(world, body: Frame, tag: i64) -> Outcome<Element> {
        Err(chain::suspend(world, Request::Shift { body, tag }))
    }

    /// Ends a `shift` whose body has run in place and has not resumed, with its answer or its failure.
    #[effects(WAITS, REENTERS)]
    fn shift_out(world, result: Value) -> Outcome<()> {
        Err(chain::suspend(world, Request::Answer(ending(result))))
}

/// The same where no handler is pending inside the delimiter, so that no frame is needed.
#[effects(EXTERNAL)]
fn shift_abort(world, result: Value) -> Outcome<()> {
    Err(depart(world, Departure::Answer(ending(result))))
}

/// For the body of a `shift`, whose last act this is, with its own continuation.
#[effects(EXTERNAL)]
fn continuation_resume_last(world, continuation: &Continuation, value: Element) -> Outcome<Element> {
    Err(depart(world, Departure::Resume(frames_to_resume(world, continuation)?, value.0.into())))
}

    #[effects(WAITS, MUTATES, REENTERS)]
    fn continuation_resume(world, continuation: &Handle<Continuation>, value: Element) -> Outcome<Element> {
        let reply = Reply::from(value.0);
        let Some(first) = continuation.shared.filter(|_| !chain::stack_is_full(world)) else {
            return resume_owned(world, continuation, reply).into_element();
        };
        let outer_scope = world.control().task().scope.get();
        // SAFETY: that is what `shared` says.
        let result = unsafe { sharing::drive(world, continuation, first, reply) };
        if result.is_for_delimiter() { answer_shared(world, continuation, outer_scope, result) } else { result }.into_element()
    }
}

#[inline(never)]
fn answer_shared(world: &World, resumed: &Continuation, outer_scope: Option<Link<Scope>>, result: Reply) -> Reply {
    let chain = if result.is_suspend() { Chain::captured(world) } else { Chain::default() };
    answer(world, resumed.delimiter, chain, outer_scope, result)
}

#[inline(never)]
fn resume_owned(world: &World, continuation: &Continuation, reply: Reply) -> Reply {
    match frames_to_resume(world, continuation) {
        Ok(rest) => delimit(world, continuation.delimiter, rest, reply),
        Err(failure) => {
            drop(reply);
            cancellation::run_pending(world);
            failure.into()
        }
    }
}

/// The continuation's own frames, or a copy of them.
#[inline(always)]
fn frames_to_resume(world: &World, continuation: &Continuation) -> Outcome<Suspended> {
    if continuation.delimiter.multi_shot {
        // SAFETY: its frames have no handlers, and so no scopes, and never change.
        return Ok(unsafe { continuation.rest.peek().chain.duplicate(world) }.into());
    }
    if continuation.spent.replace(true) {
        let message = "this continuation has already been called; only `resetn` allows more than one call";
        return Err(world.throw(ErrorKind::StateError, message));
    }
    Ok(continuation.rest.take())
}

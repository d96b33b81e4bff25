//! Delimiters, and the continuations that `shift` captures up to them.

use super::cancellation::{self, Suspended, outcome};
use super::chain::{self, Chain, FrameClass, Link, NativeFrame, SUSPEND, native_class};
use super::scope::{Detached, Scope};
use super::{Frame, Request};
use crate::abi::{ClassId, Value, class};
use crate::builtins;
use crate::builtins::{Element, Own};
use crate::failure::Failure;
use crate::image::ErrorKind;
use crate::object::{Native, Object, Payload, flag};
use crate::value::{Outcome, Signal};
use crate::world::World;
use std::mem::take;

const UNTAGGED: i64 = 0;

#[derive(Clone, Copy)]
struct Delimiter {
    tag: i64,
    multi_shot: bool,
}

pub struct Continuation {
    pub rest: Suspended,
    delimiter: Delimiter,
    /// It is one-shot, and has been called or cancelled.
    pub spent: bool,
}

impl Payload for Continuation {
    const CLASS: ClassId = class::CONTINUATION;
}

/// A delimiter through which a suspension has passed.
#[repr(C)]
pub struct DelimiterFrame {
    parent: Link,
    pub inner: Suspended,
    delimiter: Delimiter,
}

impl Payload for DelimiterFrame {
    const CLASS: ClassId = native_class::DELIMITER;
}

impl NativeFrame for DelimiterFrame {
    fn resume(world: &mut World, frame: Native<Self>, value: Value) -> Value {
        let result = delimit(world, frame.delimiter, frame.inner, value);
        if result == SUSPEND {
            frame.free(world);
        }
        result
    }
}

/// Resumes `inner` inside a delimiter, and answers the shifts that are aimed at it.
#[inline(always)]
fn delimit(world: &mut World, delimiter: Delimiter, mut inner: Suspended, value: Value) -> Value {
    if chain::stack_is_full(world) {
        chain::release_result(world, value);
        inner.abandon(world);
        return chain::stack_overflow(world).into();
    }
    let outer_scope = world.control.task().scope;
    inner.scopes.attach(world);
    let result = inner.chain.drive(world, value);
    if result == SUSPEND { answer(world, delimiter, inner, outer_scope) } else { result }
}

/// Takes the suspension that `inner` has just made, and each that follows. Inlining keeps the chain in registers.
#[inline(always)]
fn answer(world: &mut World, delimiter: Delimiter, mut inner: Suspended, outer_scope: Option<Native<Scope>>) -> Value {
    loop {
        let value = match world.control.request {
            Request::Shift { body, tag } if tag == UNTAGGED || tag == delimiter.tag => {
                if delimiter.multi_shot && inner.chain.has_handlers(world) {
                    let message = "`resetn` cannot capture a pending handler, a `task_scope` or a running generator";
                    chain::refuse(world, ErrorKind::StateError, message)
                } else {
                    inner.scopes = Detached::down_to(world, outer_scope);
                    let rest = std::mem::replace(&mut inner, Chain::of(body).into());
                    Native::new(world, Continuation { rest, delimiter, spent: false }).into()
                }
            }
            Request::Answer(result) => {
                inner.abandon(world);
                cancellation::run_pending(world);
                return result;
            }
            _ => {
                inner.scopes = Detached::down_to(world, outer_scope);
                let frame = Native::new(world, DelimiterFrame { parent: Link::default(), inner, delimiter });
                return chain::restart_capture(world, frame.object());
            }
        };
        let result = inner.chain.drive(world, value);
        if result != SUSPEND {
            return result;
        }
    }
}

/// A new reference to this resumption's copy of a variable. `copies` keeps it one variable across frames.
pub fn copy_variable(world: &mut World, cell: Object, copies: &mut Vec<(Object, Object)>) -> Object {
    if let Some((_, copy)) = copies.iter().rfind(|(original, _)| *original == cell) {
        return copy.retain();
    }
    let class = FrameClass::of(world, cell);
    let copy = super::copy_cell(world, cell, class.size);
    class.counted.iter().for_each(|field| _ = copy.field(field).retain());
    if cell.has(flag::SUSPECTED) {
        world.add_suspect(copy);
    }
    if cell.count() > 1 {
        copies.push((cell, copy));
    }
    copy
}

builtins! {
    #[effects(WAITS, REENTERS)]
    fn reset(world, block: Frame, tag: i64, multi_shot: bool) -> Outcome<Element> {
        outcome(delimit(world, Delimiter { tag, multi_shot }, Chain::of(block.0).into(), Value::NULL))
    }

    #[effects(WAITS, REENTERS)]
    fn shift(world, body: Frame, tag: i64) -> Outcome<Element> {
        Err(chain::suspend(world, Request::Shift { body: body.0, tag }))
    }

    /// Ends a `shift` whose body has run in place and has not resumed, with its answer or its failure.
    #[effects(WAITS, REENTERS)]
    fn shift_out(world, result: Own<Value>) -> Outcome<()> {
        let result = Native::<Failure>::cast(result.0).map_or(result.0, |failure| Signal::from(failure).into());
        Err(chain::suspend(world, Request::Answer(result)))
    }

    #[effects(WAITS, MUTATES, REENTERS)]
    fn continuation_resume(world, continuation: Native<Continuation>, value: Own<Element>) -> Outcome<Element> {
        let Own(Element(value)) = value;
        if continuation.delimiter.multi_shot && !chain::stack_is_full(world) {
            let outer_scope = world.control.task().scope;
            match continuation.rest.chain.resume_shared(world, value) {
                Some(SUSPEND) => return outcome(answer_captured(world, continuation, outer_scope)),
                Some(result) => return outcome(result),
                None => {}
            }
        }
        outcome(resume_owned(world, continuation, value))
    }
}

#[inline(never)]
fn answer_captured(world: &mut World, resumed: Native<Continuation>, outer_scope: Option<Native<Scope>>) -> Value {
    answer(world, resumed.delimiter, Chain::captured(world).into(), outer_scope)
}

/// Resumes the continuation's own frames, or a copy of them.
#[inline(never)]
fn resume_owned(world: &mut World, mut continuation: Native<Continuation>, value: Value) -> Value {
    let mut rest = continuation.rest;
    if continuation.delimiter.multi_shot {
        rest.chain.duplicate(world);
    } else if std::mem::replace(&mut continuation.spent, true) {
        world.release(value);
        cancellation::run_pending(world);
        let message = "this continuation has already been called; only `resetn` allows more than one call";
        return world.throw(ErrorKind::StateError, message).into();
    } else {
        rest = take(&mut continuation.rest);
    }
    delimit(world, continuation.delimiter, rest, value)
}

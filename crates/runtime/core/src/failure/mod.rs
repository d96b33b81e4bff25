//! Errors, and the failures that carry a thrown value up the call chain.

mod report;

use crate::heap::Visit;
use crate::inspect::inspect;
use crate::string::Str;
use crate::text::EXCERPT_SIZE;
use crate::world::{
    CallChain, Carry, Class, Counted, Handle, Native, Peek, Sending, Signal, Trace, Tracing, Value, World,
};
use meguru_abi::image::ErrorKind;
use std::cell::{Cell, OnceCell, RefCell};
use std::fmt::Write;
use std::mem::take;

#[derive(Clone)]
pub struct Error {
    pub kind: ErrorKind,
    pub message: Str,
}

impl Native for Error {
    const NAME: &'static str = "ErrorBox";
    const PUBLIC: bool = true;
    const SENDING: Option<Sending<Self>> = Sending::CARRY;

    fn text(&self, out: &mut String, _: usize) -> Option<Value> {
        _ = write!(out, "{:?}: {}", self.kind, self.message);
        None
    }
}

// SAFETY: it holds only a string.
unsafe impl Carry for Error {
    fn copy(&self, _: &World) -> Self {
        self.clone()
    }

    unsafe fn replace_children(&mut self, _: &World, replace: &mut dyn FnMut(Value) -> Value) {
        self.message = replace(take(&mut self.message).into()).as_str().cloned().unwrap_or_default();
    }
}

#[derive(Default)]
pub struct Failure {
    pub(crate) value: Cell<Value>,
    pub(crate) calls: RefCell<CallChain>,
    /// The failure that was on its way when a handler threw this one.
    pub(crate) replaced: OnceCell<Handle<Failure>>,
    /// A handler threw it during a cancellation, so no `catch` takes it.
    pub cancelling: Cell<bool>,
}

impl Native for Failure {
    const NAME: &'static str = "Internal";
    const SENDING: Option<Sending<Self>> = Sending::CARRY;
    const TRACING: Option<Tracing<Self>> = Tracing::TRACE;
}

// SAFETY: it owns both, and only drops them.
unsafe impl Trace for Failure {
    unsafe fn trace(&self, visit: Visit) -> usize {
        // SAFETY: `visit` does not change it.
        let thrown = unsafe { self.value.peek() }.as_object();
        for child in thrown.into_iter().chain(self.replaced.get().map(Handle::object)) {
            visit(child);
        }
        0
    }
}

// SAFETY: it holds only those two.
unsafe impl Carry for Failure {
    fn copy(&self, _: &World) -> Self {
        let (calls, replaced) = (self.calls.clone(), self.replaced.clone());
        Self { value: Cell::new(self.value()), calls, replaced, cancelling: Cell::new(false) }
    }

    unsafe fn replace_children(&mut self, _: &World, replace: &mut dyn FnMut(Value) -> Value) {
        self.value.set(replace(self.value.take()));
        if let Some(Ok(earlier)) = self.replaced.take().map(|earlier| replace(earlier.into()).into_handle::<Self>()) {
            self.replaced = earlier.into();
        }
    }
}

impl Failure {
    /// A failure with no call chain yet.
    #[inline]
    pub fn new(world: &World, thrown: Value) -> Handle<Self> {
        Handle::new(world, Self { value: Cell::new(thrown), ..Self::default() })
    }

    #[inline]
    pub fn value(&self) -> Value {
        self.value.cloned()
    }

    /// Throws a copy of a stored failure, so that each throw extends a call chain of its own.
    pub fn rethrow(&self, world: &World) -> Signal {
        Handle::new(world, self.copy(world)).into()
    }

    /// What to tell the user if nothing catches it, without a last newline.
    pub fn report(&self, world: &World) -> String {
        report::report(world, self)
    }
}

impl Signal {
    #[inline]
    pub fn failure(&self) -> Option<&Handle<Failure>> {
        self.as_object().filter(|object| object.class() == Failure::ID)?;
        // SAFETY: the word is the address of a failure, which the signal keeps alive.
        Some(unsafe { &*(&raw const *self.word()).cast() })
    }
}

impl From<Handle<Failure>> for Signal {
    #[inline]
    fn from(failure: Handle<Failure>) -> Self {
        // SAFETY: the signal takes over the reference.
        unsafe { Self::from_raw(failure.into_raw().as_ptr() as u64) }
    }
}

impl World {
    pub fn error(&self, kind: ErrorKind, message: &str) -> Handle<Error> {
        Handle::new(self, Error { kind, message: Str::new(self, message) })
    }

    /// The signal with which a built-in throws an error.
    #[cold]
    pub fn throw(&self, kind: ErrorKind, message: impl AsRef<str>) -> Signal {
        Failure::new(self, self.error(kind, message.as_ref()).into()).into()
    }

    /// Throws a `TypeError` in which each `{type}` or `{value}` of `template` describes the next operand.
    #[cold]
    pub fn type_error<const N: usize>(&self, template: &str, operands: [&Value; N]) -> Signal {
        self.throw(ErrorKind::TypeError, describe(self, template, &operands))
    }
}

pub(crate) fn describe(world: &World, template: &str, operands: &[&Value]) -> String {
    let mut message = String::new();
    let mut rest = template;
    for &operand in operands {
        let holes = ["{type}", "{value}"].into_iter().filter_map(|hole| Some((rest.find(hole)?, hole)));
        let Some((start, hole)) = holes.min() else { break };
        message += &rest[..start];
        match hole {
            "{type}" => message += &world.program().distinct_type_name(operand.class()),
            _ => message += &inspect(world, operand, EXCERPT_SIZE),
        }
        rest = &rest[start + hole.len()..];
    }
    message + rest
}

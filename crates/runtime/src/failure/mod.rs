//! Errors, and the failures that carry a thrown value up the call chain.

mod report;
mod trace;

pub use report::report;
pub use trace::Trace;

use crate::abi::{ClassId, Value, class};
use crate::builtins;
use crate::builtins::{Element, Own, Raw, Text};
use crate::image::ErrorKind;
use crate::object::{Native, Payload, flag};
use crate::signature::Ty;
use crate::string::Str;
use crate::text;
use crate::value::{Outcome, Signal};
use crate::world::World;

/// An `ErrorBox`.
pub struct Error {
    pub kind: ErrorKind,
    pub message: Str,
}

impl Payload for Error {
    const CLASS: ClassId = class::ERROR;
}

impl Error {
    pub(crate) fn release(self, world: &mut World) {
        world.release(self.message);
    }
}

pub struct Failure {
    pub value: Value,
    pub trace: Trace,
    /// The failure that was on its way when a handler threw this one.
    pub replaced: Option<Native<Failure>>,
    /// A handler threw it during a cancellation, so no `catch` takes it.
    pub cancelling: bool,
}

impl Payload for Failure {
    const CLASS: ClassId = class::FAILURE;
}

impl Failure {
    pub(crate) fn children(&self) -> [Value; 2] {
        [self.value, self.replaced.map_or(Value::NULL, Value::from)]
    }

    pub(crate) fn release(self, world: &mut World) {
        self.children().into_iter().for_each(|child| world.release(child));
    }
}

impl Signal {
    pub fn failure(self) -> Option<Native<Failure>> {
        Native::cast(Value::word(self.0))
    }
}

impl From<Native<Failure>> for Signal {
    fn from(failure: Native<Failure>) -> Self {
        Self(failure.object().word())
    }
}

impl World {
    pub fn error(&mut self, kind: ErrorKind, message: &str) -> Native<Error> {
        let message = Str::new(self, message);
        Native::new(self, Error { kind, message })
    }

    /// A failure, with no call chain yet, that takes over `value`.
    #[inline]
    pub fn failure(&mut self, value: Value) -> Native<Failure> {
        Native::new(self, Failure { value, trace: Trace::default(), replaced: None, cancelling: false })
    }

    /// The signal with which a built-in throws an error.
    #[cold]
    pub fn throw(&mut self, kind: ErrorKind, message: impl AsRef<str>) -> Signal {
        let error = self.error(kind, message.as_ref());
        self.failure(error.into()).into()
    }

    /// Throws a `TypeError` in which each `{type}` or `{value}` of `template` describes the next operand.
    #[cold]
    pub fn type_error(&mut self, template: &str, operands: &[Value]) -> Signal {
        let message = describe(self, template, operands);
        self.throw(ErrorKind::TypeError, message)
    }
}

fn describe(world: &World, template: &str, operands: &[Value]) -> String {
    let mut message = String::new();
    let mut rest = template;
    for &operand in operands {
        let holes = ["{type}", "{value}"].into_iter().filter_map(|hole| Some((rest.find(hole)?, hole)));
        let Some((start, hole)) = holes.min() else { break };
        message += &rest[..start];
        match hole {
            "{type}" => message += &world.program.distinct_type_name(operand.class()),
            _ => message += &text::excerpt(world, operand),
        }
        rest = &rest[start + hole.len()..];
    }
    message + rest
}

builtins! {
    fn raise(world, value: Own<Value>, site: Raw) -> Native<Failure> {
        let mut failure = world.failure(value.0);
        if value.0.as_object().is_some_and(|object| object.has(flag::THROWN)) {
            failure.trace = world.origins.get(&value.0.bits).cloned().unwrap_or_default();
        }
        failure.trace.push(site.0);
        failure
    }

    /// For a `throw` of the variable that a `catch` has bound, which may have been assigned since.
    fn raise_again(world, value: Own<Value>, caught: Raw, site: Raw) -> Native<Failure> {
        let Some(caught) = Signal(caught.0).failure().filter(|caught| caught.value == value.0) else {
            return raise(world, value, site);
        };
        let mut failure = world.failure(value.0);
        failure.trace = caught.trace.clone();
        failure.replaced = caught.replaced.map(Native::retain);
        failure
    }

    /// Lets a later `throw` of the same object go on with this call chain. Equal strings need not be one failure.
    #[effects(EXTERNAL)]
    fn failure_keep_origin(world, failure: Raw) {
        if let Some(failure) = Signal(failure.0).failure()
            && let Some(thrown) = failure.value.as_object().filter(|thrown| thrown.class() != class::STRING)
        {
            thrown.set(flag::THROWN);
            world.origins.insert(thrown.word(), failure.trace.clone());
        }
    }

    fn fail(world, site: Raw, a: Value, b: Value) -> Native<Failure> {
        let error = world.loaded().sites(site.0).next().and_then(|site| site.error.as_ref());
        let (kind, template) = error.map_or((ErrorKind::StateError, "a check failed"), |(kind, text)| (*kind, text));
        let error = world.error(kind, &describe(world, template, &[a, b]));
        raise(world, Own(error.into()), site)
    }

    #[effects(MUTATES)]
    fn trace(_world, signal: Raw, site: Raw) {
        if let Some(mut failure) = Signal(signal.0).failure() {
            failure.trace.push(site.0);
        }
    }

    /// Puts the text in place of the thrown value, for the report.
    #[effects(MUTATES)]
    fn failure_describe(world, mut failure: Native<Failure>, text: crate::builtins::Text) {
        let thrown = std::mem::replace(&mut failure.value, text.0.retain().into());
        world.release(thrown);
    }

    fn failure_is_catchable(_world, signal: Raw) -> bool {
        Signal(signal.0).failure().is_some_and(|failure| !failure.cancelling)
    }

    fn failure_value(_world, failure: Raw) -> Element {
        Element(Signal(failure.0).failure().map_or(Value::NULL, |failure| failure.value.retain()))
    }

    #[effects(MUTATES)]
    #[result(Ty::Native(class::FAILURE))]
    fn failure_replace(world, new: Raw, old: Raw) -> Value {
        let (new, old) = (Signal(new.0), Signal(old.0));
        let Some(mut failure) = new.failure() else {
            world.release(Value::word(old.0));
            return Value::word(new.0);
        };
        failure.cancelling |= old == Signal::CANCEL || old.failure().is_some_and(|old| old.cancelling);
        if let Some(old) = old.failure() {
            // A failure that already replaced another keeps that one, which is nearer to it.
            if failure.replaced.is_none() && old != failure {
                failure.replaced = Some(old);
            } else {
                world.release(old);
            }
        }
        failure.into()
    }

    fn error_is_kind(_world, value: Value, kind: i64) -> bool {
        Native::<Error>::cast(value).is_some_and(|error| error.kind as i64 == kind)
    }

    fn error_new(world, kind: Str, message: Text) -> Outcome<Native<Error>> {
        match ErrorKind::named(&kind) {
            Some(kind) => Ok(Native::new(world, Error { kind, message: message.0.retain() })),
            None => Err(world.throw(ErrorKind::ValueError, format!("`{}` is not a kind of error", &*kind))),
        }
    }

    /// The kind of the error, such as `"TypeError"`.
    #[methods("kind")]
    fn error_kind(world, error: Native<Error>) -> Str {
        Str::new(world, &format!("{:?}", error.kind))
    }

    /// What went wrong, without the kind.
    #[methods("message")]
    fn error_message(_world, error: Native<Error>) -> Str {
        error.message.retain()
    }
}

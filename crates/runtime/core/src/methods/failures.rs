//! Throwing and catching, and the methods of `ErrorBox`.

use crate::builtins;
use crate::declare::{Element, Raw, Text};
use crate::failure::{Error, Failure, describe};
use crate::heap::Mark;
use crate::string::Str;
use crate::world::{Carry, Handle, Outcome, Signal, Value};
use meguru_abi::class;
use meguru_abi::image::ErrorKind;

builtins! {
    fn raise(world, value: Value, site: Raw) -> Handle<Failure> {
        let thrown_before = value.as_object().filter(|object| object.is(Mark::THROWN)).map(|object| object.word());
        let failure = Failure::new(world, value);
        if let Some(address) = thrown_before {
            failure.calls.replace(world.origins.borrow().get(&address).cloned().unwrap_or_default());
        }
        failure.calls.borrow_mut().push(site.0);
        failure
    }

    /// For a `throw` of the variable that a `catch` has bound, which may have been assigned since.
    fn raise_again(world, value: Value, caught: &Signal, site: Raw) -> Handle<Failure> {
        match caught.failure() {
            Some(caught) if caught.value() == value => Handle::new(world, caught.copy(world)),
            _ => raise(world, value, site),
        }
    }

    /// Lets a later `throw` of the same object go on with this call chain. Equal strings need not be one failure.
    #[effects(EXTERNAL)]
    fn failure_keep_origin(world, failure: &Signal) {
        if let Some(failure) = failure.failure()
            && let Some(thrown) = failure.value().as_object().filter(|thrown| thrown.class() != class::STRING)
        {
            thrown.mark(Mark::THROWN);
            world.origins.borrow_mut().insert(thrown.word(), failure.calls.borrow().clone());
        }
    }

    fn fail(world, site: Raw, a: &Value, b: &Value) -> Handle<Failure> {
        let error = world.program().sites(site.0).next().and_then(|site| site.error.as_ref());
        let (kind, template) = error.map_or((ErrorKind::StateError, "a check failed"), |(kind, text)| (*kind, text));
        raise(world, world.error(kind, &describe(world, template, &[a, b])).into(), site)
    }

    #[effects(MUTATES)]
    fn trace(_world, signal: &Signal, site: Raw) {
        if let Some(failure) = signal.failure() {
            failure.calls.borrow_mut().push(site.0);
        }
    }

    /// Puts the text in place of the thrown value, for the report.
    #[effects(MUTATES)]
    fn failure_describe(_world, failure: &Failure, text: Text) {
        failure.value.set(text.0.clone().into());
    }

    fn failure_is_catchable(_world, signal: &Signal) -> bool {
        signal.failure().is_some_and(|failure| !failure.cancelling.get())
    }

    fn failure_value(_world, failure: &Signal) -> Element {
        Element(failure.failure().map(|failure| failure.value()).into())
    }

    #[effects(MUTATES)]
    fn failure_replace(_world, new: Signal, old: Signal) -> Signal {
        let Some(failure) = new.failure() else { return new };
        if old == Signal::CANCEL || old.failure().is_some_and(|old| old.cancelling.get()) {
            failure.cancelling.set(true);
        }
        if let Some(old) = old.failure().filter(|&old| old != failure) {
            // A failure that already replaced another keeps that one, which is nearer to it.
            failure.replaced.get_or_init(|| old.clone());
        }
        new
    }

    fn error_is_kind(_world, value: &Value, kind: i64) -> bool {
        value.downcast::<Error>().is_some_and(|error| error.kind as i64 == kind)
    }

    fn error_new(world, kind: &Str, message: Text) -> Outcome<Handle<Error>> {
        match ErrorKind::named(kind) {
            Some(kind) => Ok(Handle::new(world, Error { kind, message: message.0.clone() })),
            None => Err(world.throw(ErrorKind::ValueError, format!("`{kind}` is not a kind of error"))),
        }
    }

    /// The kind of the error, such as `"TypeError"`.
    #[methods("kind")]
    fn error_kind(world, error: &Error) -> Str {
        Str::new(world, &format!("{:?}", error.kind))
    }

    /// What went wrong, without the kind.
    #[methods("message")]
    fn error_message(_world, error: &Error) -> Str {
        error.message.clone()
    }
}

//! Waiting for a limited time, for the first of several things, and for signals.

#![forbid(unsafe_code)]

use crate::io::io_error;
use crate::streams::{Endpoint, Scanned, Stream};
use meguru_core::host::signals::Subscription;
use meguru_core::{Array, Either, ErrorKind, Handle, Outcome, Str, Value, World, builtins};
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGWINCH};
use signal_hook::low_level::signal_name;
use std::ffi::c_int;
use std::io;

crate::subject! {
    classes: [],
    builtins: [BUILTINS],
    hako: ["waiting.hako"],
}

const CATCHABLE: [c_int; 7] = [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGWINCH];

impl Endpoint for Subscription {}

fn name_of(signal: c_int) -> &'static str {
    signal_name(signal).unwrap_or_default()
}

fn signal_named(world: &World, name: &Value) -> Outcome<c_int> {
    let name = name.as_str().ok_or_else(|| world.type_error("a signal is named by a string, not {type}", [name]))?;
    CATCHABLE.into_iter().find(|&signal| name_of(signal) == &**name).ok_or_else(|| {
        let names = CATCHABLE.map(name_of).join(", ");
        world.throw(ErrorKind::ValueError, format!("`{name}` is not one of the signals {names}"))
    })
}

fn open(world: &World, subscription: io::Result<Subscription>) -> Outcome<Handle<Stream>> {
    let subscription = subscription.map_err(|error| io_error(world, "listen for", "signals", &error))?;
    Ok(Stream::create(world, subscription, "signals".into()))
}

builtins! {
    #[effects(EXTERNAL)]
    fn signals_claim(world, names: &Array) -> Outcome<Handle<Stream>> {
        let mut signals = names.iter().map(|name| signal_named(world, &name)).collect::<Outcome<Vec<_>>>()?;
        signals.sort_unstable();
        signals.dedup();
        open(world, Subscription::claim(&signals))
    }

    #[effects(EXTERNAL)]
    fn signals_postpone(world) -> Outcome<Handle<Stream>> {
        open(world, Subscription::postpone())
    }

    /// The name of a signal, or null once closed, or false if the task has to wait.
    #[effects(EXTERNAL)]
    fn signals_next(world, signals: &Stream) -> Outcome<Either<Option<Str>, bool>> {
        Ok(match signals.scan(world, |input| input.split_off_first().copied())? {
            Scanned::Found(signal) => Either::Left(Some(Str::new(world, name_of(signal.into())))),
            Scanned::Ended => Either::Left(None),
            Scanned::NotYet => Either::Right(false),
        })
    }
}

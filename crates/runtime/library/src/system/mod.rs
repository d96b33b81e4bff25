//! The environment, the clocks and random numbers.

#![forbid(unsafe_code)]

use crate::io::system_text;
use meguru_core::{ArrayOf, ErrorKind, Outcome, Str, Text, builtins};
use std::sync::PoisonError;
use std::time::{Duration, SystemTime};

crate::subject! {
    classes: [],
    builtins: [BUILTINS],
    hako: ["system.hako"],
}

fn since_1970() -> Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}

builtins! {
    #[effects(EXTERNAL)]
    fn env_get(world, name: &Str) -> Outcome<Option<Str>> {
        let overridden = world.program().environment.read().unwrap_or_else(PoisonError::into_inner).get(&**name).cloned();
        let Some(value) = overridden.map(Into::into).or_else(|| std::env::var_os(&**name)) else { return Ok(None) };
        system_text(world, &format!("the environment variable {name}"), &value).map(Some)
    }

    #[effects(EXTERNAL)]
    fn env_set(world, name: &Str, value: Text) {
        let mut environment = world.program().environment.write().unwrap_or_else(PoisonError::into_inner);
        environment.insert(name.to_string(), value.0.to_string());
    }

    fn program_arguments(world) -> ArrayOf<Str> {
        let arguments = &world.program().options.arguments;
        ArrayOf::collect(world, arguments.iter().map(|argument| Str::new(world, argument)))
    }

    #[effects(EXTERNAL)]
    fn now_ms(_world) -> i64 {
        since_1970().as_millis() as i64
    }

    #[effects(EXTERNAL)]
    fn now_ms_float(_world) -> f64 {
        since_1970().as_secs_f64() * 1e3
    }

    #[effects(EXTERNAL)]
    fn monotonic_nanoseconds(world) -> i64 {
        world.program().started.elapsed().as_nanos() as i64
    }

    #[effects(EXTERNAL)]
    fn random_seed(_world) -> i64 {
        fastrand::i64(..)
    }

    /// The state that follows `state`. A `RandomBox` keeps its state as an integer, so that it can be sent.
    fn random_advance(_world, state: i64) -> i64 {
        let mut generator = fastrand::Rng::with_seed(state as u64);
        generator.u64(..);
        generator.get_seed() as i64
    }

    fn random_float(_world, state: i64) -> f64 {
        fastrand::Rng::with_seed(state as u64).f64()
    }

    fn random_int(world, state: i64, low: i64, high: i64) -> Outcome<i64> {
        if low > high {
            return Err(world.throw(ErrorKind::ValueError, format!("there is no integer from {low} to {high}")));
        }
        Ok(fastrand::Rng::with_seed(state as u64).i64(low..=high))
    }
}

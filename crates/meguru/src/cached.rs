//! Compiling by way of the cache, for `run` and `test`.

use crate::arguments::CacheOption;
use crate::console::{self, Outcome};
use crate::pipeline::{self, Warned};
use meguru_driver::{Options, cache};
use meguru_sema::input::Input;
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::path::Path;

#[derive(Clone, Copy, Serialize)]
pub enum Purpose<'a> {
    Run,
    Release { cpu: &'a str, features: &'a str },
    Test { filter: &'a str },
}

/// Gives what `make` makes of the file, or what it made before. Then the same warnings are shown again.
pub fn compile<T: Serialize + DeserializeOwned + Send>(
    file: &Path,
    purpose: Purpose,
    options: Options,
    CacheOption { no_cache }: CacheOption,
    make: impl FnOnce(&Input) -> Outcome<Warned<T>> + Send,
) -> Outcome<T> {
    let entry = if no_cache { None } else { cache::Entry::of(file, options, (purpose, console::shows_colour())) };
    if let Some((warnings, result)) = entry.as_ref().and_then(cache::Entry::get::<(String, T)>) {
        console::show_rendered(&warnings);
        return Ok(result);
    }
    pipeline::with_threads(|| {
        let input = crate::project::load(file)?;
        let Warned { result, warnings } = make(&input)?;
        if let Some(entry) = entry {
            entry.put(&input, &(warnings, &result));
        }
        Ok(result)
    })
}

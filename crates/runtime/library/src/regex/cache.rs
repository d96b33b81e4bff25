//! Compiles patterns, and keeps each thread's latest, so that making the same regular expression again costs little.

use foldhash::HashMap;
use regex::{Error, Regex, RegexBuilder};
use std::cell::RefCell;
use std::hash::BuildHasher;
use std::sync::Arc;

/// `\w` stands for the letters of every script, and each repetition of it compiles to about 50 KB.
const LARGEST_PATTERN: usize = 100 << 20;
/// Of the patterns that are larger than this, only the last is kept.
const LARGEST_ORDINARY: usize = 1 << 20;
const MOST_ORDINARY: usize = 128;
/// How far the table of states may grow. A pattern whose first states do not fit is searched by a slower method.
const LARGEST_STATES: usize = 32 << 20;

#[derive(Default)]
struct Cache {
    ordinary: HashMap<Box<str>, Arc<Regex>>,
    large: Option<Arc<Regex>>,
}

thread_local! {
    static CACHE: RefCell<Cache> = RefCell::default();
}

pub fn compiled(source: &str) -> Result<Arc<Regex>, Error> {
    CACHE.with_borrow_mut(|cache| {
        let known = cache.ordinary.get(source).or(cache.large.as_ref().filter(|large| large.as_str() == source));
        match known {
            Some(regex) => Ok(regex.clone()),
            None => cache.add(source),
        }
    })
}

impl Cache {
    fn add(&mut self, source: &str) -> Result<Arc<Regex>, Error> {
        let compile = |limit| RegexBuilder::new(source).size_limit(limit).dfa_size_limit(LARGEST_STATES).build();
        let regex = match compile(LARGEST_ORDINARY) {
            Err(Error::CompiledTooBig(_)) => return Ok(self.large.insert(compile(LARGEST_PATTERN)?.into()).clone()),
            other => Arc::new(other?),
        };
        // Dropping one at random still serves most of a cycle of patterns that is a little too long.
        if self.ordinary.len() == MOST_ORDINARY
            && let Some(victim) =
                self.ordinary.keys().nth(self.ordinary.hasher().hash_one(source) as usize % MOST_ORDINARY).cloned()
        {
            self.ordinary.remove(&victim);
        }
        self.ordinary.insert(source.into(), regex.clone());
        Ok(regex)
    }
}

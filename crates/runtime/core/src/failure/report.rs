//! Words an uncaught failure.

use super::Failure;
use crate::inspect::{REPORT_SIZE, inspect};
use crate::text;
use crate::world::{Program, Value, World};
use meguru_abi::image::Site;

/// The longest run of calls that is recognized when it repeats.
const LONGEST_PERIOD: usize = 8;
const MOST_REPLACED_SHOWN: usize = 8;

/// The report, without a last newline.
pub(super) fn report(world: &World, failure: &Failure) -> String {
    let mut lines = vec![format!("error: {}", describe_thrown(world, &failure.value()))];
    describe_origin(world.program(), failure, &mut lines);
    let mut replaced = std::iter::successors(failure.replaced.get(), |failure| failure.replaced.get());
    for earlier in replaced.by_ref().take(MOST_REPLACED_SHOWN) {
        lines.push(format!("thrown by a handler, it replaced: {}", describe_thrown(world, &earlier.value())));
        describe_origin(world.program(), earlier, &mut lines);
    }
    if let count @ 1.. = replaced.count() {
        lines.push(format!("and {count} earlier failures"));
    }
    text::printable(&lines.join("\n"))
}

/// No more of the program runs, its `toString` methods included, so an instance is shown by its fields.
fn describe_thrown(world: &World, thrown: &Value) -> String {
    match thrown.as_str() {
        Some(message) => message.to_string(),
        None => inspect(world, thrown, REPORT_SIZE),
    }
}

struct Place<'a> {
    function: &'a str,
    /// `FILE:LINE:COLUMN`.
    location: String,
    line_number: usize,
    /// The source line, split where the site is.
    before: &'a str,
    after: &'a str,
}

impl<'a> Place<'a> {
    fn of(program: &'a Program, site: &'a Site) -> Option<Self> {
        let file = program.image.files.get(site.file? as usize)?;
        let (head, tail) = file.text.split_at(file.text.floor_char_boundary(site.offset as usize));
        let before = text::without_mark(head.rsplit('\n').next()?);
        let line_number = 1 + memchr::memchr_iter(b'\n', head.as_bytes()).count();
        let location = format!("{}:{line_number}:{}", file.path, 1 + before.chars().count());
        Some(Self { function: &site.function, location, line_number, before, after: tail.lines().next().unwrap_or("") })
    }
}

fn places(program: &Program, sites: impl Iterator<Item = u64>) -> Vec<Place<'_>> {
    sites.flat_map(|word| program.sites(word)).filter_map(|site| Place::of(program, site)).collect()
}

fn describe_origin(program: &Program, failure: &Failure, lines: &mut Vec<String>) {
    let chain = failure.calls.borrow();
    let mut calls = places(program, chain.innermost());
    let mut outermost = places(program, chain.outermost());
    if let Some(origin) = calls.first() {
        let margin = " ".repeat(origin.line_number.to_string().len());
        let indent: String = origin.before.chars().map(|other| if other == '\t' { '\t' } else { ' ' }).collect();
        lines.push(format!("{margin}--> {}", origin.location));
        lines.push(format!("{} | {}{}", origin.line_number, origin.before, origin.after));
        lines.push(format!("{margin} | {indent}^"));
    }
    if let omitted @ 1.. = chain.omitted() {
        list_calls(&std::mem::take(&mut calls), lines);
        lines.push(format!("  ... {omitted} more calls"));
    }
    calls.append(&mut outermost);
    list_calls(&calls, lines);
}

fn list_calls(calls: &[Place], lines: &mut Vec<String>) {
    let calls: Vec<String> = calls.iter().map(|call| format!("  at {} ({})", call.function, call.location)).collect();
    let mut rest = calls.as_slice();
    while !rest.is_empty() {
        let turns = |period: usize| rest.chunks_exact(period).take_while(|turn| *turn == &rest[..period]).count();
        let repeated = (1..=LONGEST_PERIOD).map(|period| (period, turns(period))).find(|&(_, turns)| turns > 3);
        let (period, turns) = repeated.unwrap_or((1, 1));
        lines.extend_from_slice(&rest[..period]);
        match (period, turns - 1) {
            (_, 0) => {}
            (1, more) => lines.push(format!("  ... the same call {more} more times")),
            (_, more) => lines.push(format!("  ... the same {period} calls {more} more times")),
        }
        rest = &rest[period * turns..];
    }
}

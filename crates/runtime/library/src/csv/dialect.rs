//! Tells from the start of a table how a spreadsheet saved it.

use super::rows::Rows;
use std::cmp::Reverse;

const SEPARATORS: [u8; 4] = *b",;\t|";
const SAMPLED_ROWS: usize = 30;

/// `measure` of each of the first rows. The last may be cut short.
fn survey(sample: &[u8], separator: u8, measure: impl Fn(&Rows<&[u8]>) -> usize) -> Vec<usize> {
    let mut rows = Rows::new(sample, separator);
    std::iter::from_fn(|| rows.advance().is_ok_and(|has_row| has_row).then(|| measure(&rows)))
        .take(SAMPLED_ROWS)
        .collect()
}

/// The most rows that the separator splits into one number of cells.
fn agreement(sample: &[u8], separator: u8) -> usize {
    let widths = survey(sample, separator, |rows| rows.width());
    let sharing = |&width: &usize| widths.iter().filter(|&&other| other == width).count();
    let most = widths.iter().filter(|&&width| width > 1).map(sharing).max().unwrap_or(0);
    // A few cells of a single column may hold any character.
    let splits_first_row = widths.first().is_some_and(|&width| width > 1);
    if splits_first_row || most > 1 && 2 * most >= widths.len() { most } else { 0 }
}

/// The separator that makes the most regular table, or two that do equally well.
pub fn separator(sample: &[u8]) -> Result<u8, [u8; 2]> {
    let mut ranking = SEPARATORS.map(|separator| (agreement(sample, separator), separator));
    ranking.sort_by_key(|&(rows, _)| Reverse(rows));
    match ranking {
        [(0, _), ..] => Ok(b','),
        [(most, first), (next, second), ..] if most == next => Err([first, second]),
        [(_, best), ..] => Ok(best),
    }
}

/// The separator that a first line such as `sep=;` gives, as Excel reads it.
pub fn declared_separator(sample: &[u8]) -> Option<u8> {
    match sample.strip_prefix("\u{feff}".as_bytes()).unwrap_or(sample) {
        [b's', b'e', b'p', b'=', separator, b'\r' | b'\n', ..] => Some(*separator),
        _ => None,
    }
}

/// How many rows of a single cell stand above a wider header.
pub fn title_rows(sample: &[u8], separator: u8) -> usize {
    let widths = survey(sample, separator, |rows| rows.filled_width());
    let titles = widths.iter().take_while(|&&width| width == 1).count();
    let table = &widths[titles..];
    // Otherwise it is a single column, in which a stray separator is a mistake to report.
    let is_wide = table.len() > 1 && 2 * table.iter().filter(|&&width| width > 1).count() > table.len();
    if is_wide { titles } else { 0 }
}

//! Tables of separated values, as spreadsheets save them.

#![forbid(unsafe_code)]

mod dialect;
mod rows;

use crate::io::io_error;
use meguru_core::{ArrayOf, ErrorKind, Handle, Native, Outcome, Signal, Str, Text, World, builtins};
use rows::{Fault, Rows};
use std::cell::RefCell;
use std::collections::HashSet;
use std::fs::File;
use std::io::{BufReader, Cursor, Read};

crate::subject! {
    classes: [Reader],
    builtins: [BUILTINS],
    hako: ["csv.hako"],
}

const BUFFER_SIZE: usize = 64 << 10;

struct Reader(RefCell<Table>);

impl Native for Reader {
    const NAME: &'static str = "reader of CSV";
    const OBSERVABLE: bool = true;
}

struct Table {
    rows: Rows<BufReader<Box<dyn Read>>>,
    source: String,
    title_rows: usize,
    /// How many columns the header names, once that has been read.
    columns: Option<usize>,
    /// The header has a space after each separator, so such a space is no part of a cell.
    is_spaced: bool,
}

impl Table {
    /// An empty `separator` asks for the one that fits.
    fn open(world: &World, input: impl Read + 'static, source: &str, separator: &str) -> Outcome<Handle<Reader>> {
        let (mut input, mut sample) = (input.chain(&b"\n"[..]), Vec::new());
        let sampled = (&mut input).take(BUFFER_SIZE as u64).read_to_end(&mut sample);
        sampled.map_err(|error| io_error(world, "read", source, &error))?;
        if encoding_rs::Encoding::for_bom(&sample).is_some_and(|(encoding, _)| encoding != encoding_rs::UTF_8) {
            return Err(wrong_encoding(world, &format!("{source} is in UTF-16"), "utf-16"));
        }
        let declared = dialect::declared_separator(&sample);
        let separator = match (separator, declared) {
            ("", Some(declared)) => declared,
            ("", None) => dialect::separator(&sample).map_err(|both| {
                let [first, second] = both.map(char::from);
                let message =
                    format!("the separator of {source} may be {first:?} or {second:?}: give it as the second argument");
                world.throw(ErrorKind::ValueError, message)
            })?,
            (given, _) => checked_separator(world, given)?,
        };
        if declared.is_some() {
            // Its line end stays, so that lines keep their numbers.
            sample.drain(..memchr::memchr2(b'\r', b'\n', &sample).unwrap_or(0));
        }
        let title_rows = dialect::title_rows(&sample, separator);
        let input: Box<dyn Read> = Box::new(Cursor::new(sample).chain(input));
        let rows = Rows::new(BufReader::with_capacity(BUFFER_SIZE, input), separator);
        Ok(Handle::new(
            world,
            Reader(Self { rows, source: source.into(), title_rows, columns: None, is_spaced: false }.into()),
        ))
    }

    fn advance(&mut self, world: &World) -> Outcome<bool> {
        self.rows.advance().map_err(|fault| match fault {
            Fault::Io(error) => io_error(world, "read", &self.source, &error),
            Fault::OpenQuote => self.refuse(world, "a quote is never closed"),
        })
    }

    #[inline]
    fn cell(&self, world: &World, column: usize) -> Outcome<&str> {
        str::from_utf8(self.rows.cell(column)).map_err(|_| {
            wrong_encoding(world, &format!("invalid UTF-8 at {}:{}", self.source, self.rows.line()), "windows-1252")
        })
    }

    #[cold]
    fn refuse(&self, world: &World, problem: &str) -> Signal {
        world.throw(
            ErrorKind::ValueError,
            format!("invalid CSV at line {} of {}: {problem}", self.rows.line(), self.source),
        )
    }
}

#[cold]
fn wrong_encoding(world: &World, problem: &str, likely: &str) -> Signal {
    let advice = format!("save it as UTF-8, or name its encoding, as in `Csv.parseRows(Files.read(path, {likely:?}))`");
    world.throw(ErrorKind::IoError, format!("{problem}: {advice}"))
}

fn checked_separator(world: &World, separator: &str) -> Outcome<u8> {
    match *separator.as_bytes() {
        [byte] if !matches!(byte, b'"' | b'\r' | b'\n') => Ok(byte),
        _ => {
            let message = format!("a separator is one ASCII character, and no quote or line end, not {separator:?}");
            Err(world.throw(ErrorKind::ValueError, message))
        }
    }
}

/// A spreadsheet would run it. A number with a sign is harmless.
fn is_formula(text: &str) -> bool {
    let starts_like_one = text.starts_with(['\t', '\r']) || text.trim_start().starts_with(['=', '+', '-', '@']);
    starts_like_one && !text.parse::<f64>().is_ok_and(f64::is_finite)
}

builtins! {
    #[effects(EXTERNAL)]
    fn csv_open(world, path: &Str, separator: &Str) -> Outcome<Handle<Reader>> {
        let file = File::open(&**path).map_err(|error| io_error(world, "open", path, &error))?;
        Table::open(world, file, path, separator)
    }

    #[effects(EXTERNAL)]
    fn csv_of_text(world, text: &Str, separator: &Str) -> Outcome<Handle<Reader>> {
        Table::open(world, Cursor::new(text.to_string()), "the text", separator)
    }

    /// The names of the columns, which each later row must fit.
    #[effects(EXTERNAL)]
    fn csv_header(world, reader: &Reader) -> Outcome<ArrayOf<Str>> {
        let table = &mut *reader.0.borrow_mut();
        for _ in 0..=table.title_rows {
            table.advance(world)?;
        }
        let (columns, mut names, mut seen) = (table.rows.filled_width(), ArrayOf::new(world), HashSet::new());
        table.columns = Some(columns);
        table.is_spaced = columns > 1 && (1..columns).all(|column| table.rows.cell(column).starts_with(b" "));
        for column in 0..columns {
            let name = table.cell(world, column)?.trim();
            if !seen.insert(name) {
                return Err(table.refuse(world, &format!("two columns of the header are named {name:?}")));
            }
            names.push(world, Str::new(world, name));
        }
        Ok(names)
    }

    #[effects(EXTERNAL)]
    fn csv_next(world, reader: &Reader) -> Outcome<Option<ArrayOf<Str>>> {
        let table = &mut *reader.0.borrow_mut();
        if !table.advance(world)? {
            return Ok(None);
        }
        let width = table.rows.width();
        let columns = table.columns.unwrap_or(width);
        if width < columns || width > columns && table.rows.filled_width() > columns {
            let cells = if width == 1 { "cell" } else { "cells" };
            return Err(table.refuse(world, &format!("the row has {width} {cells}, but the header has {columns}")));
        }
        let mut failure = None;
        let cells = (0..columns).map(|column| match table.cell(world, column) {
            Ok(text) if table.is_spaced && column > 0 => Str::new(world, text.strip_prefix(' ').unwrap_or(text)),
            Ok(text) => Str::new(world, text),
            Err(signal) => {
                failure = Some(signal);
                Str::EMPTY
            }
        });
        let row = ArrayOf::collect(world, cells);
        failure.map_or(Ok(Some(row)), Err)
    }

    fn csv_cell(world, text: Text, separator: &Str) -> Outcome<Str> {
        let separator = checked_separator(world, separator)?;
        // Another reader may split at any of the usual separators, and find a formula after it.
        let needs_quotes = text.bytes().any(|byte| byte == separator || matches!(byte, b'"' | b'\r' | b'\n' | b',' | b';' | b'\t'));
        let mark = if is_formula(&text) { "'" } else { "" };
        Ok(match (needs_quotes, mark) {
            (true, _) => Str::new(world, &format!("\"{mark}{}\"", text.replace('"', "\"\""))),
            (false, "") => text.0.clone(),
            (false, _) => Str::new(world, &[mark, &text].concat()),
        })
    }
}

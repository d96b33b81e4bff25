//! Splits a stream into rows of cells.

use csv_core::{ReadRecordResult, Reader, ReaderBuilder};
use std::io::{self, BufRead};

const LONGEST_ROW: usize = 256 << 20;

pub enum Fault {
    Io(io::Error),
    OpenQuote,
}

pub struct Rows<R> {
    /// It ends with a line break, so a row that only the end of the input ends has an open quote.
    input: R,
    parser: Reader,
    /// The cells of the current row, one after the other, and where each ends. Both have room to spare.
    content: Vec<u8>,
    ends: Vec<usize>,
    width: usize,
    has_passed_line_end: bool,
}

impl<R: BufRead> Rows<R> {
    pub fn new(input: R, separator: u8) -> Self {
        let parser = ReaderBuilder::new().delimiter(separator).build();
        Self { input, parser, content: vec![0; 1024], ends: vec![0; 32], width: 0, has_passed_line_end: false }
    }

    /// Goes to the next row that is not blank, and tells whether there is one.
    pub fn advance(&mut self) -> Result<bool, Fault> {
        while self.read_row()? {
            if !self.content().trim_ascii_start().is_empty() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn read_row(&mut self) -> Result<bool, Fault> {
        let mut size = 0;
        self.width = 0;
        loop {
            let input = self.input.fill_buf().map_err(Fault::Io)?;
            let is_at_end = input.is_empty();
            let (result, read, written, ended) =
                self.parser.read_record(input, &mut self.content[size..], &mut self.ends[self.width..]);
            self.has_passed_line_end = input[..read].ends_with(b"\n");
            self.input.consume(read);
            size += written;
            self.width += ended;
            match result {
                ReadRecordResult::InputEmpty => {}
                ReadRecordResult::OutputFull if size >= LONGEST_ROW => {
                    self.ends.truncate(self.width);
                    self.ends.push(size);
                    self.width += 1;
                    return Err(Fault::OpenQuote);
                }
                ReadRecordResult::OutputFull => self.content.resize(2 * size, 0),
                ReadRecordResult::OutputEndsFull => self.ends.resize(2 * self.width, 0),
                ReadRecordResult::Record if is_at_end => return Err(Fault::OpenQuote),
                ReadRecordResult::Record => return Ok(true),
                ReadRecordResult::End => return Ok(false),
            }
        }
    }

    pub fn width(&self) -> usize {
        self.width
    }

    fn content(&self) -> &[u8] {
        &self.content[..self.ends[..self.width].last().copied().unwrap_or(0)]
    }

    pub fn cell(&self, column: usize) -> &[u8] {
        let start = if column == 0 { 0 } else { self.ends[column - 1] };
        &self.content[start..self.ends[column]]
    }

    /// The width without the blank cells at the end.
    pub fn filled_width(&self) -> usize {
        (0..self.width).rfind(|&column| !self.cell(column).trim_ascii().is_empty()).map_or(0, |last| last + 1)
    }

    /// Where the current row starts.
    pub fn line(&self) -> u64 {
        let within = memchr::memchr_iter(b'\n', self.content()).count() as u64;
        self.parser.line() - within - u64::from(self.has_passed_line_end)
    }
}

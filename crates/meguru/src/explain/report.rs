//! The notes on each line of the program's own files.

use meguru_base::{FileId, Sources, Span};
use std::collections::BTreeMap;

/// In the order in which a line's notes are shown.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Topic {
    Function,
    Type,
    Dynamic,
    Loop,
    Shift,
    Region,
    Allocation,
}

impl Topic {
    pub fn name(self) -> &'static str {
        match self {
            Topic::Function => "function",
            Topic::Type => "type",
            Topic::Dynamic => "dynamic",
            Topic::Loop => "loop",
            Topic::Shift => "shift",
            Topic::Region => "region",
            Topic::Allocation => "allocation",
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct SourceLine {
    pub file: FileId,
    pub number: u32,
}

pub struct Report<'s> {
    pub sources: &'s Sources,
    pub first_library_file: FileId,
    pub notes: BTreeMap<SourceLine, Vec<(Topic, String)>>,
    pub totals: Vec<(&'static str, usize)>,
}

impl<'s> Report<'s> {
    pub fn new(sources: &'s Sources, first_library_file: FileId) -> Report<'s> {
        Report { sources, first_library_file, notes: BTreeMap::new(), totals: Vec::new() }
    }

    /// None for the library, and for code that the compiler made up.
    pub fn line(&self, span: Span) -> Option<SourceLine> {
        let is_written = span.file < self.first_library_file && span.end > 0;
        is_written.then(|| SourceLine { file: span.file, number: self.sources[span.file].line_of(span.start) })
    }

    /// How a note in the file `from` refers to the line.
    pub fn mention(&self, line: SourceLine, from: FileId) -> String {
        let SourceLine { file, number } = line;
        if file == from { format!("line {number}") } else { format!("{}:{number}", self.sources[file].path.display()) }
    }

    /// The copies of a function often have the same to say, which is kept once.
    pub fn add(&mut self, span: Span, topic: Topic, text: impl Into<String>) {
        let Some(line) = self.line(span) else { return };
        let notes = self.notes.entry(line).or_default();
        let note = (topic, text.into());
        if !notes.contains(&note) {
            notes.insert(notes.partition_point(|&(earlier, _)| earlier <= topic), note);
        }
    }

    pub fn totals_text(&self) -> String {
        self.totals.iter().map(|(what, count)| format!("{what}: {count}\n")).collect()
    }

    pub fn text(&self) -> String {
        let mut text = String::new();
        for (line, notes) in &self.notes {
            let file = &self.sources[line.file];
            text += &format!("{}:{}: {}\n", file.path.display(), line.number, file.line_text(line.number).trim());
            text.extend(notes.iter().map(|(topic, note)| {
                format!("    {:<12}{}\n", topic.name(), note.replace('\n', "\n                  "))
            }));
        }
        text + "\n" + &self.totals_text()
    }
}

//! Errors and warnings, and how they are shown to people and to tools.

use crate::{Sources, Span};
use annotate_snippets::{Annotation, AnnotationKind, Group, Level, Renderer, Snippet};
use serde_json::{Value, json};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Severity {
    Error,
    Warning,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Note {
    pub span: Span,
    pub message: String,
}

/// Diagnostics sort by place.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Diagnostic {
    pub span: Span,
    pub severity: Severity,
    pub message: String,
    pub notes: Vec<Note>,
    pub help: Option<String>,
}

impl Diagnostic {
    pub fn error(span: Span, message: impl Into<String>) -> Diagnostic {
        Diagnostic { severity: Severity::Error, span, message: message.into(), notes: Vec::new(), help: None }
    }

    pub fn warning(span: Span, message: impl Into<String>) -> Diagnostic {
        Diagnostic::error(span, message).into_warning()
    }

    pub fn with_note(mut self, span: Span, message: impl Into<String>) -> Diagnostic {
        self.notes.push(Note { span, message: message.into() });
        self
    }

    pub fn with_help(mut self, help: impl Into<String>) -> Diagnostic {
        self.help = Some(help.into());
        self
    }

    /// Names what [`suggest`] found, if it found anything.
    pub fn suggesting(self, likely: Option<&str>) -> Diagnostic {
        Diagnostic { help: likely.map(did_you_mean), ..self }
    }

    pub fn into_warning(self) -> Diagnostic {
        Diagnostic { severity: Severity::Warning, ..self }
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }

    /// The message with `FILE:LINE:COLUMN` and an excerpt, without a final line break.
    pub fn render(&self, sources: &Sources, color: bool) -> String {
        let level = if self.is_error() { Level::ERROR } else { Level::WARNING };
        // A file that could not be read has no line to show.
        let place = (!sources[self.span.file].text.is_empty()).then(|| excerpt(sources, self.span));
        let mut main = level.primary_title(&self.message).elements(place);
        if let Some(help) = &self.help {
            main = main.element(Level::HELP.message(escape_controls(help)));
        }
        let notes = self.notes.iter().map(|note| {
            Group::with_title(Level::NOTE.secondary_title(escape_controls(&note.message)))
                .element(excerpt(sources, note.span))
        });
        let report: Vec<Group> = std::iter::once(main).chain(notes).collect();
        let rendered = if color { Renderer::styled() } else { Renderer::plain() }.render(&report);
        // In the title and the excerpts the renderer replaces only the controls of ASCII.
        rendered.replace(|character: char| character.is_control() && !character.is_ascii(), "\u{FFFD}")
    }

    pub fn to_json(&self, sources: &Sources) -> Value {
        let mut value = located_json(sources, self.span, &self.message);
        value["severity"] = json!(if self.is_error() { "error" } else { "warning" });
        value["notes"] = self.notes.iter().map(|note| located_json(sources, note.span, &note.message)).collect();
        value["help"] = json!(self.help);
        value
    }
}

/// For the parts that the renderer passes on as they are, and that a terminal would obey.
fn escape_controls(text: &str) -> String {
    let mut escaped = String::new();
    for character in text.chars() {
        if character.is_control() && character != '\n' {
            escaped.extend(character.escape_default());
        } else {
            escaped.push(character);
        }
    }
    escaped
}

/// Only the span's first line is handed to the renderer, so the cost does not grow with the file.
fn excerpt(sources: &Sources, span: Span) -> Snippet<'_, Annotation<'_>> {
    let file = &sources[span.file];
    let line = file.line_of(span.start);
    let text = file.line_text(line);
    let within_line = |offset: u32| text.floor_char_boundary(offset as usize - file.line_range(line).start);
    Snippet::source(text)
        .path(escape_controls(&file.path.to_string_lossy()))
        .line_start(line as usize)
        .fold(false)
        .annotation(AnnotationKind::Primary.span(within_line(span.start)..within_line(span.end)))
}

fn located_json(sources: &Sources, span: Span, message: &str) -> Value {
    let file = &sources[span.file];
    let (start, end) = (file.line_column(span.start), file.line_column(span.end));
    json!({
        "file": file.path.to_string_lossy(),
        "line": start.line,
        "column": start.column,
        "end_line": end.line,
        "end_column": end.column,
        "message": message,
    })
}

pub fn did_you_mean(likely: &str) -> String {
    format!("did you mean `{likely}`?")
}

/// The candidate that `name` is most likely a misspelling of. The order of the candidates does not matter.
pub fn suggest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let lowercase = name.to_lowercase();
    let tolerance = (name.chars().count() + 1) / 3;
    candidates
        .into_iter()
        .filter(|&candidate| candidate != name)
        .map(|candidate| (strsim::osa_distance(&lowercase, &candidate.to_lowercase()), candidate))
        .filter(|&(distance, _)| distance <= tolerance)
        .min()
        .map(|(_, candidate)| candidate)
}

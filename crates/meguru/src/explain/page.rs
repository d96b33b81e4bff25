//! The report as one self-contained page: the source with its notes, beside each stage and the graphs.

use super::graph;
use super::report::{Report, SourceLine};
use maud::{DOCTYPE, Markup, PreEscaped, html};
use meguru_base::{FileId, Line, SourceFile, Span};
use meguru_mir::Program;
use std::path::Path;

/// The name of a stage, and the lines of each function at it.
pub type Listing = (&'static str, Vec<Vec<Line>>);

/// What ties a node to its source line.
pub fn anchor(report: &Report, span: Span) -> Option<String> {
    report.line(span).map(line_anchor)
}

fn line_anchor(line: SourceLine) -> String {
    format!("{}:{}", line.file.0, line.number)
}

pub fn render(entry: &Path, report: &Report, listings: &[Listing], mir: &Program) -> String {
    let is_written = |line: &Line| report.line(line.span).is_some();
    let mut functions: Vec<_> =
        mir.functions.values().map(|function| (function, meguru_mir::print::blocks(mir, function))).collect();
    functions.retain(|(_, blocks)| blocks.iter().flat_map(|(_, lines)| lines).any(is_written));
    let mut files: Vec<_> = report.sources.iter().filter(|(id, _)| *id < report.first_library_file).collect();
    files.sort_by_key(|(_, file)| file.path != entry);
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (entry.display()) " · meguru explain" }
                style { (PreEscaped(include_str!("page.css"))) }
            }
            body {
                section #source aria-label="Source" {
                    @for (id, file) in files { (source(report, id, file)) }
                    h2 { "Totals" }
                    pre { (report.totals_text()) }
                }
                section #stages aria-label="Stages" {
                    nav {
                        @for name in listings.iter().map(|listing| listing.0).chain(["mir", "graph"]) {
                            button data-stage=(name) { (name) }
                        }
                        output { "Choose a line to mark its nodes" }
                    }
                    @for (name, functions) in listings {
                        div.stage id=(name) {
                            @for lines in functions.iter().filter(|lines| lines.iter().any(is_written)) { (code(report, lines)) }
                        }
                    }
                    div.stage #mir {
                        @for (function, blocks) in &functions {
                            h2 { (function.name) }
                            (code(report, blocks.iter().flat_map(|(_, lines)| lines)))
                        }
                    }
                    div.stage #graph {
                        svg width="0" height="0" {
                            marker #head viewBox="0 0 8 8" refX="8" refY="4" markerWidth="7" markerHeight="7" orient="auto-start-reverse" {
                                path d="M0 0L8 4L0 8z" {}
                            }
                        }
                        @for (function, blocks) in functions {
                            h2 { (function.name) }
                            (graph::draw(function, blocks, report))
                        }
                    }
                }
                script { (PreEscaped(include_str!("page.js"))) }
            }
        }
    };
    page.into_string()
}

fn source(report: &Report, id: FileId, file: &SourceFile) -> Markup {
    html! {
        h2 { (file.path.display()) }
        @for line in (1..=file.line_count()).map(|number| SourceLine { file: id, number }) {
            div.row data-line=(line_anchor(line)) {
                button { (line.number) }
                code { (file.line_text(line.number)) }
                @for (topic, text) in report.notes.get(&line).into_iter().flatten() {
                    p.note.(topic.name()) { b { (topic.name()) } " " (text) }
                }
            }
        }
    }
}

fn code<'l>(report: &Report, lines: impl IntoIterator<Item = &'l Line>) -> Markup {
    html! {
        div.code {
            @for line in lines { div data-line=[anchor(report, line.span)] { (line.text) } }
        }
    }
}

//! A manual as one searchable page that needs no other file.

use crate::{Chapter, Manual, Section};
use maud::{DOCTYPE, Markup, PreEscaped, html};
use pulldown_cmark::{Event, HeadingLevel, Options, Parser, Tag, TagEnd};

pub fn to_html(manual: &Manual) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (manual.title) }
                link rel="icon" href="data:,";
                style { (PreEscaped(include_str!("page.css"))) }
            }
            body {
                aside {
                    input #search type="search" placeholder="Search (press /)" aria-label="Search" autocomplete="off";
                    output #count {}
                    nav aria-label="Contents" { @for chapter in &manual.chapters { (contents(chapter)) } }
                }
                main {
                    h1 { (manual.title) }
                    div.introduction { (prose(&manual.introduction)) }
                    @for chapter in &manual.chapters {
                        article id=(chapter.name) {
                            h2 { (chapter.title) }
                            div.introduction { (prose(&chapter.introduction)) }
                            @for each in &chapter.sections { (section(chapter, each)) }
                        }
                    }
                }
                script { (PreEscaped(include_str!("page.js"))) }
            }
        }
    };
    page.into_string()
}

fn anchor(chapter: &Chapter, section: &Section) -> String {
    format!("{}/{}", chapter.name, section.name)
}

fn contents(chapter: &Chapter) -> Markup {
    html! {
        a.chapter href={ "#" (chapter.name) } { (chapter.title) }
        @for section in &chapter.sections { a href={ "#" (anchor(chapter, section)) } { (section.name) } }
    }
}

fn section(chapter: &Chapter, section: &Section) -> Markup {
    html! {
        section id=(anchor(chapter, section)) {
            header {
                h3 { (section.name) }
                @if let Some(declaration) = &section.declaration { pre { code { (declaration) } } }
                (prose(&section.introduction))
            }
            dl {
                @for entry in &section.entries {
                    div.entry { dt { code { (entry.usage) } } " " dd { (prose(&entry.meaning)) } }
                }
            }
        }
    }
}

/// A comment's Markdown. Its HTML stays text, it loads nothing, and its headings rank below the page's own.
fn prose(markdown: &str) -> Markup {
    let events = Parser::new_ext(markdown, Options::ENABLE_TABLES).map(|event| match event {
        Event::Html(text) | Event::InlineHtml(text) => Event::Text(text),
        Event::Start(Tag::HtmlBlock) => Event::Start(Tag::Paragraph),
        Event::End(TagEnd::HtmlBlock) => Event::End(TagEnd::Paragraph),
        Event::Start(Tag::Link { link_type, dest_url, title, id } | Tag::Image { link_type, dest_url, title, id }) => {
            let dest_url = if is_harmless(&dest_url) { dest_url } else { "#".into() };
            Event::Start(Tag::Link { link_type, dest_url, title, id })
        }
        Event::End(TagEnd::Image) => Event::End(TagEnd::Link),
        Event::Start(Tag::Heading { id, classes, attrs, .. }) => {
            Event::Start(Tag::Heading { level: HeadingLevel::H4, id, classes, attrs })
        }
        Event::End(TagEnd::Heading(_)) => Event::End(TagEnd::Heading(HeadingLevel::H4)),
        other => other,
    });
    let mut text = String::new();
    pulldown_cmark::html::push_html(&mut text, events);
    PreEscaped(text)
}

fn is_harmless(url: &str) -> bool {
    !url.contains(':') || ["https:", "http:", "mailto:"].iter().any(|scheme| url.starts_with(scheme))
}

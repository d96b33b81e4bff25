//! Manuals made from `///` comments: a project's, and the library's.

#![forbid(unsafe_code)]

mod comments;
mod declarations;
mod html;
mod library;
mod markdown;

pub use declarations::Listed;
pub use html::to_html;
pub use library::library;
pub use markdown::to_markdown;

/// The section for functions that belong to no box.
const FUNCTIONS: &str = "Functions";
const GLOBALS: &str = "Globals";

/// Every introduction and meaning in it is Markdown.
pub struct Manual {
    pub title: String,
    pub introduction: String,
    pub chapters: Vec<Chapter>,
}

/// A module of a project, or a subject of the library.
#[derive(Default)]
pub struct Chapter {
    /// Unique, and fit for a link.
    pub name: String,
    pub title: String,
    pub introduction: String,
    pub sections: Vec<Section>,
}

/// A box, an enum, or the functions or globals of a chapter.
#[derive(Default)]
pub struct Section {
    pub name: String,
    /// Such as `box Circle from Shape`.
    pub declaration: Option<String>,
    pub introduction: String,
    pub entries: Vec<Entry>,
}

pub struct Entry {
    /// How code uses it, such as `new Circle(radius)`.
    pub usage: String,
    pub meaning: String,
}

impl Chapter {
    pub fn new(name: &str, title: &str) -> Chapter {
        Chapter { name: name.into(), title: title.into(), ..Chapter::default() }
    }

    fn section(&mut self, name: &str) -> &mut Section {
        let known = self.sections.iter().position(|section| section.name == name);
        let index = known.unwrap_or_else(|| {
            self.sections.push(Section { name: name.into(), ..Section::default() });
            self.sections.len() - 1
        });
        &mut self.sections[index]
    }

    /// Adds to the section of the same name, if there is one.
    fn merge(&mut self, Section { name, declaration, introduction, entries }: Section) {
        let section = self.section(&name);
        section.declaration = section.declaration.take().or(declaration);
        section.introduction = [&section.introduction, "\n\n", &introduction].concat().trim().into();
        section.entries.extend(entries);
    }

    /// Functions come first and boxes by name. Within each, constructors come first and overloads stay together.
    fn sort(&mut self) {
        self.sections.sort_by_key(|Section { name, .. }| (name != FUNCTIONS, name != GLOBALS, name.to_lowercase()));
        for section in &mut self.sections {
            let mut ranks = std::collections::HashMap::new();
            section.entries.sort_by_cached_key(|Entry { usage, .. }| {
                let (name, next) = (usage.split('(').next().unwrap_or_default().to_owned(), ranks.len());
                (!usage.starts_with("new "), *ranks.entry(name).or_insert(next))
            });
        }
    }
}

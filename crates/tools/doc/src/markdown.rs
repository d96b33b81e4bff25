//! A manual as Markdown: a page for each chapter, and their index.

use crate::{Chapter, Entry, Manual, Section};

/// Each page's path and text. The index is `NAME.md`, and the chapters are in the folder `NAME`.
pub fn to_markdown(manual: &Manual, name: &str) -> Vec<(String, String)> {
    let mut index =
        format!("# {}\n\n{}\n\n| Subject | What it has |\n| --- | --- |\n", manual.title, manual.introduction);
    let mut pages = Vec::new();
    for chapter in &manual.chapters {
        let path = format!("{name}/{}.md", chapter.name);
        index += &format!("| [{}]({path}) | {} |\n", chapter.title, links(chapter, &path).join(", "));
        let way_back = format!("[{}](../{name}.md)", manual.title);
        let mut page = format!("# {}\n\n{way_back}: {}\n", chapter.title, links(chapter, "").join(" · "));
        page.extend(chapter.sections.iter().map(section));
        pages.push((path, page));
    }
    pages.push((format!("{name}.md"), index));
    pages
}

fn links(chapter: &Chapter, page: &str) -> Vec<String> {
    chapter.sections.iter().map(|Section { name, .. }| format!("[{name}]({page}#{})", name.to_lowercase())).collect()
}

fn section(Section { name, declaration, introduction, entries }: &Section) -> String {
    let mut text = format!("\n## {name}\n");
    if !introduction.is_empty() {
        text += &format!("\n{introduction}\n");
    }
    if let Some(declaration) = declaration {
        text += &format!("\n`{declaration}`\n");
    }
    if !entries.is_empty() {
        text += "\n| Call | Meaning |\n| --- | --- |\n";
    }
    for Entry { usage, meaning } in entries {
        text += &format!("| `{usage}` | {} |\n", meaning.replace('\n', " ").replace('|', "\\|"));
    }
    text
}

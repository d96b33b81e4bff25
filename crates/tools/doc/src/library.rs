//! The library's manual: a chapter for each subject, from its Hako sources and the table of built-ins.

use crate::{Chapter, Entry, FUNCTIONS, Listed, Manual, Section};
use meguru_abi::signature::{Builtin, Ty};
use meguru_abi::{Catalog, class};
use meguru_base::{FileId, SourceFile};
use std::collections::HashMap;
use std::path::Path;

const INTRODUCTION: &str = "\
Every program sees these names, and its own declarations hide them. Positions start at 0, and in strings they count
code points. An argument of the wrong type throws `TypeError`. An entry that states no result gives null.";

/// Has what belongs to no other subject.
const BASICS: &str = "basics";

/// The language's own boxes are spread over several files. Any other box has the subject that its file is named for.
const SUBJECTS_OF_BOXES: [(&str, &[&str]); 5] = [
    ("numbers", &["IntegerBox", "FloatBox", "BigIntBox", "Math", "MathBox", "RandomBox"]),
    ("strings", &["StringBox"]),
    ("collections", &["ArrayBox", "MapBox", "SetBox", "DequeBox", "HeapBox"]),
    ("generators", &["GeneratorBox"]),
    ("tasks", &["FutureBox", "ChannelBox", "WorldBox"]),
];

pub fn library(catalog: &Catalog) -> Manual {
    let (mut written, mut homes) = (Vec::new(), HashMap::new());
    for (subject, boxes) in SUBJECTS_OF_BOXES {
        homes.extend(boxes.iter().map(|&name| (name.to_owned(), subject)));
    }
    for &(path, text) in &catalog.sources {
        let (source, subject) = (SourceFile::new(path.into(), text.into()), subject_of_file(path));
        let file = meguru_syntax::parse(FileId(0), &source.text).file;
        for section in Chapter::of_file(subject, &source, &file, Listed::Commented).sections {
            let is_box = section.name != FUNCTIONS;
            written
                .push((if is_box { *homes.entry(section.name.clone()).or_insert(subject) } else { subject }, section));
        }
    }
    let built_in = catalog.builtins().flat_map(|(_, builtin)| sections_of(catalog, builtin));
    let built_in = built_in.map(|section| (homes.get(&section.name).copied().unwrap_or(BASICS), section));

    let leading = std::iter::once(BASICS).chain(SUBJECTS_OF_BOXES.map(|(subject, _)| subject));
    let mut chapters: Vec<Chapter> = leading.map(chapter_of).collect();
    for (subject, section) in built_in.chain(written) {
        if section.introduction.is_empty() && section.entries.is_empty() {
            continue;
        }
        let index = chapters.iter().position(|chapter| chapter.name == subject).unwrap_or_else(|| {
            chapters.push(chapter_of(subject));
            chapters.len() - 1
        });
        chapters[index].merge(section);
    }
    for chapter in &mut chapters {
        chapter.sort();
    }
    Manual { title: "The library".into(), introduction: INTRODUCTION.into(), chapters }
}

fn subject_of_file(path: &str) -> &str {
    match Path::new(path).file_stem().and_then(|stem| stem.to_str()) {
        None | Some("language" | "core") => BASICS,
        // A subject may have more files, such as `http_server`.
        Some(stem) => stem.split_once('_').map_or(stem, |(subject, _)| subject),
    }
}

fn chapter_of(subject: &str) -> Chapter {
    let title = match subject {
        "assert" => "Assertions".into(),
        "args" => "Command lines".into(),
        "hash" => "Hashes".into(),
        "time" => "Dates and times".into(),
        "net" => "Network".into(),
        "process" => "Processes".into(),
        "regex" => "Regular expressions".into(),
        "sqlite" => "SQLite".into(),
        "csv" | "http" | "json" | "tls" | "url" => subject.to_uppercase(),
        _ => subject[..1].to_uppercase() + &subject[1..],
    };
    Chapter::new(subject, &title)
}

/// Its entry as a function, and its entry as a method.
fn sections_of(catalog: &Catalog, builtin: &Builtin) -> impl Iterator<Item = Section> {
    [(builtin.functions, 0), (builtin.methods, 1)].into_iter().filter_map(move |(names, receivers)| {
        let (name, aliases) = names.split_first()?;
        let owner = if receivers == 0 { FUNCTIONS } else { box_name(catalog, builtin.params[0].ty) };
        let parameters: Vec<_> = builtin.params[receivers..].iter().map(|parameter| parameter.name).collect();
        let aliases = if aliases.is_empty() { String::new() } else { format!(" Also `{}`.", aliases.join("`, `")) };
        let entry =
            Entry { usage: format!("{name}({})", parameters.join(", ")), meaning: format!("{}{aliases}", builtin.doc) };
        Some(Section { name: owner.into(), entries: vec![entry], ..Section::default() })
    })
}

fn box_name(catalog: &Catalog, receiver: Ty) -> &'static str {
    let class = match receiver {
        Ty::Int => class::INT,
        Ty::Float => class::FLOAT,
        Ty::Str => class::STRING,
        Ty::Native(class) => class,
        other => unreachable!("{other:?} has no methods"),
    };
    catalog.class(class).name
}

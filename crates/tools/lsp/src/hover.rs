//! The type of a variable, or the heading and comment of a declaration.

use crate::names::Names;
use crate::position::range;
use crate::workspace::{Analysis, Cursor};
use ls_types::{Hover, HoverContents, MarkupContent, MarkupKind};
use meguru_base::{Diagnostic, Span};
use meguru_cir::types::{Shape, Type};
use meguru_infer::specialize;
use std::cell::OnceCell;
use std::collections::HashMap;

/// A name on an unknown receiver may mean many members.
const MAX_ENTRIES: usize = 5;

/// What specialization finds for each variable that the program reaches, by the place that declares it.
pub type Inferred = HashMap<Span, String>;

struct Entry {
    code: String,
    comment: String,
    /// The library's comments are written in Markdown. A program's are text.
    is_markdown: bool,
}

pub fn hover(analysis: &Analysis, cursor: Cursor, inferred: &OnceCell<Inferred>, as_markdown: bool) -> Option<Hover> {
    let sources = &analysis.loaded.sources;
    let names = Names::new(analysis, cursor.file);
    let word = names.word_at(cursor)?;
    let name = sources.text(word);
    let declarations = names.declarations(word);
    let describe = |&declaration: &Span| match certain_type(analysis, &names, declaration) {
        Some(certain) => {
            let ty = inferred.get_or_init(|| infer(analysis)).get(&declaration).unwrap_or(&certain);
            Entry { code: format!("{name}: {ty}"), comment: String::new(), is_markdown: false }
        }
        None => written(analysis, declaration),
    };
    let mut entries: Vec<Entry> = declarations.iter().map(describe).collect();
    let built_in = match names.members(word, Some(name.into())) {
        Some(members) => members.iter().filter_map(|member| member.builtin).map(|builtin| (builtin, 1)).collect(),
        None if entries.is_empty() => {
            analysis.program.catalog.functions(name).map(|(_, builtin)| (builtin, 0)).collect()
        }
        None => Vec::new(),
    };
    for (builtin, receivers) in built_in {
        let params: Vec<&str> = builtin.params[receivers..].iter().map(|param| param.name).collect();
        let code = format!("{name}({})", params.join(", "));
        entries.push(Entry { code, comment: builtin.doc.into(), is_markdown: true });
    }
    entries.truncate(MAX_ENTRIES);
    let shown: Vec<String> = entries.iter().map(|entry| entry.show(as_markdown).trim_end().into()).collect();
    let kind = if as_markdown { MarkupKind::Markdown } else { MarkupKind::PlainText };
    let contents = HoverContents::Markup(MarkupContent { kind, value: shown.join("\n\n") });
    (!entries.is_empty()).then(|| Hover { contents, range: Some(range(&sources[word.file], word)) })
}

impl Entry {
    fn show(&self, as_markdown: bool) -> String {
        let Entry { code, comment, is_markdown } = self;
        if !as_markdown {
            return format!("{code}\n{comment}");
        }
        let comment = if *is_markdown { comment } else { &escape_markdown(comment) };
        format!("```hako\n{code}\n```\n{comment}")
    }
}

/// CommonMark lets a backslash escape any ASCII punctuation. That of plain prose is spared, as some editors show it.
fn escape_markdown(text: &str) -> String {
    let mut escaped = String::new();
    for character in text.chars() {
        let is_prose = match character {
            ',' | ';' | '?' | '\'' | '"' => true,
            // After a digit it would start a list.
            '.' => !escaped.ends_with(|last: char| last.is_ascii_digit()),
            _ => !character.is_ascii_punctuation(),
        };
        if !is_prose {
            escaped.push('\\');
        }
        escaped.push(character);
    }
    escaped
}

fn certain_type(analysis: &Analysis, names: &Names, declaration: Span) -> Option<String> {
    names.defs.iter().find_map(|(_, certain)| {
        let &(_, ty) = certain.variables.iter().find(|(span, _)| *span == declaration)?;
        Some(certain.table.describe(ty, &analysis.program))
    })
}

/// The declaration as it is written up to its body, with the comment above it.
fn written(analysis: &Analysis, declaration: Span) -> Entry {
    let file = &analysis.loaded.sources[declaration.file];
    let line = file.line_of(declaration.start);
    let (before, rest) = file.line_text(line).split_at(file.line_before(declaration.start).len());
    let heading = format!(
        "{}{}",
        before.rsplit(['{', '}']).next().unwrap_or(before),
        rest.split(['{', '}']).next().unwrap_or(rest)
    );
    let above = (1..line).rev().map_while(|line| file.line_text(line).trim_start().strip_prefix("//"));
    let mut comment: Vec<&str> = above.map(|text| text.trim_start_matches('/').trim()).collect();
    comment.reverse();
    let is_markdown = declaration.file >= analysis.program.first_library_file;
    Entry { code: heading.trim().into(), comment: comment.join("\n"), is_markdown }
}

fn infer(analysis: &Analysis) -> Inferred {
    if analysis.checked.has_errors() || analysis.loaded.diagnostics.iter().any(Diagnostic::is_error) {
        return Inferred::new();
    }
    let specialized = specialize(&analysis.program, true);
    let mut table = specialized.facts.types;
    let mut types: HashMap<Span, Type> = HashMap::new();
    for info in specialized.clones.values().flat_map(|(_, body)| body.vars.values()) {
        let is_cell = table.atoms_of(info.ty).iter().any(|&atom| matches!(table.shape(atom), Shape::Cell { .. }));
        if info.name.is_some() && !is_cell && !info.ty.is_never() {
            let ty = types.entry(info.span).or_default();
            *ty = table.union(*ty, info.ty);
        }
    }
    types.into_iter().map(|(span, ty)| (span, table.describe(ty, &analysis.program))).collect()
}

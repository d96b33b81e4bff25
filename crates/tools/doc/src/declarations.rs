//! Turns a file's public declarations into sections.

use crate::comments::Comments;
use crate::{Chapter, Entry, FUNCTIONS, GLOBALS, Section};
use meguru_base::{SourceFile, Span};
use meguru_syntax::ast::{
    BoxDecl, BoxKind, DeclKind, EnumDecl, File, Function, Member, Name, Param, Path, Payload, Type,
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Listed {
    /// With or without a comment.
    Public,
    Commented,
}

impl Chapter {
    pub fn of_file(name: &str, source: &SourceFile, file: &File, listed: Listed) -> Chapter {
        let reader = Reader { source, comments: Comments::new(source), listed };
        let mut chapter = Chapter { introduction: reader.comments.of_file(), ..Chapter::new(name, name) };
        for decl in file.decls.iter().filter(|decl| !decl.private) {
            let (section, entry) = match &decl.kind {
                DeclKind::Box(decl) if reader.is_listed(&decl.name, decl.span) || listed == Listed::Commented => {
                    chapter.merge(reader.of_box(decl));
                    continue;
                }
                DeclKind::Enum(decl) if reader.is_listed(&decl.name, decl.span) => {
                    chapter.merge(reader.of_enum(decl));
                    continue;
                }
                DeclKind::Box(_) | DeclKind::Enum(_) => continue,
                DeclKind::Function(function) => (FUNCTIONS, reader.of_function(&function.name.text, function)),
                DeclKind::StaticMethod { owner, function } => {
                    (&*owner.text, reader.of_function(&format!("{}.{}", owner.text, function.name.text), function))
                }
                DeclKind::Global(global) => {
                    (GLOBALS, reader.entry(&global.name, global.span, reader.annotated(&global.name.text, &global.ty)))
                }
            };
            if let Some(entry) = entry {
                chapter.section(section).entries.push(entry);
            }
        }
        chapter.sort();
        chapter
    }
}

struct Reader<'a> {
    source: &'a SourceFile,
    comments: Comments<'a>,
    listed: Listed,
}

impl Reader<'_> {
    /// Tests, and names that start with `_`, are not for a package's users unless a comment says otherwise.
    fn is_listed(&self, name: &Name, span: Span) -> bool {
        let is_internal = name.text.starts_with('_') || name.text.starts_with("test_");
        self.listed == Listed::Public && !is_internal || !self.comments.above(span).is_empty()
    }

    fn entry(&self, name: &Name, span: Span, usage: String) -> Option<Entry> {
        self.is_listed(name, span).then(|| Entry { usage, meaning: self.comments.above(span) })
    }

    fn of_box(&self, decl: &BoxDecl) -> Section {
        let keyword = match decl.kind {
            BoxKind::Instance => "box",
            BoxKind::Static => "static box",
            BoxKind::Interface => "interface box",
        };
        let mut declaration = format!("{keyword} {}", generic(&decl.name, &decl.type_params));
        for (word, paths) in [("from", &decl.parents), ("implements", &decl.interfaces)] {
            if !paths.is_empty() {
                declaration += &format!(" {word} {}", list(paths, |path| self.path(path).into()));
            }
        }
        Section {
            name: decl.name.text.to_string(),
            declaration: Some(declaration).filter(|_| self.listed == Listed::Public),
            introduction: self.comments.above(decl.span),
            entries: decl.members.iter().filter_map(|member| self.of_member(decl, member)).collect(),
        }
    }

    fn of_member(&self, owner: &BoxDecl, member: &Member) -> Option<Entry> {
        let is_static = owner.kind == BoxKind::Static || matches!(member, Member::StaticMethod(_));
        let reached = |name: &Name| match &*name.text {
            // The library makes a native box by `_new`.
            "birth" | "_new" if owner.kind == BoxKind::Instance => format!("new {}", owner.name.text),
            name if is_static => format!("{}.{name}", owner.name.text),
            name => name.into(),
        };
        match member {
            Member::Method(method) | Member::StaticMethod(method) if !self.is_marked_private(method) => {
                self.of_function(&reached(&method.name), method)
            }
            Member::Field(field) if !field.private => {
                self.entry(&field.name, field.span, self.annotated(&reached(&field.name), &field.ty))
            }
            Member::Property(property) if !self.is_marked_private(&property.getter) => {
                let Function { name, result, span, .. } = &property.getter;
                self.entry(name, *span, self.annotated(&reached(name), result))
            }
            _ => None,
        }
    }

    /// The tree does not keep this modifier of a method.
    fn is_marked_private(&self, method: &Function) -> bool {
        self.source.text[method.span.start as usize..method.name.span.start as usize].starts_with("private")
    }

    fn of_function(&self, callee: &str, function: &Function) -> Option<Entry> {
        let call = format!("{callee}({})", self.params(&function.params));
        self.entry(&function.name, function.span, self.annotated(&call, &function.result))
    }

    fn of_enum(&self, decl: &EnumDecl) -> Section {
        let (mut variants, mut entries) = (Vec::new(), Vec::new());
        for variant in &decl.variants {
            let name = &variant.name.text;
            let usage = match &variant.payload {
                Payload::None => name.to_string(),
                Payload::Positional(types) => format!("{name}({})", list(types, |ty| self.text(ty.span).into())),
                Payload::Named(fields) => format!("{name} {{ {} }}", self.params(fields)),
            };
            entries.extend(self.entry(&variant.name, variant.span, format!("{}::{usage}", decl.name.text)));
            variants.push(usage);
        }
        Section {
            name: decl.name.text.to_string(),
            declaration: Some(format!("enum {} {{ {} }}", generic(&decl.name, &decl.type_params), variants.join(", "))),
            introduction: self.comments.above(decl.span),
            entries,
        }
    }

    fn params(&self, params: &[Param]) -> String {
        list(params, |param| self.annotated(&param.name.text, &param.ty))
    }

    fn annotated(&self, text: &str, ty: &Option<Type>) -> String {
        ty.as_ref().map_or_else(|| text.into(), |ty| format!("{text}: {}", self.text(ty.span)))
    }

    fn path(&self, path: &Path) -> &str {
        self.text(path.module.as_ref().unwrap_or(&path.name).span.to(path.name.span))
    }

    fn text(&self, span: Span) -> &str {
        &self.source.text[span.range()]
    }
}

fn generic(name: &Name, params: &[Name]) -> String {
    match params {
        [] => name.text.to_string(),
        _ => format!("{}<{}>", name.text, list(params, |param| param.text.to_string())),
    }
}

fn list<T>(items: &[T], text: impl Fn(&T) -> String) -> String {
    items.iter().map(text).collect::<Vec<_>>().join(", ")
}

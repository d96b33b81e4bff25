//! The outline of a file, from its syntax tree.

use crate::position::range;
use ls_types::{DocumentSymbol, SymbolKind};
use meguru_base::{FileId, SourceFile, Span};
use meguru_syntax::ast::{BoxKind, Decl, DeclKind, Function, Member, Name};
use meguru_syntax::parse;

pub fn symbols(file: &SourceFile) -> Vec<DocumentSymbol> {
    #[expect(deprecated, reason = "the struct has no other constructor")]
    let symbol = |name: &Name, kind, whole: Span, children| DocumentSymbol {
        name: name.text.to_string(),
        detail: None,
        kind,
        tags: None,
        deprecated: None,
        range: range(file, whole.to(name.span)),
        selection_range: range(file, name.span),
        children,
    };
    let function = |function: &Function, kind| symbol(&function.name, kind, function.span, None);
    let member = |member: &Member| match member {
        Member::Field(field) => Some(symbol(&field.name, SymbolKind::FIELD, field.span, None)),
        Member::Property(property) => Some(function(&property.getter, SymbolKind::PROPERTY)),
        Member::Method(method) if method.name.text == "birth" => Some(function(method, SymbolKind::CONSTRUCTOR)),
        Member::Method(method) | Member::StaticMethod(method) => Some(function(method, SymbolKind::METHOD)),
        Member::StaticInit(_) => None,
    };
    let declaration = |decl: &Decl| match &decl.kind {
        DeclKind::Box(decl) => {
            let kind = if decl.kind == BoxKind::Interface { SymbolKind::INTERFACE } else { SymbolKind::CLASS };
            symbol(&decl.name, kind, decl.span, Some(decl.members.iter().filter_map(member).collect()))
        }
        DeclKind::Enum(decl) => {
            let variants =
                decl.variants.iter().map(|variant| symbol(&variant.name, SymbolKind::ENUM_MEMBER, variant.span, None));
            symbol(&decl.name, SymbolKind::ENUM, decl.span, Some(variants.collect()))
        }
        DeclKind::Function(declared) => function(declared, SymbolKind::FUNCTION),
        DeclKind::StaticMethod { function: declared, .. } => function(declared, SymbolKind::METHOD),
        DeclKind::Global(global) => symbol(&global.name, SymbolKind::VARIABLE, global.span, None),
    };
    parse(FileId::default(), &file.text).file.decls.iter().map(declaration).collect()
}
